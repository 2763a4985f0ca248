"""Confluent's serializers in front of the gateway and its deserializers behind, for real schemas."""

import json
import re
from itertools import islice
from random import Random

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.message_factory import GetMessageClass

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.environment import corpus
from tests.support.gateway import Gateway
from tests.support.samples import avro_sample, fill_protobuf
from tests.support.topics import Record, unique

FRAMINGS = [{}, {"schema.id.serializer": header_schema_id_serializer}]


def avro_cases(path, registry):
    """Each case is a value, a serializer and a deserializer."""
    schema, random = read_schema_file(path, Format.AVRO), Random(path.name)
    # Confluent's Python serializer refuses the comments that its Java one takes.
    text = re.sub(r"(?m)(^|\s)//[^\"\n]*$|^\s*//.*$", "", path.read_text())
    reader = AvroDeserializer(registry.confluent_client())
    for framing in FRAMINGS:
        writer = AvroSerializer(registry.confluent_client(), text, conf=dict(framing))
        samples = (avro_sample(schema.shape, random) for _ in range(1000))
        # Its Avro deserializer refuses five bytes or fewer, even where a header names the schema.
        for value in islice((each for each in samples if len(schema.encode(each)) > 5), 20):
            yield value, writer, reader


def protobuf_cases(path, registry):
    """Every message of the file, nested ones too, so that each kind of message index is used."""
    random, client = Random(path.name), registry.confluent_client()
    pending = list(read_schema_file(path, Format.PROTOBUF).file.message_types_by_name.values())
    while pending:
        descriptor = pending.pop()
        pending += [nested for nested in descriptor.nested_types if not nested.GetOptions().map_entry]
        message = GetMessageClass(descriptor)
        reader = ProtobufDeserializer(message, schema_registry_client=client)
        for framing in FRAMINGS:
            writer = ProtobufSerializer(message, client, conf=dict(framing))
            for _ in range(3):
                yield fill_protobuf(message(), random), writer, reader


def write_contract(folder, topic, format):
    document = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": topic,
        "version": "1.0.0",
        "status": "active",
        "servers": [{"server": "test", "type": "kafka", "host": "127.0.0.1:19092", "format": format}],
        "schema": [{"name": topic}],
    }
    (folder / f"{topic}.odcs.yaml").write_text(json.dumps(document, indent=1))


def serialized(topic, value, writer):
    context = SerializationContext(f"{topic}.raw", MessageField.VALUE, [])
    return Record(writer(value, context), headers=context.headers or None)


@pytest.mark.parametrize(
    ("format", "files", "count", "cases"),
    [("avro", "avro/*.avsc", 10, avro_cases), ("protobuf", "proto/*/*.proto", 2, protobuf_cases)],
    ids=["avro", "protobuf"],
)
def test_every_record_is_forwarded_and_read_back(kafka, registry, tmp_path, format, files, count, cases):
    paths = sorted(corpus("realworld").glob(files))
    assert len(paths) == count
    streams = {unique(path.stem.replace("_", "-")): list(cases(path, registry)) for path in paths}
    kafka.create(*(f"{topic}.raw" for topic in streams))
    for topic, stream in streams.items():
        write_contract(tmp_path, topic, format)
        records = [serialized(topic, value, writer) for value, writer, _ in stream]
        assert sum(record.headers is None for record in records) == len(records) / 2
        kafka.produce(f"{topic}.raw", records)

    options = ["-b", kafka.address, "--registry", registry.url, "--create-topics", "--exit-at-end"]
    with Gateway(tmp_path, tmp_path, *options) as gateway:
        assert gateway.wait() == 0

    for topic, stream in streams.items():
        assert [letter.header("__contract.reason") for letter in kafka.read(f"{topic}.dlq")] == []
        for record, (value, _, reader) in zip(kafka.read(topic, len(stream)), stream, strict=True):
            assert (
                reader(record.value, SerializationContext(topic, MessageField.VALUE, record.headers)) == value
            )
