import json

import pytest

from gateway.authoring.lint import require_enforceable
from gateway.contract.loading import load_contract
from gateway.errors import ContractError
from tests.contract.writing import STORED, odcs

KEY = "{name: id, logicalType: string, primaryKey: true}"
AVRO = {
    "type": "record",
    "name": "Thing",
    "fields": [
        {"name": "id", "type": "string"},
        {"name": "size", "type": {"type": "enum", "name": "Size", "symbols": ["small", "large"]}},
        {"name": "note", "type": ["null", "string"]},
        {"name": "parts", "type": {"type": "array", "items": "long"}},
    ],
}
PROTO = 'syntax = "proto3"; message Thing { string id = 1; int32 count = 2; optional int32 rank = 3; }'
WITH_AVRO = "{schemaFile: thing.avsc}"


def check(settings):
    return f"{{type: custom, engine: gateway, implementation: {{{settings}}}}}"


def cel(text):
    return f"{{id: r, type: custom, engine: cel, implementation: '{text}'}}"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "thing.avsc").write_text(json.dumps(AVRO))
        (tmp_path / "thing.proto").write_text(PROTO)
        (tmp_path / "c.yaml").write_text(text)
        return tmp_path / "c.yaml"

    return write


def test_a_sound_contract_has_no_findings(cli, written):
    result = cli("lint", written(odcs(KEY)))
    assert (result.status, result.out) == (0, "No findings.\n")


