"""Defines the guarantee behind the ODCS library metric `rowCount`."""

from __future__ import annotations

from gateway.contract.model import Stream
from gateway.contract.strictness import of_threshold
from gateway.contract.terms import Threshold
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    number_of_records,
)


class RowCount(Windowed):
    """Promises a bound on the number of records in each window, or in a file."""

    threshold: Threshold

    def conditions(self, stream: Stream) -> list[Condition]:
        return [number_of_records(self.threshold)]

    def phrase(self) -> str:
        return self.in_each_window(f"the number of records is {self.threshold}")

    def alerting(self) -> Alerting:
        return Alerting("ContractVolume")

    def bounds(self) -> Bounds:
        return {"threshold": of_threshold}
