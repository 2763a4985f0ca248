"""JSON Schemas that registries hold, and that break the meta-schema or the rules for URIs."""

import json
from dataclasses import replace

import pytest

from gateway.errors import SchemaError
from gateway.formats.schemas import parse_schema, read_schema_file
from gateway.formats.shapes import Kind
from gateway.formats.source import Format
from tests.validation.harness import Gate, source

DRAFTS = [
    "http://json-schema.org/draft-04/schema#",
    "https://json-schema.org/draft-06/schema",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/draft/2020-12/schema#",
]
TEXT = {"type": "string"}
UNMATCHABLE = {"pattern": r"\X"}


def verdicts(schema, *values, **references):
    named = {name: source("json", each) for name, each in references.items()}
    gate = Gate("json", source("json", schema, references=named))
    return [not gate(value) for value in values]


@pytest.mark.parametrize(
    "dialect",
    [None, "http://iglucentral.com/schemas/x/1-0-0#", "https://json-schema.org/draft-7/schema", "", 7],
)
def test_a_registered_schema_without_a_known_dialect_is_draft_7(dialect):
    schema = {"definitions": {"N": {"type": ["string", "null"]}}, "$ref": "#/definitions/N", **TEXT}
    assert verdicts(schema | ({} if dialect is None else {"$schema": dialect}), None, 1) == [True, False]


@pytest.mark.parametrize(("framing", "found"), [("none", ["schema"]), ("registry", [])])
def test_a_schema_file_has_the_draft_that_its_streams_records_get(tmp_path, framing, found):
    (tmp_path / "s.json").write_text(json.dumps({"$defs": {"Any": {}}, "$ref": "#/$defs/Any", **TEXT}))
    gate = Gate("json", folder=tmp_path, schemaFile="s.json", framing=framing)
    assert [each.code for each in gate.validator.check_plain({})] == found


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    "slip",
    [
        {"required": []},
        {"required": ["a", "a"]},
        {"required": False},
        {"examples": 3, "title": 4, "description": None, "format": [], "deprecated": "yes"},
        {"$id": "#/properties/n", "id": "#/properties/n"},
        {"$id": "a b:ü#c", "id": 5, "$anchor": "no good"},
        {"type": ["string", "string"], "maxLength": 5.0, "minLength": None},
        {"enum": ["a", "a"], "allOf": [], "properties": [], "dependencies": {"a": []}},
        {"definitions": {"unused": {"$ref": "#/gone", "pattern": "(", "type": "strnig"}}},
        {"additionalProperties": True, "not": False},
    ],
    ids=lambda slip: next(iter(slip)),
)
def test_a_slip_that_changes_no_verdict_is_passed_over_in_a_file_too(tmp_path, draft, slip):
    schema = {"$schema": draft, "properties": {"n": TEXT | slip}}
    assert verdicts(schema, {"n": "a"}, {"n": 1}) == [True, False]
    (tmp_path / "s.json").write_text(json.dumps(schema))
    assert read_schema_file(tmp_path / "s.json", Format.JSON).unenforced == ()


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize("bound", [{"minimum": 1, "exclusiveMinimum": True}, {"exclusiveMinimum": 1}])
def test_an_exclusive_bound_means_the_same_in_either_drafts_spelling(draft, bound):
    assert verdicts({"$schema": draft, **bound}, 1, 1.5) == [False, True]


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    "name", ["Line Item", "Größe", "a:b", "List<Item>", "100%", "a%20b", "Map[String, Int]", "a#b", "名前"]
)
def test_a_definition_has_any_name(draft, name):
    member = {"$id": "/properties/n", "allOf": [{"$ref": f"#/definitions/{name}"}]}
    schema = {"$schema": draft, "properties": {"n": member}, "definitions": {name: TEXT}}
    assert verdicts(schema, {"n": "a"}, {"n": 1}) == [True, False]
    assert parse_schema(source("json", schema)).shape.members["n"].shape.kind is Kind.STRING


@pytest.mark.parametrize(
    "identifier", [None, "urn:acme:order", "https://example.com/a/order.json", "my order#"]
)
@pytest.mark.parametrize(
    "name",
    [
        "in.json",
        "common.Address:1",
        "../parts/a b.json",
        "Größe.json",
        "urn:acme:In",
        "HTTPS://Example.com/In",
    ],
)
def test_a_reference_has_any_name_under_any_id(identifier, name):
    schema = {"$id": identifier, "properties": {"n": {"$ref": f"{name}#/definitions/T"}}}
    referred = {name: {"definitions": {"T": {"$ref": "#/definitions/U"}, "U": TEXT}}}
    assert verdicts(schema, {"n": "a"}, {"n": 1}, **referred) == [True, False]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"type": "strnig"}, '"type" is "strnig", and must be one or more of array'),
        ({"maxLength": "1"}, '"maxLength" is "1", and must be a number'),
        ({"pattern": "(a"}, 'a "(" is never closed'),
        ({"properties": {"a": "string"}}, "a JSON Schema is an object or a boolean"),
    ],
)
def test_a_keyword_that_says_nothing_is_named_where_registered_and_refused_in_a_file(
    tmp_path, keywords, cause
):
    gate = Gate("json", keywords | {"minLength": 2})
    assert (gate("ab"), gate("a")) == ([], ["schema"])
    [sentence] = gate.writers[0].unenforced
    assert "events.raw-value version 1:1" in sentence and cause in sentence
    (tmp_path / "s.json").write_text(json.dumps(keywords, indent=1))
    with pytest.raises(SchemaError, match=r"s\.json:[23]: ") as refusal:
        read_schema_file(tmp_path / "s.json", Format.JSON)
    assert cause in str(refusal.value)


def test_a_keyword_of_a_later_draft_is_named():
    [sentence] = parse_schema(source("json", {"prefixItems": [TEXT]})).unenforced
    assert '"prefixItems" is not in draft 7' in sentence


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"not": UNMATCHABLE}, ""),
        ({"not": {"$ref": "#/$defs/p"}, "$defs": {"p": {"allOf": [UNMATCHABLE]}}}, ""),
        ({"oneOf": [UNMATCHABLE, {"maxLength": 0}]}, ""),
        ({"if": UNMATCHABLE, "then": False}, ""),
        ({"contains": UNMATCHABLE, "maxContains": 1}, ["a", ""]),
        ({"patternProperties": {r"\X": TEXT}, "additionalProperties": False}, {"a": ""}),
        ({"allOf": [{"patternProperties": {r"\X": TEXT}}], "unevaluatedProperties": False}, {"a": ""}),
    ],
)
def test_a_keyword_that_is_not_enforced_rejects_nothing_through_those_around_it(schema, value):
    assert verdicts({"$schema": DRAFTS[-1], **schema}, value) == [True]


@pytest.mark.parametrize("reference", ["#/definitions/gone", "gone.json"])
def test_a_reference_that_leads_nowhere_is_refused_at_its_line(reference):
    text = json.dumps({"items": {"$ref": reference}}, indent=1)
    with pytest.raises(SchemaError, match=f'version 1:3: .*"{reference}"'):
        parse_schema(replace(source("json", {}), text=text))


def test_a_violation_quotes_the_pattern_as_it_was_written():
    gate = Gate("json", {"pattern": r"^[\w-\.]+$"})
    [violation] = gate.violations(gate.encode("a b"))
    assert violation.message == r'"a b" does not match "^[\w-\.]+$"'


def test_a_pattern_that_backtracks_without_end_gives_limit():
    assert Gate("json", {"pattern": r"^(?=.)(a|aa)*\1b$"})("a" * 200) == ["limit"]
