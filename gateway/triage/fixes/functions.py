"""These are the functions that a fix's CEL has beyond a rule's. No error here quotes a value."""

from __future__ import annotations

import string
from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

from gateway.cel.clock import find_zone
from gateway.cel.model import DECIMAL, STRING, TIMESTAMP, Type
from gateway.cel.runtime import Duration, Timestamp, bounded, fail
from gateway.formats import times
from gateway.formats.scalars import NUMBER_TEXT
from gateway.formats.shapes import DAY, MICROSECOND, MILLISECOND, NANOSECOND, SECOND
from gateway.values.coercion import in_zone
from gateway.values.exact import EXACT, as_written
from gateway.values.time_patterns import time_pattern

EPOCH_UNITS = {"d": DAY, "s": SECOND, "ms": MILLISECOND, "us": MICROSECOND, "ns": NANOSECOND}
_LONGEST_TEXT, _MOST_DIGITS = 16 * 1024**2, 100
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


class Function(NamedTuple):
    usage: str
    arguments: range
    """This is how many arguments it takes, with a method's receiver."""
    result: Type
    call: Callable[..., Any]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else fail("a value is not a string")


def _number(value: Any) -> Decimal:
    if isinstance(value, float):
        value = as_written(value)
    is_text = isinstance(value, str) and NUMBER_TEXT(value)
    if is_text or (isinstance(value, int | Decimal) and not isinstance(value, bool | Timestamp | Duration)):
        number = bounded(_MOST_DIGITS).create_decimal(value)
        if number.is_finite():
            return number
    return fail("a value is not a number")


def _unit(name: Any) -> int:
    return EPOCH_UNITS.get(_text(name)) or fail(f"the units are {', '.join(EPOCH_UNITS)}")


def _replace(text: Any, old: Any, new: Any) -> str:
    if len(_text(text)) + text.count(_text(old)) * len(_text(new)) > _LONGEST_TEXT:
        fail("a string would be too long")
    return _text(text).replace(old, new)


def _round(number: Any, places: Any) -> Decimal:
    if type(places) is not int or not 0 <= places <= _MOST_DIGITS:
        fail(f"the places are a whole number from 0 to {_MOST_DIGITS}")
    return _number(number).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, EXACT)


def _from_epoch(count: Any, unit: Any) -> int:
    nanos = int(EXACT.multiply(_number(count), _unit(unit)))
    return nanos if times.EARLIEST <= nanos <= times.LATEST else fail("a timestamp is out of range")


def _to_epoch(moment: Any, unit: Any) -> Decimal:
    if not isinstance(moment, Timestamp):
        fail("a value is not a timestamp")
    return bounded(_MOST_DIGITS).divide(int(moment), _unit(unit))


def _parse_time(text: Any, pattern: Any, zone: Any = "UTC") -> int:
    try:
        reader = time_pattern(_text(pattern))
    except ValueError:
        return fail("a pattern is not one of the JDK's, such as dd.MM.yyyy HH:mm")
    with suppress(ValueError):
        reading = reader.read(_text(text))
        return in_zone(reading.zone or find_zone(_text(zone)), reading.wall_clock)
    return fail("a string is not a time in that pattern")


FUNCTIONS = {
    ".trim": Function("text.trim()", range(1, 2), STRING, lambda text: _text(text).strip()),
    ".lowerAscii": Function(
        "text.lowerAscii()", range(1, 2), STRING, lambda text: _text(text).translate(_LOWER)
    ),
    ".upperAscii": Function(
        "text.upperAscii()", range(1, 2), STRING, lambda text: _text(text).translate(_UPPER)
    ),
    ".replace": Function("text.replace(old, new)", range(3, 4), STRING, _replace),
    "round": Function("round(number, places)", range(2, 3), DECIMAL, _round),
    "fromEpoch": Function('fromEpoch(number, "s")', range(2, 3), TIMESTAMP, _from_epoch),
    "toEpoch": Function('toEpoch(time, "ms")', range(2, 3), DECIMAL, _to_epoch),
    "parseTime": Function('parseTime(text, "dd.MM.yyyy")', range(2, 4), TIMESTAMP, _parse_time),
}
"""These are the functions by name. A name that starts with a dot is a method."""
