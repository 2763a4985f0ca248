"""Reads and writes durations as people write them: `30s`, `15m`, `8w`, `30 minutes`, `1h30m`."""

from __future__ import annotations

import re
from datetime import UTC, datetime, time, timedelta

from gateway.errors import UsageError
from gateway.wording import quoted

MOMENTS = "a time such as 2025-03-01T12:00:00Z, today, yesterday, or how long ago, such as 2h"

_SPELLINGS = {
    timedelta(milliseconds=1): "ms msec millis millisecond milliseconds",
    timedelta(seconds=1): "s sec secs second seconds",
    timedelta(minutes=1): "m min mins minute minutes",
    timedelta(hours=1): "h hr hrs hour hours",
    timedelta(days=1): "d day days",
    timedelta(weeks=1): "w wk week weeks",
    timedelta(days=30): "mo month months",
    timedelta(days=365): "y yr yrs year years",
}
_UNITS = {name: unit for unit, names in _SPELLINGS.items() for name in names.split()}
_TERM = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?([a-z]+) ?")


def parse_duration(text: str) -> timedelta:
    """Parses a duration. Raises ValueError, worded to follow the name of the setting."""
    written = " ".join(text.lower().split())
    terms = _TERM.findall(written)
    if not terms or _TERM.sub("", written) or any(unit not in _UNITS for _, unit in terms):
        raise ValueError(f'"{text}" is not a duration; write one like 30s, 15m, 24h, 8w or "30 minutes"')
    try:
        return sum((float(count) * _UNITS[unit] for count, unit in terms), timedelta())
    except OverflowError:
        raise ValueError(f'"{text}" is too long a duration') from None


def parse_moment(flag: str, text: str, now: datetime) -> datetime:
    """Parses a date or timestamp, in UTC unless it says otherwise; today or yesterday; or how long ago."""
    if text in ("today", "yesterday"):
        return datetime.combine(now.date(), time(), UTC) - timedelta(days=text == "yesterday")
    try:
        moment = datetime.fromisoformat(text) if text[4:5] == "-" else now - parse_duration(text)
    except (ValueError, OverflowError):
        raise UsageError(f"{flag} is {quoted(text)}, and must be {MOMENTS}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def format_duration(duration: timedelta) -> str:
    """Writes a duration in the largest unit that is exact.

    Both `parse_duration` and Prometheus read the result.
    """
    for name in ("w", "d", "h", "m", "s"):
        count, rest = divmod(duration, _UNITS[name])
        if count and not rest:
            return f"{count}{name}"
    return f"{milliseconds(duration)}ms" if duration else "0s"


def milliseconds(duration: timedelta) -> int:
    return duration // _UNITS["ms"]
