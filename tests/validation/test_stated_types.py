"""Values whose type the writer's schema states, or whose encoding the contract declares."""

import json
from base64 import b64encode

import pytest

from tests.validation.harness import Gate, field, record, summary

CONNECT, TIME = "org.apache.kafka.connect.data.", "io.debezium.time."
NOON, NOON_MS = "2026-03-02T12:00:00Z", 1_772_452_800_000
PARTS = {"year": 2026, "month": 3, "day": 2, "hour": 14, "minute": 0, "second": 0, "offsetSeconds": 7200}
VARIABLE = "io.debezium.data.VariableScaleDecimal"

# The name, its parameters, a stored value, and what it means.
STATED = [
    (f"{CONNECT}Decimal", {"scale": "2"}, b"\x07\xcf", "number", 19.99),
    (f"{CONNECT}Decimal", {"scale": "-2"}, b"\xf4", "integer", -1200),
    (f"{CONNECT}Decimal", {"scale": "127"}, (15 * 10**126).to_bytes(54), "number", 1.5),
    (f"{CONNECT}Decimal", {"scale": "2046"}, (12 * 10**2048).to_bytes(852), "number", 1200),
    (VARIABLE, {}, {"scale": 3, "value": b"\x7d"}, "number", 0.125),
    (f"{CONNECT}Timestamp", {}, NOON_MS, "timestamp", NOON),
    (f"{CONNECT}Date", {}, 20_514, "date", NOON[:10]),
    (f"{TIME}MicroTimestamp", {}, NOON_MS * 1000, "timestamp", NOON),
    (f"{TIME}NanoTime", {}, 3600 * 10**9, "time", "01:00:00"),
    (f"{TIME}ZonedTimestamp", {}, "2026-03-02T13:00:00+01:00", "timestamp", NOON),
    (f"{TIME}ZonedTime", {}, "12:00:00Z", "time", "12:00:00"),
    (f"{TIME}IsoDate", {}, "2026-03-02Z", "date", NOON[:10]),
    (f"{TIME}StructuredZonedTimestamp", {}, PARTS, "timestamp", NOON),
]


def as_json(value):
    if isinstance(value, dict):
        return {name: as_json(each) for name, each in value.items()}
    return b64encode(value).decode() if isinstance(value, bytes) else value


def described(value, types, struct):
    return (
        struct({name: described(each, types, struct) for name, each in value.items()})
        if isinstance(value, dict)
        else {"type": types[type(value)]}
    )


def inline(name, parameters, value, **rules):
    def struct(members):
        return {"type": "struct", "fields": [each | {"field": key} for key, each in members.items()]}

    own = described(value, {bytes: "bytes", int: "int64", str: "string"}, struct)
    schema = struct({"x": own | {"name": name, "parameters": parameters}})
    return Gate("json", envelope="connect", **rules)({"schema": schema, "payload": {"x": as_json(value)}})


def avro(name, parameters, value, **rules):
    own = described(
        value, {bytes: "bytes", int: "long", str: "string"}, lambda members: record(name, **members)
    )
    return Gate("avro", record(x=own | {"connect.name": name, "connect.parameters": parameters}), **rules)(
        {"x": value}
    )


def json_schema(name, parameters, value, **rules):
    def struct(members):
        return {"type": "object", "properties": members}

    own = described(value, {bytes: "string", int: "integer", str: "string"}, struct)
    schema = struct({"x": own | {"title": name, "connect.parameters": parameters}})
    return Gate("json", schema, **rules)({"x": as_json(value)})


@pytest.mark.parametrize("judge", [inline, avro, json_schema])
@pytest.mark.parametrize(
    ("name", "parameters", "stored", "kind", "meant"), STATED, ids=[each[0][-20:] for each in STATED]
)
def test_a_stated_type_is_read_with_nothing_declared(judge, name, parameters, stored, kind, meant):
    def found(**bounds):
        return judge(name, parameters, stored, properties=[field("x", kind, bounds, required=True)])

    assert found(minimum=meant, maximum=meant) == []
    assert found(exclusiveMinimum=meant) == ["range x"]


