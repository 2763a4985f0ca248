"""Tracks how long a partition's records have certainly existed.

Their timestamps cannot say: producers set those.
"""

from __future__ import annotations

from collections import deque

_APART_SECONDS = 0.1


class ArrivalTimes:
    """Remembers when the partition was seen to reach each end offset.

    All the records that pile up behind one that waits grow old together with it. So a steady trickle of
    records that must wait delays the partition once, and not once for each of them.
    """

    def __init__(self) -> None:
        self._ends: deque[tuple[float, int]] = deque()
        self._old_end = 0

    def note(self, end: int, now: float) -> None:
        last_time, last_end = self._ends[-1] if self._ends else (now - _APART_SECONDS, self._old_end)
        if end > last_end and (not self._ends or now - last_time >= _APART_SECONDS):
            self._ends.append((now, end))

    def end_at(self, moment: float) -> int:
        """Gives the offset before which every record existed at that moment. Moments must not go back."""
        while self._ends and self._ends[0][0] <= moment:
            self._old_end = self._ends.popleft()[1]
        return self._old_end
