"""Compiles arithmetic and comparison. Only equality and `in` are given operands that may be null or `dyn`."""

from __future__ import annotations

from dataclasses import replace

from gateway.cel import runtime
from gateway.cel.coercion import MAX_SCALE, as_double, as_dyn, exact, in_units, scale_of, unify
from gateway.cel.model import (
    BOOL,
    CONTAINERS,
    DECIMAL,
    DECIMALS,
    DOUBLE,
    INTEGERS,
    NUMBERS,
    TEXTS,
    Type,
    Value,
)
from gateway.cel.runtime import INT_MAX, INT_MIN, UINT_MAX, Sort
from gateway.cel.tokens import ExpressionError
from gateway.cel.writer import Writer
from gateway.formats.times import EARLIEST, LATEST
from gateway.values.exact import to_float32
from gateway.wording import did_you_mean, quoted

_RANGES = {
    Sort.INT: (INT_MIN, INT_MAX, "integer overflow"),
    Sort.UINT: (0, UINT_MAX, "integer overflow"),
    Sort.TIMESTAMP: (EARLIEST, LATEST, "a timestamp is out of range"),
    Sort.DURATION: (INT_MIN, INT_MAX, "a duration is out of range"),
}
_TIME_ARITHMETIC = {
    (Sort.TIMESTAMP, "+", Sort.DURATION): Sort.TIMESTAMP,
    (Sort.DURATION, "+", Sort.TIMESTAMP): Sort.TIMESTAMP,
    (Sort.TIMESTAMP, "-", Sort.DURATION): Sort.TIMESTAMP,
    (Sort.TIMESTAMP, "-", Sort.TIMESTAMP): Sort.DURATION,
    (Sort.DURATION, "+", Sort.DURATION): Sort.DURATION,
    (Sort.DURATION, "-", Sort.DURATION): Sort.DURATION,
}
_ORDERED = TEXTS | {Sort.BOOL, Sort.TIMESTAMP, Sort.DURATION}
# For two sorts that do not go together, the first row that names one of them.
_ADVICE = {
    Sort.NULL: "test for null with == or !=",
    Sort.DURATION: 'write a duration as duration("1h30m")',
    Sort.TIMESTAMP: 'write a time as timestamp("2024-05-01T12:00:00Z") and a span as duration("1h")',
    Sort.LIST: "use size(), in, all() or exists() on a list",
    Sort.BYTES: 'convert bytes with string(), or write them as b"..."',
    Sort.STRING: "convert one side with string(), int() or decimal()",
    Sort.DOUBLE: "convert one side with double() or decimal(), and write 2 as 2.0",
    Sort.UINT: "convert one side with int() or uint()",
}


def arithmetic(out: Writer, operator: str, left: Value, right: Value) -> Value:
    sorts = {left.sort, right.sort}
    if sort := _TIME_ARITHMETIC.get((left.sort, operator, right.sort)):
        return _in_range(out, f"({left.source} {operator} {right.source})", sort)
    if sorts <= INTEGERS:
        return _integers(out, operator, left, right)
    # Between literals, dividing by zero is how CEL writes infinity.
    infinite = sorts == {Sort.LITERAL} and operator == "/" and right.constant == 0
    if sorts <= INTEGERS | DECIMALS and not infinite:
        return _decimals(out, operator, left, right)
    if sorts <= NUMBERS and operator != "%" and (sorts <= {Sort.DOUBLE, Sort.LITERAL} or not out.strict):
        left, right = as_double(out, left), as_double(out, right)
        if operator == "/" and not (right.is_constant and right.constant):
            return Value(out.call(runtime.divide_doubles, left.source, right.source), DOUBLE)
        return Value(f"({left.source} {operator} {right.source})", DOUBLE)
    if operator == "+" and left.sort is right.sort and left.sort in TEXTS | {Sort.LIST}:
        (left, right), common = unify(out, (left, right))
        joined = common if common.sort is Sort.LIST else Type(common.sort)
        return Value(out.call(runtime.concatenate, out.work(), left.source, right.source), joined)
    raise _mismatch(operator, left.type, right.type)


