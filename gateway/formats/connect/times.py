"""Reads times as Debezium writes them in text and in structs, as nanoseconds. Faults raise ValueError."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from gateway.formats import times
from gateway.formats.shapes import DAY, MILLISECOND, SECOND, Kind

# PostgreSQL's driver has these for its two infinities, in milliseconds.
_INFINITIES = {
    **dict.fromkeys(("infinity", "POSITIVE_INFINITY"), 9223372036825200000 * MILLISECOND),
    **dict.fromkeys(("-infinity", "NEGATIVE_INFINITY"), -9223372036832400000 * MILLISECOND),
}
_DATED = re.compile(r"([+-]\d{4,9}|\d{4})(-\d\d-\d\d)(?:Z|[+-]\d\d:\d\d|([T ].+))?", re.ASCII).fullmatch
# The calendar repeats after 400 years, which brings any year within the range of Python's dates.
_CYCLE_YEARS, _CYCLE = 400, 146_097 * DAY
_CLOCK = {"hour": 3600 * SECOND, "minute": 60 * SECOND, "second": SECOND, "nanos": 1}


def read_time(kind: Kind, stored: Any) -> int:
    if isinstance(stored, Mapping):
        return _from_parts(kind, stored)
    if not isinstance(stored, str):
        raise ValueError(stored)
    if kind is Kind.TIME:
        return DAY if stored.startswith("24:00:00") else times.parse_time(stored)
    if stored in _INFINITIES:
        return _INFINITIES[stored]
    if not (dated := _DATED(stored)) or bool(dated[3]) != (kind is Kind.TIMESTAMP):
        raise ValueError(stored)
    cycles, year = divmod(int(dated[1]) - 2000, _CYCLE_YEARS)
    return times.PARSERS[kind](f"{2000 + year}{dated[2]}{dated[3] or ''}") + cycles * _CYCLE


def _from_parts(kind: Kind, parts: Mapping[str, Any]) -> int:
    if isinstance(special := parts.get("specialValue"), str) and special in _INFINITIES:
        return _INFINITIES[special]

    def part(name: str, default: int | None = None) -> int:
        value = default if parts.get(name) is None else parts[name]
        if type(value) is not int or abs(value) >= 2**31:
            raise ValueError(name)
        return value

    nanos = 0
    if kind is not Kind.DATE:
        nanos = sum(part(name, 0 if name == "nanos" else None) * unit for name, unit in _CLOCK.items())
    if kind is Kind.TIME:
        return nanos
    cycles, year = divmod(part("year") - 2000, _CYCLE_YEARS)
    midnight = times.from_date(date(2000 + year, part("month"), part("day"))) + cycles * _CYCLE
    return midnight + nanos - part("offsetSeconds", 0) * SECOND
