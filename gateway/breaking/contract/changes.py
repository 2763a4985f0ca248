"""One difference between two versions of a contract, and how their parts are matched up."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from gateway.breaking.comparison import Level
from gateway.breaking.contract.rules import ContractRule
from gateway.contract.model import Stream
from gateway.durations import format_duration
from gateway.errors import Place
from gateway.findings import Party

T = TypeVar("T")

PRODUCERS, CONSUMERS = (Party.PRODUCERS,), (Party.CONSUMERS,)
BOTH = PRODUCERS + CONSUMERS


@dataclass(frozen=True, slots=True)
class Change:
    rule: ContractRule
    message: str
    place: Place
    """In the new version."""
    old: str | None = None
    new: str | None = None
    paths: tuple[str, ...] = ()
    """The fields that it concerns. None at all stands for the whole stream."""
    breaks: tuple[Party, ...] = CONSUMERS
    """Where it is major."""
    stream: Stream | None = None
    """The baseline's. None for a change to the contract as a whole."""
    team: str | None = None
    """The one consumer that it concerns."""

    @property
    def level(self) -> Level:
        return self.rule.level or Level.NONE


def altered(rule: ContractRule, what: str, old: object, new: object, place: Place, *paths: str) -> Change:
    verb = "was set" if old in (None, ()) else "was removed" if new in (None, ()) else "changed"
    return Change(rule, f"{what} {verb}", place, shown(old), shown(new), paths)


def described(
    subject: str, old: object, new: object, place: Callable[[str], Place], *attributes: str
) -> Iterator[Change]:
    """A patch for each of these attributes that differs. The order of a list does not count."""
    for attribute in attributes:
        before, after = getattr(old, attribute), getattr(new, attribute)
        if set(before) != set(after) if isinstance(before, tuple) else before != after:
            what = f"the {attribute} of {subject}"
            yield altered(ContractRule.DESCRIPTION_CHANGED, what, before, after, place(attribute))


def shown(value: object) -> str:
    if isinstance(value, timedelta):
        return format_duration(value)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00+00:00")
    if isinstance(value, tuple):
        return ", ".join(map(shown, value)) or "not set"
    return "not set" if value is None else str(value)


def paired(
    olds: Iterable[T], news: Iterable[T], *identities: Callable[[T], Hashable]
) -> Iterator[tuple[T | None, T | None]]:
    """Match by each identity in turn. What is left over comes beside None."""
    unmatched_old, unmatched_new = list(olds), list(news)
    for identity in identities:
        waiting: dict[Hashable, list[T]] = {}
        for old in unmatched_old:
            waiting.setdefault(identity(old), []).append(old)
        candidates, unmatched_new = unmatched_new, []
        for new in candidates:
            if partners := waiting.get(identity(new)):
                yield partners.pop(0), new
            else:
                unmatched_new.append(new)
        unmatched_old = [old for partners in waiting.values() for old in partners]
    yield from ((old, None) for old in unmatched_old)
    yield from ((None, new) for new in unmatched_new)
