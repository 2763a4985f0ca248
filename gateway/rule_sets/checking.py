"""A writer's `ruleSet` as one check of its payloads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gateway.formats.rule_set import RegistryRule, RuleSet
from gateway.formats.schemas import Schema
from gateway.formats.shapes import MILLISECOND
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.rule_sets.avro import avro_reader
from gateway.rule_sets.compiler import Checks
from gateway.rule_sets.conditions import Condition, conditions_of, gap_sentence
from gateway.rule_sets.documents import json_reader
from gateway.rule_sets.reading import Due, Reader
from gateway.rule_sets.views import Fields, View
from gateway.violations import Severity, Violation

_Run = Callable[[bytes, int, int | None, list[Violation]], None]


class CompiledRules(NamedTuple):
    check: Callable[[bytes, int, int | None], list[Violation]] | None
    """Takes a well-formed record's bytes, where its payload starts, and its Kafka timestamp."""
    unenforced: tuple[str, ...]


def compile_rule_set(schema: Schema, rule_set: RuleSet, severity: Severity, limits: Limits) -> CompiledRules:
    fields = Fields(schema.format, rule_set)
    conditions, gaps = runnable_conditions(schema, fields)

    def build(chosen: Sequence[Condition], *, logical: bool) -> tuple[_Run | None, dict[RegistryRule, str]]:
        checks = Checks(chosen, View(schema.format, logical=logical), severity, limits)
        return (_run(schema, fields, checks) if chosen else None), checks.gaps

    run, failures = build(conditions, logical=True)
    runs = [run]
    if failures and schema.format is Format.AVRO:
        # By default Java's serializer gives a rule the number or bytes under a logical type.
        failed = [each for each in conditions if each.rule in failures]
        still = build(failed, logical=False)[1]
        raw = [each for each in failed if each.rule not in still]
        run, failures = build([each for each in conditions if each not in raw], logical=True)
        runs = [run, build(raw, logical=False)[0]]
    gaps |= failures
    unenforced = tuple(gap_sentence(rule, gaps[rule]) for rule in rule_set.rules if rule in gaps)
    unenforced += ("the `confluent:rules` in its text",) * rule_set.inline
    order = {rule.name: position for position, rule in enumerate(rule_set.rules)}
    needed = [each for each in runs if each]

    def check(data: bytes, start: int, timestamp: int | None) -> list[Violation]:
        found: list[Violation] = []
        # The end of that millisecond, so that nothing that happened within it lies in the future.
        now = None if timestamp is None else (timestamp + 1) * MILLISECOND - 1
        for each in needed:
            each(data, start, now, found)
        if len(found) > 1:
            found.sort(key=lambda violation: order[violation.rule])
        return found

    return CompiledRules(check if needed else None, unenforced)


def runnable_conditions(schema: Schema, fields: Fields) -> tuple[list[Condition], dict[RegistryRule, str]]:
    """Leaves out, too, the conditions that read a field which a later rule transforms."""
    conditions, gaps = conditions_of(fields.rule_set)
    places = list(fields.walk(schema.shape)) if any(each.later_tags for each in conditions) else []
    for condition in conditions:
        for place in places:
            if place.member.name in condition.words and not condition.later_tags.isdisjoint(place.tags):
                gaps[condition.rule] = f"since it reads {place.path}, which is transformed after it"
    return [each for each in conditions if each.rule not in gaps], gaps


def _run(schema: Any, fields: Fields, checks: Checks) -> _Run:
    read, of_message = _reader(schema, fields, checks), checks.of_message(schema.shape)

    def run(data: bytes, start: int, now: int | None, found: list[Violation]) -> None:
        due: Due = []
        message = read(data, start, due)
        # Java's executor passes over a message that is null or a list.
        if of_message and message is not None and type(message) is not list:
            of_message(message, None, "", now, found)
        for check, holder, value, above in due:
            check(holder, value, above, now, found)

    return run


def _reader(schema: Any, fields: Fields, checks: Checks) -> Reader:
    if schema.format is Format.PROTOBUF:
        from gateway.rule_sets.protobuf import protobuf_reader

        return protobuf_reader(schema, fields, checks)
    return (avro_reader if schema.format is Format.AVRO else json_reader)(schema.shape, fields, checks)
