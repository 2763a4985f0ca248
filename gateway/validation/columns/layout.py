"""Which of a plan's fields can be columns, and where a reader is to put them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from gateway.binding.reading import Reading, reading_of, unit_of_counts
from gateway.binding.slots import Slot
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
    """A slot whose values are read as the plan has them."""

    slot: Slot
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
        self.targets: dict[Slot, Target] = {}
        """Has the slots that the writer lacks too. Nothing fills them, so they are null."""
        self.by_record: set[Slot] = set()
        """The members of the row or its envelope that hold a value which only Python can read."""
        self._format, self._row = plan.format, plan.record.root
        self._checks_unlisted = plan.stream.unlisted_fields != "allow"
        self.payload = self._target(plan.payload, plan.written, None, None) if plan.payload else None
        if plan.payload and self._row not in self.targets:
            raise UnsupportedError("the row is not a plain record")

    def _target(self, slot: Slot, written: Shape, parent: Target | None, top: Slot | None) -> Target | None:
        """Makes a slot's target. `top` is the member of the row or its envelope that the slot is in."""
        unit = self._unit(slot, written)
        if unit is None:
            self.by_record.add(top or slot)
        if not unit:
            return None
        table = parent if parent and parent.written.items else parent and parent.table
        target = self.targets[slot] = Target(slot, written, parent, table, unit)
        if written.kind is Kind.RECORD:
            self._add_members(target, None if slot is self._row else top)
        if written.items and slot.items:
            target.items = self._target(slot.items, written.items, target, top)
        if written.keys and slot.needed:
            # Read even where no rule asks for them, since a repeated key replaces an entry.
            keys = slot.keys or Slot("", slot.path, None, None, written.keys)
            keys.needed = True
            target.keys = self.targets[keys] = Target(keys, written.keys, target, target)
        return target

    def _add_members(self, target: Target, top: Slot | None) -> None:
        record, written = target.slot, target.written
        sources = {slot: slot.source_in(written) for slot in record.members.values()}
        readers = Counter(sources.values())
        for slot, member in sources.items():
            if member is None and not (slot.expected_member and slot.expected_member.default is not None):
                self._add_absent(slot, target)
            elif member is None or readers[member] > 1:
                self.by_record.add(top or slot)
            elif inner := self._target(slot, member.shape, target, top or slot):
                target.members[member.name], inner.member = inner, member
        if record is self._row and self._checks_unlisted:
            target.forbidden = frozenset(member.name for member in unlisted_members(record, written))

    def _add_absent(self, slot: Slot, parent: Target) -> None:
        if slot is self._row:
            return
        table = parent if parent.written.items else parent.table
        target = self.targets[slot] = Target(slot, slot.shape, parent, table)
        for inner in slot.members.values():
            self._add_absent(inner, target)

    def _unit(self, slot: Slot, written: Shape) -> int | None:
        """Gives 0 where any well-formed value will do, and None where Python has to read it."""
        if written.options:
            is_free = all(reading_of(slot, each) is Reading.SKIPPED for each in written.options)
            return 0 if is_free else None
        match reading_of(slot, written):
            case Reading.SKIPPED:
                return 0
            case Reading.AS_WRITTEN if written.kind is not Kind.NULL:
                return (written.unit or 1) if not slot.needed or self._fits_a_column(written) else None
            case Reading.CONVERTED if written.kind is Kind.INTEGER and not slot.shape.stated:
                return unit_of_counts(slot)
        return None

    def _fits_a_column(self, written: Shape) -> bool:
        if written.kind is Kind.DECIMAL:
            return self._format is Format.AVRO and (written.scale or 0) <= _LARGEST_SCALE
        if self._format is Format.AVRO:
            return not (written.name == "uuid" and written.wire.size)
        return True
