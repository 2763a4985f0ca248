"""Follows a writer's renamed fields and stated types to the contract's columns, as the validator does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gateway.binding.fields import BoundField
from gateway.formats.faults import LimitError
from gateway.formats.shapes import Kind
from gateway.limits import Limits
from gateway.samples.columns import Column
from gateway.values.coercion import MismatchError, UnreadableError
from gateway.values.encodings import decoder

Rename = Callable[[Any], Any]


def renamer(column: Column, bound: BoundField, limits: Limits) -> Rename | None:
    """Gives what turns a writer's value into one under the column's names. None where they are the same.

    `bound` is the same place in the record, bound to the writer's schema.
    """
    if bound.written is None:
        return None
    if (bound.shape.stated or bound.shape.unit) and (decode := decoder(bound, limits)):
        return partial(_decoded, decode)
    if column.items:
        item = renamer(column.items, bound.bind_items(), limits)
        return item and _for_each(item)
    records = [each for each in bound.written.options or (bound.written,) if each.kind is Kind.RECORD]
    plan, differs = [], False
    for member in column.members if records else ():
        name, child = member.wire_names[0], bound.bind(member.name)
        sources = [source.name for record in records if child and (source := child.source_in(record))]
        inner = renamer(member, child, limits) if child else None
        plan.append((name, sources, inner or _unchanged))
        # A writer can also have given this name to another field.
        written = [each for record in records for each in member.wire_names if each in record.members]
        differs |= inner is not None or sources != written
    if not differs:
        return None

    listed = {name for record in records for name in record.members}

    def rename(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        renamed = {
            name: inner(value[each]) for name, sources, inner in plan for each in sources if each in value
        }
        # What the writer's schema does not list can still be in a JSON record.
        return {name: item for name, item in value.items() if name not in listed} | renamed

    return rename


def _for_each(item: Rename) -> Rename:
    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item(each) for key, each in value.items()}
        return [item(each) for each in value] if isinstance(value, list) else value

    return rename


def _decoded(decode: Rename, value: Any) -> Any:
    """Decodes a value. A value that does not fit stays as it is, for the column's reader to report."""
    try:
        return value if value is None else decode(value)
    except UnreadableError:
        return None
    except (MismatchError, LimitError):
        return value


def _unchanged(value: Any) -> Any:
    return value
