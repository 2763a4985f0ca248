import json
import random

import pytest

from gateway.errors import SchemaError
from gateway.formats.schemas import parse_schema, read_schema_file
from gateway.formats.source import Format
from tests.validation.harness import Gate, field, source, summary
from tests.validation.random_schemas import mutate


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"{",
        b'{"a": NaN}',
        b'{"a": -Infinity}',
        b'{"a": 1, "a": 1}',
        b'{"b": {"a": 1, "a": 2}}',
        b"{} x",
        b'{"a": "\xff"}',
        b'{"a": "\\ud800"}',
        b"\xef\xbb\xbf{}",
        b'{"a": 01}',
        b"{'a': 1}",
        b'{"a": 1,}',
    ],
)
def test_what_is_not_json_is_malformed(payload):
    assert summary(Gate("json").violations(payload)) == ["malformed"]


def test_a_parse_error_gives_the_byte_and_none_of_the_text():
    (violation,) = Gate("json").violations(b'{"secret": 1,\n "secret": 2}')
    assert violation.message == "not valid JSON: an object has the same key twice, at byte 24"


def test_numbers_are_exact():
    gate = Gate("json", properties=[field(name, "number") for name in "abc"], rules=["a == b - c"])
    assert gate.violations(b'{"a": 0.10, "b": 0.30, "c": 0.20}') == []
    assert summary(gate.violations(b'{"a": 0.1000000000000000000000000000000001, "b": 0.3, "c": 0.2}')) == [
        "expression"
    ]


@pytest.mark.parametrize("payload", [b"[]", b"7", b"null"])
def test_a_contract_with_fields_needs_an_object(payload):
    assert summary(Gate("json", properties=[field("a")]).violations(payload)) == ["type"]
    assert Gate("json").violations(payload) == []


SCHEMA = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "string", "format": "email"},
        "price": {"type": "number", "multipleOf": 0.01},
        "lines": {"type": "array", "items": {"$ref": "#/definitions/line"}},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    },
    "definitions": {"line": {"type": "object", "properties": {"n": {"type": "integer"}}}},
}


def test_schema_and_contract_violations_are_all_listed():
    gate = Gate("json", SCHEMA, properties=[field("price", "number", {"maximum": 20})])
    assert gate({"id": "not an email", "price": 19.99}) == []
    violations = gate.violations(gate.encode({"price": 21, "lines": [{"n": "x"}], "labels": {"ip": 1}}))
    assert sorted((each.code, each.field, each.declared_field) for each in violations) == [
        ("range", "price", "price"),
        ("schema", "id", "id"),
        ("schema", 'labels["ip"]', "labels"),
        ("schema", "lines[0].n", "lines.n"),
    ]


def test_schema_violations_quote_nothing_where_a_field_is_classified():
    schema = SCHEMA | {"additionalProperties": False}
    gate = Gate("json", schema, properties=[field("id", classification="restricted")])
    violations = gate.violations(gate.encode({"id": ["hush"], "labels": {"hush": 1}, "hush": 1}))
    assert len(violations) == 3
    assert "hush" not in repr(violations)


@pytest.mark.parametrize("identifier", [{}, {"$id": "https://example.com/shop/order.json"}])
def test_references_resolve_from_the_registry_and_from_files(tmp_path, identifier):
    root = identifier | {"type": "object", "properties": {"line": {"$ref": "parts/line.json"}}}
    line = {"type": "object", "properties": {"n": {"type": "integer"}}}
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/line.json").write_text(json.dumps(line))
    (tmp_path / "order.json").write_text(json.dumps(root))
    registered = Gate("json", source("json", root, references={"parts/line.json": source("json", line)}))
    for gate in (registered, Gate("json", folder=tmp_path, schemaFile="order.json")):
        assert (gate({"line": {"n": 1}}), gate({"line": {"n": 1.5}})) == ([], ["schema line.n"])


def test_a_reference_to_a_url_is_named_and_never_fetched(tmp_path):
    import socket

    with socket.create_server(("127.0.0.1", 0)) as server:
        schema = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/other.json"}
        (tmp_path / "a.json").write_text(json.dumps(schema))
        [sentence] = parse_schema(source("json", schema)).unenforced
        assert "nothing is fetched" in sentence
        with pytest.raises(SchemaError, match="nothing is fetched"):
            read_schema_file(tmp_path / "a.json", Format.JSON)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"items": [{"type": "string"}]}}},
        {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"a": {"items": [{"type": "string"}]}},
        },
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "properties": {"a": {"prefixItems": [{"type": "string", "pattern": "^(?!b)"}]}},
        },
        {"properties": {"a": {"items": {"maximum": 1, "exclusiveMaximum": True}}}},
    ],
)
def test_each_draft_is_read_by_its_own_rules(schema):
    gate = Gate("json", schema)
    assert (gate({"a": ["a"]}), gate({"a": [1]})) == ([], ["schema a[0]"])


def test_damaged_documents_only_ever_get_a_verdict():
    lines = {"logicalType": "object", "properties": [field("n", "integer", {"multipleOf": 2})]}
    properties = [
        field("id", "string", {"pattern": "^a"}, required=True),
        field("price", "number", {"multipleOf": 0.5}),
        field("at", "timestamp", {"minimum": "2020-01-01T00:00:00Z"}),
        field("lines", "array", {"uniqueItems": True}, items=lines),
    ]
    gate = Gate("json", SCHEMA, properties=properties, rules=["price * 2 > 0", "lines.all(l, l.n < price)"])
    valid = b'{"id":"a","price":12.5e1,"at":"2024-02-29T10:00:00.5+01:00","lines":[{"n":2},{"n":4}]}'
    pieces = [b"null", b"[]", b"{}", b'"', b"9" * 30, b"e999999", b"-", b"true", b",", b"0", b"60"]
    chance, codes = random.Random(3), set()
    for _ in range(8000):
        at = chance.randrange(len(valid))
        spliced = valid[:at] + chance.choice(pieces) + valid[at + chance.randrange(6) :]
        for payload in (spliced, mutate(chance, valid)):
            codes.update(verdict.split()[0] for verdict in gate.raw(payload))
    assert {"malformed", "schema", "type", "required", "range", "expression", "limit"} <= codes
