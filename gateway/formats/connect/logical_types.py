"""Decides what the names of Kafka Connect's and Debezium's logical types make of the type under them."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any

from gateway.formats.connect import decimals
from gateway.formats.connect.times import read_time
from gateway.formats.shapes import DAY, MICROSECOND, MILLISECOND, NANOSECOND, Kind, Shape, Stated

JSON_TEXT = Stated("json", Kind.ANY, str)
"""Its reader leaves the text as it is, since parsing needs the limits."""
VARIABLE_SCALE = "io.debezium.data.VariableScaleDecimal"
DECIMAL = "org.apache.kafka.connect.data.Decimal"

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
_COUNTED = {
    **dict.fromkeys((f"{_CONNECT}Date", f"{_DEBEZIUM}Date"), (Kind.DATE, DAY)),
    f"{_CONNECT}Time": (Kind.TIME, MILLISECOND),
    f"{_CONNECT}Timestamp": (Kind.TIMESTAMP, MILLISECOND),
    **{
        f"{_DEBEZIUM}{prefix}{name}": (kind, unit)
        for prefix, unit in (("", MILLISECOND), ("Micro", MICROSECOND), ("Nano", NANOSECOND))
        for name, kind in (("Time", Kind.TIME), ("Timestamp", Kind.TIMESTAMP))
    },
}
_SPELT_OUT = re.compile(
    r"io\.debezium\.time\.(Iso|Zoned|Structured(?:Zoned)?)(Date|Time|Timestamp)"
).fullmatch
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,9}").fullmatch


def with_connect_type(base: Shape, name: Any, parameters: Any = None) -> Shape:
    """Applies one of Connect's logical types to a shape.

    A name that is unknown, or that does not suit the type, changes nothing.
    """
    name, parameters = str(name), parameters if isinstance(parameters, dict) else {}
    if base.kind is Kind.INTEGER and name in _COUNTED:
        kind, unit = _COUNTED[name]
        # Debezium's are a database's timestamps without a zone. Those with one it writes as text.
        local = kind is Kind.TIMESTAMP and name.startswith(_DEBEZIUM)
        return replace(base, kind=kind, unit=unit, name=name, local=local)
    stated = _stated(base.kind, name, parameters)
    return replace(base, stated=stated) if stated else base


def stated_decimal(scale: int) -> Stated:
    return Stated("decimal", Kind.DECIMAL, partial(decimals.read_decimal, scale), scale)


def _stated(stored: Kind, name: str, parameters: dict[str, Any]) -> Stated | None:
    if (time := _SPELT_OUT(name)) and stored is (Kind.RECORD if "Structured" in name else Kind.STRING):
        kind = Kind(time[2].lower())
        return Stated(
            name, kind, partial(read_time, kind), local=kind is Kind.TIMESTAMP and "Zoned" not in name
        )
    if name == VARIABLE_SCALE and stored is Kind.RECORD:
        return Stated("decimal", Kind.DECIMAL, decimals.read_variable_scale)
    scale = str(parameters.get("scale"))
    if name == DECIMAL and stored in (Kind.BYTES, Kind.STRING, Kind.DECIMAL) and _WHOLE_NUMBER(scale):
        return stated_decimal(int(scale))
    if stored is not Kind.STRING:
        return None
    # Under `decimal.handling.mode=string`, only this parameter tells a number from other text.
    if str(parameters.get("__debezium.source.column.type")).upper() in ("NUMERIC", "DECIMAL"):
        return Stated("decimal", Kind.DECIMAL, decimals.read_text)
    return {
        "io.debezium.data.Json": JSON_TEXT,
        "io.debezium.data.Uuid": Stated("uuid", Kind.STRING, str),
    }.get(name)
