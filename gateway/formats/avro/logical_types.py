"""What Avro's logical types, and Kafka Connect's, make of the type under them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from gateway.formats.shapes import DAY, MICROSECOND, MILLISECOND, NANOSECOND, Kind, Shape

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
    ("int", "io.debezium.time.Date"): (Kind.DATE, DAY),
    ("int", "io.debezium.time.Time"): (Kind.TIME, MILLISECOND),
    ("long", "io.debezium.time.MicroTime"): (Kind.TIME, MICROSECOND),
    ("long", "io.debezium.time.NanoTime"): (Kind.TIME, NANOSECOND),
    ("long", "io.debezium.time.Timestamp"): (Kind.TIMESTAMP, MILLISECOND),
    ("long", "io.debezium.time.MicroTimestamp"): (Kind.TIMESTAMP, MICROSECOND),
    ("long", "io.debezium.time.NanoTimestamp"): (Kind.TIMESTAMP, NANOSECOND),
}


def with_logical_type(base: Shape, node: dict[str, Any]) -> Shape:
    """An unknown or invalid logical type is ignored, as the specification asks."""
    logical, encoding = str(node.get("logicalType") or node.get("connect.name")), base.wire
    if time := _TIMES.get((encoding.type, logical)):
        # Debezium's are a database's timestamps without a zone; those with one it writes as text.
        local = time[0] is Kind.TIMESTAMP and logical.startswith(("local-", "io.debezium."))
        return replace(base, kind=time[0], unit=time[1], name=logical, local=local)
    if logical == "uuid" and (encoding.type == "string" or encoding.size == 16):
        return replace(base, kind=Kind.STRING, name="uuid")
    if logical == "decimal" and encoding.type in ("bytes", "fixed"):
        precision, scale = node.get("precision"), node.get("scale", 0)
        room = (8 * encoding.size - 1) * math.log10(2) if encoding.type == "fixed" else math.inf
        if type(precision) is type(scale) is int and 0 <= scale <= precision and 0 < precision <= room:
            name = f"decimal({precision},{scale})"
            return replace(base, kind=Kind.DECIMAL, name=name, precision=precision, scale=scale)
    return base
