import base64
import random

import pytest
from google.protobuf.json_format import MessageToDict

from gateway.formats.protobuf.compiler import compile_sources
from gateway.formats.schemas import parse_schema
from tests.support.messages import new_message
from tests.validation.harness import Gate, field, one_of, prefix, source, summary
from tests.validation.random_schemas import mutate

PROTO3 = """
syntax = "proto3";
package shop;
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/protobuf/struct.proto";
import "google/type/date.proto";
import "confluent/type/decimal.proto";
message Order {
  message Line { string sku = 1; State state = 2; }
  message Note { string text = 1; }
  enum State { NEW = 0; PAID = 1; }
  string id = 1;
  State state = 2;
  repeated Line lines = 3;
  google.protobuf.Timestamp at = 4;
  map<string, Line> by_sku = 5;
  optional int32 count = 6;
  google.protobuf.StringValue coupon = 7;
  confluent.type.Decimal total = 8;
  google.type.Date due = 9;
  Order parent = 10;
  repeated int32 sizes = 11;
  google.protobuf.Struct extra = 12;
}
message Other { double x = 1; }
"""
PROTO2 = """
syntax = "proto2";
message Trip {
  enum Mode { WALK = 0; BUS = 1; TRAM = 2; }
  message Stop { optional string name = 1; extensions 100 to 199; }
  required string id = 1;
  optional Mode mode = 2;
  repeated Stop stops = 3;
  map<string, Mode> modes = 4;
  optional group Leg = 5 { optional int32 metres = 6; }
  extensions 1000 to 1999;
}
"""
EDITION = """
edition = "2023";
message Ping {
  enum Kind { option features.enum_type = CLOSED; ONE = 1; }
  int32 explicit = 1;
  int32 implicit = 2 [features.field_presence = IMPLICIT];
  Kind kind = 3;
  string loose = 4 [features.utf8_validation = NONE];
}
"""


@pytest.fixture(scope="module")
def gates():
    return {text: Gate("protobuf", text) for text in (PROTO3, PROTO2, EDITION)}


@pytest.mark.parametrize(
    ("schema", "payload", "verdict"),
    [
        (PROTO3, "", []),
        (PROTO3, "10 01 0a 01 61", []),  # Fields out of order.
        (PROTO3, "10 00 58 01 58 02", []),  # A written zero, and numbers that are not packed.
        (PROTO3, "f8 07 01", ["malformed"]),  # Field 127.
        (PROTO3, "1a 03 f8 07 01", ["malformed"]),  # The same, in a nested message,
        (PROTO3, "2a 07 0a 00 12 03 f8 07 01", ["malformed"]),  # in a map's value,
        (PROTO3, "22 02 18 01", ["malformed"]),  # and in a Timestamp.
        (PROTO3, "08 01", ["malformed"]),  # A number where the string belongs.
        (PROTO3, "09 00 00 00 00 00 00 f0 3f", ["malformed"]),  # The bytes of an Other.
        (PROTO3, "0a 05 61", ["malformed"]),
        (PROTO3, "0a 01 ff", ["malformed"]),
        (PROTO3, "10 07", ["enum state"]),
        (PROTO3, "1a 00 1a 02 10 07", ["enum lines[1].state"]),
        (PROTO3, "22 06 10 80 94 eb dc 03", ["malformed"]),  # A whole second of nanos.
        (PROTO3, "22 07 08 80 80 80 80 80 20", ["malformed"]),  # After the year 9999.
        (PROTO3, "52 09 22 07 08 80 80 80 80 80 20", ["malformed"]),
        (PROTO3, "4a 04 10 02 18 1e", ["malformed"]),  # 30 February.
        (PROTO3, "4a 04 10 02 18 1d", []),  # 29 February, of no year.
        (PROTO2, "0a 00", []),
        (PROTO2, "", ["malformed"]),  # Without its required field.
        (PROTO2, "0a 00 c0 3e 01", []),  # Field 1000, an extension.
        (PROTO2, "0a 00 1a 03 a0 06 01", []),  # A nested extension.
        (PROTO2, "0a 00 a0 06 01", ["malformed"]),  # That number, where it is no extension.
        (PROTO2, "0a 00 10 09", ["enum mode"]),
        (PROTO2, "0a 00 22 04 0a 00 10 09", ["enum modes"]),
        (PROTO2, "0a 01 ff", ["malformed"]),
        (PROTO2, "0a 00 1a 03 0a 01 ff", ["malformed"]),
        (PROTO2, "0a 00 22 05 0a 01 ff 10 01", ["malformed"]),
        (PROTO2, "0a 00 2b 30 01 2c", []),
        (EDITION, "08 00 18 01", []),
        (EDITION, "18 02", ["enum kind"]),
        (EDITION, "22 01 ff", ["malformed"]),
    ],
    ids=lambda value: value.split('"')[1] if '"' in value else None,
)
def test_strict_decoding(gates, schema, payload, verdict):
    assert gates[schema].raw(bytes.fromhex(payload)) == verdict


