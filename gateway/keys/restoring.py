"""Rebuilds a partition's keys from its changelog.

The changelog has an offset twice where its record was read twice, after a rewind or an at-least-once crash.
The later reading holds: from the offset at which it began, all earlier rows are void. That shows only once
those rows have been taken in, and may have expired others, so the changelog is then read a second time.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from gateway.contract.model import Stream
from gateway.durations import milliseconds
from gateway.keys.bookmarks import Bookmark, ChangelogIndex
from gateway.keys.changelog import REWIND, unpack_entry
from gateway.keys.rows import OFFSET, column, offset_at
from gateway.keys.state import KeyStateStore, MemoryBudget

# Rows are taken in by the thousand, however few a slow stream put in each entry.
_GATHERED_BYTES = 64 * 1024


class Restore:
    """One partition's restore. Give it each entry from `first_entry` on while `again` says so; `finish`.

    `budget` is shared with other restores only: a window that is being restored cannot be evicted from.
    """

    def __init__(self, stream: Stream, budget: MemoryBudget, resume: int, bookmark: Bookmark | None) -> None:
        """Takes, as `resume`, the raw offset from which records are going to be read."""
        self.key_state = KeyStateStore(stream, budget)
        self._stream, self._budget, self._resume = stream, budget, resume
        within, keys = milliseconds(stream.unique_within), self.key_state.windows.keys()
        fits = bookmark is not None and bookmark.within == within and keys <= bookmark.starts.keys()
        self._bookmark = bookmark if fits else None
        self.first_entry = self._bookmark.entry if self._bookmark else 0
        self._rewinds: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        """By fingerprint: an entry, and the offset from which the rows before that entry are void."""
        self._second_reading = False
        self._begin()

    def take(self, place: int, entry: bytes) -> None:
        """Takes in the entry at this offset of the changelog. Raises ChangelogError."""
        fingerprint, width, rows = unpack_entry(entry)
        if fingerprint == REWIND:
            for each in self.key_state.windows:
                self._rewind(each, place, int.from_bytes(rows[:8], "little"))
            return
        window = self.key_state.windows.get(fingerprint)
        if window is None or window.width != width or not rows:
            return
        first, last = offset_at(rows, 0), offset_at(rows, len(rows) - width)
        if first <= self._seen[fingerprint]:
            self._rewind(fingerprint, place, first)
        self._seen[fingerprint] = last
        if self._spoilt:
            return
        low, high = (
            self._bookmark.starts[fingerprint] if self._bookmark else 0,
            self._limit(fingerprint, place),
        )
        if first < low or last >= high:
            offsets = column(rows, width, OFFSET)
            rows = rows[bisect_left(offsets, low) * width : bisect_left(offsets, high) * width]
            if not rows:
                return
            last = offset_at(rows, len(rows) - width)
        self.key_state.index.add(max(self._taken.values()) + 1, place)
        self._taken[fingerprint] = last
        gathered = self._gathered[fingerprint]
        gathered += rows
        if len(gathered) >= _GATHERED_BYTES:
            self._hand_over(fingerprint)

    def make_room(self) -> Iterator[None]:
        """Keeps to the memory cap, in short steps. Run it now and then, for all restores of the budget."""
        if self._budget.used_bytes > self._budget.max_bytes:
            for window in self._budget.windows:
                while not window.place_some(last=False):
                    yield
            self._budget.enforce()

    def again(self) -> bool:
        """Calls after the last entry. Tells whether all of them are needed once more."""
        if not self._spoilt:
            return False
        self.key_state.close()
        self.key_state = KeyStateStore(self._stream, self._budget)
        self._second_reading = True
        self._begin()
        return True

    def finish(self) -> Iterator[None]:
        """Makes the keys findable, in short steps. Then `key_state` is ready."""
        for fingerprint, window in self.key_state.windows.items():
            self._hand_over(fingerprint)
            while not window.place_some(last=True):
                yield
        if max(self._seen.values()) >= self._resume:
            self.key_state.rewound_to = self._resume

    def _begin(self) -> None:
        self._seen = dict.fromkeys(self.key_state.windows, -1)
        self._taken = dict.fromkeys(self.key_state.windows, -1)
        self._gathered = {fingerprint: bytearray() for fingerprint in self.key_state.windows}
        self._spoilt = False
        self.key_state.index = ChangelogIndex(self.first_entry)

    def _rewind(self, fingerprint: int, place: int, offset: int) -> None:
        self._seen[fingerprint] = min(self._seen[fingerprint], offset - 1)
        if not self._second_reading:
            self._spoilt |= offset <= self._taken[fingerprint]
            # One that is followed by a deeper one voids nothing more, so the list stays in order.
            rewinds = self._rewinds[fingerprint]
            while rewinds and rewinds[-1][1] >= offset:
                rewinds.pop()
            rewinds.append((place, offset))

    def _limit(self, fingerprint: int, place: int) -> int:
        """Gives the offset from which this entry's rows do not count."""
        rewinds = self._rewinds[fingerprint]
        while self._second_reading and rewinds and rewinds[0][0] <= place:
            del rewinds[0]
        return min(self._resume, rewinds[0][1]) if self._second_reading and rewinds else self._resume

    def _hand_over(self, fingerprint: int) -> None:
        if gathered := self._gathered[fingerprint]:
            self.key_state.windows[fingerprint].restore(bytes(gathered), expiring=self._bookmark is None)
            gathered.clear()
