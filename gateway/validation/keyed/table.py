"""A hash table of packed rows.

A dict would be simpler, but with keys coming and going it takes 150 to 220 bytes for each: two
objects and a table that is a third to a sixth full. Here a key takes its row and little more.
"""

from __future__ import annotations

from collections.abc import Iterable
from struct import Struct

from gateway.validation.keyed.rows import HASH, OFFSET, column, split

_ROWS_PER_BUCKET = 8
_GROWTH = 4
_word_at = Struct("<q").unpack_from


class RowTable:
    """Each bucket is its rows joined, oldest first. Rows must be added in the order of their offsets."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._buckets = [b""] * 256
        self._mask = len(self._buckets) - 1
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def find(self, digest: bytes) -> bytes | None:
        bucket: bytes = self._buckets[_word_at(digest)[0] & self._mask]
        start = bucket.find(digest)
        while start >= 0:
            if not start % self._width:
                return bucket[start : start + self._width]
            start = bucket.find(digest, start + 1)
        return None

    def add(self, rows: list[bytes]) -> None:
        """Their keys must not be here already."""
        self._count += len(rows)
        while self._count > len(self._buckets) * _ROWS_PER_BUCKET:
            self._grow()
        self._place(rows)

    def remove(self, row: bytes) -> None:
        index = _word_at(row)[0] & self._mask
        if self._buckets[index].find(row) >= 0:
            self._buckets[index] = self._buckets[index].replace(row, b"", 1)
            self._count -= 1

    def trim(self, hashes: Iterable[int], end: int) -> int:
        """Drop the rows before offset `end` from the buckets of `hashes`, and say how many there were."""
        buckets, mask, width, dropped = self._buckets, self._mask, self._width, 0
        for word in hashes:
            index = word & mask
            bucket = buckets[index]
            if bucket and _word_at(bucket, OFFSET * 8)[0] < end:
                buckets[index] = bucket[width:]
                dropped += 1
        self._count -= dropped
        return dropped

    def _place(self, rows: list[bytes]) -> None:
        buckets, mask = self._buckets, self._mask
        for word, row in zip(column(b"".join(rows), self._width, HASH), rows, strict=True):
            buckets[word & mask] += row

    def _grow(self) -> None:
        old, self._buckets = self._buckets, [b""] * (len(self._buckets) * _GROWTH)
        self._mask = len(self._buckets) - 1
        while old:  # A piece at a time, so that the rows are never held twice.
            self._place(split(b"".join(old[-256:]), self._width))
            del old[-256:]
