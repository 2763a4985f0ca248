from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from gateway.errors import ContractError
from gateway.guarantees.kinds.failure_count import FailureCount
from tests.contract.writing import FIRST_FIELD_LINE, checks_of, odcs, parse, stream_of


def field_of(text, **parts):
    return stream_of(text, **parts).fields[0]


@pytest.mark.parametrize(
    ("block", "encoding", "framing", "subjects"),
    [
        ("{}", "json", "none", ()),
        ("{subjects: [a, b]}", "json", "registry", ("a", "b")),
        ("{schemaFile: a.avsc}", "avro", "registry", ("things.raw-value",)),
        ("{schemaFile: a.proto, rawTopic: in}", "protobuf", "registry", ("in-value",)),
        ("{schemaFile: a.proto, framing: none}", "protobuf", "none", ()),
        ("{format: avro}", "avro", "registry", ("things.raw-value",)),
    ],
)
def test_format_framing_and_subjects_follow_from_what_is_written(block, encoding, framing, subjects):
    stream = stream_of(stream=block)
    assert (stream.format, stream.framing, stream.subjects) == (encoding, framing, subjects)


@pytest.mark.parametrize(
    ("logical", "options", "expected"),
    [
        ("integer", "{}", {}),
        ("integer", "{format: u8, multipleOf: 5}", {"format": "u8", "multipleOf": 5}),
        ("number", "{exclusiveMinimum: 0.1}", {"exclusiveMinimum": Decimal("0.1")}),
        ("date", "{minimum: 2024-01-31}", {"minimum": date(2024, 1, 31)}),
        ("time", "{maximum: 17:30:00, timezone: false}", {"maximum": time(17, 30), "timezone": False}),
        ("array", "{uniqueItems: false, minItems: 0}", {"minItems": 0}),
        ("vector", "{dimensions: 3, normalized: true}", {"minItems": 3, "maxItems": 3, "normalized": True}),
    ],
)
def test_options_become_checks_with_typed_values(logical, options, expected):
    field = field_of(f"{{name: a, logicalType: {logical}, logicalTypeOptions: {options}}}", version="v3.2.0")
    assert checks_of(field) == expected


def test_a_bound_without_an_offset_is_in_the_fields_zone():
    options = "{minimum: 2024-01-01 01:00:00, defaultTimezone: Europe/Oslo}"
    field = field_of(f"{{name: a, logicalType: timestamp, logicalTypeOptions: {options}}}")
    assert checks_of(field) == {"minimum": datetime(2024, 1, 1, tzinfo=UTC)}


def test_odcs_3_0_spellings_are_read():
    field = field_of(
        "{name: a, logicalType: number, logicalTypeOptions: {minimum: 0, exclusiveMinimum: true},"
        " quality: [{rule: validValues, validValues: [1, 2]}, {type: library, rule: nullCheck}]}",
        version="v3.0.2",
    )
    assert checks_of(field) == {"exclusiveMinimum": 0, "validValues": (1, 2), "required": None}
    assert field_of("{name: a, logicalType: date, physicalType: TIMESTAMP(3)}").type == "timestamp"


@pytest.mark.parametrize(
    ("logical", "expected"),
    [("string", ("1.10", "007", "2", None)), ("number", (Decimal("1.1"), 7, 2, None))],
)
def test_listed_values_take_the_fields_type_however_they_are_quoted(logical, expected):
    rule = "{metric: invalidValues, arguments: {validValues: [1.10, 007, '2', null]}, mustBe: 0}"
    assert checks_of(field_of(f"{{name: a, logicalType: {logical}, quality: [{rule}]}}")) == {
        "validValues": expected
    }


def test_an_open_enum_only_warns():
    field = field_of("{name: a, enum: [{value: NO}], customProperties: [{property: openEnum, value: true}]}")
    assert [(check.value, check.severity) for check in field.checks] == [(("NO",), "warning")]


@pytest.mark.parametrize(
    ("written", "severity"), [("info", "info"), ("Warning", "warning"), ("high", "error")]
)
def test_only_info_and_warning_let_a_record_through(written, severity):
    field = field_of(f"{{name: a, quality: [{{metric: nullValues, mustBe: 0, severity: {written}}}]}}")
    assert field.checks[0].severity == severity


def test_an_objects_required_option_marks_members_listed_or_not():
    members = "properties: [{name: b}, {name: c}]"
    stream = stream_of(
        f"{{name: a, logicalType: object, logicalTypeOptions: {{required: [b, d]}}, {members}}}"
    )
    assert [path for path, field in stream.walk() if field.required] == ["a.b", "a.d"]


def test_a_classification_covers_everything_inside():
    stream = stream_of(
        "{name: a, classification: pii, items: {properties: [{name: b, classification: public}]}}",
        "{name: c, classification: Public}",
    )
    assert [path for path, field in stream.walk() if field.classified] == ["a", "a.b"]


def test_moving_a_property_does_not_change_the_key():
    fields = ["{name: b, primaryKey: true}", "{name: a, primaryKey: true}"]
    keys = [stream_of(*order).unique_keys[0].fields for order in (fields, fields[::-1])]
    assert keys == [("a", "b"), ("a", "b")]


def test_a_key_declared_twice_is_one_rule_and_only_an_explicit_one_holds_for_updates():
    stream = stream_of(
        "{name: a, primaryKey: true, unique: true}",
        "{name: b, quality: [{metric: duplicateValues, mustBe: 0}]}",
        stream="{history: rewritable}",
    )
    assert [key.fields for key in stream.unique_keys] == [("a",), ("b",)]
    assert [key.fields for key in stream.enforced_keys] == [("b",)]


