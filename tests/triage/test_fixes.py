"""`gateway dlq replay --fixes`."""

import json

import pytest
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.errors import UsageError
from gateway.formats.protobuf.schema import ProtobufSchema
from gateway.kafka.reading import Record as Read
from gateway.limits import DEFAULT_LIMITS
from gateway.triage.decoding import Decoder
from gateway.triage.fixes.files import parse_fixes
from gateway.triage.rows import RowReader
from tests.producers.recipes import relay
from tests.support.dead_letters import EMAIL, ID, Sales, amount, sale
from tests.support.environment import ROOT
from tests.support.streams import field, stream_of
from tests.support.topics import Record
from tests.triage.test_envelopes import BAD, QTY, STATED, STORED, struct
from tests.validation.test_envelopes import FORMS, compact, wrapped

FROZEN = ROOT / "tests/stored/fixes-1.yaml"


def file_of(**fix):
    return json.dumps({"format": 1, "fixes": [{"id": "f", "when": "true", **fix}]})


def fixed(stream, value, headers=None, **fix):
    """Gives a record's value after one fix."""
    decoder = Decoder(stream, None, DEFAULT_LIMITS)
    [only] = parse_fixes(file_of(**fix), ROOT / "f.yaml", decoder)
    return only.applied(RowReader(decoder)(Read(0, 0, 0, None, value, headers))).encoded().value


