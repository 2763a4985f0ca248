"""Writes the shop's records with Confluent's own serializers."""

from __future__ import annotations

from itertools import cycle
from random import Random
from typing import Any, NamedTuple

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.contract.model import Stream
from gateway.demo.shop import Event, Serialize, Team
from gateway.formats.protobuf.schema import ProtobufSchema
from gateway.formats.source import Format
from gateway.headers import Header
from gateway.textfiles import read_text

_RECORDS_PER_MISTAKE = 45
_LONGEST_STORY_SECONDS = 24


class Phase(NamedTuple):
    """A phase says what is going on in the shop when a record is written."""

    drifted: bool
    bad_build: bool
    mended: bool
    """Once this is true, the incident's team makes no more mistakes, so its open letters can reach zero."""

    @classmethod
    def at(cls, moment: float, seconds: float) -> Phase:
        """Gives the phase at a moment of a run of so many seconds, which may be infinite."""
        progress = moment / min(seconds, _LONGEST_STORY_SECONDS)
        return cls(progress >= 1 / 3, 0.1 <= progress < 0.4, progress >= 1)


class ShopProducer:
    """Writes one team's records, with a mistake at fixed intervals. Making one registers its schema."""

    def __init__(self, team: Team, stream: Stream, registry_url: str) -> None:
        self.team = team
        self.sent = 0
        self.spoiled = 0
        """This counts the sent records that deserve a dead letter."""
        self._serialize = _serializer(stream, SchemaRegistryClient({"url": registry_url}))
        self._events = team.events(Random(team.topic))
        self._mistakes = cycle(team.mistakes)
        self._previous = next(self._events)
        self._serialize(self._previous)

    def next_record(self, phase: Phase) -> tuple[bytes, bytes, list[Header]]:
        """Gives its key, value and headers."""
        team, build = self.team, b"7.0"
        event = team.drift(next(self._events)) if phase.drifted else next(self._events)
        self.sent += 1
        if phase.bad_build and team.bad_build and (spoiled := team.bad_build(event)):
            value, build = self._serialize(spoiled), b"7.1"
            self.spoiled += 1
        elif self.sent % _RECORDS_PER_MISTAKE or (phase.mended and team.bad_build):
            value = self._serialize(event)
            self._previous = event
        else:
            mistake = next(self._mistakes)
            event, value = mistake.write(event, self._serialize, self._previous)
            self.spoiled += not mistake.only_warns
        return event[team.key].encode(), value, [("build", build)]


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