def test_a_metric_with_a_threshold_is_a_guarantee_over_its_window_or_the_frequency():
    with_window = "{metric: nullValues, mustBe: 1, customProperties: [{property: window, value: 10m}]}"
    stream = stream_of(
        f"{{name: a, quality: [{{metric: nullValues, mustBe: 3}}, {with_window}]}}",
        rest="slaProperties: [{property: frequency, value: 1, unit: d}]",
    )
    counts = {rule.name: rule.window for rule in stream.guarantees if isinstance(rule, FailureCount)}
    assert counts == {"a.required": timedelta(minutes=10), "a.required.2": timedelta(days=1)}
    assert not stream.fields[0].checks


@pytest.mark.parametrize(
    ("operator", "passing"),
    [
        ("mustBe: 2", [2]),
        ("mustNotBe: 2", [1, 3]),
        ("mustBeGreaterThan: 2", [3]),
        ("mustBeGreaterOrEqualTo: 2", [2, 3]),
        ("mustBeLessThan: 2", [1]),
        ("mustBeLessOrEqualTo: 2", [1, 2]),
        ("mustBeBetween: [1, 2]", [1, 2]),
        ("mustNotBeBetween: [1, 2]", [3]),
    ],
)
def test_each_threshold_passes_the_right_values(operator, passing):
    [rule] = stream_of(quality=[f"{{type: sql, query: q, {operator}}}"]).sql_rules
    assert [value for value in (1, 2, 3) if rule.threshold.holds(value)] == passing


def test_relationships_are_read_in_both_notations():
    text = odcs("{name: a, relationships: [{to: schema/users/properties/id}]}", "{name: b}")
    text += "    relationships: [{from: [things.a, things.b], to: [pairs.x, pairs.y]}]"
    found = [(each.fields, each.target, each.target_fields) for each in parse(text).streams[0].relationships]
    assert found == [(("a",), "users", ("id",)), (("a", "b"), "pairs", ("x", "y"))]


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        ("{name: a, quality: [{type: custom, engine: soda, implementation: x}]}", '"soda"'),
        ("{name: a, quality: [{type: text, description: Be nice.}]}", "only text"),
        ("{name: a, quality: [{metric: invalidValues, mustBe: 0}]}", "neither"),
        (
            "{name: a, quality: [{metric: nullValues, arguments: {strict: true}, mustBe: 0}]}",
            "no such argument",
        ),
        ("{name: a, logicalType: array, items: {properties: [{name: b, unique: true}]}}", "inside an array"),
        ("{name: a, tags: [encrypted]}", "encrypted"),
    ],
)
def test_a_term_that_nothing_checks_is_named(field, reason):
    [term] = parse(odcs(field)).unenforced
    assert reason in term.reason
    assert term.place.line == FIRST_FIELD_LINE


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (odcs(stream="{maxLatenes: 1h}"), 9, 'did you mean "maxLateness"'),
        (odcs(stream="{maxLateness: 5}"), 9, "must be a duration"),
        (odcs(stream="{mode: enforced}"), 9, 'did you mean "enforce"'),
        (odcs(stream="{haltAbove: 50}"), 9, "a share such as 25%"),
        (odcs(stream="{deletes: soft}"), 9, "soft:<field>"),
        (odcs(stream="{orderedBy: {key: [a]}}"), 9, 'needs "field"'),
        (odcs("{name: a}", "{name: a}"), 12, "already listed on line 11"),
        (odcs("{logicalType: string}"), 11, 'needs "name"'),
        (odcs("{name: a, logicalType: text}"), 11, "must be one of string"),
        (odcs("{name: a, requird: true}", version="v3.2.0"), 11, 'did you mean "required"'),
        (
            odcs("{name: a, logicalType: timestamp, logicalTypeOptions: {defaultTimezone: Oslo}}"),
            11,
            "not a time zone",
        ),
        (
            odcs("{name: a, logicalType: date, logicalTypeOptions: {minimum: 01/02/2024}}"),
            11,
            "like 2024-01-31",
        ),
        (odcs("{name: a, quality: [{metric: nullValues}]}"), 11, "needs a threshold"),
        (odcs(quality=["{metric: rowCount, mustBeBetween: [9, 1]}"]), 12, "the lower first"),
        (
            odcs(quality=["{type: custom, engine: gateway, implementation: {check: volume}}"]),
            12,
            '"min", "max" or "band"',
        ),
        (odcs(rest="slaProperties: [{property: errorRate, value: 2}]"), 12, "unit: percent"),
        (odcs(rest="servers: [{server: a, type: kafka}]"), 12, 'needs "host"'),
        (odcs(rest="tags: {a: b}"), 12, "tags is a mapping"),
        (odcs(version="v2.2.2"), 1, "v3.0.0 to v3.2.0"),
        ("apiVersion: v1\nkind: ConfigMap", 2, "not a contract"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_is_refused_once_with_line_and_cause(text, line, cause):
    with pytest.raises(ContractError) as refusal:
        parse(text)
    assert refusal.value.place.line == line
    assert cause in refusal.value.message
    assert "more problem" not in refusal.value.message


def test_an_unknown_key_only_warns_in_an_older_version():
    [remark] = parse(odcs(rest="servers: [{server: a, type: kafka, host: b, topic: c}]")).remarks
    assert (remark.rule, remark.severity, remark.place.line) == ("UNKNOWN_KEY", "warning", 12)


def test_an_unquoted_version_keeps_its_trailing_zero():
    assert parse(odcs().replace("1.0.0", "1.10")).version == "1.10"
