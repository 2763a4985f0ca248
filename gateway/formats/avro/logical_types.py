"""Decides what Avro's logical types, and Kafka Connect's, make of the type under them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from gateway.formats.avro.binary import read_long, read_span
from gateway.formats.connect.decimals import read_decimal
from gateway.formats.connect.logical_types import with_connect_type
from gateway.formats.shapes import DAY, MICROSECOND, MILLISECOND, NANOSECOND, Kind, Shape, Stated

_TIMES = {
    ("int", "date"): (Kind.DATE, DAY),
    ("int", "time-millis"): (Kind.TIME, MILLISECOND),
    ("long", "time-micros"): (Kind.TIME, MICROSECOND),
    ("long", "timestamp-millis"): (Kind.TIMESTAMP, MILLISECOND),
    ("long", "timestamp-micros"): (Kind.TIMESTAMP, MICROSECOND),
    ("long", "timestamp-nanos"): (Kind.TIMESTAMP, NANOSECOND),
    ("long", "local-timestamp-millis"): (Kind.TIMESTAMP, MILLISECOND),
    ("long", "local-timestamp-micros"): (Kind.TIMESTAMP, MICROSECOND),
    ("long", "local-timestamp-nanos"): (Kind.TIMESTAMP, NANOSECOND),
}


def with_logical_type(base: Shape, node: dict[str, Any]) -> Shape:
    """Applies a logical type to a shape.

    An unknown or invalid logical type is ignored, as the specification asks.
    """
    logical, encoding = str(node.get("logicalType")), base.wire
    if time := _TIMES.get((encoding.type, logical)):
        return replace(base, kind=time[0], unit=time[1], name=logical, local=logical.startswith("local-"))
    if logical == "big-decimal" and encoding.type == "bytes":
        return replace(base, stated=Stated(logical, Kind.DECIMAL, _big_decimal))
    if logical == "uuid" and (encoding.type == "string" or encoding.size == 16):
        return replace(base, kind=Kind.STRING, name="uuid")
    if logical == "decimal" and encoding.type in ("bytes", "fixed"):
        precision, scale = node.get("precision"), node.get("scale", 0)
        room = (8 * encoding.size - 1) * math.log10(2) if encoding.type == "fixed" else math.inf
        if type(precision) is type(scale) is int and 0 <= scale <= precision and 0 < precision <= room:
            name = f"decimal({precision},{scale})"
            return replace(base, kind=Kind.DECIMAL, name=name, precision=precision, scale=scale)
    return with_connect_type(base, node.get("connect.name"), node.get("connect.parameters") or node)


def _big_decimal(stored: Any) -> Any:
    """Reads a `big-decimal`. Its bytes hold two Avro values: the bytes of the units, and the scale."""
    try:
        start, end = read_span(stored, 0)
        scale, size = read_long(stored, end, 32)
    except IndexError:
        raise ValueError("it is cut short") from None
    if size != len(stored):
        raise ValueError("bytes follow it")
    return read_decimal(scale, stored[start:end])
