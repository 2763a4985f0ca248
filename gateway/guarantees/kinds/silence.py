"""Defines the guarantee behind the service level `frequency`."""

from __future__ import annotations

from datetime import timedelta

from gateway.contract.model import Stream
from gateway.contract.strictness import of_ceiling
from gateway.durations import format_duration
from gateway.guarantees.base import Alerting, Bounds, Guarantee
from gateway.guarantees.conditions import (
    AT_LEAST_ONE,
    Condition,
    number_of_records,
)


class Silence(Guarantee):
    """Promises that a record comes at least once in every `limit`."""

    limit: timedelta

    needs_arrival_times = True

    @property
    def period(self) -> timedelta:
        return self.limit

    def conditions(self, stream: Stream) -> list[Condition]:
        return [number_of_records(AT_LEAST_ONE)]

    def phrase(self) -> str:
        return f"no silence is longer than {format_duration(self.limit)}"

    def alerting(self) -> Alerting:
        return Alerting("ContractSilent", overdue=f"no record has come for {format_duration(self.limit)}")

    def bounds(self) -> Bounds:
        return {"limit": of_ceiling}
