"""Decides what an audit is to read and check."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.audit import placeholders
from gateway.audit.sources import Files, Topic
from gateway.binding.attributes import is_attribute
from gateway.contract.model import Contract, Relationship, SqlRule, Stream, UniqueKey
from gateway.errors import UsageError
from gateway.limits import Limits
from gateway.wording import did_you_mean, quoted

Check = UniqueKey | Relationship | SqlRule


@dataclass(frozen=True)
class FileTable:
    path: Path
    inner_name: str | None = None


@dataclass(frozen=True)
class TopicTable:
    stream: Stream
    source: Topic


@dataclass(frozen=True)
class Plan:
    stream: Stream
    source: Files | Topic
    checks: Sequence[Check]
    tables: Mapping[str, FileTable | TopicTable]
    limits: Limits
    shown: int
    memory_limit: str


def choose_checks(stream: Stream, names: Sequence[str], schedule: str | None) -> list[Check]:
    """Returns the checks with these names, or all. A rule that names no schedule runs on every one."""
    if stream.event_types:
        types = ", ".join(each.event_type or "" for each in stream.event_types)
        raise UsageError(f"{stream.topic} has several types of event; choose one with --stream: {types}")
    # A table has the rows, and not their envelopes.
    keys = (
        key
        for key in stream.enforced_keys
        if all(stream.field(path) or not is_attribute(path) for path in key.fields)
    )
    checks: list[Check] = [*keys, *stream.relationships, *stream.sql_rules]
    known = [check.name for check in checks]
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"; it has {', '.join(known) or 'none'}"
            raise UsageError(f"--rule: {stream.name} has no rule {quoted(name)} to audit{hint}")
    schedules = sorted({each for rule in stream.sql_rules for each in rule.schedule})
    if schedule and schedules and schedule not in schedules:
        raise UsageError(f"--schedule: no rule runs {quoted(schedule)}; there are {', '.join(schedules)}")
    return [
        check
        for check in checks
        if (not names or check.name in names)
        and not (schedule and isinstance(check, SqlRule) and schedule not in (check.schedule or [schedule]))
    ]


def mentioned_names(checks: Sequence[Check]) -> set[str]:
    """Returns whatever the checks might mean as a table or column outside the stream."""
    names: set[str] = set()
    for check in checks:
        if isinstance(check, SqlRule):
            names |= placeholders.names_in(check.query)
        elif isinstance(check, Relationship):
            names |= {check.target, *check.target_fields}
    return names


def streams_mentioned(
    contract: Contract, own: Stream, checks: Sequence[Check], given: Iterable[str]
) -> list[Stream]:
    """Returns the contract's other streams that the checks read, unless a table of that name is `given`."""
    wanted = {name.lower() for name in mentioned_names(checks)} - {name.lower() for name in given}
    return [other for other in contract.objects if other is not own and other.name.lower() in wanted]
