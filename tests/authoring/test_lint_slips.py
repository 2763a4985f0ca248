"""Contracts that load, and would not do what their author meant."""

import json

import pytest

from tests.contract.writing import odcs

KEY = "{name: id, logicalType: string, primaryKey: true}"
PROTO = 'syntax = "proto3"; message Thing { string id = 1; string email = 2; }'
AVRO = {
    "type": "record",
    "name": "Thing",
    "fields": [
        {"name": "id", "type": "string"},
        {"name": "at", "type": {"type": "long", "logicalType": "local-timestamp-millis"}},
        {
            "name": "u",
            "type": ["string", {"type": "record", "name": "U", "fields": [{"name": "n", "type": "int"}]}],
        },
    ],
}
ONE_PAGE = "dataset: d\nowner: o\ngrain: g\nschema: {id: {type: string, unique: true}}\nchange_policy: "
LISTED = "quality: [{metric: invalidValues, arguments: {validValues: [new, done]}, mustBe: 0}]"

SLIPS = [
    (odcs(KEY, f"{{name: a, {LISTED.replace('new, done', '')}}}"), "error EMPTY_RANGE", "none is listed"),
    (odcs(KEY, quality=["{type: sql, query: SELECT 0, mustBee: 0}"]), "error UNKNOWN_KEY", '"mustBe"'),
    (ONE_PAGE + "{}\nconsumers: tax, billing", "warning INVALID_VALUE", "write several as [a, b]"),
    (odcs(KEY, f"{{name: a, logicalType: array, {LISTED}}}"), "error FIELD_TYPE", "on its `items`"),
    (odcs(KEY, "{name: a, requird: true}"), "error UNKNOWN_KEY", 'did you mean "required"'),
    (odcs(KEY, "{name: a, primary_key: true}", version="v3.0.2"), "error UNKNOWN_KEY", '"primaryKey"'),
    (odcs(KEY, "{name: a, derivation: id}"), "error UNKNOWN_KEY", "under customProperties"),
    (odcs(KEY, "{name: a, descripton: b}"), "warning UNKNOWN_KEY", '"description"'),
    (odcs(KEY).replace("property: stream", "property: straem"), "error UNKNOWN_KEY", '"stream"'),
    (odcs(KEY, rest="    stream: {mode: warn}"), "error UNKNOWN_KEY", "under customProperties"),
    (
        odcs(KEY, rest="customProperties: [{property: stream, value: {mode: warn}}]"),
        *("error UNKNOWN_KEY", "an object under `schema`"),
    ),
    (odcs(KEY, "{name: a, logicalType: array, properties: [{name: b}]}"), "warning UNENFORCED", "`items`"),
    (
        odcs(KEY, "{name: a, logicalType: map, map: {key: {logicalType: date}, value: {}}}"),
        *("warning UNENFORCED", "written as string"),
    ),
    (
        odcs(KEY, f"{{name: a, logicalType: string, {LISTED}}}", stream="{orderedBy: {key: id, field: a}}"),
        *("warning ORDERED_AS_TEXT", "compares a as text"),
    ),
    (
        odcs(KEY, "{name: email, unique: true}", stream="{schemaFile: s.proto}"),
        *("warning UNSET_KEY", "leave email unset"),
    ),
    (
        odcs(KEY, stream="{schemaFile: s.avsc, orderedBy: {key: id, field: u.n}}"),
        *("error FIELD_TYPE", "declare u with logicalType: object"),
    ),
    (
        odcs(
            *(KEY, "{name: at, logicalType: timestamp, logicalTypeOptions: {timezone: true}}"),
            stream="{schemaFile: s.avsc}",
        ),
        *("error TYPE_MISMATCH", "never has one"),
    ),
    (ONE_PAGE + "{additive: with two weeks of notice}", "warning UNENFORCED", "additive changes"),
]


@pytest.mark.parametrize(("text", "kind", "words"), SLIPS, ids=[words for *_, words in SLIPS])
def test_lint_names_the_slip(cli, tmp_path, text, kind, words):
    (tmp_path / "s.proto").write_text(PROTO)
    (tmp_path / "s.avsc").write_text(json.dumps(AVRO))
    (tmp_path / "c.yaml").write_text(text)
    findings = cli("lint", tmp_path / "c.yaml", "--format", "json").json_lines
    [finding] = [each for each in findings if each["severity"] != "info"]
    assert f"{finding['severity']} {finding['type']}" == kind
    assert words in finding["message"]


def test_a_misspelt_rule_stops_validate(cli, tmp_path):
    (tmp_path / "c.yaml").write_text(odcs(KEY, "{name: a, requird: true}"))
    (tmp_path / "r.jsonl").write_text('{"id": "a"}')
    result = cli("validate", tmp_path / "c.yaml", tmp_path / "r.jsonl")
    assert result.status == 2
    assert 'did you mean "required"' in result.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [("```json", "a Markdown fence"), ("// export", "a comment"), ("# export", "a comment")],
)
def test_a_json_file_that_starts_with_other_text_is_refused_once(cli, tmp_path, line, cause):
    (tmp_path / "c.yaml").write_text(odcs(KEY))
    (tmp_path / "r.json").write_text(f'\n{line}\n[\n{{"id": "a"}}\n]\n')
    result = cli("validate", tmp_path / "c.yaml", tmp_path / "r.json")
    assert result.status == 2
    assert f"r.json:2: not valid JSON: the file starts with {cause}" in result.err
    assert "malformed" not in result.out
