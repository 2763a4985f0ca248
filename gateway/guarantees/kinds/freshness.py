"""Defines the guarantee behind the service levels `latency` and `freshness`."""

from __future__ import annotations

from datetime import timedelta
from decimal import Decimal

from gateway.contract.model import Stream
from gateway.contract.strictness import of_ceiling
from gateway.durations import format_duration
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Lagging,
    Tallied,
    share_of,
)
from gateway.guarantees.counts import (
    WITHIN,
    CommitLags,
    lag_fields,
)


class Freshness(Windowed):
    """Promises that the 99th percentile of the lag behind `field` stays under `limit`."""

    field: str | None
    """It is None where the stream names no event time, and the Kafka timestamp stands in."""
    limit: timedelta

    subject = ("field",)
    needs_arrival_times = True

    @property
    def counted(self) -> CommitLags:
        return CommitLags(self.field, self.limit)

    def conditions(self, stream: Stream) -> list[Condition]:
        what = f"records that arrive {self._in_time}"
        if self.field == lag_fields(stream)[0]:
            return [share_of(WITHIN, what, Lagging(self.limit), Lagging(), low=Decimal("0.99"))]
        return [share_of(WITHIN, what, Tallied(WITHIN), Tallied(), low=Decimal("0.99"))]

    def phrase(self) -> str:
        return self.in_each_window(f"99% of records leave {self._in_time}")

    def alerting(self) -> Alerting:
        # An outage makes records late as soon as it outlasts the limit.
        return Alerting("ContractStale", longest_outage=self.limit / 2)

    def bounds(self) -> Bounds:
        return {"limit": of_ceiling, "window": of_ceiling}

    @property
    def _in_time(self) -> str:
        return f"within {format_duration(self.limit)} of {self.field or 'their Kafka timestamp'}"
