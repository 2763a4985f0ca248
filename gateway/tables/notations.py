"""The ways in which people write numbers, dates and truth values in a cell."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Any


class CellType(StrEnum):
    """A type of cell.

    Beside each stands its Python value. A column of unknown type gets the first that fits all its cells.
    """

    NUMBER = "number"  # Decimal
    DATE = "date"  # date
    TIMESTAMP = "timestamp"  # datetime, with a zone only where one is written
    TIME = "time"  # time
    BOOLEAN = "boolean"  # bool
    TEXT = "text"  # str


@dataclass(frozen=True)
class Notation:
    type: CellType
    style: str
    """What a file is consistent in, such as its decimal mark."""
    parse: Callable[[str], Any]
    """Raises ValueError."""


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR_FIRST = r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)"
_MONTH_NAME = r"(?P<m>(?:" + "|".join(_MONTHS) + r")[a-z]*)\.?"
_ANY_ORDER = (
    _YEAR_FIRST,
    r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?(?P<y>\d{4})",
    rf"(?P<d>\d\d?)\.?[- ]{_MONTH_NAME}[- ](?P<y>\d{{4}})",
    rf"{_MONTH_NAME} (?P<d>\d\d?),? (?P<y>\d{{4}})",
)
_DAY_ORDERS = {
    "day first": r"(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/](?P<y>\d{4})",
    "month first": r"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4})",
}
_CLOCK = re.compile(
    r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?", re.ASCII | re.IGNORECASE
).fullmatch
_AS_ASCII = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
_TRUTH = {"true": True, "false": False}
_LOOSE_TRUTH = _TRUTH | {"yes": True, "no": False, "y": True, "n": False, "1": True, "0": False}


def _number(mark: str, grouping: str) -> Notation:
    group = f"[{grouping} '’\u00a0\u202f]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    digits = re.compile(rf"([-+]?)({whole})?(?:[{mark}](\d*))?([eE][-+]?\d{{1,3}})?", re.ASCII).fullmatch

    def parse(text: str) -> Decimal:
        if text[0] == "(" and text[-1] == ")":  # As accountants write a negative amount.
            text = f"-{text[1:-1]}"
        match = digits(text.translate(_AS_ASCII))
        if not match or not (match[2] or match[3]):
            raise ValueError(text)
        sign, units, fraction, exponent = match.groups("")
        return Decimal(f"{sign}{re.sub('[^0-9]', '', units)}.{fraction}{exponent}")

    return Notation(CellType.NUMBER, mark, parse)


def _clock(text: str) -> time:
    match = _CLOCK(text)
    if not match:
        raise ValueError(text)
    hour, rest, half, zone = int(match[1]), match[2], (match[3] or "").lower(), (match[4] or "").upper()
    if half:
        hour = hour % 12 + 12 * (half == "pm")
    return time.fromisoformat(f"{hour:02}{rest}{zone.replace('UTC', 'Z')}")


def _calendar(style: str) -> tuple[Notation, Notation]:
    patterns = [
        re.compile(rf"{pattern}(?:(?:T|,? +)(?P<clock>.+))?", re.ASCII | re.IGNORECASE).fullmatch
        for pattern in (*_ANY_ORDER, _DAY_ORDERS[style])
    ]

    def parts(text: str) -> tuple[date, str | None]:
        for pattern in patterns:
            if match := pattern(text):
                month = int(match["m"]) if match["m"].isdigit() else _MONTHS.index(match["m"][:3].lower()) + 1
                return date(int(match["y"]), month, int(match["d"])), match["clock"]
        raise ValueError(text)

    def day(text: str) -> date:
        found, clock = parts(text)
        if clock and _clock(clock) != time():
            raise ValueError(text)
        return found

    def moment(text: str) -> datetime:
        found, clock = parts(text)
        return datetime.combine(found, _clock(clock) if clock else time())

    return Notation(CellType.DATE, style, day), Notation(CellType.TIMESTAMP, style, moment)


def _truth(words: dict[str, bool]) -> Notation:
    def parse(text: str) -> bool:
        if text.lower() not in words:
            raise ValueError(text)
        return words[text.lower()]

    return Notation(CellType.BOOLEAN, "", parse)


TEXT = Notation(CellType.TEXT, "", str)
_ALWAYS = (
    *(_number(".", ","), _number(",", ".")),
    *sorted((each for style in _DAY_ORDERS for each in _calendar(style)), key=lambda each: each.type),
    Notation(CellType.TIME, "", _clock),
)
# `NO` is Norway, unless the column is known to be a truth value.
_UNTYPED = (*_ALWAYS, _truth(_TRUTH))
_TYPED = (*_ALWAYS, _truth(_LOOSE_TRUTH))


def notations_of(wanted: CellType | None) -> list[Notation]:
    return [each for each in _TYPED if each.type is wanted] if wanted else list(_UNTYPED)
