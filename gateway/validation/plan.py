"""The plan for one contract and one writer's schema: what to read, check, remember and tally.

It is frozen data. `planning` makes it, and the two back ends, `python` and `columns`, work from it alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from gateway.binding.fields import BoundField
from gateway.binding.record import FieldPath, RecordBinding
from gateway.cel.terms import Term
from gateway.contract.checks import Check
from gateway.contract.model import Stream, UniqueKey
from gateway.formats.shapes import Kind, Shape
from gateway.formats.source import Format
from gateway.keys.definitions import KeyDefinition
from gateway.limits import Limits
from gateway.validation.conditions import Condition
from gateway.violations import Severity


@dataclass(frozen=True, eq=False)
class FieldCheck:
    check: Check
    path: FieldPath
    refuses_null: bool
    condition: Condition | None
    """None where no value of the field's type can fail."""
    complaint: str
    """What follows the value in a message."""


@dataclass(frozen=True, eq=False)
class Expression:
    """A CEL rule, which must be true."""

    name: str
    text: str
    severity: Severity
    term: Term
    reads: frozenset[str]
    """The names of the top-level fields in it."""


@dataclass(frozen=True, eq=False)
class Derivation:
    """A field that must equal an expression, wherever the field and the expression's inputs are not null."""

    name: str
    text: str
    path: FieldPath
    term: Term
    reads: frozenset[str]
    scale: int | None
    """The number of decimal places that the result is rounded to, if any."""
    tests_for_null: bool
    """The expression itself says what a null input means."""


@dataclass(frozen=True, eq=False)
class Unevaluable:
    """A CEL rule or derivation that does not suit the writer's types, so that every record breaks it."""

    name: str
    message: str
    severity: Severity
    field: str | None


@dataclass(frozen=True)
class Moment:
    """A field that holds a point in time."""

    path: FieldPath
    unit: int | None = None
    """Set where it is a count, such as Debezium's `ts_ms`: the nanoseconds in one tick."""

    @property
    def is_date(self) -> bool:
        return self.path[-1].shape.kind is Kind.DATE


@dataclass(frozen=True)
class BackfillWindow:
    id: str
    first: int
    last: int
    """The event times that it covers, in nanoseconds."""
    until: int
    """The last Kafka timestamp that it covers, in milliseconds."""


@dataclass(frozen=True, eq=False)
class TimeRule:
    """A record's event time against its own Kafka timestamp."""

    moment: Moment
    max_lateness: timedelta | None
    max_clock_skew: timedelta | None
    backfills: tuple[BackfillWindow, ...]


@dataclass(frozen=True, eq=False)
class KeyRule:
    """A key to look up, and to remember if the record has no error."""

    definition: KeyDefinition
    parts: tuple[FieldPath, ...]
    """In the order of the definition's fields."""
    ordered: FieldPath | None
    unique: tuple[UniqueKey, ...]
    """The rules that a repeat breaks."""


@dataclass(frozen=True, eq=False)
class CountEqual:
    """A count of the values at `path`: in `cell` if they equal `value`, even None, else in the next."""

    cell: int
    path: FieldPath
    value: object


@dataclass(frozen=True, eq=False)
class CountFailing:
    """A count in which each value adds to `cell` if it fails the check, and else to the next."""

    cell: int
    check: FieldCheck


@dataclass(frozen=True, eq=False)
class CountRepeats:
    """A record adds to `cell` if it repeats the key, and else to the next."""

    cell: int
    definition: KeyDefinition


@dataclass(frozen=True, eq=False)
class CountPrompt:
    """A record adds to `cell` if Kafka got it at most `lag` ms after its moment, and else to the next."""

    cell: int
    moment: Moment
    lag: int


@dataclass(frozen=True, eq=False)
class CountBands:
    """A count of numbers in three cells: below, within or above the band of their segment."""

    path: FieldPath
    by: FieldPath | None
    bands: Mapping[object, tuple[int, int | float | Decimal, int | float | Decimal]]
    """By the value of `by`, or under None: the first cell, and the edges as the numbers are held."""


@dataclass(frozen=True, eq=False)
class NoteLanded:
    """The tally learns that a record has landed."""


@dataclass(frozen=True, eq=False)
class NoteEventTime:
    """The moment, or without one the Kafka timestamp, joins a list of the tally's event times."""

    index: int
    moment: Moment | None


Count = CountEqual | CountFailing | CountRepeats | CountPrompt | CountBands | NoteLanded | NoteEventTime
Rule = FieldCheck | Expression | Derivation | Unevaluable | TimeRule


@dataclass(frozen=True)
class Steps:
    """The things that are done with a record once it is read, in this order."""

    rules: tuple[Rule, ...] = ()
    keys: tuple[KeyRule, ...] = ()
    counts: tuple[Count, ...] = ()


@dataclass(frozen=True)
class Plan:
    record: RecordBinding
    format: Format
    written: Shape
    """The payload's type in the writer's schema."""
    payload: BoundField | None
    """What the payload is read into: the row, or an envelope around it. None where nothing is wanted."""
    markers: Mapping[str, BoundField]
    """The fields of the row that its envelope must see."""
    steps: Steps
    steps_without_row: Steps
    """For a delete or a truncate: the rules that read only the envelope."""
    unenforced: tuple[str, ...]

    @property
    def stream(self) -> Stream:
        return self.record.stream

    @property
    def limits(self) -> Limits:
        return self.record.limits


def fields_read(step: Rule | KeyRule | Count) -> frozenset[str]:
    """Gives the names of the top-level fields that a step needs."""
    paths: tuple[FieldPath | None, ...] = ()
    match step:
        case Expression() | Derivation():
            return step.reads
        case FieldCheck() | CountEqual():
            paths = (step.path,)
        case CountFailing():
            paths = (step.check.path,)
        case CountBands():
            paths = step.path, step.by
        case KeyRule():
            paths = *step.parts, step.ordered
        case TimeRule() | CountPrompt() | NoteEventTime():
            paths = (step.moment.path if step.moment else None,)
    return frozenset(path[0].name for path in paths if path)
