"""Runs all the streams of one process."""

from __future__ import annotations

import math
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from gateway.errors import GatewayError
from gateway.kafka.admin import Admin
from gateway.keys.definitions import needs_key_state
from gateway.registry.factory import connect
from gateway.relay.contract_runs import ContractRun, Process
from gateway.relay.exposition import Health
from gateway.relay.folder import ContractFolders
from gateway.relay.logs import Log
from gateway.relay.memory import tune_memory
from gateway.relay.preflight import Plan
from gateway.relay.scheduling import Scheduler
from gateway.relay.series import PREFIX, Family, merged, series_name

DRAIN_SECONDS = 20
STUCK_SECONDS = 180
"""Longer than any wait for the broker or registry, so that only a loop that hangs fails /healthz."""
_RELOAD_SECONDS = 1
_TOPICS_SECONDS = 15
_RETENTION_SECONDS = 60
_REMOVED_SECONDS = 600


class Service:
    def __init__(self, plan: Plan) -> None:
        options = plan.options
        self._plan = plan
        self._stop = Event()
        self._crashes: list[BaseException] = []
        self._process = Process(
            options,
            Admin(options.kafka, plan.cluster),
            connect(options.registry) if options.registry else None,
            Scheduler(options.kafka, math.ceil(plan.streams / plan.shards)),
            self._crash,
        )
        self._process.runs = {file: self._new_run(file) for file in plan.files}
        self._folders = ContractFolders([] if options.exit_at_end else plan.paths, plan.files)
        self._arrived: list[Path] = []
        self._removed: dict[tuple[str, str], float] = {}
        """Until when each such stream is shown, so that its absence raises no alert."""
        self._was_ready = False

    def run(self, told_to_stop: Callable[[], bool]) -> None:
        """Runs until told to stop, or until no stream can go on. A bug in one stream stops them all."""
        tune_memory(keep_freed=not self._process.scheduler.takes_turns)
        try:
            for file, checked in self._plan.checked.items():
                self._process.runs[file].launch(checked)
            self._share_out()
            for job, seconds in (
                (self._watch_contracts, _RELOAD_SECONDS),
                (self._watch_topics, _TOPICS_SECONDS),
                (self._watch_retention, _RETENTION_SECONDS),
            ):
                Thread(target=self._repeat, args=(job, seconds), daemon=True).start()
            while not (told_to_stop() or self._stop.is_set() or self._is_over()):
                time.sleep(0.05)
        finally:
            self._drain()
        runs = self._process.runs.values()
        failures = [*self._crashes, *(error for run in runs for error in run.stream_errors)]
        if self._plan.options.exit_at_end:
            failures += [run.start_error for run in runs if run.ours and run.start_error]
        if failures:
            raise failures[0]

    def collect(self) -> list[Family]:
        families = [family for run in self._process.runs.values() for family in run.collect()]
        if removed := self._removed:
            about = "1 for a while after the stream's contract was taken out of its folder."
            name = f"{PREFIX}removed"
            series = {series_name(name, {"contract": of, "topic": topic}): 1.0 for of, topic in removed}
            families.append(Family(name, "gauge", about, series))
        return merged(families)

    def health(self) -> Health:
        runs = [run for run in self._process.runs.values() if run.ours]
        stuck, starting = [], [f"{run.path}: it is being checked" for run in runs if run.untried]
        for relay, thread in (pair for run in runs for pair in run.threads.items()):
            topic, running = relay.plan.stream.topic, thread.is_alive()
            if running and time.monotonic() - relay.heartbeat > STUCK_SECONDS:
                stuck.append(f"{topic}: its loop has not turned for {STUCK_SECONDS} s")
            if running and not relay.joined:
                starting.append(f"{topic}: it has not joined its group yet")
        if runs and all(run.start_error for run in runs):
            starting.append("no contract could start")
        # A contract that comes later must not take the others out of service while it starts.
        self._was_ready |= not starting
        unready = ["stopping"] * self._stop.is_set() + ([] if self._was_ready else starting)
        return Health(tuple(stuck), tuple(unready))

    def _new_run(self, file: Path) -> ContractRun:
        shard = zlib.crc32(os.fsencode(file)) % self._plan.shards
        return ContractRun(file, self._process, ours=shard == self._plan.shard)

    def _crash(self, error: BaseException) -> None:
        self._crashes.append(error)
        self._stop.set()

    def _is_over(self) -> bool:
        """Tells whether all streams have had to stop.

        An emptied folder is not the end, since a file may come.
        """
        runs = [run for run in self._process.runs.values() if run.ours]
        if any(run.untried or run.alive for run in runs):
            return False
        waiting = any(run.start_error for run in runs)
        return self._plan.options.exit_at_end or (any(run.stream_errors for run in runs) and not waiting)

    def _drain(self) -> None:
        self._stop.set()
        runs, deadline = self._process.runs.values(), time.monotonic() + DRAIN_SECONDS
        for run in runs:
            run.stop()
        for relay, thread in (pair for run in runs for pair in run.threads.items()):
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                relay.log.warning(
                    "drain_cut_short", "Kafka does not answer; an open batch will be read again"
                )
        self._process.scheduler.idle_watcher.close()

    def _repeat(self, job: Callable[[], None], seconds: float) -> None:
        try:
            while not self._stop.is_set():
                job()
                self._stop.wait(seconds)
        except Exception as error:
            self._crash(error)

    def _watch_contracts(self) -> None:
        come, gone = self._folders.look()
        self._arrived = [file for file in self._arrived if file not in gone] + come
        runs = dict(self._process.runs)
        now = time.monotonic()
        self._removed = {labels: until for labels, until in self._removed.items() if until > now}
        for file in filter(runs.__contains__, gone):
            runs[file].stop()
            streams = [(each.plan.contract.id, each.plan.stream.topic) for each in runs[file].threads]
            self._removed = self._removed | dict.fromkeys(streams, now + _REMOVED_SECONDS)
            if runs[file].ours:
                Log().info("contract_removed", f"{file} is gone, so its streams stop", file=str(file))
        runs = {file: run for file, run in runs.items() if run.alive or not run.stopping}
        # A file that was renamed must not meet its own topics, still taken under the old name.
        if not any(run.stopping for run in runs.values()):
            runs |= {file: self._new_run(file) for file in self._arrived}
            self._arrived = []
        if not self._stop.is_set():
            self._process.runs = runs
            self._share_out()
            for run in runs.values():
                run.look()

    def _watch_topics(self) -> None:
        """Wakes each sleeping stream that has a topic which is no longer the one it knows."""
        known = {relay: relay.loss_detector.ids for relay in self._process.relays if relay.schedule.asleep}
        with suppress(GatewayError):
            found = self._process.admin.topic_ids({topic for ids in known.values() for topic in ids})
            for relay, ids in known.items():
                if not ids.items() <= found.items():
                    relay.schedule.alarm.set()

    def _watch_retention(self) -> None:
        """Reads the clean topics' retention, for the alert that compares it with the contract's promise."""
        while any(run.untried for run in self._process.runs.values()) and not self._stop.wait(
            _RELOAD_SECONDS
        ):
            pass
        for relay in self._process.relays:
            promises = relay.validator.contract.retention and relay.validator.contract.servers
            if promises and (config := self._process.admin.config(relay.plan.stream.topic)):
                relay.metrics.show_retention(config.retention_ms)

    def _share_out(self) -> None:
        """Keys get equal shares of memory, since one thread cannot safely take them from another."""
        contracts = [run.contract for run in self._process.runs.values() if run.ours]
        self._process.scheduler.size = sum(len(contract.streams) if contract else 1 for contract in contracts)
        relays = self._process.relays
        keyed = sum(needs_key_state(relay.validator.stream) for relay in relays)
        for relay in relays:
            relay.budget.max_bytes = self._plan.options.state_bytes // max(1, keyed)
