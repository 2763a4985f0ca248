"""Finds terms that cannot work as written, whatever the schema says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Field, Stream
from gateway.findings import Finding
from gateway.formats.source import Format
from gateway.guarantees.counts import (
    FailingValues,
)
from gateway.values.patterns import compile_pattern
from gateway.wording import quoted

_TOPIC = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")
_EXCLUSIVE = (CheckKind.EXCLUSIVE_MINIMUM, CheckKind.EXCLUSIVE_MAXIMUM)
# The validator is one Python function, in which only so many loops and blocks can be nested.
_MOST_COLLECTIONS, _MOST_LEVELS = 6, 32
_LOWER_AND_UPPER = (
    ((CheckKind.MINIMUM, CheckKind.EXCLUSIVE_MINIMUM), (CheckKind.MAXIMUM, CheckKind.EXCLUSIVE_MAXIMUM)),
    ((CheckKind.MIN_LENGTH,), (CheckKind.MAX_LENGTH,)),
    ((CheckKind.MIN_ITEMS,), (CheckKind.MAX_ITEMS,)),
    ((CheckKind.MIN_PROPERTIES,), (CheckKind.MAX_PROPERTIES,)),
)


def contradictions(stream: Stream) -> Iterator[Finding]:
    yield from _settings(stream)
    for field in stream.fields:
        yield from _too_deep(field)
    for path, field in stream.walk():
        for part in _with_elements(field):
            yield from _empty_ranges(path, part.checks)
            for check in part.checks:
                yield from _bad_pattern(path, check)
    for guarantee in stream.guarantees:
        if isinstance(count := guarantee.counted, FailingValues):
            yield from _bad_pattern(count.field, count.check)


def _with_elements(field: Field) -> Iterator[Field]:
    yield field
    for part in filter(None, (field.items, field.keys)):
        yield from _with_elements(part)


def _too_deep(field: Field, collections: int = 0, level: int = 1) -> Iterator[Finding]:
    if collections > _MOST_COLLECTIONS or level > _MOST_LEVELS:
        most = f"{_MOST_LEVELS} levels" if level > _MOST_LEVELS else f"{_MOST_COLLECTIONS} arrays or maps"
        message = f"a contract can describe fields {most} deep; leave what lies deeper to the schema"
        yield Finding("TOO_DEEP", message, field.place)
        return
    for inner in field.fields:
        yield from _too_deep(inner, collections, level + 1)
    if field.items:
        yield from _too_deep(field.items, collections + 1, level + 1)


def _settings(stream: Stream) -> Iterator[Finding]:
    topics = {
        "topic": stream.topic,
        "rawTopic": stream.raw_topic,
        "deadLetterTopic": stream.dead_letter_topic,
    }
    for setting, topic in topics.items():
        if not _TOPIC.fullmatch(topic):
            message = f"{quoted(topic)} cannot name a topic, which has up to 249 letters, digits, . _ and -"
            yield Finding("TOPIC_NAME", f"{message}; set {setting} in `stream`", stream.place_of(setting))
            break
    if not stream.uses_registry and stream.format is not Format.JSON and not stream.schema_file:
        message = f"bare {stream.format} can only be read with its schema; set schemaFile"
        yield Finding("SCHEMA_FILE", message, stream.place_of("framing"))
    for setting, value in (
        ("maxLateness", stream.max_lateness),
        ("maxClockSkew", stream.max_clock_skew),
        ("backfills", stream.backfills or None),
    ):
        if value is not None and not stream.event_time:
            message = f"{setting} needs eventTime, the field that says when the event happened"
            yield Finding("MISSING_EVENT_TIME", message, stream.place_of(setting))


def _bad_pattern(path: str, check: Check) -> Iterator[Finding]:
    if check.kind is CheckKind.PATTERN:
        try:
            compile_pattern(check.value)
        except ValueError as error:
            yield Finding("BAD_PATTERN", f"the pattern of {path} cannot be used: {error}", check.place)


def _empty_ranges(path: str, checks: tuple[Check, ...]) -> Iterator[Finding]:
    for check in checks:
        if check.kind is CheckKind.ALLOWED and not check.value:
            yield Finding("EMPTY_RANGE", f"no value of {path} can pass: none is listed", check.place)
    for lower, upper in _LOWER_AND_UPPER:
        lows, highs = ([check for check in checks if check.kind in kinds] for kinds in (lower, upper))
        for low, high in product(lows, highs):
            if type(low.value) is not type(high.value):
                continue
            touching = low.value == high.value and (low.kind in _EXCLUSIVE or high.kind in _EXCLUSIVE)
            if low.value > high.value or touching:
                relation = "equal to" if touching else "above"
                bounds = f"{low.kind} {low.value} is {relation} {high.kind} {high.value}"
                yield Finding("EMPTY_RANGE", f"no value of {path} can pass: {bounds}", low.place)
