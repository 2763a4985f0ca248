"""Defines the guarantee behind `check: share`."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, Self

from gateway.contract.model import Stream
from gateway.contract.nodes import Node
from gateway.contract.strictness import of_ceiling, of_floor
from gateway.contract.terms import Scalar
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Tallied,
    share_of,
)
from gateway.guarantees.counts import (
    MATCHING,
    EqualValues,
)
from gateway.guarantees.reading import CheckSyntax, StreamContext
from gateway.wording import literal, percent


class Share(Windowed):
    """Promises that a field has one value in a share of records between `low` and `high`."""

    field: str
    value: Scalar
    low: Decimal
    high: Decimal

    syntax = CheckSyntax("share", required=("field", "value", "between"), optional=("window",))
    subject = ("field", "value")

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self | None:
        ends = [end.share() for end in settings["between"]]
        shares = [end for end in ends if end is not None]
        if len(shares) < len(ends):
            return None
        if len(shares) != 2 or shares[0] > shares[1]:
            settings["between"].refuse("between takes two shares, the lower first, such as [1%, 8%]")
            return None
        field, value = settings["field"].text() or "", settings["value"].scalar()
        return cls(**basics, field=field, value=value, low=shares[0], high=shares[1])

    def completed(self, context: StreamContext) -> Self:
        return self.model_copy(update={"value": context.typed(self.value, self.field)})

    @property
    def counted(self) -> EqualValues:
        return EqualValues(self.field, self.value)

    def conditions(self, stream: Stream) -> list[Condition]:
        what = f"records where {self.field} is {literal(self.value)}"
        return [share_of(MATCHING, what, Tallied(MATCHING), Tallied(), low=self.low, high=self.high)]

    def phrase(self) -> str:
        share = f"{percent(self.low)} to {percent(self.high)}"
        return self.in_each_window(f"{self.field} is {literal(self.value)} in {share} of records")

    def alerting(self) -> Alerting:
        return Alerting("ContractShareDrift")

    def bounds(self) -> Bounds:
        return {"low": of_floor, "high": of_ceiling, "window": of_ceiling}
