"""The latest row of each key.

A dict alone would be simpler, but with keys coming and going it takes 150 to 220 bytes for each. So it holds
only the newest few, and those that found their bucket full. The rest take their row and little more.
"""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING

from gateway.keys.rows import DIGEST_BYTES, offset_at, split

if TYPE_CHECKING:
    from gateway.keys.buckets import Buckets

# For fewer, the calls into NumPy would cost more than the rows do.
_LOOSE_ROWS = 256


class RowTable:
    def __init__(self, width: int) -> None:
        self._width = width
        self._loose: dict[bytes, bytes] = {}
        self._most_loose = _LOOSE_ROWS
        self._buckets: Buckets | None = None
        self._horizon = 0

    def find(self, digest: bytes) -> bytes | None:
        """Gives the key's row. That can be one that has been forgotten."""
        return self._loose.get(digest) or (self._buckets.find(digest) if self._buckets else None)

    def find_all(self, digests: list[bytes]) -> list[int]:
        """Gives the indexes of those that may be here, without a Python loop. It misses none."""
        found = self._buckets.find_all(b"".join(digests)) if self._buckets else []
        if not self._loose.keys().isdisjoint(digests):
            found += compress(range(len(digests)), map(self._loose.__contains__, digests))
        return found

    def put(self, rows: dict[bytes, bytes]) -> None:
        """Adds rows by their digests, each in place of any earlier row with its key."""
        self._loose |= rows
        if len(self._loose) >= self._most_loose:
            self.load(b"")

    def load(self, rows: bytes) -> list[int]:
        """Does as `put` does for joined rows, and gives the offsets of the rows that they replace.

        Those are right only if `put` has not been called before.
        """
        if not (rows := b"".join([*self._loose.values(), rows])):
            return []
        spilled, replaced = self._packed().put(rows)
        self._loose = {}
        self._keep(spilled)
        return replaced

    def reserve(self, more: int) -> None:
        self._keep(self._packed().reserve(more))

    def forget(self, horizon: int, count: int) -> None:
        """Notes that the rows before this offset, so many more than before, no longer matter."""
        self._horizon = horizon
        if self._buckets:
            self._keep(self._buckets.forget(horizon, count))

    def _packed(self) -> Buckets:
        if self._buckets is None:
            from gateway.keys.buckets import Buckets  # NumPy is loaded only once there are keys enough.

            self._buckets = Buckets(self._width)
            self._buckets.forget(self._horizon, 0)
        return self._buckets

    def _keep(self, spilled: bytes) -> None:
        """Takes back the rows that the buckets have no room for. A loose row of the same key is newer."""
        before = len(self._loose)
        for row in split(spilled, self._width):
            if offset_at(row, 0) >= self._horizon:
                self._loose.setdefault(row[:DIGEST_BYTES], row)
        # They are tried again with the next rows, so wait for as many of those.
        self._most_loose = (self._most_loose if before else _LOOSE_ROWS) + 2 * (len(self._loose) - before)
