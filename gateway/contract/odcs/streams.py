"""An object under `schema`, with its `stream` block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, TypeVar

from gateway.contract.model import Encoding, Field, Mode, Ordering, Stream, UniqueKey
from gateway.contract.nodes import Node
from gateway.contract.odcs.backfills import read_backfills
from gateway.contract.odcs.draft import Draft, given
from gateway.contract.odcs.event_types import read_source, topic_of
from gateway.contract.odcs.fields import read_fields
from gateway.contract.odcs.options import field_value
from gateway.contract.odcs.quality import Subject, read_quality
from gateway.contract.odcs.relationships import read_relationships
from gateway.contract.terms import Rule, Scalar
from gateway.errors import Place
from gateway.formats.source import FORMAT_BY_SUFFIX, Format
from gateway.guarantees.base import Guarantee
from gateway.guarantees.kinds.error_rate import ErrorRate
from gateway.guarantees.kinds.silence import Silence
from gateway.guarantees.reading import StreamContext
from gateway.wire.envelopes import ENVELOPES, envelope_named
from gateway.wire.framing import FRAMINGS
from gateway.wording import quoted

AnyRule = TypeVar("AnyRule", bound=Rule)

STREAM_KEYS = (
    *("topic", "rawTopic", "deadLetterTopic", "format", "schemaFile", "messageType", "framing", "subjects"),
    *("keySubjects", "mode", "eventTime", "maxLateness", "maxClockSkew", "uniqueWithin", "orderedBy"),
    *("unlistedFields", "tombstones", "envelope", "haltAbove", "deletes", "history", "unreadableSchema"),
    *("apicurioId", "apicurioIdBytes", "avroEncoding", "registryRules", "backfills"),
    *("decimals", "times", "olderSchemaFiles", "eventType", "eventTypeFrom", "otherEvents"),
)


def start_stream(
    node: Node, block: Node, server_format: Format | None, date_format: str | None
) -> tuple[Stream, Draft]:
    """Returns the stream without its rules, which the draft holds until the service levels
    have been added.
    """
    draft = Draft(node["name"].text() or "", date_format)
    block.allow_only(STREAM_KEYS)
    fields = read_fields(node, draft)
    read_quality(node, Subject(), draft)
    read_relationships(node, None, draft)
    topic = topic_of(node, block)
    stream = Stream(
        name=draft.name,
        place=node.place,
        setting_places={key: setting.place for key, setting in block.entries().items()},
        fields=fields,
        grain=node["dataGranularityDescription"].prose(),
        description=node["description"].prose(),
        tags=node["tags"].texts(),
        **_transport(block, topic, server_format),
        **_behaviour(block),
    )
    return stream.model_copy(update={"fields": _encoded(fields, _encodings(stream))}), draft


def finish_stream(stream: Stream, draft: Draft, node: Node) -> Stream:
    silences = [guarantee.limit for guarantee in draft.guarantees if isinstance(guarantee, Silence)]
    window = max([timedelta(hours=1), *silences])
    counts = [count.model_copy(update={"window": window}) for count in draft.counts_without_window]
    guarantees = [*_bound_to_fields(stream, draft, node), *counts]
    if not any(isinstance(guarantee, ErrorRate) for guarantee in guarantees):
        guarantees.append(ErrorRate(name="errorRate", place=stream.place, written=False))
    rules = {
        "expressions": tuple(draft.expressions),
        "unique_keys": _unique_keys(draft),
        "guarantees": _named_apart(guarantees),
        "sql_rules": _named_apart(draft.sql_rules),
        "relationships": _named_apart(draft.relationships),
        "goldens": _named_apart(draft.goldens),
    }
    return stream.model_copy(update=rules)


def _transport(block: Node, topic: str, server_format: Format | None) -> dict[str, Any]:
    raw_topic = block["rawTopic"].text() or f"{topic}.raw"
    schema_file, subjects = block["schemaFile"].path(), block["subjects"].texts()
    by_extension = FORMAT_BY_SUFFIX.get(schema_file.suffix.lower()) if schema_file else None
    encoding = block["format"].choice(*Format) or server_format or by_extension or Format.JSON
    default_framing = "none" if encoding is Format.JSON and not subjects else "registry"
    framing = block["framing"].choice(*FRAMINGS) or default_framing
    default_subject = FRAMINGS[framing].default_subject.format(topic=raw_topic)
    if framing == "single-object" and (encoding is not Format.AVRO or not schema_file):
        block["framing"].refuse("single-object is a framing of Avro's, and needs an Avro schemaFile")
    if block["olderSchemaFiles"] and framing != "single-object":
        block["olderSchemaFiles"].refuse("olderSchemaFiles is for `framing: single-object`")
    return {
        "topic": topic,
        "raw_topic": raw_topic,
        "dead_letter_topic": block["deadLetterTopic"].text() or f"{topic}.dlq",
        "format": encoding,
        "framing": framing,
        "schema_file": schema_file,
        "older_schema_files": tuple(
            filter(None, (each.path() for each in block["olderSchemaFiles"].one_or_many()))
        ),
        "message_type": block["messageType"].text(),
        "subjects": subjects or ((default_subject,) if FRAMINGS[framing].uses_registry else ()),
        "key_subjects": block["keySubjects"].texts(),
        **_apicurio(block),
    }


def _apicurio(block: Node) -> dict[str, Any]:
    size = block["apicurioIdBytes"].choice("8", "4")
    return given(
        apicurio_id=block["apicurioId"].choice("global", "content"),
        apicurio_id_bytes=size and int(size),
        avro_encoding=block["avroEncoding"].choice("binary", "json"),
    )


def _behaviour(block: Node) -> dict[str, Any]:
    return given(
        mode=block["mode"].choice(*Mode),
        halt_above=None if block["haltAbove"].value == "never" else block["haltAbove"].share(),
        unreadable_schema=block["unreadableSchema"].choice("pause", "reject"),
        registry_rules=block["registryRules"].choice("ignore", "warn", "enforce"),
        unlisted_fields=block["unlistedFields"].choice("allow", "warn", "reject"),
        tombstones=block["tombstones"].choice("forward", "reject"),
        envelope=block["envelope"].choice(*ENVELOPES),
        decimals=block["decimals"].choice("base64"),
        times=block["times"].choice("jackson"),
        event_type=block["eventType"].text(),
        event_type_from=read_source(block),
        other_events=block["otherEvents"].choice("reject", "forward"),
        event_time=block["eventTime"].text(),
        max_lateness=block["maxLateness"].duration(zero=True),
        max_clock_skew=block["maxClockSkew"].duration(zero=True),
        backfills=read_backfills(block["backfills"]),
        unique_within=block["uniqueWithin"].duration(),
        ordered_by=_ordering(block["orderedBy"]),
        deletes=_deletes(block["deletes"]),
        history=block["history"].choice("immutable", "rewritable"),
    )


def _encodings(stream: Stream) -> frozenset[Encoding]:
    declared = {
        Encoding.BASE64_DECIMALS: stream.decimals,
        Encoding.JACKSON_TIMES: stream.times,
        Encoding.DATABASE: envelope_named(stream.envelope).from_database,
    }
    return frozenset(encoding for encoding, is_set in declared.items() if is_set)


def _encoded(fields: tuple[Field, ...], encodings: frozenset[Encoding]) -> tuple[Field, ...]:
    def marked(field: Field) -> Field:
        inner = {"fields": _encoded(field.fields, encodings), "items": field.items and marked(field.items)}
        return field.model_copy(update={"encodings": encodings, **inner})

    return tuple(map(marked, fields)) if encodings else fields


def _ordering(node: Node) -> Ordering | None:
    node.allow_only(("key", "field"))
    if not node or not node.require("key", "field"):
        return None
    return Ordering(key=node["key"].texts(), field=node["field"].text() or "")


def _deletes(node: Node) -> str | None:
    text = f"soft:{node['soft'].text()}" if "soft" in node else node.text()
    if text is None or text in ("none", "hard"):
        return text
    kind, _, field = text.partition(":")
    if kind != "soft" or not field.strip():
        node.refuse(f"deletes is {quoted(text)}, and must be none, hard or soft:<field>")
    return f"soft:{field.strip()}"


def _unique_keys(draft: Draft) -> tuple[UniqueKey, ...]:
    """Returns one key for each set of fields and severity, so that a repeated record is reported once."""
    keys = list(draft.unique_keys)
    if draft.primary_key:
        # Not in the file's order: moving a property must not change the key that is remembered.
        parts = sorted(draft.primary_key, key=lambda part: part[:2])
        fields = tuple(path for _, path, _ in parts)
        keys.insert(
            0, UniqueKey(name=f"{'+'.join(fields)}.duplicate", place=parts[0][2].place, fields=fields)
        )
    kept: dict[object, UniqueKey] = {}
    for key in keys:
        identity = (frozenset(key.fields), key.severity)
        if key.explicit or identity not in kept:
            kept[identity] = key
    return tuple(kept.values())


def _bound_to_fields(stream: Stream, draft: Draft, node: Node) -> Iterator[Guarantee]:
    """Fills in what a guarantee takes from the stream's fields."""

    def typed(value: Scalar, path: str) -> Scalar:
        field = stream.field(path)
        text = str(value).lower() if isinstance(value, bool) else value
        return field_value(node.named(path).holding(text), field.type) if field and field.type else value

    def refuse(place: Place, message: str) -> None:
        Node(None, place, node.problems).refuse(message)

    context = StreamContext(stream, typed, refuse)
    return (guarantee.completed(context) for guarantee in draft.guarantees)


def _named_apart(rules: Iterable[AnyRule]) -> tuple[AnyRule, ...]:
    """Gives each rule a name of its own.

    A name labels a series or a result, so a repeated one is numbered.
    """
    seen: Counter[str] = Counter()
    named = []
    for rule in rules:
        seen[rule.name] += 1
        repeat = seen[rule.name]
        named.append(rule.model_copy(update={"name": f"{rule.name}.{repeat}"}) if repeat > 1 else rule)
    return tuple(named)
