"""Turns a value whose type is known only at run time into the one that its bound field promises."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from gateway.binding.declared_types import may_be_text
from gateway.binding.fields import BoundField
from gateway.contract.checks import Check, CheckKind
from gateway.formats import times
from gateway.formats.faults import LimitError
from gateway.formats.scalars import NUMBER_TEXT
from gateway.formats.shapes import DAY, MILLISECOND, TEMPORAL, Kind, Shape
from gateway.limits import Limits
from gateway.values.exact import EXACT, as_written
from gateway.values.time_patterns import TimePattern, allows_clock, is_standard, time_pattern
from gateway.wording import quoted

Coerce = Callable[[Any], Any]


class Nanos(int):
    """A time that is in nanoseconds already, as against a bare number in some unit."""

    __slots__ = ()


class WallClock(Nanos):
    """A timestamp that was written without a zone, counted as if that were UTC."""

    __slots__ = ()


class Span(Nanos):
    """A duration, or a time of day."""

    __slots__ = ()


def nanos_class(shape: Shape) -> type[Nanos]:
    return WallClock if shape.local else Span if shape.kind in (Kind.TIME, Kind.DURATION) else Nanos


class MismatchError(Exception):
    """The value is not of the bound field's type or, where `check` is set, not written as that check asks."""

    def __init__(self, complaint: str = "", check: Check | None = None) -> None:
        self.complaint = complaint
        self.check = check


class UnreadableError(MismatchError):
    """The value may be right, and is written in a format that we cannot read. That is no violation."""


def usual_coercer(bound: BoundField, limits: Limits) -> Coerce:
    """Gives a function for values in their usual form. It raises MismatchError or LimitError."""
    kind = bound.shape.kind
    if kind in TEMPORAL:
        return _time_coercer(bound, limits)
    if kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT):
        return _number_coercer(bound, limits)
    return _SIMPLE.get(kind) or (lambda value: bounded_throughout(value, limits))


def bounded(number: Decimal, limits: Limits) -> Decimal:
    """Refuses a number past the limit: `1e999999999` is eleven bytes to parse and a gigabyte to add to."""
    most = limits.decimal_digits
    if -most < number.adjusted() < most and len(str(number)) < most + 10:
        return number
    raise LimitError.past(limits, "decimal_digits")


def bounded_throughout(value: Any, limits: Limits) -> Any:
    if isinstance(value, Decimal):
        return bounded(value, limits)
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            bounded_throughout(item, limits)
    return value


def exact_number(value: Any, limits: Limits, from_text: bool = False) -> int | Decimal:
    if isinstance(value, int) and not isinstance(value, bool):
        if value.bit_length() > 64:
            bounded(Decimal(value), limits)
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return as_written(value)
    if from_text and isinstance(value, str) and NUMBER_TEXT(value):
        value = Decimal(value)
    if isinstance(value, Decimal) and value.is_finite():
        return bounded(value, limits)
    raise MismatchError


def whole_number(number: int | Decimal) -> int:
    if number != int(number):
        raise MismatchError
    return int(number)


def to_nanos(value: Any, kind: Kind, unit: int, limits: Limits, zone: tzinfo = UTC) -> int:
    """Gives the nanoseconds of RFC 3339 text, a count of `unit`, or one of Python's own types."""
    if isinstance(value, Nanos):
        return in_zone(zone, value) if type(value) is WallClock else int(value)
    if isinstance(value, str):
        try:
            return (
                times.parse_timestamp(value, zone) if kind is Kind.TIMESTAMP else times.PARSERS[kind](value)
            )
        except ValueError:
            raise MismatchError(complaint_about_time(value, kind)) from None
    if isinstance(value, datetime):
        if kind is not Kind.TIMESTAMP:
            raise MismatchError
        return times.from_datetime(value, zone)
    for python_type, wanted, convert in _PYTHON_TIMES:
        if isinstance(value, python_type) and kind is wanted:
            return int(convert(value))
    return int(EXACT.multiply(exact_number(value, limits), unit))


def complaint_about_time(value: Any, kind: Kind) -> str:
    return f"is not a {kind} like {_EXAMPLES[kind]}" if kind in TEMPORAL and isinstance(value, str) else ""


def in_zone(zone: tzinfo, wall_clock: int) -> int:
    # Past Python's calendar, a zone has the offset that it has at that end of it.
    nearest = times.to_datetime(min(max(wall_clock, times.EARLIEST), times.LATEST))
    return wall_clock - times.from_timedelta(nearest.replace(tzinfo=zone).utcoffset() or timedelta())


