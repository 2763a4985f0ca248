"""Changes to one stream."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gateway.breaking.contract.blocking import BY_SHIFT, blocking_change, stream_rule_changes
from gateway.breaking.contract.changes import BOTH, PRODUCERS, Change, altered, described, paired, shown
from gateway.breaking.contract.fields import field_changes
from gateway.breaking.contract.goldens import golden_changes
from gateway.breaking.contract.guarantees import guarantee_changes
from gateway.breaking.contract.remainder import unclassified
from gateway.breaking.contract.rules import ContractRule
from gateway.contract import strictness
from gateway.contract.model import Contract, Field, LogicalType, Mode, Ordering, Stream, UniqueKey
from gateway.contract.strictness import Shift
from gateway.formats.source import Format

_ENCODINGS = {
    "decimals": (LogicalType.NUMBER, LogicalType.INTEGER),
    "times": (LogicalType.TIMESTAMP, LogicalType.DATE, LogicalType.TIME),
}


def paired_streams(old: Contract, new: Contract) -> list[tuple[Stream | None, Stream | None]]:
    """Each type of event counts as a stream here."""
    if len(old.objects) == len(new.objects) == 1:
        return [(old.objects[0], new.objects[0])]
    return list(paired(old.objects, new.objects, lambda stream: stream.title, lambda stream: stream.name))


def stream_changes(old: Stream, new: Stream) -> Iterator[Change]:
    yield from _transport(old, new)
    yield from _meaning(old, new)
    yield from _operation(old, new)
    yield from _limits(old, new)
    yield from _backfills(old, new)
    yield from field_changes(old.fields, new.fields, new.place)
    yield from stream_rule_changes(old.expressions, new.expressions, new.place)
    yield from stream_rule_changes(_other_keys(old), _other_keys(new), new.place)
    yield from stream_rule_changes(old.sql_rules, new.sql_rules, new.place)
    yield from stream_rule_changes(old.relationships, new.relationships, new.place)
    yield from guarantee_changes(old.guarantees, new.guarantees, new.place)
    yield from golden_changes(old, new)
    labels = ("description", "tags") + (("name",) if old.topic == new.topic else ())
    yield from described(f"the stream {new.name}", old, new, lambda _: new.place, *labels)
    yield from unclassified(old, new, f"the stream {new.name}", new.place)


def _setting(rule: ContractRule, setting: str, old: object, new: object, stream: Stream) -> Iterator[Change]:
    if old != new:
        yield altered(rule, f"{setting} of {stream.name}", old, new, stream.place_of(setting.split()[-1]))


def _transport(old: Stream, new: Stream) -> Iterator[Change]:
    changes = [
        *_setting(ContractRule.TOPIC_CHANGED, "the topic", old.topic, new.topic, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the format", old.format, new.format, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the framing", old.framing, new.framing, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the apicurioId", old.apicurio_id, new.apicurio_id, new),
        *_setting(
            ContractRule.FORMAT_CHANGED,
            "the apicurioIdBytes",
            old.apicurio_id_bytes,
            new.apicurio_id_bytes,
            new,
        ),
        *_setting(ContractRule.FORMAT_CHANGED, "the avroEncoding", old.avro_encoding, new.avro_encoding, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the envelope", old.envelope, new.envelope, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the messageType", old.message_type, new.message_type, new),
        *_setting(ContractRule.FORMAT_CHANGED, "the eventType", old.event_type, new.event_type, new),
        *_setting(
            ContractRule.FORMAT_CHANGED, "eventTypeFrom", old.event_type_from, new.event_type_from, new
        ),
    ]
    for setting, types in _ENCODINGS.items():
        # Declaring how decimals are written harms nobody where there are none.
        matters = any(each.type in types for stream in (old, new) for each in _with_items(stream))
        rule = ContractRule.FORMAT_CHANGED if matters else ContractRule.SETTING_CHANGED
        found = list(_setting(rule, setting, getattr(old, setting), getattr(new, setting), new))
        changes += found if matters else []
        yield from [] if matters else found
    yield from (replace(change, breaks=BOTH) for change in changes)
    if old.topic != new.topic:
        return  # The other topics and the subjects move with it.
    for change in _setting(ContractRule.TOPIC_CHANGED, "the rawTopic", old.raw_topic, new.raw_topic, new):
        yield replace(change, breaks=PRODUCERS)
    yield from _setting(
        ContractRule.SETTING_CHANGED, "the deadLetterTopic", old.dead_letter_topic, new.dead_letter_topic, new
    )
    if (old.raw_topic, old.framing) == (new.raw_topic, new.framing):
        shift = strictness.of_accepted(set(old.subjects), set(new.subjects))
        # A new type of event brings its own subject, and that is no change to the others.
        if not (new.event_type and shift is Shift.LOOSER):
            yield from _limit("subjects", shift, old.subjects, new.subjects, new)
    before, after = (tuple(sorted(file.name for file in each.older_schema_files)) for each in (old, new))
    if set(before) <= set(after):
        yield from _setting(ContractRule.SETTING_CHANGED, "olderSchemaFiles", before, after, new)
    else:
        yield from _limit("olderSchemaFiles", Shift.TIGHTER, before, after, new)


def _with_items(stream: Stream) -> Iterator[Field]:
    for _, field in stream.walk():
        inner: Field | None = field
        while inner:
            yield inner
            inner = inner.items


def _meaning(old: Stream, new: Stream) -> Iterator[Change]:
    for setting, before, after in (
        ("the grain", old.grain, new.grain),
        ("the eventTime", old.event_time, new.event_time),
        ("deletes", old.deletes, new.deletes),
        ("the history", old.history, new.history),
    ):
        yield from _setting(ContractRule.MEANING_CHANGED, setting, before, after, new)
    for change in _setting(ContractRule.KEY_CHANGED, "the key", _primary_key(old), _primary_key(new), new):
        yield replace(change, breaks=BOTH)


def _primary_key(stream: Stream) -> tuple[str, ...]:
    return tuple(sorted(path for path, field in stream.walk() if field.primary_key))


def _other_keys(stream: Stream) -> list[UniqueKey]:
    primary = set(_primary_key(stream))
    return [key for key in stream.unique_keys if key.explicit or set(key.fields) != primary]


def _operation(old: Stream, new: Stream) -> Iterator[Change]:
    relaxed = list(Mode).index(new.mode) > list(Mode).index(old.mode)
    rule = ContractRule.MODE_RELAXED if relaxed else ContractRule.GUARANTEE_STRENGTHENED
    yield from _setting(rule, "the mode", old.mode, new.mode, new)
    yield from _setting(ContractRule.SETTING_CHANGED, "haltAbove", old.halt_above, new.halt_above, new)
    before, after = old.unreadable_schema, new.unreadable_schema
    yield from _setting(ContractRule.SETTING_CHANGED, "unreadableSchema", before, after, new)


def _limits(old: Stream, new: Stream) -> Iterator[Change]:
    """The settings that reject records."""
    for setting, before, after in (
        ("maxLateness", old.max_lateness, new.max_lateness),
        ("maxClockSkew", old.max_clock_skew, new.max_clock_skew),
    ):
        yield from _limit(setting, strictness.of_ceiling(before, after), before, after, new)
    if all(stream.unique_keys or stream.ordered_by for stream in (old, new)):
        shift = strictness.of_floor(old.unique_within, new.unique_within)
        yield from _limit("uniqueWithin", shift, old.unique_within, new.unique_within, new)
    yield from _switch("orderedBy", _ordering(old.ordered_by), _ordering(new.ordered_by), new)
    old_keys, new_keys = (tuple(sorted(each.key_subjects)) or None for each in (old, new))
    yield from _switch("keySubjects", old_keys, new_keys, new)
    yield from _switch("tombstones", _if_rejecting(old.tombstones), _if_rejecting(new.tombstones), new)
    if old.event_type and new.event_type:
        yield from _switch(
            "otherEvents", _if_rejecting(old.other_events), _if_rejecting(new.other_events), new
        )
    yield from _unlisted_fields(old, new)
    yield from _registry_rules(old, new)
    if bool(old.schema_file) != bool(new.schema_file):
        yield from _schema_file(old, new)


def _backfills(old: Stream, new: Stream) -> Iterator[Change]:
    for before, after in paired(old.backfills, new.backfills, lambda each: each.id):
        if after and str(before) != str(after):
            verb = "changed" if before else "was announced"
            message = f"the backfill {after.id} of {new.name} {verb}: {after}"
            yield Change(ContractRule.BACKFILL_ANNOUNCED, message, after.place)
        elif before and not after:
            message = f"the backfill {before.id} of {new.name} was removed"
            yield Change(ContractRule.BACKFILL_REMOVED, message, new.place_of("backfills"))


def _registry_rules(old: Stream, new: Stream) -> Iterator[Change]:
    before, after = old.registry_rules, new.registry_rules
    if "enforce" in (before, after):
        was, now = (each if each == "enforce" else None for each in (before, after))
        yield from _switch("registryRules", was, now, new)
    else:
        yield from _setting(ContractRule.SETTING_CHANGED, "registryRules", before, after, new)


def _limit(setting: str, shift: Shift, old: object, new: object, stream: Stream) -> Iterator[Change]:
    if shift:
        gone = ContractRule.RULE_REMOVED if new is None else None
        rule = ContractRule.RULE_ADDED if old is None else gone or BY_SHIFT[shift]
        yield blocking_change(rule, setting, stream.place_of(setting), shown(old), shown(new))


def _switch(setting: str, old: object, new: object, stream: Stream) -> Iterator[Change]:
    return _limit(setting, Shift.NONE if old == new else Shift.EITHER, old, new, stream)


def _ordering(order: Ordering | None) -> str | None:
    return f"{order.field} for each {', '.join(sorted(order.key))}" if order else None


def _if_rejecting(policy: str) -> str | None:
    return policy if policy == "reject" else None


def _unlisted_fields(old: Stream, new: Stream) -> Iterator[Change]:
    before, after = old.unlisted_fields, new.unlisted_fields
    if "reject" not in (before, after):
        yield from _setting(ContractRule.WARNING_CHANGED, "unlistedFields", before, after, new)
    elif before != after:
        rules = {"reject": ContractRule.RULE_ADDED, "warn": ContractRule.RULE_DOWNGRADED}
        rule = rules.get(after, ContractRule.RULE_REMOVED)
        yield blocking_change(rule, "unlistedFields", new.place_of("unlistedFields"), before, after)


def _schema_file(old: Stream, new: Stream) -> Iterator[Change]:
    """Moving the file is no change: its content is compared by the rules on schemas."""
    before, after = (each.schema_file and each.schema_file.name for each in (old, new))
    if after and new.format is not Format.JSON:
        yield from _setting(ContractRule.GUARANTEE_STRENGTHENED, "the schemaFile", before, after, new)
    else:
        yield from _switch("schemaFile", before, after, new)
