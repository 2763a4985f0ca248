"""What a rule is: an id, a purpose, and a short function over a matched old and new pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from types import ModuleType
from typing import Any, ClassVar, Protocol, TypeVar

from gateway.errors import Span
from gateway.findings import Finding, Party
from gateway.formats.source import Format
from gateway.violations import Severity


class Category(StrEnum):
    FILE = "FILE"
    PACKAGE = "PACKAGE"
    WIRE_JSON = "WIRE_JSON"
    WIRE = "WIRE"
    CSR = "CSR"
    RESOLUTION = "RESOLUTION"
    STREAM = "STREAM"
    CONTRACT = "CONTRACT"


DEFAULT_CATEGORIES = frozenset({Category.WIRE_JSON, Category.RESOLUTION, Category.STREAM, Category.CONTRACT})
ALL_READERS = (Party.OLD_READERS, Party.NEW_READERS, Party.STORED_DATA)
READERS_OF_OLD_DATA = (Party.NEW_READERS, Party.STORED_DATA)


@dataclass(frozen=True, slots=True)
class Breach:
    """What a rule's function found. Whatever is left out comes from the rule."""

    at: Span | None
    message: str
    old: str | None
    new: str | None
    fix: str | None = None
    breaks: tuple[Party, ...] | None = None
    severity: Severity | None = None
    covered_by: tuple[str, ...] = ()
    """Rules that report the same change. If one of them runs, this is dropped."""
    element: str | None = None
    """The full name of what changed, where the pair itself does not say."""


class Pair(Protocol):
    formats: ClassVar[tuple[Format, ...]]

    @property
    def element(self) -> str:
        """The full name of what is compared, such as `shop.Order.total`."""


P = TypeVar("P", bound=Pair)


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    pair: type[Pair]
    categories: tuple[Category, ...]
    purpose: str
    breaks: tuple[Party, ...]
    fix: str
    severity: Severity
    check: Callable[[Any], Iterable[Breach]]

    def finding(self, pair: Pair, breach: Breach) -> Finding:
        return Finding(
            self.id,
            breach.message,
            breach.at.start if breach.at else None,
            breach.severity or self.severity,
            breach.at.end if breach.at else None,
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
    fix: str = "undo the change, or publish the new schema on a new topic",
    severity: Severity = Severity.ERROR,
    id: str | None = None,
) -> Callable[[Callable[[P], Iterable[Breach]]], Rule]:
    """Make a function a rule, whose id is its name in capitals."""
    return lambda check: Rule(
        id or check.__name__.upper(), pair, tuple(categories), purpose, breaks, fix, severity, check
    )


def rules_in(*modules: ModuleType) -> tuple[Rule, ...]:
    """The rules that the modules define, alone or in lists."""
    values = (value for module in modules for value in vars(module).values())
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return tuple(item for item in items if isinstance(item, Rule))


class Selection:
    """The rules that run."""

    def __init__(self, rules: Iterable[Rule], excepted: frozenset[str] = frozenset()) -> None:
        """A change that one of the `excepted` rules would report is no other rule's error either."""
        self._excepted = excepted
        self._by_pair: dict[type[Pair], list[Rule]] = defaultdict(list)
        self._ids: set[str] = set()
        for each in rules:
            self._by_pair[each.pair].append(each)
            self._ids.add(each.id)

    @classmethod
    def of(cls, rules: Iterable[Rule], categories: frozenset[Category]) -> Selection:
        return cls(each for each in rules if categories.intersection(each.categories))

    def apply(self, pair: Pair) -> Iterator[Finding]:
        for each in self._by_pair[type(pair)]:
            for breach in each.check(pair):
                finding = each.finding(pair, breach)
                allowed = finding.severity is Severity.ERROR and self._excepted.intersection(
                    breach.covered_by
                )
                if not allowed and self._ids.isdisjoint(breach.covered_by):
                    yield finding
