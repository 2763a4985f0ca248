"""Implements CEL's timestamps and durations, both held as nanoseconds."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from gateway.cel.runtime import INT_MAX, INT_MIN, fail, quotient, remainder
from gateway.formats import times
from gateway.formats.shapes import DAY, MICROSECOND, MILLISECOND, NANOSECOND, SECOND

_UNITS = {"ns": NANOSECOND, "us": MICROSECOND, "µs": MICROSECOND, "ms": MILLISECOND, "s": SECOND}
_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
_FOUR_CENTURIES = 146_097 * DAY
_PART = re.compile(rf"(?=\.?\d)(\d{{0,20}})(?:\.(\d{{0,20}}))?({'|'.join(_UNITS)})", re.ASCII)
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern}){{1,20}})", re.ASCII).fullmatch
_OFFSET = re.compile(r"([+-]?)([01]\d|2[0-3]):([0-5]\d)", re.ASCII).fullmatch
_ZONE_NAME = re.compile(r"[\w+-]{1,32}(?:/[\w+-]{1,32}){0,2}", re.ASCII).fullmatch

CALENDAR: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
SPANS: dict[str, Callable[[int], int]] = {
    "getHours": lambda nanos: quotient(nanos, _UNITS["h"]),
    "getMinutes": lambda nanos: quotient(nanos, _UNITS["m"]),
    "getSeconds": lambda nanos: quotient(nanos, SECOND),
    "getMilliseconds": lambda nanos: remainder(quotient(nanos, MILLISECOND), 1000),
}


def calendar_part(name: str, nanos: int, zone: str | None = None) -> int:
    # A zone can take 9999-12-31 past what datetime holds. The calendar repeats every 400 years.
    cycles = (_in_range(nanos) > times.LATEST - DAY) - (nanos < times.EARLIEST + DAY)
    moment = times.to_datetime(nanos - cycles * _FOUR_CENTURIES)
    part = CALENDAR[name](moment if zone is None else moment.astimezone(find_zone(zone)))
    return part + 400 * cycles if name == "getFullYear" else part


@lru_cache(maxsize=1024)
def find_zone(name: str) -> tzinfo:
    if match := _OFFSET(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(-offset if match[1] == "-" else offset)
    if _ZONE_NAME(name):
        try:
            return ZoneInfo(name)
        except (LookupError, ValueError, IsADirectoryError, NotADirectoryError):
            pass
    return fail('unknown time zone; write one such as "Europe/Paris" or "+01:00"')


def from_seconds(seconds: int) -> int:
    return _in_range(seconds * SECOND)


def parse_timestamp(text: str) -> int:
    try:
        if times.has_offset(text):
            return _in_range(times.parse_timestamp(text))
    except ValueError:
        pass
    return fail('a string is not a timestamp such as "2024-05-01T12:00:00Z"')


def parse_duration(text: str) -> int:
    if not _DURATION(text):
        fail('a string is not a duration such as "1h30m"; the units are h, m, s, ms, us and ns')
    nanos: int = sum(
        int(whole + fraction) * _UNITS[unit] // 10 ** len(fraction)
        for whole, fraction, unit in _PART.findall(text)
    )
    nanos = -nanos if text[0] == "-" else nanos
    return nanos if INT_MIN <= nanos <= INT_MAX else fail("a duration is out of range")


def format_timestamp(nanos: int) -> str:
    clock = times.format_time(_in_range(nanos) % DAY // SECOND * SECOND)
    return f"{times.format_date(nanos)}T{clock}{_fraction(nanos % SECOND)}Z"


def format_duration(nanos: int) -> str:
    seconds, fraction = divmod(abs(nanos), SECOND)
    return f"{'-' if nanos < 0 else ''}{seconds}{_fraction(fraction)}s"


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".removesuffix("000").removesuffix("000") if nanos else ""


def _in_range(nanos: int) -> int:
    return nanos if times.EARLIEST <= nanos <= times.LATEST else fail("a timestamp is out of range")
