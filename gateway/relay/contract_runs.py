"""One contract file's life in a process: it starts or fails to, is reloaded, and stops."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread

from gateway.contract.loading import load_contracts, refuse, shared_topics
from gateway.contract.model import Contract
from gateway.errors import ContractError, GatewayError
from gateway.kafka.admin import Admin
from gateway.registry.protocol import Registry
from gateway.relay.batch_validator import BatchValidator
from gateway.relay.capacity import require_room
from gateway.relay.logs import Log
from gateway.relay.options import Options
from gateway.relay.preflight import STARTING_AT_ONCE, ContractPlan, check_contract, plan_streams, subjects_of
from gateway.relay.reloading import changed_validators, refuse_new_identity
from gateway.relay.revisions import Revision, RevisionWatch, digest_of
from gateway.relay.scheduling import Scheduler
from gateway.relay.semaphore import FairSemaphore
from gateway.relay.series import PREFIX, Family, series_name
from gateway.relay.stream import StreamRelay, StreamStoppedError
from gateway.wording import printable, quoted

_RETRY_SECONDS = 15
# Long enough that a process which is only short of CPU does not start ever more contracts at once.
_START_STALL_SECONDS = 3


@dataclass
class Process:
    """The things that the contracts of one process share."""

    options: Options
    admin: Admin
    registry: Registry | None
    scheduler: Scheduler
    on_crash: Callable[[BaseException], None]
    runs: dict[Path, ContractRun] = field(default_factory=dict)
    """It is replaced whole, so any thread may read it."""
    starting: FairSemaphore = field(
        default_factory=lambda: FairSemaphore(STARTING_AT_ONCE, _START_STALL_SECONDS)
    )

    @property
    def relays(self) -> list[StreamRelay]:
        return [relay for run in self.runs.values() for relay in run.threads]


class ContractRun:
    def __init__(self, path: Path, process: Process, *, ours: bool) -> None:
        """Makes the run of a contract file.

        One that is not `ours` runs in another process. Here it only keeps its topics taken.
        """
        self.path = path
        self.ours = ours
        self.contract: Contract | None = None
        self.threads: dict[StreamRelay, Thread] = {}
        self.started = False
        self.start_error: GatewayError | None = None
        self.stream_errors: list[GatewayError] = []
        self.stopping = False
        self._process = process
        self._validators: dict[str, BatchValidator] = {}
        self._lock = Lock()
        self._job: Thread | None = None
        self._watch = RevisionWatch({})
        self._due: float | None = 0.0
        self._problem: str | None = None
        self._start_failures = 0
        self._tried = False

    @property
    def untried(self) -> bool:
        return not self._tried

    @property
    def alive(self) -> bool:
        return any(map(Thread.is_alive, self.threads.values()))

    def launch(self, plan: ContractPlan) -> None:
        """Starts the streams of a contract that has passed its checks."""
        process, relays = self._process, []
        for each in plan.streams if self.ours else ():
            subjects = subjects_of(each.contract, each.stream, process.registry, process.options)
            validator = BatchValidator(each.contract, each.stream, subjects, process.options)
            relays.append(StreamRelay(each, validator, process.options, process.admin, process.scheduler))
        self._validators = {relay.plan.stream.topic: relay.validator for relay in relays}
        threads = {relay: Thread(target=self._run, args=(relay,), daemon=True) for relay in relays}
        with self._lock:
            if not self.stopping:
                for thread in threads.values():
                    thread.start()
                self.threads = threads
        self.contract, self.started, self.start_error = plan.contract, self.ours, None
        self._watch, self._due, self._problem = RevisionWatch(plan.revision), None, None
        self._tried = True

    def stop(self) -> None:
        with self._lock:
            self.stopping = True
        for relay in self.threads:
            relay.stop()

    def look(self) -> None:
        """Moves the run on, about once a second.

        What may block on the broker or registry goes to another thread.
        """
        if self.stopping or (self._job and self._job.is_alive()):
            return
        if self._watch.look():
            if self._watch.differs:
                self._due = 0.0
            elif self.started:
                self._due = None
                self._report_reload(None)
        if self._due is None or time.monotonic() < self._due or not (self._watch.at_rest or self.untried):
            return
        revision = {self.path: digest_of(self.path)}
        # Read here and not in the thread, so that of two files with one topic the same one always wins.
        if contract := self._attempt(self._load, revision):
            work = partial(self._reload if self.started else self._start, contract, revision)
            self._job = Thread(target=self._attempt_in_turn, args=(work, revision), daemon=True)
            self._job.start()

    def collect(self) -> Iterator[Family]:
        for relay in self.threads:
            yield from relay.metrics.collect()
        if self._start_failures:
            labels = {"file": printable(str(self.path))}
            for name, kind, about, value in (
                ("start_failed", "gauge", "1 while a contract cannot start.", self.start_error is not None),
                ("start_failures_total", "counter", "Tries to start it that failed.", self._start_failures),
            ):
                yield Family(PREFIX + name, kind, about, {series_name(PREFIX + name, labels): value})

    def _load(self) -> Contract:
        options = self._process.options
        if not self.started:
            self.contract = None
        [contract] = load_contracts([self.path], options.limits, options.mode)
        if self.contract is not None:
            refuse_new_identity(self.contract, contract)
            return contract
        servers = {server.name: server.bootstrap_servers for server in contract.servers}
        if options.server and servers.get(options.server) != options.kafka.bootstrap_servers:
            message = (
                f"it has no server {quoted(options.server)} at {options.kafka.bootstrap_servers} (--server)"
            )
            raise ContractError(message, contract.place_of("servers"))
        others = [run.contract for run in self._process.runs.values() if run.contract]
        refuse(list(shared_topics([*others, contract])))
        self.contract = contract
        return contract

    def _start(self, contract: Contract, revision: Revision) -> None:
        process = self._process
        if not self.ours:
            return self.launch(ContractPlan(contract, revision, ()))
        check_contract(contract, revision, process.options)
        require_room(len(process.relays) + len(contract.streams), process.admin.cluster.brokers)
        subjects = [
            subjects_of(contract, each, process.registry, process.options) for each in contract.streams
        ]
        planned = plan_streams([contract], subjects, process.admin, process.options)
        return self.launch(ContractPlan(contract, revision, planned[contract.path]))

    def _reload(self, contract: Contract, revision: Revision) -> None:
        process = self._process
        check_contract(contract, revision, process.options)
        self._validators = changed_validators(
            contract, self._validators, process.admin, process.registry, process.options
        )
        for relay in self.threads:
            relay.reload(self._validators[relay.plan.stream.topic])
        self.contract, self._watch, self._due = contract, RevisionWatch(revision), None
        self._report_reload(None)

    def _attempt_in_turn(self, work: Callable[[], None], revision: Revision) -> None:
        ticket = Event()
        try:
            while not self._process.starting.wait(ticket, urgent=self.started) and not self.stopping:
                pass
            if not self.stopping:
                self._attempt(work, revision)
        finally:
            self._process.starting.leave(ticket)

    def _attempt(self, work: Callable[[], Contract | None], revision: Revision) -> Contract | None:
        try:
            return work()
        except Exception as error:
            # Even a bug of ours in reading one contract is no reason to stop enforcing the others.
            problem = error if isinstance(error, GatewayError) else GatewayError(repr(error))
        self._due = time.monotonic() + _RETRY_SECONDS
        if self.started:
            self._report_reload(str(problem))
        else:
            self._watch = RevisionWatch(revision)
            self._report_start(problem)
        return None

    def _report_start(self, error: GatewayError) -> None:
        self.start_error, self._tried = error.with_traceback(None), True
        if self.ours:
            self._start_failures += 1
            if self._problem != str(error):
                self._problem = str(error)
                message = f"{self.path} cannot start: {error}; it is tried again every {_RETRY_SECONDS} s"
                Log().error("start_failed", message, file=str(self.path))

    def _report_reload(self, problem: str | None) -> None:
        if problem == self._problem or self.contract is None:
            return
        self._problem = problem
        if problem:
            message = f"{problem} (version {self.contract.version} stays in force)"
            Log({"contract": self.contract.id}).error("reload_failed", message)
        for relay in self.threads:
            relay.metrics.show_reload_failed(problem is not None)

    def _run(self, relay: StreamRelay) -> None:
        try:
            relay.run()
            relay.log.info("stopped", "stopped", **relay.metrics.totals)
        except StreamStoppedError as error:
            self.stream_errors.append(error)
        except BaseException as error:
            # Another exception's text could quote a record.
            what = str(error) if isinstance(error, GatewayError) else f"unexpected {type(error).__name__}"
            relay.log.error("failed", f"{what}; its batch was not committed")
            self._process.on_crash(error)
