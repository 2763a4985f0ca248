"""The one set of rules for single values: which plain values a type takes, and what a format stores for them.

The encoders use them, and so does the validator for records that come as JSON or Python data.
"""

from __future__ import annotations

import math
import re
import struct
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

from gateway.errors import UsageError
from gateway.formats import times
from gateway.formats.shapes import DAY, MICROSECOND, SECOND, Kind, Member, Shape
from gateway.limits import MOST_DECIMAL_DIGITS
from gateway.wording import did_you_mean, printable, quoted

NUMBER_TEXT = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,15})?", re.ASCII).fullmatch

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


class UnfitError(UsageError):
    """A value cannot be written with the schema. The message names the field, and never the value."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{printable(field)}: {reason}" if field else reason)
        self.field = field

    @classmethod
    def too_deep(cls) -> UnfitError:
        return cls("", "it is nested too deeply")

    @classmethod
    def expected(cls, shape: Shape, field: str, detail: str = "") -> UnfitError:
        return cls(field, f"it is not a valid {printable(str(shape))}{detail}")


def members_of(value: Any, shape: Shape, field: str) -> Iterator[tuple[Member, Any, str]]:
    """Yields each member of a record with its value, or its default, and its path."""
    if not isinstance(value, dict):
        raise UnfitError.expected(shape, field)
    given = dict(value)
    found = []
    for member in shape.members.values():
        path = f"{field}.{member.name}" if field else member.name
        free_aliases = (alias for alias in member.aliases if alias not in shape.members)
        name = next((name for name in (member.name, *free_aliases) if name in given), None)
        if name is None and not (member.optional or member.shape.nullable):
            raise UnfitError(path, "it is missing")
        found.append((member, member.default if name is None else given.pop(name), path))
    for name in map(str, given):
        raise UnfitError(field, f"there is no field {quoted(name)}{did_you_mean(name, shape.members)}")
    return iter(found)


def of_type(value: Any, kind: type, shape: Shape, field: str) -> Any:
    if not isinstance(value, kind):
        raise UnfitError.expected(shape, field)
    return value


def as_number(value: Any, shape: Shape, field: str, *, from_text: bool = False) -> int | Decimal:
    """Gives a finite number exactly. A float is the shortest decimal that reads back as it."""
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float | Decimal) or (from_text and isinstance(value, str) and NUMBER_TEXT(value)):
        number = Decimal(repr(float(value)) if isinstance(value, float) else value)
        if number.is_finite() and abs(number.adjusted()) <= MOST_DECIMAL_DIGITS:
            return number
    raise UnfitError.expected(shape, field)


def as_integer(value: Any, shape: Shape, field: str, *, from_text: bool = False) -> int:
    number, bits = as_number(value, shape, field, from_text=from_text), shape.bits or 64
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1)) if shape.signed else (0, 2**bits)
    if not low <= number < high or number != int(number):
        raise UnfitError.expected(shape, field)
    return int(number)


def as_float(value: Any, shape: Shape, field: str, *, from_text: bool = False) -> float:
    if isinstance(value, str) and value in _NOT_FINITE:
        return _NOT_FINITE[value]
    with suppress(OverflowError):
        number = float(
            value if isinstance(value, float) else as_number(value, shape, field, from_text=from_text)
        )
        struct.pack("<f" if shape.bits == 32 else "<d", number)
        if math.isfinite(number) or isinstance(value, float):
            return number
    raise UnfitError.expected(shape, field)


def as_decimal(value: Any, shape: Shape, field: str) -> Decimal:
    return Decimal(as_number(value, shape, field, from_text=True))


def as_units(value: Any, shape: Shape, field: str) -> int:
    """Gives a decimal as a count of its type's last place."""
    units = Fraction(as_decimal(value, shape, field)) * 10 ** min(shape.scale or 0, 2 * MOST_DECIMAL_DIGITS)
    if units.denominator != 1 or Decimal(units.numerator).adjusted() >= (shape.precision or 0):
        raise UnfitError.expected(shape, field, ": it has too many digits")
    return int(units)


