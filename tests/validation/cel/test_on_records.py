"""The same rules from a contract file, on bytes in each format, through the whole validator."""

import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest
from google.protobuf import json_format, message_factory

from gateway.contract.loading import load_contract
from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from gateway.validation.validator import Validator

RULES = {
    "basket": "items.all(i, i.quantity <= 100)",
    "adds_up": "items.map(i, i.quantity).sum() == units",
    "labelled": "size(labels) == 1 && labels.all(k, labels[k] != '')",
    "recent": "kafka.timestamp - at < duration('1h')",
    "addressed": "!has(this.home) || home.zip.matches('^[0-9]+$')",
    "whole": "items[0] != items[1] && dyn(this).at > timestamp(0) && size(dyn(items)[0]) == 2",
}
GOOD = {
    "units": 3,
    "twice": 6,
    "at": "2024-01-01T00:00:00Z",
    "items": [{"sku": "a", "quantity": 1}, {"sku": "b", "quantity": 2}],
    "labels": {"a": "b"},
}
BAD = {
    "units": 3,
    "twice": 7,
    "at": "2020-01-01T00:00:00Z",
    "items": [{"sku": "a", "quantity": 101}, {"sku": "a", "quantity": 101}],
    "labels": {"a": ""},
    "home": {"zip": "x"},
}
NOW = 1_704_067_260_000
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
PROTO = """
syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Order {
  message Item { string sku = 1; int32 quantity = 2; }
  message Home { string zip = 1; }
  int64 units = 1; int64 twice = 2; google.protobuf.Timestamp at = 3;
  repeated Item items = 4; map<string, string> labels = 5; Home home = 6;
}
"""


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def validator(folder, rules, properties, schema_file=None):
    settings = {"framing": "none", **({"schemaFile": schema_file} if schema_file else {})}
    quality = [
        {"id": name, "type": "custom", "engine": "cel", "implementation": text}
        for name, text in rules.items()
    ]
    stream = {"name": "orders", "properties": properties, "quality": quality}
    stream["customProperties"] = [{"property": "stream", "value": settings}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "orders", "version": "1.0.0"}
    (folder / "orders.yaml").write_text(json.dumps({**contract, "status": "active", "schema": [stream]}))
    return Validator(load_contract(folder / "orders.yaml").streams[0])


def derived(name, logical_type, text):
    return {
        "name": name,
        "logicalType": logical_type,
        "customProperties": [{"property": "derivation", "value": text}],
    }


def avro_bytes(schema, values):
    fastavro.schemaless_writer(buffer := io.BytesIO(), schema, values)
    return buffer.getvalue()


def as_avro(folder):
    schema = record(
        "Order",
        units="long",
        twice="long",
        at=MILLIS,
        items={"type": "array", "items": record("Item", sku="string", quantity="int")},
        labels={"type": "map", "values": "string"},
        home=["null", record("Home", zip="string")],
    )
    (folder / "order.avsc").write_text(json.dumps(schema))
    return "order.avsc", [], lambda v: avro_bytes(schema, {**v, "at": datetime.fromisoformat(v["at"])})


def as_protobuf(folder):
    (folder / "order.proto").write_text(PROTO)
    order = message_factory.GetMessageClass(read_schema_file(folder / "order.proto", Format.PROTOBUF).message)
    return "order.proto", [], lambda values: json_format.ParseDict(values, order()).SerializeToString()


def as_json(_):
    types = {"units": "integer", "at": "timestamp", "items": "array", "labels": "object", "home": "object"}
    properties = [{"name": name, "logicalType": kind} for name, kind in types.items()]
    return None, properties, lambda values: json.dumps(values).encode()


@pytest.mark.parametrize("encoding", [as_avro, as_protobuf, as_json])
def test_rules_give_the_same_verdicts_in_every_format(tmp_path, encoding):
    schema_file, properties, encode = encoding(tmp_path)
    check = validator(
        tmp_path, RULES, [*properties, derived("twice", "integer", "units * 2")], schema_file
    ).check
    assert list(check(encode(GOOD), None, None, NOW)) == []
    found = check(encode(BAD), None, None, NOW)
    assert [violation.rule for violation in found] == ["twice.expression", *RULES]
    assert not any("cannot be evaluated" in violation.message for violation in found)
    assert "i.quantity = 101" in found[1].message


def test_avro_decimals_and_unions_of_records_keep_their_types(tmp_path):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}
    payment = [record("Card", at=MILLIS, fee=money), record("Cash", till="string")]
    schema = record("Order", net=money, tax=money, payment=payment)
    (tmp_path / "order.avsc").write_text(json.dumps(schema))
    rules = {"paid": "has(payment.till) || payment.at > timestamp(5) && payment.fee < tax"}
    check = validator(tmp_path, rules, [derived("tax", "number", "net * 0.19")], "order.avsc").check

    def broken(tax, payment):
        values = {"net": Decimal("10.50"), "tax": Decimal(tax), "payment": payment}
        return [violation.rule for violation in check(avro_bytes(schema, values), None, None, NOW)]

    card = {"at": datetime(2024, 1, 1, tzinfo=UTC), "fee": Decimal("1.99")}
    assert broken("2.00", card) == broken("2.00", {"till": "a"}) == []
    assert broken("1.99", card) == ["tax.expression", "paid"]
