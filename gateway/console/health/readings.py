"""Holds what the gateway's metrics say of each stream, in one form for a scrape and for Prometheus."""

from __future__ import annotations

import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple, Protocol

from gateway.errors import OutageError
from gateway.registry.http import Http, split_url

PREFIX = "contract_gateway_"
COUNTERS = (
    *(
        f"{scope}{kind}records_total"
        for scope in ("", "event_")
        for kind in ("", "failing_", "replayed_", "backfill_")
    ),
    "guarantee_values_total",
    "event_lag_seconds_bucket",
    "event_lag_seconds_count",
)
GAUGES = ("contract_info", "paused", "reload_failed", "last_landed_timestamp_seconds")
_TIMEOUT = 5.0


class Series(NamedTuple):
    """A series is a metric's name without its prefix, and those of its labels that the console reads."""

    name: str
    mode: str = ""
    event_type: str = ""
    guarantee: str = ""
    segment: str = ""
    result: str = ""
    measure: str = ""
    le: str = ""
    cause: str = ""
    version: str = ""

    @classmethod
    def of(cls, name: str, labels: Mapping[str, str]) -> Series:
        return cls(name, *(labels.get(label, "") for label in cls._fields[1:]))


Values = dict[Series, float]
StreamKey = tuple[str, str]
"""This is a contract's id and a clean topic."""


class Increase(NamedTuple):
    """An increase is what the counters gained in some time."""

    counts: Values
    seconds: float | None
    """This is that time, or None for all the time since the gateway started."""


@dataclass
class Reading:
    """A reading holds the metrics of one stream, over all its replicas."""

    gauges: Values = field(default_factory=dict)
    recent: Increase | None = None
    """This covers the last minutes, for rates. It is None until there are two scrapes."""
    windows: dict[timedelta, list[Increase]] = field(default_factory=dict)
    """This lists what can stand for each window of a guarantee, the best first."""


@dataclass
class Readings:
    streams: dict[StreamKey, Reading] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def of(self, labels: Mapping[str, str]) -> Reading:
        return self.streams.setdefault(stream_key(labels), Reading())


class MetricsSource(Protocol):
    """A source reads the gateway's metrics from somewhere. It is for one thread at a time."""

    poll_seconds: float | None
    """This says how often it must be read even while nobody looks."""

    def read(self, windows: Collection[timedelta]) -> Readings: ...

    def close(self) -> None: ...


class Endpoint:
    """An endpoint is an HTTP server that a flag names. A password in its URL is sent, and never shown."""

    def __init__(self, flag: str, url: str, example: str) -> None:
        self.url, credentials = split_url(url, flag, example)
        self._http = Http(ssl.create_default_context(), _TIMEOUT)
        self._auth = credentials.partition(":")[::2] if credentials else None
        self._http.hide(*(self._auth or ())[1:])

    def ask(self, method: str, path: str, **request: object) -> bytes:
        """Sends a request and gives the answer's body. Raises OutageError."""
        status, body = self._http.exchange(self.url, method, self.url + path, auth=self._auth, **request)
        if status != 200:
            raise OutageError(f"{self.url}{path} answered with the status {status}")
        return body

    def close(self) -> None:
        self._http.close()


def stream_key(labels: Mapping[str, str]) -> StreamKey:
    return labels.get("contract", ""), labels.get("topic", "")
