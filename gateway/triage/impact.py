"""Counts the records whose verdict a change to a contract would turn, by the rule that turns it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from gateway.contract.model import Stream
from gateway.kafka.reading import Record
from gateway.triage.dry_run import DryRun
from gateway.triage.letters import declared_path
from gateway.triage.masking import Hidden, Secrets
from gateway.triage.report import MOST_GROUPS
from gateway.triage.views import Viewer
from gateway.violations import Code, Severity, Violation

_EXAMPLES, _TRIES = 3, 50

Mask = Callable[[Sequence[Violation]], Sequence[Violation]]


class VerdictChange(StrEnum):
    NEWLY_REJECTED = "newly_rejected"
    NEWLY_ACCEPTED = "newly_accepted"


class Example(NamedTuple):
    position: str
    """This is a partition and offset, or a file and line."""
    message: str


@dataclass
class RuleImpact:
    """Counts the records that one rule newly rejects, or no longer does."""

    change: VerdictChange
    rule: str
    code: Code
    path: str | None
    count: int = 0
    examples: list[Example] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        what = {"change": self.change.value, "rule": self.rule, "code": self.code.value, "field": self.path}
        return {**what, "count": self.count, "examples": [each._asdict() for each in self.examples]}


class Impact:
    def __init__(self, streams: Iterable[Stream]) -> None:
        """Starts a count whose examples mask what any of the `streams` classifies."""
        self.records = self.still_rejected = 0
        self.changed = dict.fromkeys(VerdictChange, 0)
        self._secrets = list(map(Secrets, streams))
        self._rules: dict[tuple[VerdictChange, str], RuleImpact] = {}

    @property
    def rules(self) -> list[RuleImpact]:
        """Gives the newly rejecting rules first, and each kind by its number of records."""
        return sorted(
            self._rules.values(),
            key=lambda each: (each.change is VerdictChange.NEWLY_ACCEPTED, -each.count, each.rule),
        )

    def add(
        self, position: str, old: Sequence[Violation], new: Sequence[Violation], mask: Mask = tuple
    ) -> None:
        """Takes one record's violations under each contract."""
        self.records += 1
        before, after = ([each for each in found if each.severity is Severity.ERROR] for found in (old, new))
        if bool(before) == bool(after):
            self.still_rejected += bool(after)
            return
        change = VerdictChange.NEWLY_REJECTED if after else VerdictChange.NEWLY_ACCEPTED
        self.changed[change] += 1
        for violation in {each.rule: each for each in reversed(before or after)}.values():
            if (change, violation.rule) not in self._rules and len(self._rules) >= MOST_GROUPS:
                continue
            blank = RuleImpact(change, violation.rule, violation.code, declared_path(violation.field))
            rule = self._rules.setdefault((change, violation.rule), blank)
            rule.count += 1
            if len(rule.examples) < _EXAMPLES and rule.count <= _TRIES:
                self._note(rule, position, *mask([violation]))

    def add_topic(self, records: Iterable[Record], old: DryRun | None, new: DryRun) -> None:
        """Judges a topic's records by both contracts. Without an `old` one, every record passed before."""
        runs = [(run, Viewer(run.decoder, reveal=False)) for run in filter(None, (old, new))]

        def mask(found: Sequence[Violation]) -> Sequence[Violation]:
            for run, viewer in runs:
                found = viewer(run.as_letter(record, found)).violations
            return found

        for record in records:
            self.add(
                f"{record.partition}:{record.offset}",
                old.judge(record) if old else (),
                new.judge(record),
                mask,
            )

    def _note(self, rule: RuleImpact, position: str, violation: Violation) -> None:
        for secrets in self._secrets:
            violation = secrets.masked_violation(violation, Hidden())
        message = f"{violation.field}: {violation.message}" if violation.field else violation.message
        if all(each.message != message for each in rule.examples):
            rule.examples.append(Example(position, message))
