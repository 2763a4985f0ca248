"""Envelopes and their attributes, in each format."""

import json
from base64 import b64encode

import pytest

import gateway
from gateway.wire.inline import MOST_SCHEMAS
from tests.support.streams import NOON, Partition, contract_text, stream_of
from tests.validation.harness import Gate, field, record, summary

QTY = field("qty", "integer", {"minimum": 1}, required=True)
STRUCT = {"type": "struct", "fields": [{"field": "qty", "type": "int32"}]}
EVENT = {"specversion": "1.0", "id": "1", "source": "/shop", "type": "placed"}
CE_HEADERS = [(f"ce_{name}", value.encode()) for name, value in EVENT.items()]
STRUCTURED = [("content-type", b"Application/CloudEvents+json; charset=UTF-8")]


def wrapped(payload, schema=None):
    return {"schema": schema, "payload": payload}


def compact(document):
    return json.dumps(document, separators=(",", ":")).encode()


def verdict(gate, document, headers=None):
    """As the converter spells it and as a person might, which must come to the same."""
    found = [
        summary(gate.violations(text, None, headers))
        for text in (compact(document), json.dumps(document).encode())
    ]
    assert found[0] == found[1] == summary(gate.validator.check_plain(document, headers=headers))
    return found[0]


FORMS = [
    ("connect", lambda row: wrapped(row, STRUCT), None),
    ("connect", lambda row: {"payload": row, "schema": None}, None),
    ("debezium", lambda row: {"op": "c", "after": row}, None),
    ("debezium", lambda row: wrapped({"op": "c", "after": json.dumps(row)}), None),
    ("debezium-flat", lambda row: row | {"__deleted": "false"}, None),
    ("debezium-flat", lambda row: wrapped(row, STRUCT | {"name": "t.Value"}), None),
    ("outbox", lambda row: row, None),
    ("outbox", json.dumps, None),
    (
        "outbox",
        lambda row: wrapped(json.dumps(row), {"type": "string", "name": "io.debezium.data.Json"}),
        None,
    ),
    ("outbox", lambda row: wrapped(row, STRUCT), None),
    ("cloudevents", lambda row: row, CE_HEADERS),
    ("cloudevents", lambda row: EVENT | {"data": row}, STRUCTURED),
    ("cloudevents", lambda row: EVENT | {"data_base64": b64encode(compact(row)).decode()}, None),
]


@pytest.mark.parametrize(("envelope", "wrap", "headers"), FORMS)
def test_rules_apply_to_the_row(envelope, wrap, headers):
    gate = Gate("json", properties=[QTY], envelope=envelope)
    found = [
        verdict(gate, wrap(row), headers) for row in ({"qty": 1}, {"qty": 0}, {"qty": None}, {"qty": "1"})
    ]
    assert found == [[], ["range qty"], ["required qty"], ["type qty"]]


@pytest.mark.parametrize(("envelope", "wrap", "headers"), FORMS)
def test_a_json_schema_describes_what_is_inside_the_wrapper(tmp_path, envelope, wrap, headers):
    row = {"type": ["object", "string"], "properties": {"qty": {"maximum": 5}}}
    (tmp_path / "s.json").write_text(
        json.dumps({"properties": {"after": row}} if envelope == "debezium" else row)
    )
    gate = Gate("json", folder=tmp_path, schemaFile="s.json", envelope=envelope)
    in_a_string = envelope == "debezium" and "payload" in wrap({})
    assert [bool(verdict(gate, wrap({"qty": qty}), headers)) for qty in (5, 6)] == [False, not in_a_string]


@pytest.mark.parametrize(("envelope", "wrap", "headers"), FORMS)
def test_init_recognises_the_envelope_and_without_it_the_reason_names_it(
    cli, tmp_path, envelope, wrap, headers
):
    document = wrap({"qty": 1})
    if document == {"qty": 1} or document == wrapped({"qty": 1}, STRUCT):
        envelope = "connect" if "schema" in document else None  # Nothing in the value tells more.
    (tmp_path / "r.jsonl").write_bytes(compact(document))
    assert cli("init", "--from", tmp_path / "r.jsonl", "-o", tmp_path / "c.yaml").status == 0
    made = gateway.load(tmp_path / "c.yaml")
    assert ("envelope:" in (tmp_path / "c.yaml").read_text()) == bool(envelope)
    assert f"envelope: {envelope}\n" in (tmp_path / "c.yaml").read_text() or not envelope
    assert made.validate(compact(document)).ok and not made.validate(compact(wrap({"qty": "x"}))).ok
    reasons = [each.message for each in Gate("json", properties=[QTY]).violations(compact(document))]
    assert (
        "__deleted" in document
        or not envelope
        or "; the record looks to be in an envelope; set `envelope: " in reasons[0]
    )