def negative(out: Writer, value: Value) -> Value:
    if value.sort is Sort.INT or (value.sort is Sort.UINT and value.type.bound and not out.strict):
        return _in_range(out, f"(-{value.source})", Sort.INT)
    if value.sort is Sort.DOUBLE or value.scale is not None:
        return Value(f"(-{value.source})", Type(value.sort), scale=value.scale)
    if value.sort in DECIMALS:
        negate = runtime.bounded(out.limits.decimal_digits).copy_negate
        return Value(out.call(negate, value.source), Type(value.sort))
    raise ExpressionError(f"a value of type {value.type} cannot be negated")


def ordering(out: Writer, operator: str, left: Value, right: Value) -> Value:
    if {left.sort, right.sort} <= NUMBERS or (left.sort is right.sort and left.sort in _ORDERED):
        return Value("({1} {0} {2})".format(operator, *_aligned(out, left, right)), BOOL)
    raise _mismatch(operator, left.type, right.type)


def equality(out: Writer, operator: str, left: Value, right: Value) -> Value:
    if out.strict:
        require_comparable(operator, left.type, right.type)
    elif not _comparable(left.type, right.type):
        left, right = as_dyn(out, left), as_dyn(out, right)
    if left.is_constant and (not right.is_constant or left.sort is Sort.NULL):
        left, right = right, left
    sorts = {left.sort, right.sort}
    if right.sort is Sort.NULL:
        source = f"({out.once(left.source)[0]} is {'not ' if operator == '!=' else ''}None)"
    elif sorts & CONTAINERS or (Sort.DYN in sorts and not sorts & TEXTS):
        source = out.call(runtime.equal, out.work(), as_dyn(out, left).source, as_dyn(out, right).source)
        source = source if operator == "==" else f"(not {source})"
    else:
        _check_symbol(out, left, right.constant)
        source = "({1} {0} {2})".format(operator, *_aligned(out, left, right))
    result = Value(source, BOOL)
    if left.read and right.is_constant and not left.fallible:
        null_is_true = (operator == "==") == (right.constant is None)
        paths = left.read.prefixes
        return replace(result, if_false=paths) if null_is_true else replace(result, if_true=paths)
    return result


def membership(out: Writer, wanted: Value, container: Value) -> Value:
    if container.sort not in (Sort.LIST, Sort.MAP):
        hint = "; use contains() for part of a string" if container.sort is Sort.STRING else ""
        raise ExpressionError(f"`in` needs a list or a map on its right, not {container.type}{hint}")
    held = container.type.items if container.sort is Sort.LIST else container.type.keys
    require_comparable("in", wanted.type, held)
    wanted = exact(out, wanted)
    sorts = {wanted.sort, held.sort}
    if wanted.sort is Sort.DOUBLE and held.sort in DECIMALS and container.is_constant and not held.nullable:
        doubles = frozenset(_beside(wanted.type, runtime.to_double(item)) for item in container.constant)
        return Value(f"({wanted.source} in {out.code.const(doubles)})", BOOL)
    if sorts & (CONTAINERS | {Sort.DYN, Sort.DOUBLE}):
        if container.sort is Sort.MAP:
            return Value(out.call(runtime.has_key, container.source, as_dyn(out, wanted).source), BOOL)
        items = as_dyn(out, container).source
        return Value(out.call(runtime.has_item, out.work(), items, as_dyn(out, wanted).source), BOOL)
    if not container.is_constant:
        among = out.scanned(container) if container.sort is Sort.LIST else container.source
        return Value(f"({out.scanned(wanted) if wanted.sort in TEXTS else wanted.source} in {among})", BOOL)
    for item in container.constant:
        _check_symbol(out, wanted, item)
    return Value(f"({wanted.source} in {out.code.const(frozenset(container.constant))})", BOOL)


def require_comparable(operator: str, left: Type, right: Type) -> None:
    sorts = {left.sort, right.sort}
    if sorts == {Sort.LIST} and not (left.bound and right.bound):
        require_comparable(operator, left.items, right.items)
    if not _comparable(left, right):
        raise _mismatch(operator, left, right)


def _comparable(left: Type, right: Type) -> bool:
    sorts = {left.sort, right.sort}
    alike = len(sorts) == 1 or sorts <= NUMBERS or sorts <= {Sort.MAP, Sort.RECORD}
    return alike or not sorts.isdisjoint((Sort.DYN, Sort.NULL))


