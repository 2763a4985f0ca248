import json

import pytest

from gateway.formats.json.writing import to_json
from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.headers import DeadLetterHeaders, read_dead_letter
from gateway.kafka.reading import Record
from gateway.limits import DEFAULT_LIMITS
from gateway.registry.confluent import ConfluentRegistry
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Letter
from gateway.triage.outline import outline
from gateway.triage.views import Viewer
from gateway.violations import Code, Severity, Violation
from tests.support.dead_letters import EMAIL, ID
from tests.support.registries import prefix
from tests.support.streams import field, stream_of

SECRET, HIDDEN = "ada@example.com", "<classified>"
ON_ID = Violation(Code.PATTERN, "id.pattern", "id", Severity.ERROR, "is wrong")
COUNTS = {"key": {"logicalType": "string"}, "value": {"logicalType": "integer"}}
CUSTOMER = field("customer", "object", properties=[EMAIL, field("city")])


def view_of(stream, value, violation=ON_ID, *, key=None, headers=None, client=None):
    data = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    marks = DeadLetterHeaders("sales", "1.0.0", None, "sales.raw")(headers, [violation], 0, 0, 1)
    letter = Letter(Record(0, 0, 1, key, data, marks), read_dead_letter(marks))
    view = Viewer(Decoder(stream, client, DEFAULT_LIMITS), reveal=False)(letter)
    assert SECRET not in to_json(view.as_json()) + repr(view.headers)
    return view


def avro(*fields):
    return json.dumps(
        {"type": "record", "name": "Sale", "fields": [{"type": "string"} | each for each in fields]}
    )


@pytest.mark.parametrize(
    ("declared", "value", "masked"),
    [
        (EMAIL, {"email": SECRET, "other": 1}, {"email": HIDDEN, "other": 1}),
        (EMAIL, {"email": None}, {"email": None}),
        (EMAIL, {"email": {SECRET: [1]}}, {"email": HIDDEN}),
        (EMAIL | {"physicalName": "mail"}, {"mail": SECRET}, {"mail": HIDDEN}),
        (EMAIL, {"email": None, "E-Mail": SECRET}, {"email": None, "E-Mail": HIDDEN}),
        (EMAIL, {"id": "s", "contact": SECRET}, {"id": "s", "contact": HIDDEN}),
        (EMAIL, [{"id": "s", "email": SECRET}], [{"id": "s", "email": HIDDEN}]),
        (EMAIL, json.dumps({"email": SECRET}), HIDDEN),
        (
            CUSTOMER,
            {"customer": {"email": SECRET, "city": "Oslo"}},
            {"customer": {"email": HIDDEN, "city": "Oslo"}},
        ),
        (CUSTOMER, {"customer": SECRET}, {"customer": HIDDEN}),
        (field("to", "array", items=CUSTOMER), {"to": [{"email": SECRET}]}, {"to": [{"email": HIDDEN}]}),
        (field("to", "array", items=CUSTOMER), {"to": {"email": SECRET}}, {"to": {"email": HIDDEN}}),
        (field("to", "array", items=EMAIL), {"to": [SECRET]}, {"to": [HIDDEN]}),
    ],
)
def test_a_classified_value_is_masked_wherever_a_bad_record_puts_it(declared, value, masked):
    assert view_of(stream_of(ID, declared), value).content.value == masked


@pytest.mark.parametrize("wrapped", [False, True])
def test_debeziums_before_and_query_are_masked_like_its_after(wrapped):
    row = {"id": "s", "email": SECRET}
    event = {"before": row, "after": row, "op": "u", "source": {"query": f"UPDATE t SET email = '{SECRET}'"}}
    stream = stream_of(ID, EMAIL, settings={"envelope": "debezium"})
    view = view_of(stream, {"schema": {}, "payload": event} if wrapped else event)
    shown, masked = view.content.value, {"id": "s", "email": HIDDEN}
    assert (shown["payload"] if wrapped else shown) == {
        "before": masked,
        "after": masked,
        "op": "u",
        "source": HIDDEN,
    }
    texts = outline(shown, view.content.root, view.violations, stream)
    [marked] = [index for index, line in enumerate(texts) if line.marks]
    assert texts[marked - 1].text.strip() == '"after": {'


