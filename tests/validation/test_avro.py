import io
import json
import random
from datetime import date, datetime, time
from uuid import UUID

import fastavro
import pytest

from gateway.binding.record import RecordBinding
from gateway.codegen.scope import Scope
from gateway.contract.model import Stream
from gateway.errors import Place, SchemaError
from gateway.formats import times
from gateway.formats.schemas import parse_schema, read_schema_file
from gateway.formats.source import Format
from gateway.validation.python.readers.avro import AvroReader
from gateway.validation.python.readers.binary import Unbound
from tests.support.fastavro_schemas import for_fastavro
from tests.validation.harness import Gate, avro_bytes, field, one_of, prefix, record, source
from tests.validation.random_schemas import RandomAvro, mutate

DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
INTS = {"type": "array", "items": "int"}
COLOUR = {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]}


def decoder(schema):
    """The generated reader, asked to build everything."""
    stream = Stream(name="", place=Place("contract"), topic="", raw_topic="", dead_letter_topic="")
    scope = Scope(RecordBinding(stream, None, None))
    scope.code.add("p, size = 0, len(data)")
    AvroReader(scope, scope.code).payload(parse_schema(source("avro", schema)).shape, Unbound.BUILD)
    scope.code.add("return root")
    return scope.code.define("decode", "data")


def as_rules_see(value):
    if isinstance(value, dict):
        return {key: as_rules_see(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_rules_see, value))
    converters = {datetime: times.from_datetime, date: times.from_date, time: times.from_time, UUID: str}
    return converters.get(type(value), lambda same: same)(value)


@pytest.mark.parametrize("batch", range(4))
def test_random_records_decode_as_fastavro_decodes_them(batch):
    for seed in range(batch * 50, batch * 50 + 50):
        maker = RandomAvro(random.Random(seed))
        schema = maker.record()
        decode, gate, parsed = decoder(schema), Gate("avro", schema), fastavro.parse_schema(schema)
        for _ in range(10):
            payload = avro_bytes(parsed, maker.value(schema))
            expected = fastavro.schemaless_reader(io.BytesIO(payload), parsed)
            assert decode(payload) == as_rules_see(expected), seed
            assert gate.raw(payload) == [], seed


def test_damaged_records_get_a_verdict_and_those_that_pass_are_whole_to_fastavro():
    verdicts = []
    for seed in range(100):
        maker = RandomAvro(random.Random(seed))
        schema = maker.record()
        gate, parsed = Gate("avro", schema, limits={"items": 5000}), fastavro.parse_schema(schema)
        plain = fastavro.parse_schema(json.loads(json.dumps(schema).replace("logicalType", "was")))
        valid = avro_bytes(parsed, maker.value(schema))
        for _ in range(100):
            payload = mutate(maker.random, valid)
            verdicts.append(tuple(gate.raw(payload)))
            if not verdicts[-1]:
                buffer = io.BytesIO(payload)
                fastavro.schemaless_reader(buffer, plain)
                assert buffer.tell() == len(payload), seed
    assert {(), ("malformed",)} <= set(verdicts) <= {(), ("malformed",), ("limit",)}


