"""Gives, for each kind of field check, the condition that it puts on a value of a given type."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from gateway.contract.checks import Check, CheckKind
from gateway.contract.terms import Scalar
from gateway.formats import times
from gateway.formats.scalars import NUMBER_TEXT
from gateway.formats.shapes import DAY, DYNAMIC, NUMERIC, TEMPORAL, TEXTUAL, Kind, Shape
from gateway.limits import DEFAULT_LIMITS
from gateway.validation.conditions import (
    Among,
    Between,
    Bound,
    Condition,
    Digits,
    Multiple,
    Pattern,
    Predicate,
    Size,
    WhereTyped,
)
from gateway.values.coercion import MismatchError, to_nanos
from gateway.values.exact import EXACT, OpenRecord, as_written, comparable, from_units, to_float32
from gateway.values.patterns import compile_pattern
from gateway.values.quoting import quote
from gateway.values.string_formats import string_format
from gateway.values.time_patterns import is_standard, time_pattern
from gateway.wording import counted, quoted


class Value(NamedTuple):
    """The way in which a field's values are held."""

    shape: Shape
    scale: int | None = None
    """Set for a decimal that is held as an int."""


class Requirement(NamedTuple):
    condition: Condition | None
    """None where no value of this shape can fail."""
    complaint: str = ""
    """To follow the value in a message."""


class NotApplicableError(ValueError):
    """The check means nothing for this type, or cannot be made."""


def requirement_of(check: Check, value: Value) -> Requirement:
    kinds, bind, guard, _ = _CHECKS[check.kind]
    if value.shape.kind in DYNAMIC and guard:
        kind, types = guard
        if kind is Kind.DECIMAL and isinstance(check.value, date | time):
            raise NotApplicableError("the field has no date or time type")
        inner, complaint = bind(check, Value(Shape(kind)))
        return Requirement(
            inner and WhereTyped(types, inner, _exact if kind is Kind.DECIMAL else None), complaint
        )
    if kinds and value.shape.kind not in kinds:
        raise NotApplicableError(f"{check.kind} does not apply to {value.shape}")
    return bind(check, value)


def reads_whole(check: Check) -> bool:
    """Tells whether the check needs every item or member of the value."""
    return _CHECKS[check.kind].reads_whole


def unenforceable(check: Check, shape: Shape) -> str | None:
    """Says why the check cannot be applied to a field of this shape, if it cannot."""
    try:
        requirement_of(check, Value(shape))
    except NotApplicableError as reason:
        return str(reason)
    return None


def _allowed(check: Check, value: Value) -> Requirement:
    shown = [quote(each) for each in check.value[:8]] + (["…"] if len(check.value) > 8 else [])
    return Requirement(_among(check.value, value, allowed=True), f"is not one of {', '.join(shown)}")


def _missing(check: Check, value: Value) -> Requirement:
    stand_ins = [each for each in check.value or () if each is not None]
    return Requirement(_among(stand_ins, value, allowed=False) if stand_ins else None, "counts as missing")


def _among(listed: Iterable[Scalar], value: Value, *, allowed: bool) -> Among:
    members = frozenset(each for scalar in listed if scalar is not None for each in _readings(scalar, value))
    is_scalar = value.shape.kind in NUMERIC | TEXTUAL | TEMPORAL | {Kind.BOOLEAN, Kind.BYTES}
    return Among(members, allowed, of_any_type=not is_scalar)


def _readings(scalar: Scalar, value: Value) -> list[Any]:
    """Gives a listed value in the field's own type: YAML's `200` may be the string."""
    shape, text = value.shape, str(scalar).lower() if isinstance(scalar, bool) else str(scalar)
    if shape.kind in TEXTUAL:
        return [
            text,
            *(name for name, number in shape.symbols.items() if type(scalar) is int and number == scalar),
        ]
    if shape.kind is Kind.BYTES:
        return [text.encode()]
    if shape.kind is Kind.BOOLEAN:
        return [text.lower() == "true"] if text.lower() in ("true", "false") else []
    if shape.kind in NUMERIC:
        return [_in_field_terms(Decimal(text), value)] if NUMBER_TEXT(text) else []
    if shape.kind in TEMPORAL:
        for kind in (Kind.DATE, Kind.TIMESTAMP) if shape.kind is Kind.DATE else (shape.kind,):
            with suppress(MismatchError):
                return [to_nanos(scalar, kind, shape.unit or 1, DEFAULT_LIMITS)]
        return []
    return [comparable(scalar), *([float(scalar)] if isinstance(scalar, Decimal) else [])]


