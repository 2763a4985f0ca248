"""One order in each format, for the serializers of Apicurio and Glue."""

import json

from gateway.contract.loading import parse_contract
from gateway.limits import Limits
from gateway.triage.decoding import Decoder
from tests.validation.harness import contract_text, field, summary

ITEM = {"type": "record", "name": "Item", "namespace": "shop", "fields": [{"name": "sku", "type": "string"}]}
AVRO = {
    "type": "record",
    "name": "Order",
    "namespace": "shop",
    "fields": [
        {"name": "qty", "type": "int"},
        {"name": "item", "type": ITEM},
        {"name": "note", "type": ["null", "string", "shop.Item"]},
        {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
        {"name": "weights", "type": {"type": "map", "values": {"type": "array", "items": "double"}}},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
        {"name": "code", "type": {"type": "fixed", "name": "Code", "size": 2}},
        {"name": "gift", "type": "boolean"},
    ],
}
AVRO_VALUES = [
    {"qty": qty, "item": {"sku": "é"}, "note": note, "price": "\u0004\u00d2", "weights": {"a": [1.5, -2.0]}}
    | {"state": "PAID", "code": "\u00ff\u0000", "gift": True}
    for qty, note in ((3, {"shop.Item": {"sku": "b"}}), (-1, None))
]
# Its order and its map move each index that could be counted in more than one way.
PROTO = """syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
%s
message Refund { string why = 1; }
message Order {
  string id = 1;
  int32 qty = 2;
  Item item = 3;
  google.protobuf.Timestamp at = 4;
}
message Basket { map<string, int32> counts = 1; message Line { int32 qty = 1; } }
"""
PROTO_ITEM = "message Item { string sku = 1; }"
PROTO_VALUES = [
    {"id": "abc", "qty": qty, "item": {"sku": "é"}, "at": "2026-01-01T00:00:00Z"} for qty in (3, -1)
]
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
JSON_SCHEMA |= {"properties": {"qty": {"type": "integer"}, "item": {"type": "object"}}}
JSON_VALUES = [{"qty": qty, "item": {"sku": "é"}} for qty in (3, -1)]


def avro_job():
    return {"datum": "avro", "schema": json.dumps(AVRO), "values": AVRO_VALUES}


def decoder_for(client, format, folder, limits=None, **settings):
    fields = [
        field("qty", "integer", {"minimum": 0}),
        field("item", "object", properties=[field("sku", "string")]),
    ]
    [stream] = parse_contract(contract_text(fields, format, **settings), folder / "c.yaml").streams
    return Decoder(stream, client, limits or Limits())


def assert_judged(decoder, records):
    """The first record is good, and the second has a negative quantity."""
    validator = decoder.validator()
    for _ in range(2):  # The second round is served from the caches.
        verdicts = [summary(validator.check(each.value, None, each.headers, None)) for each in records]
        assert verdicts == [[], ["range qty"]], validator.check(
            records[0].value, None, records[0].headers, None
        )
    plain, located = decoder.value(records[0])
    assert (plain["qty"], plain["item"]) == (3, {"sku": "é"})
    writer, data, start = located.payload
    repaired = data[:start] + writer.codec.encode(plain | {"qty": -2})
    assert summary(validator.check(repaired, None, records[0].headers, None)) == ["range qty"]
