"""Sets each guarantee of a stream against its limit, from the gateway's metrics."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from gateway.console.health.readings import Increase, Reading, Series
from gateway.contract.model import Stream
from gateway.durations import format_duration
from gateway.guarantees.conditions import (
    LEAST_RECORDS,
    Condition,
    Count,
    Lagging,
    Tallied,
    Total,
)
from gateway.guarantees.promises import Promise, promises
from gateway.guarantees.tally import cells
from gateway.guarantees.verdicts import Status


@dataclass(frozen=True)
class GuaranteeStatus:
    """Holds the present verdict on one condition of a guarantee, for one segment."""

    name: str
    segment: str
    subject: str
    limit: str
    status: Status = Status.SKIPPED
    value: str = ""
    basis: str = ""
    """This is the time that the value covers, or why there is no verdict."""


def windows_of(stream: Stream) -> set[timedelta]:
    return {promise.window for each in (stream, *stream.event_types) for promise in promises(each)}


def guarantee_statuses(
    stream: Stream, reading: Reading, mode: str, *, is_paused: bool
) -> Iterator[GuaranteeStatus]:
    """Judges each condition. While the gateway is `is_paused`, few or late records are nobody's fault."""
    for each in (stream, *stream.event_types):
        for promise in promises(each):
            segments = dict.fromkeys(cell.segment for cell in cells(each) if cell.guarantee == promise.name)
            for segment in segments or [""]:
                place = Series("", mode, each.event_type or "", promise.name, segment)
                for condition in promise.conditions:
                    blank = GuaranteeStatus(
                        each.qualified(promise.name), segment, condition.subject, condition.requirement
                    )
                    if is_paused and (promise.guarantee.needs_arrival_times or condition.count is Total.SENT):
                        yield replace(blank, basis="the gateway is paused")
                    else:
                        yield _Evaluation(blank, promise, condition, place, reading).evaluate()


def span_of(increase: Increase) -> str:
    """Names the time that some counts cover, to the nearest whole unit."""
    if increase.seconds is None:
        return "since the gateway started"
    unit = next(unit for unit in (86_400, 3600, 60, 1) if increase.seconds >= 2 * unit or unit == 1)
    return f"last {format_duration(timedelta(seconds=max(1, round(increase.seconds / unit)) * unit))}"


def percent(share: float) -> str:
    """Keeps 0% and 100% for none and all."""
    if 0 < share < 0.0001 or 0.999 < share < 1:
        return "under 0.01%" if share < 0.5 else "over 99.9%"
    return f"{share * 100:,.{2 if share < 0.01 else 1}f}".rstrip("0").rstrip(".") + "%"


@dataclass(frozen=True)
class _Evaluation:
    blank: GuaranteeStatus
    promise: Promise
    condition: Condition
    place: Series
    """These are the labels of its series."""
    reading: Reading

    def evaluate(self) -> GuaranteeStatus:
        place, gauges = self.place._replace(measure=self.condition.measure), self.reading.gauges
        value, broken = (gauges.get(place._replace(name=f"guarantee_{n}")) for n in ("value", "broken"))
        if value is not None and broken is not None and math.isfinite(value):
            return self._verdict(value, not broken, f"last {format_duration(self.promise.window)}")
        if self.condition.count is Total.TODAY:
            return self._landed(self.promise.guarantee.alerting().judged_from or time.min)
        if self.condition.out_of is Total.USUAL:
            return replace(self.blank, basis="it needs four weeks of the alerts' rules in Prometheus")
        for increase in self.reading.windows.get(self.promise.window, ()):
            samples = [self._count(each, increase) for each in self.condition.sample]
            if max(samples, default=LEAST_RECORDS) < LEAST_RECORDS:
                continue
            value = self._count(self.condition.count, increase)
            if self.condition.out_of:
                value /= self._count(self.condition.out_of, increase)
                return self._verdict(
                    value, self.condition.threshold.holds(Decimal(f"{value:.9f}")), span_of(increase)
                )
            if increase.seconds is not None:
                return self._counted(value, increase)
        needs = f"{LEAST_RECORDS} records" if self.condition.sample else "more time"
        return replace(self.blank, basis=f"it needs {needs}")

    def _counted(self, value: float, increase: Increase) -> GuaranteeStatus:
        """Judges a count. One of part of its window can only grow, which settles some limits already."""
        threshold, window = self.condition.threshold, self.promise.window
        is_settled = value > threshold.high if threshold.high is not None else value >= (threshold.low or 0)
        # Too few records can be the fault of an outage or a day off, which only the alerts' rules weigh.
        is_sent = self.condition.count is Total.SENT
        is_whole = (increase.seconds or 0) >= window.total_seconds() and not is_sent
        holds = threshold.holds(round(value))
        if is_settled or is_whole:
            return self._verdict(value, holds, span_of(increase))
        return replace(
            self.blank,
            value=f"{value:,.0f}",
            basis=f"{span_of(increase)}; the window is {format_duration(window)}",
        )

    def _landed(self, deadline: time) -> GuaranteeStatus:
        series = Series("last_landed_timestamp_seconds", *self.place[1:3])
        last, now = self.reading.gauges.get(series, 0), datetime.now(UTC)
        if last >= now.timestamp() - now.timestamp() % 86_400:
            return self._verdict(1, True, "today")
        if last and now.time() >= deadline:
            return self._verdict(0, False, "today")
        return replace(
            self.blank, basis="nothing has landed since the gateway started" if not last else "not due yet"
        )

    def _verdict(self, value: float, holds: bool, basis: str) -> GuaranteeStatus:
        shown = percent(value) if self.condition.out_of else f"{value:,.0f}"
        return replace(self.blank, status=Status.HELD if holds else Status.BROKEN, value=shown, basis=basis)

    def _count(self, count: Count, increase: Increase) -> float:
        place = self.place
        own = [(series, value) for series, value in increase.counts.items() if series[1:3] == place[1:3]]

        def total(name: str) -> float:
            wanted = f"event_{name}" if place.event_type and name.endswith("records_total") else name
            return sum(value for series, value in own if series.name == wanted)

        match count:
            case Tallied(result=result):
                cell = "guarantee_values_total", place.guarantee, place.segment
                return sum(
                    n
                    for s, n in own
                    if (s.name, s.guarantee, s.segment) == cell and result in (None, s.result)
                )
            case Lagging(within=timedelta() as lag):
                return sum(
                    value for series, value in own if series.le and float(series.le) == lag.total_seconds()
                )
            case Lagging():
                return total("event_lag_seconds_count")
            case Total.FAILING:
                return total("failing_records_total")
            case Total.SENT:
                return (
                    total("records_total") - total("replayed_records_total") - total("backfill_records_total")
                )
            case _:
                return total("records_total")
