from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from gateway.values.patterns import compile_pattern
from tests.validation.harness import Gate, field, one_of, record

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}


def verdicts(gate, values):
    return [" ".join(each.split()[0] for each in gate({"x": value})) for value in values]


@pytest.mark.parametrize(
    ("kind", "options", "good", "bad", "code"),
    [
        ("string", None, ["", "a"], [1, True, [], {}], "type"),
        ("integer", None, [0, 1.0, 10**30], [1.5, "1", True], "type"),
        ("number", None, [0, 1.5], ["1.5", False], "type"),
        ("boolean", None, [True, False], [0, "true"], "type"),
        ("array", None, [[], [1]], [{}, "a"], "type"),
        ("object", None, [{}], [[], "a"], "type"),
        (
            "date",
            None,
            ["2024-02-29", 19000],
            ["2023-02-29", "2024-1-1", "20240101", "٢٠٢٤-٠١-٠١", True],
            "type",
        ),
        ("time", None, ["09:30:00", "23:59:60.5Z"], ["9:30", "24:00:01"], "type"),
        (
            "timestamp",
            None,
            ["2024-01-01T00:00:00Z", "2024-01-01 00:00:00", 17e11],
            ["2024-01-01", "now"],
            "type",
        ),
        ("string", {"minLength": 2, "maxLength": 3}, ["ab", "🙂🙂🙂"], ["a", "abcd"], "length"),
        ("string", {"pattern": r"^\d+$"}, ["12"], ["12\n", "١٢", ""], "pattern"),
        ("string", {"pattern": "b"}, ["abc"], ["ac"], "pattern"),
        ("string", {"format": "email"}, ["a.b+c@example.com"], ["a", "a@"], "format"),
        ("string", {"format": "uuid"}, ["123e4567-e89b-12d3-a456-426614174000"], ["123"], "format"),
        ("string", {"format": "uri"}, ["https://example.com/a?b"], ["/a", "a b"], "format"),
        ("string", {"format": "hostname"}, ["example.com"], ["-a", "a b"], "format"),
        ("string", {"format": "ipv4"}, ["192.0.2.1"], ["192.0.2.256"], "format"),
        ("string", {"format": "ipv6"}, ["2001:db8::1"], ["192.0.2.1"], "format"),
        ("string", {"format": "byte"}, ["YQ==", ""], ["YQ", "é"], "format"),
        ("integer", {"format": "u8"}, [0, 255], [-1, 256], "format"),
        ("number", {"format": "f32"}, [1e38], [1e39], "format"),
        ("integer", {"minimum": 1, "maximum": 3}, [1, 3], [0, 4], "range"),
        ("number", {"exclusiveMinimum": 0, "exclusiveMaximum": 0.3}, [0.1, 0.29999], [0, 0.3], "range"),
        ("number", {"multipleOf": 0.01}, [19.99, 0, 1e40], [0.001], "range"),
        ("integer", {"multipleOf": 5}, [-10, 0], [7], "range"),
        ("date", {"minimum": "2020-01-01"}, ["2020-01-01"], ["2019-12-31"], "range"),
        ("time", {"maximum": "17:00:00"}, ["17:00:00"], ["17:00:00.000000001"], "range"),
        (
            "timestamp",
            {"maximum": "2020-01-01T00:00:00Z"},
            ["2020-01-01T01:00:00+01:00"],
            [1577836800001],
            "range",
        ),
        ("date", {"format": "dd.MM.yyyy"}, ["29.02.2024"], ["2024-02-29", "30.02.2024"], "format"),
        ("timestamp", {"format": "yyyy-MM-ddTHH:mm:ssZ"}, ["2024-01-01T00:00:00Z"], ["2024-01-01"], "format"),
        (
            "timestamp",
            {"format": "d MMM yy h:mm[:ss] a"},
            ["1 Feb 24 9:05 PM"],
            ["1 Fib 24 9:05 PM"],
            "format",
        ),
        ("timestamp", {"timezone": True}, ["2024-01-01T00:00:00+02:00"], ["2024-01-01T00:00:00"], "format"),
        ("timestamp", {"timezone": False}, ["2024-01-01T00:00:00"], ["2024-01-01T00:00:00Z"], "format"),
        (
            "timestamp",
            {"defaultTimezone": "Asia/Tokyo", "minimum": "2024-01-01T00:00:00Z"},
            ["2024-01-01T09:00:00"],
            ["2024-01-01T08:59:59"],
            "range",
        ),
        ("array", {"minItems": 1, "maxItems": 2}, [[1], [1, 2]], [[], [1, 2, 3]], "length"),
        (
            "array",
            {"uniqueItems": True},
            [[1, True, "1"], [{"a": 1}, {"a": 2}]],
            [[1, 1.0], [[{}], [{}]]],
            "length",
        ),
        ("object", {"minProperties": 1, "maxProperties": 1}, [{"a": None}], [{}, {"a": 1, "b": 2}], "length"),
        ("object", {"required": ["a"]}, [{"a": 0}], [{}, {"a": None}], "required"),
        ("vector", {"dimensions": 2}, [[3, 4]], [[1]], "length"),
        ("vector", {"dimensions": 2, "normalized": True}, [[0.6, 0.8]], [[3, 4]], "range"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_option_on_json(kind, options, good, bad, code):
    gate = Gate("json", properties=[field("x", kind, options)])
    assert verdicts(gate, [None, *good, *bad]) == [""] * (len(good) + 1) + [code] * len(bad)


@pytest.mark.parametrize(
    ("written", "kind", "options", "good", "bad", "code"),
    [
        (MONEY, "number", {"minimum": 0.005}, Decimal("0.01"), Decimal("0.00"), "range"),
        (MONEY, "number", {"exclusiveMaximum": 10}, Decimal("9.99"), Decimal("10.00"), "range"),
        (MONEY, "number", {"multipleOf": 0.05}, Decimal("-1.15"), Decimal("1.16"), "range"),
        (MONEY, "number", {"multipleOf": 0.025}, Decimal("0.05"), Decimal("0.03"), "range"),
        ("float", "number", {"maximum": 0.1}, 0.1, 0.10001, "range"),
        ("float", "number", {"multipleOf": 0.1}, 0.3, 0.35, "range"),
        ("double", "number", {"minimum": 0}, 0.0, float("nan"), "range"),
        ("double", "number", {"multipleOf": 0.1}, 0.3, float("inf"), "range"),
        (["string", "double"], None, {"minimum": 0}, float("inf"), float("nan"), "range"),
        ("bytes", "string", {"maxLength": 1}, b"\xff", b"ab", "length"),
        ("long", "timestamp", {"minimum": "2020-01-01T00:00:00Z"}, 1577836800000, 1577836799999, "range"),
        ("string", "timestamp", None, "2020-01-01T00:00:00Z", "yesterday", "type"),
        (
            {"type": "int", "logicalType": "date"},
            "date",
            {"maximum": "2020-01-01"},
            date(2020, 1, 1),
            date(2020, 1, 2),
            "range",
        ),
        (
            {"type": "int", "logicalType": "date"},
            "integer",
            {"maximum": 1},
            date(1970, 1, 2),
            date(1970, 1, 3),
            "range",
        ),
        (
            {"type": "long", "logicalType": "time-micros"},
            "time",
            {"minimum": "09:00:00"},
            time(9),
            time(8),
            "range",
        ),
        (
            {"type": "long", "logicalType": "timestamp-micros"},
            "timestamp",
            {"exclusiveMinimum": "2020-01-01T00:00:00Z"},
            datetime(2020, 1, 1, 0, 0, 0, 1, UTC),
            datetime(2020, 1, 1, tzinfo=UTC),
            "range",
        ),
        (
            {"type": "long", "logicalType": "local-timestamp-millis"},
            "timestamp",
            {"defaultTimezone": "Asia/Tokyo", "minimum": "2024-01-01T00:00:00Z"},
            datetime(2024, 1, 1, 9),
            datetime(2024, 1, 1, 8),
            "range",
        ),
        (
            {"type": "map", "values": "int"},
            "object",
            {"maxProperties": 1},
            {"a": 1},
            {"a": 1, "b": 2},
            "length",
        ),
        (record("P", a=["null", "int"]), "object", {"minProperties": 1}, {"a": 1}, {"a": None}, "length"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_option_on_avro_types(written, kind, options, good, bad, code):
    gate = Gate("avro", record(x=["null", written]), properties=[field("x", kind, options)])
    assert verdicts(gate, [None, good, bad]) == ["", "", code]


def test_a_writer_with_another_type_fails_once_and_other_rules_still_run():
    properties = [field("x", "integer", {"minimum": 1}, required=True), field("y", "integer", {"minimum": 1})]
    gate = Gate("avro", record(x="string", y="int"), properties=properties, rules=["x > 0"])
    assert gate({"x": "1", "y": 0}) == ["type x", "range y"]
    assert Gate("json", properties=properties, rules=["x > 0"])({"x": "1", "y": 0}) == ["type x", "range y"]


@pytest.mark.parametrize(
    ("kind", "listed", "good", "bad"),
    [
        ("string", [200, "NO"], "200", "201"),
        ("integer", ["1", 2], 1, 3),
        ("number", [0.1], 0.1, 1),
        (None, [1, "a"], 1.0, True),
    ],
)
def test_allowed_values_are_read_in_the_fields_own_type(kind, listed, good, bad):
    gate = Gate("json", properties=[field("x", kind, quality=one_of(*listed))])
    assert verdicts(gate, [None, good, bad]) == ["", "", "enum"]


def test_missing_values_count_as_required():
    rule = {"metric": "missingValues", "arguments": {"missingValues": [None, "", "N/A"]}, "mustBe": 0}
    gate = Gate("json", properties=[field("x", "string", quality=[rule])])
    assert verdicts(gate, [None, "", "N/A", "a"]) == ["required", "required", "required", ""]


def test_a_violation_carries_its_rule_severity_and_a_shortened_value():
    gate = Gate(
        "json", properties=[field("x", "string", quality=one_of("a", id="known", severity="warning"))]
    )
    (violation,) = gate.violations(gate.encode({"x": "\x1b" + "b" * 500}))
    assert (violation.rule, violation.severity) == ("known", "warning")
    assert violation.message == '"\\x1b' + "b" * 59 + '…" is not one of "a"'


@pytest.mark.parametrize("format", ["json", "avro"])
def test_map_keys_are_in_the_path_and_never_in_the_label(format):
    entries = {
        "key": {"logicalType": "string", "logicalTypeOptions": {"maxLength": 2}},
        "value": {"logicalType": "integer", "logicalTypeOptions": {"minimum": 0}},
    }
    schemas = [record(x={"type": "map", "values": "int"})] if format == "avro" else []
    gate = Gate(format, *schemas, properties=[field("x", "map", map=entries)])
    violations = gate.violations(gate.encode({"x": {"ok": 1, "abc": -1}}))
    assert [(each.code, each.field, each.declared_field) for each in violations] == [
        ("length", 'x["abc"]', "x"),
        ("range", 'x["abc"]', "x"),
    ]


def test_nothing_inside_a_classified_field_is_quoted():
    entries = {
        "key": {"logicalType": "string"},
        "value": {"logicalType": "string", "logicalTypeOptions": {"maxLength": 1}},
    }
    inner = [
        field("mail", "string", {"format": "email"}),
        field("age", "integer"),
        field("notes", "map", map=entries),
    ]
    gate = Gate("json", properties=[field("x", "object", classification="restricted", properties=inner)])
    violations = gate.violations(
        gate.encode({"x": {"mail": "hush", "age": "hush", "notes": {"hush": "hush"}}})
    )
    assert len(violations) == 3
    assert "hush" not in repr(violations)


def test_a_sql_decimal_may_travel_as_a_string():
    gate = Gate("json", properties=[field("x", "number", {"minimum": 0}, physicalType="DECIMAL(10,2)")])
    assert verdicts(gate, ["12.50", "-1", "twelve"]) == ["", "range", "type"]


def test_a_bare_number_is_in_the_unit_that_the_physical_type_names():
    options = {"minimum": "2020-01-01T00:00:00Z", "maximum": "2021-01-01T00:00:00Z"}
    gate = Gate("json", properties=[field("x", "timestamp", options, physicalType="epoch_seconds")])
    assert verdicts(gate, [1577836800, 1577836800.5, 1577836800000]) == ["", "", "range"]


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert not compile_pattern("^(a+)+$")("a" * 100_000 + "b")


@pytest.mark.parametrize(("pattern", "text"), [(r"^[\w-.]+$", "a-."), (r"^\<a\>$", "<a>"), ("^{a}$", "{a}")])
def test_loose_spellings_mean_what_they_do_elsewhere(pattern, text):
    assert compile_pattern(pattern)(text)


def test_look_around_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="cannot be matched in linear time"):
        compile_pattern("^(?!x)")
