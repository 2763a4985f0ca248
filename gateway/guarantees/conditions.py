"""Every guarantee, defined once: as bounds on a count, or on the ratio of two.

`verdicts` evaluates these over a file, and `gateway.alerts` writes them as PromQL.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum, auto

from gateway.contract import guarantees as kinds
from gateway.contract.model import Stream
from gateway.contract.terms import Threshold
from gateway.durations import format_duration
from gateway.guarantees.tally import ABOVE, BELOW, MATCHING, WITHIN, lag_fields, named_guarantees
from gateway.validation.values.quoting import quote

LEAST_RECORDS = 100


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
    """From the lag histogram: the records within this lag, or all."""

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


@dataclass(frozen=True)
class Promise:
    name: str
    guarantee: kinds.Guarantee
    window: timedelta
    conditions: tuple[Condition, ...]

    @property
    def follows_the_clock(self) -> bool:
        """Whether it depends on when records pass the gateway, which a slow gateway would distort."""
        timed = kinds.Freshness | kinds.Silence | kinds.LandedBy | kinds.Volume | kinds.RowCount
        return isinstance(self.guarantee, timed)


def promises(stream: Stream) -> list[Promise]:
    return [
        Promise(name, guarantee, _window(guarantee), tuple(_conditions(stream, guarantee)))
        for name, guarantee in named_guarantees(stream).items()
    ]


def band_edges(baseline: Decimal, band: Decimal) -> tuple[Decimal, Decimal]:
    return baseline - abs(baseline) * band, baseline + abs(baseline) * band


def percentage(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"


def _window(guarantee: kinds.Guarantee) -> timedelta:
    if isinstance(guarantee, kinds.LandedBy):
        return timedelta(days=1)
    return guarantee.limit if isinstance(guarantee, kinds.Silence) else guarantee.window


def _conditions(stream: Stream, guarantee: kinds.Guarantee) -> list[Condition]:
    match guarantee:
        case kinds.ErrorRate(limit=limit):
            return [_share("failing", "records with errors", Total.FAILING, Total.JUDGED, high=limit)]
        case kinds.Freshness():
            return [_freshness(guarantee, in_histogram=guarantee.field == lag_fields(stream)[0])]
        case kinds.Silence():
            return [Condition("records", "the number of records", Total.SENT, Threshold(low=Decimal(1)))]
        case kinds.LandedBy(deadline=deadline):
            subject = f"the number of the day's deliveries by {deadline:%H:%M} UTC"
            return [Condition("landed", subject, Total.TODAY, Threshold(low=Decimal(1)))]
        case kinds.RowCount(threshold=threshold):
            return [Condition("records", "the number of records", Total.SENT, threshold)]
        case kinds.Volume():
            return _volume(guarantee)
        case kinds.FailureCount():
            return [_failure_count(guarantee)]
        case kinds.Quantile():
            return _quantile(guarantee)
        case kinds.Share(field=field, value=value, low=low, high=high):
            subject = f"records where {field} is {quote(value)}"
            return [_share(MATCHING, subject, Tallied(MATCHING), Tallied(), low=low, high=high)]
        case kinds.EventTimeLag(field=field, min_median_lag=lag):
            subject = (
                f"records whose {field} is no more than {format_duration(lag)} before their Kafka timestamp"
            )
            return [_share(BELOW, subject, Tallied(BELOW), Tallied(), high=Decimal("0.5"))]


def _share(
    measure: str,
    what: str,
    part: Count,
    whole: Count,
    low: Decimal | None = None,
    high: Decimal | None = None,
) -> Condition:
    return Condition(measure, f"the share of {what}", part, Threshold(low=low, high=high), whole, (whole,))


def _freshness(guarantee: kinds.Freshness, in_histogram: bool) -> Condition:
    subject = f"records that arrive within {format_duration(guarantee.limit)} of "
    subject += guarantee.field or "their Kafka timestamp"
    if in_histogram:
        return _share(WITHIN, subject, Lagging(guarantee.limit), Lagging(), low=Decimal("0.99"))
    return _share(WITHIN, subject, Tallied(WITHIN), Tallied(), low=Decimal("0.99"))


def _volume(guarantee: kinds.Volume) -> list[Condition]:
    found = []
    low, high = (
        None if bound is None else Decimal(bound) for bound in (guarantee.minimum, guarantee.maximum)
    )
    if low is not None or high is not None:
        found.append(Condition("records", "the number of records", Total.SENT, Threshold(low=low, high=high)))
    if guarantee.band is not None:
        subject = "the volume, against the same time in the last four weeks,"
        band = Threshold(low=max(1 - guarantee.band, Decimal(0)), high=1 + guarantee.band)
        found.append(Condition("usual", subject, Total.SENT, band, Total.USUAL, (Total.SENT, Total.USUAL)))
    return found


def _failure_count(guarantee: kinds.FailureCount) -> Condition:
    what, threshold = f"{guarantee.metric} in {', '.join(guarantee.fields)}", guarantee.threshold
    if not guarantee.percent:
        return Condition(MATCHING, f"the number of {what}", Tallied(MATCHING), threshold, sample=(Tallied(),))
    bounds = {
        side: bound / 100 for side in ("low", "high") if (bound := getattr(threshold, side)) is not None
    }
    shares = threshold.model_copy(update=bounds)
    return Condition(MATCHING, f"the share of {what}", Tallied(MATCHING), shares, Tallied(), (Tallied(),))


def _quantile(guarantee: kinds.Quantile) -> list[Condition]:
    """The quantile has left its band exactly when too many values lie beyond one of its edges."""
    edges = {band_edges(baseline, guarantee.band) for baseline in guarantee.baselines.values()}
    if len(edges) == 1:
        low, high = (f"{edge.normalize():f}" for edge in edges.pop())
    else:
        low, high = (f"their baseline {side} {percentage(guarantee.band)}" for side in ("less", "plus"))
    values = f"{guarantee.field} values"
    return [
        _share(BELOW, f"{values} below {low}", Tallied(BELOW), Tallied(), high=guarantee.q),
        _share(ABOVE, f"{values} above {high}", Tallied(ABOVE), Tallied(), high=1 - guarantee.q),
    ]


def _percentages(threshold: Threshold) -> str:
    low, high = (
        None if bound is None else (bound * 100).normalize() for bound in (threshold.low, threshold.high)
    )
    return f"{threshold.model_copy(update={'low': low, 'high': high})}%".replace(" and ", "% and ")
