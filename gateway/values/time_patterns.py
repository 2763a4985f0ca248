"""Dates and times written to a pattern of the JDK's `DateTimeFormatter`, which is ODCS's `format`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import cache
from typing import Any, NamedTuple

from gateway.values.time_fields import CLOCK_FIELDS, wall_clock
from gateway.values.time_letters import Part, any_offset, part_for
from gateway.wording import quoted

_TOKEN = re.compile(r"'((?:[^']|'')*+)'|(p*)(([A-Za-z])\4*)|.", re.DOTALL)
_DATE_ALONE = re.compile(r"date|yyyy-mm-dd", re.IGNORECASE).fullmatch
_WITH_TIME = re.compile(r"(iso|rfc)[ _-]?(8601|3339)|date-?time|time(stamp)?", re.IGNORECASE).fullmatch
_LONGEST = 200


class Reading(NamedTuple):
    wall_clock: int
    """Nanoseconds since 1970, counted as if the writer's zone were UTC."""
    zone: tzinfo | None
    has_clock: bool


def is_standard(pattern: str) -> bool:
    """Tells whether the format only names RFC 3339, which is how times are read anyway."""
    return bool(_DATE_ALONE(pattern) or _WITH_TIME(pattern)) and pattern != "yyyy-MM-dd"


def allows_clock(pattern: str) -> bool:
    """Tells whether the format names a standard, under which a `date` may be a whole timestamp."""
    return bool(_WITH_TIME(pattern))


class TimePattern:
    """A pattern as one regular expression which, like the JDK, never gives back what a part has matched."""

    def __init__(self, pattern: str) -> None:
        self._parts: list[Part] = []
        if len(pattern) > _LONGEST:
            raise ValueError(f"is longer than {_LONGEST} characters")
        pieces = list(_pieces(pattern))
        self._match = re.compile("".join(self._regexes(pieces)), re.ASCII).fullmatch
        _require_meaning({part.field for part in self._parts})

    def read(self, text: str) -> Reading:
        """Reads a time. Raises ValueError where the text is not one in this pattern."""
        match = self._match(text)
        if not match:
            raise ValueError(text)
        fields: dict[str, Any] = {}
        for part, written in zip(self._parts, match.groups(), strict=True):
            if written is not None:
                value = part.read(written.lstrip(" "))
                if fields.setdefault(part.field, value) != value:
                    raise ValueError(text)
        if not fields:
            raise ValueError(text)
        zone = fields.get("offset") or fields.get("zone")
        return Reading(wall_clock(fields), zone, not CLOCK_FIELDS.isdisjoint(fields))

    def _regexes(self, pieces: list[Part | str]) -> Iterator[str]:
        for index, piece in enumerate(pieces):
            if isinstance(piece, str):
                yield piece
                continue
            self._parts.append(piece)
            reserved = _reserved(pieces[index + 1 :]) if piece.digits == 0 else 0
            yield rf"(?>({piece.regex})(?=\d{{{reserved}}}))" if reserved else f"(?>({piece.regex}))"


@cache
def time_pattern(pattern: str) -> TimePattern:
    """Compiles a format. Raises ValueError with the reason if it cannot be enforced."""
    try:
        return TimePattern(pattern)
    except ValueError as error:
        raise ValueError(f"the format {quoted(pattern)} {error}") from None


def _pieces(pattern: str) -> Iterator[Part | str]:
    """Yields each run of letters as a part, and all else as a regular expression."""
    tokens = list(_TOKEN.finditer(pattern))
    # No JDK pattern has a T outside quotes. ISO 8601's own notation has, and ODCS writes its default in that.
    iso = any(token[3] == "T" for token in tokens)
    sections = 0
    for token in tokens:
        if token[1] is not None:
            yield re.escape(token[1].replace("''", "'") or "'")
        elif token[3]:
            yield _iso_part(token) if iso else _part(token)
        elif token[0] == "[":
            sections += 1
            yield "(?>"
        elif token[0] == "]" and sections:
            sections -= 1
            yield "|)"
        elif token[0] in "]'{}#":
            raise ValueError(f"has a {token[0]} that means nothing there; put plain text in 'quotes'")
        else:
            yield re.escape(token[0])
    yield "|)" * sections


def _part(token: re.Match[str]) -> Part:
    try:
        part = part_for(token[4], len(token[3]))
    except ValueError as error:
        raise ValueError(f"has {quoted(token[3])}, which {error}") from None
    if not (width := len(token[2])):
        return part
    if (width, part.digits, len(token[3])) != (2, 0, 1) or token[4] not in "MLdHkKhms":
        raise ValueError(f"has {quoted(token[0])}, and only a number of two digits can be padded, as in ppd")
    return part._replace(regex=r"[ \d]\d", digits=None)


def _iso_part(token: re.Match[str]) -> Part | str:
    match token[0]:
        case "T":
            return "T"
        case "Z":
            return any_offset()
        case "YYYY" | "DD" as letters:
            return part_for(letters[0].lower(), len(letters))
        case "hh" if "a" not in token.string:
            return part_for("H", 2)
    return _part(token)


def _reserved(following: list[Part | str]) -> int:
    """Counts the digits that a number of varying width leaves to the fixed ones after it: `yyyyMMdd`."""
    total = 0
    for piece in following:
        if isinstance(piece, str) or piece.digits is None:
            break
        if not piece.digits:
            return 0
        total += piece.digits
    return total


def _require_meaning(fields: set[str]) -> None:
    """Refuses the usual slips, from which the JDK gets no time either."""
    if not fields:
        raise ValueError("names no part of a time")
    if "hour_of_half" in fields and not fields & {"half", "hour"}:
        raise ValueError("counts hours to 12, and has no `a` for AM or PM; the hour of the day is HH")
    if fields >= {"month", "day_of_year"} and "day" not in fields:
        raise ValueError("has D, the day of the year, beside a month; the day of the month is dd")
    if "minute" in fields and not fields & {"hour", "hour_of_half", "second"}:
        raise ValueError("has m, the minute, and no hour; the month is MM")
    if fields >= {"hour", "second"} and "minute" not in fields:
        raise ValueError("has hours and seconds, and no minutes; the minute is mm")
