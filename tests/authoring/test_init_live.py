import json

import pytest
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from tests.support.registries import prefix
from tests.support.topics import Record, unique

SCAN = {
    "type": "record",
    "name": "Scan",
    "fields": [
        {"name": "scan_id", "type": "long"},
        {"name": "step", "type": "string"},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
PROTO = 'syntax = "proto3"; message First {} message Scan { int64 scan_id = 1; string step = 2; }'
SCANS = [{"scan_id": number + 1, "step": ["in", "out"][number % 2], "at": 0} for number in range(30)]


@pytest.mark.parametrize(
    ("subject", "topics"),
    [
        ("scans.raw-value", ("scans.raw", "scans")),
        ("scans-value", ("scans", "scans.clean")),
        ("com.example.Scan", ("com.example.Scan.raw", "com.example.Scan")),
    ],
)
def test_a_subject_gives_a_contract_that_leaves_producers_where_they_are(init, registry, subject, topics):
    registry.register(subject, json.dumps(SCAN))
    [stream] = init(f"subject:{subject}", "--registry", registry.url).streams
    assert (stream.raw_topic, stream.topic) == topics
    assert (stream.format, stream.subjects, stream.field("at").type) == ("avro", (subject,), "timestamp")


def test_a_field_that_older_versions_of_a_subject_may_lack_is_not_required(init, registry):
    added = {"name": "tries", "type": "int", "default": 1}
    registry.register("scans-value", json.dumps(SCAN | {"fields": [*SCAN["fields"], added]}))
    [stream] = init("subject:scans-value", "--registry", registry.url).streams
    assert [field.name for field in stream.fields if not field.required] == ["tries"]


@pytest.mark.parametrize("second", ["Scan", "Loss"], ids=["two versions", "two types"])
def test_a_topic_with_several_schemas_gives_a_contract_that_all_its_records_pass(
    cli, init, kafka, registry, second
):
    def written(subject, values, **types):
        name = second if subject == "Loss" else subject
        fields = [{"name": field, "type": type} for field, type in types.items()]
        text = json.dumps({"type": "record", "name": name, "fields": fields})
        schema = parse_schema(SchemaSource(Format.AVRO, text, name))
        return [prefix(registry.register(subject, text)) + schema.encode(value) for value in values]

    def steps(*symbols):
        return {"type": "array", "items": {"type": "enum", "name": "Step", "symbols": symbols}}

    topic = unique("scans")
    kafka.create(topic)
    usual = [{"id": number, "kilos": 1, "steps": ["IN"], "by": "me"} for number in range(3)]
    odd = [{"id": 9, "kilos": 0.5, "steps": ["LOST"]}]
    values = written("Scan", usual, id="long", kilos="int", steps=steps("IN"), by="string")
    kafka.produce(topic, values + written("Loss", odd, id="long", kilos="double", steps=steps("LOST")))
    connection = ("-b", kafka.address, "--registry", registry.url)
    contract = init(f"topic:{topic}", *connection)
    [stream] = contract.streams
    assert stream.subjects == ("Scan", "Loss")
    if second == "Scan":
        assert stream.field("kilos").type == "number"
        assert (stream.field("id").required, stream.field("by").required) == (True, False)
        assert stream.field("steps").items.checks[0].value == ("IN", "LOST")
    else:
        types = {each.event_type: each.field("kilos").type for each in stream.event_types}
        assert types == {"Scan": "integer", "Loss": "number"}
    checked = cli("validate", contract.path, "--topic", topic, "--format", "json", *connection)
    summary = checked.json_lines[-1]["summary"]
    assert (summary["records"], summary["rejected"], summary["warned"]) == (4, 0, 0)


def test_an_unknown_subject_or_a_missing_registry_is_explained(cli, registry):
    assert 'no subject "a"' in cli("init", "--from", "subject:a", "--registry", registry.url).err
    assert "--registry URL" in cli("init", "--from", "subject:a").err


def test_a_topic_of_avro_gives_types_and_proposals_despite_garbage(cli, init, kafka, registry):
    topic = unique("scans")
    kafka.create(topic)
    serialize = AvroSerializer(registry.confluent_client(), json.dumps(SCAN))
    values = [serialize(scan, SerializationContext(topic, MessageField.VALUE)) for scan in SCANS]
    kafka.produce(topic, [*values, Record(None, b"gone"), b"junk", values[0][:-1], prefix(999) + b"x"])
    contract = init(f"topic:{topic}", "-b", kafka.address, "--registry", registry.url)
    [stream] = contract.streams
    assert (stream.format, stream.raw_topic, stream.subjects) == ("avro", topic, (f"{topic}-value",))
    assert (stream.unique_keys[0].fields, stream.field("step").checks[-1].value) == (
        ("scan_id",),
        ("in", "out"),
    )
    assert "3 more could not be read" in " ".join(contract.path.read_text().replace("#", "").split())
    assert "--registry URL" in cli("init", "--from", f"topic:{topic}", "-b", kafka.address).err


def test_a_topic_of_protobuf_gives_the_message_that_was_written(init, kafka, registry):
    topic = unique("scans")
    kafka.create(topic)
    head = prefix(registry.register("Scan", PROTO, "protobuf")) + b"\x02\x02"
    schema = parse_schema(SchemaSource(Format.PROTOBUF, PROTO, "Scan")).at([1])
    kafka.produce(
        topic, [head + schema.encode({"scan_id": scan["scan_id"], "step": scan["step"]}) for scan in SCANS]
    )
    [stream] = init(f"topic:{topic}", "-b", kafka.address, "--registry", registry.url).streams
    assert (stream.message_type, stream.subjects, stream.unique_keys[0].fields) == (
        "Scan",
        ("Scan",),
        ("scan_id",),
    )


def test_a_topic_of_plain_json_needs_no_registry(init, kafka):
    topic = unique("scans")
    kafka.create(f"{topic}.raw")
    kafka.produce(f"{topic}.raw", [json.dumps(scan).encode() for scan in SCANS])
    contract = init(f"topic:{topic}.raw", "-b", kafka.address, "--records", 12)
    [stream] = contract.streams
    assert (stream.topic, stream.framing, contract.servers[0].bootstrap_servers) == (
        topic,
        "none",
        kafka.address,
    )
    assert "12 samples" in stream.unique_keys[0].description
