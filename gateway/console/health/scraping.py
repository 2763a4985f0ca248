"""Reads the gateways' own `/metrics`, and remembers enough scrapes to tell rates and windows."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from gateway.console.health.readings import (
    COUNTERS,
    GAUGES,
    PREFIX,
    Endpoint,
    Increase,
    Reading,
    Readings,
    Series,
    StreamKey,
    Values,
    stream_key,
)
from gateway.errors import OutageError

_RECENT_SECONDS = 60
# A scrape is kept if it is this share of its age away from the one before, so a week takes about 250.
_SPACING = 0.04
_WANTED = tuple(f"{PREFIX}{name}{{" for name in (*COUNTERS, *GAUGES))


class Scraper:
    """This `MetricsSource` scrapes a URL for each replica."""

    poll_seconds: float | None = 5.0

    def __init__(self, urls: Sequence[str], clock: Callable[[], float] = time.monotonic) -> None:
        self._replicas = [_Replica(url, clock) for url in dict.fromkeys(urls)]

    def read(self, windows: Collection[timedelta]) -> Readings:
        longest = max([_RECENT_SECONDS, *(window.total_seconds() for window in windows)])
        with ThreadPoolExecutor(len(self._replicas)) as pool:
            problems = list(pool.map(lambda replica: replica.scrape(longest), self._replicas))
        by_stream: dict[StreamKey, list[_History]] = defaultdict(list)
        for replica in self._replicas:
            for key, history in replica.histories.items():
                by_stream[key].append(history)
        streams = {key: _combined(histories, windows) for key, histories in by_stream.items()}
        return Readings(streams, list(filter(None, problems)))

    def close(self) -> None:
        for replica in self._replicas:
            replica.endpoint.close()


class _Scrape(NamedTuple):
    time: float
    totals: Values


class _History:
    """Keeps one stream's counters at one replica, and carries them over the replica's restarts."""

    def __init__(self) -> None:
        self.gauges: Values = {}
        self.counters: Values = {}
        """These are the counters as the replica last gave them."""
        self._scrapes: list[_Scrape] = []

    def add(self, now: float, values: Values, longest: float) -> None:
        self.gauges = {series: value for series, value in values.items() if series.name in GAUGES}
        counters = {series: value for series, value in values.items() if series.name in COUNTERS}
        totals = dict(self._scrapes[-1].totals) if self._scrapes else {}
        for series, value in counters.items():
            before = self.counters.get(series, 0)
            totals[series] = totals.get(series, 0) + (value - before if value >= before else value)
        self.counters = counters or self.counters
        kept: list[_Scrape] = []
        for scrape in self._scrapes:
            if now - scrape.time >= longest:
                kept = [scrape]
            elif not kept or scrape.time - kept[-1].time >= max(1, _SPACING * (now - scrape.time)):
                kept.append(scrape)
        self._scrapes = [*kept, _Scrape(now, totals)]

    def increase(self, seconds: float) -> tuple[Values, float]:
        """Gives the gains over that long, or over as long as it has watched, and how long that is."""
        last = self._scrapes[-1]
        first = next(
            (each for each in reversed(self._scrapes) if last.time - each.time >= seconds), self._scrapes[0]
        )
        gains = {series: total - first.totals.get(series, 0) for series, total in last.totals.items()}
        return gains, last.time - first.time


class _Replica:
    def __init__(self, url: str, clock: Callable[[], float]) -> None:
        self.endpoint = Endpoint("--metrics", url, "http://gateway:9464/metrics")
        self.histories: dict[StreamKey, _History] = {}
        self._path = "" if urlsplit(self.endpoint.url).path else "/metrics"
        self._clock = clock

    def scrape(self, longest: float) -> str | None:
        """Gives what went wrong, if anything. A replica that is gone keeps its counts, but has no gauges."""
        problem, found = None, {}
        try:
            found = self._values(self.endpoint.ask("GET", self._path).decode(errors="replace"))
        except OutageError as error:
            problem = str(error)
        now = self._clock()
        for key in found.keys() | self.histories.keys():
            self.histories.setdefault(key, _History()).add(now, found.get(key, {}), longest)
        return problem

    def _values(self, text: str) -> dict[StreamKey, Values]:
        # Parsing is slow, and most of the lines are of violations, which the dead letters tell better.
        lines = [line for line in text.split("\n") if line.startswith(_WANTED)]
        found: dict[StreamKey, Values] = defaultdict(dict)
        try:
            for family in text_string_to_metric_families("\n".join(lines)):
                for name, labels, value, *_ in family.samples:
                    values, series = found[stream_key(labels)], Series.of(name.removeprefix(PREFIX), labels)
                    values[series] = values.get(series, 0) + value
        except (ValueError, LookupError):
            found.clear()
        if not found:
            raise OutageError(f"{self.endpoint.url}{self._path} has no metrics of a running stream")
        return found


def _combined(histories: Sequence[_History], windows: Collection[timedelta]) -> Reading:
    def increase(seconds: float) -> Increase:
        parts = [history.increase(seconds) for history in histories]
        return Increase(_sum([gains for gains, _ in parts]), max(span for _, span in parts))

    gauges: Values = {}
    for history in histories:
        gauges |= {series: max(value, gauges.get(series, value)) for series, value in history.gauges.items()}
    recent, lifetime = increase(_RECENT_SECONDS), Increase(_sum([each.counters for each in histories]), None)
    reading = Reading(gauges, recent if (recent.seconds or 0) >= 1 else None)
    for window in windows:
        watched = increase(window.total_seconds())
        is_whole = (watched.seconds or 0) >= window.total_seconds()
        reading.windows[window] = [watched] if is_whole else [watched, lifetime]
    return reading


def _sum(parts: Sequence[Values]) -> Values:
    total: Counter[Series] = Counter()
    for part in parts:
        total.update(part)
    return dict(total)