@pytest.mark.parametrize(
    ("name", "own", "writer"),
    [
        (
            "sale.avsc",
            avro({"name": "id"}, {"name": "email"}),
            avro({"name": "ref", "aliases": ["id"]}, {"name": "to", "aliases": ["email"]}, {"name": "new"}),
        ),
        (
            "sale.avsc",
            avro({"name": "id", "aliases": ["ref"]}, {"name": "email", "aliases": ["to"]}),
            avro({"name": "ref"}, {"name": "to"}, {"name": "new"}),
        ),
        (
            "sale.proto",
            'syntax = "proto3"; message Sale { string id = 1; string email = 2; }',
            'syntax = "proto3"; message Sale { string ref = 1; string to = 2; string new = 3; }',
        ),
    ],
    ids=["the writer's alias", "the contract's alias", "a field number"],
)
def test_masks_and_marks_follow_a_rename(registry, tmp_path, name, own, writer):
    (tmp_path / name).write_text(own)
    stream = stream_of(ID, EMAIL, folder=tmp_path, settings={"schemaFile": name})
    source = SchemaSource(stream.format, writer, "writer")
    frame = prefix(registry.register("sales.raw-value", source)) + b"\x00" * (
        stream.format is Format.PROTOBUF
    )
    with ConfluentRegistry(registry.settings) as client:
        view = view_of(
            stream,
            frame + parse_schema(source).encode({"ref": "s", "to": SECRET, "new": "n"}),
            client=client,
        )
    assert view.content.value == {"ref": "s", "to": HIDDEN, "new": "n"}
    lines = outline(view.content.value, view.content.root, view.violations, stream)
    assert [line.text.strip() for line in lines if line.marks] == ['"ref": "s",']


def test_a_record_of_another_subject_is_masked_whole(registry, tmp_path):
    (tmp_path / "sale.avsc").write_text(avro({"name": "id"}, {"name": "email"}))
    registry.register("sales.raw-value", avro({"name": "id"}, {"name": "email"}))
    data = prefix(registry.register("users-value", avro({"name": "id"}))) + b"\x1e" + SECRET.encode()
    with ConfluentRegistry(registry.settings) as client:
        secretive, plain = (
            stream_of(*fields, folder=tmp_path, settings={"schemaFile": "sale.avsc"})
            for fields in ([ID, EMAIL], [ID])
        )
        view = view_of(secretive, data, client=client)
        assert (view.content.value, view.content.data, view.content.masked) == (None, None, True)
        assert Decoder(plain, client, DEFAULT_LIMITS).value(view.letter.record)[0] == {"id": SECRET}


def test_keys_and_headers_are_masked_where_they_hold_a_classified_value():
    stream, value = stream_of(ID, EMAIL), {"id": "s", "email": SECRET}
    view = view_of(
        stream, value, key=f"user:{SECRET}".encode(), headers=[("to", SECRET.encode()), ("n", b"1")]
    )
    assert (view.key, view.headers) == (HIDDEN, (("to", HIDDEN.encode()), ("n", b"1")))
    assert view_of(stream, value, key=b"s").key == "s"
    assert view_of(stream_of(EMAIL | {"primaryKey": True}), b"{", key=SECRET.encode()).key == HIDDEN


@pytest.mark.parametrize(
    ("declared", "value", "key"),
    [
        (EMAIL, {"email": SECRET}, SECRET.upper()),
        (EMAIL, f'{{"email": "{SECRET}", '.encode(), f"user:{SECRET}"),
        (EMAIL, None, json.dumps({"payload": {"E_Mail": SECRET}})),
        (field("to", "map", classification="pii", map=COUNTS), {"to": {SECRET: 1}}, SECRET),
    ],
    ids=["in capitals", "a value that does not decode", "a tombstone's JSON key", "a map's key"],
)
def test_a_key_is_masked_where_the_decoded_value_does_not_spell_it(declared, value, key):
    stream = stream_of(ID, declared)
    assert view_of(stream, value, key=key.encode()).key == HIDDEN
    assert view_of(stream, value, key=b'{"id": 7}').key == '{"id": 7}'


def test_a_key_with_a_schema_is_masked_by_its_fields_and_whenever_it_does_not_decode(registry):
    stream = stream_of(ID, EMAIL, settings={"keySubjects": ["sales-key"]})
    secret, plain = (prefix(registry.register("sales-key", avro({"name": name}))) for name in ("email", "id"))
    secret += b"\x1e" + SECRET.encode()
    with ConfluentRegistry(registry.settings) as client:
        keys = [
            view_of(stream, None, key=key, client=client).key
            for key in (secret, secret[:-1], plain + b"\x02s")
        ]
    assert keys == [HIDDEN, HIDDEN, '{"id": "s"}']
    assert view_of(stream, None, key=secret).key == HIDDEN


@pytest.mark.parametrize("path", ["email", None])
def test_a_message_from_before_the_field_was_classified_is_masked(path):
    old = Violation(Code.EXPRESSION, "old_rule", path, Severity.ERROR, f'"{SECRET}" is not allowed')
    view = view_of(stream_of(ID, EMAIL), {"email": SECRET}, old)
    assert view.reason.endswith(f"{HIDDEN} breaks the rule")
