"""What a partition remembers between records, and the cap on all that a process remembers."""

from __future__ import annotations

from gateway.contract.model import Stream
from gateway.durations import milliseconds
from gateway.validation.keyed.changelog import pack_entries, unpack_entry
from gateway.validation.keyed.definitions import key_definitions
from gateway.validation.keyed.window import KeyWindow


class MemoryBudget:
    """Shared by a process's partitions, so that a busy one can use what a quiet one does not.

    It takes keys from any of them, so they must all be used from one thread.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.windows: list[KeyWindow] = []

    @property
    def used_bytes(self) -> int:
        return sum(window.size for window in self.windows)

    def enforce(self) -> None:
        """Forget the oldest keys, whichever partition has them, until the rest fit."""
        excess = self.used_bytes - self.max_bytes
        while excess > 0 and (able := [window for window in self.windows if window.oldest is not None]):
            window = min(able, key=lambda window: window.oldest or 0)
            before = window.size
            window.evict()
            excess -= before - window.size


class KeyMemory:
    """The keys of one partition. What a batch adds is seen at once, and kept only by `commit`."""

    def __init__(self, stream: Stream, budget: MemoryBudget) -> None:
        length = milliseconds(stream.unique_within)
        self.windows = {each.fingerprint: KeyWindow(each, length) for each in key_definitions(stream)}
        self._within = stream.unique_within
        self._budget = budget
        budget.windows += self.windows.values()

    def serves(self, stream: Stream) -> bool:
        """Whether it can go on under a changed contract. If not, close it and restore a new one."""
        fingerprints = {definition.fingerprint for definition in key_definitions(stream)}
        return fingerprints == self.windows.keys() and stream.unique_within == self._within

    def pending_entries(self) -> list[bytes]:
        """The batch's additions, as values for the changelog."""
        return [
            entry
            for fingerprint, window in self.windows.items()
            for entry in pack_entries(fingerprint, window.width, window.pending)
        ]

    def commit(self) -> None:
        for window in self.windows.values():
            window.commit()
        self._budget.enforce()

    def rollback(self) -> None:
        for window in self.windows.values():
            window.rollback()

    def restore(self, entry: bytes, resume_offset: int) -> None:
        """Take in the changelog's next entry, without the records that are going to be read again."""
        fingerprint, width, rows = unpack_entry(entry)
        window = self.windows.get(fingerprint)
        if window is not None and window.width == width:
            window.restore(rows, resume_offset)
            self._budget.enforce()

    def close(self) -> None:
        """Give its share of the budget back."""
        mine = self.windows.values()
        self._budget.windows = [window for window in self._budget.windows if window not in mine]
        self.windows = {}

    def __len__(self) -> int:
        """Committed keys."""
        return sum(map(len, self.windows.values()))

    def __bool__(self) -> bool:
        return True  # An empty memory is still one: `if memory` must not skip it.

    @property
    def window_seconds(self) -> float:
        """The window really held: `uniqueWithin`, unless the cap has cut it short."""
        held = [window.held / 1000 for window in self.windows.values()]
        return min(held, default=self._within.total_seconds())

    @property
    def evicted(self) -> int:
        """How many keys the cap has taken from it so far."""
        return sum(window.evicted for window in self.windows.values())
