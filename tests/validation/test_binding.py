"""How a contract's fields find their values in each writer's schema."""

import json

import pytest

from gateway.formats.rule_set import RegistryRule, RuleSet
from tests.validation.harness import Gate, field, one_of, record, source

AMOUNT = field("amount", "integer", {"minimum": 0}, required=True)


def avro_field(name, kind, **more):
    return {"type": "record", "name": "Event", "fields": [{"name": name, "type": kind, **more}]}


def test_physical_name_is_the_name_on_the_wire():
    properties = [AMOUNT | {"physicalName": "amt"}]
    for gate in (Gate("avro", record(amt="int"), properties=properties), Gate("json", properties=properties)):
        assert (gate({"amt": 1}), gate({"amt": -1})) == ([], ["range amount"])


def test_an_avro_rename_rejects_nothing_whichever_side_has_the_alias(tmp_path):
    (tmp_path / "e.avsc").write_text(json.dumps(avro_field("amount", "long", aliases=["sum"])))
    older, newer = record(sum="int"), avro_field("total", "long", aliases=["amount"])
    gate = Gate("avro", older, newer, properties=[AMOUNT], folder=tmp_path, schemaFile="e.avsc")
    assert (gate({"sum": 1}, 1), gate({"total": 1}, 2)) == ([], [])
    assert (gate({"sum": -1}, 1), gate({"total": -1}, 2)) == (["range amount"], ["range amount"])


def test_a_protobuf_rename_is_followed_by_number(tmp_path):
    (tmp_path / "e.proto").write_text("syntax = 'proto3'; message E { optional int32 amount = 1; }")
    renamed = "syntax = 'proto3'; message E { optional int32 total = 1; int32 amount = 2; }"
    other_type = "syntax = 'proto3'; message F { string id = 1; int32 amount = 2; }"
    gate = Gate("protobuf", renamed, other_type, properties=[AMOUNT], folder=tmp_path, schemaFile="e.proto")
    assert gate({"total": 1, "amount": -1}) == []
    assert gate({"total": -1}) == ["range amount"]
    assert gate({"id": "a", "amount": 1}, 2) == []


def test_a_renamed_protobuf_message_keeps_its_field_numbers(tmp_path):
    text = "syntax = 'proto3'; message E { string id = 1; string note = 2; optional int32 amount = 3; }"
    (tmp_path / "e.proto").write_text(text)
    renamed = text.replace(" E ", " Event ").replace("amount", "total")
    gate = Gate(
        "protobuf", renamed, properties=[AMOUNT], rules=["id != ''"], folder=tmp_path, schemaFile="e.proto"
    )
    assert gate({"id": "a", "total": 1}) == []


def test_a_field_that_the_writer_lacks_reads_as_the_schema_files_default(tmp_path):
    fee = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}
    fields = [{"name": "amount", "type": "int", "default": 5}, {"name": "fee", "type": fee, "default": "d"}]
    (tmp_path / "e.avsc").write_text(json.dumps({"type": "record", "name": "Event", "fields": fields}))
    rules = ["amount == 5 && fee == 1.00"]
    assert (
        Gate("avro", record(), properties=[AMOUNT], rules=rules, folder=tmp_path, schemaFile="e.avsc")({})
        == []
    )
    assert Gate("avro", record(), properties=[AMOUNT])({}) == ["required amount"]


def test_items_that_differ_only_in_a_newer_field_are_not_the_same(tmp_path):
    def lines(**fields):
        return record(lines={"type": "array", "items": record("Line", **fields)})

    (tmp_path / "e.avsc").write_text(json.dumps(lines(sku="string")))
    items = {"logicalType": "object", "properties": [field("sku", "string")]}
    properties = [field("lines", "array", {"uniqueItems": True}, items=items)]
    gate = Gate(
        "avro", lines(sku="string", size="int"), properties=properties, folder=tmp_path, schemaFile="e.avsc"
    )
    assert gate({"lines": [{"sku": "a", "size": 1}, {"sku": "a", "size": 2}]}) == []
    assert gate({"lines": [{"sku": "a", "size": 1}, {"sku": "a", "size": 1}]}) == ["length lines"]


@pytest.mark.parametrize(("setting", "severity"), [("warn", "warning"), ("reject", "error"), ("allow", None)])
@pytest.mark.parametrize(
    ("format", "schemas"),
    [
        ("json", []),
        ("avro", [record(amount="int", extra="int")]),
        (
            "protobuf",
            ["syntax = 'proto3'; message E { int32 amount = 1; int32 extra = 2; int32 unset = 3; }"],
        ),
    ],
)
def test_unlisted_fields(format, schemas, setting, severity):
    gate = Gate(format, *schemas, properties=[AMOUNT], unlistedFields=setting)
    violations = gate.violations(gate.encode({"amount": 1, "extra": 2}))
    assert [(v.code, v.field, v.severity) for v in violations] == (
        [("schema", "extra", severity)] if severity else []
    )
    assert [writer.unlisted_fields[0] for writer in gate.writers] == ["extra"] * len(schemas)


def test_an_encrypted_field_must_be_there_and_gets_no_value_rule():
    schema = avro_field("card", ["null", "string"], **{"confluent:tags": ["PII"]})
    writer = source(
        "avro", schema, rule_set=RuleSet((RegistryRule("hide"),)), encrypted_tags=frozenset({"PII"})
    )
    card = field("card", "string", {"pattern": "^[0-9]+$"}, required=True)
    gate = Gate("avro", writer, properties=[card], rules=["size(card) == 16"])
    assert (gate({"card": "q83v=="}), gate({"card": None})) == ([], ["required card"])
    assert len(gate.writers[0].unenforced) == 3


ROW = record("Row", id="int", note="string")
ENVELOPE = record(before=["null", ROW], after=["null", "Row"], op="string")
ROW_FIELDS = [
    field("id", "integer", {"minimum": 1}, required=True),
    field("note", "string", quality=one_of("a"), required=True),
]


@pytest.mark.parametrize(("format", "schemas"), [("json", []), ("avro", [ENVELOPE])])
@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ({"id": 1, "note": "a"}, []),
        (None, []),
        ({"id": 0, "note": "b"}, ["range id", "enum note", "expression"]),
        ({"id": 0, "note": "__debezium_unavailable_value"}, ["range id"]),
    ],
)
def test_rules_apply_to_debeziums_after_and_never_to_before(format, schemas, after, verdict):
    gate = Gate(format, *schemas, properties=ROW_FIELDS, rules=["note == 'a'"], envelope="debezium")
    assert gate({"before": {"id": -1, "note": "old"}, "after": after, "op": "u"}) == verdict


def test_connects_json_wrapper_is_opened_and_a_bare_row_is_refused():
    gate = Gate("json", properties=ROW_FIELDS, envelope="debezium")
    assert gate({"schema": {}, "payload": {"op": "c", "after": {"id": 0, "note": "a"}}}) == ["range id"]
    assert gate({"id": 1, "note": "a"}) == ["schema"]
    assert Gate("avro", ROW, properties=ROW_FIELDS, envelope="debezium")({"id": 1, "note": "a"}) == ["schema"]
