"""A stream's fields, each beside its type in the schema file."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.binding.slots import Slot
from gateway.contract.model import Field
from gateway.formats.shapes import Kind


def bound_fields(parent: Slot) -> Iterator[tuple[Field, Slot, Slot]]:
    """Everything declared below `parent`, with its slot and that of what holds it. Parents come first."""
    declared = parent.declared
    if declared is None:
        return
    slots = [parent.bind(field.name) for field in declared.fields]
    slots += [parent.bind_items() if declared.items else None, parent.key() if declared.keys else None]
    for slot in slots:
        if slot and slot.declared:
            yield slot.declared, slot, parent
            yield from bound_fields(slot)


def find_slot(parent: Slot, path: str, *, through_collections: bool = False) -> Slot | None:
    """By the contract's names or the schema's. A name can itself hold dots."""
    if through_collections and parent.shape.kind in (Kind.ARRAY, Kind.MAP):
        return find_slot(parent.bind_items(), path, through_collections=True)
    steps = path.split(".")
    for count in range(len(steps), 0, -1):
        if slot := parent.bind(".".join(steps[:count])):
            rest = ".".join(steps[count:])
            return (
                slot
                if count == len(steps)
                else find_slot(slot, rest, through_collections=through_collections)
            )
    return None
