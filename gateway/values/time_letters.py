"""Says what each letter of a JDK time pattern matches, and which field of the time it gives.

Names are English.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_QUARTERS = [f"{ordinal} quarter" for ordinal in ("1st", "2nd", "3rd", "4th")]
_FIELDS = {
    **dict.fromkeys("ML", "month"),
    **dict.fromkeys("Qq", "quarter"),
    **dict.fromkeys("Eec", "weekday"),
    "G": "era",
    "u": "year",
    "y": "year_of_era",
    "D": "day_of_year",
    "d": "day",
    "g": "modified_julian_day",
    "a": "half",
    "H": "hour",
    "k": "hour",
    "K": "hour_of_half",
    "h": "hour_of_half",
    "m": "minute",
    "s": "second",
    "S": "nano",
    "n": "nano",
    "A": "milli_of_day",
    "N": "nano_of_day",
}
_SHORT_NAMES = {
    "month": [name[:3] for name in _MONTHS],
    "quarter": ["Q1", "Q2", "Q3", "Q4"],
    "weekday": [name[:3] for name in _WEEKDAYS],
    "era": ["BC", "AD"],
}
_FULL_NAMES = {
    "month": _MONTHS,
    "quarter": _QUARTERS,
    "weekday": _WEEKDAYS,
    "era": ["Before Christ", "Anno Domini"],
}
_CLOCK_FACES = {"k": 24, "h": 12}
_MOST_DIGITS = 19

# By the count of letters: the digits after the sign, and how `x` writes no offset.
_OFFSETS = {
    1: (r"\d\d(?:[0-5]\d)?", "+00"),
    2: (r"\d\d[0-5]\d", "+0000"),
    3: (r"\d\d:[0-5]\d", "+00:00"),
    4: (r"\d\d[0-5]\d(?:[0-5]\d)?", "+0000"),
    5: (r"\d\d:[0-5]\d(?::[0-5]\d)?", "+00:00"),
}
_SHORT_GMT = r"GMT(?:[+-]\d\d?(?::\d\d){0,2}|(?![+-]))"
_FULL_GMT = r"GMT(?:[+-]\d\d(?::\d\d){1,2}|(?![+-]))"
_OFFSET_PARTS = re.compile(r"(?:GMT|UTC?)?([+-])(\d\d?):?(\d\d)?:?(\d\d)?").fullmatch
_NOT_IN_THE_JDK = {"Factory", "localtime", "GMT+0", "GMT-0"}
_WIDEST_OFFSET = timedelta(hours=18)

_NOT_CHECKED = {
    "Y": "is the year of a week, which depends on the locale; the calendar's year is yyyy",
    **dict.fromkeys("wWF", "counts weeks, which depend on the locale or on the JDK's version"),
    **dict.fromkeys("zv", "is a zone's name, which can be ambiguous; XXX is an offset, and VV a zone's id"),
    "B": "is a period of the day, which depends on the locale",
}


class Part(NamedTuple):
    """The meaning of a run of one letter in a pattern."""

    field: str
    regex: str
    read: Callable[[str], Any] = int
    """Gives the field's value for the text that matched, or raises ValueError."""
    digits: int | None = None
    """A number's fixed width, or 0 where the width varies. None for what is no number."""


