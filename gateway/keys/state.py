"""The keys that a partition remembers between records, and the cap on all that a process remembers."""

from __future__ import annotations

from gateway.contract.model import Stream
from gateway.durations import milliseconds
from gateway.keys.bookmarks import Bookmark, ChangelogIndex
from gateway.keys.changelog import pack_entries, pack_rewind
from gateway.keys.definitions import key_definitions
from gateway.keys.window import KeyWindow


class MemoryBudget:
    """The memory that a process's partitions share, so that a busy one can use a quiet one's.

    It takes keys from any of them, so they must all be used from one thread.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.windows: list[KeyWindow] = []

    @property
    def used_bytes(self) -> int:
        return sum(window.size for window in self.windows)

    def enforce(self) -> None:
        """Forgets the oldest keys, whichever partition has them, until the rest fit."""
        excess = self.used_bytes - self.max_bytes
        while excess > 0 and (able := [window for window in self.windows if window.oldest is not None]):
            window = min(able, key=lambda window: window.oldest or 0)
            before = window.size
            window.evict()
            excess -= before - window.size


class KeyStateStore:
    """The keys of one partition. What a batch adds is seen at once, and kept only by `commit`."""

    def __init__(self, stream: Stream, budget: MemoryBudget) -> None:
        length = milliseconds(stream.unique_within)
        self.windows = {each.fingerprint: KeyWindow(each, length) for each in key_definitions(stream)}
        self.index = ChangelogIndex()
        self.rewound_to: int | None = None
        """Set while the changelog has rows from this offset on, of records that are being read again."""
        self._within = stream.unique_within
        self._budget = budget
        budget.windows += self.windows.values()

    def serves(self, stream: Stream) -> bool:
        """Tells whether it can go on under a changed contract. If not, close it and restore a new one."""
        fingerprints = {definition.fingerprint for definition in key_definitions(stream)}
        return fingerprints == self.windows.keys() and stream.unique_within == self._within

    def pending_entries(self) -> list[bytes]:
        """Gives the batch's additions, as values for the changelog."""
        entries = [] if self.rewound_to is None else [pack_rewind(self.rewound_to)]
        for fingerprint, window in self.windows.items():
            entries += pack_entries(fingerprint, window.width, window.pending)
        return entries

    def bookmark(self, end: int) -> Bookmark:
        """Says where a restore is to begin, once the batch that reaches offset `end` is committed."""
        found = {fingerprint: window.start() for fingerprint, window in self.windows.items()}
        starts = {fingerprint: end if start is None else start for fingerprint, start in found.items()}
        return Bookmark(self.index.find(min(starts.values())), milliseconds(self._within), starts)

    def commit(self) -> None:
        self.rewound_to = None
        for window in self.windows.values():
            window.commit()
        self._budget.enforce()

    def rollback(self) -> None:
        for window in self.windows.values():
            window.rollback()

    def move_to(self, budget: MemoryBudget) -> None:
        """Counts against another budget from now on."""
        windows = self.windows
        self.close()
        self.windows, self._budget = windows, budget
        budget.windows += windows.values()
        budget.enforce()

    def close(self) -> None:
        """Gives its share of the budget back."""
        mine = self.windows.values()
        self._budget.windows = [window for window in self._budget.windows if window not in mine]
        self.windows = {}

    def __len__(self) -> int:
        """Counts the committed keys."""
        return sum(map(len, self.windows.values()))

    def __bool__(self) -> bool:
        return True  # An empty memory is still one: `if key_state` must not skip it.

    @property
    def window_seconds(self) -> float:
        """Gives the window really held: `uniqueWithin`, unless the cap has cut it short."""
        held = [window.held / 1000 for window in self.windows.values()]
        return min(held, default=self._within.total_seconds())

    @property
    def evicted(self) -> int:
        """Counts the keys that the cap has taken from it so far."""
        return sum(window.evicted for window in self.windows.values())
