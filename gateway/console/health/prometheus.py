"""Reads the gateways' metrics from Prometheus, with the verdicts of the alerts' rules where it has them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta

from gateway.alerts.promql import Selection
from gateway.console.health.readings import COUNTERS, GAUGES, Endpoint, Increase, Readings, Series
from gateway.durations import format_duration
from gateway.errors import OutageError
from gateway.registry.http import json_or_none

RECORDED = ("guarantee_value", "guarantee_broken")
# Two scrapes fit in it, even at Prometheus's default of one a minute.
_RECENT = timedelta(minutes=3)
_LABELS = ", ".join(("contract", "topic", *Series._fields[1:]))


class Prometheus:
    """This `MetricsSource` queries Prometheus for all streams at once, so their number adds no wait."""

    poll_seconds: float | None = None

    def __init__(self, url: str, match: Mapping[str, str]) -> None:
        self._endpoint = Endpoint("--prometheus", url, "http://prometheus:9090")
        self._series = Selection(match)

    def read(self, windows: Collection[timedelta]) -> Readings:
        readings, series = Readings(), self._series
        gauges = {name: series.metric(name) for name in GAUGES} | {n: series.recorded(n) for n in RECORDED}
        try:
            for labels, name, value in self._query("max", gauges):
                readings.of(labels).gauges[Series.of(name, labels)] = value
            for reading in readings.streams.values():
                reading.windows = {each: [Increase({}, each.total_seconds())] for each in {_RECENT, *windows}}
                reading.recent = reading.windows[_RECENT][0]
            for window in {_RECENT, *windows}:
                gains = {n: f"increase({series.metric(n)}[{format_duration(window)}])" for n in COUNTERS}
                for labels, name, value in self._query("sum", gains):
                    for increase in readings.of(labels).windows.get(window, ()):
                        increase.counts[Series.of(name, labels)] = value
        except OutageError as error:
            return Readings(problems=[str(error)])
        return readings

    def close(self) -> None:
        self._endpoint.close()

    def _query(self, operator: str, named: Mapping[str, str]) -> Iterator[tuple[dict[str, str], str, float]]:
        query = " or ".join(
            f'label_replace({operator} by ({_LABELS}) ({expression}), "name", "{name}", "", "")'
            for name, expression in named.items()
        )
        answer = json_or_none(self._endpoint.ask("POST", "/api/v1/query", data={"query": query}))
        try:
            for each in answer["data"]["result"]:
                yield each["metric"], each["metric"]["name"], float(each["value"][1])
        except (TypeError, LookupError, ValueError):
            raise OutageError(f"{self._endpoint.url} does not answer as Prometheus does") from None
