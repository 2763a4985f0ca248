"""Walks two versions of a stream, and of its fields."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gateway.breaking.contract.changes import shown
from gateway.breaking.contract.matching import paired, paired_fields
from gateway.breaking.contract.pairs import (
    AddedField,
    BackfillPair,
    ContractPart,
    FieldPair,
    GoldenPair,
    ModelPair,
    RemovedField,
    RulePair,
    StreamPair,
    TransportPair,
)
from gateway.breaking.contract.walk.checks import check_pairs, stream_rule_pairs
from gateway.breaking.contract.walk.promises import guarantee_pairs
from gateway.contract import strictness
from gateway.contract.model import Consumer, Field, Ordering, Stream, UniqueKey
from gateway.contract.strictness import Shift
from gateway.errors import Place
from gateway.formats.source import Format
from gateway.violations import Severity

_UNLISTED = {"reject": Severity.ERROR, "warn": Severity.WARNING}


def stream_pairs(old: Stream, new: Stream, consumers: Sequence[Consumer]) -> Iterator[ContractPart]:
    yield TransportPair(old, new)
    if old.topic == new.topic:  # Otherwise the subjects move with it.
        yield from _accepted_schemas(old, new)
    yield StreamPair(old, new)
    yield from _limits(old, new)
    for before, after in paired(old.backfills, new.backfills, lambda each: each.id):
        yield BackfillPair(before, after, new, consumers)
    yield from _fields(old.fields, new.fields, new.place, "")
    yield from stream_rule_pairs(old.expressions, new.expressions, new.place)
    yield from stream_rule_pairs(_other_keys(old), _other_keys(new), new.place)
    yield from stream_rule_pairs(old.sql_rules, new.sql_rules, new.place)
    yield from stream_rule_pairs(old.relationships, new.relationships, new.place)
    yield from guarantee_pairs(old.guarantees, new.guarantees, new.place)
    yield from _goldens(old, new)
    yield ModelPair(f"the stream {new.name}", old, new, new.place)


def primary_key(stream: Stream) -> tuple[str, ...]:
    return tuple(sorted(path for path, field in stream.walk() if field.primary_key))


def _other_keys(stream: Stream) -> list[UniqueKey]:
    primary = set(primary_key(stream))
    return [key for key in stream.unique_keys if key.explicit or set(key.fields) != primary]


def _fields(
    olds: Sequence[Field], news: Sequence[Field], holder: Place, prefix: str
) -> Iterator[ContractPart]:
    for old, new in paired_fields(olds, news):
        if old and new:
            yield from _kept_field(FieldPair(old, new, prefix + old.name))
        elif old:
            yield RemovedField(old, prefix + old.name, holder)
        elif new:
            yield AddedField(new, prefix + new.name)


def _kept_field(pair: FieldPair) -> Iterator[ContractPart]:
    old, new, path = pair.old, pair.new, pair.path
    yield pair
    yield from check_pairs(old, new, path)
    yield ModelPair(path, old, new, new.place)
    yield from _fields(old.fields, new.fields, new.place, f"{path}.")
    blank = Field(name="", wire_name="", place=new.place)
    for old_part, new_part in ((old.items, new.items), (old.keys, new.keys)):
        if old_part or new_part:
            yield from _kept_field(FieldPair(old_part or blank, new_part or blank, path, nested=True))


def _goldens(old: Stream, new: Stream) -> Iterator[ContractPart]:
    for before, after in paired(
        old.goldens, new.goldens, lambda rule: rule.name, lambda rule: rule.file.name
    ):
        yield GoldenPair(before, after, old, new)
        if before and after:
            yield ModelPair(f"the golden values {after.name}", before, after, after.place)


def _accepted_schemas(old: Stream, new: Stream) -> Iterator[RulePair]:
    if (old.raw_topic, old.framing) == (new.raw_topic, new.framing):
        shift = strictness.of_accepted(set(old.subjects), set(new.subjects))
        # A new type of event brings its own subject, and that is no change to the others.
        if not (new.event_type and shift is Shift.LOOSER):
            yield from _limit("subjects", shift, old.subjects, new.subjects, new)
    before, after = older_schema_names(old), older_schema_names(new)
    if set(before) - set(after):
        yield from _limit("olderSchemaFiles", Shift.TIGHTER, before, after, new)


def older_schema_names(stream: Stream) -> tuple[str, ...]:
    return tuple(sorted(file.name for file in stream.older_schema_files))


def _limits(old: Stream, new: Stream) -> Iterator[RulePair]:
    """Yields the settings that reject records, as the rules that they amount to."""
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
    if (was := old.unlisted_fields) != (now := new.unlisted_fields) and "reject" in (was, now):
        place = new.place_of("unlistedFields")
        yield RulePair("unlistedFields", place, _UNLISTED.get(was), _UNLISTED.get(now), was, now, Shift.NONE)
    enforced = [each.registry_rules if each.registry_rules == "enforce" else None for each in (old, new)]
    yield from _switch("registryRules", enforced[0], enforced[1], new)
    # Moving the file is no change: its content is compared by the rules on schemas.
    if old.schema_file and not new.schema_file:
        yield from _switch("schemaFile", old.schema_file.name, None, new)
    elif new.schema_file and not old.schema_file and new.format is Format.JSON:
        yield from _switch("schemaFile", None, new.schema_file.name, new)


def _limit(setting: str, shift: Shift, old: object, new: object, stream: Stream) -> Iterator[RulePair]:
    if shift:
        was, now = (None if each is None else Severity.ERROR for each in (old, new))
        shift = shift if was and now else Shift.NONE
        yield RulePair(setting, stream.place_of(setting), was, now, shown(old), shown(new), shift)


def _switch(setting: str, old: object, new: object, stream: Stream) -> Iterator[RulePair]:
    return _limit(setting, Shift.NONE if old == new else Shift.EITHER, old, new, stream)


def _ordering(order: Ordering | None) -> str | None:
    return f"{order.field} for each {', '.join(sorted(order.key))}" if order else None


def _if_rejecting(policy: str) -> str | None:
    return policy if policy == "reject" else None
