"""Dates and times written to a JDK pattern such as `dd.MM.yyyy HH:mm`, which is ODCS's `format`."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from gateway.formats import times
from gateway.wording import quoted

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TOKEN = re.compile(r"'([^']*)'|([A-Za-z])\2*|.", re.DOTALL)
_NUMBERS = {"M": "month", "L": "month", "d": "day", "H": "hour", "h": "clock", "m": "minute", "s": "second"}
_STANDARD = re.compile(r"(iso|rfc)[ _-]?(8601|3339)|date(-?time)?|time(stamp)?|yyyy-mm-dd", re.IGNORECASE)


def is_standard(pattern: str) -> bool:
    """Whether the format only names RFC 3339, which is how times are read anyway."""
    return bool(_STANDARD.fullmatch(pattern)) and pattern != "yyyy-MM-dd"


@cache
def time_parser(pattern: str) -> Callable[[str, tzinfo], tuple[datetime, int]]:
    """Gives the datetime to the second, and its nanoseconds. Both it and this raise ValueError."""
    try:
        match = re.compile("".join(map(_translate, _TOKEN.finditer(pattern))), re.ASCII).fullmatch
    except re.error:
        raise ValueError(f"the format {quoted(pattern)} repeats a part, or has unbalanced [ ]") from None

    def parse(text: str, zone: tzinfo) -> tuple[datetime, int]:
        found = match(text)
        if not found:
            raise ValueError(text)
        parts = {name: value for name, value in found.groupdict().items() if value is not None}
        return _assemble(parts, zone), int(parts.get("fraction", "").ljust(9, "0"))

    return parse


def _translate(token: re.Match[str]) -> str:
    letter, width = token[2], len(token[0])
    if token[1] is not None:
        return re.escape(token[1] or "'")
    if not letter or letter == "T":  # ODCS's own examples leave the T unquoted.
        return {"[": "(?:", "]": ")?"}.get(token[0]) or re.escape(token[0])
    if letter in "yuY":
        return r"(?P<short_year>\d\d)" if width == 2 else r"(?P<year>\d{4})"
    if letter in "ML" and width > 2:
        return "(?P<month_name>[A-Za-z]{3,9})"
    if letter in _NUMBERS or token[0] == "DD":
        return rf"(?P<{_NUMBERS.get(letter, 'day')}>\d{{{min(width, 2)},2}})"
    if letter == "S":
        return rf"(?P<fraction>\d{{{min(width, 9)}}})"
    if letter in "XxZ":
        return r"(?P<offset>Z|[+-]\d\d(?::?[0-5]\d)?)"
    if letter in "aE":
        return "(?P<half>[AaPp][Mm])" if letter == "a" else "[A-Za-z]{3,9}"
    raise ValueError(f"the format {quoted(token.string)} uses {quoted(token[0])}, which is not supported")


def _assemble(parts: dict[str, str], zone: tzinfo) -> datetime:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name, default))

    year = 2000 + number("short_year") if "short_year" in parts else number("year", times.EPOCH.year)
    month = number("month", 1)
    if name := parts.get("month_name", "").lower():
        month = next((index for index, full in enumerate(_MONTHS, 1) if name in (full, full[:3])), 0)
    hour = number("hour") or number("clock")
    if "half" in parts and "clock" in parts and hour <= 12:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    if offset := parts.get("offset", "").replace(":", ""):
        shift = timedelta(hours=int(offset[1:3] or 0), minutes=int(offset[3:] or 0))
        zone = UTC if offset == "Z" else timezone(-shift if offset[0] == "-" else shift)
    return datetime(year, month, number("day", 1), hour, number("minute"), number("second"), tzinfo=zone)
