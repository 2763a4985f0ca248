"""Defines a guarantee's conditions, which are bounds on a count or on the ratio of two.

`verdicts` evaluates them over a file, and `gateway.alerts` writes them as PromQL.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum, auto

from gateway.contract.terms import Threshold

LEAST_RECORDS = 100
AT_LEAST_ONE = Threshold(low=Decimal(1))


class Total(Enum):
    JUDGED = auto()
    FAILING = auto()
    SENT = auto()
    """All that the producer sent, with or without errors: those judged, less replays and backfills."""
    USUAL = auto()
    """The mean of `SENT` in the same window of the last four weeks."""
    TODAY = auto()
    """1 if a record without errors has come since midnight, else 0."""


@dataclass(frozen=True)
class Tallied:
    """The guarantee's own cells, for each segment: those with this result, or all."""

    result: str | None = None


@dataclass(frozen=True)
class Lagging:
    """A count from the lag histogram: the records within this lag, or all."""

    within: timedelta | None = None


Count = Total | Tallied | Lagging


@dataclass(frozen=True)
class Condition:
    measure: str
    """Tells apart the conditions of one guarantee."""
    subject: str
    count: Count
    threshold: Threshold
    out_of: Count | None = None
    sample: tuple[Count, ...] = ()
    """It is judged only if one of these reaches `LEAST_RECORDS`, or there are none."""

    @property
    def requirement(self) -> str:
        return _percentages(self.threshold) if self.out_of else str(self.threshold)


def share_of(
    measure: str,
    what: str,
    part: Count,
    whole: Count,
    low: Decimal | None = None,
    high: Decimal | None = None,
) -> Condition:
    """Makes the condition that `part` is a share of `whole` between these bounds."""
    return Condition(measure, f"the share of {what}", part, Threshold(low=low, high=high), whole, (whole,))


def number_of_records(threshold: Threshold) -> Condition:
    """Makes the condition that the number of records sent meets the threshold."""
    return Condition("records", "the number of records", Total.SENT, threshold)


def _percentages(threshold: Threshold) -> str:
    low, high = (
        None if bound is None else (bound * 100).normalize() for bound in (threshold.low, threshold.high)
    )
    return f"{threshold.model_copy(update={'low': low, 'high': high})}%".replace(" and ", "% and ")
