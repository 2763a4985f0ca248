"""Runs several processes in the same groups, behind one set of endpoints."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from threading import Event, Lock, Thread
from typing import Any

from gateway.errors import GatewayError, UsageError
from gateway.kafka.settings import KafkaSettings
from gateway.relay.exposition import Health
from gateway.relay.logs import Log, LogStyle
from gateway.relay.preflight import Plan
from gateway.relay.series import Family, merged
from gateway.relay.service import DRAIN_SECONDS, STUCK_SECONDS, Service

_ANSWER_SECONDS = 2
_SIGNAL_SECONDS = 0.2
_TOLD_TO_STOP = 128 + signal.SIGTERM


class Workers:
    """One that dies takes the rest down: whatever restarts the gateway knows best how to back off."""

    def __init__(self, plan: Plan, number: int, log_style: LogStyle) -> None:
        """Plans the workers.

        Each stream runs in `number` processes. Where one cannot hold all streams, there are more.
        """
        shares = [_share(plan, index, number) for index in range(number * plan.shards)]
        self._workers = [_Worker(share, index, log_style) for index, share in enumerate(shares)]
        self._stopping = False

    def run(self, told_to_stop: Callable[[], bool]) -> None:
        try:
            for worker in self._workers:
                worker.start()
            while not told_to_stop() and any(worker.process.is_alive() for worker in self._workers):
                if self._failed():
                    break
                time.sleep(0.05)
            # A signal to the whole process group may reach a worker first.
            time.sleep(_SIGNAL_SECONDS if self._failed() else 0)
            failed = None if told_to_stop() else self._failed()
        finally:
            self._stop()
        # One that was still starting has no handler yet, and ends by our signal.
        if failed := failed or self._failed(harmless=(-signal.SIGTERM, _TOLD_TO_STOP)):
            status = failed.process.exitcode or 0
            how = f"was killed by signal {-status}" if status < 0 else f"failed with status {status}"
            how = "was told to stop" if status == _TOLD_TO_STOP else how
            kind = UsageError if status == UsageError.exit_status else GatewayError
            raise kind(f"worker {failed.index} {how}, so the others were stopped")

    def collect(self) -> list[Family]:
        return merged(family for worker in self._workers for family in worker.ask("collect") or ())

    def health(self) -> Health:
        stuck, unready = [], ["stopping"] if self._stopping else []
        for worker in self._workers:
            health = worker.ask("health") or Health(unready=("starting",))
            stuck += [f"worker {worker.index}: {problem}" for problem in health.stuck]
            unready += [f"worker {worker.index}: {problem}" for problem in health.unready]
            if (
                worker.process.exitcode not in (None, 0, _TOLD_TO_STOP)
                or worker.silent_seconds > STUCK_SECONDS
            ):
                stuck.append(f"worker {worker.index}: it does not answer")
        return Health(tuple(stuck), tuple(unready))

    def _failed(self, harmless: tuple[int, ...] = ()) -> _Worker | None:
        return next((w for w in self._workers if w.process.exitcode not in (None, 0, *harmless)), None)

    def _stop(self) -> None:
        self._stopping = True
        running = [worker.process for worker in self._workers if worker.process.is_alive()]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + DRAIN_SECONDS + 2
        for process in running:
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()


class _Worker:
    def __init__(self, plan: Plan, index: int, log_style: LogStyle) -> None:
        # Not forked: the Kafka client's threads would not come along.
        context = multiprocessing.get_context("spawn")
        self.index = index
        self._pipe, self._far_end = context.Pipe()
        self.process = context.Process(target=_work, args=(plan, index, log_style, self._far_end))
        self._lock = Lock()
        self._answers: dict[str, Any] = {}
        self._asked_at: float | None = None
        """Set while a question is unanswered. There is never a second, so the pipe cannot fill."""

    @property
    def silent_seconds(self) -> float:
        asked_at = self._asked_at
        return 0 if asked_at is None else time.monotonic() - asked_at

    def start(self) -> None:
        self.process.start()
        self._far_end.close()
        Log().info("worker_started", f"started worker {self.index}", pid=self.process.pid)

    def ask(self, question: str) -> Any:
        """Gives the worker's answer, or else its last one, so that a sum of counters never dips."""
        with self._lock:
            try:
                if self._asked_at is None or self._receive(0):
                    self._asked_at = time.monotonic()
                    self._pipe.send(question)
                    self._receive(_ANSWER_SECONDS)
            except (OSError, EOFError):
                self._asked_at = None
            return self._answers.get(question)

    def _receive(self, timeout: float) -> bool:
        if self._pipe.poll(timeout):
            question, answer = self._pipe.recv()
            self._answers[question], self._asked_at = answer, None
        return self._asked_at is None


def _share(plan: Plan, index: int, number: int) -> Plan:
    properties = dict(plan.options.kafka.properties)
    if "group.instance.id" in properties:
        properties["group.instance.id"] += f"-{index % number}"
    state_bytes = plan.options.state_bytes // (number * plan.shards)
    options = replace(plan.options, kafka=KafkaSettings(properties), state_bytes=state_bytes)
    return replace(plan, options=options, shard=index // number)


def _work(plan: Plan, index: int, log_style: LogStyle, pipe: Connection) -> None:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with log_style.installed(index):
        try:
            service = Service(plan)
            Thread(target=_answer, args=(service, pipe, stop), daemon=True).start()
            service.run(stop.is_set)
        except GatewayError as error:
            Log().error("worker_failed", str(error))
            sys.exit(error.exit_status)
        except Exception as error:
            Log().error(
                "worker_failed", f"unexpected {type(error).__name__}; one worker and --debug show where"
            )
            sys.exit(1)
    sys.exit(_TOLD_TO_STOP if stop.is_set() else 0)


def _answer(service: Service, pipe: Connection, stop: Event) -> None:
    """Answers the parent's questions.

    The pipe closes when the parent dies, even by kill -9, and then no worker lingers.
    """
    with suppress(OSError, EOFError):
        while True:
            question = pipe.recv()
            pipe.send((question, service.collect() if question == "collect" else service.health()))
    stop.set()
