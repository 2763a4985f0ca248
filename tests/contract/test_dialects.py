"""The frozen contract of each dialect, and what else the shorter dialects can say."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest

from gateway.contract.loading import load_contract
from gateway.errors import ContractError
from tests.contract.writing import STORED, checks_of, parse


def guarantees_of(stream):
    return {rule.name: rule for rule in stream.guarantees}


def test_the_stored_odcs_contract_reads_as_it_always_has():
    contract = load_contract(STORED / "rides.odcs.yaml")
    [stream], [consumer], policy = contract.streams, contract.consumers, contract.change_policy
    rules = guarantees_of(stream)
    assert (contract.major, contract.owner, contract.contact) == (2, "mobility", "pagerduty:mobility")
    assert (contract.retention, contract.end_of_support) == (timedelta(14), datetime(2099, 1, 31, tzinfo=UTC))
    assert (consumer.groups, consumer.reads) == (("pricer",), ("fare", "stops.dock"))
    assert (policy.compatibility, policy.budget_objective) == ("backward-transitive", Decimal("0.999"))
    assert (stream.raw_topic, stream.dead_letter_topic) == ("city.rides.raw", "city.rides.dlq")
    assert (stream.schema_file, stream.goldens[0].file) == (STORED / "rides.avsc", STORED / "fares.csv")
    assert (stream.halt_above, stream.unique_within) == (Decimal("0.5"), timedelta(hours=12))
    assert (stream.field("ride_id").wire_name, stream.field("fare").derivation) == ("id", "base + extra")
    assert [check.name for check in stream.field("stops.dock").checks] == ["stops.dock.pattern"]
    assert [(rule.name, rule.severity) for rule in stream.expressions] == [("annual_is_free", "warning")]
    assert rules["median"].baselines == {"single": Decimal("3.1"), "annual": Decimal("3.1")}
    assert (rules["annual_share"].low, rules["annual_share"].high) == (Decimal("0.3"), Decimal("0.7"))
    assert (rules["weekends"].days, rules["weekends"].minimum) == ((5, 6), 100)
    assert (rules["event_time"].field, rules["latency"].field) == ("ended_at", "ended_at")
    assert (rules["errorRate"].limit, rules["phone.required"].window) == (
        Decimal("0.005"),
        timedelta(hours=2),
    )
    assert [term.term for term in contract.unenforced] == ["polite"]
    assert not contract.remarks


def test_the_stored_list_form_reads_as_it_always_has():
    contract = load_contract(STORED / "docks.list.yaml")
    [stream] = contract.streams
    rules = guarantees_of(stream)
    assert (contract.id, contract.version, contract.family, contract.major) == (
        "dock_counts_v3",
        "",
        "dock_counts",
        3,
    )
    assert (stream.topic, stream.format, contract.owner) == ("dock_counts_v3", "json", "mobility")
    assert contract.change_policy.deprecation_window == timedelta(weeks=3)
    assert [key.fields for key in stream.unique_keys] == [("counted_at", "dock")]
    assert checks_of(stream.field("dock")) == {"required": None, "pattern": "^D[0-9]+$"}
    assert checks_of(stream.field("country")) == {"validValues": ("NO", "SE")}
    assert stream.field("counted_at").time_zone == "Europe/Oslo"
    assert (stream.field("bikes").required, stream.field("bikes").definition) == (
        True,
        "Only those that can be ridden.",
    )
    assert rules["freshness"].limit == timedelta(minutes=5)
    volumes = [(rule.window.days, rule.days, rule.minimum, rule.maximum) for rule in stream.guarantees[:2]]
    assert volumes == [(1, (0, 1, 2, 3, 4), 1000, 9000), (1, (5, 6), 400, None)]
    assert not contract.unenforced


def test_the_stored_mapping_form_reads_as_it_always_has():
    contract = load_contract(STORED / "payouts.map.yaml")
    [stream] = contract.streams
    [sql] = stream.sql_rules
    assert (contract.version, contract.owner, contract.contact) == ("1.10.0", "finance", "pagerduty:finance")
    assert (stream.raw_topic, contract.change_policy.deprecation_window) == ("payouts-in", timedelta(45))
    assert checks_of(stream.field("payout_id")) == {"required": None, "maxLength": 12}
    assert checks_of(stream.field("paid")) == {"digits": (7, 2)}
    assert guarantees_of(stream)["landed_by"].deadline == time(7, 15)
    assert (sql.query, sql.threshold) == ((STORED / "payouts.sql").read_text(), None)
    assert (sql.parameters, sql.schedule) == ({"tolerance": Decimal("0.005")}, ("daily",))
    assert [(term.term, term.place.line) for term in contract.unenforced] == [
        ("the type of area", 10),
        ("looks_normal", 13),
    ]


def test_the_stored_data_contract_specification_reads_as_it_always_has():
    contract = load_contract(STORED / "repairs.dcs.yaml")
    [stream] = contract.streams
    assert (contract.dialect, contract.owner, contract.contact) == ("dcs", "workshop", "workshop@example.com")
    assert (stream.topic, contract.retention) == ("workshop.repairs", timedelta(30))
    assert [key.fields for key in stream.unique_keys] == [("ticket",)]
    assert checks_of(stream.field("ticket")) == {"required": None, "pattern": "^T[0-9]+$"}
    assert checks_of(stream.field("cost")) == {"minimum": 0, "digits": (6, 2)}
    assert checks_of(stream.field("part")) == {"validValues": ("brake", "chain")}
    assert stream.field("mechanic").classified
    assert stream.field("minutes").items.type == "integer"
    freshness = guarantees_of(stream)["freshness"]
    assert (freshness.field, freshness.limit) == ("done_at", timedelta(hours=2))
    assert str(stream.sql_rules[0].threshold) == "at least 1"
    assert [term.term for term in contract.unenforced] == ["the service level availability"]


@pytest.mark.parametrize(
    ("name", "logical"),
    [
        ("BIGINT", "integer"),
        ("double precision", "number"),
        ("TIMESTAMP(3) WITH TIME ZONE", "timestamp"),
        ("character varying(5)", "string"),
        ("ARRAY<STRING>", "array"),
        ("text[]", "array"),
        ("STRUCT<a INT>", "object"),
    ],
)
def test_sql_types_are_understood(name, logical):
    assert parse(f"dataset: a\nschema: {{b: '{name}'}}").streams[0].fields[0].type == logical


@pytest.mark.parametrize(
    "term",
    [
        "freshness: soon after midnight",
        "freshness: {landed_by: 06:00 CET}",
        "volume: plenty",
        "invariants: [totals add up]",
        "invariants: [{name: b, sql: absent.sql}]",
        "invariants: [{name: b, sql: SELECT 1, expect: one_row}]",
        "change_policy: {breaking: ask first}",
        "versioning: {policy: calendar}",
        "schema: {b: {type: timestamp, tz: local}}",
    ],
)
def test_a_one_page_term_that_cannot_be_enforced_is_named_and_not_refused(term):
    assert [found.place.line for found in parse(f"dataset: a\n{term}").unenforced] == [2]


def test_a_misspelt_one_page_key_is_named():
    [remark] = parse("dataset: a\nschema:\n  b: {nulable: false}").remarks
    assert (remark.place.line, remark.message) == (
        3,
        'nothing reads or enforces "nulable"; did you mean "nullable"?',
    )


def test_a_definition_that_holds_itself_is_expanded_once():
    contract = parse(
        "dataContractSpecification: 1.1.0\nid: a\nmodels: {m: {fields: {f: {$ref: '#/definitions/d'}}}}\n"
        "definitions: {d: {type: object, fields: {next: {$ref: '#/definitions/d'}}}}"
    )
    assert [path for path, _ in contract.streams[0].walk()] == ["f", "f.next"]
    assert [term.term for term in contract.unenforced] == ["the $ref of next"]


def test_a_refusal_uses_the_files_own_line_and_key():
    with pytest.raises(ContractError, match=r'c.yaml:3: nullable is "maybe", and must be true or false'):
        parse("dataset: a\nschema:\n  b: {nullable: maybe}")


def one_page_field(written):
    contract = parse(f"dataset: a\nschema:\n  b: {written}")
    return contract, contract.streams[0].fields[0]


@pytest.mark.parametrize(
    "schema", ["b: {type: DECIMAL(10,2), nullable: false}", "- {name: b, type: DECIMAL(10, 2), nullable: no}"]
)
def test_an_unquoted_decimal_between_braces_keeps_its_precision_and_scale(schema):
    contract = parse(f"dataset: a\nschema:\n  {schema}")
    assert checks_of(contract.streams[0].fields[0]) == {"required": None, "digits": (10, 2)}
    assert not contract.remarks and not contract.unenforced


def test_words_that_an_unquoted_comma_cuts_off_are_named():
    contract, _ = one_page_field("{note: Grams, never kilograms}")
    assert [remark.message for remark in contract.remarks] == ['nothing reads or enforces "never kilograms"']


@pytest.mark.parametrize(
    ("name", "logical", "checks", "unenforced"),
    [
        ("INTEGER ARRAY", "array", {}, None),
        ("int[3]", "array", {}, None),
        ("VARCHAR2(3 CHAR)", "string", {"maxLength": 3}, None),
        ("VARCHAR(MAX)", "string", {}, None),
        ("timestamp(6) without time zone", "timestamp", {}, None),
        ("BINARY(16)", "string", {}, '"(16)" in the type of b'),
        ("NUMERIC (5, 2) NOT NULL", "number", {"digits": (5, 2)}, '"not null" in the type of b'),
        ("INT[] NOT NULL", "array", {}, '"not null" in the type of b'),
        ("ARRAY<STRUCT<c INT>>", "array", {}, '"<c int>" in the type of b'),
        ("ENUM(x, y)", "string", {}, '"(x, y)" in the type of b'),
        ("int or string", None, {}, "the type of b"),
    ],
)
def test_each_part_of_a_sql_type_is_enforced_or_named(name, logical, checks, unenforced):
    contract, field = one_page_field(f"'{name}'")
    assert (field.type, checks_of(field)) == (logical, checks)
    assert [found.term for found in contract.unenforced] == ([unenforced] if unenforced else [])


def test_what_an_array_allows_is_meant_of_its_elements():
    _, field = one_page_field("{type: ARRAY<STRING>, allowed: [a, 1.10], allowed_pattern: ^a}")
    assert (checks_of(field), checks_of(field.items)) == ({}, {"validValues": ("a", "1.10"), "pattern": "^a"})


def test_allowed_values_without_their_brackets_are_named():
    contract, _ = one_page_field("\n    allowed: new, paid")
    assert [remark.message for remark in contract.remarks] == [
        '"new, paid" is one value; write several as [a, b]'
    ]


def test_a_specification_file_has_its_misspellings_and_half_sizes_named_but_not_its_own_keys():
    contract = parse(
        "dataContractSpecification: 1.1.0\nid: a\nmodels:\n  m:\n    primarykey: [f]\n"
        "    quality: [{type: sql, query: SELECT 1, mustBeGreatrThan: 0}]\n"
        "    fields: {f: {type: decimal, precision: 5, requird: true, title: F, x-colour: red}}"
    )
    assert sorted(remark.message.partition("; ")[2] for remark in contract.remarks) == [
        f'did you mean "{key}"?' for key in ("mustBeGreaterThan", "primaryKey", "required")
    ]
    assert [found.term for found in contract.unenforced] == ["the precision of f"]