def test_a_preview_shows_each_fix_and_the_clean_record_carries_their_ids(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    renamed = Record(b'{"ID": " s1", "amount": 700}', b"s1", [("trace", b"1")])
    kafka.produce(sales.raw, [sale(0), renamed, sale(2, 550), sale(3, 50_000)])
    relay(kafka, tmp_path, sales.path)
    preview = sales.dlq_command(cli, "replay", "--fixes", FROZEN).out
    for words in (
        "Fix cents changes 3 letters, of which 2 then pass",
        "0:0  amount: 500 -> 5",
        '0:1  id: null -> "s1"',
    ):
        assert words in preview
    assert len(kafka.read(sales.raw)) == 4
    assert sales.replay(cli, "--fixes", FROZEN, "--execute") == {
        "passing": 2,
        "sent": 2,
        "corrected": 2,
        "failing": 2,
    }
    assert sales.replay(cli, "--fixes", FROZEN, "--execute") == {"already_replayed": 2, "failing": 2}
    relay(kafka, tmp_path, sales.path)
    assert [(json.loads(each.value), each.headers) for each in kafka.read(sales.topic)] == [
        ({"id": "s0", "amount": 5}, [("__contract.fixed", b"cents")]),
        ({"id": "s1", "amount": 7}, [("trace", b"1"), ("__contract.fixed", b"cents,renamed")]),
    ]


def test_a_fix_that_cannot_be_applied_is_reported_and_examples_are_masked(cli, kafka, tmp_path):
    sales, path = Sales(kafka, tmp_path), tmp_path / "f.yaml"
    sales.agree(ID, amount(100), EMAIL)
    sales.reject([sale(0, email="Ada@example.com"), sale(1)])
    path.write_text(file_of(set={"amount": "1", "id": "email.lowerAscii()"}))
    preview = sales.dlq_command(cli, "replay", "--fixes", path).out
    assert "cannot be applied to 1 letter, such as 0:1  a value is not a string" in preview
    assert ("id: <classified> -> <classified>" in preview, "example.com" in preview) == (True, False)


@pytest.mark.parametrize(("envelope", "wrap", "headers"), FORMS)
def test_the_record_keeps_its_own_envelope(envelope, wrap, headers):
    stream = stream_of(QTY, settings={"envelope": envelope})
    value = fixed(stream, compact(wrap({"qty": 0})), headers, set={"qty": "qty + 2"})
    expected = wrap({"qty": 2})
    assert json.loads(value) == (
        expected | {"data_base64": "eyJxdHkiOiAyfQ=="} if "data_base64" in expected else expected
    )


def test_a_fix_reads_and_writes_stated_types_as_their_values():
    fields = field("qty", "number"), field("rate", "number"), field("at", "timestamp")
    attrs = field("attrs", "object", properties=[field("a", "integer")])
    stream = stream_of(*fields, attrs, settings={"envelope": "debezium"})
    before, after = (wrapped({"op": "c", "after": row}, struct(after=STATED)) for row in (BAD, STORED))
    values = {
        "qty": "qty + 2",
        "rate": "rate / 8",
        "at": 'at + duration("1s")',
        "attrs.a": "size(envelope.op)",
    }
    assert json.loads(fixed(stream, compact(before), set=values)) == after


@pytest.mark.parametrize(("path", "complaint"), [("note", "has it as string"), ("qty", "has no such field")])
def test_a_fix_never_contradicts_the_schema_that_connect_wrote(path, complaint):
    stream = stream_of(QTY, field("note", "integer"), settings={"envelope": "connect"})
    with pytest.raises(UsageError, match=complaint):
        fixed(stream, compact(wrapped({"note": "7"}, struct(note={"type": "string"}))), set={path: "7"})


def test_avro_is_written_with_the_writers_own_version(cli, kafka, registry, tmp_path):
    sales, client = Sales(kafka, tmp_path, registry), registry.confluent_client()
    context = SerializationContext(sales.raw, MessageField.VALUE)
    columns = [{"name": "id", "type": "string"}, {"name": "amount", "type": "int"}]
    versions = [
        json.dumps({"type": "record", "name": "Sale", "fields": each})
        for each in (columns, [{"name": "till", "type": "int", "default": 1}, *columns])
    ]
    sales.agree(ID, amount(100), settings={"format": "avro"})
    values = [AvroSerializer(client, each)({"id": "s", "amount": 500}, context) for each in versions]
    sales.reject(map(Record, values))
    assert sales.replay(cli, "--fixes", FROZEN, "--execute")["sent"] == 2
    sent = kafka.values(sales.raw)
    assert [each[:5] for each in sent] == [each[:5] for each in values]
    assert [AvroDeserializer(client)(each, context) for each in sent] == [
        {"id": "s", "amount": 5},
        {"id": "s", "amount": 5, "till": 1},
    ]


def test_protobuf_keeps_what_no_fix_touches(tmp_path):
    (tmp_path / "s.proto").write_text(
        'syntax = "proto3"; import "google/protobuf/timestamp.proto";'
        "message Sale { string id = 1; int64 amount = 2; google.protobuf.Timestamp at = 3; bytes blob = 4; }"
    )
    message = ProtobufSchema.read(tmp_path / "s.proto", None).message_class
    stream = stream_of(
        ID, amount(100), folder=tmp_path, settings={"schemaFile": "s.proto", "framing": "none"}
    )
    before = message(id="s", amount=500, at={"seconds": 1_800_000}, blob=b"\xff")
    value = fixed(
        stream,
        before.SerializeToString(),
        set={"amount": "amount / 100", "at": 'fromEpoch(toEpoch(at, "ms"), "s")'},
    )
    assert message.FromString(value) == message(id="s", amount=5, at={"seconds": 1_800_000_000}, blob=b"\xff")


GOOD = "format: 1\nfixes:\n  - id: a\n    when: amount > 100\n    set:\n      amount: 5\n"


@pytest.mark.parametrize(
    ("old", "new", "line", "complaint"),
    [
        (GOOD, "", 1, "the file is empty"),
        (GOOD, "- id: a", 1, "this is no fixes file"),
        ("format: 1\n", "", 1, "this is no fixes file"),
        ("format: 1", "format: 2", 1, "upgrade it"),
        ("    set:", "   set:", 5, "not valid YAML"),
        ("when:", "whenn:", 4, 'did you mean "when"'),
        ("    when: amount > 100\n", "", 3, 'needs "when"'),
        ("    set:\n      amount: 5\n", "", 3, 'needs "set" or "remove"'),
        ("amount > 100", "amount >", 4, "when: "),
        ("amount > 100", "amuont > 100", 4, 'did you mean "amount"'),
        ("amount > 100", "size(id)", 4, "expected a condition"),
        ("amount > 100", "id.trim(1) == ''", 4, "write it as text.trim()"),
        ("amount: 5", "amuont: 5", 6, 'no field "amuont"; did you mean "amount"'),
        ("amount: 5", "id: paid", 6, "CEL needs quotes within YAML's"),
        ("amount: 5", "amount:", 6, "needs an expression"),
        ("amount: 5", "amount: [1]", 6, "must be text"),
        ("id: a", "id: a,b", 3, "must have up to 100 letters"),
        (
            "amount: 5\n",
            "amount: 5\n  - {id: a, when: true, remove: x}\n",
            7,
            'line 3 has the id "a" already',
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, old, new, line, complaint):
    decoder = Decoder(stream_of(ID, amount(100)), None, DEFAULT_LIMITS)
    with pytest.raises(UsageError) as refusal:
        parse_fixes(GOOD.replace(old, new), tmp_path / "f.yaml", decoder)
    assert (refusal.value.place.line, complaint in refusal.value.message) == (line, True), refusal.value


def test_nothing_is_sent_if_a_later_fix_is_bad(cli, kafka, tmp_path):
    sales, path = Sales(kafka, tmp_path), tmp_path / "f.yaml"
    sales.reject([sale(0)])
    path.write_text(f"{GOOD}  - id: b\n    when: nonsense(\n    remove: [x]\n")
    finished = sales.dlq_command(cli, "replay", "--fixes", path, "--execute")
    assert (finished.status, f"{path}:8: " in finished.err, kafka.read(sales.raw)) == (2, True, [])
