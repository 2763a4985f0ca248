"""The code for the checks on single fields."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import assert_never

from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import Operand, Scope
from gateway.formats.shapes import Kind
from gateway.validation.conditions import (
    Among,
    Between,
    Bound,
    Condition,
    Multiple,
    Predicate,
    Size,
    WhereTyped,
)
from gateway.validation.plan import FieldCheck
from gateway.values.exact import comparable
from gateway.violations import Code


def emit_field_checks(scope: Scope, checks: Sequence[FieldCheck]) -> None:
    for bound, its_own in groupby(checks, lambda each: each.path[0]):
        _emit(scope, list(its_own), 1, scope.operand((bound,)), Location().member(bound.name))


def failure(code: CodeBuilder, step: FieldCheck, operand: Operand) -> str:
    """Gives a Python condition that is true where the value, which may be null, fails the check."""
    if step.condition is None:
        return f"({operand.source} is None)" if step.refuses_null and operand.nullable else "False"
    fails = _fails(code, step.condition, operand.source)
    if not operand.nullable:
        return f"({fails})"
    return f"({operand.source} {'is None or' if step.refuses_null else 'is not None and'} ({fails}))"


def _fails(code: CodeBuilder, condition: Condition, value: str) -> str:
    # Comparisons are negated, and not turned round, so that NaN fails.
    const = code.const
    match condition:
        case Among():
            value = f"{const(comparable)}({value})" if condition.of_any_type else value
            listed = const(condition.members, "listed values")
            return f"{value} {'not in' if condition.allowed else 'in'} {listed}"
        case Bound():
            return f"not {value} {condition.operator} {const(condition.limit)}"
        case Between():
            finite = f" and {const(math.isfinite)}({value})" if condition.or_not_finite else ""
            return f"not {const(condition.low)} <= {value} <= {const(condition.high)}{finite}"
        case Size():
            return f"not len({value}) {condition.operator} {const(condition.count)}"
        case Multiple():
            return f"{value} % {const(condition.step)}"
        case Predicate():
            return f"not {const(condition.holds)}({value})"
        case WhereTyped():
            applies = f"type({value}) in {const(condition.types)}"
            if condition.as_number is None:
                return f"{applies} and ({_fails(code, condition.condition, value)})"
            number = f"{const(condition.as_number)}({value})"
            return f"{applies} and ({value} != {value} or {_fails(code, condition.condition, number)})"
    assert_never(condition)


def _emit(scope: Scope, checks: list[FieldCheck], depth: int, operand: Operand, where: Location) -> None:
    """Writes the checks whose paths lead through `operand`, which is that many steps down."""
    code, path = scope.code, operand.bound.path
    own, below = ([each for each in checks if (len(each.path) == depth) == here] for here in (True, False))
    at = where.source(code) if where.in_loop else None
    for check in (each.check for each in own if each.refuses_null and operand.nullable):
        code.comment(f"{check.name}: fails where it is null")
        # A value of the wrong type reads as null, and has been reported as what it is.
        with code.block(f"if {operand.source} is None and {where.source(code)} not in unknown:"):
            message = code.const("is missing or null")
            scope.report(Code.REQUIRED, check.name, check.severity, message, path, at=at)
    with code.when(f"{operand.source} is not None" if operand.nullable else None):
        present = Operand(operand.source, operand.bound, nullable=False)
        for each in own:
            if each.condition:
                check = each.check
                code.comment(f"{check.name}: fails where it {each.complaint}")
                with code.block(f"if {_fails(code, each.condition, present.source)}:"):
                    message = f"{scope.shown(present)} + {code.const(' ' + each.complaint)}"
                    scope.report(check.kind.code, check.name, check.severity, message, path, at=at)
        if present.kind is Kind.RECORD:
            for member, inner in groupby(below, lambda each: each.path[depth]):
                _emit(scope, list(inner), depth + 1, scope.load(present, member), where.member(member.name))
        elif below:
            _emit_items(scope, below, depth, present, where)


def _emit_items(
    scope: Scope, checks: list[FieldCheck], depth: int, collection: Operand, where: Location
) -> None:
    code, bound, is_map = scope.code, collection.bound, collection.kind is Kind.MAP
    index, item = code.local("key" if is_map else "index"), code.local("item")
    location = where.item(index, hidden=is_map and bound.hides_keys)
    pairs = f"{collection.source}.items()" if is_map else f"enumerate({collection.source})"
    with code.block(f"for {index}, {item} in {pairs}:"):
        for part, inner in groupby(checks, lambda each: each.path[depth]):
            is_key = part is bound.keys
            operand = Operand(index if is_key else item, part, part.nullable and not is_key)
            _emit(scope, list(inner), depth + 1, operand, location)
