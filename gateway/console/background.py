"""Runs work beside the pages, so that a page can stop waiting for it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Lock, Thread
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class Task(Generic[_Result]):
    """A task runs a function on request, one run at a time. Those who ask during a run share the next."""

    def __init__(self, name: str, work: Callable[[], _Result]) -> None:
        self.latest: Future[_Result] | None = None
        """This is the last run that has ended."""
        self._latest_at = 0.0
        self._name, self._work = name, work
        self._lock = Lock()
        self._next: Future[_Result] | None = None
        self._thread: Thread | None = None

    def run(self) -> Future[_Result]:
        """Gives a run that starts no earlier than now."""
        with self._lock:
            self._next = self._next or Future()
            if self._thread is None:
                # An executor's thread would hold up the exit for as long as Kafka does not answer.
                self._thread = Thread(target=self._loop, name=self._name, daemon=True)
                self._thread.start()
            return self._next

    def newest(
        self, run: Future[_Result], deadline: float, max_age: float = math.inf
    ) -> Future[_Result] | None:
        """Gives that run if it ends before the monotonic clock reaches `deadline`.

        Otherwise it gives the latest, unless that ended over `max_age` seconds ago.
        """
        if ends_by(run, deadline):
            return run
        return self.latest if time.monotonic() - self._latest_at <= max_age else None

    def join(self, deadline: float) -> None:
        if thread := self._thread:
            thread.join(max(0, deadline - time.monotonic()))

    def _loop(self) -> None:
        while True:
            with self._lock:
                run, self._next = self._next, None
                if run is None:
                    self._thread = None
                    return
            try:
                run.set_result(self._work())
            except Exception as error:
                run.set_exception(error)
            self.latest, self._latest_at = run, time.monotonic()


def ends_by(run: Future[_Result], deadline: float) -> bool:
    return bool(wait([run], max(0, deadline - time.monotonic())).done)
