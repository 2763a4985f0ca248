"""Defines a letter, which is one record of a dead-letter topic, and the filters that choose among them."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from gateway.errors import UsageError
from gateway.headers import DeadLetter
from gateway.kafka.reading import Record
from gateway.triage.scan import ALWAYS, Period
from gateway.violations import Code, Severity, Violation
from gateway.wording import did_you_mean, quoted

_SUBSCRIPT = re.compile(r'\[(?:"(?:[^"\\]++|\\.)*+"|[^][]*+)\]')
# Only their place among other records made these bad, and a replay could slip them past the rule.
PLACED_CODES = (Code.DUPLICATE, Code.OUT_OF_ORDER)
_LAST_MILLISECOND = 253_402_300_799_000


class State(StrEnum):
    OPEN = "open"
    REPLAYED = "replayed"
    DISMISSED = "dismissed"
    FOREIGN = "foreign"


class Dismissal(NamedTuple):
    """A dismissal says why and when someone closed a letter without replaying it."""

    reason: str
    time: int
    """This is in milliseconds, as a Kafka timestamp is."""


class Letter(NamedTuple):
    record: Record
    about: DeadLetter | None
    """This is what its headers say, or None where it is foreign."""
    state: State = State.OPEN
    why_foreign: str = ""
    dismissal: Dismissal | None = None

    @property
    def position(self) -> str:
        return f"{self.record.partition}:{self.record.offset}"

    @property
    def causes(self) -> list[Violation]:
        """Gives its errors, since the warnings beside them did not put it here."""
        return (
            [each for each in self.about.violations if each.severity is Severity.ERROR] if self.about else []
        )


@dataclass(frozen=True)
class Selection:
    """A selection chooses the letters that meet every filter, each by any one of its values."""

    period: Period = ALWAYS
    codes: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    state: State | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        codes = [code.value for code in Code]
        for code in set(self.codes).difference(codes):
            hint = did_you_mean(code, codes) or f"; the codes are {', '.join(codes)}"
            raise UsageError(f"--code: there is no code {quoted(code)}{hint}")

    def pick(self, letters: Iterable[Letter], key_text: Callable[[Record], str | None]) -> Iterator[Letter]:
        chosen = (letter for letter in letters if self._holds(letter, key_text))
        return islice(chosen, self.limit and min(self.limit, sys.maxsize))

    def names(self, violation: Violation) -> bool:
        """Tells whether the filters on errors choose this one."""
        return (
            (not self.codes or violation.code in self.codes)
            and (not self.rules or violation.rule in self.rules)
            and (not self.fields or any(_lies_in(violation.field, field) for field in self.fields))
        )

    def _holds(self, letter: Letter, key_text: Callable[[Record], str | None]) -> bool:
        if self.state not in (None, letter.state) or not self.period.holds(letter.record.timestamp):
            return False
        if (self.codes or self.rules or self.fields) and not any(map(self.names, letter.causes)):
            return False
        return not self.keys or key_text(letter.record) in self.keys


@lru_cache(maxsize=4096)
def declared_path(field: str | None) -> str | None:
    """Drops a path's indexes, so that `items[2].sku` becomes `items.sku`."""
    return (_SUBSCRIPT.sub("", field).removeprefix(".") or None) if field else None


def moment_of(timestamp: int | None) -> datetime:
    return datetime.fromtimestamp(max(0, min(timestamp or 0, _LAST_MILLISECOND)) / 1000, UTC)


def rfc3339(timestamp: int | None, precision: str = "milliseconds") -> str | None:
    if timestamp is None:
        return None
    return moment_of(timestamp).isoformat(timespec=precision).replace("+00:00", "Z")


def _lies_in(field: str | None, wanted: str) -> bool:
    return field == wanted or f"{declared_path(field) or ''}.".startswith(f"{wanted}.")
