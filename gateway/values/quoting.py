"""A record's values as they appear in messages."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any

from gateway.formats.shapes import DAY, SECOND, Kind
from gateway.formats.times import format_date, format_time, format_timestamp
from gateway.values.exact import from_units
from gateway.wording import counted, quoted

HIDDEN = "<classified>"
_WIDTH = 60


def quote(value: object) -> str:
    if isinstance(value, str):
        return quoted(value, _WIDTH)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return "0x" + _shortened(value[:_WIDTH].hex())
    if isinstance(value, list | tuple):
        return f"[{counted(len(value), 'item')}]"
    if isinstance(value, dict):
        return "{…}"
    if isinstance(value, int) and value.bit_length() > 256:
        return f"{Decimal(value):.6e}"
    return _shortened(str(value))


@cache
def quoter(kind: Kind, scale: int | None = None) -> Callable[[Any], str]:
    """Gives a function like `quote`, for kinds whose Python value does not show what it means."""
    if scale is not None:
        return lambda units: quote(units if units is None else from_units(units, scale))
    if write := _TIMES.get(kind):
        return lambda nanos: "null" if nanos is None else write(nanos)
    return quote


def _shortened(text: str) -> str:
    return text if len(text) <= _WIDTH else text[:_WIDTH] + "…"


_TIMES: dict[Kind, Callable[[int], str]] = {
    Kind.TIMESTAMP: format_timestamp,
    Kind.DATE: lambda nanos: format_timestamp(nanos) if nanos % DAY else format_date(nanos),
    Kind.TIME: format_time,
    Kind.DURATION: lambda nanos: f"{nanos / SECOND:g}s",
}
