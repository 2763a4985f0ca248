import io
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random

import fastavro
import pytest
from google.protobuf import text_format

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.codec import SCHEMALESS
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError
from gateway.formats.schemas import parse_schema, read_schema_file, survives_json
from gateway.formats.source import Format, SchemaSource
from tests.support.environment import corpus
from tests.support.fastavro_schemas import for_fastavro
from tests.support.samples import avro_sample, fill_protobuf


def avro(kind):
    document = {"type": "record", "name": "R", "fields": [{"name": "x", "type": kind}]}
    return parse_schema(SchemaSource(Format.AVRO, json.dumps(document), "test"))


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def by_fastavro(schema, value):
    written = io.BytesIO()
    fastavro.schemaless_writer(written, for_fastavro(schema), value)
    return written.getvalue()


def through_json(schema, payload):
    return schema.encode(parse_json(to_json(schema.decode(payload)).encode()))


MONEY = logical("bytes", "decimal", precision=40, scale=2)
FIXED_MONEY = logical("fixed", "decimal", name="F", size=8, precision=18, scale=2)
NOON = datetime(2026, 3, 2, 12, 0, 0, 250000, UTC)
A = {"type": "record", "name": "A", "fields": [{"name": "a", "type": "int"}]}
B = {"type": "record", "name": "B", "fields": [{"name": "b", "type": "int"}]}


AVRO_VALUES = [
    ("long", -(2**63), "-9223372036854775808"),
    ("float", 0.1, "0.1"),
    ("double", float("-inf"), '"-Infinity"'),
    ("string", "é\x1b\n", r'"\u00e9\u001b\n"'),
    ("bytes", b"\xff\x00", '"/wA="'),
    (MONEY, Decimal("12345678901234567890123456789012345.10"), "12345678901234567890123456789012345.10"),
    (FIXED_MONEY, Decimal("-1.29"), "-1.29"),
    (logical("long", "timestamp-millis"), NOON, '"2026-03-02T12:00:00.25Z"'),
    (logical("long", "local-timestamp-micros"), NOON.replace(tzinfo=None), '"2026-03-02T12:00:00.25"'),
    (logical("long", "timestamp-millis"), 2**62, str(2**62)),
    (logical("int", "date"), date(1969, 12, 31), '"1969-12-31"'),
    (logical("int", "time-millis"), time(0, 0), '"00:00:00"'),
    ({"type": "enum", "name": "E", "symbols": ["P", "Q"]}, "Q", '"Q"'),
    ({"type": "map", "values": {"type": "array", "items": "boolean"}}, {"k": [True]}, '{"k": [true]}'),
    (["null", "int", "string"], None, "null"),
    (["bytes", "string"], "abcd", '"abcd"'),
    (["int", "boolean"], True, "true"),
    (["float", "double"], 0.123456789012, "0.123456789012"),
    ([A, B], {"b": 1}, '{"b": 1}'),
]


@pytest.mark.parametrize(("kind", "value", "text"), AVRO_VALUES)
def test_avro_value_is_read_shown_and_written_as_fastavro_writes_it(kind, value, text):
    schema = avro(kind)
    payload = by_fastavro(schema, {"x": value})

    assert schema.decode(payload) == {"x": value}
    assert to_json({"x": value}) == f'{{"x": {text}}}'
    assert schema.encode({"x": value}) == through_json(schema, payload) == payload


def test_uuid_that_is_none_can_still_be_read():
    assert avro(logical("string", "uuid")).decode(b"\x04no") == {"x": "no"}


def test_nanoseconds_are_kept_as_text():
    schema = avro(logical("long", "timestamp-nanos"))
    payload = by_fastavro(avro("long"), {"x": 1})
    assert schema.decode(payload) == {"x": "1970-01-01T00:00:00.000000001Z"}
    assert survives_json(schema, payload)


def test_real_avro_schemas_keep_their_values():
    random = Random(1)
    for path in sorted((corpus("realworld") / "avro").glob("*.avsc")):
        schema = read_schema_file(path, Format.AVRO)
        for _ in range(20):
            payload = by_fastavro(schema, avro_sample(schema.shape, random))
            again = schema.encode(schema.decode(payload))
            read = [
                fastavro.schemaless_reader(io.BytesIO(each), for_fastavro(schema))
                for each in (payload, again)
            ]
            assert read[0] == read[1], path.name


def test_top_level_bytes_has_a_length_only_without_a_schema_id():
    schema = parse_schema(SchemaSource(Format.AVRO, '"bytes"', "test"))
    assert schema.unsized().decode(b"ab") == schema.decode(b"\x04ab") == b"ab"
    assert (schema.unsized().encode(b"ab"), schema.encode(b"ab")) == (b"ab", b"\x04ab")


