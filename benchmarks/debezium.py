"""The benchmark's orders as Debezium's change events, as Kafka Connect's JSON converter spells them."""

import json
from base64 import b64encode
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gateway.formats.scalars import twos_complement

_TYPES = {str: "string", int: "int64", bool: "boolean", type(None): "string"}
_NAMED = {
    "occurred_at": {"name": "io.debezium.time.Timestamp", "version": 1},
    **{
        name: {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
        for name in ("gross", "refunds", "amount")
    },
}
_SOURCE = {
    "version": "3.7.1.Final",
    "connector": "postgresql",
    "name": "shop",
    "ts_ms": 1798275937417,
    "snapshot": "false",
    "db": "postgres",
    "sequence": '["22321096","22321192"]',
    "ts_us": 1798275937417310,
    "ts_ns": 1798275937417310000,
    "schema": "public",
    "table": "orders",
    "txId": 736,
    "lsn": 22321192,
    **dict.fromkeys(("xmin", "origin", "origin_lsn")),
}
_TIMES = {"ts_ms": 1798275937546, "ts_us": 1798275937546711, "ts_ns": 1798275937546711693}


def change_events(orders: Iterator[tuple[bytes, bytes]], *, wrapped: bool) -> Iterator[tuple[bytes, bytes]]:
    """Takes keys and JSON orders. Events that are not `wrapped` are those of `schemas.enable=false`."""
    opening = b""
    for key, order in orders:
        row = json.loads(order, parse_float=_in_base64)
        event = {"before": None, "after": row, "source": _SOURCE, "transaction": None, "op": "c", **_TIMES}
        opening = opening or b'{"schema":%s,"payload":' % _compact(_schema(event | {"before": row}, ""))
        yield key, opening + _compact(event) + b"}" if wrapped else _compact(event)


def _in_base64(number: str) -> str:
    return b64encode(twos_complement(int(Decimal(number) * 100))).decode()


def _schema(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, dict):
        described = {"type": "struct", "fields": [_schema(v, k) | {"field": k} for k, v in value.items()]}
    elif isinstance(value, list):
        described = {"type": "array", "items": _schema(value[0], "")}
    else:
        described = {"type": _TYPES[type(value)]}
    return described | {"optional": True} | _NAMED.get(name, {})


def _compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
