"""The shop's producers. They write with Confluent's own serializers."""

from __future__ import annotations

from itertools import cycle
from random import Random
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.contract.model import Stream
from gateway.demo.shop import Event, Serialize, Team
from gateway.formats.protobuf.schema import ProtobufSchema
from gateway.formats.source import Format
from gateway.textfiles import read_text

_RECORDS_PER_MISTAKE = 45


class ShopProducer:
    """One team's records, with a mistake at fixed intervals. Making one registers its schema."""

    def __init__(self, team: Team, stream: Stream, registry_url: str) -> None:
        self.team = team
        self.sent = 0
        self.spoiled = 0
        """How many of those deserve a dead letter."""
        self._serialize = _serializer(stream, SchemaRegistryClient({"url": registry_url}))
        self._events = team.events(Random(team.topic))
        self._mistakes = cycle(team.mistakes)
        self._previous = next(self._events)
        self._serialize(self._previous)

    def next_record(self, drifted: bool) -> tuple[bytes, bytes]:
        """Its key and value."""
        event = self.team.drift(next(self._events)) if drifted else next(self._events)
        self.sent += 1
        if self.sent % _RECORDS_PER_MISTAKE:
            value = self._serialize(event)
            self._previous = event
        else:
            mistake = next(self._mistakes)
            event, value = mistake.write(event, self._serialize, self._previous)
            self.spoiled += not mistake.only_warns
        return event[self.team.key].encode(), value


def _serializer(stream: Stream, registry: SchemaRegistryClient) -> Serialize:
    assert stream.schema_file is not None
    context = SerializationContext(stream.raw_topic, MessageField.VALUE)
    serializer: Any
    if stream.format is Format.PROTOBUF:
        message = ProtobufSchema.read(stream.schema_file, stream.message_type).message_class
        serializer = ProtobufSerializer(message, registry)
        return lambda event: bytes(serializer(message(**event), context))
    if stream.format is Format.AVRO:
        serializer = AvroSerializer(registry, read_text(stream.schema_file))
    else:
        serializer = JSONSerializer(read_text(stream.schema_file), registry, conf={"validate": False})

    def serialize(event: Event) -> bytes:
        return bytes(serializer(event, context))

    return serialize
