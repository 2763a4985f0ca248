"""Binds the checks that a contract puts on single fields."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from gateway.binding.record import FieldPath, RecordBinding
from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Field
from gateway.formats.shapes import Kind
from gateway.validation.plan import FieldCheck
from gateway.validation.planning.conditions import (
    NotApplicableError,
    Requirement,
    Value,
    reads_whole,
    requirement_of,
)


def field_checks(record: RecordBinding) -> Iterator[FieldCheck]:
    """Yields each field's own checks, and then those of what it holds."""
    for field in record.stream.fields:
        bound = record.root.bind(field.name)
        if bound and _can_fail(field, bound.nullable) and (path := record.read(field.name)):
            yield from _checks(field, path)


def bind_check(check: Check, path: FieldPath) -> FieldCheck:
    bound, requirement = path[-1], Requirement(None)
    if not bound.encrypted:
        if reads_whole(check):
            bound.read_whole()
        with suppress(NotApplicableError):  # Lint names it as unenforced.
            requirement = requirement_of(check, Value(bound.shape, bound.scale))
    refuses_null = check.kind is CheckKind.REQUIRED or (
        check.kind is CheckKind.MISSING and None in (check.value or (None,))
    )
    return FieldCheck(check, path, refuses_null, *requirement)


def _checks(field: Field, path: FieldPath) -> Iterator[FieldCheck]:
    bound = path[-1]
    for check in field.checks:
        step = bind_check(check, path)
        if step.condition or (step.refuses_null and bound.nullable):
            yield step
    if bound.shape.kind is Kind.RECORD:
        for inner in field.fields:
            if (member := bound.bind(inner.name)) and _can_fail(inner, member.nullable):
                member.needed = True
                yield from _checks(inner, (*path, member))
    if bound.shape.kind is Kind.MAP and field.keys and _can_fail(field.keys, nullable=False):
        yield from _checks(field.keys, (*path, bound.key()))
    is_collection = bound.shape.kind in (Kind.ARRAY, Kind.MAP)
    if is_collection and field.items and _can_fail(field.items, bound.bind_items().nullable):
        for step in _checks(field.items, (*path, bound.bind_items())):
            bound.element()
            yield step


def _can_fail(field: Field, nullable: bool = True) -> bool:
    """Tells whether its value is worth decoding. A schema that has no null already keeps `required`."""
    own = any(nullable or check.kind is not CheckKind.REQUIRED for check in field.checks)
    return own or any(_can_fail(inner) for inner in (*field.fields, field.items, field.keys) if inner)