def _in_field_terms(number: Decimal, value: Value) -> int | float | Decimal:
    if value.shape.kind is Kind.FLOAT:
        return to_float32(float(number)) if value.shape.bits == 32 else float(number)
    if value.shape.kind is Kind.DECIMAL and value.scale is None:
        return number  # Comparing a Decimal with an int would convert that int each time.
    number = number.scaleb(value.scale or 0, EXACT)
    return int(number) if number.adjusted() < 100 and number == number.to_integral_value() else number


def _pattern(check: Check, value: Value) -> Requirement:
    try:
        matches = compile_pattern(check.value)
    except ValueError as error:
        raise NotApplicableError(str(error)) from None
    return Requirement(Pattern(matches, check.value), f"does not match {quoted(check.value)}")


def _format(check: Check, value: Value) -> Requirement:
    name, kind = str(check.value), value.shape.kind
    if kind in TEMPORAL:  # The text is parsed by it when the value is read.
        try:
            if not is_standard(name):
                time_pattern(name)
        except ValueError as error:
            raise NotApplicableError(f"{error}. Rules skip a value that is not RFC 3339") from None
        return Requirement(None)
    if kind in NUMERIC and name in _NUMBER_FORMATS:
        low, high = (_in_field_terms(Decimal(end), value) for end in _NUMBER_FORMATS[name])
        return Requirement(Between(low, high, kind is Kind.FLOAT and "f" in name), f"does not fit {name}")
    if kind in TEXTUAL and (conforms := string_format(name)):
        return Requirement(Predicate(conforms), f"is not a valid {name}")
    if kind is Kind.BYTES and name in ("byte", "binary"):
        return Requirement(None)
    raise NotApplicableError(f"the format {quoted(name)} is not known for {value.shape}")


def _time_zone(check: Check, value: Value) -> Requirement:
    # Text is checked as it is read. A count of milliseconds is an instant unless its schema says otherwise.
    never = Among(frozenset(), allowed=True)
    return Requirement(never if check.value and value.shape.local else None, "has no time zone")


def _bound(check: Check, value: Value) -> Requirement:
    operator, complaint = _BOUNDS[check.kind]
    limit = check.value
    if (value.shape.kind in TEMPORAL) != isinstance(limit, date | time):
        raise NotApplicableError(f"{limit} is not a bound for {value.shape}")
    if isinstance(limit, datetime):
        bound: int | float | Decimal = times.from_datetime(limit)
    elif isinstance(limit, date | time):
        bound = times.from_time(limit) if isinstance(limit, time) else _edge_of_day(limit, check.kind)
    else:
        bound = _in_field_terms(Decimal(limit), value)
    shown = limit.isoformat() if isinstance(limit, date | time) else quote(limit)
    return Requirement(Bound(operator, bound), f"{complaint} {shown}")


def _edge_of_day(day: date, kind: CheckKind) -> int:
    """Gives the start or end of a day, so that all its timestamps are on one side of the bound."""
    last = kind in (CheckKind.MAXIMUM, CheckKind.EXCLUSIVE_MINIMUM)
    return times.from_date(day) + (DAY - 1 if last else 0)


def _multiple(check: Check, value: Value) -> Requirement:
    step, complaint = Decimal(check.value), f"is not a multiple of {quote(check.value)}"
    if step <= 0:
        raise NotApplicableError("multipleOf must be above 0")
    units = _in_field_terms(step, value)
    if isinstance(units, int) and (value.shape.kind is Kind.INTEGER or value.scale is not None):
        return Requirement(Multiple(units), complaint)
    return Requirement(
        Predicate(_exactly(value, lambda number: not EXACT.remainder(number, step))), complaint
    )


def _digits(check: Check, value: Value) -> Requirement:
    precision, scale = check.value

    def fits(number: Decimal) -> bool:
        units = number.scaleb(scale, EXACT)
        return not units or (units.adjusted() < precision and units == units.to_integral_value())

    complaint = f"does not fit DECIMAL({precision},{scale})"
    return Requirement(Digits(_exactly(value, fits), precision, scale), complaint)


def _exactly(value: Value, test: Callable[[Decimal], bool]) -> Callable[[Any], bool]:
    def holds(number: Any) -> bool:
        if isinstance(number, float):
            return math.isfinite(number) and test(as_written(number, value.shape.bits))
        return test(Decimal(number) if value.scale is None else from_units(number, value.scale))

    return holds


