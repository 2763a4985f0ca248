"""Notes where in the changelog a partition's window begins, so that a restore skips what has expired."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

_MOST_MARKS = 2048


class Bookmark(NamedTuple):
    """The place where a restore begins. It holds for one committed offset, and is stored with it."""

    entry: int
    """No row that still matters is before this offset of the changelog."""
    within: int
    """The window's length in milliseconds. A longer one needs rows from further back."""
    starts: dict[int, int]
    """For each key definition's fingerprint, the raw offset before which its rows have expired."""


class ChangelogIndex:
    """An index from raw offsets to places in the changelog. Its marks thin out as they multiply."""

    def __init__(self, first_entry: int = 0) -> None:
        self._offsets, self._entries = [0], [first_entry]
        self._apart = 1

    def add(self, offset: int, entry: int) -> None:
        """Notes that the rows of raw offsets from `offset` on are all at or after `entry`."""
        if offset < self._offsets[-1] + self._apart:
            return
        self._offsets.append(offset)
        self._entries.append(entry)
        if len(self._offsets) > _MOST_MARKS:
            self._offsets, self._entries = self._offsets[::2], self._entries[::2]
            self._apart = max(1, (offset - self._offsets[1]) // _MOST_MARKS)

    def find(self, offset: int) -> int:
        """Gives an entry that no row from `offset` on comes before, and drops the marks of earlier ones."""
        at = max(0, bisect_right(self._offsets, offset) - 1)
        entry = self._entries[at] if self._offsets[at] <= offset else 0
        # One is kept for a batch that is rolled back, and so needs a little more.
        del self._offsets[: max(0, at - 1)], self._entries[: max(0, at - 1)]
        return entry