def _integers(out: Writer, operator: str, left: Value, right: Value) -> Value:
    sort = left.sort
    if left.sort is not right.sort:
        signed = left if left.sort is Sort.INT else right
        sort = Sort.UINT if signed.is_constant and signed.constant >= 0 else Sort.INT
        if out.strict and sort is Sort.INT:
            raise _mismatch(operator, left.type, right.type)
    if operator not in "/%":
        return _in_range(out, f"({left.source} {operator} {right.source})", sort)
    if right.is_constant and right.constant > 0:
        first, again = out.once(left.source)
        operation = f"{'//' if operator == '/' else '%'} {right.source}"
        return Value(f"({again} {operation} if {first} >= 0 else -(-{again} {operation}))", Type(sort))
    divide = runtime.quotient if operator == "/" else runtime.remainder
    return _in_range(out, out.call(divide, left.source, right.source), sort)


def _decimals(out: Writer, operator: str, left: Value, right: Value) -> Value:
    one, other = scale_of(left), scale_of(right)
    if (
        operator in "+-*"
        and one is not None
        and other is not None
        and (left.scale, right.scale) != (None, None)
    ):
        scale = one + other if operator == "*" else max(one, other)
        if scale <= MAX_SCALE:
            one, other = (one, other) if operator == "*" else (scale, scale)
            source = f"({in_units(out, left, one)} {operator} {in_units(out, right, other)})"
            return Value(source, DECIMAL, scale=scale)
    result = DECIMAL if Sort.DECIMAL in (left.sort, right.sort) else Type(Sort.LITERAL)
    operands, digits = (exact(out, left).source, exact(out, right).source), out.limits.decimal_digits
    if operator in "/%":
        divide = runtime.divide_decimals if operator == "/" else runtime.decimal_remainder
        return Value(out.call(divide, digits, *operands), result, fallible=True)
    context = runtime.bounded(digits)
    method = {"+": context.add, "-": context.subtract, "*": context.multiply}[operator]
    return Value(out.call(method, *operands), result)


def _aligned(out: Writer, left: Value, right: Value) -> tuple[str, str]:
    """Gives two scalars in forms that Python compares as CEL does."""
    sorts = {left.sort, right.sort}
    if sorts & TEXTS and not (left.is_constant or right.is_constant):
        return out.scanned(left), right.source
    if Sort.DOUBLE in sorts and sorts & DECIMALS:
        return _as_double_beside(out, left, right), _as_double_beside(out, right, left)
    if left.scale is None and right.scale is None:
        return left.source, right.source
    one, other = scale_of(left), scale_of(right)
    if one is None or other is None:
        return exact(out, left).source, exact(out, right).source
    return in_units(out, left, max(one, other)), in_units(out, right, max(one, other))


def _as_double_beside(out: Writer, value: Value, other: Value) -> str:
    double = as_double(out, value)
    if value.sort is Sort.LITERAL and double.is_constant:
        return out.code.const(_beside(other.type, double.constant))
    return double.source


def _beside(type: Type, literal: float) -> float:
    """Rounds a literal as the field is rounded, so that a float written as 0.1 passes `<= 0.1`."""
    return to_float32(literal) if type.single_precision else literal


def _in_range(out: Writer, source: str, sort: Sort) -> Value:
    return Value(out.within(source, *_RANGES[sort]), Type(sort), fallible=True)


def _check_symbol(out: Writer, field: Value, symbol: object) -> None:
    symbols = field.type.bound.shape.symbols if field.type.bound else {}
    if symbols and field.read and isinstance(symbol, str) and symbol not in symbols:
        out.warnings.append(f"{field.read.label} is never {quoted(symbol)}{did_you_mean(symbol, symbols)}")


def _mismatch(operator: str, left: Type, right: Type) -> ExpressionError:
    advice = next((text for sort, text in _ADVICE.items() if sort in (left.sort, right.sort)), None)
    hint = f"; {advice}" if advice and left.sort is not right.sort else ""
    return ExpressionError(f"`{operator}` does not apply to {left} and {right}{hint}")
