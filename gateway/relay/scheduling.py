"""Shares one process among many streams: those with a backlog take turns, and idle ones sleep.

Each stream keeps its own consumer, and so its place in its group. A sleeping one stops fetching and closes
its producer, and the idle watcher wakes it. One that is behind fetches only during its turn, which bounds the
memory that records take however many streams have a backlog.
"""

from __future__ import annotations

import math
import random
import time
from collections.abc import Mapping
from threading import Event

from gateway.kafka.idle_watcher import IdleWatcher
from gateway.kafka.settings import KafkaSettings
from gateway.relay.semaphore import FairSemaphore

READING_AT_ONCE = 16
_TURN_SECONDS = 3.0
_FIRST_FETCH_SECONDS = 0.5
_IDLE_SECONDS = 10.0
_POLL_SECONDS = 2.0
_WOKEN_SECONDS = 2.0
_LONGEST_SLEEP_SECONDS = 600


class Scheduler:
    def __init__(self, settings: KafkaSettings, size: int) -> None:
        self.size = size
        """How many streams the process has, or is about to have."""
        self.turns = FairSemaphore(READING_AT_ONCE)
        self.idle_watcher = IdleWatcher(settings)

    @property
    def takes_turns(self) -> bool:
        """Tells whether streams must take turns.

        A few can all keep their clients, which spares them the time that waking takes.
        """
        return self.size > READING_AT_ONCE

    @property
    def share(self) -> float:
        """Scales a stream's buffers, so that all that read at once buffer about as much as two would."""
        return min(1, max(1 / 16, 2 / max(1, self.size)))


class StreamSchedule:
    """One stream's place in the schedule. Only `alarm` is for other threads."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.alarm = Event()
        """Wakes the stream if it sleeps."""
        self.asleep = False
        self._scheduler = scheduler
        self._ticket = Event()
        self._needs_turn, self._urgent = True, False
        self._turn_began: float | None = None
        self._busy_at = -math.inf
        self._wake_at = 0.0

    @property
    def takes_turns(self) -> bool:
        return self._scheduler.takes_turns

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self._busy_at > _IDLE_SECONDS

    def may_read(self) -> bool:
        """Waits a second at most."""
        if not self._needs_turn:
            return True
        if not self._scheduler.takes_turns:
            self.yield_turn(needs_turn=False)
            return True
        if not self._scheduler.turns.wait(self._ticket, urgent=self._urgent):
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
            if self._turn_began and self._scheduler.turns.contested and anything:
                self._busy_at = -math.inf  # Others need the memory that its producer takes.
            if anything or held > _FIRST_FETCH_SECONDS:
                self.yield_turn(needs_turn=False)
        elif self._scheduler.turns.contested and (self._turn_began is None or held > _TURN_SECONDS):
            self.yield_turn(needs_turn=True)
            return False
        else:
            self._needs_turn = True
        return True

    def yield_turn(self, *, needs_turn: bool = True) -> None:
        if self._needs_turn:
            self._scheduler.turns.leave(self._ticket)
        self._needs_turn, self._urgent, self._turn_began = needs_turn, False, None

    def sleep(self, topic: str, positions: Mapping[int, int]) -> None:
        self.yield_turn()
        self.asleep = True
        # In case the idle watcher misses something. At random, so that they do not all wake at once.
        self._wake_at = time.monotonic() + _LONGEST_SLEEP_SECONDS * random.uniform(0.5, 1)
        if positions:
            self._scheduler.idle_watcher.watch(topic, positions, self.alarm)

    def is_woken(self) -> bool:
        """Waits two seconds at most, after which the stream must answer its group."""
        return self.alarm.wait(_POLL_SECONDS) or time.monotonic() > self._wake_at

    def wake(self) -> None:
        self.alarm.clear()
        self.asleep, self._urgent = False, True
        # Long enough to fetch whatever it was woken for.
        self._busy_at = time.monotonic() - _IDLE_SECONDS + _WOKEN_SECONDS
