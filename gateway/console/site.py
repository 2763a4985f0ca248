"""Holds the console's streams and settings, and runs the work that goes on while it serves."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Event, Thread

from gateway.authoring.explain import explain_contract
from gateway.console.connection import Connection
from gateway.console.diagnosis import Diagnoses
from gateway.console.health.monitor import Monitor
from gateway.console.health.readings import MetricsSource
from gateway.console.streams import ConsoleStream
from gateway.contract.model import Contract
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.protocol import Registry
from gateway.relay.options import DEFAULT_GROUP_PREFIX
from gateway.triage.decoding import Decoder
from gateway.triage.scan import Cluster

_STOP_SECONDS, _READ_AHEAD_SECONDS = 1, 30


@dataclass(frozen=True)
class Site:
    """A site is all that one console shows. Threads can share it once it is `running`."""

    contracts: Sequence[Contract]
    cluster: Cluster
    registry: Registry | None = None
    limits: Limits = DEFAULT_LIMITS
    reveal: bool = False
    program: str = "gateway"
    """This says how commands that the pages suggest call this installation."""
    metrics: MetricsSource | None = None
    group_prefix: str = DEFAULT_GROUP_PREFIX
    wait_seconds: float = 0.8
    """A page waits this many seconds for fresh answers, before it shows what it has."""
    _stopping: Event = field(default_factory=Event)

    @cached_property
    def connection(self) -> Connection:
        return Connection(self.cluster)

    @cached_property
    def diagnoses(self) -> Diagnoses:
        return Diagnoses(reveal=self.reveal)

    @cached_property
    def monitor(self) -> Monitor:
        streams = [entry.stream for entry in self.entries.values()]
        return Monitor(streams, self.connection, self.group_prefix, self.metrics)

    @cached_property
    def entries(self) -> dict[str, ConsoleStream]:
        """Gives the streams by clean topic. Raises ContractError for a contract that could not be run."""
        entries: dict[str, ConsoleStream] = {}
        for contract in self.contracts:
            terms = explain_contract(contract, self.limits)
            for stream in contract.streams:
                own = [term for term in terms if term.stream in (None, stream.topic)]
                # Only an observer can share a topic, and the letters there are not its own.
                if stream.topic not in entries or stream.mode != "observe":
                    decoder = partial(Decoder, stream, self.registry, self.limits)
                    entries[stream.topic] = ConsoleStream(
                        contract, stream, own, self.connection, decoder, self._stopping
                    )
        return entries

    @contextmanager
    def running(self) -> Iterator[None]:
        """Reads the letters before anyone asks for them, and watches the metrics."""
        tasks = [
            self.connection.probe,
            *self.monitor.tasks,
            *(each.catch_up for each in self.entries.values()),
        ]
        Thread(target=self._read_ahead, name="console-start", daemon=True).start()
        if self.metrics and self.metrics.poll_seconds:
            Thread(
                target=self._poll, args=[self.metrics.poll_seconds], name="console-poll", daemon=True
            ).start()
        try:
            yield
        finally:
            self._stopping.set()
            deadline = time.monotonic() + _STOP_SECONDS
            for task in tasks:
                task.join(deadline)
            if self.metrics:
                self.metrics.close()

    def command(self, entry: ConsoleStream, subcommand: str, *arguments: str) -> str:
        """Gives a `dlq` command with the addresses of broker and registry, and never their credentials."""
        words = ["dlq", subcommand, str(entry.contract.path)]
        words += ["--stream", entry.stream.topic] if len(entry.contract.streams) > 1 else []
        connection = ["-b", self.cluster.settings.bootstrap_servers]
        connection += ["--registry", self.registry.url] if self.registry else []
        return " ".join(filter(None, (self.program, shlex.join(words), *arguments, shlex.join(connection))))

    def _read_ahead(self) -> None:
        while not self._stopping.is_set():
            if self.connection.probe.run().exception() is None:
                for entry in self.entries.values():
                    if not self._stopping.is_set():
                        entry.catch_up.run().exception()
            self._stopping.wait(_READ_AHEAD_SECONDS)

    def _poll(self, seconds: float) -> None:
        while not self._stopping.is_set():
            self.monitor.metrics.run()
            self._stopping.wait(seconds)
