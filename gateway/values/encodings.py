"""Values in another form than the usual one, which their schema states or the contract declares."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import partial
from typing import Any

from gateway.binding.declared_types import physical_scale
from gateway.binding.fields import BoundField
from gateway.contract.checks import CheckKind
from gateway.contract.model import Encoding
from gateway.formats import times
from gateway.formats.connect import decimals
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.connect.times import read_time
from gateway.formats.faults import MalformedError
from gateway.formats.shapes import CONTAINERS, DYNAMIC, NUMERIC, SECOND, TEMPORAL, Kind, Stated
from gateway.limits import Limits
from gateway.values.coercion import (
    Coerce,
    MismatchError,
    Nanos,
    UnreadableError,
    WallClock,
    exact_number,
    nanos_class,
    usual_coercer,
)
from gateway.values.exact import EXACT
from gateway.values.time_patterns import is_standard
from gateway.wire.envelopes.base import parse_text

_LOWER_BOUNDS = (CheckKind.MINIMUM, CheckKind.EXCLUSIVE_MINIMUM)
_UPPER_BOUNDS = (CheckKind.MAXIMUM, CheckKind.EXCLUSIVE_MAXIMUM)
_ONLY_FINITE = (CheckKind.ALLOWED, CheckKind.MULTIPLE_OF)
_EXCLUDING = {
    "Infinity": _ONLY_FINITE + _UPPER_BOUNDS,
    "-Infinity": _ONLY_FINITE + _LOWER_BOUNDS,
    "NaN": _ONLY_FINITE + _LOWER_BOUNDS + _UPPER_BOUNDS,
}


def coercer(bound: BoundField, limits: Limits) -> Coerce:
    """Gives a function for values other than None. It raises MismatchError or LimitError."""
    usual = usual_coercer(bound, limits)
    decode = decoder(bound, limits)
    if decode is None:
        return usual
    scale = bound.shape.stated.scale if bound.shape.stated else _declared_scale(bound)
    if bound.shape.kind is not Kind.DECIMAL or scale is None or abs(scale) + 50 > limits.decimal_digits:
        return lambda value: usual(decode(value))

    def coerce_decimal(value: Any) -> Any:
        # Most of a table's decimals are a few bytes, which are finite and within every limit.
        if type(value) is str and 0 < len(value) <= 16 and value not in decimals.NOT_FINITE:
            try:
                return decimals.scaled(a2b_base64(value, strict_mode=True), scale)
            except ValueError:
                pass
        return usual(decode(value))

    return coerce_decimal


def decoder(bound: BoundField, limits: Limits) -> Coerce | None:
    """Gives what brings a value into its usual form, or None where it can have no other."""
    shape, declared = bound.shape, bound.declared.encodings if bound.declared else frozenset()
    steps: list[Coerce] = []
    if shape.stated is JSON_TEXT:
        steps.append(partial(_json_in_a_string, limits))
    elif shape.stated and not _has_pattern(bound):
        steps.append(partial(_as_stated, shape.stated))
    elif shape.kind in TEMPORAL and bound.written and bound.written.unit:
        steps.append(partial(_counted, nanos_class(bound.written), bound.written.unit))
    if Encoding.DATABASE in declared and shape.kind not in CONTAINERS | DYNAMIC:
        steps.append(_extended_json)
    if shape.kind in NUMERIC:
        if (scale := _declared_scale(bound)) is not None:
            steps.append(partial(_in_base64, scale))
        if shape.stated or declared & {Encoding.DATABASE, Encoding.BASE64_DECIMALS}:
            steps.append(partial(_database_number, bound))
    elif shape.kind in TEMPORAL:
        if Encoding.JACKSON_TIMES in declared:
            steps.append(partial(jackson_time, shape.kind, limits))
        if Encoding.DATABASE in declared and not _has_pattern(bound):
            steps.append(partial(_database_time, shape.kind))

    def decode(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return decode if len(steps) > 1 else steps[0] if steps else None


def jackson_time(kind: Kind, limits: Limits, value: Any) -> Any:
    """Reads a list of calendar parts, and seconds with a fraction. A whole number stays milliseconds."""
    if isinstance(value, Decimal | float) and kind is Kind.TIMESTAMP:
        return Nanos(EXACT.multiply(exact_number(value, limits), SECOND))
    if not isinstance(value, list):
        return value
    # An OffsetTime ends with its offset, which moves no time of day.
    parts = value[:-1] if kind is Kind.TIME and value and isinstance(value[-1], str) else value
    day, clock = ([], parts) if kind is Kind.TIME else (parts[:3], parts[3:])
    sizes = (0,) if kind is Kind.DATE else (2, 3, 4)
    if len(clock) in sizes and all(type(each) is int for each in parts):
        with suppress(TypeError, ValueError, OverflowError):
            nanos = times.from_time(time(*clock[:3])) + sum(clock[3:])
            if 0 <= sum(clock[3:]) < SECOND:
                nanos += 0 if kind is Kind.TIME else times.from_date(date(*day))
                return WallClock(nanos) if kind is Kind.TIMESTAMP else Nanos(nanos)
    raise MismatchError(f"is not a {kind} as Jackson writes one")


def _declared_scale(bound: BoundField) -> int | None:
    """Gives the scale of a decimal that the contract says is in base64."""
    in_base64 = bound.declared and Encoding.BASE64_DECIMALS in bound.declared.encodings
    return physical_scale(bound.declared) if in_base64 else None


def _has_pattern(bound: BoundField) -> bool:
    """Tells whether the contract has a pattern of its own that says how to read a time."""
    checks = bound.declared.checks if bound.declared and bound.shape.kind in TEMPORAL else ()
    return any(check.kind is CheckKind.FORMAT and not is_standard(check.value) for check in checks)


def _json_in_a_string(limits: Limits, value: Any) -> Any:
    try:
        parsed = parse_text(value, limits)
    except MalformedError:
        raise MismatchError("is not valid JSON") from None
    if parsed is None:  # JSON's own null, which a column can hold though it is NOT NULL.
        raise UnreadableError
    return parsed


def _as_stated(stated: Stated, value: Any) -> Any:
    if isinstance(value, Nanos | date | time | Decimal):  # It has been read already, or is Python's own.
        return value
    try:
        read = stated.read(value)
    except (TypeError, ValueError):
        raise MismatchError(f"is not a valid {stated.name}") from None
    return (WallClock if stated.local else Nanos)(read) if stated.kind in TEMPORAL else read


def _counted(tagged: type[Nanos], unit: int, value: Any) -> Any:
    return tagged(value * unit) if type(value) is int and value.bit_length() <= 64 else value


def _extended_json(value: Any) -> Any:
    """Reads MongoDB's `{"$numberLong": "5"}` and the like."""
    if type(value) is not dict or len(value) != 1:
        return value
    [(name, inner)] = value.items()
    if name in ("$numberLong", "$numberInt", "$numberDouble", "$numberDecimal"):
        with suppress(ValueError):
            return decimals.read_text(inner)
    return _extended_json(inner) if name in ("$oid", "$date") else value