# The key is on line 11, the field under test on 12, and a rule or anything after it on 13.
FINDINGS = [
    (odcs(KEY) + "\n  - [", "UNREADABLE", "error", 14, "not valid YAML"),
    (odcs(KEY, rest="version: 2.0.0"), "DUPLICATE_KEY", "error", 13, "line 4"),
    (odcs(KEY, KEY), "DUPLICATE_FIELD", "error", 12, "line 11"),
    (odcs(KEY, rest="roles: [{access: read}]"), "ODCS", "error", 13, 'needs "role"'),
    (odcs(KEY, stream="{evenTime: a}"), "UNKNOWN_KEY", "error", 9, 'did you mean "eventTime"'),
    (odcs(KEY, stream="{tombstones: drop}"), "INVALID_VALUE", "error", 9, "forward, reject"),
    (
        odcs(KEY, "{name: a, customProperties: [{property: derivaton, value: b}]}"),
        "UNKNOWN_KEY",
        "warning",
        12,
        '"derivation"',
    ),
    (odcs(KEY, rest="name: #orders"), "EMPTY_VALUE", "warning", 13, "a # starts a comment"),
    (
        odcs(KEY, "{name: a, logicalType: string, logicalTypeOptions: {pattern: '[a'}}"),
        "BAD_PATTERN",
        "error",
        12,
        "of a",
    ),
    (
        odcs(KEY, "{name: a, logicalType: number, logicalTypeOptions: {minimum: 2, maximum: 1.5}}"),
        "EMPTY_RANGE",
        "error",
        12,
        "2 is above",
    ),
    (
        odcs(KEY, "{name: a, items: {logicalTypeOptions: {minLength: 2, maxLength: 1}}}"),
        "EMPTY_RANGE",
        "error",
        12,
        "minLength",
    ),
    (
        odcs(KEY, "{name: a, logicalTypeOptions: {exclusiveMinimum: 1, maximum: 1}}"),
        "EMPTY_RANGE",
        "error",
        12,
        "equal to",
    ),
    (odcs(KEY, stream="{topic: my things}"), "TOPIC_NAME", "error", 9, '"my things"'),
    (odcs(KEY, stream="{rawTopic: things}"), "SHARED_TOPIC", "error", 9, "clean topic"),
    (odcs(KEY, stream="{maxLateness: 1h}"), "MISSING_EVENT_TIME", "error", 9, "needs eventTime"),
    (odcs(KEY, stream="{eventTime: idd}"), "UNKNOWN_FIELD", "error", 9, 'did you mean "id"'),
    (odcs(KEY, stream="{orderedBy: {key: [id], field: at}}"), "UNKNOWN_FIELD", "error", 9, '"at"'),
    (odcs(KEY, stream="{deletes: 'soft:gone'}"), "UNKNOWN_FIELD", "error", 9, '"gone"'),
    (
        odcs(KEY, rest="slaProperties: [{property: latency, value: 1h, element: things.at}]"),
        "UNKNOWN_FIELD",
        "error",
        13,
        '"things.at"',
    ),
    (
        odcs(KEY, quality=[check("check: share, field: b, value: 1, between: [0, 1]")]),
        "UNKNOWN_FIELD",
        "error",
        13,
        '"b"',
    ),
    (odcs(KEY, stream="{eventTime: id}"), "FIELD_TYPE", "error", 9, "a timestamp or date"),
    (
        odcs(KEY, quality=[check("check: quantile, field: id, q: 0.5, baseline: 1, band: 5%")]),
        "FIELD_TYPE",
        "error",
        13,
        "a number",
    ),
    (
        odcs(KEY, "{name: a, items: {properties: [{name: b}]}}", stream="{eventTime: a.b}"),
        "FIELD_TYPE",
        "error",
        9,
        "inside an array",
    ),
    (
        odcs(
            KEY,
            "{name: a, enum: [{value: paid}]}",
            quality=[check("check: share, field: a, value: payd, between: [0, 1]")],
        ),
        "UNKNOWN_VALUE",
        "warning",
        14,
        '"paid"',
    ),
    (
        odcs(KEY, rest="customProperties: [{property: consumers, value: [{team: t, reads: [di]}]}]"),
        "UNKNOWN_READ",
        "error",
        13,
        '"di"',
    ),
    (
        odcs(KEY, quality=[check("check: golden, file: no.csv, key: id")]),
        "MISSING_GOLDEN_FILE",
        "error",
        13,
        "no.csv",
    ),
    (odcs(KEY, stream="{schemaFile: no.avsc}"), "SCHEMA_FILE", "error", 9, "no.avsc"),
    (odcs(KEY, stream="{format: avro, framing: none}"), "SCHEMA_FILE", "error", 9, "set schemaFile"),
    (odcs(KEY, "{name: notes}", stream=WITH_AVRO), "FIELD_NOT_IN_SCHEMA", "error", 12, 'did you mean "note"'),
    (
        odcs(KEY, "{name: note, logicalType: number}", stream=WITH_AVRO),
        "TYPE_MISMATCH",
        "error",
        12,
        "string in thing.avsc",
    ),
    (
        odcs(KEY, "{name: parts, items: {logicalType: string}}", stream=WITH_AVRO),
        "TYPE_MISMATCH",
        "error",
        12,
        "each element",
    ),
    (
        odcs(KEY, "{name: size, enum: [{value: larg}]}", stream=WITH_AVRO),
        "ENUM_MISMATCH",
        "error",
        12,
        '"large"',
    ),
    (odcs(KEY, "{name: note, required: true}", stream=WITH_AVRO), "SCHEMA_IS_LOOSER", "warning", 12, "null"),
    (
        odcs(KEY, stream="{schemaFile: thing.avsc, unlistedFields: reject}"),
        "UNLISTED_FIELDS",
        "error",
        9,
        "size, note, parts",
    ),
    (odcs(KEY, quality=[cel("ide == 1")]), "EXPRESSION_INVALID", "error", 13, 'did you mean "id"'),
    (odcs(KEY, quality=[cel('1 + "x" == 2')]), "EXPRESSION_INVALID", "error", 13, "+"),
    (odcs(KEY, quality=[cel("size(id) > 1")]), "EXPRESSION_NULLABLE", "warning", 13, "id is null"),
    (
        odcs(KEY, "{name: a, customProperties: [{property: derivation, value: ledger_total}]}"),
        "DERIVATION_MEANING_ONLY",
        "warning",
        12,
        "ledger_total",
    ),
    (
        odcs(
            KEY,
            "{name: count, required: true}",
            "{name: rank, required: true}",
            stream="{schemaFile: thing.proto}",
        ),
        "UNENFORCED",
        "warning",
        12,
        "`optional`",
    ),
    (
        odcs(KEY, "{name: a, logicalType: string, logicalTypeOptions: {format: isbn}}"),
        "UNENFORCED",
        "warning",
        12,
        "isbn",
    ),
    (
        odcs(KEY, rest="slaProperties: [{property: retention, value: 1d}]"),
        "UNENFORCED",
        "warning",
        13,
        "no Kafka server",
    ),
    (odcs(KEY, stream="{history: rewritable}"), "UNENFORCED", "warning", 11, "an update"),
    (odcs(KEY).replace("team: {name: makers}", ""), "MISSING_OWNER", "warning", 3, "team.name"),
    (
        odcs(KEY).replace("dataGranularityDescription", "description"),
        "MISSING_GRAIN",
        "warning",
        7,
        "one record",
    ),
    (odcs("{name: a}"), "MISSING_KEY", "warning", 7, "primaryKey"),
    (odcs().partition("schema:")[0], "MISSING_STREAM", "warning", 3, "checks nothing"),
    (odcs(KEY).replace("1.0.0", "first"), "VERSION", "warning", 4, "MAJOR.MINOR.PATCH"),
    (
        odcs(KEY, rest="slaProperties: [{property: endOfSupport, value: '2001-02-03'}]"),
        "SUPPORT_ENDED",
        "warning",
        13,
        "2001-02-03",
    ),
]


