"""One difference between two versions of a contract, and how it is put into words."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gateway.breaking.contract.affected_consumers import consumers_reading
from gateway.breaking.rules import Breach, Level, Rule
from gateway.contract.model import Consumer, Contract, Stream
from gateway.durations import format_duration
from gateway.errors import Place


@dataclass(frozen=True, slots=True)
class Change:
    """A breach of a rule that has a level."""

    rule: Rule
    breach: Breach
    stream: Stream | None = None
    """The baseline's. None for a change to the contract as a whole."""

    @property
    def level(self) -> Level:
        return self.rule.level or Level.NONE


def largest(changes: Iterable[Change]) -> Level:
    return max((change.level for change in changes), default=Level.NONE)


def affected_by(changes: Iterable[Change], old: Contract, *, only_major: bool = True) -> list[Consumer]:
    """Returns the consumers that the changes name, and those who read what a major one alters."""
    found: set[Consumer] = set()
    for change in changes:
        if change.level is Level.MAJOR:
            found.update(change.breach.affected or consumers_reading(old, change.stream, change.breach.paths))
        elif not only_major:
            found.update(change.breach.affected)
    return [consumer for consumer in old.consumers if consumer in found]


def altered(what: str, old: object, new: object, place: Place, *paths: str) -> Breach:
    """Says that a term was set, removed or changed."""
    verb = "was set" if old in (None, ()) else "was removed" if new in (None, ()) else "changed"
    return Breach(place, f"{what} {verb}", shown(old), shown(new), paths=paths)


def shown(value: object) -> str:
    if isinstance(value, timedelta):
        return format_duration(value)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00+00:00")
    if isinstance(value, tuple):
        return ", ".join(map(shown, value)) or "not set"
    return "not set" if value is None else str(value)