@pytest.mark.parametrize(
    ("kind", "payload", "raised"),
    [
        ("double", b"\x00", MalformedError),
        ("int", b"\x00\x00", MalformedError),
        ("string", b"\x02\xff", MalformedError),
        (["null", "int"], b"\x01", MalformedError),
        ({"type": "array", "items": "null"}, b"\xfe\xff\xff\xff\xff\x7f\x00", LimitError),
        (["null", "R"], b"\x02" * 5000 + b"\x00", LimitError),
        (MONEY, b"\x80\x80\x02" + b"\x01" * 16384, LimitError),
    ],
    ids=["short", "long", "not utf-8", "bad index", "endless array", "deep", "wide decimal"],
)
def test_bad_avro_bytes_are_refused(kind, payload, raised):
    with pytest.raises(raised):
        avro(kind).decode(payload)


@pytest.mark.parametrize(
    ("kind", "record", "message"),
    [
        ("int", {"x": 2**31}, "x: it is not a valid int"),
        ("int", {"x": True}, "x: it is not a valid int"),
        ("float", {"x": Decimal("1e60")}, "x: it is not a valid float"),
        ("int", {}, "x: it is missing"),
        (["null", "int"], {"X": 1}, 'there is no field "X"; did you mean "x"?'),
        (MONEY, {"x": "1.005"}, "x: it is not a valid decimal(40,2): it has too many digits"),
        (MONEY, {"x": "1e999999999"}, "x: it is not a valid decimal(40,2)"),
        ("bytes", {"x": "a secret"}, "x: it is not a valid bytes; write bytes in base64"),
        (["null", {"type": "array", "items": A}], {"x": [{"a": "1"}]}, "x[0].a: it is not a valid int"),
        (
            logical("long", "timestamp-millis"),
            {"x": "2026-03-02T12:00:00.0001Z"},
            "x: it is not a valid timestamp-millis: it is too precise",
        ),
    ],
)
def test_value_that_does_not_fit_is_named_and_never_rounded(kind, record, message):
    with pytest.raises(UnfitError) as caught:
        avro(kind).encode(record)
    assert str(caught.value) == message


def test_union_whose_branches_look_alike_does_not_survive_json():
    schema = avro(["string", "bytes"])
    assert survives_json(schema, by_fastavro(schema, {"x": "abcd"}))
    assert not survives_json(schema, by_fastavro(schema, {"x": b"abc"}))


EVERYTHING = """
syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/date.proto";
import "google/type/timeofday.proto";
import "confluent/type/decimal.proto";
message M {
  enum Colour { NONE = 0; RED = 1; }
  uint64 big_count = 1;
  optional float ratio = 2;
  repeated Colour colours = 3;
  map<int32, M> children = 4;
  map<bool, bytes> flags = 5;
  oneof choice { string text = 6; M inner = 7; }
  google.protobuf.Timestamp at = 8;
  google.protobuf.Duration took = 9;
  google.protobuf.Struct extra = 10;
  google.protobuf.Int32Value wrapped = 11;
  google.type.Date day = 12;
  google.type.TimeOfDay clock = 13;
  confluent.type.Decimal price = 14;
}
"""


@pytest.fixture(scope="module")
def proto():
    return parse_schema(SchemaSource(Format.PROTOBUF, EVERYTHING, "test"))


PROTOBUF_VALUES = [
    ("", "big_count", 0),
    ("", "ratio", None),
    ("big_count: 18446744073709551615", "big_count", 2**64 - 1),
    ("ratio: 0", "ratio", 0.0),
    ("ratio: 0.1", "ratio", 0.1),
    ("colours: [RED, 7]", "colours", ["RED", 7]),
    (r'flags {key: true value: "\377"}', "flags", {True: b"\xff"}),
    ('children {key: -1 value {inner {}}} text: ""', "text", ""),
    ("at {seconds: 1772452800 nanos: 250000000}", "at", NOON),
    ("at {seconds: -1 nanos: 1}", "at", "1969-12-31T23:59:59.000000001Z"),
    ("at {nanos: -1}", "at", {"seconds": 0, "nanos": -1}),
    ("took {seconds: -1 nanos: -500000000}", "took", timedelta(seconds=-1.5)),
    ("took {seconds: 10}", "took", timedelta(seconds=10)),
    ('extra {fields {key: "a" value {number_value: 1.5}}}', "extra", {"a": 1.5}),
    ("wrapped {}", "wrapped", 0),
    ("day {year: 2026 month: 3 day: 2}", "day", date(2026, 3, 2)),
    ("day {month: 2 day: 29}", "day", {"year": 0, "month": 2, "day": 29}),
    ("clock {hours: 13 minutes: 5}", "clock", time(13, 5)),
    (r'price {value: "\377\177" precision: 3 scale: 2}', "price", Decimal("-1.29")),
]


