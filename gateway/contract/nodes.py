"""A contract file as a tree that knows its lines.

Asking a node for a kind of value that it does not hold notes the problem and gives None,
so that one reading finds every problem of a file.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from gateway.contract.terms import Scalar
from gateway.durations import parse_duration
from gateway.errors import Place
from gateway.findings import Finding
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

Choice = TypeVar("Choice", bound=str)

FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][-+]?[0-9]{1,3})?")
_ISO_DURATION = re.compile(r"P(?=.)((?:[0-9]+[YMWD])*)(?:T((?:[0-9.]+[HMS])+))?")
_PERIODS = {"hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "1mo", "yearly": "1y"}


@dataclass
class Problems:
    """The problems that were found while reading one file."""

    refusals: list[Finding] = field(default_factory=list)
    """The file does not say one clear thing, so it does not load."""
    remarks: list[Finding] = field(default_factory=list)
    """The file loads, and lint reports these."""


@dataclass(frozen=True, slots=True)
class Node:
    value: Scalar | list[Node] | dict[str, Node]
    place: Place
    """Where its key stands, or the value itself where it has no key."""
    problems: Problems
    label: str = "the contract"
    """How messages name it: its key, or its list's key."""
    written: str = ""
    """A scalar as it was typed: `1.10`, `True`."""

    def __bool__(self) -> bool:
        return self.value is not None

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str) -> Node:
        """Returns a mapping's entry. A missing one is an empty node at the mapping's place."""
        return self.entries().get(key, Node(None, self.place, self.problems, key))

    def __iter__(self) -> Iterator[Node]:
        if isinstance(self.value, list):
            return iter(self.value)
        self._expected("a list")
        return iter(())

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    def entries(self) -> dict[str, Node]:
        if isinstance(self.value, dict):
            return self.value
        self._expected("a mapping of keys to values")
        return {}

    def one_or_many(self) -> list[Node]:
        return list(self) if self.is_list or not self else [self]

    def scalar(self) -> Scalar:
        if isinstance(self.value, list | dict):
            self._expected("a single value")
            return None
        return self.value

    def text(self) -> str | None:
        if isinstance(self.value, list | dict):
            self._expected("text")
            return None
        return self.written if self else None

    def texts(self) -> tuple[str, ...]:
        """Reads a list of names, where a single one needs no brackets."""
        return tuple(text for node in self.one_or_many() if (text := node.text()))

    def prose(self) -> str | None:
        """Reads text for people, where wrapping the lines anew changes nothing."""
        return " ".join((self.text() or "").split()) or None

    def flag(self) -> bool | None:
        flag = FLAG_WORDS.get(self.written.lower())
        if flag is None:
            self._expected("true or false")
        return flag

    def number(self) -> Decimal | None:
        number = as_number(self.written)
        if number is None:
            self._expected("a number")
        return number

    def count(self) -> int | None:
        number = as_number(self.written.replace("_", ""))
        if number is None or number < 0 or number != int(number):
            self._expected("a whole number, 0 or more")
            return None
        return int(number)

    def share(self, most: int = 1) -> Decimal | None:
        """Reads a share: `25%` or `0.25`. Only a percentage may pass 1, since a bare 5 could mean either."""
        percent = self.written.endswith("%")
        number = as_number(self.written.removesuffix("%").strip())
        if number is None or not 0 <= number <= (100 * most if percent else 1):
            self._expected("a share such as 25% or 0.25")
            return None
        return number / 100 if percent else number

    def duration(self, *, zero: bool = False) -> timedelta | None:
        duration = as_duration(self.written)
        if duration is None or not (duration or zero):
            self._expected('a duration such as 30s, 15m, 24h, 8w or "30 minutes"')
            return None
        return duration

    def day(self) -> date | None:
        """Reads a date, or the day in UTC of a moment."""
        try:
            moment = datetime.fromisoformat(self.written.upper())
            return (moment.astimezone(UTC) if moment.tzinfo else moment).date()
        except (ValueError, OverflowError):
            self._expected("a date like 2030-06-30")
            return None

    def path(self) -> Path | None:
        """Reads a file's path, which is relative to the contract."""
        text = self.text()
        return self.place.path.parent / text if text else None

    def choice(self, *choices: Choice) -> Choice | None:
        found = next((choice for choice in choices if choice.lower() == self.written.lower()), None)
        if found is None:
            self._expected(f"one of {', '.join(choices)}", did_you_mean(self.written, choices))
        return found

    def require(self, *keys: str) -> bool:
        missing = [key for key in keys if not self[key]]
        if missing and (self.is_mapping or not self):
            self.refuse(f"{self.label} needs {' and '.join(map(quoted, missing))}")
        return not missing

    def allow_only(self, keys: Collection[str]) -> None:
        for key, node in self.entries().items():
            if key not in keys:
                hint = did_you_mean(key, keys) or f"; it takes {', '.join(keys)}"
                node.refuse(f"{self.label} has no key {quoted(key)}{hint}", "UNKNOWN_KEY")

    def refuse(self, message: str, rule: str = "INVALID_VALUE") -> None:
        self.problems.refusals.append(Finding(rule, message, self.place))

    def remark(self, rule: str, message: str, severity: Severity = Severity.WARNING) -> None:
        self.problems.remarks.append(Finding(rule, message, self.place, severity))

    def named(self, label: str) -> Node:
        return replace(self, label=label)

    def holding(self, value: Any) -> Node:
        """Makes a node at this place, made of plain values and other nodes. Empty entries are left out."""
        if isinstance(value, Node):
            return value
        if isinstance(value, Mapping):
            entries = {key: self.named(key).holding(item) for key, item in value.items()}
            kept = {key: node for key, node in entries.items() if node.value not in (None, [], {})}
            return replace(self, value=kept, written="")
        if isinstance(value, list | tuple):
            return replace(self, value=[self.holding(item) for item in value], written="")
        return replace(self, value=value, written="" if value is None else str(value))

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def _expected(self, what: str, hint: str = "") -> None:
        if self:
            found = "a mapping" if self.is_mapping else "a list" if self.is_list else quoted(self.written)
            self.refuse(f"{self.label} is {found}, and must be {what}{hint}")


def as_number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def as_duration(text: str) -> timedelta | None:
    """Reads a duration in our own spellings, and in two that other tools write: `daily` and ISO 8601's
    `PT15M`.
    """
    if iso := _ISO_DURATION.fullmatch(text):
        text = iso[1].replace("M", "mo") + (iso[2] or "")
    try:
        return parse_duration(_PERIODS.get(text.lower(), text))
    except ValueError:
        return None
