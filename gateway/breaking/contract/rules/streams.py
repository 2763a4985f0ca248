"""The rules on which streams there are, and on each one's settings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gateway.breaking.contract.changes import altered
from gateway.breaking.contract.pairs import (
    AddedContract,
    AddedStream,
    BackfillPair,
    FieldPair,
    RemovedStream,
    StreamPair,
    TransportPair,
)
from gateway.breaking.contract.rules.base import (
    BOTH,
    MAJOR,
    MINOR,
    PATCH,
    PRODUCERS,
    contract_rule,
    setting_change,
)
from gateway.breaking.contract.walk.streams import older_schema_names
from gateway.breaking.rules import Breach
from gateway.contract.model import Field, LogicalType, Stream

_ENCODINGS = {
    "decimals": (LogicalType.NUMBER, LogicalType.INTEGER),
    "times": (LogicalType.TIMESTAMP, LogicalType.DATE, LogicalType.TIME),
}


@contract_rule(AddedStream, "A contract or a stream is added.", MINOR)
def added(pair: AddedStream) -> Iterator[Breach]:
    if not pair.shares_topic:
        yield Breach(pair.new.place, f"the stream {pair.new.name} was added")


@added.also(AddedContract)
def _contract_added(pair: AddedContract) -> Iterator[Breach]:
    yield Breach(pair.new.contract.place_of("id"), f"the contract {pair.new.label} was added")


@contract_rule(RemovedStream, "A stream is removed.", MAJOR)
def stream_removed(pair: RemovedStream) -> Iterator[Breach]:
    if not pair.shares_topic:
        yield Breach(pair.holder, f"the stream {pair.old.name} was removed", pair.old.topic, "removed")


@contract_rule(AddedStream, "A type of event is added to a topic.", MINOR)
def event_type_added(pair: AddedStream) -> Iterator[Breach]:
    if pair.shares_topic:
        yield Breach(pair.new.place, f"the event type {pair.new.event_type} was added to {pair.new.topic}")


@contract_rule(RemovedStream, "A type of event is removed from a topic.", MAJOR)
def event_type_removed(pair: RemovedStream) -> Iterator[Breach]:
    if pair.shares_topic:
        message = f"the event type {pair.old.event_type} was removed from {pair.old.topic}"
        yield Breach(pair.holder, message, pair.old.event_type, "removed")


@contract_rule(TransportPair, "The clean or the raw topic changes.", MAJOR, breaks=BOTH)
def topic_changed(pair: TransportPair) -> Iterator[Breach]:
    yield from setting_change("the topic", pair.old.topic, pair.new.topic, pair.new)


@contract_rule(
    TransportPair,
    "The format changes, or a key that says how records are written, such as `envelope`.",
    MAJOR,
    breaks=BOTH,
)
def format_changed(pair: TransportPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    yield from setting_change("the format", old.format, new.format, new)
    yield from setting_change("the framing", old.framing, new.framing, new)
    yield from setting_change("the apicurioId", old.apicurio_id, new.apicurio_id, new)
    yield from setting_change("the apicurioIdBytes", old.apicurio_id_bytes, new.apicurio_id_bytes, new)
    yield from setting_change("the avroEncoding", old.avro_encoding, new.avro_encoding, new)
    yield from setting_change("the envelope", old.envelope, new.envelope, new)
    yield from setting_change("the messageType", old.message_type, new.message_type, new)
    yield from setting_change("the eventType", old.event_type, new.event_type, new)
    yield from setting_change("eventTypeFrom", old.event_type_from, new.event_type_from, new)
    yield from _encoding_changes(old, new, in_use=True)


@topic_changed.also(TransportPair)
def _raw_topic_changed(pair: TransportPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    if old.topic == new.topic:  # Otherwise the raw topic moves with it.
        for breach in setting_change("the rawTopic", old.raw_topic, new.raw_topic, new):
            yield replace(breach, breaks=PRODUCERS)


@contract_rule(
    StreamPair,
    "`haltAbove`, `unreadableSchema`, the dead-letter topic, a `classification` or `openEnum` changes.",
    MINOR,
)
def setting_changed(pair: StreamPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    # Declaring how decimals are written harms nobody where there are none.
    yield from _encoding_changes(old, new, in_use=False)
    if old.topic == new.topic:
        yield from setting_change("the deadLetterTopic", old.dead_letter_topic, new.dead_letter_topic, new)
        if set(before := older_schema_names(old)) <= set(after := older_schema_names(new)):
            yield from setting_change("olderSchemaFiles", before, after, new)
    yield from setting_change("haltAbove", old.halt_above, new.halt_above, new)
    yield from setting_change("unreadableSchema", old.unreadable_schema, new.unreadable_schema, new)
    if "enforce" not in (old.registry_rules, new.registry_rules):
        yield from setting_change("registryRules", old.registry_rules, new.registry_rules, new)


@setting_changed.also(FieldPair)
def _field_setting_changed(pair: FieldPair) -> Iterator[Breach]:
    old, new = pair.old, pair.new
    for what, before, after in (
        ("the classification", old.classification, new.classification),
        ("openEnum", old.open_enum or None, new.open_enum or None),
    ):
        if before != after:
            yield altered(f"{what} of {pair.path}", before, after, new.place)


@contract_rule(BackfillPair, "A backfill is announced, or its times change.", MINOR)
def backfill_announced(pair: BackfillPair) -> Iterator[Breach]:
    if pair.new and str(pair.old) != str(pair.new):
        verb = "changed" if pair.old else "was announced"
        message = f"the backfill {pair.new.id} of {pair.stream.name} {verb}: {pair.new}"
        # It breaks nobody, but every consumer will get its old events.
        yield Breach(pair.new.place, message, affected=pair.consumers)


@contract_rule(BackfillPair, "A backfill is taken off the list.", PATCH)
def backfill_removed(pair: BackfillPair) -> Iterator[Breach]:
    if pair.old and not pair.new:
        message = f"the backfill {pair.old.id} of {pair.stream.name} was removed"
        yield Breach(pair.stream.place_of("backfills"), message)


def _encoding_changes(old: Stream, new: Stream, *, in_use: bool) -> Iterator[Breach]:
    """Yields the changes to `decimals` and `times` that concern some field, or those that concern none."""
    for setting, types in _ENCODINGS.items():
        if in_use == any(each.type in types for stream in (old, new) for each in _with_items(stream)):
            yield from setting_change(setting, getattr(old, setting), getattr(new, setting), new)


def _with_items(stream: Stream) -> Iterator[Field]:
    for _, field in stream.walk():
        inner: Field | None = field
        while inner:
            yield inner
            inner = inner.items
