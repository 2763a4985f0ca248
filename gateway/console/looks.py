"""Asks for the health and the letters of some streams together, and waits only so long."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.console.health.summary import Health
from gateway.console.index import Snapshot
from gateway.console.site import Site
from gateway.console.streams import Entry
from gateway.errors import GatewayError

# Times the site's patience. Slow letters are normal, but to call Kafka down needs more proof.
_PROBE_PATIENCE = 2.5


@dataclass
class Look:
    health: Health
    snapshot: Snapshot | None = None
    """This is None where there is an error, or the letters are still being read for the first time."""
    error: GatewayError | None = None
    is_behind: bool = False
    """This is true while the newest letters are still being read."""


def look_at(site: Site, entries: Sequence[Entry]) -> list[Look]:
    monitor, deadline = site.monitor, time.monotonic() + site.patience
    metrics = monitor.ask_metrics()
    try:
        site.connection.require(_PROBE_PATIENCE * site.patience)
    except GatewayError as error:
        readings = metrics(deadline)
        return [Look(monitor.health(e.contract, e.stream, None, readings), error=error) for e in entries]
    deadline = time.monotonic() + site.patience
    asked = [(entry, monitor.ask_group(entry.stream), entry.catch_up.run()) for entry in entries]
    readings, looks = metrics(deadline), []
    for entry, group, run in asked:
        look = Look(monitor.health(entry.contract, entry.stream, group(deadline), readings))
        ended = entry.catch_up.newest(run, deadline)
        look.is_behind = ended is not run
        try:
            look.snapshot = ended.result() if ended else None
        except GatewayError as error:
            look.error = error
        looks.append(look)
    return looks
