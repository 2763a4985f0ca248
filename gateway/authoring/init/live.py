"""A first contract for data that already flows: from a registry's subject, or from a topic."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from itertools import islice

from gateway.authoring.init.document import FirstContract, topic_name
from gateway.authoring.init.sources import Sample, Wishes, bare_validator, from_samples, from_schema, written
from gateway.authoring.init.yaml_text import Comment
from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.framing import FramingError, SchemaId, read_frame
from gateway.formats.json.parsing import parse_json
from gateway.formats.records import decode
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.source import Format
from gateway.kafka.reading import Record, read_topic
from gateway.kafka.settings import KafkaSettings
from gateway.limits import Limits
from gateway.registry.protocol import Elsewhere, Registry
from gateway.validation.compiler import Judge
from gateway.violations import first_error
from gateway.wording import counted, quoted

_MOST_SCHEMAS = 20
"""Garbage that starts with a zero byte names a new schema with each record."""


def from_subject(client: Registry, subject: str, wishes: Wishes) -> str:
    latest = client.latest(subject)
    if latest is None:
        raise UsageError(f"the registry at {client.url} has no subject {quoted(subject, 200)}")
    schema = parse_schema(latest.source)
    if wishes.message_type and hasattr(schema, "named"):
        if (message := schema.named(wishes.message_type)) is None:
            raise UsageError(f"{latest.source.label} has no message {quoted(wishes.message_type, 200)}")
        schema = message
    first = from_schema(schema, subject, f"{subject} version {latest.version}")
    first.settings["subjects"] = [subject]
    if subject.endswith("-value"):
        _reading_from(first, subject.removesuffix("-value"), wishes)
    else:
        first.name = wishes.name or subject
    return written(first)


def from_topic(kafka: KafkaSettings, client: Registry | None, topic: str, wishes: Wishes) -> str:
    with closing(read_topic(kafka, topic)) as records:
        sampled = list(islice((record for record in records if record.value is not None), wishes.records))
    decoder = _Decoder(client, wishes.limits)
    decoded = [(_schema_id(record), decoder.sample(record)) for record in sampled]
    framed = [schema_id for schema_id, sample in decoded if schema_id is not None]
    mostly_framed = len(framed) * 2 > len(decoded)
    if mostly_framed and client is None:
        raise UsageError(f"the records of {topic} name their schemas; give the registry with --registry URL")
    samples = [sample for schema_id, sample in decoded if sample and (schema_id is not None) == mostly_framed]
    if sampled and not samples:
        raise UsageError(
            f"none of {counted(len(sampled), 'record')} of {topic} is JSON or has a known schema"
        )
    first = from_samples(samples, topic, f"the topic {topic}")
    if unread := len(sampled) - len(samples):
        first.origin += f" ({unread:,} more could not be read)"
    if client and mostly_framed:
        used = Counter(schema_id for schema_id, sample in decoded if sample and schema_id is not None)
        subjects = (
            name for schema_id, _ in used.most_common() for name in _subjects(client, schema_id, topic)
        )
        first.settings["subjects"] = list(dict.fromkeys(subjects))
    encoding = first.settings.pop("format", Format.JSON.value)
    first.servers = [
        {"server": "sampled", "type": "kafka", "host": kafka.bootstrap_servers, "format": encoding}
    ]
    _reading_from(first, topic, wishes)
    return written(first)


def _reading_from(first: FirstContract, topic: str, wishes: Wishes) -> None:
    """Producers stay where they are, so that the contract can be tried at once."""
    first.name = topic_name(wishes.name or topic.removesuffix(".raw"))
    topics: dict[str, str | None] = {} if topic == f"{first.name}.raw" else {"rawTopic": topic_name(topic)}
    if first.name == topic:
        topics |= {Comment("Checked records go here. Move consumers to it."): None, "topic": f"{topic}.clean"}
    first.settings = topics | first.settings


def _subjects(client: Registry, schema_id: SchemaId, topic: str) -> list[str]:
    usual = f"{topic}-value"
    found = client.locate(schema_id, {})
    subjects = list(found.subjects) if isinstance(found, Elsewhere) else []
    return [usual] if usual in subjects or not subjects else subjects


def _schema_id(record: Record) -> SchemaId | None:
    try:
        return read_frame(record.value or b"", record.headers).schema_id
    except FramingError:
        return None


class _Decoder:
    """Reads whatever a topic holds. A record that cannot be read gives no sample."""

    def __init__(self, client: Registry | None, limits: Limits) -> None:
        self._client = client
        self._limits = limits
        self._validator = bare_validator(limits)
        self._schemas: dict[SchemaId, Schema | None] = {}
        self._writers: dict[tuple[SchemaId, tuple[int, ...]], tuple[Schema, Judge]] = {}

    def sample(self, record: Record) -> Sample | None:
        value = record.value or b""
        try:
            if _schema_id(record) is None:
                return parse_json(value, 0, self._limits), None
            return self._framed(value, record)
        except (FramingError, MalformedError, LimitError):
            return None

    def _framed(self, value: bytes, record: Record) -> Sample | None:
        frame = read_frame(value, record.headers)
        schema = self._schema(frame.schema_id)
        indexes: tuple[int, ...] = ()
        start = frame.start
        if schema and schema.format is Format.PROTOBUF:
            indexes, start = frame.message_indexes(value)
        if (frame.schema_id, indexes) not in self._writers:
            writer = schema.at(indexes) if schema and hasattr(schema, "at") else schema
            if writer is None:
                return None
            self._writers[frame.schema_id, indexes] = writer, self._validator.judge_for(writer)
        writer, judge = self._writers[frame.schema_id, indexes]
        if first_error(self._validator.check_payload(judge, value[start:])):
            return None
        return decode(writer, value[start:]), writer

    def _schema(self, schema_id: SchemaId) -> Schema | None:
        if schema_id not in self._schemas and self._client and len(self._schemas) < _MOST_SCHEMAS:
            source = self._client.schema(schema_id)
            self._schemas[schema_id] = parse_schema(source) if source else None
        return self._schemas.get(schema_id)
