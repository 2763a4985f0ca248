"""The conditions on a field's value, other than null. Constants are held as the field's values are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Among:
    """The value is one of `members` or, unless `allowed` is set, none of them."""

    members: frozenset[Any]
    allowed: bool
    of_any_type: bool = False
    """The members are as `comparable` gives them."""


@dataclass(frozen=True)
class Bound:
    operator: str
    limit: int | float | Decimal


@dataclass(frozen=True)
class Between:
    low: int | float | Decimal
    high: int | float | Decimal
    or_not_finite: bool = False


@dataclass(frozen=True)
class Size:
    """A bound on the number of characters, bytes, items or entries."""

    operator: str
    count: int


@dataclass(frozen=True)
class Multiple:
    """The value is an int, and divisible by `step`."""

    step: int


@dataclass(frozen=True)
class Predicate:
    holds: Callable[[Any], object]


@dataclass(frozen=True)
class Pattern(Predicate):
    text: str


@dataclass(frozen=True)
class Digits(Predicate):
    """The value fits a SQL DECIMAL."""

    precision: int
    scale: int


@dataclass(frozen=True)
class WhereTyped:
    """A condition on an untyped field. As in JSON Schema, it concerns only values of its own kind."""

    types: tuple[type, ...]
    condition: Condition
    as_number: Callable[[Any], Any] | None = None


Condition = Among | Bound | Between | Size | Multiple | Predicate | WhereTyped
