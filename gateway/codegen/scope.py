"""The things that the code for a rule can refer to, and how it reports a violation.

Besides the record's fields, these names are bound wherever rule code runs:

    key, headers   the Kafka record's key (bytes or None) and headers (a list of pairs, or None)
    timestamp      its Kafka timestamp in milliseconds; for a replay, the original one; None if it has none
    offset         its offset
    replayed       whether it came back through `gateway dlq replay`
    memory         the partition's `KeyStateStore`, or None where keyed rules are not to be applied
    tally          the batch's `Tally`, or None where guarantees are not being counted
    found          the list of its violations so far
    unknown        a tuple of the places, and their top-level fields, that read as null for want of a value
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from gateway.binding.fields import BoundField
from gateway.binding.record import FieldPath, RecordBinding
from gateway.codegen.builder import CodeBuilder
from gateway.formats.shapes import Kind
from gateway.values.exact import from_units
from gateway.values.quoting import HIDDEN, quoter
from gateway.violations import Code, Severity, Violation

PARAMETERS = "key, headers, timestamp, offset, replayed, key_state, tally"


@dataclass(frozen=True)
class Operand:
    """A value of the record, as an expression that is cheap to repeat."""

    source: str
    bound: BoundField
    nullable: bool

    @property
    def kind(self) -> Kind:
        return self.bound.shape.kind

    @property
    def scale(self) -> int | None:
        """Gives the scale where a decimal is held as an int of units: 2, with 4850 for 48.50."""
        return self.bound.scale


class Scope:
    def __init__(self, record: RecordBinding, *, only_accepts: bool = False) -> None:
        """Starts empty code. With `only_accepts`, that returns False in place of reporting a violation."""
        self.record = record
        self.stream, self.limits, self.envelope = record.stream, record.limits, record.envelope
        self.root = record.root
        self.only_accepts = only_accepts
        self.code = CodeBuilder()
        self.variables = {name: self.code.local(name) for name in record.fields_read}
        """The local variable of each top-level field that is read, by its name."""

    def field(self, name: str) -> Operand | None:
        """Gives a top-level field, or None if there is no such field."""
        path = self.record.read(name)
        return self.operand(path) if path else None

    def operand(self, path: FieldPath) -> Operand:
        """Gives the value at a path through records.

        For a nested field this adds a line of code, so ask for it outside the blocks that use it.
        """
        top, *below = path
        if top.name not in self.variables:
            self.variables[top.name] = self.code.local(top.name)
        operand = Operand(self.variables[top.name], top, top.nullable)
        for bound in below:
            operand = self.load(operand, bound)
        return operand

    def member(self, record: Operand, name: str) -> Operand | None:
        bound = record.bound.member(name)
        return self.load(record, bound) if bound else None

    def load(self, record: Operand, member: BoundField) -> Operand:
        """Loads a record's member into a variable. It is null where the record is."""
        variable, value = self.code.local(member.name), f"{record.source}[{self.code.const(member.name)}]"
        self.code.add(f"{variable} = {_unless_null(record, value)}")
        return Operand(variable, member, record.nullable or member.nullable)

    def this(self) -> Operand:
        """Gives the whole record as a dict, built here. Prefer `field`: this decodes everything."""
        pairs = []
        for name in self.root.member_names():
            if operand := self.field(name):
                operand.bound.read_whole()
                pairs.append(f"{self.code.const(operand.bound.name)}: {self.exact(operand)}")
        variable = self.code.local("this")
        self.code.add(f"{variable} = {{{', '.join(pairs)}}}")
        return Operand(variable, self.root, nullable=False)

    def exact(self, operand: Operand) -> str:
        """Gives the operand with a fixed-point decimal turned into a Decimal."""
        if operand.scale is None:
            return operand.source
        return _unless_null(operand, f"{self.code.const(from_units)}({operand.source}, {operand.scale})")

    def shown(self, operand: Operand) -> str:
        """Gives an expression for the value in a message: shortened, and hidden if it is classified."""
        if operand.bound.secret:
            return self.code.const(HIDDEN)
        return f"{self.code.const(quoter(operand.kind, operand.scale), 'quote')}({operand.source})"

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
        """Adds the line that records a violation. `message` and `at` are expressions.

        `field` is a declared path, and `at` the same with its indexes, where it has any. The violation
        is left out if a top-level field in `reads` has no known value: it is of the wrong type, which
        is reported already, or it is Debezium's placeholder.
        """
        if self.only_accepts:
            self.code.add("return False")
            return
        const = self.code.const
        parts = (const(code), const(rule), at or const(field), const(severity), message, const(field or ""))
        names = frozenset(reads)
        known = f"not unknown or {const(names, 'fields read')}.isdisjoint(unknown)" if names else None
        with self.code.when(known), self.code.when(self.room(severity) if at else None):
            self.code.add(
                f"found.append({const(_new, 'new tuple')}({const(Violation)}, ({', '.join(parts)})))"
            )

    def room(self, severity: Severity) -> str:
        """Gives a condition for code in a loop to report more.

        Warnings can never crowd out the first error.
        """
        room = f"len(found) <= {self.limits.violations}"
        if severity is Severity.ERROR:
            return f"{room} or found[-1].severity is not {self.code.const(severity)}"
        return room


# Half the cost of calling the class.
_new = tuple.__new__


def _unless_null(operand: Operand, expression: str) -> str:
    return f"(None if {operand.source} is None else {expression})" if operand.nullable else expression
