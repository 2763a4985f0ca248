"""Defines the guarantee behind an ODCS library metric whose threshold allows some failures."""

from __future__ import annotations

from gateway.contract.checks import Check
from gateway.contract.model import Stream
from gateway.contract.strictness import of_ceiling, of_threshold
from gateway.contract.terms import Threshold
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Tallied,
)
from gateway.guarantees.counts import (
    MATCHING,
    FailingValues,
    RepeatedKeys,
)


class FailureCount(Windowed):
    """Promises a bound on how many values fail `check`, or how many records repeat a key."""

    metric: str
    fields: tuple[str, ...]
    check: Check | None
    """It is None for `duplicateValues`."""
    threshold: Threshold
    percent: bool = False
    """The threshold is a percentage of the records, from 0 to 100."""

    subject = ("fields", "metric")

    @property
    def counted(self) -> FailingValues | RepeatedKeys:
        if self.check is None:
            return RepeatedKeys(self.fields)
        # Whether it is null can be seen even of an encrypted field.
        return FailingValues(self.fields[0], self.check, even_encrypted=self.metric == "nullValues")

    def conditions(self, stream: Stream) -> list[Condition]:
        failing, every = Tallied(MATCHING), Tallied()
        if not self.percent:
            return [
                Condition(MATCHING, f"the number of {self._what}", failing, self.threshold, sample=(every,))
            ]
        ends = {"low": self.threshold.low, "high": self.threshold.high}
        shares = self.threshold.model_copy(
            update={side: end / 100 for side, end in ends.items() if end is not None}
        )
        return [Condition(MATCHING, f"the share of {self._what}", failing, shares, every, (every,))]

    def phrase(self) -> str:
        measure = "percentage" if self.percent else "count"
        return self.in_each_window(f"the {measure} of {self._what} is {self.threshold}")

    def alerting(self) -> Alerting:
        return Alerting("ContractQuality")

    def bounds(self) -> Bounds:
        # Counts over windows of two lengths do not compare, as shares do.
        return {"threshold": of_threshold} | ({"window": of_ceiling} if self.percent else {})

    @property
    def _what(self) -> str:
        return f"{self.metric} in {', '.join(self.fields)}"