def zone_of(bound: BoundField) -> tzinfo:
    return ZoneInfo(bound.declared.time_zone) if bound.declared and bound.declared.time_zone else UTC


def _number_coercer(bound: BoundField, limits: Limits) -> Coerce:
    from_text = may_be_text(bound.declared)
    unit = (bound.written and bound.written.unit) or 1
    kind = bound.shape.kind

    def coerce(value: Any) -> Any:
        if kind is Kind.FLOAT and isinstance(value, float):
            return value
        number = value // unit if isinstance(value, Nanos) else exact_number(value, limits, from_text)
        if kind is Kind.DECIMAL:
            return number
        return whole_number(number) if kind is Kind.INTEGER else float(Decimal(number))

    return coerce


def _time_coercer(bound: BoundField, limits: Limits) -> Coerce:
    kind, unit, zone = bound.shape.kind, bound.shape.unit or MILLISECOND, zone_of(bound)
    checks = {check.kind: check for check in bound.declared.checks} if bound.declared else {}
    written_as, zoned = checks.get(CheckKind.FORMAT), checks.get(CheckKind.TIME_ZONE)
    may_have_clock = kind is Kind.DATE and written_as and allows_clock(written_as.value)

    def standard(value: Any) -> int:
        has_clock = may_have_clock and (
            isinstance(value, datetime) or (isinstance(value, str) and ":" in value)
        )
        nanos = to_nanos(value, Kind.TIMESTAMP if has_clock else kind, unit, limits, zone)
        if zoned and isinstance(value, str) and times.has_offset(value) != zoned.value:
            raise MismatchError("has no time zone" if zoned.value else "must not have a time zone", zoned)
        return nanos

    def unenforced(value: Any) -> int:
        try:
            return standard(value)
        except MismatchError as error:
            raise UnreadableError if isinstance(value, str) and not error.check else error from None

    if not written_as or is_standard(written_as.value):
        return standard
    try:
        pattern = time_pattern(written_as.value)
    except ValueError:  # Lint names it.
        return unenforced
    return lambda value: (
        _by_pattern(value, pattern, written_as, kind, zone) if isinstance(value, str) else standard(value)
    )


def _by_pattern(value: str, pattern: TimePattern, check: Check, kind: Kind, zone: tzinfo) -> int:
    try:
        reading = pattern.read(value)
    except ValueError:
        raise MismatchError(f"is not written as {quoted(check.value)}", check) from None
    # As in RFC 3339 text, a zone moves neither a time of day nor a date that stands alone.
    if kind is Kind.TIME:
        return reading.wall_clock % DAY
    if kind is Kind.DATE and not reading.has_clock:
        return reading.wall_clock
    return in_zone(reading.zone or zone, reading.wall_clock)


def text(value: Any) -> str:
    if isinstance(value, Nanos):
        return times.format_timestamp(value)
    if isinstance(value, UUID):
        return str(value)
    try:
        if isinstance(value, str):
            return value.encode().decode()  # Leaves a subclass behind, and refuses a lone surrogate.
        if isinstance(value, bytes):
            return value.decode()
    except UnicodeError:
        pass
    raise MismatchError


def _instance_of(accepted: Any, convert: Coerce) -> Coerce:
    def coerce(value: Any) -> Any:
        if not isinstance(value, accepted):
            raise MismatchError
        return convert(value)

    return coerce


def _null(value: Any) -> None:
    raise MismatchError


_SIMPLE: dict[Kind, Coerce] = {
    Kind.NULL: _null,
    Kind.BOOLEAN: _instance_of(bool, bool),
    Kind.STRING: text,
    Kind.ENUM: text,
    Kind.BYTES: _instance_of(bytes | bytearray, bytes),
    Kind.ARRAY: _instance_of(list | tuple, list),
    Kind.MAP: _instance_of(Mapping, dict),
    Kind.RECORD: _instance_of(Mapping, dict),
}
_EXAMPLES = {
    Kind.TIMESTAMP: "2030-01-31T09:30:00Z",
    Kind.DATE: "2030-01-31",
    Kind.TIME: "09:30:00",
    Kind.DURATION: "1.5s",
}
_PYTHON_TIMES: tuple[tuple[type, Kind, Coerce], ...] = (
    (date, Kind.DATE, times.from_date),
    (time, Kind.TIME, times.from_time),
    (timedelta, Kind.DURATION, times.from_timedelta),
)
