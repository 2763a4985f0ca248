"""The stream and the gate read an Avro schema with the same parser."""

import json

import pytest

from gateway.errors import SchemaError
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from tests.validation.harness import record


def registered(schema, **references):
    sources = {
        name: SchemaSource(Format.AVRO, json.dumps(each), f"{name} version 2")
        for name, each in references.items()
    }
    return parse_schema(SchemaSource(Format.AVRO, json.dumps(schema, indent=1), "s version 1", sources))


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ({"type": "fixed", "name": "F", "size": -1}, "not negative"),
        ({"type": "fixed", "name": "F", "size": True}, "whole number"),
        ({"type": "fixed", "name": "F"}, "whole number"),
        ({"type": "enum", "name": "E", "symbols": ["A", "A"]}, "distinct names"),
        ({"type": "enum", "name": "E", "symbols": [["A"]]}, "distinct names"),
        ({"type": "array"}, '"items" must be an Avro type'),
        ({"type": "record", "name": "R", "fields": ["x"]}, "expected a field"),
        ("strng", 'did you mean "string"'),
    ],
)
def test_the_stream_and_the_gate_refuse_a_schema_alike(cli, tmp_path, kind, cause):
    with pytest.raises(SchemaError, match=cause) as refusal:
        registered(record(x=kind))
    for folder, schema in (("old", record(x="int")), ("new", record(x=kind))):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "e.avsc").write_text(json.dumps(schema, indent=1))
    gate = cli("breaking", tmp_path / "new", "--against", tmp_path / "old")
    assert gate.status != 0
    assert f"e.avsc:{refusal.value.place.line}" in gate.out + gate.err
    assert refusal.value.message in gate.out + gate.err
    assert refusal.value.place.line > 5


def test_a_name_may_be_used_before_its_definition():
    schema = registered(record(first="Money", second=record("Money", cents="long")))
    assert schema.decode(b"\x02\x04") == {"first": {"cents": 1}, "second": {"cents": 2}}


def test_references_may_refer_to_each_other_and_hold_faults_that_nobody_uses():
    library = [record("a.Money", unit="a.Unit"), {"type": "fixed", "name": "Unused", "size": -1}]
    unit = {"type": "enum", "name": "a.Unit", "symbols": ["EUR"]}
    assert registered(record(x="a.Money"), money=library, unit=unit).decode(b"\0") == {"x": {"unit": "EUR"}}


def test_a_fault_in_a_reference_names_that_subject_and_version():
    with pytest.raises(SchemaError, match=r'money version 2:1: the type "Nothing" is not defined'):
        registered(record(x="Money"), money=record("Money", unit="Nothing"))


def test_what_does_not_decide_the_wire_is_passed_over():
    field = {"name": "a-b c", "type": "int", "default": "x", "aliases": 3, "field-id": "one", "order": 7}
    schema = {"type": "record", "name": "1st", "doc": [], "reserved": 5, "fields": [field]}
    assert registered(schema).decode(b"\x02") == {"a-b c": 1}
