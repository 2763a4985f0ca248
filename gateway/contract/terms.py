"""The pieces that a contract's rules are made of."""

from __future__ import annotations

from decimal import Decimal
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict

from gateway.errors import Place
from gateway.violations import Code, Severity

Scalar = bool | int | Decimal | str | None


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Rule(Model):
    name: str
    """Its `id`, else its `name`, else `<field>.<code>`."""
    place: Place
    severity: Severity = Severity.ERROR
    description: str | None = None

    @property
    def blocks(self) -> bool:
        return self.severity is Severity.ERROR


class CheckKind(StrEnum):
    """Beside each kind: what `Check.value` holds."""

    REQUIRED = "required"  # None
    MISSING = "missingValues"  # tuple of Scalar, where None stands for null
    ALLOWED = "validValues"  # tuple of Scalar
    PATTERN = "pattern"  # str
    FORMAT = "format"  # str: `email`, `i32`, or for a date or time a pattern such as `yyyy-MM-dd`
    TIME_ZONE = "timezone"  # bool: whether the value carries a zone
    MINIMUM = "minimum"  # Decimal; a date, time or aware datetime for a field of that type
    MAXIMUM = "maximum"  # likewise
    EXCLUSIVE_MINIMUM = "exclusiveMinimum"  # likewise
    EXCLUSIVE_MAXIMUM = "exclusiveMaximum"  # likewise
    MULTIPLE_OF = "multipleOf"  # Decimal
    DIGITS = "digits"  # (precision, scale) of a SQL DECIMAL
    NORMALIZED = "normalized"  # True: a vector of length 1
    MIN_LENGTH = "minLength"  # int
    MAX_LENGTH = "maxLength"  # int
    MIN_ITEMS = "minItems"  # int
    MAX_ITEMS = "maxItems"  # int
    MIN_PROPERTIES = "minProperties"  # int
    MAX_PROPERTIES = "maxProperties"  # int
    UNIQUE_ITEMS = "uniqueItems"  # True

    @property
    def code(self) -> Code:
        return _CODES[self]


_CODES = {
    CheckKind(kind): code
    for code, kinds in {
        Code.REQUIRED: "required missingValues",
        Code.ENUM: "validValues",
        Code.PATTERN: "pattern",
        Code.FORMAT: "format timezone",
        Code.RANGE: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf digits normalized",
        Code.LENGTH: "minLength maxLength minItems maxItems minProperties maxProperties uniqueItems",
    }.items()
    for kind in kinds.split()
}


class Check(Rule):
    """One test of one field's value."""

    kind: CheckKind
    value: Any = None


class Threshold(Model):
    """ODCS's `mustBe...` operators as one interval. `mustBeBetween` includes both ends."""

    low: Decimal | None = None
    high: Decimal | None = None
    includes_low: bool = True
    includes_high: bool = True
    negated: bool = False
    """The value must lie outside the interval."""

    def holds(self, value: Decimal | float) -> bool:
        above = self.low is None or value > self.low or (self.includes_low and value == self.low)
        below = self.high is None or value < self.high or (self.includes_high and value == self.high)
        return (above and below) != self.negated

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            interval = f"{self.low:f}" if self.low == self.high else f"between {self.low:f} and {self.high:f}"
        elif self.low is not None:
            interval = f"{'at least' if self.includes_low else 'more than'} {self.low:f}"
        else:
            interval = f"{'at most' if self.includes_high else 'less than'} {self.high:f}"
        return f"not {interval}" if self.negated else interval
