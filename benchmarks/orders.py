"""The benchmark's record: an order of 12 fields, in each format, and its contract of 8 rules."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format

STATES = ["created", "paid", "shipped", "refunded"]
REGIONS = ["EU", "US", "APAC"]
ID_PATTERN = "^ord-[0-9]{9}$"
_BLANK_ID = "ord-#########"
_MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}


def _record(name: str, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def avro_schema(extra_fields: int = 0) -> dict[str, Any]:
    return _record(
        "Order",
        order_id="string",
        customer_id=["null", "string"],
        state="string",
        occurred_at={"type": "long", "logicalType": "timestamp-millis"},
        region={"type": "enum", "name": "Region", "symbols": REGIONS},
        currency="string",
        gross=_MONEY,
        refunds=_MONEY,
        amount=_MONEY,
        email=["null", "string"],
        shipping=_record("Address", street="string", city="string", postcode="string"),
        items={"type": "array", "items": _record("Item", sku="string", quantity="int")},
        **{f"extra{number}": "string" for number in range(extra_fields)},
    )


PROTO = """syntax = "proto3";
message Order {
  enum Region { EU = 0; US = 1; APAC = 2; }
  message Address { string street = 1; string city = 2; string postcode = 3; }
  message Item { string sku = 1; int32 quantity = 2; }
  string order_id = 1;
  optional string customer_id = 2;
  string state = 3;
  int64 occurred_at = 4;
  Region region = 5;
  string currency = 6;
  int64 gross = 7;
  int64 refunds = 8;
  int64 amount = 9;
  optional string email = 10;
  Address shipping = 11;
  repeated Item items = 12;
}
"""


def _object(**properties: Any) -> dict[str, Any]:
    typed = {name: kind if isinstance(kind, dict) else {"type": kind} for name, kind in properties.items()}
    return {"type": "object", "properties": typed}


JSON_SCHEMA = _object(
    order_id="string",
    customer_id=["string", "null"],
    state="string",
    occurred_at="integer",
    region={"enum": REGIONS},
    currency="string",
    gross="number",
    refunds="number",
    amount="number",
    email=["string", "null"],
    shipping=_object(street="string", city="string", postcode="string"),
    items={"type": "array", "items": _object(sku="string", quantity="integer")},
)


def write_schema(folder: Path, format: Format, extra_fields: int = 0) -> Path:
    suffix, text = {
        Format.AVRO: ("avsc", json.dumps(avro_schema(extra_fields))),
        Format.PROTOBUF: ("proto", PROTO),
        Format.JSON: ("json", json.dumps(JSON_SCHEMA)),
    }[format]
    path = folder / f"order{extra_fields}.{suffix}"
    path.write_text(text)
    return path


def payloads(
    schema_file: Path, format: Format, prefix: bytes, extra_fields: int, bad_percent: int = 0
) -> Iterator[tuple[bytes, bytes]]:
    """Endless keys and values: 5,000 different orders, each time with a new id."""
    schema, chance = read_schema_file(schema_file, format), random.Random(1)
    orders = [_order(chance, format, extra_fields) for _ in range(5000)]
    for order in chance.sample(orders, 50 * bad_percent):
        order["state"] = "payed"
    halves = [(prefix + schema.encode(order)).split(_BLANK_ID.encode()) for order in orders]
    for number in range(10**9):
        key = b"ord-%09d" % number
        yield key, key.join(halves[number % len(halves)])


def _order(chance: random.Random, format: Format, extra_fields: int) -> dict[str, Any]:
    def word(length: int) -> str:
        return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=length))

    def money(cents: int) -> int | Decimal:
        return cents if format is Format.PROTOBUF else Decimal(cents).scaleb(-2)

    state = chance.choices(STATES, [40, 30, 25, 5])[0]
    gross = int(chance.lognormvariate(8.5, 1)) + 100
    refunds = chance.randint(1, gross) if state == "refunded" else 0
    now = datetime.now(UTC)
    return {
        "order_id": _BLANK_ID,
        "customer_id": f"{chance.getrandbits(128):032x}",
        "state": state,
        "occurred_at": int(now.timestamp() * 1000) - chance.randint(2000, 60_000),
        "region": chance.choice(REGIONS),
        "currency": "EUR",
        "gross": money(gross),
        "refunds": money(refunds),
        "amount": money(gross - refunds),
        "email": f"{word(7)}.{word(9)}@example.com",
        "shipping": {
            "street": f"{chance.randint(1, 200)} {word(12)} Street",
            "city": word(12),
            "postcode": word(7),
        },
        "items": [
            {"sku": f"SKU-{word(12)}", "quantity": chance.randint(1, 5)} for _ in range(chance.randint(1, 3))
        ],
    } | {f"extra{number}": word(14) for number in range(extra_fields)}


def contract(
    name: str,
    raw_topic: str,
    format: Format,
    schema_file: Path | None,
    *,
    unique: bool = False,
    guarantees: bool = False,
    reject_all: bool = False,
    registry_rules: bool = False,
    extra_fields: int = 0,
    debezium: str | None = None,
) -> str:
    """Required, enum, pattern, two ranges, a derivation, a conditional and lateness."""
    stream = {"rawTopic": raw_topic, "eventTime": "occurred_at", "maxLateness": "1d"}
    if schema_file:
        stream |= {"schemaFile": str(schema_file), "framing": "registry"}
    states = ["none"] if reject_all else STATES
    allowed = {"metric": "invalidValues", "arguments": {"validValues": states}, "mustBe": 0}
    derivation = {"property": "derivation", "value": "gross - refunds"}
    nulls = {"metric": "nullValues", "unit": "percent", "mustBeLessThan": 5}
    properties = [
        _field("order_id", "string", {"pattern": ID_PATTERN}, primaryKey=unique),
        _field("customer_id", "string", required=True),
        _field("state", "string", quality=[allowed]),
        _field("occurred_at", "timestamp"),
        _field("region", "string"),
        _field("currency", "string"),
        _field("gross", "number", {"minimum": 0, "maximum": 10**8}),
        _field("refunds", "number", {"minimum": 0}),
        _field("amount", "number", customProperties=[derivation]),
        _field("email", "string", quality=[nulls] if guarantees else []),
        _field("shipping", "object"),
        _field("items", "array"),
        *(_field(f"extra{number}", "string", {"maxLength": 20}) for number in range(extra_fields)),
    ]
    if debezium:
        stream["envelope"] = "debezium"
    if debezium == "bare":
        stream["decimals"] = "base64"
        for each in properties[6:9]:
            each["physicalType"] = "NUMERIC(12,2)"
    rules = [{"type": "custom", "engine": "cel", "implementation": "state != 'refunded' || refunds > 0"}]
    if guarantees:
        properties[4]["quality"] = [allowed | {"arguments": {"validValues": REGIONS}}]
        rules += ({"type": "custom", "engine": "gateway", "implementation": each} for each in _GUARANTEES)
    if registry_rules:  # In place of its own, which say the same.
        stream, properties, rules = {"rawTopic": raw_topic, "registryRules": "enforce"}, [], []
    latency = {"property": "latency", "value": 30, "unit": "m", "element": f"{name}.occurred_at"}
    custom = [{"property": "stream", "value": stream}]
    return json.dumps(
        {"apiVersion": "v3.1.0", "kind": "DataContract", "id": name, "version": "1.0.0", "status": "active"}
        | {"servers": [{"server": "bench", "type": "kafka", "host": "127.0.0.1:9092", "format": format}]}
        | {"schema": [{"name": name, "customProperties": custom, "properties": properties, "quality": rules}]}
        | {"slaProperties": [latency] if guarantees else []},
        indent=1,
    )


_GUARANTEES: list[Any] = [
    {"check": "quantile", "field": "amount", "q": 0.5, "baseline": 48, "band": "25%", "by": "region"},
    {"check": "share", "field": "state", "value": "refunded", "between": ["0.5%", "8%"]},
    {"check": "volume", "window": "1h", "band": "40%"},
    {"check": "eventTime", "minMedianLag": "1s"},
]


def _field(name: str, kind: str, options: dict[str, Any] | None = None, **more: Any) -> dict[str, Any]:
    return {"name": name, "logicalType": kind, "logicalTypeOptions": options or {}, **more}
