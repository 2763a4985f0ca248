"""The embedded registry, as Confluent's own client uses it."""

import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.formats.schemas import parse_schema
from gateway.formats.source import Format, SchemaSource
from gateway.registry.confluent import ConfluentRegistry
from tests.support.registries import prefix

STAGE = SchemaSource(Format.PROTOBUF, 'syntax = "proto3"; enum Stage { NONE = 0; SORTED = 1; }', "stage")
SCAN = SchemaSource(
    Format.PROTOBUF,
    'syntax = "proto3"; import "shop/stage.proto"; message Scan { Stage stage = 1; }',
    "scan",
    {"shop/stage.proto": STAGE},
)


@pytest.fixture
def context():
    return SerializationContext("t", MessageField.VALUE, [])


def test_avro_with_a_reference_and_a_guid_header_is_read_back(registry, context):
    registry.register("money", {"type": "enum", "name": "Currency", "symbols": ["EUR"]})
    fields = [{"name": "of", "type": "string"}, {"name": "in", "type": "Currency"}]
    price = {"of": "kettle", "in": "EUR"}
    text = json.dumps({"type": "record", "name": "Price", "fields": fields})
    schema = Schema(text, "AVRO", [SchemaReference("Currency", "money", 1)])
    framing = {"schema.id.serializer": header_schema_id_serializer}

    data = AvroSerializer(registry.confluent_client(), schema, conf=framing)(price, context)

    assert data == b"\x0ckettle\x00"
    assert AvroDeserializer(registry.confluent_client())(data, context) == price


def test_json_is_read_back(registry, context):
    data = JSONSerializer('{"title": "View", "type": "object"}', registry.confluent_client())(
        {"a": 1}, context
    )
    assert JSONDeserializer(None, schema_registry_client=registry.confluent_client())(data, context) == {
        "a": 1
    }


def test_protobuf_registered_as_text_is_served_as_a_descriptor(registry, context):
    message = parse_schema(SCAN).message_class
    data = prefix(registry.register("t-value", SCAN)) + b"\x00\x08\x01"
    reader = ProtobufDeserializer(message, schema_registry_client=registry.confluent_client())
    assert reader(data, context) == message(stage="SORTED")


def test_protobuf_registered_as_a_descriptor_is_understood(registry, context):
    message = parse_schema(SCAN).message_class
    data = ProtobufSerializer(message, registry.confluent_client())(message(), context)
    with ConfluentRegistry(registry.settings) as client:
        source = client.schema(int.from_bytes(data[1:5]))
    assert list(parse_schema(source).shape.members["stage"].shape.symbols) == ["NONE", "SORTED"]


def test_same_schema_has_one_id_and_one_version(registry):
    texts = ['{"type": "int"}', '{ "type":"int" }']
    assert {registry.register(subject, text) for subject in "ab" for text in texts} == {1}
    assert registry.confluent_client().get_versions("a") == [1]


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda client: client.get_versions("absent"), 40401),
        (lambda client: client.get_version("s", 2), 40402),
        (lambda client: client.get_schema(2), 40403),
        (lambda client: client.lookup_schema("s", Schema('"long"')), 40403),
        (lambda client: client.register_schema("s", Schema("{")), 42201),
    ],
)
def test_errors_have_confluents_codes(registry, call, code):
    registry.register("s", '"int"')
    with pytest.raises(SchemaRegistryError) as caught:
        call(registry.confluent_client())
    assert (caught.value.http_status_code, caught.value.error_code) == (code // 100, code)
