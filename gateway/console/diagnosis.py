"""Runs `dlq why` and `dlq suggest` for a rule's page, and keeps their answers for the next look."""

from __future__ import annotations

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from threading import Lock, Semaphore

from gateway.console.background import Task, ends_by
from gateway.errors import GatewayError
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.fixes.suggesting import Suggestions, suggest
from gateway.triage.letters import Selection
from gateway.triage.views import Viewer
from gateway.triage.why import Why, why

_KEPT = 32
_KEPT_SECONDS, _RETRY_SECONDS = 600, 30
# A page that waits for a diagnosis asks again every second.
_ABANDONED_SECONDS = 10


@dataclass
class Diagnosis:
    """A diagnosis holds what has been found so far.

    A part is None until it is known, or the reason why not.
    """

    why: Why | str | None = None
    suggestions: Suggestions | str | None = None

    @property
    def is_pending(self) -> bool:
        return self.why is None or self.suggestions is None


class _CachedDiagnosis:
    def __init__(self, work: Callable[[_CachedDiagnosis], None], deadline: float) -> None:
        self.diagnosis, self.expires, self.awaited_until = Diagnosis(), float("inf"), deadline
        self.run = Task("console-diagnosis", partial(work, self)).run()


class Diagnoses:
    """Makes and caches diagnoses, one at a time, since each samples Kafka for some seconds."""

    def __init__(self, *, reveal: bool) -> None:
        self._reveal = reveal
        self._cases: OrderedDict[Hashable, _CachedDiagnosis] = OrderedDict()
        self._lock, self._turn = Lock(), Semaphore()

    def of(
        self, key: Hashable, source: Callable[[], DeadLetters], selection: Selection, deadline: float
    ) -> Diagnosis:
        """Waits until `deadline` at most. `key` must change whenever the answer can."""
        with self._lock:
            if key not in self._cases or self._cases[key].expires < time.monotonic():
                self._cases[key] = _CachedDiagnosis(partial(self._work, source, selection), deadline)
            self._cases.move_to_end(key)
            case = self._cases[key]
            case.awaited_until = deadline
            if len(self._cases) > _KEPT:
                self._cases.popitem(last=False)
        if ends_by(case.run, deadline):
            case.run.result()
        return Diagnosis(case.diagnosis.why, case.diagnosis.suggestions)

    def _work(
        self, open_source: Callable[[], DeadLetters], selection: Selection, case: _CachedDiagnosis
    ) -> None:
        with self._turn:
            if time.monotonic() > case.awaited_until + _ABANDONED_SECONDS:
                case.expires = 0
                return
            source, found = open_source(), case.diagnosis
            viewer = Viewer(source.decoder, reveal=self._reveal)
            try:
                found.why = why(source, selection, viewer)
                found.suggestions = suggest(source, selection, viewer, sample=True)
            except GatewayError as error:
                found.why, found.suggestions = found.why or str(error), str(error)
            finally:
                is_whole = isinstance(found.suggestions, Suggestions) and not source.decoder.outage
                case.expires = time.monotonic() + (_KEPT_SECONDS if is_whole else _RETRY_SECONDS)
