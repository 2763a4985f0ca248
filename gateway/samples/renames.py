"""Following a writer's renamed fields to the contract's columns, as the validator follows them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.formats.shapes import Kind
from gateway.samples.columns import Column
from gateway.validation.slots import Slot

Rename = Callable[[Any], Any]


def renamer(column: Column, slot: Slot) -> Rename | None:
    """Gives what turns a writer's value into one under the column's names. None where they are the same.

    `slot` is the same place in the record, bound to the writer's schema.
    """
    if slot.written is None:
        return None
    if column.items:
        item = renamer(column.items, slot.bind_items())
        return item and _for_each(item)
    records = [each for each in slot.written.options or (slot.written,) if each.kind is Kind.RECORD]
    plan, differs = [], False
    for member in column.members if records else ():
        name, bound = member.wire_names[0], slot.bind(member.name)
        sources = [source.name for record in records if bound and (source := bound.source_in(record))]
        inner = renamer(member, bound) if bound else None
        plan.append((name, sources, inner or _unchanged))
        # A writer can also have given this name to another field.
        written = [each for record in records for each in member.wire_names if each in record.members]
        differs |= inner is not None or sources != written
    if not differs:
        return None

    def rename(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {
            name: inner(value[source])
            for name, sources, inner in plan
            for source in sources
            if source in value
        }

    return rename


def _for_each(item: Rename) -> Rename:
    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item(each) for key, each in value.items()}
        return [item(each) for each in value] if isinstance(value, list) else value

    return rename


def _unchanged(value: Any) -> Any:
    return value
