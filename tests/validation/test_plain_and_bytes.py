"""A record gets one verdict, whether it comes as bytes, as Python values or as JSON."""

import json
from random import Random

import pytest

from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.violations import first_error
from tests.support.messages import new_message
from tests.validation.harness import Gate, avro_bytes, field, record, summary

INTS = [0, 1, -1, 86_399_999, 86_400_000, 86_400_001, 999_999_999, 2**31 - 1, -(2**31), 2**31]
LONGS = [*INTS, 86_400 * 10**6 + 1, 253_402_300_800_000, 2**63 - 1, -(2**63)]
TEXTS = ["", "größe", "123e4567-e89b-12d3-a456-426614174000", "123e4567", "NaN"]
UNITS = [b"\0", b"\x03\xe7", b"\x03\xe8", b"\xfc\x19", b"\xfc\x18", b"\x7f\xff"]
FLOATS = [0.0, 0.1, -1.5, 3e38, float("inf"), float("nan")]


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


# Each type, one that writes the same bytes and checks nothing, and values on both sides of its edges.
AVRO = [
    ("int", "long", INTS),
    ("long", "long", LONGS),
    ("float", "float", FLOATS),
    ("double", "double", FLOATS),
    *((logical("int", name), "long", INTS) for name in ("date", "time-millis")),
    *(
        (logical("long", name), "long", LONGS)
        for name in ("time-micros", "timestamp-millis", "timestamp-nanos", "local-timestamp-micros")
    ),
    ({"type": "long", "connect.name": "io.debezium.time.MicroTime"}, "long", LONGS),
    (logical("string", "uuid"), "string", TEXTS),
    (logical("bytes", "decimal", precision=3, scale=2), "bytes", UNITS),
]


def verdicts(gate, payload):
    validator = gate.validator
    plain = validator.schema.decode(payload)
    return [
        summary(validator.check(payload, None, None, None)),
        summary(validator.check_plain(plain)),
        summary(validator.check_plain(parse_json(to_json(plain).encode()))),
    ]


@pytest.mark.parametrize(("written", "bare", "values"), AVRO, ids=[json.dumps(each[0]) for each in AVRO])
def test_an_avro_value_is_valid_in_every_form_or_in_none(tmp_path, written, bare, values):
    (tmp_path / "e.avsc").write_text(json.dumps(record(x=written)))
    gate = Gate("avro", folder=tmp_path, schemaFile="e.avsc", framing="none")
    found = {repr(value): verdicts(gate, avro_bytes(record(x=bare), {"x": value})) for value in values}
    assert {value: each for value, each in found.items() if len({*map(bool, each)}) > 1} == {}
    assert found[repr(values[0] if bare != "string" else values[2])] == [[], [], []]


def test_a_time_past_the_day_is_refused_as_a_number_too(tmp_path):
    (tmp_path / "e.avsc").write_text(json.dumps(record(x=logical("int", "time-millis"))))
    gate = Gate("avro", folder=tmp_path, schemaFile="e.avsc", framing="none")
    assert verdicts(gate, avro_bytes(record(x="int"), {"x": 999_999_999})) == [
        ["malformed"],
        *[["type x"]] * 2,
    ]


PROTO = """
syntax = "proto3";
import "buf/validate/validate.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/timestamp.proto";
import "google/type/date.proto";
import "google/type/timeofday.proto";
message Event {
  int64 count = 1 [(buf.validate.field).int64.lt = 100];
  float share = 2;
  State state = 3;
  State open_state = 4;
  google.protobuf.Timestamp at = 5;
  google.protobuf.Duration took = 6;
  google.type.Date day = 7;
  google.type.TimeOfDay clock = 8;
  oneof payer { string card = 9; string account = 10; }
  enum State { NEW = 0; PAID = 1; }
}
"""
FIELDS = {
    "count": [0, 99, 100, -(2**63)],
    "share": FLOATS,
    "state": [0, 1, 7],
    "open_state": [0, 7],
    "at": [{"seconds": 1, "nanos": 1}, {"seconds": 2**40}, {"nanos": -1}],
    "took": [{"seconds": -1, "nanos": -5}, {"seconds": 1, "nanos": -1}],
    "day": [{"year": 2030, "month": 1, "day": 31}, {"month": 2, "day": 29}, {"year": 2030, "month": 13}],
    "clock": [{"hours": 9}, {"hours": 24}, {"hours": 25}],
    "card": ["", "größe"],
}


@pytest.fixture
def protobuf(tmp_path):
    (tmp_path / "e.proto").write_text(PROTO)
    open_state = field("open_state", "string", customProperties=[{"property": "openEnum", "value": True}])
    return Gate("protobuf", folder=tmp_path, schemaFile="e.proto", framing="none", properties=[open_state])


def test_a_protobuf_message_is_valid_in_every_form_or_in_none(protobuf):
    validator, random, outcomes = protobuf.validator, Random(3), set()
    for _ in range(300):
        given = {name: random.choice(FIELDS[name]) for name in random.sample(sorted(FIELDS), 2)}
        payload = new_message(validator.schema.message_class, given).SerializeToString()
        plain = validator.schema.decode(payload)
        passes = {
            first_error(found) is None
            for found in (
                validator.check(payload, None, None, None),
                validator.check_plain(plain),
                validator.check_plain(parse_json(to_json(plain).encode())),
            )
        }
        assert len(passes) == 1, given
        outcomes |= passes
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("document", "found"),
    [
        ({"count": "99", "share": "0.5"}, []),
        ({"count": "100"}, ["expression count"]),
        ({"count": 100, "note": "a field that the schema lacks"}, ["expression count"]),
        ({"card": "a", "account": "b"}, ["type account"]),
    ],
)
def test_protobufs_own_json_is_judged_by_the_schemas_rules_too(protobuf, document, found):
    assert summary(protobuf.validator.check_plain(document)) == found