def _in_base64(scale: int, value: Any) -> Any:
    try:
        return decimals.read_decimal(scale, value)
    except ValueError:
        raise MismatchError("is not a decimal in base64") from None


def _database_number(bound: BoundField, value: Any) -> Any:
    if isinstance(value, str):
        value = decimals.NOT_FINITE.get(value, value)
    elif isinstance(value, Mapping):
        with suppress(ValueError):
            value = decimals.read_variable_scale(value)
    if not isinstance(value, Decimal) or value.is_finite():
        return value
    if bound.shape.kind is Kind.FLOAT:
        return float(value)
    # No exact arithmetic can take it. So it breaks the checks that exclude it, and is unknown to other rules.
    excluding = _EXCLUDING["NaN" if value.is_nan() else str(value)]
    checks = [each for each in (bound.declared.checks if bound.declared else ()) if each.kind in excluding]
    if check := min(checks, key=lambda each: not each.blocks, default=None):
        raise MismatchError(f"is no finite number, and breaks its {check.kind}", check)
    raise UnreadableError


def _database_time(kind: Kind, value: Any) -> Any:
    """Reads what RFC 3339 cannot say, such as infinity. What it cannot read is left to the usual reader."""
    # Text that starts with a year is left to it, since it knows the contract's zone.
    is_usual = kind is Kind.TIMESTAMP and isinstance(value, str) and value[:1].isdigit()
    if isinstance(value, str | Mapping) and not is_usual:
        with suppress(ValueError):
            return Nanos(read_time(kind, value))
    return value
