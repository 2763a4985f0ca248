"""The pieces that a contract's rules are made of."""

from __future__ import annotations

from decimal import Decimal

from pydantic import BaseModel, ConfigDict

from gateway.errors import Place
from gateway.violations import Severity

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


class Threshold(Model):
    """An interval that stands for ODCS's `mustBe...` operators. `mustBeBetween` includes both ends."""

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