def as_bytes(value: Any, shape: Shape, field: str, *, or_characters: bool = False) -> bytes:
    """Converts a plain value to bytes.

    Text is base64. With `or_characters` it may be Avro's JSON form too: a character for each byte.
    """
    readings = [bytes(value)] if isinstance(value, bytes | bytearray) else []
    if isinstance(value, str):
        with suppress(ValueError):
            readings.append(b64decode(value, validate=True))
        with suppress(ValueError):
            readings += [value.encode("latin-1")] if or_characters else []
    size = shape.wire.size if getattr(shape.wire, "type", None) == "fixed" else None
    for data in readings:
        if size in (None, len(data)):
            return data
    detail = f", which has {size} bytes" if readings else "; write bytes in base64"
    raise UnfitError.expected(shape, field, detail)


def as_utf8(value: Any, shape: Shape, field: str) -> bytes:
    try:
        return str.encode(str(value) if isinstance(value, UUID) else value)
    except (TypeError, ValueError):
        raise UnfitError.expected(shape, field) from None


def as_uuid(value: Any, shape: Shape, field: str) -> UUID:
    try:
        return UUID(as_utf8(value, shape, field).decode())
    except ValueError:
        raise UnfitError.expected(shape, field) from None


def as_symbol(value: Any, shape: Shape, field: str) -> int:
    if not isinstance(value, str) or value not in shape.symbols:
        raise UnfitError.expected(shape, field, did_you_mean(str(value), shape.symbols))
    return shape.symbols[value]


def as_nanos(value: Any, shape: Shape, field: str) -> int:
    """Takes RFC 3339 text, one of Python's own types, or a count of the unit that an Avro type has."""
    match value, shape.kind:
        case str(), kind:
            with suppress(ValueError):
                return times.PARSERS[kind](value)
        case datetime(), kind:
            if kind is Kind.TIMESTAMP:
                return times.from_datetime(value)
        case date(), Kind.DATE:
            return times.from_date(value)
        case time(), Kind.TIME:
            return times.from_time(value)
        case timedelta(), Kind.DURATION:
            return times.from_timedelta(value)
        case int() | float() | Decimal(), _ if shape.unit:
            return as_integer(value, shape, field) * shape.unit
    raise UnfitError.expected(shape, field)


def allowed_nanos(shape: Shape) -> range | None:
    """Gives the times that a logical type allows, where they are fewer than its number can hold."""
    # Not for Debezium's times: they are MySQL's, which can be negative or longer than a day.
    return range(DAY + 1) if shape.name.startswith("time-") else None


def from_nanos(nanos: int, shape: Shape) -> Any:
    """Converts nanoseconds to a plain value.

    Text where Python's type is too coarse, and None where it is out of the calendar or the day.
    """
    exact = nanos % MICROSECOND == 0
    if shape.kind is Kind.DURATION:
        return timedelta(microseconds=nanos // MICROSECOND) if exact else format_seconds(nanos)
    if not (0 <= nanos < DAY if shape.kind is Kind.TIME else times.EARLIEST <= nanos <= times.LATEST):
        return None
    moment = times.to_datetime(nanos)
    if shape.kind is Kind.DATE:
        return moment.date()
    if shape.kind is Kind.TIME:
        return moment.time() if exact else times.format_time(nanos)
    if shape.local:
        return moment.replace(tzinfo=None) if exact else times.format_timestamp(nanos).removesuffix("Z")
    return moment if exact else times.format_timestamp(nanos)


def format_seconds(nanos: int) -> str:
    seconds, fraction = divmod(abs(nanos), SECOND)
    return f"{'-' * (nanos < 0)}{seconds}.{fraction:09}".rstrip("0").removesuffix(".") + "s"


def shortest_float32(number: float) -> float:
    """Returns the shortest number with these 32 bits: 0.1, where widening to 64 bits gave
    0.10000000149011612.
    """
    stored = struct.pack("<f", number)
    for digits in range(1, 10):
        with suppress(OverflowError):
            if struct.pack("<f", short := float(f"{number:.{digits}g}")) == stored:
                return short
    return number


def twos_complement(number: int) -> bytes:
    return number.to_bytes((number if number >= 0 else ~number).bit_length() // 8 + 1, signed=True)