@pytest.mark.parametrize(
    ("kind", "payload", "reason"),
    [
        ("int", "02 00", "goes on after its last value, at byte 6"),
        ("int", "", "ends in the middle"),
        ("double", "00 00", "ends in the middle"),
        ("string", "06 61", "ends in the middle"),
        ("string", "01", "length is negative"),
        ("string", "04 61 ff", "not valid UTF-8, at byte 7"),
        (COLOUR, "01", "an enum has 2 choices"),
        (COLOUR, "04", "an enum has 2 choices"),
        (["null", "int"], "01 02", "a union has 2 choices"),
        (["null", "int"], "04", "a union has 2 choices"),
        ("int", "80 80 80 80 80 40", "too long for 32 bits"),
        ("int", "80 80 80 80 10", "too large for 32 bits"),
        ("long", "80 00", "padded"),
        ("long", "ff ff ff ff ff ff ff ff ff ff 01", "too long for 64 bits"),
        ("long", "ff ff ff ff ff ff ff ff ff 02", "too large for 64 bits"),
        (MILLIS, "80 80 80 80 80 00", "padded"),
        ("boolean", "07", "neither 0 nor 1"),
        (DECIMAL, "04 27 10", "more than its 4 digits"),
        (DECIMAL, "04 d8 f0", "more than its 4 digits"),
        (DECIMAL, "00", "has no bytes"),
        (DECIMAL, "80 b5 18" + "7f" * 200_000, "more than its 4 digits"),
        (INTS, "03 02 02 04 00", "not the size that it claims"),
        (INTS, "fe ff ff ff ff 01 00", "more items than the record has bytes"),
        ({"type": "string", "logicalType": "uuid"}, "02 61", "not a UUID"),
        ({"type": "int", "logicalType": "time-millis"}, "01", "not within a day"),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.parametrize("read", [True, False], ids=["read", "skipped"])
def test_bytes_that_fastavro_might_accept_are_malformed(kind, payload, reason, read):
    gate = Gate("avro", record(x=kind), properties=[field("x")], rules=["x == x"] if read else [])
    (violation,) = gate.violations(prefix() + bytes.fromhex(payload))
    assert violation.code == "malformed"
    assert reason in violation.message


def test_a_negative_block_count_is_legal():
    assert decoder(INTS)(bytes.fromhex("03 04 02 04 00")) == [1, 2]


@pytest.mark.parametrize(
    ("schema", "payload"),
    [
        ("bytes", b"\xffno length"),
        ("bytes", b""),
        (record(), b""),
        ("string", b"\x02a"),
        (["null", "int"], b"\0"),
    ],
)
def test_a_root_need_not_be_a_record_with_fields(schema, payload):
    assert Gate("avro", schema).raw(payload) == []


def test_rules_apply_to_each_record_type_of_a_root_union():
    roots = [record("Paid", id="string", total="long"), record("Sent", id="string"), "null", "int"]
    properties = [field("id", "string", {"minLength": 2}), field("total", "integer", {"minimum": 0})]
    gate = Gate("avro", roots, properties=properties)
    assert gate(("Paid", {"id": "ab", "total": 1})) == []
    assert gate(("Sent", {"id": "ab"})) == []
    assert gate(("Paid", {"id": "a", "total": -1})) == ["length id", "range total"]
    assert gate(("Sent", {"id": "a"})) == ["length id"]
    assert gate(None) == gate(7) == ["type"]


def test_only_the_union_branches_of_another_type_fail():
    gate = Gate(
        "avro",
        record(x=["null", "int", "double", "string"]),
        properties=[field("x", "number", {"minimum": 0.1})],
    )
    assert [gate({"x": x}) for x in (None, 1, 0.1, 0.09, "1")] == [[], [], [], ["range x"], ["type x"]]


def test_references_can_form_a_diamond():
    money = source("avro", record("shop.Money", cents="long"))
    left, right = (
        source("avro", record(name, money="shop.Money"), references={"shop.Money": money})
        for name in ("L", "R")
    )
    root = source("avro", record(left="L", right="R"), references={"L": left, "R": right})
    cents = field("money", "object", properties=[field("cents", "integer", {"minimum": 0})])
    gate = Gate("avro", root, properties=[field("right", "object", properties=[cents])])
    assert gate({"left": {"money": {"cents": -1}}, "right": {"money": {"cents": 1}}}) == []
    assert gate({"left": {"money": {"cents": 1}}, "right": {"money": {"cents": -1}}}) == [
        "range right.money.cents"
    ]


def test_a_type_that_is_used_everywhere_compiles_to_little_code():
    schema = record("T0", x="boolean")
    for level in range(1, 40):
        schema = record(f"T{level}", a=["null", schema], b=["null", f"T{level - 1}"])
    assert Gate("avro", schema).raw(b"\x02\x00\x00\x00") == []


def test_deeply_nested_arrays_compile():
    schema, value = "int", 1
    for _ in range(40):
        schema, value = {"type": "array", "items": schema}, [value]
    assert decoder(schema)(avro_bytes(schema, value)) == value


HOSTILE = ['"; raise SystemExit #', "a\nb", "'''", "{x}", "\\", "__import__('os')", "é.ü", "found", "%s"]


@pytest.mark.parametrize("text", HOSTILE)
def test_names_and_symbols_stay_text(text):
    symbols = {"type": "enum", "name": "E", "symbols": [text, text + "2"]}
    inner = {"type": "array", "items": record("Inner", **{text: symbols})}
    listed = field(text, "string", required=True, quality=one_of(text))
    items = {"logicalType": "object", "properties": [listed]}
    gate = Gate("avro", record(**{text: inner}), properties=[field(text, "array", items=items)])
    assert gate.raw(b"\x02\x00\x00") == []
    assert gate.raw(b"\x02\x02\x00") == [f"enum {text}[0].{text}"]
    assert Gate("json", properties=[listed])({text: "other"}) == [f"enum {text}"]


def test_a_schema_file_finds_names_beside_it_and_takes_comments(tmp_path):
    (tmp_path / "money.avsc").write_text(json.dumps(record("shop.Money", cents="long")))
    (tmp_path / "broken.avsc").write_text("{")
    (tmp_path / "order.avsc").write_text("// an order\n" + json.dumps(record("shop.Order", total="Money")))
    schema = read_schema_file(tmp_path / "order.avsc", Format.AVRO)
    assert list(schema.shape.members["total"].shape.members) == ["cents"]
    assert avro_bytes(for_fastavro(schema), {"total": {"cents": 1}}) == b"\x02"


def test_a_misspelt_type_is_refused_with_its_line(tmp_path):
    (tmp_path / "a.avsc").write_text(
        '{"type": "record", "name": "A", "fields": [\n{"name": "x", "type": "strng"}]}'
    )
    with pytest.raises(
        SchemaError, match=r'a\.avsc:2: the type "strng" is not defined; did you mean "string"'
    ):
        read_schema_file(tmp_path / "a.avsc", Format.AVRO)