@pytest.mark.parametrize(
    ("envelope", "document", "headers", "code"),
    [
        ("connect", {"qty": 1}, None, "framing"),
        ("connect", wrapped({"qty": 1}) | {"more": 1}, None, "framing"),
        ("connect", wrapped({"qty": 1}, {"type": "struct"}), None, "malformed"),
        ("connect", wrapped({"qty": 1}, {"type": "tuple"}), None, "malformed"),
        (
            "connect",
            wrapped({"qty": 1}, {"type": "struct", "fields": [{"type": "int32"}]}),
            None,
            "malformed",
        ),
        ("connect", wrapped([1], STRUCT), None, "type"),
        ("debezium", {"qty": 1}, None, "schema"),
        ("debezium", {"op": "c", "after": "{"}, None, "type"),
        ("debezium-flat", [], None, "type"),
        ("outbox", "{", None, "malformed"),
        ("outbox", "[]", None, "type"),
        ("cloudevents", {"qty": 1}, None, "framing"),
        ("cloudevents", {"qty": 1}, CE_HEADERS[:-1], "framing"),
        ("cloudevents", EVENT | {"id": "", "data": {"qty": 1}}, STRUCTURED, "framing"),
        ("cloudevents", EVENT | {"data_base64": "?"}, STRUCTURED, "framing"),
        ("cloudevents", [EVENT], STRUCTURED, "framing"),
    ],
)
def test_a_damaged_envelope_gets_a_verdict(envelope, document, headers, code):
    assert verdict(Gate("json", properties=[QTY], envelope=envelope), document, headers) == [code]


@pytest.mark.parametrize("ending", [b'{"qty":1},"payload":{"qty":1}}', b'{"qty":1}', b'{"qty":1}}}', b"}"])
def test_the_quick_reading_of_a_wrapper_takes_only_whole_json(ending):
    gate, opening = (
        Gate("json", properties=[QTY], envelope="connect"),
        b'{"schema":%s,"payload":' % compact(STRUCT),
    )
    assert summary(gate.violations(opening + b'{"qty":1}}')) == []
    assert summary(gate.violations(opening + ending)) == ["malformed"]


def test_each_inline_schema_is_compiled_once_and_only_so_many_are_kept(monkeypatch):
    from gateway.wire import inline

    read, real = [], inline.inline_shape
    monkeypatch.setattr(inline, "inline_shape", lambda schema: read.append(schema["name"]) or real(schema))
    gate = Gate("json", properties=[QTY], envelope="connect")
    for number in [0, 1, 0, 1, *range(MOST_SCHEMAS + 1), 0]:
        assert gate.violations(compact(wrapped({"qty": 1}, STRUCT | {"name": number}))) == []
    assert read == [*range(MOST_SCHEMAS + 1), 0]


@pytest.mark.parametrize(("policy", "found"), [("forward", []), ("reject", ["tombstone"])])
@pytest.mark.parametrize(
    ("envelope", "document"), [("connect", wrapped(None, STRUCT)), ("cloudevents", EVENT)]
)
def test_an_envelope_with_nothing_in_it_is_a_tombstone(envelope, document, policy, found):
    assert verdict(Gate("json", properties=[QTY], envelope=envelope, tombstones=policy), document) == found


ROW = record("Row", qty=["null", "int"])
CHANGE = record(
    before=["null", ROW], after=["null", "Row"], source=record("Source", lsn="long", db="string"), op="string"
)
RULES = [
    'envelope.op != "t"',
    'envelope.op != "u" || qty >= envelope.before.qty',
    'envelope.source.db == "shop"',
]


def change(op, after=None, before=None, db="shop"):
    return {"before": before, "after": after, "source": {"lsn": 1, "db": db}, "op": op}


@pytest.mark.parametrize("schemas", [(), (CHANGE,)], ids=["json", "avro"])
@pytest.mark.parametrize(
    ("event", "broken"),
    [
        (change("r", {"qty": 1}), []),
        (change("u", {"qty": 2}, {"qty": 0}), []),
        (change("u", {"qty": 1}, {"qty": 2}), [1]),
        (change("d", None, {"qty": None}), []),
        (change("t"), [0]),
        (change("d", db="test"), [2]),
        (change("c", {"qty": 1}, db="test"), [2]),
    ],
)
def test_a_rule_that_reads_only_the_envelope_also_runs_without_a_row(schemas, event, broken):
    gate = Gate("avro" if schemas else "json", *schemas, properties=[QTY], rules=RULES, envelope="debezium")
    names = [rule.name for rule in gate.stream.expressions]
    assert [each.rule for each in gate.violations(gate.encode(event))] == [names[index] for index in broken]