def _count(check: Check, value: Value) -> Requirement:
    is_least, count = check.kind.startswith("min"), int(check.value)
    nouns = {Kind.ARRAY: ("item",), Kind.BYTES: ("byte",), Kind.MAP: ("property", "properties")}
    noun = nouns.get(Kind.MAP if value.shape.kind is Kind.RECORD else value.shape.kind, ("character",))
    complaint = f"has {'fewer' if is_least else 'more'} than {counted(count, *noun)}"

    def has_properties(record: dict[str, Any]) -> bool:
        # A schema's record has all its members always, so there only those with a value count.
        size = sum(isinstance(record, OpenRecord) or each is not None for each in record.values())
        return size >= count if is_least else size <= count

    if value.shape.kind is Kind.RECORD:
        return Requirement(Predicate(has_properties), complaint)
    return Requirement(Size(">=" if is_least else "<=", count), complaint)


def _unique(check: Check, value: Value) -> Requirement:
    def all_differ(items: list[Any]) -> bool:
        return len(set(map(comparable, items))) == len(items)

    return Requirement(Predicate(all_differ) if check.value else None, "has the same item twice")


def _normalized(check: Check, value: Value) -> Requirement:
    def is_normalized(vector: list[Any]) -> bool:
        numbers = [float(Decimal(each)) for each in vector if isinstance(each, int | float | Decimal)]
        # Wide enough for a vector that was rounded to 16 bits.
        return math.isclose(math.hypot(*numbers), 1, abs_tol=0.01)

    return Requirement(Predicate(is_normalized) if check.value else None, "is not a vector of length 1")


def _exact(number: int | float | Decimal) -> int | Decimal:
    if not isinstance(number, float):
        return number
    return as_written(number) if math.isfinite(number) else Decimal(int(math.copysign(2, number)) ** 1025)


_BOUNDS = {
    CheckKind.MINIMUM: (">=", "is below the minimum"),
    CheckKind.MAXIMUM: ("<=", "is above the maximum"),
    CheckKind.EXCLUSIVE_MINIMUM: (">", "is not above"),
    CheckKind.EXCLUSIVE_MAXIMUM: ("<", "is not below"),
}
_NUMBER_FORMATS: dict[str, tuple[float, float]] = {
    **{f"i{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64, 128)},
    **{f"u{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64, 128)},
    "f32": (-3.4028235e38, 3.4028235e38),
    "f64": (-1.7976931348623157e308, 1.7976931348623157e308),
}


class _Kinds(NamedTuple):
    applies_to: frozenset[Kind]
    """Empty for all."""
    bind: Callable[[Check, Value], Requirement]
    when_untyped: tuple[Kind, tuple[type, ...]] | None = None
    reads_whole: bool = False


_TEXT = (Kind.STRING, (str,))
_NUMBER = (Kind.DECIMAL, (int, float, Decimal))
_LIST = (Kind.ARRAY, (list,))
_CHECKS = {
    CheckKind.REQUIRED: _Kinds(frozenset(), lambda *_: Requirement(None)),
    CheckKind.MISSING: _Kinds(frozenset(), _missing),
    CheckKind.ALLOWED: _Kinds(frozenset(), _allowed),
    CheckKind.PATTERN: _Kinds(TEXTUAL, _pattern, _TEXT),
    CheckKind.FORMAT: _Kinds(frozenset(), _format, _TEXT),
    CheckKind.TIME_ZONE: _Kinds(TEMPORAL, _time_zone),
    CheckKind.MULTIPLE_OF: _Kinds(NUMERIC, _multiple, _NUMBER),
    CheckKind.DIGITS: _Kinds(NUMERIC, _digits, _NUMBER),
    CheckKind.UNIQUE_ITEMS: _Kinds(frozenset({Kind.ARRAY}), _unique, _LIST, reads_whole=True),
    CheckKind.NORMALIZED: _Kinds(frozenset({Kind.ARRAY}), _normalized, _LIST, reads_whole=True),
    **dict.fromkeys(_BOUNDS, _Kinds(NUMERIC | TEMPORAL, _bound, _NUMBER)),
    **dict.fromkeys(
        (CheckKind.MIN_LENGTH, CheckKind.MAX_LENGTH), _Kinds(TEXTUAL | {Kind.BYTES}, _count, _TEXT)
    ),
    **dict.fromkeys(
        (CheckKind.MIN_ITEMS, CheckKind.MAX_ITEMS), _Kinds(frozenset({Kind.ARRAY}), _count, _LIST)
    ),
    **dict.fromkeys(
        (CheckKind.MIN_PROPERTIES, CheckKind.MAX_PROPERTIES),
        _Kinds(frozenset({Kind.MAP, Kind.RECORD}), _count, (Kind.MAP, (dict,)), reads_whole=True),
    ),
}