@pytest.mark.parametrize(
    ("indexes", "message"),
    [("00", "shop.Order"), ("02 00", "shop.Order"), ("04 00 02", "shop.Order.Note"), ("02 02", "shop.Other")],
)
def test_indexes_choose_the_message_and_any_other_is_the_wrong_subject(indexes, message):
    data = prefix() + bytes.fromhex(indexes)
    assert Gate("protobuf", PROTO3, messageType=message).violations(data) == []
    (violation,) = Gate("protobuf", PROTO3, messageType="Order.Line").violations(data)
    assert (violation.code, violation.message.split()[3]) == ("wrong_subject", f"{message},")


@pytest.mark.parametrize("indexes", ["", "02", "02 01", "01", "02 04", "04 02 00", "fe ff 03"])
def test_bad_indexes_are_bad_framing(gates, indexes):
    assert summary(gates[PROTO3].violations(prefix() + bytes.fromhex(indexes))) == ["framing"]


def test_required_means_set_where_the_field_has_presence():
    gate = Gate(
        "protobuf", EDITION, properties=[field(name, required=True) for name in ("explicit", "implicit")]
    )
    assert gate({}) == ["required explicit"]
    assert gate({"explicit": 0}) == []


ORDER_FIELDS = [
    field("id", "string", {"pattern": "^o"}),
    field("state", "string", quality=one_of("PAID")),
    field("at", "timestamp", {"minimum": "2020-01-01T00:00:00Z"}),
    field("coupon", "string", {"minLength": 1}),
    field("total", "number", {"maximum": 9.99}),
    field("due", "date", {"maximum": "2030-01-01"}),
    field(
        "sizes",
        "array",
        {"uniqueItems": True},
        items={"logicalType": "integer", "logicalTypeOptions": {"minimum": 1}},
    ),
    field("lines", "array", {"uniqueItems": True}),
    field("parent"),
    field(
        "by_sku",
        "object",
        properties=[field("main", "object", properties=[field("sku", "string", {"minLength": 1})])],
    ),
    field("extra", "object", properties=[field("n", "integer", {"minimum": 1})]),
]
GOOD = {
    "id": "o1",
    "state": "PAID",
    "at": {"seconds": 1577836800},
    "coupon": {"value": "x"},
    "total": {"value": b"\x03\xe7", "scale": 2},
    "due": {"year": 2030, "month": 1, "day": 1},
    "sizes": [1, 2],
    "lines": [{"sku": "a"}, {"sku": "a", "state": 1}],
    "by_sku": {"main": {"sku": "a"}},
    "extra": {"n": 1},
    "parent": {"parent": {"id": "p"}},
}


@pytest.fixture(scope="module")
def orders():
    return Gate("protobuf", PROTO3, properties=ORDER_FIELDS, rules=["!has(this.parent) || parent == parent"])


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({}, []),
        ({"coupon": None, "at": None, "total": None, "due": None, "extra": None}, []),
        ({"state": "NEW"}, ["enum state"]),
        ({"state": 9}, ["enum state"]),
        ({"at": {"seconds": 1577836799, "nanos": 999_999_999}}, ["range at"]),
        ({"coupon": {}}, ["length coupon"]),
        ({"total": {"value": b"\x03\xe8", "scale": 2}}, ["range total"]),
        ({"total": {"value": b"\x01", "scale": -(2**30)}}, ["limit"]),
        ({"due": {"year": 2030, "month": 1, "day": 2}}, ["range due"]),
        ({"sizes": [1, 0, 1]}, ["length sizes", "range sizes[1]"]),
        ({"lines": [{"sku": "a"}, {"sku": "a"}]}, ["length lines"]),
        ({"by_sku": {"main": {}}}, ["length by_sku.main.sku"]),
        ({"extra": {"n": 0}}, ["range extra.n"]),
        ({"extra": {"n": "1"}}, ["type extra.n"]),
    ],
)
def test_rules_read_fields_and_well_known_types(orders, change, verdict):
    assert orders(GOOD | change) == verdict


