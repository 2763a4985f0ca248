"""Holds the notices and approvals of one contract, by which its major versions are judged."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Comparison
from gateway.breaking.contract.notices import Notice, earliest_sunset, read_notices
from gateway.breaking.contract.pairing import Pairing
from gateway.breaking.contract.policy import deprecation_window
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.trees import FolderTree
from gateway.errors import UsageError


@dataclass(frozen=True)
class NoticeState:
    """The notices and approvals for all versions of one contract.

    A notice may be in the file beside any of them.
    """

    tree: FolderTree
    baseline: Baseline
    held: dict[int, Notice]
    """The baseline's notices, by major version."""
    given: dict[int, Notice]
    approved_by: frozenset[str]
    now: datetime

    @classmethod
    def of(cls, family: str, pairing: Pairing, comparison: Comparison, now: datetime) -> NoticeState:
        tree, baseline = comparison.tree, comparison.baseline
        names = [each.name for each in (*pairing.olds, *pairing.news) if each.contract.family == family]
        old_names = [baseline.file] if baseline.file else names
        held = []
        with suppress(UsageError):  # An unreadable file must not block its repair.
            held = read_notices(baseline.tree, old_names)
        given = read_notices(tree, [name for name in names if name != baseline.file] or names)
        teams = frozenset(team.casefold() for team in comparison.options.approved_by)
        return cls(tree, baseline, _by_major(held), _by_major(given), teams, now)

    def sunset(self, major: int, old: ContractRevision) -> date | None:
        """Returns the day on which `old` may give way to this major version.

        Only a notice that was merged has told anyone. One that got past the check cuts nothing short.
        """
        held, given = self.held.get(major), self.given.get(major)
        if held is None or held.sunset is None:
            return None
        postponed = (given and given.sunset) or held.sunset
        return max(held.sunset, postponed, earliest_sunset(held.announced, deprecation_window(old.contract)))

    def sunset_has_passed(self, major: int, old: ContractRevision) -> bool:
        sunset = self.sunset(major, old)
        return sunset is not None and sunset <= self.now.date()


def _by_major(notices: Sequence[Notice]) -> dict[int, Notice]:
    """Indexes notices by their major version.

    Where two files announce one version, the later sunset holds.
    """
    return {notice.major: notice for notice in sorted(notices, key=lambda each: each.sunset or date.min)}
