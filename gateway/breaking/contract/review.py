"""What consumers are owed before a major version ships, or an old one goes: notice, and time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Comparison
from gateway.breaking.contract.audience import contacts
from gateway.breaking.contract.changes import shown
from gateway.breaking.contract.differences import deprecation_window
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.notices import Notice, earliest_sunset, entry_text, notices_name, read_notices
from gateway.breaking.contract.pairing import Pairing, Succession, major_of
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.trees import FolderTree
from gateway.contract.model import Consumer, Contract
from gateway.errors import Place, UsageError
from gateway.findings import Finding
from gateway.violations import Severity


@dataclass(frozen=True)
class Review:
    """Of all versions of one contract, whose notices may be in the file beside any of them."""

    tree: FolderTree
    baseline: Baseline
    held: dict[int, Notice]
    """The baseline's notices, by major version."""
    given: dict[int, Notice]
    approved_by: frozenset[str]
    now: datetime

    @classmethod
    def of(cls, family: str, pairing: Pairing, comparison: Comparison, now: datetime) -> Review:
        tree, baseline = comparison.tree, comparison.baseline
        names = [each.name for each in (*pairing.olds, *pairing.news) if each.contract.family == family]
        old_names = [baseline.file] if baseline.file else names
        held = []
        with suppress(UsageError):  # An unreadable file must not block its repair.
            held = read_notices(baseline.tree, old_names)
        given = read_notices(tree, [name for name in names if name != baseline.file] or names)
        teams = frozenset(team.casefold() for team in comparison.options.approved_by)
        return cls(tree, baseline, _by_major(held), _by_major(given), teams, now)

    def of_major_version(
        self, step: Succession, affected: Sequence[Consumer], reason: str
    ) -> Iterator[Finding]:
        major, place = major_of(step.new), step.new.contract.place_of("version")
        waiting = [each for each in affected if each.team.casefold() not in self.approved_by]
        notice = self.given.get(major)
        if step.in_place and (waiting or not affected):
            if early := self._before_end_of_support(step, waiting, place):
                yield early
                return
            if not affected:
                yield from self._of_unlisted_readers(step, reason, place)
        if not affected:
            return
        if notice is None:
            message = f"{step.new.label} affects {_teams(affected)}, and no notice announces it"
            fix = self._entry_to_add(step, reason, with_sunset=bool(waiting) or not step.in_place)
            yield Finding(ContractRule.NOTICE_GIVEN.id, message, place, fix=fix, affected=contacts(affected))
        elif notice.sunset is None and not step.in_place and waiting:
            message = f"the notice of {notice.version} does not say how long {step.old.label} stays"
            sunset = earliest_sunset(notice.announced, deprecation_window(step.old.contract))
            fix = f"add to it:\nsunset: {sunset}"
            yield Finding(
                ContractRule.NOTICE_DATES.id, message, notice.place, fix=fix, affected=contacts(waiting)
            )
        if waiting and step.in_place and not self._has_set(major, step.old):
            yield self._too_early(step, waiting, place)

    def _before_end_of_support(
        self, step: Succession, waiting: Sequence[Consumer], place: Place
    ) -> Finding | None:
        """An end of support is promised to every reader, listed or not."""
        end = step.old.contract.end_of_support
        if end is None or end <= self.now:
            return None
        message = f"{step.new.label} replaces {step.old.label}, whose endOfSupport is {shown(end)}"
        teams = ",".join(dict.fromkeys(each.team for each in waiting))
        fix = f"keep {step.old.label} until then, and publish {step.new.label} beside it on a new topic"
        fix += f", or pass --approved-by {teams} once they agree" if teams else ""
        return Finding(ContractRule.SUNSET_PASSED.id, message, place, fix=fix, affected=contacts(waiting))

    def _of_unlisted_readers(self, step: Succession, reason: str, place: Place) -> Iterator[Finding]:
        """Where no consumer is listed, nothing shows that nobody reads what changes."""
        old, major = step.old.contract, major_of(step.new)
        if (
            old.consumers
            or old.end_of_support
            or not deprecation_window(old)
            or self._has_set(major, step.old)
        ):
            return
        message = f"{step.old.label} promises a deprecationWindow of {shown(deprecation_window(old))}"
        if sunset := self._sunset(major, step.old):
            fix = f"wait until the sunset on {sunset}, or publish {step.new.label} beside it on a new topic"
        else:
            entry = self._entry_to_add(step, reason, with_sunset=True)
            fix = f"publish {step.new.label} beside it on a new topic, or first merge a notice; {entry}"
        yield Finding(ContractRule.SUNSET_PASSED.id, f"{message}, which has not passed", place, fix=fix)

    def of_new_notices(self, olds: Sequence[Edition]) -> Iterator[Finding]:
        """A notice can be merged long before its change, so its dates are checked when it is."""
        for major, notice in self.given.items():
            held = self.held.get(major)
            old = max((each for each in olds if major_of(each) < major), key=major_of, default=None)
            if old is None or (held and (held.announced, held.sunset) == (notice.announced, notice.sunset)):
                continue
            for message, fix in self._wrong_dates(notice, held, old):
                affected = contacts(old.contract.consumers)
                yield Finding(ContractRule.NOTICE_DATES.id, message, notice.place, fix=fix, affected=affected)

    def of_deletion(self, old: Edition, successors: Sequence[Edition]) -> Iterator[Finding]:
        majors = sorted({major_of(each) for each in successors if major_of(each) > major_of(old)})
        end, told = old.contract.end_of_support, contacts(old.contract.consumers)
        if (end and end <= self.now) or any(self._has_set(major, old) for major in majors):
            message = f"the contract {old.label} was retired"
            yield Finding(
                ContractRule.NO_DELETE.id, message, None, Severity.INFO, affected=told, level="major"
            )
            return
        days = [day for major in majors if (day := self._sunset(major, old))] + ([end.date()] if end else [])
        if days:
            message, fix = f"before {min(days)}", f"keep it until {min(days)}"
        else:
            message = "without an end of support or a successor's sunset"
            fix = "keep it, and first merge an endOfSupport, or the next major version with its notice"
        message = f"the contract {old.label} ({old.name}) was deleted {message}"
        yield Finding(ContractRule.NO_DELETE.id, message, None, fix=fix, affected=told, deleted_file=old.name)

    def _sunset(self, major: int, old: Edition) -> date | None:
        """Only a notice that was merged has told anyone. One that got past the check cuts nothing short."""
        held, given = self.held.get(major), self.given.get(major)
        if held is None or held.sunset is None:
            return None
        postponed = (given and given.sunset) or held.sunset
        return max(held.sunset, postponed, earliest_sunset(held.announced, deprecation_window(old.contract)))

    def _has_set(self, major: int, old: Edition) -> bool:
        sunset = self._sunset(major, old)
        return sunset is not None and sunset <= self.now.date()

    def _wrong_dates(self, notice: Notice, held: Notice | None, old: Edition) -> Iterator[tuple[str, str]]:
        committed, window = self.baseline.committed_at, deprecation_window(old.contract)
        if committed and notice.announced < committed.date() and not _only_postpones(notice, held):
            message = (
                f"the notice of {notice.version} is dated {notice.announced}, before the baseline's commit"
            )
            today = max(self.now.date(), committed.date())
            yield (
                f"{message} of {committed.date()}",
                f"write announced: {today}, and count its sunset from then",
            )
        if notice.sunset and notice.sunset < (earliest := earliest_sunset(notice.announced, window)):
            message = (
                f"the sunset of {notice.sunset} leaves less than the deprecation window of {shown(window)}"
            )
            yield message, f"write sunset: {earliest}, or a later day"

    def _entry_to_add(self, step: Succession, reason: str, *, with_sunset: bool) -> str:
        """In the old version's file, which CODEOWNERS already gives to the consumers."""
        name = step.new.name if self.baseline.file else step.old.name
        path, today = self.tree.path(notices_name(name)), self.now.date()
        sunset = earliest_sunset(today, deprecation_window(step.old.contract)) if with_sunset else None
        columns = [notice.place.column for notice in self.given.values() if notice.place.path == path]
        version = step.new.contract.version or f"{major_of(step.new)}.0.0"
        entry = entry_text(version, today, sunset, reason, max(columns[0] - 3, 0) if columns else 0)
        return f"add to {path.as_posix()}:\n{entry}"

    def _too_early(self, step: Succession, waiting: Sequence[Consumer], place: Place) -> Finding:
        sunset = self._sunset(major_of(step.new), step.old)
        until = (
            f"until the sunset on {sunset}" if sunset else "until the sunset of a notice that is merged first"
        )
        approval = (
            f"or pass --approved-by {','.join(dict.fromkeys(each.team for each in waiting))} once they agree"
        )
        topics = ", ".join(sorted(step.old.topics))
        if step.old.topics.isdisjoint(step.new.topics):
            message = f"{step.new.label} replaces {step.old.label}, which must keep serving {topics} {until}"
            fix = f"keep {step.old.label} as it is, and put the new version in a file beside it, {approval}"
        else:
            message = (
                f"{step.new.label} is on the same topic, and the old meaning must stay on {topics} {until}; "
                "use a new field or a new topic"
            )
            fix = (
                f"add a new field beside the old one, or publish {step.new.label} on a new topic, {approval}"
            )
        return Finding(ContractRule.SUNSET_PASSED.id, message, place, fix=fix, affected=contacts(waiting))


def promises_time(contract: Contract) -> bool:
    """Tells whether a major version must wait even though it affects no listed consumer."""
    return bool(contract.end_of_support or (deprecation_window(contract) and not contract.consumers))


def _only_postpones(notice: Notice, held: Notice | None) -> bool:
    if held is None or held.sunset is None or notice.sunset is None:
        return False
    return held.announced == notice.announced and notice.sunset >= held.sunset


def _by_major(notices: Sequence[Notice]) -> dict[int, Notice]:
    """Where two files announce one version, the later sunset holds."""
    return {notice.major: notice for notice in sorted(notices, key=lambda each: each.sunset or date.min)}


def _teams(consumers: Sequence[Consumer]) -> str:
    return ", ".join(dict.fromkeys(each.team for each in consumers))
