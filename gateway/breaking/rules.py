"""Defines what a rule is: an id, a purpose, and a short function over a matched old and new pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from gateway.errors import Place, Span
from gateway.findings import Finding, Party
from gateway.formats.source import Format
from gateway.violations import Severity

if TYPE_CHECKING:
    from gateway.contract.model import Consumer


class Category(StrEnum):
    FILE = "FILE"
    PACKAGE = "PACKAGE"
    WIRE_JSON = "WIRE_JSON"
    WIRE = "WIRE"
    CSR = "CSR"
    RESOLUTION = "RESOLUTION"
    STREAM = "STREAM"
    CONTRACT = "CONTRACT"


class Level(IntEnum):
    """The size of a change, in the terms of semantic versioning."""

    NONE = 0
    PATCH = 1
    MINOR = 2
    MAJOR = 3

    def __str__(self) -> str:
        return self.name.lower()


DEFAULT_CATEGORIES = frozenset({Category.WIRE_JSON, Category.RESOLUTION, Category.STREAM, Category.CONTRACT})
ALL_READERS = (Party.OLD_READERS, Party.NEW_READERS, Party.STORED_DATA)
READERS_OF_OLD_DATA = (Party.NEW_READERS, Party.STORED_DATA)


@dataclass(frozen=True, slots=True)
class Breach:
    """One fault that a rule's function found. Whatever is left out comes from the rule."""

    at: Span | Place | None
    message: str
    old: str | None = None
    new: str | None = None
    fix: str | None = None
    breaks: tuple[Party, ...] | None = None
    severity: Severity | None = None
    covered_by: tuple[str, ...] = ()
    """Rules that report the same change. If one of them runs, this is dropped."""
    element: str | None = None
    """The full name of what changed, where the pair itself does not say."""
    paths: tuple[str, ...] = ()
    """The contract's fields that it concerns. None at all stands for the whole stream."""
    affected: Sequence[Consumer] = ()
    """The consumers to tell. A major change that names none is told to those who read its `paths`."""


class Pair(Protocol):
    """The subject of a rule: one thing as the baseline has it, and as it is now."""

    formats: ClassVar[tuple[Format, ...]]

    @property
    def element(self) -> str | None:
        """Returns the full name of what is compared, such as `shop.Order.total`."""


P = TypeVar("P", bound=Pair)


@dataclass(frozen=True, slots=True)
class Rule:
    """A function over one type of pair, with all that `gateway rules` and a finding say about it."""

    id: str
    pair: type[Pair]
    categories: tuple[Category, ...]
    purpose: str
    breaks: tuple[Party, ...]
    fix: str | None
    severity: Severity
    check: Callable[[Any], Iterable[Breach]]
    level: Level | None = None
    """For a kind of change to a contract, how far `version` must rise."""

    def also(self, pair: type[P]) -> Callable[[Callable[[P], Iterable[Breach]]], Rule]:
        """Makes a function a further part of this rule, which looks at another type of pair."""
        return lambda check: replace(self, pair=pair, check=check)

    def finding(self, pair: Pair, breach: Breach) -> Finding:
        span = Span(breach.at) if isinstance(breach.at, Place) else breach.at
        return Finding(
            self.id,
            breach.message,
            span.start if span else None,
            breach.severity or self.severity,
            span.end if span else None,
            old=breach.old,
            new=breach.new,
            breaks=self.breaks if breach.breaks is None else breach.breaks,
            fix=breach.fix or self.fix,
            element=breach.element or pair.element,
        )


def rule(
    pair: type[P],
    categories: Iterable[Category],
    purpose: str,
    *,
    breaks: tuple[Party, ...] = ALL_READERS,
    fix: str | None = "undo the change, or publish the new schema on a new topic",
    severity: Severity = Severity.ERROR,
    id: str | None = None,
    prefix: str = "",
    level: Level | None = None,
) -> Callable[[Callable[[P], Iterable[Breach]]], Rule]:
    """Makes a function a rule, whose id is `prefix` and the function's name in capitals."""

    def define(check: Callable[[P], Iterable[Breach]]) -> Rule:
        name = id or prefix + check.__name__.upper()
        return Rule(name, pair, tuple(categories), purpose, breaks, fix, severity, check, level)

    return define


def rules_in(*modules: ModuleType) -> tuple[Rule, ...]:
    """Returns the rules that the modules define, alone or in lists."""
    values = (value for module in modules for value in vars(module).values())
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return tuple(item for item in items if isinstance(item, Rule))


class Selection:
    """The rules that run."""

    def __init__(self, rules: Iterable[Rule], excepted: frozenset[str] = frozenset()) -> None:
        """Selects these rules.

        A change that one of the `excepted` rules would report is no other rule's error either.
        """
        self._excepted = excepted
        self._by_pair: dict[type[Pair], list[Rule]] = defaultdict(list)
        self._ids: set[str] = set()
        for each in rules:
            self._by_pair[each.pair].append(each)
            self._ids.add(each.id)

    @classmethod
    def of(cls, rules: Iterable[Rule], categories: frozenset[Category]) -> Selection:
        return cls(each for each in rules if categories.intersection(each.categories))

    def breaches(self, pair: Pair) -> Iterator[tuple[Rule, Breach]]:
        """Runs the rules for this type of pair, in the order in which they were given."""
        for each in self._by_pair[type(pair)]:
            for breach in each.check(pair):
                is_error = (breach.severity or each.severity) is Severity.ERROR
                allowed = is_error and self._excepted.intersection(breach.covered_by)
                if not allowed and self._ids.isdisjoint(breach.covered_by):
                    yield each, breach

    def apply(self, pair: Pair) -> Iterator[Finding]:
        return (each.finding(pair, breach) for each, breach in self.breaches(pair))
