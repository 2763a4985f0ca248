"""Checks that a field equals its `derivation`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from gateway.binding.declared_types import physical_scale
from gateway.binding.fields import BoundField
from gateway.binding.record import FieldPath
from gateway.cel import runtime
from gateway.cel.access import held_in
from gateway.cel.coercion import exact, in_units, scale_of
from gateway.cel.compiler import Compiler
from gateway.cel.functions import apply
from gateway.cel.model import NUMBERS, Type, Value
from gateway.cel.operators import require_comparable
from gateway.cel.runtime import Sort
from gateway.cel.syntax import MACROS, Node
from gateway.cel.tokens import ExpressionError
from gateway.cel.verdicts import Subject, evaluating, values_read
from gateway.codegen.locations import Location
from gateway.codegen.scope import Operand, Scope
from gateway.contract.checks import CheckKind
from gateway.formats.shapes import Kind
from gateway.values.exact import EXACT, as_written
from gateway.values.quoting import HIDDEN, quoter
from gateway.violations import Code

_TOLERANCES = {"float": 1e-6, "real": 1e-6, "double": 1e-9}
# By tolerance: what rounding can leave of a sum's terms, at four times the error of one operation.
_RESIDUES = {_TOLERANCES["float"]: 2**-22, _TOLERANCES["double"]: 2**-51}
_KINDS = {Sort.TIMESTAMP: Kind.TIMESTAMP, Sort.DURATION: Kind.DURATION}


@dataclass(frozen=True)
class _Place:
    """One occurrence of a field in a record."""

    operand: Operand
    location: Location
    path: FieldPath
    parent: Operand | None = None


def emit_derivation(
    scope: Scope, path: str, tree: Node, text: str, *, strict: bool
) -> tuple[Compiler, FieldPath]:
    """Gives the compiler of the expression, and the way to the derived field."""
    with _each(scope, path) as place:
        beside = None
        if place.parent:
            record = place.parent
            beside = held_in(record.source, record.bound.path, Type(Sort.RECORD, bound=record.bound))
            beside = replace(beside, read=replace(beside.read, optional=())) if beside.read else beside
        compiler = Compiler(scope, strict=strict, beside=beside)
        derived = compiler.value(tree)
        # A loop's work is counted, so it is not done twice.
        parts = [] if _loops(tree) else _terms(tree)
        terms = list(map(compiler.value, parts)) if len(parts) > 1 else []
        if place.operand.bound.encrypted:
            compiler.access.encrypted.add(path)
        reads = frozenset({place.location.top, *compiler.access.fields})
        at = place.location.source(scope.code) if place.location.in_loop else None
        subject = Subject(f"{path}.expression", text, field=path, at=at, reads=reads)
        _compare(scope, compiler, subject, place.operand, derived, terms)
    return compiler, place.path


@contextmanager
def _each(scope: Scope, path: str) -> Iterator[_Place]:
    """Loops down to a field through the lists and maps on its path, wherever it is not null."""
    if scope.root.bind(path) and (operand := scope.field(path)):
        with _unless_null(scope, operand):
            yield _Place(operand, Location().member(path), (operand.bound,))
        return
    names = [path[:index] for index, char in enumerate(path) if char == "."]
    parent_path = next((name for name in reversed(names) if scope.stream.field(name)), None)
    if parent_path is None:
        raise ExpressionError("the record has no such field")
    name = path[len(parent_path) + 1 :]
    with _each(scope, parent_path) as outer, _records(scope, outer) as record:
        member = scope.member(record.operand, name) if record.operand.kind is Kind.RECORD else None
        if member is None:
            raise ExpressionError(f"{parent_path} does not hold records")
        with _unless_null(scope, member):
            yield _Place(member, record.location.member(name), (*record.path, member.bound), record.operand)


@contextmanager
def _records(scope: Scope, place: _Place) -> Iterator[_Place]:
    code, container = scope.code, place.operand
    if container.kind not in (Kind.ARRAY, Kind.MAP):
        yield replace(place, operand=replace(container, nullable=False))
        return
    bound, index, variable = container.bound.element(), code.local("index"), code.local("item")
    keyed = container.kind is Kind.MAP
    if keyed:
        container.bound.key()
    pairs = f"{container.source}.items()" if keyed else f"enumerate({container.source})"
    element = Operand(variable, bound, bound.nullable)
    location = place.location.item(index, hidden=keyed and container.bound.hides_keys)
    inner = _Place(element, location, (*place.path, bound))
    with (
        code.block(f"for {index}, {variable} in {pairs}:"),
        _unless_null(scope, element),
        _records(scope, inner) as found,
    ):
        yield found


@contextmanager
def _unless_null(scope: Scope, operand: Operand) -> Iterator[None]:
    with scope.code.when(f"{operand.source} is not None" if operand.nullable else None):
        yield


def _loops(tree: Node) -> bool:
    return (tree.form == "method" and tree.value in MACROS) or any(map(_loops, tree.children))


def _terms(tree: Node) -> list[Node]:
    if tree.form == "call" and tree.value in ("+", "-"):
        return [term for child in tree.children for term in _terms(child)]
    return [tree]


def _compare(
    scope: Scope, compiler: Compiler, subject: Subject, field: Operand, derived: Value, terms: list[Value]
) -> None:
    out, code = compiler.out, scope.code
    actual = replace(held_in(field.source, "", Type.of(field.bound).or_null(False), field.scale), read=None)
    try:
        require_comparable("==", actual.type, derived.type)
    except ExpressionError:
        raise ExpressionError(f"it gives a {derived.type}, but the field is of type {actual.type}") from None
    result = Value(out.variable("derived"), derived.type.or_null(False), scale=derived.scale)
    agrees = _agreement(compiler, field.bound, actual, result, terms)
    hidden = compiler.access.secret or field.bound.secret
    show = quoter(_KINDS.get(result.sort, Kind.ANY), result.scale)
    expected = code.const(HIDDEN) if hidden else out.call(show, result.source)
    middle = code.const(f" differs from {subject.title}, which is ")
    message = f"{scope.shown(field)} + {middle} + {expected} + {values_read(compiler)}"
    with code.when(_inputs_present(compiler)), evaluating(scope, compiler, subject, null_passes=True):
        code.add(f"{result.source} = {derived.source}")
        present = f"{result.source} is not None and " if derived.type.nullable else ""
        with code.block(f"if {present}not {agrees}:"):
            subject.report(scope, Code.EXPRESSION, message)


def _inputs_present(compiler: Compiler) -> str | None:
    """Gives the test that no input is null, but for those that the expression itself tests."""
    tests = [
        f"{read.source} is not None"
        for read in compiler.reads.values()
        if read.path not in compiler.null_tested and read.nullable
    ]
    return " and ".join(tests) or None


def _agreement(
    compiler: Compiler, bound: BoundField, actual: Value, derived: Value, terms: list[Value]
) -> str:
    out = compiler.out
    equal = apply(out, "==", [actual, derived]).source
    if not {actual.sort, derived.sort} <= NUMBERS | {Sort.DYN}:
        return equal
    scale, held, given = rounding_scale(bound), scale_of(actual), scale_of(derived)
    if scale is not None and scale == held and given is not None:
        if given <= scale:
            return equal
        rounded = out.call(_round_units, in_units(out, derived, given), 10 ** (given - scale))
        return f"({actual.source} == {rounded})"
    tolerance = _TOLERANCES.get(((bound.declared and bound.declared.physical_type) or "").lower(), 0.0)
    if actual.type.single_precision or compiler.access.single_precision:
        tolerance = _TOLERANCES["float"]
    numbers = exact(out, actual).source, exact(out, derived).source
    sizes = (exact(out, term).source for term in terms)
    return f"({equal} or {out.call(_is_close, *numbers, scale, out.code.const(tolerance), *sizes)})"


def rounding_scale(bound: BoundField) -> int | None:
    """Gives the number of decimal places that a derived field has, where that is known."""
    for check in bound.declared.checks if bound.declared else ():
        if check.kind is CheckKind.DIGITS:
            return int(check.value[1])
    if bound.shape.kind is Kind.INTEGER:
        return 0
    scales = (
        bound.shape.scale,
        bound.expected.scale if bound.expected else None,
        physical_scale(bound.declared),
    )
    return next((scale for scale in scales if scale is not None), None)


def _round_units(units: int, divisor: int) -> int:
    rounded = (abs(units) + divisor // 2) // divisor
    return rounded if units >= 0 else -rounded


def _is_close(actual: Any, derived: Any, scale: int | None, tolerance: float, *terms: Any) -> bool:
    """Tells whether two numbers agree but for rounding, also where `terms` cancel: 0.3 - 0.1 - 0.2."""
    if not all(runtime.SORTS.get(type(number)) in NUMBERS for number in (actual, derived)):
        return False
    if isinstance(derived, float) and not math.isfinite(derived):
        return math.isnan(derived) and actual != actual
    if scale is not None:
        decimal = as_written(derived) if isinstance(derived, float) else Decimal(derived)
        derived = decimal.quantize(Decimal(1).scaleb(-scale, EXACT), ROUND_HALF_UP, EXACT)
    if isinstance(actual, float) or isinstance(derived, float):
        tolerance = tolerance or _TOLERANCES["double"]
    if not tolerance:
        return bool(actual == derived)
    numbers = (term for term in terms if runtime.SORTS.get(type(term)) in NUMBERS)
    residue = sum(abs(runtime.to_double(term)) * _RESIDUES[tolerance] for term in numbers)
    return math.isclose(
        runtime.to_double(actual), runtime.to_double(derived), rel_tol=tolerance, abs_tol=residue
    )
