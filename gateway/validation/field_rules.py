"""The code for the checks that a contract puts on single fields."""

from __future__ import annotations

from gateway.contract.model import Field
from gateway.contract.terms import Check, CheckKind
from gateway.formats.shapes import Kind, Shape
from gateway.validation.conditions import Failure, NotApplicableError, Value, failure_of
from gateway.validation.locations import Location
from gateway.validation.scope import Operand, Scope
from gateway.validation.source import Source
from gateway.violations import Code

_READ_WHOLE = (
    CheckKind.UNIQUE_ITEMS,
    CheckKind.NORMALIZED,
    CheckKind.MIN_PROPERTIES,
    CheckKind.MAX_PROPERTIES,
)


def emit_field_rules(scope: Scope) -> None:
    for field in scope.stream.fields:
        slot = scope.root.bind(field.name)
        if slot and _can_fail(field, slot.nullable) and (operand := scope.field(field.name)):
            _emit(scope, field, operand, Location().member(field.name))


def failure(scope: Scope, check: Check, operand: Operand) -> str | None:
    """A condition that is true where the value fails the check. None where it cannot."""
    condition = _failure(scope, check, operand).condition
    if not operand.nullable:
        return condition and f"({condition})"
    if _refuses_null(check):
        return f"({operand.source} is None{f' or ({condition})' if condition else ''})"
    return condition and f"({operand.source} is not None and ({condition}))"


def unenforceable(check: Check, shape: Shape) -> str | None:
    """Why the check cannot be applied to a field of this shape, if it cannot."""
    try:
        failure_of(Source(), check, Value("value", shape))
    except NotApplicableError as reason:
        return str(reason)
    return None


def _can_fail(field: Field, nullable: bool = True) -> bool:
    """Whether its value is worth decoding. A schema that has no null already keeps `required`."""
    own = any(nullable or check.kind is not CheckKind.REQUIRED for check in field.checks)
    return own or any(_can_fail(inner) for inner in (*field.fields, field.items, field.keys) if inner)


def _refuses_null(check: Check) -> bool:
    return check.kind is CheckKind.REQUIRED or (
        check.kind is CheckKind.MISSING and None in (check.value or (None,))
    )


def _failure(scope: Scope, check: Check, operand: Operand) -> Failure:
    if operand.slot.encrypted:
        return Failure(None)
    if check.kind in _READ_WHOLE:
        operand.slot.read_whole()
    try:
        return failure_of(scope.code, check, Value(operand.source, operand.slot.shape, operand.scale))
    except NotApplicableError:  # Lint names it as unenforced.
        return Failure(None)


def _emit(scope: Scope, field: Field, operand: Operand, where: Location) -> None:
    code = scope.code
    at = where.source(code) if where.in_loop else None
    for check in field.checks:
        if operand.nullable and _refuses_null(check):
            # A value of the wrong type reads as null, and has been reported as what it is.
            with code.block(f"if {operand.source} is None and {where.source(code)} not in unknown:"):
                message = code.const("is missing or null")
                scope.report(Code.REQUIRED, check.name, check.severity, message, operand.slot.path, at=at)
    with code.when(f"{operand.source} is not None" if operand.nullable else None):
        present = Operand(operand.source, operand.slot, nullable=False)
        for check in field.checks:
            condition, complaint = _failure(scope, check, present)
            if condition:
                with code.block(f"if {condition}:"):
                    message = f"{scope.shown(present)} + {code.const(' ' + complaint)}"
                    scope.report(
                        check.kind.code, check.name, check.severity, message, present.slot.path, at=at
                    )
        if present.kind is Kind.RECORD:
            _emit_members(scope, field, present, where)
        elif present.kind in (Kind.ARRAY, Kind.MAP):
            _emit_items(scope, field, present, where)


def _emit_members(scope: Scope, field: Field, record: Operand, where: Location) -> None:
    for inner in field.fields:
        slot = record.slot.bind(inner.name)
        if slot and _can_fail(inner, slot.nullable) and (operand := scope.member(record, inner.name)):
            _emit(scope, inner, operand, where.member(inner.name))


def _emit_items(scope: Scope, field: Field, collection: Operand, where: Location) -> None:
    outer, slot, is_map = scope.code, collection.slot, collection.kind is Kind.MAP
    index, item = outer.local("i"), outer.local()
    inner = where.item(index, hidden=is_map and slot.hides_keys)
    scope.code = body = outer.draft(deeper=1)
    if is_map and field.keys and _can_fail(field.keys, nullable=False):
        _emit(scope, field.keys, Operand(index, slot.key(), nullable=False), inner)
    if field.items and _can_fail(field.items, slot.bind_items().nullable):
        element = slot.bind_items()
        _emit(scope, field.items, Operand(item, element, element.nullable), inner)
        element.needed |= bool(body)
    scope.code = outer
    if body:
        pairs = f"{collection.source}.items()" if is_map else f"enumerate({collection.source})"
        with outer.block(f"for {index}, {item} in {pairs}:"):
            outer.extend(body)
