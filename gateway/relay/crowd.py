"""Shares one process among many streams: those with a backlog take turns, and idle ones sleep.

Each stream keeps its own consumer, and so its place in its group. A dozing one stops fetching and closes
its producer, and the lookout wakes it. One that is behind fetches only during its turn, which bounds the
memory that records take however many streams have a backlog.
"""

from __future__ import annotations

import math
import random
import time
from collections.abc import Mapping
from threading import Event

from gateway.kafka.lookout import Lookout
from gateway.kafka.settings import KafkaSettings
from gateway.relay.turns import Turns

READING_AT_ONCE = 16
_TURN_SECONDS = 3.0
_FIRST_FETCH_SECONDS = 0.5
_IDLE_SECONDS = 10.0
_POLL_SECONDS = 2.0
_WOKEN_SECONDS = 2.0
_LONGEST_DOZE_SECONDS = 600


class Crowd:
    def __init__(self, settings: KafkaSettings, size: int) -> None:
        self.size = size
        """How many streams the process has, or is about to have."""
        self.turns = Turns(READING_AT_ONCE)
        self.lookout = Lookout(settings)

    @property
    def dense(self) -> bool:
        """Tells whether streams must take turns.

        A few can all keep their clients, which spares them the time that waking takes.
        """
        return self.size > READING_AT_ONCE

    @property
    def share(self) -> float:
        """Scales a stream's buffers, so that all that read at once buffer about as much as two would."""
        return min(1, max(1 / 16, 2 / max(1, self.size)))


class Seat:
    """One stream's place in the crowd. Only `alarm` is for other threads."""

    def __init__(self, crowd: Crowd) -> None:
        self.alarm = Event()
        """Wakes the stream if it dozes."""
        self.dozing = False
        self._crowd = crowd
        self._ticket = Event()
        self._needs_turn, self._urgent = True, False
        self._turn_began: float | None = None
        self._busy_at = -math.inf
        self._wake_at = 0.0

    @property
    def crowded(self) -> bool:
        return self._crowd.dense

    @property
    def drowsy(self) -> bool:
        return time.monotonic() - self._busy_at > _IDLE_SECONDS

    def may_read(self) -> bool:
        """Waits a second at most."""
        if not self._needs_turn:
            return True
        if not self._crowd.dense:
            self.step_back(needs_turn=False)
            return True
        if not self._crowd.turns.wait(self._ticket, urgent=self._urgent):
            return False
        self._turn_began = self._turn_began or time.monotonic()
        return True

    def has_read(self, *, anything: bool, behind: bool) -> bool:
        """Tells whether it may go on. If not, it must stop fetching until `may_read`."""
        now = time.monotonic()
        if anything:
            self._busy_at = now
        held = now - (self._turn_began or now)
        if not behind:
            if self._turn_began and self._crowd.turns.contested and anything:
                self._busy_at = -math.inf  # Others need the memory that its producer takes.
            if anything or held > _FIRST_FETCH_SECONDS:
                self.step_back(needs_turn=False)
        elif self._crowd.turns.contested and (self._turn_began is None or held > _TURN_SECONDS):
            self.step_back(needs_turn=True)
            return False
        else:
            self._needs_turn = True
        return True

    def step_back(self, *, needs_turn: bool = True) -> None:
        if self._needs_turn:
            self._crowd.turns.leave(self._ticket)
        self._needs_turn, self._urgent, self._turn_began = needs_turn, False, None

    def doze(self, topic: str, positions: Mapping[int, int]) -> None:
        self.step_back()
        self.dozing = True
        # In case the lookout misses something. At random, so that they do not all wake at once.
        self._wake_at = time.monotonic() + _LONGEST_DOZE_SECONDS * random.uniform(0.5, 1)
        if positions:
            self._crowd.lookout.watch(topic, positions, self.alarm)

    def is_woken(self) -> bool:
        """Waits two seconds at most, after which the stream must answer its group."""
        return self.alarm.wait(_POLL_SECONDS) or time.monotonic() > self._wake_at

    def wake(self) -> None:
        self.alarm.clear()
        self.dozing, self._urgent = False, True
        # Long enough to fetch whatever it was woken for.
        self._busy_at = time.monotonic() - _IDLE_SECONDS + _WOKEN_SECONDS
