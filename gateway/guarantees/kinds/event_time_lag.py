"""Defines the guarantee behind `check: eventTime`."""

from __future__ import annotations

from datetime import timedelta
from decimal import Decimal
from typing import Any, Self

from gateway.contract.model import Stream
from gateway.contract.nodes import Node
from gateway.contract.strictness import of_ceiling, of_floor
from gateway.durations import format_duration
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Tallied,
    share_of,
)
from gateway.guarantees.counts import (
    BELOW,
    PromptRecords,
)
from gateway.guarantees.reading import CheckSyntax, StreamContext


class EventTimeLag(Windowed):
    """Promises that the median of Kafka timestamp minus event time stays above `min_median_lag`."""

    field: str
    min_median_lag: timedelta

    syntax = CheckSyntax("eventTime", required=("minMedianLag",), optional=("field", "window"))
    subject = ("field",)

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self | None:
        lag = settings["minMedianLag"].duration(zero=True)
        return (
            None if lag is None else cls(**basics, field=settings["field"].text() or "", min_median_lag=lag)
        )

    def completed(self, context: StreamContext) -> Self:
        field = self.field or context.stream.event_time
        if not field:
            context.refuse(self.place, 'the eventTime check needs "field", or the stream\'s eventTime')
        return self.model_copy(update={"field": field or ""})

    @property
    def counted(self) -> PromptRecords:
        return PromptRecords(self.field, self.min_median_lag)

    def conditions(self, stream: Stream) -> list[Condition]:
        lag = format_duration(self.min_median_lag)
        what = f"records whose {self.field} is no more than {lag} before their Kafka timestamp"
        return [share_of(BELOW, what, Tallied(BELOW), Tallied(), high=Decimal("0.5"))]

    def phrase(self) -> str:
        lag = format_duration(self.min_median_lag)
        return self.in_each_window(f"the median of Kafka timestamp minus {self.field} is above {lag}")

    def alerting(self) -> Alerting:
        return Alerting("ContractEventTimeDrift")

    def bounds(self) -> Bounds:
        return {"min_median_lag": of_floor, "window": of_ceiling}
