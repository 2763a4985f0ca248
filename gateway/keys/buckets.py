"""A hash table of rows in two flat arrays, which NumPy reads and writes a batch at a time.

A key's hash picks a bucket of 64 slots. Each slot has a row and a tag: one more byte of that row's hash, or 0
while the slot is free. So a search reads one cache line of tags, and seldom a row.

Nothing is deleted singly. A forgotten row stays in its slot until the table is rebuilt.
"""

from __future__ import annotations

from struct import Struct

import numpy as np
from numpy.typing import NDArray

from gateway.keys.rows import DIGEST_BYTES, HASH, OFFSET

Rows = NDArray[np.int64]
"""A line of 64-bit words for each row or digest."""

_SLOTS = 64
# Shares of the slots. At the fullest, one row in 200 finds its bucket full.
_EMPTIEST, _REBUILT, _FULLEST = 0.4, 0.58, 0.85
_BUCKETS_AT_ONCE = 128
_TAG_BYTE = 8
_top_of_hash = Struct("<4xI").unpack_from


class Buckets:
    """The methods that add or move rows return those that found their bucket full."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._tags, self._rows = bytearray(_SLOTS), bytearray(_SLOTS * width)
        self._filled = np.zeros(1, np.uint8)
        self._count = 1
        self._used = self._forgotten = self._horizon = 0

    def find(self, digest: bytes) -> bytes | None:
        start = (_top_of_hash(digest)[0] * self._count >> 32) * _SLOTS
        tag, end, width = digest[_TAG_BYTE] or 1, start + _SLOTS, self._width
        while start := self._tags.find(tag, start, end) + 1:
            if self._rows.startswith(digest, (start - 1) * width):
                return bytes(self._rows[(start - 1) * width : start * width])
        return None

    def find_all(self, digests: bytes) -> list[int]:
        """Gives the indexes of those of the joined digests whose key is here, and not forgotten."""
        indexes, slots = self._locate(_lines(digests, DIGEST_BYTES))
        return list(indexes[self._slots[slots, OFFSET] >= self._horizon].tolist())

    def put(self, joined: bytes) -> tuple[bytes, list[int]]:
        """Adds rows, each in place of any earlier one with its key. Also gives the offsets of those."""
        rows, repeats = _newest_in_order(_lines(joined, self._width))
        indexes, slots = self._locate(rows)
        replaced = [*repeats, *self._slots[slots, OFFSET].tolist()]
        if indexes.size:
            self._slots[slots] = rows[indexes]
            rows = np.delete(rows, indexes, axis=0)
        return self.reserve(len(rows)) + self._append(rows), replaced

    def reserve(self, more: int) -> bytes:
        """Makes room for so many more rows. That moves every row, so it pays to do it once."""
        return self._rebuild(more) if self._used + more > _FULLEST * len(self._tags) else b""

    def forget(self, horizon: int, count: int) -> bytes:
        """Notes that the rows before this offset, so many more than before, no longer matter."""
        self._horizon, self._forgotten = horizon, self._forgotten + count
        is_sparse = self._used - self._forgotten < _EMPTIEST * (len(self._tags) - 2 * _SLOTS)
        return self._rebuild(0) if count and is_sparse else b""

    # A bytearray cannot change its size while it has a view, so none is kept.
    @property
    def _slots(self) -> Rows:
        return _lines(self._rows, self._width)

    @property
    def _slot_tags(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._tags, np.uint8)

    def _buckets_of(self, rows: Rows) -> NDArray[np.int64]:
        tops = rows[:, HASH] >> 32 & 0xFFFFFFFF
        return tops * self._count >> 32

    def _locate(self, rows: Rows) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Gives the indexes of those whose key is here, and its slot for each."""
        buckets = self._buckets_of(rows)
        alike = self._slot_tags.reshape(-1, _SLOTS).take(buckets, axis=0) == _tags_of(rows)[:, None]
        indexes, within = np.divmod(np.flatnonzero(alike), _SLOTS)
        slots = buckets.take(indexes) * _SLOTS + within
        same = _have_one_key(self._slots.take(slots, axis=0), rows.take(indexes, axis=0))
        return indexes[same], slots[same]

    def _append(self, rows: Rows) -> bytes:
        """Adds rows whose keys are not here. They must be in the order of their hashes."""
        buckets, places = self._buckets_of(rows), np.arange(len(rows))
        firsts = np.maximum.accumulate(places * (np.diff(buckets, prepend=-1) != 0))
        within, spilled = self._filled.take(buckets) + (places - firsts), b""
        if not (fits := within < _SLOTS).all():
            spilled, rows, buckets, within = rows[~fits].tobytes(), rows[fits], buckets[fits], within[fits]
        slots, whole = buckets * _SLOTS + within, f"V{self._width}"
        self._slots.view(whole).ravel()[slots] = rows.view(whole).ravel()
        self._slot_tags[slots] = _tags_of(rows)
        self._filled[buckets] = within + 1  # Of several for one bucket, the last one holds.
        self._used += len(rows)
        return spilled

    def _rebuild(self, more: int) -> bytes:
        """Drops the forgotten rows, and spreads the rest over as many buckets as they and `more` need.

        That needs no second table. Buckets are in the order of their hashes, so all rows move one way, and
        into buckets that have been emptied already.
        """
        kept = np.count_nonzero((self._slots[:, OFFSET] >= self._horizon) & (self._slot_tags != 0))
        old, self._count = self._count, int((kept + more) / _REBUILT) // _SLOTS + 1
        firsts, spilled = range(0, old, _BUCKETS_AT_ONCE), []
        self._used = self._forgotten = 0
        if grows := self._count > old:
            self._resize()
        for first in reversed(firsts) if grows else firsts:
            rows = self._take_out(first, min(first + _BUCKETS_AT_ONCE, old))
            spilled.append(self._append(rows.take(_hashes(rows).argsort(), axis=0)))
        if self._count < old:
            self._resize()
        return b"".join(spilled)

    def _take_out(self, first: int, end: int) -> Rows:
        """Empties these buckets, and gives their rows that are not forgotten."""
        span = slice(first * _SLOTS, end * _SLOTS)
        rows, tags = self._slots[span], self._slot_tags[span]
        rows = rows.compress((tags != 0) & (rows[:, OFFSET] >= self._horizon), axis=0)
        tags[:] = self._filled[first:end] = 0
        return rows

    def _resize(self) -> None:
        slots = self._count * _SLOTS
        if (more := slots - len(self._tags)) > 0:
            self._tags += bytes(more)
            self._rows += bytes(more * self._width)
            self._filled = np.pad(self._filled, (0, more // _SLOTS))
        else:  # Copies, since a bytearray that is cut short keeps its memory.
            self._tags, self._rows = self._tags[:slots], self._rows[: slots * self._width]
            self._filled = self._filled[: self._count].copy()


def _lines(joined: bytes | bytearray, width: int) -> Rows:
    return np.frombuffer(joined, "<i8").reshape(-1, width // 8)


def _hashes(rows: Rows) -> NDArray[np.uint64]:
    return rows[:, HASH].view("<u8")


def _tags_of(rows: Rows) -> NDArray[np.uint8]:
    return np.maximum(rows.view(np.uint8)[:, _TAG_BYTE], 1)


def _have_one_key(rows: Rows, others: Rows) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = (rows[:, 0] == others[:, 0]) & (rows[:, 1] == others[:, 1])
    return same


def _newest_in_order(rows: Rows) -> tuple[Rows, list[int]]:
    """Gives each key's last row, in the order of their hashes, and the offsets of the other rows."""
    ordered = rows.take(_hashes(rows).argsort(), axis=0)
    if np.diff(ordered[:, HASH]).all():
        return ordered, []
    ordered = rows.take(np.lexsort((rows[:, 1], _hashes(rows))), axis=0)
    is_earlier = np.append(_have_one_key(ordered[:-1], ordered[1:]), False)
    return ordered[~is_earlier], ordered[is_earlier, OFFSET].tolist()
