"""Defines the guarantee behind the service level `errorRate`."""

from __future__ import annotations

from decimal import Decimal

from gateway.contract.model import Stream
from gateway.contract.strictness import of_ceiling
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Total,
    share_of,
)
from gateway.wording import percent


class ErrorRate(Windowed):
    """Promises that at most this share of records has errors. Every stream has one, written or not."""

    limit: Decimal = Decimal("0.01")
    written: bool = True

    @property
    def is_default(self) -> bool:
        return not self.written

    def conditions(self, stream: Stream) -> list[Condition]:
        return [share_of("failing", "records with errors", Total.FAILING, Total.JUDGED, high=self.limit)]

    def phrase(self) -> str:
        default = "" if self.written else " (the default)"
        return self.in_each_window(f"at most {percent(self.limit)} of records fail{default}")

    def alerting(self) -> Alerting:
        return Alerting("ContractViolationRate", burn_rate_of=self.limit)

    def bounds(self) -> Bounds:
        return {"limit": of_ceiling, "window": of_ceiling}