def test_damaged_messages_only_ever_get_a_verdict(orders, gates):
    chance, codes = random.Random(7), set()
    trip = {"id": "t", "mode": 1, "stops": [{"name": "a"}], "modes": {"a": 2}, "leg": {"metres": 1}}
    for gate, valid in ((orders, orders.encode(GOOD)), (gates[PROTO2], gates[PROTO2].encode(trip))):
        for _ in range(8000):
            codes.update(each.code for each in gate.violations(valid[:5] + mutate(chance, valid[5:])))
    assert {"malformed", "framing", "enum", "range"} <= codes


@pytest.mark.parametrize("schema", [PROTO3, PROTO2], ids=["open", "closed"])
def test_an_undefined_number_only_warns_under_open_enum(schema):
    name, start = ("state", b"") if schema is PROTO3 else ("mode", b"\x0a\x00")
    gate = Gate(
        "protobuf",
        schema,
        properties=[field(name, customProperties=[{"property": "openEnum", "value": True}])],
    )
    (violation,) = gate.violations(prefix() + b"\0" + start + b"\x10\x09")
    assert (violation.code, violation.severity) == ("enum", "warning")


def test_fields_can_be_named_like_keywords_and_methods():
    names = [
        "from",
        "None",
        "HasField",
        "SerializeToString",
        "DiscardUnknownFields",
        "ListFields",
        "DESCRIPTOR",
    ]
    schema = (
        "syntax = 'proto3'; message M {"
        + "".join(f"optional int32 {n} = {i};" for i, n in enumerate(names, 1))
        + "}"
    )
    gate = Gate("protobuf", schema, properties=[field(name, "integer", {"maximum": 1}) for name in names])
    assert gate.raw(b"\x08\x01\x18\x02\x20\x01\x30\x01") == ["range HasField"]
    assert gate.raw(b"\x30\x01\x38\x01\x78\x01") == ["malformed"]


@pytest.mark.parametrize("serialized", [(), ("root",), ("money",), ("root", "money")])
def test_references_come_as_text_or_as_descriptors(serialized):
    texts = {
        "money": """syntax = "proto3"; import "google/type/datetime.proto";
            message Money { int64 cents = 1; google.type.DateTime at = 2; }""",
        "root": """syntax = "proto3"; import "money"; import "google/protobuf/any.proto";
            message Bill { Money total = 1; google.protobuf.Any any = 2; }""",
    }
    for file in compile_sources(texts, ["root"]).file:
        if file.name in serialized:
            texts[file.name] = base64.b64encode(file.SerializeToString()).decode()
    root = source("protobuf", texts["root"], references={"money": source("protobuf", texts["money"])})
    assert parse_schema(root).shape.members["total"].shape.members["cents"].number == 1


SHIFT = """
syntax = "proto3";
import "google/protobuf/field_mask.proto";
import "google/type/date.proto";
import "google/type/decimal.proto";
import "google/type/timeofday.proto";
import "confluent/type/decimal.proto";
message Shift {
  google.type.Date day = 1;
  google.type.TimeOfDay start = 2;
  google.type.Decimal pay = 3;
  confluent.type.Decimal tip = 4;
  google.protobuf.FieldMask changed = 5;
}
"""


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("day", {"year": 2030, "month": 1, "day": 1}, {"year": 2030, "month": 1, "day": 2}),
        ("day", {"month": 2, "day": 29}, {"year": 2030, "month": 2, "day": 30}),
        ("start", {"hours": 9}, {"hours": 8, "minutes": 59}),
        ("pay", {"value": "9.99"}, {"value": "10"}),
        ("tip", {"value": b"\x03\xe7", "scale": 2}, {"value": b"\x03\xe8", "scale": 2}),
        ("changed", {"paths": ["start_time", "pay"]}, {"paths": ["pay"]}),
    ],
)
def test_protobufs_own_json_of_a_message_passes_or_fails_as_its_bytes_do(tmp_path, name, good, bad):
    (tmp_path / "shift.proto").write_text(SHIFT)
    properties = [
        field("day", "date", {"maximum": "2030-01-01"}),
        field("start", "time", {"minimum": "09:00:00"}),
        *(field(money, "number", {"maximum": 9.99}) for money in ("pay", "tip")),
    ]
    rules = ["!has(this.changed) || 'start_time' in changed.paths"]
    gate = Gate(
        "protobuf", SHIFT, properties=properties, rules=rules, folder=tmp_path, schemaFile="shift.proto"
    )
    for value, fails in (({name: good}, False), ({name: bad}, True)):
        document = MessageToDict(new_message(gate.validator.schema.message_class, value))
        assert (bool(gate(value)), bool(gate.validator.check_plain(document))) == (fails, fails)
