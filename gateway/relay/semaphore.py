"""Lets only so many threads do something at once, without letting those that hang block the rest."""

from __future__ import annotations

import time
from collections import deque
from threading import Event, Lock


class FairSemaphore:
    """A fair semaphore. Whenever its line has stood still for a moment, the oldest holder stops counting.

    A ticket is an Event of the caller's own, which is set for as long as the caller has a turn.
    """

    def __init__(self, count: int, stall_seconds: float = 0.3) -> None:
        self._stall_seconds = stall_seconds
        self._count = count
        self._lock = Lock()
        self._holders: list[Event] = []
        self._line: deque[Event] = deque()
        self._moved_at = 0.0

    @property
    def contested(self) -> bool:
        return bool(self._line)

    def wait(self, ticket: Event, *, urgent: bool = False) -> bool:
        """Waits a second at most, and tells whether it has a turn. If not, it keeps its place in line."""
        with self._lock:
            if not ticket.is_set() and ticket not in self._line:
                self._line.appendleft(ticket) if urgent else self._line.append(ticket)
            stalled = time.monotonic() - self._moved_at > self._stall_seconds
            if stalled and self._line and len(self._holders) >= self._count:
                del self._holders[0]
            self._admit()
            soon = len(self._line) < self._count or self._line[0] is ticket
        return ticket.wait(min(self._stall_seconds, 1) if soon else 1)

    def leave(self, ticket: Event) -> None:
        """Gives up the turn, or the place in line."""
        with self._lock:
            ticket.clear()
            for place in (self._holders, self._line):
                if ticket in place:
                    place.remove(ticket)
            self._admit()

    def _admit(self) -> None:
        while self._line and len(self._holders) < self._count:
            self._holders.append(self._line.popleft())
            self._holders[-1].set()
            self._moved_at = time.monotonic()
