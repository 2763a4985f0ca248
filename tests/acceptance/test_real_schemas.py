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
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.compiler import compile_file
from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.environment import corpus
from tests.support.gateway import Gateway
from tests.support.registries import FaultyRegistry
from tests.support.samples import avro_sample, fill_protobuf
from tests.support.topics import Record, unique

FRAMINGS = [{}, {"schema.id.serializer": header_schema_id_serializer}]
MAPS = """
syntax = "proto3";
package visits;
message Visit {
  map<string, string> labels = 1;
  map<int32, Page> pages = 2;
  message Page { string url = 1; map<string, double> timings = 2; }
}
message Other { map<bool, bytes> flags = 1; }
"""


def avro_cases(path, registry, framings):
    """Each case is a value, a serializer and a deserializer."""
    schema, random = read_schema_file(path, Format.AVRO), Random(path.name)
    # Confluent's Python serializer refuses the comments that its Java one takes.
    text = re.sub(r"(?m)(^|\s)//[^\"\n]*$|^\s*//.*$", "", path.read_text())
    reader = AvroDeserializer(registry.confluent_client())
    for framing in framings:
        writer = AvroSerializer(registry.confluent_client(), text, conf=dict(framing))
        samples = (avro_sample(schema.shape, random) for _ in range(1000))
        # Its Avro deserializer refuses five bytes or fewer, even where a header names the schema.
        for value in islice((each for each in samples if len(schema.encode(each)) > 5), 20):
            yield value, writer, reader


def protobuf_cases(path, registry, framings):
    """Every message of the file, nested ones too, so that each kind of message index is used."""
    random, client = Random(path.name), registry.confluent_client()
    pool = DescriptorPool()
    for file in compile_file(path).file:
        pool.Add(file)
    pending = list(pool.FindFileByName(file.name).message_types_by_name.values())
    while pending:
        descriptor = pending.pop()
        pending += [nested for nested in descriptor.nested_types if not nested.GetOptions().map_entry]
        message = GetMessageClass(descriptor)
        reader = ProtobufDeserializer(message, schema_registry_client=client)
        for framing in framings:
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


@pytest.fixture(params=["as registered", "as Confluent renders", "apicurio"])
def any_registry(request):
    if request.param == "apicurio":
        return request.getfixturevalue("apicurio")
    registry = request.getfixturevalue("registry")
    registry.renders = request.param == "as Confluent renders"
    return registry


def damaged(record):
    """A field that no schema here has, or for Avro, bytes after the end."""
    return Record(record.value + b"\xf8\x07\x01", headers=record.headers)


@pytest.mark.parametrize(
    ("format", "files", "count", "cases"),
    [("avro", "avro/*.avsc", 10, avro_cases), ("protobuf", "proto/*/*.proto", 2, protobuf_cases)],
    ids=["avro", "protobuf"],
)
def test_good_records_are_forwarded_and_read_back_and_damaged_ones_are_not(
    kafka, any_registry, tmp_path, format, files, count, cases
):
    paths = sorted(corpus("realworld").glob(files))
    assert len(paths) == count
    if format == "protobuf":
        paths.append(tmp_path / "maps.proto")
        paths[-1].write_text(MAPS)
    # This Apicurio gives no GUID for a header to hold.
    framings = FRAMINGS if isinstance(any_registry, FaultyRegistry) else FRAMINGS[:1]
    streams = {unique(p.stem.replace("_", "-")): list(cases(p, any_registry, framings)) for p in paths}
    kafka.create(*(f"{topic}.raw" for topic in streams))
    for topic, stream in streams.items():
        write_contract(tmp_path, topic, format)
        records = [serialized(topic, value, writer) for value, writer, _ in stream]
        assert sum(record.headers is None for record in records) == len(records) / len(framings)
        kafka.produce(f"{topic}.raw", [each for record in records for each in (record, damaged(record))])

    options = ["-b", kafka.address, "--registry", any_registry.url, "--create-topics", "--exit-at-end"]
    with Gateway(tmp_path, tmp_path, *options) as gateway:
        assert gateway.wait() == 0

    for topic, stream in streams.items():
        codes = [letter.header("__contract.reason").split(":")[0] for letter in kafka.read(f"{topic}.dlq")]
        assert codes == ["malformed"] * len(stream)
        for record, (value, _, reader) in zip(kafka.read(topic, len(stream)), stream, strict=True):
            context = SerializationContext(topic, MessageField.VALUE, record.headers)
            assert reader(record.value, context) == value
