"""Decides which of a plan's fields can be columns, and where a reader is to put them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from gateway.binding.fields import BoundField
from gateway.binding.reading import Reading, reading_of, unit_of_counts
from gateway.binding.unlisted import unlisted_members
from gateway.formats.shapes import Kind, Member, Shape
from gateway.formats.source import Format
from gateway.validation.plan import Plan

# With more places than this, an ordinary amount would not fit 64 bits.
_LARGEST_SCALE = 12


class UnsupportedError(Exception):
    """A step or a payload cannot go by column, whatever the records are."""


@dataclass(eq=False)
class Target:
    """A bound field whose values are read as the plan has them."""

    bound: BoundField
    written: Shape
    parent: Target | None
    table: Target | None
    """The array or map for each of whose items it has a value. None where it has one for each record."""
    unit: int = 1
    """What turns a number as it is written into nanoseconds."""
    member: Member | None = None
    members: dict[str, Target] = field(default_factory=dict)
    """By the writer's names."""
    items: Target | None = None
    keys: Target | None = None
    forbidden: frozenset[str] = frozenset()
    """The writer's members that are a violation where they are set."""


class Layout:
    """The targets of a plan. It raises UnsupportedError for a payload whose row is no plain record."""

    def __init__(self, plan: Plan) -> None:
        self.targets: dict[BoundField, Target] = {}
        """Has the bound fields that the writer lacks too. Nothing fills them, so they are null."""
        self.by_record: set[BoundField] = set()
        """The members of the row or its envelope that hold a value which only Python can read."""
        self._format, self._row = plan.format, plan.record.root
        self._checks_unlisted = plan.stream.unlisted_fields != "allow"
        self.payload = self._target(plan.payload, plan.written, None, None) if plan.payload else None
        if plan.payload and self._row not in self.targets:
            raise UnsupportedError("the row is not a plain record")

    def _target(
        self, bound: BoundField, written: Shape, parent: Target | None, top: BoundField | None
    ) -> Target | None:
        """Makes a bound field's target. `top` is the member of the row or its envelope that it is in."""
        unit = self._unit(bound, written)
        if unit is None:
            self.by_record.add(top or bound)
        if not unit:
            return None
        table = parent if parent and parent.written.items else parent and parent.table
        target = self.targets[bound] = Target(bound, written, parent, table, unit)
        if written.kind is Kind.RECORD:
            self._add_members(target, None if bound is self._row else top)
        if written.items and bound.items:
            target.items = self._target(bound.items, written.items, target, top)
        if written.keys and bound.needed:
            # Read even where no rule asks for them, since a repeated key replaces an entry.
            keys = bound.keys or BoundField("", bound.path, None, None, written.keys)
            keys.needed = True
            target.keys = self.targets[keys] = Target(keys, written.keys, target, target)
        return target

    def _add_members(self, target: Target, top: BoundField | None) -> None:
        record, written = target.bound, target.written
        sources = {bound: bound.source_in(written) for bound in record.members.values()}
        readers = Counter(sources.values())
        for bound, member in sources.items():
            if member is None and not (bound.expected_member and bound.expected_member.default is not None):
                self._add_absent(bound, target)
            elif member is None or readers[member] > 1:
                self.by_record.add(top or bound)
            elif inner := self._target(bound, member.shape, target, top or bound):
                target.members[member.name], inner.member = inner, member
        if record is self._row and self._checks_unlisted:
            target.forbidden = frozenset(member.name for member in unlisted_members(record, written))

    def _add_absent(self, bound: BoundField, parent: Target) -> None:
        if bound is self._row:
            return
        table = parent if parent.written.items else parent.table
        target = self.targets[bound] = Target(bound, bound.shape, parent, table)
        for inner in bound.members.values():
            self._add_absent(inner, target)

    def _unit(self, bound: BoundField, written: Shape) -> int | None:
        """Gives 0 where any well-formed value will do, and None where Python has to read it."""
        if written.options:
            is_free = all(reading_of(bound, each) is Reading.SKIPPED for each in written.options)
            return 0 if is_free else None
        match reading_of(bound, written):
            case Reading.SKIPPED:
                return 0
            case Reading.AS_WRITTEN if written.kind is not Kind.NULL:
                return (written.unit or 1) if not bound.needed or self._fits_a_column(written) else None
            case Reading.CONVERTED if written.kind is Kind.INTEGER and not bound.shape.stated:
                return unit_of_counts(bound)
        return None

    def _fits_a_column(self, written: Shape) -> bool:
        if written.kind is Kind.DECIMAL:
            return self._format is Format.AVRO and (written.scale or 0) <= _LARGEST_SCALE
        if self._format is Format.AVRO:
            return not (written.name == "uuid" and written.wire.size)
        return True
