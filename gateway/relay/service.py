"""All the streams of one process."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from prometheus_client import Metric

from gateway.errors import GatewayError
from gateway.kafka.admin import Admin
from gateway.registry.factory import connect
from gateway.relay.exposition import Health, merged
from gateway.relay.judge import Judge
from gateway.relay.preflight import Plan
from gateway.relay.reloading import ContractWatch
from gateway.relay.stream import StreamRelay, StreamStoppedError
from gateway.validation.keyed.rules import needs_memory

DRAIN_SECONDS = 20
STUCK_SECONDS = 180
"""Longer than any wait for the broker or registry, so that only a loop that hangs fails /healthz."""
_LEAST_SHARE = 1 / 16
_RELOAD_SECONDS = 1
_RETENTION_SECONDS = 60


class Service:
    def __init__(self, plan: Plan) -> None:
        options = self._options = plan.options
        registry = connect(options.registry) if options.registry else None
        self._stop = Event()
        self._failures: list[BaseException] = []
        # Many streams together buffer about as much as two would.
        share = min(1, max(_LEAST_SHARE, 2 / len(plan.streams)))
        self._relays = [
            StreamRelay(
                each, Judge(each.contract, each.stream, registry, options), options, self._stop, share
            )
            for each in plan.streams
        ]
        self._threads = [Thread(target=self._run_relay, args=(relay,), daemon=True) for relay in self._relays]
        self._watches = [
            ContractWatch(contract, revision, self._relays_of(contract.path), registry, options)
            for contract, revision in plan.revisions
        ]

    def run(self, told_to_stop: Callable[[], bool]) -> None:
        """Until told to stop, or until no stream is left. A bug in one stream stops them all."""
        # A batch makes thousands of tuples and frees them itself. Collecting among them finds nothing.
        gc.freeze()
        gc.set_threshold(100_000)
        self._share_state_memory()
        watchers = [Thread(target=job, daemon=True) for job in (self._watch_contracts, self._watch_retention)]
        for thread in (*self._threads, *watchers):
            thread.start()
        while not (told_to_stop() or self._stop.is_set()) and any(map(Thread.is_alive, self._threads)):
            time.sleep(0.05)
        self._stop.set()
        deadline = time.monotonic() + DRAIN_SECONDS
        for relay, thread in zip(self._relays, self._threads, strict=True):
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                relay.log.warning(
                    "drain_cut_short", "Kafka does not answer; an open batch will be read again"
                )
        if self._failures:
            raise self._failures[0]

    def collect(self) -> list[Metric]:
        return merged(family for relay in self._relays for family in relay.metrics.collect())

    def health(self) -> Health:
        stuck, unready = [], ["stopping"] if self._stop.is_set() else []
        for relay, thread in zip(self._relays, self._threads, strict=True):
            topic, running = relay.plan.stream.topic, thread.is_alive()
            if running and time.monotonic() - relay.heartbeat > STUCK_SECONDS:
                stuck.append(f"{topic}: its loop has not turned for {STUCK_SECONDS} s")
            if not relay.joined and (running or thread.ident is None):
                unready.append(f"{topic}: it has not joined its group yet")
        return Health(tuple(stuck), tuple(unready))

    def _relays_of(self, path: Path) -> list[StreamRelay]:
        return [relay for relay in self._relays if relay.plan.contract.path == path]

    def _run_relay(self, relay: StreamRelay) -> None:
        try:
            relay.run()
            relay.log.info("stopped", "stopped", **relay.metrics.totals)
        except StreamStoppedError as error:
            self._failures.append(error)
        except BaseException as error:
            self._failures.insert(0, error)
            self._stop.set()
            # Another exception's text could quote a record.
            what = str(error) if isinstance(error, GatewayError) else f"unexpected {type(error).__name__}"
            relay.log.error("failed", f"{what}; its batch was not committed")

    def _watch_contracts(self) -> None:
        while not self._stop.wait(_RELOAD_SECONDS):
            for watch in self._watches:
                watch.look()
            self._share_state_memory()

    def _watch_retention(self) -> None:
        """For the alert that compares it with the contract's promise, and ends once the topic is mended."""
        wait = 0
        while not self._stop.wait(wait):
            wait = _RETENTION_SECONDS
            promising = [r for r in self._relays if r.judge.contract.retention and r.judge.contract.servers]
            if promising:
                with suppress(GatewayError):
                    admin = Admin(self._options.kafka)
                    for relay in promising:
                        if config := admin.config(relay.plan.stream.topic):
                            relay.metrics.show_retention(config.retention_ms)

    def _share_state_memory(self) -> None:
        """Equally, since one thread cannot safely take keys from another's partitions."""
        keyed = sum(needs_memory(relay.judge.stream) for relay in self._relays)
        for relay in self._relays:
            relay.budget.max_bytes = self._options.state_bytes // max(1, keyed)
