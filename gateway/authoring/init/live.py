"""A first contract for data that already flows: from a registry's subject, or from a topic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from itertools import islice

from gateway.authoring.init.describing import Sample, from_samples, from_schema
from gateway.authoring.init.document import FirstContract, topic_name
from gateway.authoring.init.framings import readings, settings_of, usual_framing
from gateway.authoring.init.rule_sets import carry_rule_set
from gateway.authoring.init.sources import InitOptions, written
from gateway.authoring.init.yaml_text import Comment
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.source import Format, SchemaId, SchemaSource
from gateway.kafka.reading import Record, read_topic
from gateway.kafka.settings import KafkaSettings
from gateway.limits import Limits
from gateway.registry.protocol import REGISTRY_URLS, RegisteredElsewhere, Registry
from gateway.validation import Validator
from gateway.violations import Code, Violation, first_error
from gateway.wire.framing import FRAMINGS
from gateway.wire.resolver import Resolver
from gateway.wire.unreadable import UNREADABLE, read_registered
from gateway.wording import counted, quoted

_RECORDS_TRIED = 100
_MOST_SCHEMAS = 20
"""Garbage that starts with a zero byte names a new schema with each record."""


def from_subject(client: Registry, subject: str, options: InitOptions) -> str:
    latest = client.latest(subject)
    if latest is None:
        raise UsageError(f"the registry at {client.url} has no subject {quoted(subject, 200)}")
    schema = read_registered(latest.source)
    if options.message_type and hasattr(schema, "named"):
        if (message := schema.named(options.message_type)) is None:
            raise UsageError(f"{latest.source.label} has no message {quoted(options.message_type, 200)}")
        schema = message
    first = from_schema(schema, subject, f"{subject} version {latest.version}")
    first.settings |= {**settings_of(Stream.without_rules(client.dialect.framing)), "subjects": [subject]}
    suffix = FRAMINGS[client.dialect.framing].default_subject.format(topic="")
    if subject.endswith(suffix):
        # In Apicurio the name of a group may come first.
        topic = subject.rpartition(":")[2] if client.dialect.framing == "apicurio" else subject
        _reading_from(first, topic.removesuffix(suffix), options)
    else:
        first.name = options.name or subject
    carry_rule_set(first, schema, latest.source)
    return written(first)


def from_topic(kafka: KafkaSettings, client: Registry | None, topic: str, options: InitOptions) -> str:
    with closing(read_topic(kafka, topic)) as records:
        sampled = list(islice((record for record in records if record.value is not None), options.records))
    framing = usual_framing(sampled, client)
    if client and framing != client.dialect.framing:
        raise UsageError(
            f"the records of {topic} have `framing: {framing}`, which the registry at {client.url} does not "
            f"serve. {REGISTRY_URLS}"
        )
    samplers = [_Sampler(each, client, options.limits) for each in readings(framing, sampled, client)]
    sampler = max(samplers, key=lambda each: each.fit(sampled, topic)) if samplers[1:] else samplers[0]
    decoded = [sampler.read(record) for record in sampled]
    framed = [schema_id for schema_id, sample in decoded if schema_id is not None]
    mostly_framed = len(framed) * 2 > len(decoded)
    if mostly_framed and client is None:
        how = "" if framing == "registry" else f" (`framing: {framing}`)"
        raise UsageError(
            f"the records of {topic} name their schemas{how}; give the registry with --registry URL"
        )
    samples = [sample for schema_id, sample in decoded if sample and (schema_id is not None) == mostly_framed]
    if sampled and not samples:
        none = f"none of {counted(len(sampled), 'record')} of {topic} is JSON or has a known schema"
        raise UsageError(sampler.unreadable or none)
    pairs = zip(sampled, decoded, strict=True)
    headers = [
        each.headers for each, (named, sample) in pairs if sample and (named is not None) == mostly_framed
    ]
    first = from_samples(samples, topic, f"the topic {topic}", headers)
    if unread := len(sampled) - len(samples):
        first.origin += f" ({unread:,} more could not be read)"
    if client and mostly_framed:
        used = Counter(schema_id for schema_id, sample in decoded if sample and schema_id is not None)
        subjects = (
            name for schema_id, _ in used.most_common() for name in _subjects(client, schema_id, topic)
        )
        first.settings |= {**settings_of(sampler.stream), "subjects": list(dict.fromkeys(subjects))}
    encoding = first.settings.pop("format", Format.JSON.value)
    first.servers = [
        {"server": "sampled", "type": "kafka", "host": kafka.bootstrap_servers, "format": encoding}
    ]
    _reading_from(first, topic, options)
    return written(first)


def _reading_from(first: FirstContract, topic: str, options: InitOptions) -> None:
    """Makes the existing topic the contract's raw topic.

    Producers stay where they are, so that the contract can be tried at once.
    """
    first.name = topic_name(options.name or topic.removesuffix(".raw"))
    topics: dict[str, str | None] = {} if topic == f"{first.name}.raw" else {"rawTopic": topic_name(topic)}
    if first.name == topic:
        topics |= {Comment("Checked records go here. Move consumers to it."): None, "topic": f"{topic}.clean"}
    first.settings = topics | first.settings


def _usual_subject(client: Registry, topic: str) -> str:
    return FRAMINGS[client.dialect.framing].default_subject.format(topic=topic)


def _subjects(client: Registry, schema_id: SchemaId, topic: str) -> list[str]:
    usual = _usual_subject(client, topic)
    found = client.locate(schema_id, {})
    subjects = list(found.subjects) if isinstance(found, RegisteredElsewhere) else []
    return [usual] if usual in subjects or not subjects else subjects


class _Sampler:
    """Reads whatever a topic holds. A record that cannot be read gives no sample."""

    def __init__(self, stream: Stream, client: Registry | None, limits: Limits) -> None:
        self.stream = stream
        self._client = client
        self._limits = limits
        self._resolver = Resolver(stream, None, self._lookup, limits, any_schema=True)
        self._validator = Validator(Stream.without_rules(), limits=limits)
        self._compiled_for = cache(self._validator.compiled_for)
        self._sources: dict[SchemaId, SchemaSource | None] = {}
        self.unreadable: str | None = None
        """Why a schema that the topic uses cannot be read, where one cannot."""

    def read(self, record: Record) -> tuple[SchemaId | None, Sample | None]:
        value = record.value or b""
        schema_id = self._resolver.schema_id(value, record.headers)
        try:
            if schema_id is None:
                return None, (parse_json(value, 0, self._limits), None)
            return schema_id, self._framed(value, record)
        except (MalformedError, LimitError):
            return schema_id, None

    def fit(self, records: Sequence[Record], topic: str) -> tuple[int, int]:
        """Counts the records that it reads with a schema under the topic's own subject, and with any."""
        if self._client is None:
            return 0, 0
        read = [schema_id for schema_id, sample in map(self.read, records[:_RECORDS_TRIED]) if sample]
        versions = self._client.versions(_usual_subject(self._client, topic))
        own = {schema_id for version in versions for schema_id in version.ids}
        return sum(each in own for each in read), len(read)

    def _framed(self, value: bytes, record: Record) -> Sample | None:
        payload = self._resolver.resolve(value, record.headers)
        if isinstance(payload, Violation):
            if payload.rule == UNREADABLE:
                self.unreadable = payload.message
            return None
        schema = payload.writer.schema
        if first_error(
            self._validator.check_payload(self._compiled_for(schema), payload.data[payload.start :])
        ):
            return None
        return payload.decode(self._limits), schema

    def _lookup(self, schema_id: SchemaId) -> SchemaSource | Violation:
        if schema_id not in self._sources and self._client and len(self._sources) < _MOST_SCHEMAS:
            self._sources[schema_id] = self._client.schema(schema_id)
        return self._sources.get(schema_id) or Violation.of_record(
            Code.UNKNOWN_SCHEMA, "it is not registered"
        )
