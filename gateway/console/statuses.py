"""Asks for the health and the letters of some streams together, and waits only so long."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.console.health.summary import Health
from gateway.console.index import Snapshot
from gateway.console.site import Site
from gateway.console.streams import ConsoleStream
from gateway.errors import GatewayError

# This multiplies the site's `wait_seconds`. Slow letters are normal, but to call Kafka down needs more proof.
_PROBE_FACTOR = 2.5


@dataclass
class StreamStatus:
    health: Health
    snapshot: Snapshot | None = None
    """This is None where there is an error, or the letters are still being read for the first time."""
    error: GatewayError | None = None
    is_behind: bool = False
    """This is true while the newest letters are still being read."""


def statuses_of(site: Site, entries: Sequence[ConsoleStream]) -> list[StreamStatus]:
    monitor, deadline = site.monitor, time.monotonic() + site.wait_seconds
    metrics = monitor.ask_metrics()
    try:
        site.connection.require(_PROBE_FACTOR * site.wait_seconds)
    except GatewayError as error:
        readings = metrics(deadline)
        return [
            StreamStatus(monitor.health(e.contract, e.stream, None, readings), error=error) for e in entries
        ]
    deadline = time.monotonic() + site.wait_seconds
    asked = [(entry, monitor.ask_group(entry.stream), entry.catch_up.run()) for entry in entries]
    readings, statuses = metrics(deadline), []
    for entry, group, run in asked:
        stream_status = StreamStatus(monitor.health(entry.contract, entry.stream, group(deadline), readings))
        ended = entry.catch_up.newest(run, deadline)
        stream_status.is_behind = ended is not run
        try:
            stream_status.snapshot = ended.result() if ended else None
        except GatewayError as error:
            stream_status.error = error
        statuses.append(stream_status)
    return statuses
