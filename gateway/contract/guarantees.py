"""Promises about many records. Shares and bands run from 0 to 1."""

from __future__ import annotations

from datetime import time, timedelta
from decimal import Decimal

from gateway.contract.terms import Check, Rule, Scalar, Threshold


class Windowed(Rule):
    window: timedelta = timedelta(hours=1)


class Freshness(Windowed):
    """The 99th percentile of the lag behind `field` stays under `limit`."""

    field: str | None
    """None where the stream names no event time: the Kafka timestamp stands in."""
    limit: timedelta


class Silence(Rule):
    limit: timedelta


class LandedBy(Rule):
    """Each day has a record by this time, in UTC."""

    deadline: time


class ErrorRate(Windowed):
    """Every stream has exactly one, written or not."""

    limit: Decimal = Decimal("0.01")
    written: bool = True


class FailureCount(Windowed):
    """A library metric with a threshold: how many records fail `check`, or repeat a key."""

    metric: str
    fields: tuple[str, ...]
    check: Check | None
    """None for `duplicateValues`."""
    threshold: Threshold
    percent: bool = False
    """The threshold is a percentage of the records, from 0 to 100."""


class RowCount(Windowed):
    threshold: Threshold


class Volume(Windowed):
    minimum: int | None = None
    maximum: int | None = None
    days: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)
    """Monday is 0."""
    band: Decimal | None = None
    """Around the mean of the last four windows on the same weekday."""


class Quantile(Windowed):
    field: str
    q: Decimal
    band: Decimal
    baselines: dict[Scalar, Decimal]
    """For each listed value of `by`, or under None where there is no `by`."""
    by: str | None = None


class Share(Windowed):
    field: str
    value: Scalar
    low: Decimal
    high: Decimal


class EventTimeLag(Windowed):
    """The median of Kafka timestamp minus event time stays above this."""

    field: str
    min_median_lag: timedelta


Guarantee = (
    Freshness
    | Silence
    | LandedBy
    | ErrorRate
    | FailureCount
    | RowCount
    | Volume
    | Quantile
    | Share
    | EventTimeLag
)