def test_protobuf_has_debeziums_structs_by_their_short_names():
    text = 'syntax = "proto3"; message M { VariableScaleDecimal x = 1; message VariableScaleDecimal {'
    gate = Gate(
        "protobuf",
        f"{text} int32 scale = 1; bytes value = 2; }} }}",
        properties=[field("x", "number", {"maximum": 1.25})],
    )
    assert [gate({"x": {"scale": 2, "value": bytes([cents])}}) for cents in (125, 126)] == [[], ["range x"]]


@pytest.mark.parametrize(
    ("stored", "found"),
    [(b"\x04\x04\xd2\x04", []), (b"\x02\xfb\x02", ["range x"]), (b"\x04\x04", ["type x"])],
)
def test_avros_big_decimal_is_a_number(stored, found):
    schema = record(x={"type": "bytes", "logicalType": "big-decimal"})
    gate = Gate("avro", schema, properties=[field("x", "number", {"minimum": 12.34, "maximum": 12.34})])
    assert gate.raw(bytes([2 * len(stored)]) + stored) == found


@pytest.mark.parametrize("judge", [inline, avro, json_schema])
def test_json_in_a_string_is_what_the_contract_calls_it(judge):
    def found(text, declared, rules=()):
        return judge("io.debezium.data.Json", {}, text, properties=[declared], rules=rules)

    nested = field("x", "object", required=True, properties=[field("n", "integer", {"minimum": 1})])
    assert [found(text, nested) for text in ('{"n": 1}', '{"n": 0}', "null", "[]", "{")] == [
        [],
        ["range x.n"],
        [],
        ["type x"],
        ["type x"],
    ]
    assert found('{"n": 0}', field("x", "string", {"pattern": "^[{]"})) == []
    assert found('{"n": 0}', field("x"), ["x.n > 0"]) == ["expression"]


@pytest.mark.parametrize("judge", [inline, avro])
def test_a_time_is_not_read_as_another_kind_and_a_local_one_is_in_the_contracts_zone(judge):
    assert judge(f"{TIME}Date", {}, 1, properties=[field("x", "timestamp")]) == ["type x"]
    options = {
        "defaultTimezone": "Asia/Tokyo",
        "minimum": "2026-03-02T03:00:00Z",
        "maximum": "2026-03-02T03:00:00Z",
    }
    assert judge(f"{TIME}Timestamp", {}, NOON_MS, properties=[field("x", "timestamp", options)]) == []


def test_a_map_whose_keys_are_numbers_comes_as_pairs():
    pairs = {"field": "x", "type": "map", "keys": {"type": "int32"}, "values": {"type": "int32"}}
    declared = field("x", "map", map={"key": {"logicalType": "string"}, "value": {"logicalType": "integer"}})
    gate = Gate("json", envelope="connect", properties=[declared], rules=['x["1"] > 0'])
    schema = {"type": "struct", "fields": [pairs]}
    found = [gate({"schema": schema, "payload": {"x": value}}) for value in ([[1, 2]], [[1, 0]], [1])]
    assert found == [[], ["expression"], ["type x"]]


@pytest.mark.parametrize(
    ("value", "kind", "bounds", "found"),
    [
        ("NaN", "number", {}, []),
        ("NAN", "number", {"maximum": 1}, ["range x"]),
        ("Infinity", "number", {"minimum": 0}, []),
        ("Infinity", "number", {"maximum": 1}, ["range x"]),
        ("-Infinity", "number", {"minimum": 0}, ["range x"]),
        ("12", "number", {}, ["type x"]),
        ({"scale": 2, "value": "BNI="}, "number", {"maximum": 12}, ["range x"]),
        ({"$numberLong": "13"}, "integer", {"maximum": 12}, ["range x"]),
        ({"$date": NOON_MS}, "timestamp", {"minimum": NOON}, []),
        ({"$oid": "65f0"}, "string", {"maxLength": 4}, []),
        ("infinity", "timestamp", {"minimum": NOON}, []),
        ("infinity", "timestamp", {"maximum": NOON}, ["range x"]),
        ("+10000-01-01T00:00:00Z", "timestamp", {"minimum": "9999-12-31T23:59:59Z"}, []),
        ("+10000-02-30T00:00:00Z", "timestamp", {}, ["type x"]),
    ],
)
def test_what_a_database_holds_passes_unless_a_bound_excludes_it(value, kind, bounds, found):
    declared = [field("x", kind, bounds, required=True)]
    gate = Gate("json", properties=declared, envelope="debezium", rules=["x == x"])
    assert gate({"op": "c", "after": {"x": value}}) == found
    assert Gate("json", properties=declared)({"x": value}) == ["type x"]


