"""Reads the messages that stand for one value: timestamps, dates, decimals, JSON."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from gateway.formats import times
from gateway.formats.connect.decimals import scaled
from gateway.formats.faults import MalformedError
from gateway.formats.shapes import SECOND, Kind

WRAPPERS = frozenset(
    f"google.protobuf.{name}Value"
    for name in ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
)

_FIRST_SECOND, _LAST_SECOND = times.EARLIEST // SECOND, times.LATEST // SECOND
_LONGEST_DURATION = 315_576_000_000
_DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII).fullmatch
_TOO_WIDE = Decimal("1e999999999")


def _timestamp(message: Any) -> int:
    seconds: int = message.seconds
    nanos: int = message.nanos
    if _FIRST_SECOND <= seconds <= _LAST_SECOND and 0 <= nanos < SECOND:
        return seconds * SECOND + nanos
    raise MalformedError("a Timestamp is outside the years 1 to 9999, or its nanos are out of range")


def _duration(message: Any) -> int:
    seconds: int = message.seconds
    nanos: int = message.nanos
    if abs(seconds) <= _LONGEST_DURATION and abs(nanos) < SECOND and seconds * nanos >= 0:
        return seconds * SECOND + nanos
    raise MalformedError("a Duration is out of range, or its seconds and nanos differ in sign")


def _date(message: Any) -> int | None:
    """Reads a date, or null for the partial dates that the type allows, such as a birthday
    without its year.
    """
    try:
        day = date(message.year or 2000, message.month or 1, message.day or 1)
    except ValueError:
        raise MalformedError("a Date is not in the calendar") from None
    return times.from_date(day) if message.year and message.month and message.day else None


def _time(message: Any) -> int:
    hours, minutes, seconds, nanos = message.hours, message.minutes, message.seconds, message.nanos
    if 0 <= hours <= 24 and 0 <= minutes < 60 and 0 <= seconds <= 60 and 0 <= nanos < SECOND:
        return int(((hours * 60 + minutes) * 60 + seconds) * SECOND + nanos)
    raise MalformedError("a TimeOfDay is out of range")


def _text_decimal(message: Any) -> Decimal:
    text = message.value or "0"
    if not _DECIMAL(text):
        raise MalformedError("a Decimal does not hold a number")
    try:
        return Decimal(text)
    except ArithmeticError:
        return _TOO_WIDE


def _binary_decimal(message: Any) -> Decimal:
    return scaled(message.value, message.scale)


def _struct(message: Any) -> dict[str, Any]:
    return {key: _value(value) for key, value in message.fields.items()}


def _list(message: Any) -> list[Any]:
    return [_value(value) for value in message.values]


def _value(message: Any) -> Any:
    kind = message.WhichOneof("kind")
    if kind in (None, "null_value"):
        return None
    value = getattr(message, kind)
    return _struct(value) if kind == "struct_value" else _list(value) if kind == "list_value" else value


def field_mask_as_fields(value: Any, message_name: str) -> Any:
    """Converts a FieldMask's text to its fields.

    Protobuf's JSON writes a FieldMask as "fooBar,baz". Any other value stays as it is.
    """
    if message_name != "google.protobuf.FieldMask" or not isinstance(value, str):
        return value
    snake_case = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", value)
    return {"paths": snake_case.split(",") if value else []}


class WellKnown(NamedTuple):
    kind: Kind
    read: Callable[[Any], Any]
    """Gives the Python value that `kind` promises, or raises MalformedError."""
    nullable: bool = False


WELL_KNOWN = {
    "google.protobuf.Timestamp": WellKnown(Kind.TIMESTAMP, _timestamp),
    "google.protobuf.Duration": WellKnown(Kind.DURATION, _duration),
    "google.protobuf.Struct": WellKnown(Kind.ANY, _struct),
    "google.protobuf.ListValue": WellKnown(Kind.ANY, _list),
    "google.protobuf.Value": WellKnown(Kind.ANY, _value, nullable=True),
    "google.type.Date": WellKnown(Kind.DATE, _date, nullable=True),
    "google.type.TimeOfDay": WellKnown(Kind.TIME, _time),
    "google.type.Decimal": WellKnown(Kind.DECIMAL, _text_decimal),
    "confluent.type.Decimal": WellKnown(Kind.DECIMAL, _binary_decimal),
}
