"""Counts letters by cause and over time, in memory that does not grow with their number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from gateway.formats.source import SchemaId
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Letter, State, declared_path, rfc3339
from gateway.triage.views import Viewer
from gateway.violations import Code, Severity, Violation

MOST_GROUPS = 500
_MOST_BUCKETS = 96
# Each divides the next, so counts can be merged; past a day they double.
BUCKET_SECONDS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400)


class Cause(NamedTuple):
    rule: str
    field: str | None
    code: Code
    severity: Severity
    schema: str | None
    """This is its subject and version, which are the same whether a record names it by id or by GUID."""


@dataclass
class Group:
    cause: Cause
    example: Letter
    """This is the latest of them."""
    violation: int
    """This says which of the example's violations this is about."""
    first: int
    last: int
    count: int = 0
    replayed: int = 0
    dismissed: int = 0
    buckets: Counter[int] = field(default_factory=Counter)


@dataclass(frozen=True)
class Row:
    """A row is a group that is ready to show."""

    cause: Cause
    count: int
    replayed: int
    dismissed: int
    first: int
    last: int
    timeline: list[int]
    example: Letter
    message: str

    @property
    def schema(self) -> str | None:
        return self.cause.schema

    @property
    def open(self) -> int:
        return self.count - self.replayed - self.dismissed

    def as_json(self) -> dict[str, Any]:
        record, about, cause = self.example.record, self.example.about, self.cause
        return {
            "rule": cause.rule,
            "field": cause.field,
            "code": cause.code.value,
            "severity": cause.severity.value,
            "schema": self.schema,
            "count": self.count,
            "open": self.open,
            "replayed": self.replayed,
            "dismissed": self.dismissed,
            "first_seen": rfc3339(self.first),
            "last_seen": rfc3339(self.last),
            "owner": about and about.owner,
            "contract_version": about and about.version,
            "timeline": self.timeline,
            "example": {"partition": record.partition, "offset": record.offset, "message": self.message},
        }


class Report:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._label = lru_cache(maxsize=MOST_GROUPS)(decoder.label)
        self._groups: dict[Cause, Group] = {}
        self.states: Counter[State] = Counter()
        self.ungrouped = 0
        """This counts the violations that came after there were `MOST_GROUPS`."""
        self.width = BUCKET_SECONDS[0] * 1000
        """This is the width of a bucket of the timeline, in milliseconds."""
        self._first: int | None = None
        self._last = 0

    @property
    def letters(self) -> int:
        return self.states.total() - self.states[State.FOREIGN]

    @property
    def starts(self) -> range:
        """Gives the time at which each bucket of the timeline starts."""
        if self._first is None:
            return range(0)
        return range(self._first - self._first % self.width, self._last + 1, self.width)

    def add(self, letter: Letter, violations: Iterable[Violation]) -> None:
        """Counts a letter once in the group of each of these violations."""
        self.states[letter.state] += 1
        if letter.about is None:
            return
        time, schema_id = letter.record.timestamp or 0, self._decoder.schema_id(letter.record)
        self.cover(time)
        by_cause = {self._cause(violation, schema_id): violation for violation in violations}
        for cause, violation in by_cause.items():
            if (group := self._groups.get(cause)) is None:
                if len(self._groups) >= MOST_GROUPS:
                    self.ungrouped += 1
                    continue
                group = self._groups[cause] = Group(cause, letter, 0, time, time)
            group.count += 1
            group.replayed += letter.state is State.REPLAYED
            group.dismissed += letter.state is State.DISMISSED
            group.buckets[time // self.width] += 1
            if time >= group.last:
                group.last, group.example = time, letter
                group.violation = letter.about.violations.index(violation)
            elif time < group.first:
                group.first = time

    def cover(self, time: int) -> None:
        """Stretches the timeline to this time."""
        if self._first is not None and self._first <= time <= self._last:
            return
        self._first, self._last = (
            time if self._first is None else min(self._first, time),
            max(self._last, time),
        )
        while self._last // self.width - self._first // self.width >= _MOST_BUCKETS:
            wider = next(
                (1000 * width for width in BUCKET_SECONDS if 1000 * width > self.width), 2 * self.width
            )
            for group in self._groups.values():
                narrow, group.buckets = group.buckets, Counter()
                for bucket, count in narrow.items():
                    group.buckets[bucket * self.width // wider] += count
            self.width = wider

    def rows(self, viewer: Viewer) -> list[Row]:
        """Errors before warnings, then those with the most open letters."""
        rows = [self._row(group, viewer) for group in self._groups.values()]
        return sorted(
            rows,
            key=lambda row: (row.cause.severity is not Severity.ERROR, -row.open, -row.count, row.cause.rule),
        )

    def timeline_json(self) -> dict[str, Any]:
        return {
            "timeline_start": rfc3339(next(iter(self.starts), None)),
            "timeline_seconds": self.width // 1000,
        }

    def _row(self, group: Group, viewer: Viewer) -> Row:
        return Row(
            group.cause,
            group.count,
            group.replayed,
            group.dismissed,
            group.first,
            group.last,
            [group.buckets[start // self.width] for start in self.starts],
            group.example,
            viewer(group.example).violations[group.violation].message,
        )

    def _cause(self, violation: Violation, schema_id: SchemaId | None) -> Cause:
        # Garbage names endless schemas that do not exist.
        schema = (
            None if schema_id is None or violation.code is Code.UNKNOWN_SCHEMA else self._label(schema_id)
        )
        return Cause(
            violation.rule, declared_path(violation.field), violation.code, violation.severity, schema
        )