FLAT = record(qty="int", __deleted="string", __op="string", __source_lsn="long")


@pytest.mark.parametrize("schemas", [(), (FLAT,)], ids=["json", "avro"])
def test_a_flattened_change_has_its_added_fields_as_attributes(schemas):
    rules = ["envelope.source.lsn > 0", 'envelope.op != "d" || envelope.source.table == "t"']
    gate = Gate(
        "avro" if schemas else "json", *schemas, properties=[QTY], rules=rules, envelope="debezium-flat"
    )

    def found(qty, op, lsn=1, table=b"t"):
        row = {"qty": qty, "__deleted": str(op == "d").lower(), "__op": op, "__source_lsn": lsn}
        return summary(gate.violations(gate.encode(row), headers=[("__table", table)]))

    assert [found(0, "d"), found(0, "u"), found(1, "c", lsn=0)] == [[], ["range qty"], ["expression"]]
    assert found(0, "d", table=b"other") == ["expression"]


def test_binary_cloudevents_can_hold_avro():
    gate = Gate("avro", ROW, properties=[QTY], rules=['envelope.tenant == "a"'], envelope="cloudevents")
    value, tenant = gate.encode({"qty": 1}), [*CE_HEADERS, ("ce_tenant", b"a")]
    found = [summary(gate.violations(value, headers=each)) for each in (tenant, CE_HEADERS, tenant[1:], None)]
    assert found == [[], ["expression"], ["framing"], ["framing"]]


def test_attributes_serve_as_keys_order_and_event_time_on_deletes_too():
    order = {"key": ["envelope.source.table"], "field": "envelope.source.lsn"}
    settings = {
        "envelope": "debezium",
        "orderedBy": order,
        "eventTime": "envelope.source.ts_ms",
        "maxLateness": "1h",
    }
    partition = Partition(stream_of(QTY, settings=settings))

    def codes(lsn, op="c", at=NOON):
        source = {"table": "t", "lsn": lsn, "ts_ms": at}
        return partition.codes({"op": op, "after": {"qty": 1} if op == "c" else None, "source": source})

    assert [codes(5), codes(7, "d"), codes(6), codes(6, "d")] == [[], [], ["out_of_order"], ["out_of_order"]]
    assert [codes(8, at=NOON - 3_600_001), codes(8, "d", NOON - 3_600_001)] == [["late"], ["late"]]


def test_a_field_that_is_called_envelope_wins():
    own = field("envelope", "object", properties=[field("op", "string")])
    gate = Gate("json", properties=[own], rules=['envelope.op == "sealed"'], envelope="debezium")
    assert [gate(change("c", {"envelope": {"op": op}})) for op in ("sealed", "c")] == [[], ["expression"]]
    assert gate(change("d")) == []


def test_lint_knows_the_attributes_of_each_envelope(cli, tmp_path):
    def errors(envelope, text):
        rule = {"id": "r", "type": "custom", "engine": "cel", "implementation": text}
        (tmp_path / "c.yaml").write_text(contract_text(QTY, settings={"envelope": envelope}, quality=[rule]))
        found = cli("lint", tmp_path / "c.yaml", "--format", "json").json_lines
        return [each["message"] for each in found if each["type"].startswith("EXPRESSION")]

    assert errors("debezium", 'envelope.op != "t"') == errors("cloudevents", 'envelope.type != ""') == []
    assert 'did you mean "op"' in errors("debezium", 'envelope.opp != "t"')[0]
    assert 'no field "envelope"' in errors(None, 'envelope.op != "t"')[0]


def test_the_python_api_judges_headers_only_where_it_is_given_them(tmp_path):
    rule = {"id": "r", "type": "custom", "engine": "cel", "implementation": 'envelope.source == "/shop"'}
    (tmp_path / "c.yaml").write_text(contract_text(QTY, settings={"envelope": "cloudevents"}, quality=[rule]))
    contract, other = gateway.load(tmp_path / "c.yaml"), dict(CE_HEADERS, ce_source="/other")
    for value in ({"qty": 1}, b'{"qty": 1}'):
        results = [contract.validate(value, headers=each) for each in (None, CE_HEADERS, other, {})]
        assert [summary(each.violations) for each in results] == [[], [], ["expression"], ["framing"]]
