"""What the code for a rule can refer to, and how it reports a violation.

Besides the record's fields, these names are bound wherever rule code runs:

    key, headers   the Kafka record's key (bytes or None) and headers (a list of pairs, or None)
    timestamp      its Kafka timestamp in milliseconds; for a replay, the original one; None if it has none
    offset         its offset
    replayed       whether it came back through `gateway dlq replay`
    memory         the partition's `KeyMemory`, or None where keyed rules are not to be applied
    tally          the batch's `Tally`, or None where guarantees are not being counted
    found          the list of its violations so far
    unknown        a tuple of the places, and their top-level fields, that read as null for want of a value
"""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.shapes import ANY, Kind, Shape
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.validation.attributes import ENVELOPE, envelope_field
from gateway.validation.quoting import HIDDEN, quoter
from gateway.validation.slots import Slot
from gateway.validation.source import Source
from gateway.validation.values import from_units
from gateway.violations import Code, Severity, Violation
from gateway.wire.envelopes import envelope_named

PARAMETERS = "key, headers, timestamp, offset, replayed, memory, tally"


@dataclass(frozen=True)
class Operand:
    """A value of the record, as an expression that is cheap to repeat."""

    source: str
    slot: Slot
    nullable: bool

    @property
    def kind(self) -> Kind:
        return self.slot.shape.kind

    @property
    def scale(self) -> int | None:
        """Set where a decimal is held as an int that counts units of 10**-scale: 4850 for 48.50."""
        return self.slot.scale


def row_field(stream: Stream) -> Field:
    """Gives what the contract describes, as one field that holds all the others."""
    envelope = envelope_named(stream.envelope)
    return Field(
        name="",
        wire_name=envelope.row,
        place=stream.place,
        type=LogicalType.OBJECT,
        physical_type="json" if envelope.row_may_be_text else None,
        fields=stream.fields,
    )


class Scope:
    def __init__(
        self,
        stream: Stream,
        expected: Shape | None,
        written: Shape | None,
        limits: Limits = DEFAULT_LIMITS,
        *,
        fixed_point: bool = False,
        loose: bool = False,
        encrypted_tags: frozenset[str] = frozenset(),
    ) -> None:
        """`expected` is the record in the contract's schema file, and `written` in the writer's schema."""
        self.stream = stream
        self.limits = limits
        self.expected = expected
        self.envelope = envelope = envelope_named(stream.envelope)
        self.code = Source()
        record = row_field(stream)
        loose = loose or bool(envelope.placeholders)
        self._whole = tuple(map(envelope.content_shape, (expected, written))) if envelope.row else (None, ANY)
        expected, written = envelope.row_shape(expected), envelope.row_shape(written)
        text_keys = stream.format is not Format.PROTOBUF
        self.root = Slot(
            "", "", record, expected, written, loose=loose, text_keys=text_keys, encrypted_tags=encrypted_tags
        )
        self.root.needed = True
        self.variables: dict[str, str] = {}
        """The local variable of each top-level field that is read, by slot name."""
        self._fixed_point = fixed_point
        self._offer_attributes()

    def blank(self) -> Scope:
        """Gives a scope for the same schemas, in which nothing has been asked for or written."""
        twin = copy.copy(self)
        twin.code, twin.variables, twin.root = Source(), {}, copy.copy(self.root)
        twin.root.members = {}
        twin._offer_attributes()
        return twin

    @property
    def attributes(self) -> Slot | None:
        """The slot of the envelope's attributes, if a rule reads one."""
        read = ENVELOPE in self.variables and ENVELOPE not in self.root.members
        return self.root.bind(ENVELOPE) if read else None

    def _offer_attributes(self) -> None:
        @cache
        def attributes() -> Slot:
            declared, (expected, written) = envelope_field(self.stream), self._whole
            return Slot(ENVELOPE, ENVELOPE, declared, expected, written, loose=True, text_keys=True)

        self.root.outside = {ENVELOPE: attributes} if self.envelope.attributes else {}

    def field(self, path: str) -> Operand | None:
        """A top-level field, or a dotted path through records. None if there is no such field.

        For a nested field this adds a line of code, so ask for it outside the blocks that use it.
        """
        if slot := self.root.member(path):
            return self._top_level(slot)
        steps = self.root.steps_to(path)
        operand = self.field(steps[0]) if steps else None
        for name in steps[1:]:
            operand = operand and self.member(operand, name)
        return operand

    def member(self, record: Operand, name: str) -> Operand | None:
        """Load a record's member into a variable. It is null where the record is."""
        slot = record.slot.member(name)
        if slot is None:
            return None
        variable, value = self.code.local(), f"{record.source}[{self.code.const(slot.name)}]"
        self.code.add(f"{variable} = {_unless_null(record, value)}")
        return Operand(variable, slot, record.nullable or slot.nullable)

    def this(self) -> Operand:
        """The whole record as a dict, built here. Prefer `field`: this decodes everything."""
        pairs = []
        for name in self.root.member_names():
            if operand := self.field(name):
                operand.slot.read_whole()
                pairs.append(f"{self.code.const(operand.slot.name)}: {self.exact(operand)}")
        variable = self.code.local()
        self.code.add(f"{variable} = {{{', '.join(pairs)}}}")
        return Operand(variable, self.root, nullable=False)

    def exact(self, operand: Operand) -> str:
        """The operand with a fixed-point decimal turned into a Decimal."""
        if operand.scale is None:
            return operand.source
        return _unless_null(operand, f"{self.code.const(from_units)}({operand.source}, {operand.scale})")

    def shown(self, operand: Operand) -> str:
        """An expression for the value as text for a message: shortened, and hidden where it is classified."""
        if operand.slot.secret:
            return self.code.const(HIDDEN)
        return f"{self.code.const(quoter(operand.kind, operand.scale))}({operand.source})"

    def report(
        self,
        code: Code,
        rule: str,
        severity: Severity,
        message: str,
        field: str | None = None,
        *,
        at: str | None = None,
        reads: Iterable[str] = (),
    ) -> None:
        """Add the line that records a violation. `message` and `at` are expressions.

        `field` is a declared path, and `at` the same with its indexes, where it has any. The violation
        is left out if a top-level field in `reads` has no known value: it is of the wrong type, which
        is reported already, or it is Debezium's placeholder.
        """
        const = self.code.const
        parts = (const(code), const(rule), at or const(field), const(severity), message, const(field or ""))
        names = frozenset(reads)
        known = f"not unknown or {const(names)}.isdisjoint(unknown)" if names else None
        with self.code.when(known), self.code.when(self.room(severity) if at else None):
            self.code.add(f"found.append({const(_new)}({const(Violation)}, ({', '.join(parts)})))")

    def room(self, severity: Severity) -> str:
        """A condition for code in a loop to report more. Warnings can never crowd out the first error."""
        room = f"len(found) <= {self.limits.violations}"
        if severity is Severity.ERROR:
            return f"{room} or found[-1].severity is not {self.code.const(severity)}"
        return room

    def _top_level(self, slot: Slot) -> Operand:
        if slot.name not in self.variables:
            self.variables[slot.name] = self.code.local("f")
            if self._fixed_point and slot.shape is slot.written and slot.shape.kind is Kind.DECIMAL:
                slot.scale = slot.shape.scale
        return Operand(self.variables[slot.name], slot, slot.nullable)


# Half the cost of calling the class.
_new = tuple.__new__


def _unless_null(operand: Operand, expression: str) -> str:
    return f"(None if {operand.source} is None else {expression})" if operand.nullable else expression
