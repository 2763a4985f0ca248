"""The series that guarantees are judged from. Counters and buckets add up across workers and replicas."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from datetime import timedelta
from threading import Lock

from prometheus_client import CollectorRegistry
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from gateway.contract.model import Stream
from gateway.formats.shapes import SECOND
from gateway.formats.times import from_timedelta
from gateway.guarantees.counts import (
    ABOVE,
    WITHIN,
    CommitLags,
    LastLanding,
    lag_fields,
)
from gateway.guarantees.promises import named_guarantees
from gateway.guarantees.tally import Cell, Tally, cells

_USUAL_EDGES = [
    timedelta(seconds=seconds)
    for seconds in (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 21_600, 86_400, 604_800)
]
_OF_A_TYPE = {
    "event_records": "Committed records of one type of event.",
    "event_failing_records": "Records of one type of event with any error.",
    "event_replayed_records": "Records of one type of event that came back from the dead-letter topic.",
    "event_backfill_records": "Records of one type of event in an announced backfill, other than replays.",
}


class GuaranteeMetrics(Collector):
    """The collector of guarantees' series.

    The library's histogram takes values one by one, and we have whole batches.
    """

    def __init__(self, stream: Stream, labels: Mapping[str, str], registry: CollectorRegistry) -> None:
        self._labels = dict(labels)
        self._types = {
            each.event_type: GuaranteeMetrics(
                each, {**labels, "event_type": each.event_type}, CollectorRegistry()
            )
            for each in stream.event_types
            if each.event_type
        }
        self._records = dict.fromkeys(_OF_A_TYPE if stream.event_type else (), 0)
        self._cells = cells(stream)
        self._counts = dict.fromkeys(self._cells, 0)
        self._lag_fields = lag_fields(stream)
        named = {name: each.counted for name, each in named_guarantees(stream).items()}
        self._lags = {name: each for name, each in named.items() if isinstance(each, CommitLags)}
        promised = [each.limit for each in self._lags.values() if each.field == self._lag_fields[0]]
        self._buckets = dict.fromkeys(sorted({*_USUAL_EDGES, *promised}), 0)
        self._lag_count, self._lag_sum = 0, 0.0
        self._landed_at = 0.0 if any(isinstance(each, LastLanding) for each in named.values()) else None
        # Otherwise a scrape could see half a batch, and a ratio that never was.
        self._lock = Lock()
        registry.register(self)

    def add(self, tally: Tally, now: float) -> None:
        """Counts a committed batch. `now` is the wall clock in seconds."""
        for name, metrics in self._types.items():
            if own := tally.of_type.get(name):
                metrics.add(own, now)
        nanos, times = int(now * 1000) * (SECOND // 1000), [sorted(each) for each in tally.event_times]
        with self._lock:
            for cell, count in zip(self._cells, tally.counts, strict=True):
                self._counts[cell] += count
            for name, count in zip(
                self._records, (tally.records, tally.failing, tally.replayed, tally.backfilled), strict=False
            ):
                self._records[name] += count
            self._observe(times[0], nanos)
            for name, lags in self._lags.items():
                if index := self._lag_fields.index(lags.field):
                    fresh = _within(times[index], nanos, lags.limit)
                    self._counts[Cell(name, "", WITHIN)] += fresh
                    self._counts[Cell(name, "", ABOVE)] += len(times[index]) - fresh
            if tally.landed:
                self._landed_at = now

    def collect(self) -> list[Metric]:
        if not self._types:
            with self._lock:
                return list(self._families())
        families: dict[str, Metric] = {}
        for family in (family for metrics in self._types.values() for family in metrics.collect()):
            if families.setdefault(family.name, family) is not family:
                families[family.name].samples += family.samples
        return list(families.values())

    def _observe(self, times: list[int], now: int) -> None:
        for edge in self._buckets:
            self._buckets[edge] += _within(times, now, edge)
        # The sum must neither fall nor overflow: a future event has no lag, and none is older than 1970.
        ancient, past = bisect_left(times, 0), bisect_left(times, now)
        self._lag_count += len(times)
        self._lag_sum += (now * past - sum(times[ancient:past])) / SECOND

    def _families(self) -> Iterator[Metric]:
        names, values = list(self._labels), list(self._labels.values())
        for name, count in self._records.items():
            records = CounterMetricFamily(f"contract_gateway_{name}", _OF_A_TYPE[name], labels=names)
            records.add_metric(values, count)
            yield records
        counter = CounterMetricFamily(
            "contract_gateway_guarantee_values",
            "Values of records without errors, by where they lie for a guarantee.",
            labels=[*names, *Cell._fields],
        )
        for cell, count in self._counts.items():
            counter.add_metric([*values, *cell], count)
        yield counter

        lag = HistogramMetricFamily(
            "contract_gateway_event_lag_seconds",
            "From event time to commit, for records without errors.",
            labels=names,
        )
        buckets = [(str(edge.total_seconds()), count) for edge, count in self._buckets.items()]
        lag.add_metric(values, [*buckets, ("+Inf", self._lag_count)], self._lag_sum)
        yield lag

        if self._landed_at is not None:
            landed = GaugeMetricFamily(
                "contract_gateway_last_landed_timestamp_seconds",
                "When a record without errors was last committed, or 0.",
                labels=names,
            )
            landed.add_metric(values, self._landed_at)
            yield landed


def _within(times: list[int], now: int, lag: timedelta) -> int:
    return len(times) - bisect_left(times, now - from_timedelta(lag))