@pytest.mark.parametrize(
    ("text", "rule", "severity", "line", "words"), FINDINGS, ids=[case[1] for case in FINDINGS]
)
def test_a_mistake_gives_one_finding_at_its_line(cli, written, text, rule, severity, line, words):
    result = cli("lint", written(text), "--format", "json")
    [finding] = [finding for finding in result.json_lines if finding["severity"] != "info"]
    assert (finding["type"], finding["severity"], finding["start_line"]) == (rule, severity, line)
    assert words in finding["message"]
    assert finding["path"] == "c.yaml"
    assert result.status == (100 if severity == "error" else 0)


def test_the_docs_list_every_rule():
    page = (STORED.parents[2] / "docs/authoring.md").read_text()
    assert [rule for _, rule, *_ in FINDINGS if f"`{rule}`" not in page] == []


def test_all_problems_of_a_file_are_reported_at_once(cli, written):
    text = odcs(KEY, "{name: a, required: perhaps}", stream="{mod: warn}", quality=[cel("b")])
    assert [
        finding["start_line"] for finding in cli("lint", written(text), "--format", "json").json_lines
    ] == [9, 12, 14]


def test_a_stream_key_may_name_a_field_that_only_the_schema_has(cli, written):
    text = odcs(KEY, stream="{schemaFile: thing.avsc, orderedBy: {key: [size], field: note}}")
    assert cli("lint", written(text)).status == 0


def test_a_buf_validate_rule_that_does_not_compile_is_an_error(cli, written):
    path = written(odcs(KEY, stream="{schemaFile: thing.proto}"))
    path.with_name("thing.proto").write_text(
        'syntax = "proto3"; import "buf/validate/validate.proto";'
        "message Thing { string id = 1 [(buf.validate.field).int32.gt = 0]; }"
    )
    [finding] = cli("lint", path, "--format", "json").json_lines
    assert (finding["type"], finding["start_line"]) == ("EXPRESSION_INVALID", 9)


@pytest.mark.parametrize(
    ("opening", "closing", "times"),
    [
        ("items: {", "}", 190),
        ("properties: [{name: a, ", "}]", 95),
        # Work that doubled at each level would never end.
        ("logicalType: array, items: {logicalType: object, properties: [{name: a, ", "}]}", 60),
    ],
)
def test_nesting_that_loads_and_cannot_be_compiled_is_a_finding(cli, written, opening, closing, times):
    field = "{name: a, " + opening * times + "logicalType: string" + closing * times + "}"
    [finding] = cli("lint", written(odcs(KEY, field)), "--format", "json").json_lines
    assert (finding["type"], finding["severity"]) == ("TOO_DEEP", "error")


def test_a_path_that_does_not_exist_is_bad_usage(cli, tmp_path):
    result = cli("lint", tmp_path / "absent.yaml")
    assert (result.status, "no such file" in result.err) == (2, True)


def test_the_stored_contracts_have_no_errors(cli):
    assert cli("lint", STORED).status == 0


def test_an_error_keeps_a_contract_from_running_unless_only_ci_needs_it(written):
    with pytest.raises(ContractError, match=r"c\.yaml:9: eventTime names"):
        require_enforceable(load_contract(written(odcs(KEY, stream="{eventTime: a}"))))
    text = odcs(KEY, quality=[check("check: golden, file: no.csv, key: id"), "{id: kind, type: text}"])
    [gap] = require_enforceable(load_contract(written(text)))
    assert gap.message.startswith("kind is not enforced")
