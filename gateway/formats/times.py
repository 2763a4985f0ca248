"""Converts dates and times, as counts of nanoseconds, to and from text and Python's own types."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from gateway.formats.shapes import DAY, MICROSECOND, SECOND, Kind

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = EPOCH.toordinal()
_ONE_MICROSECOND = timedelta(microseconds=1)

EARLIEST = (date.min.toordinal() - _EPOCH_DAY) * DAY
LATEST = (date.max.toordinal() - _EPOCH_DAY + 1) * DAY - 1

_CLOCK = r"\d\d:\d\d:(\d\d)(?:\.\d{1,6}(\d{0,3})\d*)?([Zz]|[+-]\d\d(?::?[0-5]\d)?)?"
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[Tt ]" + _CLOCK, re.ASCII).fullmatch
_TIME = re.compile(_CLOCK, re.ASCII).fullmatch
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII).fullmatch
_SECONDS = re.compile(r"(-?)(\d{1,12})(?:\.(\d{1,9}))?s", re.ASCII).fullmatch


def from_datetime(moment: datetime, zone: tzinfo = UTC) -> int:
    """Converts a datetime to nanoseconds. `zone` applies where the datetime has none."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - EPOCH) // _ONE_MICROSECOND * 1000


def from_date(day: date) -> int:
    return (day.toordinal() - _EPOCH_DAY) * DAY


def from_time(clock: time) -> int:
    return ((clock.hour * 60 + clock.minute) * 60 + clock.second) * SECOND + clock.microsecond * MICROSECOND


def from_timedelta(duration: timedelta) -> int:
    return duration // _ONE_MICROSECOND * MICROSECOND


def to_datetime(nanos: int) -> datetime:
    """Converts nanoseconds to a datetime. Raises OverflowError outside the years 1 to 9999."""
    return EPOCH + timedelta(microseconds=nanos // MICROSECOND)


def parse_timestamp(text: str, zone: tzinfo = UTC) -> int:
    """Parses RFC 3339, where the offset may be left out. Like the other parsers, raises ValueError."""
    match = _TIMESTAMP(text)
    if not match:
        raise ValueError(text)
    second, nanos, _ = match.groups()
    if second == "60":  # A leap second, which datetime refuses.
        text = f"{text[:17]}59{text[19:]}"
    whole = from_datetime(datetime.fromisoformat(text.upper()), zone)
    return whole + int(nanos.ljust(3, "0")) if nanos else whole


def parse_date(text: str) -> int:
    if not _DATE(text):
        raise ValueError(text)
    return from_date(date.fromisoformat(text))


def parse_time(text: str) -> int:
    """Parses the time on the writer's clock: an offset is allowed and not applied."""
    match = _TIME(text)
    if not match:
        raise ValueError(text)
    return parse_timestamp(f"1970-01-01T{text.removesuffix(match[3] or '')}")


def parse_seconds(text: str) -> int:
    """Parses a duration as Protobuf's JSON writes it: `1.5s`."""
    match = _SECONDS(text)
    if not match:
        raise ValueError(text)
    nanos = int(match[2]) * SECOND + int((match[3] or "").ljust(9, "0"))
    return -nanos if match[1] else nanos


PARSERS: dict[Kind, Callable[[str], int]] = {
    Kind.TIMESTAMP: parse_timestamp,
    Kind.DATE: parse_date,
    Kind.TIME: parse_time,
    Kind.DURATION: parse_seconds,
}


def has_offset(text: str) -> bool:
    match = _TIMESTAMP(text) or _TIME(text)
    return bool(match and match[3])


def format_timestamp(nanos: int) -> str:
    if not EARLIEST <= nanos <= LATEST:
        return f"{nanos // SECOND} seconds from 1970"
    return f"{format_date(nanos)}T{format_time(nanos % DAY)}Z"


def format_date(nanos: int) -> str:
    if not EARLIEST <= nanos <= LATEST:
        return f"{nanos // DAY} days from 1970"
    return date.fromordinal(nanos // DAY + _EPOCH_DAY).isoformat()


def format_time(nanos: int) -> str:
    seconds, fraction = divmod(nanos, SECOND)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:09}".rstrip("0") if fraction else clock
