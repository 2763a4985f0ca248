"""The keys of one definition that one partition has seen lately.

A record meets an earlier one if its timestamp is at most the window's length later. That test is
exact. Forgetting only frees memory, yet it too can change a verdict, for a record with an old
timestamp. So it follows the records alone: keys are forgotten in blocks of offsets, oldest first,
at points that no batch boundary or restart can move.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from operator import indexOf

from gateway.keys.canonical import RANK_BYTES
from gateway.keys.definitions import KeyDefinition
from gateway.keys.rows import (
    DIGEST_BYTES,
    NO_TIMESTAMP,
    OFFSET,
    ROW,
    TIMESTAMP,
    column,
    offset_at,
)
from gateway.keys.table import RowTable

BLOCK_OFFSETS = 1024
# The table's free slots add three quarters to a row. Its tags and loose rows add a few bytes.
_ROW_FACTOR, _ROW_OVERHEAD = 1.75, 8
_RESTORED_AT_ONCE = 16
_BLOCK_OVERHEAD = 320
_pack, _unpack = ROW.pack, ROW.unpack_from


@dataclass(frozen=True, slots=True)
class _Block:
    end: int
    """The first offset after it."""
    rows: int
    median: int
    latest: array[int]
    """Its newest timestamp within a window of the median, and any that are later still."""

    @property
    def size(self) -> int:
        return _BLOCK_OVERHEAD + 8 * len(self.latest)

    def expired(self, now: int, length: int) -> bool:
        """Tells whether it can be forgotten. A timestamp far in the future does not keep it alive."""
        return self.median < now - length and all(abs(now - moment) > length for moment in self.latest)


class KeyWindow:
    def __init__(self, definition: KeyDefinition, length: int) -> None:
        """Makes an empty window of `length` milliseconds."""
        self.definition = definition
        self.width = ROW.size + (RANK_BYTES if definition.ordered_field else 0)
        self.evicted = 0
        self._length = length
        self._table = RowTable(self.width)
        self._count = 0
        self._replaced: Counter[int] = Counter()
        """By a block's end: how many of its rows a later one has replaced."""
        self._blocks: deque[_Block] = deque()
        self._block_bytes = 0
        self._committed_open = b""
        self._committed_horizon = 0
        self._last_offset = -1
        self._last_timestamp = 0
        self._evicted_until: int | None = None
        self._evicted_blocks: deque[_Block] = deque()
        """Those that would still be held but for the memory cap."""
        self._unplaced: deque[bytes] = deque()
        """During a restore, the rows of the newest blocks. Those that expire first never enter the table."""
        self._unplaced_rows = 0
        self._begin()

    def _begin(self) -> None:
        self.pending: list[bytes] = []
        """The rows that this batch adds."""
        self._newest: dict[bytes, bytes] = {}
        self._met: dict[bytes, bytes] = {}
        self._open = self._committed_open
        """Rows of the block that is still filling, up to `_folded` of the pending ones."""
        self._folded = 0
        self._next_block = 0
        self._horizon = self._committed_horizon
        """Rows before this offset are forgotten, even where the table still has them."""
        self._closed = 0
        self._expired: list[_Block] = []

    def earlier(self, digest: bytes, offset: int, timestamp: int | None) -> bytes | None:
        """Gives the row of the last record with this key, if it is within the window.

        Call before `remember`.
        """
        row = self._newest.get(digest)
        if row is None:
            row = self._table.find(digest)
            if row is None:
                return None
            self._met[digest] = row
        if offset >= self._next_block:
            self._close_blocks_before(offset)
        _, its_offset, its_timestamp = _unpack(row)
        recent = timestamp is None or timestamp - its_timestamp <= self._length
        return row if recent and its_offset >= self._horizon else None

    def remember(self, digest: bytes, offset: int, timestamp: int | None, rank: bytes = b"") -> None:
        row = _pack(digest, offset, NO_TIMESTAMP if timestamp is None else timestamp) + rank
        self._newest[digest] = row
        self.pending.append(row)

    def repeats(self, digests: list[bytes]) -> list[int]:
        """Gives the indexes of the keys that were committed once, or that come earlier in the list."""
        found = self._table.find_all(digests)
        if len(firsts := set(digests)) < len(digests):
            for index, digest in enumerate(digests):
                found += [] if digest in firsts else [index]
                firsts.discard(digest)
        return found

    def count_free(self, digests: list[bytes]) -> int:
        """Counts these keys up to the first that this batch has remembered."""
        if not self._newest or self._newest.keys().isdisjoint(digests):
            return len(digests)
        return indexOf(map(self._newest.__contains__, digests), True)

    def remember_all(self, digests: list[bytes], rows: list[bytes]) -> None:
        """Does as `remember` does, for keys that `repeats` and `count_free` have found to be new."""
        self._newest.update(zip(digests, rows, strict=True))
        self.pending += rows

    def start(self) -> int | None:
        """Gives the offset before which no row matters once this batch is committed. None if none does."""
        self._close_pending()
        if oldest := self._evicted_blocks or self._blocks:
            return oldest[0].end - BLOCK_OFFSETS
        return offset_at(self._open, 0) if self._open else None

    def commit(self) -> None:
        rows, newest = self.pending, self._newest
        if rows:
            _, self._last_offset, self._last_timestamp = _unpack(rows[-1])
            self._close_pending()
        replaced = [self._met[digest] for digest in self._met.keys() & newest.keys()]
        if len(newest) < len(rows):
            replaced += [row for row in rows if newest[row[:DIGEST_BYTES]] is not row]
        self._table.put(newest)
        self._count_rows(len(rows), (offset_at(row, 0) for row in replaced))
        for block in self._expired:
            self._drop(block)
        self._committed_open, self._committed_horizon = self._open, self._horizon
        evicted = self._evicted_blocks
        while evicted and (now := self._now()) is not None and evicted[0].expired(now, self._length):
            evicted.popleft()
        self._begin()

    def rollback(self) -> None:
        self._blocks.extendleft(reversed(self._expired))
        for _ in range(self._closed):
            self._block_bytes -= self._blocks.pop().size
        self._begin()

    def restore(self, rows: bytes, *, expiring: bool) -> None:
        """Takes in the changelog's next rows. Unless `expiring`, all of them are known to be still needed.

        No key can be found until `place_some` has returned True.
        """
        _, self._last_offset, self._last_timestamp = _unpack(rows, len(rows) - self.width)
        closed, self._open = self._full_blocks(self._open + rows, self._last_offset)
        for block_rows, end in closed:
            self._close(block_rows, end, expiring=expiring)
            self._unplaced.append(block_rows)
            self._unplaced_rows += len(block_rows) // self.width
        while len(self._unplaced) > len(self._blocks):
            self._unplaced_rows -= len(self._unplaced.popleft()) // self.width
            self._block_bytes -= self._expired.pop().size
        self.commit()

    def place_some(self, *, last: bool) -> bool:
        """Moves some restored rows into the table, and tells whether none was left."""
        if not self._unplaced:
            if last:
                self._load(self._open)
            return True
        if not self.definition.ordered_field:  # An ordered key has many rows, and keeps one.
            self._table.reserve(self._unplaced_rows)
        count = min(_RESTORED_AT_ONCE, len(self._unplaced))
        rows = b"".join(self._unplaced.popleft() for _ in range(count))
        self._unplaced_rows -= len(rows) // self.width
        self._load(rows)
        return False

    def __len__(self) -> int:
        return self._count

    @property
    def size(self) -> int:
        """Estimates its size in bytes."""
        rows = self._count + self._unplaced_rows
        return int(rows * (self.width * _ROW_FACTOR + _ROW_OVERHEAD)) + self._block_bytes + len(self._open)

    @property
    def held(self) -> int:
        """Gives the milliseconds that it covers: its length, unless the memory cap has cut that short."""
        if self._evicted_until is None:
            return self._length
        return max(0, min(self._length, self._last_timestamp - self._evicted_until))

    @property
    def oldest(self) -> int | None:
        """Gives the time of the keys that `evict` would drop, or None if it has none to give."""
        return self._blocks[0].median if len(self._blocks) > self._closed else None

    def evict(self) -> None:
        block = self._blocks.popleft()
        self._evicted_blocks.append(block)
        self._horizon = self._committed_horizon = max(self._horizon, block.end)
        if dropped := self._drop(block):
            self.evicted += dropped
            self._evicted_until = block.latest[0]

    def _load(self, rows: bytes) -> None:
        self._count_rows(len(rows) // self.width, self._table.load(rows))

    def _count_rows(self, added: int, replaced: Iterable[int]) -> None:
        """Counts new rows, less the rows at the `replaced` offsets. Forgotten ones count no longer anyway."""
        ends = [_block_end(offset) for offset in replaced if offset >= self._committed_horizon]
        self._replaced.update(ends)
        self._count += added - len(ends)

    def _drop(self, block: _Block) -> int:
        dropped = block.rows - self._replaced.pop(block.end, 0)
        self._count -= dropped
        self._block_bytes -= block.size
        self._table.forget(self._horizon, dropped)
        return dropped

    def _close_pending(self) -> None:
        if self._folded < len(self.pending):
            self._close_blocks_before(offset_at(self.pending[-1], 0))

    def _close_blocks_before(self, offset: int) -> None:
        closed, self._open = self._full_blocks(self._open + b"".join(self.pending[self._folded :]), offset)
        for rows, end in closed:
            self._close(rows, end)
        self._folded, self._next_block = len(self.pending), _block_end(offset)

    def _full_blocks(self, rows: bytes, offset: int) -> tuple[list[tuple[bytes, int]], bytes]:
        """Gives the rows and end of each block that lies before `offset`, and the rows that are left."""
        offsets, width, start, blocks = column(rows, self.width, OFFSET), self.width, 0, []
        while start < len(offsets) and (end := _block_end(offsets[start])) <= offset:
            stop = bisect_left(offsets, end, start)
            blocks.append((rows[start * width : stop * width], end))
            start = stop
        return blocks, rows[start * width :]

    def _close(self, rows: bytes, end: int, *, expiring: bool = True) -> None:
        times = sorted(column(rows, self.width, TIMESTAMP))
        median = times[(len(times) - 1) // 2]
        latest = array("q", times[bisect_right(times, median + self._length) - 1 :])
        blocks = self._blocks
        blocks.append(_Block(end, len(times), median, latest))
        self._closed += 1
        self._block_bytes += blocks[-1].size
        if expiring and (now := self._now()) is not None:
            while blocks[0].expired(now, self._length):
                self._expired.append(blocks.popleft())
                self._horizon = max(self._horizon, self._expired[-1].end)

    def _now(self) -> int | None:
        """Gives the stream's time. Two blocks must agree on it, since one can be a single record."""
        if len(self._blocks) < 2:
            return None
        now = min(self._blocks[-1].median, self._blocks[-2].median)
        return None if now == NO_TIMESTAMP else now


def _block_end(offset: int) -> int:
    return (offset // BLOCK_OFFSETS + 1) * BLOCK_OFFSETS
