"""Fields whose type in the contract is not quite the one that is written."""

import json
from base64 import b64encode
from datetime import UTC, datetime, time

import pytest

from gateway.errors import SchemaError
from gateway.keys.state import KeyStateStore, MemoryBudget
from tests.validation.harness import Gate, field, record, summary

MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
NEW_YEAR = datetime(2030, 1, 1, tzinfo=UTC)
BY_NEW_YEAR = {"maximum": "2030-01-01T00:00:00Z"}
UNAVAILABLE = "__debezium_unavailable_value"


@pytest.fixture
def with_file(tmp_path):
    def gate(expected, *writers, **contract):
        (tmp_path / "s.avsc").write_text(json.dumps(expected))
        return Gate("avro", *writers or [expected], folder=tmp_path, schemaFile="s.avsc", **contract)

    return gate


def plain(gate, document):
    return summary(gate.validator.check_plain(document))


def test_a_time_in_a_mixed_union_keeps_its_type(with_file):
    clock = {"type": "int", "logicalType": "time-millis"}
    rules = ['x == timestamp("2030-01-01T00:00:00Z")', 'y < duration("9h")']
    gate = with_file(record(x=["string", MILLIS], y=["string", clock]), rules=rules)
    assert gate({"x": NEW_YEAR, "y": time(8)}) == plain(gate, {"x": NEW_YEAR, "y": time(8)}) == []
    assert gate({"x": 5, "y": time(10)}) == ["expression"] * 2


def test_a_float_in_a_union_is_the_number_that_was_meant(with_file):
    gate = with_file(record(x=["int", "float"]), properties=[field("x", "number", {"maximum": 0.1})])
    assert (gate({"x": 0.1}), plain(gate, {"x": 0.1}), gate({"x": 0.11})) == ([], [], ["range x"])


@pytest.mark.parametrize(
    "written",
    [
        {"type": "long", "logicalType": "local-timestamp-millis"},
        {"type": "long", "connect.name": "io.debezium.time.Timestamp"},
    ],
    ids=["avro", "debezium"],
)
def test_a_wall_clock_is_in_the_fields_zone(with_file, written):
    gate = with_file(record(t=written), properties=[field("t", "timestamp", in_tokyo())])
    nine = int(NEW_YEAR.timestamp() + 9 * 3600) * 1000
    assert gate({"t": nine}) == plain(gate, {"t": nine}) == []
    assert gate({"t": nine + 1}) == plain(gate, {"t": nine + 1}) == ["range t"]


def test_text_without_an_offset_is_in_the_fields_zone_whatever_the_schema(with_file):
    gate = with_file(record(t=MILLIS), properties=[field("t", "timestamp", in_tokyo())])
    assert plain(gate, {"t": "2030-01-01T09:00:00"}) == []
    assert plain(gate, {"t": "2030-01-01T09:00:00Z"}) == ["range t"]


def in_tokyo():
    return BY_NEW_YEAR | {"defaultTimezone": "Asia/Tokyo"}


def test_a_writer_that_leaves_out_the_logical_type_has_the_schema_files(with_file):
    micros = record(t={"type": "long", "logicalType": "timestamp-micros"})
    for properties in ([], [field("t", "timestamp")]):
        gate = with_file(micros, record(t="long"), properties=properties, eventTime="t", maxClockSkew="1m")
        verdicts = [gate.violations(gate.encode({"t": t}), timestamp=0) for t in (60 * 10**6, 61 * 10**6)]
        assert list(map(summary, verdicts)) == [[], ["future t"]]


def test_bytes_for_the_schema_files_string_are_text(with_file):
    gate = with_file(record(x="string"), record(x="bytes"), rules=['x == "é"'])
    assert (gate({"x": "é".encode()}), gate({"x": b"\xff"})) == ([], ["type x"])


@pytest.mark.parametrize(
    ("written", "declared", "good", "bad"),
    [
        ("string", field("x", "number", {"maximum": 2}, physicalType="DECIMAL(9,2)"), "2.00", "2.01"),
        ("double", field("x", "timestamp", BY_NEW_YEAR, physicalType="seconds"), 1893456000.0, 1893456000.5),
        ("long", field("x", "date", {"maximum": "1970-01-01"}, physicalType="millis"), 5, 86_400_000),
        (MILLIS, field("x", "date", {"maximum": "1970-01-01"}), 86_399_999, 86_400_000),
        (MILLIS, field("x", "date", {"exclusiveMinimum": "1970-01-01"}), 86_400_000, 86_399_999),
        (
            "string",
            field("x", "date", BY_NEW_YEAR | {"format": "yyyy-MM-ddTHH:mm:ssZ"}),
            *("2030-01-01T00:00:00Z", "2030-01-01T00:00:01Z"),
        ),
    ],
)
def test_a_value_is_read_as_its_declared_type(written, declared, good, bad):
    gate = Gate("avro", record(x=written), properties=[declared])
    assert (gate({"x": good}), gate({"x": bad})) == ([], ["range x"])


def test_half_of_a_number_is_exact_also_where_it_is_written_as_an_int():
    properties = [field("x", "number"), field("y", "integer")]
    gate = Gate("avro", record(x="int", y="int"), properties=properties, rules=["x / 2 == 1.5", "y / 2 == 1"])
    assert gate({"x": 3, "y": 3}) == []


def test_a_number_that_is_written_as_a_long_neither_overflows_nor_rounds():
    rules = ["x * x > 9223372036854775807", "x - 0.5 < x", "string(x - 1) == '9223372036854775806'"]
    gate = Gate("avro", record(x="long"), properties=[field("x", "number")], rules=rules)
    assert gate({"x": 2**63 - 1}) == []
    assert len(gate({"x": 2})) == 2


