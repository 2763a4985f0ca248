"""A guarantee's conditions as recording rules. A value is recorded only while it can be judged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from gateway.alerts.promql import Selection, behind, breach, number
from gateway.alerts.rule_file import Recording
from gateway.durations import format_duration
from gateway.guarantees.conditions import (
    LEAST_RECORDS,
    Condition,
    Count,
    Lagging,
    Tallied,
    Total,
)
from gateway.guarantees.promises import Promise

_DAY = timedelta(days=1)
_WEEKS_OF_HISTORY = 4
# The part of a window that the gateway may have missed without spoiling its count.
_SLACK = 0.05


@dataclass(frozen=True)
class WindowRules:
    """Writes the rules that judge one stream's windows."""

    series: Selection
    promises: list[Promise]
    interval: timedelta
    topic: Selection | None = None
    """Where `series` are those of one type of event, the series of its whole topic."""

    def recordings(self) -> Iterator[Recording]:
        yield self._keeping_up()
        for window in self._windows_of(Total.SENT):
            yield self._sent(window)
        for window in self._windows_of(Total.USUAL):
            yield self._usual(window)
        for promise in self.promises:
            for condition in promise.conditions:
                labels = {"guarantee": promise.name, "measure": condition.measure}
                yield Recording("guarantee_value", self._value(promise, condition), labels)
                value = self.series.recorded("guarantee_value", **labels)
                yield Recording("guarantee_broken", breach(value, condition.threshold), labels)

    def measurable(self, window: timedelta) -> timedelta:
        """Lengthens a window that is too short to measure. A counter's increase needs two scrapes."""
        return max(window, 2 * self.interval)

    def _windows_of(self, total: Total) -> list[timedelta]:
        return sorted(
            {
                self.measurable(promise.window)
                for promise in self.promises
                if any(total in (condition.count, condition.out_of) for condition in promise.conditions)
            }
        )

    def _keeping_up(self) -> Recording:
        series = self.topic or self.series
        outages = (each.guarantee.alerting().longest_outage for each in self.promises)
        limits = [each for each in outages if each is not None]
        allowance = max(timedelta(seconds=1), min([timedelta(minutes=1), *limits]))
        reasons = (
            f"({series.by('max', series.metric('paused'))} == 1)",
            f"({series.by('sum', series.metric('assigned_partitions'))} == 0)",
            behind(series, allowance, self.interval),
        )
        held_up = "\nor ".join(f"0 * {reason}" for reason in reasons)
        return Recording("keeping_up", f"{held_up}\nor {series.by('group', series.metric('contract_info'))}")

    def _watched(self, window: timedelta, slack: timedelta) -> str:
        """Returns a query that holds where the gateway kept up at both ends of the window, and for all but
        `slack` in between.
        """
        keeping_up, steps = self.series.recorded("keeping_up"), -(-window // self.interval)
        # Half a step more, because Prometheus 2 counts a sample on the edge of a range and 3 does not.
        span = format_duration((steps + 0.5) * self.interval)
        return (
            f"{keeping_up} == 1\nand {keeping_up} offset {format_duration(steps * self.interval)} == 1\n"
            f"and sum_over_time({keeping_up}[{span}]) >= {steps + 1 - slack // self.interval}"
        )

    def _sent(self, window: timedelta) -> Recording:
        series = self.series
        judged, replayed = (
            series.count(series.metric(name), window) for name in ("records_total", "replayed_records_total")
        )
        sent = f"({judged}\n- {replayed}\nor {judged})"
        # Whatever the contract says now, since the window may still hold a backfill that it has dropped.
        backfilled = series.count(series.metric("backfill_records_total"), window)
        sent = f"({sent}\n- {backfilled}\nor {sent})"
        expression = f"{sent}\nand {self._watched(window, window * _SLACK)}"
        return Recording("sent_records", expression, {"window": format_duration(window)})

    def _usual(self, window: timedelta) -> Recording:
        """Records the usual count for this window. History counts whichever mode the gateway was in."""
        sent = self.series.recorded("sent_records", window=format_duration(window))
        weeks = "\n+ ".join(f"max without (mode) ({sent} offset {n + 1}w)" for n in range(_WEEKS_OF_HISTORY))
        expression = f"0 * {sent}\n+ ignoring (mode) group_left () ({weeks}) / {_WEEKS_OF_HISTORY}"
        return Recording("usual_records", expression)

    def _value(self, promise: Promise, condition: Condition) -> str:
        window = self.measurable(promise.window)
        value = self._count(condition.count, promise.name, window)
        if condition.out_of:
            value += f"\n/ {self._count(condition.out_of, promise.name, window)}"
        elif window != promise.window and not promise.guarantee.alerting().overdue:
            value += f" * {number(promise.window / window)}"
        if condition.sample:
            sizes = (
                f"{self._count(count, promise.name, window)} >= {LEAST_RECORDS}" for count in condition.sample
            )
            value += "\nand (" + "\nor ".join(sizes) + ")"
        return "\n".join((value, *self._guards(promise, window)))

    def _count(self, count: Count, name: str, window: timedelta) -> str:
        series = self.series
        match count:
            case Tallied(result=result):
                labels = {"guarantee": name} | ({"result": result} if result else {})
                return series.count(series.metric("guarantee_values_total", **labels), window, "segment")
            case Lagging(within=timedelta() as lag):
                edge = series.among("le", _spellings(lag.total_seconds()))
                return series.count(edge.metric("event_lag_seconds_bucket"), window)
            case Lagging():
                return series.count(series.metric("event_lag_seconds_count"), window)
            case Total.JUDGED:
                return series.count(series.metric("records_total"), window)
            case Total.FAILING:
                return series.count(series.metric("failing_records_total"), window)
            case Total.SENT | Total.USUAL:
                recorded = "sent_records" if count is Total.SENT else "usual_records"
                return series.by("max", series.recorded(recorded, window=format_duration(window)))
            case Total.TODAY:
                last = f"max_over_time({series.metric('last_landed_timestamp_seconds')}[1d])"
                return f"({series.by('max', last)} >= bool time() - time() % 86400)"

    def _guards(self, promise: Promise, window: timedelta) -> Iterator[str]:
        """Counts of records sent are guarded where they are recorded."""
        on, keeping_up = f"and on ({self.series.labels()})", self.series.recorded("keeping_up")
        alerting = promise.guarantee.alerting()
        if alerting.longest_outage is not None:
            yield f"{on} ({self._watched(window, min(window * _SLACK, alerting.longest_outage))})"
        if (start := alerting.judged_from) is not None:
            seconds = start.hour * 3600 + start.minute * 60 + start.second
            yield f"and on () vector(time() % 86400) >= {seconds}"
            yield f"{on} ({self._watched(2 * self.interval, timedelta())}\nand {keeping_up} offset 1d)"
        if len(set(days := alerting.judged_on)) < 7:
            # A window that reaches back into another day would count that day's traffic.
            for back in (timedelta(), window * (1 - _SLACK)) if window <= _DAY else (timedelta(),):
                today = f"day_of_week(vector(time() - {int(back.total_seconds())}))"
                yield "and on () (" + " or ".join(f"{today} == {(day + 1) % 7}" for day in days) + ")"


def _spellings(edge: float) -> list[str]:
    """Spells a bucket's edge as the gateway writes it, as other stores shorten it, and as
    Prometheus 3 does.
    """
    digits, _, exponent = f"{edge:.15e}".partition("e")
    scientific = [f"{digits.rstrip('0').rstrip('.')}e{exponent}"] if edge >= 1e6 else []
    return list(dict.fromkeys([str(edge), number(edge), *scientific]))