def test_a_placeholder_is_no_decimal():
    declared = field("x", "number", {"maximum": 1}, physicalType="NUMERIC(12,2)", required=True)
    gate = Gate("json", properties=[declared], envelope="debezium-flat", decimals="base64")
    assert gate({"x": b64encode(b"__debezium_unavailable_value").decode()}) == []


DECLARED = [
    ({"decimals": "base64"}, field("x", "number", physicalType="NUMERIC(12,2)"), '"B88="', 19.99),
    ({"times": "jackson"}, field("x", "date"), "[2026,3,2]", NOON[:10]),
    ({"times": "jackson"}, field("x", "timestamp"), "[2026,3,2,12,0]", NOON),
    ({"times": "jackson"}, field("x", "timestamp"), "[2026,3,2,12,0,1,500000000]", "2026-03-02T12:00:01.5Z"),
    ({"times": "jackson"}, field("x", "timestamp"), "1772452800.000000000", NOON),
    ({"times": "jackson"}, field("x", "time"), '[17,30,"+02:00"]', "17:30:00"),
]


@pytest.mark.parametrize(("settings", "declared", "text", "meant"), DECLARED)
def test_an_encoding_is_read_only_where_it_is_declared_and_the_reason_names_its_key(
    settings, declared, text, meant
):
    exact, value = (
        [declared | {"logicalTypeOptions": {"minimum": meant, "maximum": meant}}],
        f'{{"x": {text}}}'.encode(),
    )
    assert Gate("json", properties=exact, **settings).violations(value) == []
    [violation] = Gate("json", properties=exact).violations(value)
    [(key, setting)] = settings.items()
    assert f"`{key}: {setting}`" in violation.message


@pytest.mark.parametrize(("settings", "declared", "text", "meant"), DECLARED[:-1])
def test_init_finds_the_encoding(cli, tmp_path, settings, declared, text, meant):
    (tmp_path / "r.jsonl").write_text(f'{{"x": {text}}}')
    assert cli("init", "--from", tmp_path / "r.jsonl", "-o", tmp_path / "c.yaml").status == 0
    [(key, setting)], made = settings.items(), (tmp_path / "c.yaml").read_text()
    assert f"{key}: {setting}" in made and f"logicalType: {declared['logicalType']}" in made
    assert cli("validate", tmp_path / "c.yaml", tmp_path / "r.jsonl").status == 0


@pytest.mark.parametrize("value", [[2026, 2, 30], [2026, 3], [2026, 3, 2, 12, 0], [2026, 3, True], []])
def test_what_jackson_would_not_write_is_no_date(value):
    assert Gate("json", properties=[field("x", "date")], times="jackson")({"x": value}) == ["type x"]


@pytest.mark.parametrize("schemas", [(), (record(x="string"),)], ids=["json", "avro"])
def test_a_physical_type_of_json_lets_an_array_be_in_a_string(schemas):
    declared, format = field("x", "array", {"maxItems": 1}), "avro" if schemas else "json"
    gate = Gate(format, *schemas, properties=[declared | {"physicalType": "jsonb"}])
    assert [gate({"x": json.dumps(items)}) for items in ([1], [1, 2])] == [[], ["length x"]]
    strict = Gate(format, *schemas, properties=[declared])
    assert summary(strict.violations(strict.encode({"x": "[1]"}))) == ["type x"]