def part_for(letter: str, count: int) -> Part:
    """Gives the meaning of some letters. Raises ValueError with the reason if they cannot be checked."""
    field = _FIELDS.get(letter, "")
    match letter, count:
        case (("u" | "y"), 2):
            return _fixed(field, 2, lambda text: 2000 + int(text))
        case (("u" | "y"), 1 | 3) | ("g", _) if count <= _MOST_DIGITS:
            return _signed(field, count)
        case (("u" | "y"), _) if count <= _MOST_DIGITS:
            # A year that is wider than its letters needs a sign, and any other has no plus.
            wide = rf"\+\d{{{count + 1},{_MOST_DIGITS}}}|" if count < _MOST_DIGITS else ""
            return Part(field, rf"{wide}-\d{{{count},{_MOST_DIGITS}}}|\d{{{count}}}", _integer, 0)
        case (("M" | "L" | "Q" | "q" | "d" | "H" | "K" | "m" | "s" | "D"), 1):
            return _signed(field, 1)
        case (("M" | "L" | "Q" | "q" | "d" | "H" | "K" | "m" | "s"), 2) | ("D", 3):
            return _fixed(field, count)
        case (("k" | "h"), 1 | 2):
            part = _signed(field, 1) if count == 1 else _fixed(field, 2)
            return part._replace(read=partial(_clock_hour, _CLOCK_FACES[letter]))
        case ("D", 2):
            return Part(field, r"\d{2,3}", digits=0)
        case ("S", _) if count <= 9:
            return _fixed(field, count, lambda text: int(text.ljust(9, "0")))
        case (("n" | "A" | "N"), _) if count <= _MOST_DIGITS:
            return Part(field, rf"\d{{{count},{_MOST_DIGITS}}}", digits=0)
        case (("G" | "E"), 1 | 2 | 3) | (("M" | "L" | "Q" | "q" | "e" | "c"), 3):
            return _named(field, _SHORT_NAMES[field])
        case (("G" | "E" | "M" | "L" | "Q" | "q" | "e" | "c"), 4):
            return _named(field, _FULL_NAMES[field])
        case ("a", 1):
            return _named(field, ["AM", "PM"])
        case (("X" | "x"), _) if count in _OFFSETS:
            return _offset(count, "Z" if letter == "X" else _OFFSETS[count][1])
        case ("Z", 1 | 2 | 3):
            return _offset(2, "+0000")
        case ("Z", 5):
            return _offset(5, "Z")
        case (("Z" | "O"), 4) | ("O", 1):
            return Part("offset", _FULL_GMT if count == 4 else _SHORT_GMT, _read_offset)
        case ("V", 2):
            return Part("zone", _zone_ids(), _read_zone)
        case (("G" | "E" | "M" | "L" | "Q" | "q" | "e" | "c"), 5):
            raise ValueError("is the initial of a name, which can be ambiguous")
        case (("e" | "c"), 1) | ("e", 2):
            raise ValueError("is a weekday's number, which depends on the locale")
    raise ValueError(_NOT_CHECKED.get(letter, "means nothing in a JDK pattern; put plain text in 'quotes'"))


def any_offset() -> Part:
    """Gives what `Z` stands for in ISO 8601's own notation."""
    return Part("offset", r"Z|[+-]\d\d(?::?[0-5]\d)?", _read_offset)


def _fixed(field: str, count: int, read: Callable[[str], int] = int) -> Part:
    return Part(field, rf"\d{{{count}}}", read, count)


def _signed(field: str, fewest: int) -> Part:
    return Part(field, rf"-?\d{{{fewest},{_MOST_DIGITS}}}", _integer, 0)


def _integer(text: str) -> int:
    if text[0] == "-" and not int(text):
        raise ValueError(text)
    return int(text)


def _clock_hour(last: int, text: str) -> int:
    """Reads an hour of a clock's face, which shows its last hour in place of 0."""
    if not 0 <= _integer(text) <= last:
        raise ValueError(text)
    return int(text) % last


def _named(field: str, names: Sequence[str]) -> Part:
    numbers = {name: number for number, name in enumerate(names, field not in ("era", "half"))}
    return Part(field, "|".join(names), numbers.__getitem__)


def _offset(count: int, none: str) -> Part:
    return Part("offset", f"{re.escape(none)}|[+-]{_OFFSETS[count][0]}", _read_offset)


@lru_cache(maxsize=256)
def _read_offset(text: str) -> tzinfo:
    parts = _OFFSET_PARTS(text)
    if not parts:
        return UTC
    hours, minutes, seconds = (int(each or 0) for each in parts.groups()[1:])
    shift = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if shift > _WIDEST_OFFSET:
        raise ValueError(text)
    return timezone(-shift if parts[1] == "-" else shift)


@cache
def _zone_ids() -> str:
    regions = sorted(available_timezones() - _NOT_IN_THE_JDK, key=len, reverse=True)
    offset = f"(?:GMT|UTC?)?[+-]{_OFFSETS[5][0]}"
    return "|".join([offset, *map(re.escape, regions), "UT", "Z"])


def _read_zone(text: str) -> tzinfo:
    return _read_offset(text) if ":" in text or text in ("UT", "Z") else ZoneInfo(text)
