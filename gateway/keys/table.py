"""A hash table of packed rows.

A dict would be simpler, but with keys coming and going it takes 150 to 220 bytes for each: two
objects and a table that is a third to a sixth full. Here a key takes its row and little more.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress
from struct import Struct

from gateway.keys.rows import DIGEST_BYTES, HASH, OFFSET, column, split

_ROWS_PER_BUCKET = 6
_GROWTH = 4
_word_at = Struct("<q").unpack_from


class RowTable:
    """A hash table of packed rows.

    Each bucket is its rows joined, oldest first. Rows must be added in the order of their offsets.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._buckets = [b""] * 256
        self._mask = len(self._buckets) - 1
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def find(self, digest: bytes) -> bytes | None:
        bucket: bytes = self._buckets[_word_at(digest)[0] & self._mask]
        before, found, _ = bucket.partition(digest)  # Twice as quick as `find` or `in`.
        if not found:
            return None
        start = len(before)
        while start > 0 and start % self._width:  # A rank can hold any bytes, even a hash.
            start = bucket.find(digest, start + 1)
        return bucket[start : start + self._width] if start >= 0 else None

    def find_all(self, digests: list[bytes]) -> list[int]:
        """Gives the indexes of those that may be here, without a Python loop. It misses none."""
        places = map(self._mask.__and__, column(b"".join(digests), DIGEST_BYTES, HASH))
        counts = map(bytes.count, map(self._buckets.__getitem__, places), digests)
        return list(compress(range(len(digests)), counts))

    def add(self, rows: list[bytes]) -> None:
        """Adds rows whose keys are not here yet."""
        self.reserve(len(rows))
        self._count += len(rows)
        self._place(rows)

    def reserve(self, more: int) -> None:
        """Makes room for so many more rows. Growing moves every row, so it pays to do it once."""
        size = len(self._buckets)
        while self._count + more > size * _ROWS_PER_BUCKET:
            size *= _GROWTH
        if size > len(self._buckets):
            self._resize(size)

    def load(self, rows: bytes) -> None:
        """Adds joined rows, each in place of any earlier row with its key."""
        width, count = self._width, len(rows) // self._width
        self.reserve(count)
        self._count += count
        buckets, mask = self._buckets, self._mask
        digests = Struct(f"<{DIGEST_BYTES}s{width - DIGEST_BYTES}x").iter_unpack(rows)
        for word, (digest,), row in zip(column(rows, width, HASH), digests, split(rows, width), strict=True):
            index = word & mask
            bucket = buckets[index]
            if bucket.partition(digest)[1] and (earlier := self.find(digest)):
                self.remove(earlier)
                bucket = buckets[index]
            buckets[index] = bucket + row

    def remove(self, row: bytes) -> None:
        index = _word_at(row)[0] & self._mask
        before, found, after = self._buckets[index].partition(row)
        if found:
            self._buckets[index] = before + after
            self._count -= 1

    def trim(self, hashes: Iterable[int], end: int) -> int:
        """Drops the rows before offset `end` from the buckets of `hashes`, and say how many there were."""
        buckets, mask, dropped = self._buckets, self._mask, 0
        rest, offset_at = slice(self._width, None), OFFSET * 8
        for word in hashes:
            index = word & mask
            bucket = buckets[index]
            if bucket and _word_at(bucket, offset_at)[0] < end:
                buckets[index] = bucket[rest]
                dropped += 1
        self._count -= dropped
        return dropped

    def _place(self, rows: list[bytes]) -> None:
        buckets, mask = self._buckets, self._mask
        for word, row in zip(column(b"".join(rows), self._width, HASH), rows, strict=True):
            buckets[word & mask] += row

    def _resize(self, size: int) -> None:
        old, self._buckets = self._buckets, [b""] * size
        self._mask = len(self._buckets) - 1
        # A piece at a time and in address order, so that whole pages come free to be used again.
        old.sort(key=id)
        while old:
            self._place(split(b"".join(old[-256:]), self._width))
            del old[-256:]