def test_a_derivation_is_rounded_to_the_scale_of_the_physical_type():
    derivation = [{"property": "derivation", "value": "net * 0.19"}]
    tax = field("tax", "number", physicalType="DECIMAL(10, 2)", customProperties=derivation)
    gate = Gate("json", properties=[field("net", "number"), tax])
    assert (gate({"net": 10.05, "tax": 1.91}), gate({"net": 10.05, "tax": 1.9})) == ([], ["expression tax"])


def test_a_timestamp_of_thousands_of_digits_is_a_limit():
    gate = Gate("json", properties=[field("t", "timestamp")], eventTime="t", maxClockSkew="1m")
    assert summary(gate.violations(b'{"t": %s}' % (b"9" * 4299), timestamp=0)) == ["limit"]


@pytest.mark.parametrize(
    ("format", "schemas", "key", "declared"),
    [
        ("json", [], "1", field("", "integer", {"minimum": 5})),
        ("avro", [record(m={"type": "map", "values": "int"})], "1", field("", "integer", {"minimum": 5})),
        (
            *("protobuf", ['syntax = "proto3"; message M { map<int32, int32> m = 1; }'], 1),
            field("", "string", {"minLength": 5}),
        ),
    ],
)
def test_a_rule_for_keys_of_another_type_leaves_the_other_rules_running(format, schemas, key, declared):
    entries = {"key": declared, "value": field("", "integer", {"minimum": 1})}
    gate = Gate(format, *schemas, properties=[field("m", "map", map=entries)])
    assert (gate({"m": {key: 1}}), gate({"m": {key: 0}})) == ([], [f"range m[{json.dumps(key)}]"])


@pytest.mark.parametrize("logical_type", [None, "object"])
def test_a_map_is_checked_without_being_called_one(logical_type):
    entries = {"key": {"logicalType": "string"}, "value": {"logicalType": "integer"}}
    assert Gate("json", properties=[field("m", logical_type, map=entries)])({"m": {"a": "b"}}) == [
        'type m["a"]'
    ]


def test_a_secret_among_misplaced_properties_is_not_quoted():
    misplaced = field("x", "string", {"maxLength": 1}, properties=[field("pin", classification="pii")])
    gate = Gate("json", properties=[misplaced])
    [violation] = gate.violations(gate.encode({"x": '{"pin": 1234}'}))
    assert violation.message == "<classified> has more than 1 character"


def test_nothing_looks_into_encrypted_elements():
    element = field("", "object", tags=["encrypted"], properties=[field("a", "integer", required=True)])
    assert Gate("json", properties=[field("x", "array", items=element)])({"x": ["ciphertext"]}) == []


def test_one_branch_of_a_json_schema_does_not_type_anothers_members():
    branches = [{"properties": {name: {"type": "number"}}, "required": [name]} for name in "xy"]
    gate = Gate("json", {"anyOf": branches}, properties=[field("x")], rules=["x != 5"])
    assert (gate({"x": "text", "y": 1}), gate({"x": 5})) == ([], ["expression"])


def test_members_that_have_each_others_names_on_the_wire_are_both_kept():
    members = [field("a", "integer", physicalName="b"), field("b", "integer", physicalName="a")]
    gate = Gate("json", properties=[field("o", "object", {"minProperties": 2}, properties=members)])
    assert gate({"o": {"a": 1, "b": 2}}) == []


def test_a_nested_key_with_a_dot_in_its_name_is_unique():
    gate = Gate("json", properties=[field("o", "object", properties=[field("a.b", "integer", unique=True)])])
    key_state, value = KeyStateStore(gate.stream, MemoryBudget(10**6)), gate.encode({"o": {"a.b": 1}})
    verdicts = [summary(gate.validator.check(value, None, None, 0, offset, key_state)) for offset in (0, 1)]
    assert verdicts == [[], ["duplicate o.a.b"]]


@pytest.mark.parametrize(
    ("declared", "placeholder"),
    [
        (field("x", "object"), UNAVAILABLE),
        (field("x", "number", physicalType="NUMERIC"), UNAVAILABLE),
        (field("x", "object", properties=[field("a", required=True)]), {UNAVAILABLE: UNAVAILABLE}),
        (field("x", "string", {"maxLength": 3}), b64encode(UNAVAILABLE.encode()).decode()),
        (field("x", "array", items={"logicalType": "date"}), [UNAVAILABLE]),
        (field("x", "array", {"minItems": 2}), ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]),
    ],
)
def test_debeziums_placeholder_passes_for_any_type_of_column(declared, placeholder):
    gate = Gate("json", properties=[declared | {"required": True}], rules=["x != null"], envelope="debezium")
    assert (gate({"after": {"x": placeholder}}), gate({"after": {"x": True}})) == ([], ["type x"])


def test_connects_wrapper_around_a_tombstone_passes():
    assert Gate("json", envelope="debezium")({"schema": None, "payload": None}) == []


def nested(arrays, objects):
    declared, schema, value = field("x", "integer", {"minimum": 1}), "int", 0
    for _ in range(arrays):
        declared, value = field("x", "array", items=declared), [value]
        schema = ["null", {"type": "array", "items": schema}]
    for number in range(objects):
        declared, value = field("x", "object", properties=[declared]), {"x": value}
        schema = ["null", record(f"R{number}", x=schema)]
    return Gate("avro", record(x=schema), properties=[declared]), {"x": value}


def test_the_deepest_contract_that_lint_allows_runs():
    gate, value = nested(6, 25)
    assert gate(value) == ["range x" + ".x" * 25 + "[0]" * 6]


def test_a_contract_too_deep_to_compile_is_refused_with_that_cause():
    gate, value = nested(15, 0)
    with pytest.raises(SchemaError, match=r"cannot apply the contract to .* too many nested"):
        gate(value)