@pytest.mark.parametrize(("written", "name", "value"), PROTOBUF_VALUES)
def test_protobuf_value_is_read_and_written_again(proto, written, name, value):
    message = text_format.Parse(written, proto.message_class())
    payload = message.SerializeToString()

    assert proto.decode(payload)[name] == value
    assert proto.message_class.FromString(proto.encode(proto.decode(payload))) == message
    assert survives_json(proto, payload)


def test_real_protobuf_schemas_survive_json():
    random = Random(1)
    for path in sorted(corpus("realworld").glob("proto/*/*.proto")):
        schema = read_schema_file(path, Format.PROTOBUF)
        for _ in range(20):
            assert survives_json(schema, fill_protobuf(schema.message_class(), random).SerializeToString())


def test_protobuf_field_may_have_its_json_name(proto):
    assert proto.encode({"bigCount": 1}) == b"\x08\x01"


def test_two_fields_of_a_oneof_are_refused(proto):
    with pytest.raises(UnfitError, match="inner: only one of it and text may be set"):
        proto.encode({"text": "a", "inner": {}})


def test_protobuf_extension_does_not_survive_json():
    text = 'syntax = "proto2"; message M { optional int32 a = 1; extensions 2 to 9; }'
    schema = parse_schema(SchemaSource(Format.PROTOBUF, text, "test"))
    assert survives_json(schema, b"\x08\x01")
    assert not survives_json(schema, b"\x08\x01\x10\x01")


def test_json_numbers_stay_as_written():
    payload = b'{"a": [0.10, 1E+400, 123456789012345678901234567890]}'
    assert SCHEMALESS.encode(SCHEMALESS.decode(payload)) == payload


def test_validate_reads_the_json_of_real_schemas(cli, tmp_path):
    random, folder = Random(2), corpus("realworld")
    for path in sorted([*folder.glob("avro/*.avsc"), *folder.glob("proto/*/*.proto")]):
        if path.suffix == ".avsc":
            schema = read_schema_file(path, Format.AVRO)
            payloads = [by_fastavro(schema, avro_sample(schema.shape, random)) for _ in range(20)]
        else:
            schema = read_schema_file(path, Format.PROTOBUF)
            payloads = [fill_protobuf(schema.message_class(), random).SerializeToString() for _ in range(20)]
        assert validated(cli, tmp_path, path, [schema.decode(payload) for payload in payloads]) == []


def validated(cli, folder, schema_file, records):
    """What `gateway validate` finds in the JSON of these records."""
    stream = {"property": "stream", "value": {"schemaFile": str(schema_file)}}
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "t", "version": "1.0.0", "status": "active"}
    (folder / "t.yaml").write_text(
        json.dumps(head | {"schema": [{"name": "t", "customProperties": [stream]}]})
    )
    (folder / "t.jsonl").write_text("".join(to_json(record) + "\n" for record in records))
    result = cli("validate", folder / "t.yaml", folder / "t.jsonl", "--format", "json")
    assert result.json_lines[-1]["summary"]["records"] == len(records), result.err
    return result.json_lines[:-1]


def test_validate_reads_the_json_of_every_avro_value(cli, tmp_path):
    fields = [{"name": f"f{index}", "type": kind} for index, (kind, _, _) in enumerate(AVRO_VALUES)]
    (tmp_path / "t.avsc").write_text(json.dumps({"type": "record", "name": "R", "fields": fields}))
    record = {f"f{index}": value for index, (_, value, _) in enumerate(AVRO_VALUES)}
    assert validated(cli, tmp_path, tmp_path / "t.avsc", [record]) == []


def test_validate_reads_the_json_of_protobuf_values(cli, tmp_path, proto):
    (tmp_path / "t.proto").write_text(EVERYTHING)
    invalid = ("at {nanos: -1}", "colours: [RED, 7]")
    messages = [
        text_format.Parse(written, proto.message_class())
        for written, _, _ in PROTOBUF_VALUES
        if written not in invalid
    ]
    records = [proto.decode(message.SerializeToString()) for message in messages]
    assert validated(cli, tmp_path, tmp_path / "t.proto", records) == []
