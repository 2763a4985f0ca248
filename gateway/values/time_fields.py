"""Makes one time from the fields that a time pattern gave, by the rules of the JDK's default resolver.

Where that resolver moves 30 February to the month's end, we refuse it.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from gateway.formats import times
from gateway.formats.shapes import DAY, MILLISECOND, SECOND

_MINUTE, _HOUR = 60 * SECOND, 3600 * SECOND
_LAST_YEAR = 999_999_999
_JULIAN_EPOCH = date(1858, 11, 17)
# The calendar repeats after 400 years, which brings any year within the range of Python's dates.
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097

_OF_DATE: dict[str, Callable[[date], int]] = {
    "quarter": lambda day: (day.month + 2) // 3,
    "month": lambda day: day.month,
    "day": lambda day: day.day,
    "day_of_year": lambda day: day.timetuple().tm_yday,
    "weekday": date.isoweekday,
}
# Each field's unit in nanoseconds, and how many values it has.
_OF_CLOCK = {
    "half": (12 * _HOUR, 2),
    "hour": (_HOUR, 24),
    "hour_of_half": (_HOUR, 12),
    "minute": (_MINUTE, 60),
    "second": (SECOND, 60),
    "nano": (1, SECOND),
    "milli_of_day": (MILLISECOND, DAY // MILLISECOND),
    "nano_of_day": (1, DAY),
}
CLOCK_FIELDS = frozenset(_OF_CLOCK)


def wall_clock(fields: dict[str, Any]) -> int:
    """Gives nanoseconds since 1970 on the writer's clock. A field that is left out is the first of its range.

    Raises ValueError where a field is out of range, or contradicts another.
    """
    return _midnight(fields) + _time_of_day(fields)


def _midnight(fields: dict[str, Any]) -> int:
    year = _year(fields)
    dated = year is not None and ("day_of_year" in fields or fields.keys() >= {"month", "day"})
    if "modified_julian_day" in fields:
        cycles, days = divmod(fields["modified_julian_day"], _CYCLE_DAYS)
        day, dated = _JULIAN_EPOCH + timedelta(days), True
    else:
        leap_day = (fields.get("month"), fields.get("day")) == (2, 29) or fields.get("day_of_year") == 366
        cycles, near = divmod((1972 if leap_day else 1970) if year is None else year, _CYCLE_YEARS)
        day, cycles = _date(near + _CYCLE_YEARS, fields), cycles - 1
    found = day.year + cycles * _CYCLE_YEARS
    if abs(found) > _LAST_YEAR or year not in (None, found):
        raise ValueError("year")
    for name, value in fields.items():
        if name in _OF_DATE and (dated or name != "weekday") and _OF_DATE[name](day) != value:
            raise ValueError(name)
    return times.from_date(day) + int(cycles) * _CYCLE_DAYS * DAY


def _year(fields: dict[str, Any]) -> int | None:
    year: int | None = fields.get("year")
    if year is not None and fields.get("era", year > 0) != (year > 0):
        raise ValueError("era")
    if "year_of_era" not in fields:
        return year
    of_era: int = fields["year_of_era"]
    found = of_era if fields.get("era", year is None or year > 0) else 1 - of_era
    if of_era < 1 or year not in (None, found):
        raise ValueError("year")
    return found


def _date(year: int, fields: dict[str, Any]) -> date:
    try:
        if "day_of_year" in fields:
            return date(year, 1, 1) + timedelta(fields["day_of_year"] - 1)
        return date(year, fields.get("month", fields.get("quarter", 1) * 3 - 2), fields.get("day", 1))
    except OverflowError:
        raise ValueError("day") from None


def _time_of_day(fields: dict[str, Any]) -> int:
    get = fields.get
    if "nano_of_day" in fields:
        nanos: int = fields["nano_of_day"]
    elif "milli_of_day" in fields:
        nanos = fields["milli_of_day"] * MILLISECOND + get("nano", 0) % MILLISECOND
    else:
        hour = get("hour", get("half", 0) * 12 + get("hour_of_half", 0))
        nanos = hour * _HOUR + get("minute", 0) * _MINUTE + get("second", 0) * SECOND + get("nano", 0)
    for name, value in fields.items():
        if name in _OF_CLOCK:
            unit, count = _OF_CLOCK[name]
            end_of_day = name == "hour" and nanos == DAY
            if nanos // unit % count != value and not end_of_day:
                raise ValueError(name)
    return nanos
