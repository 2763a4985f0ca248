"""Reads Avro's binary encoding, for all the records of a batch together.

Each method takes some rows and the place of each in the buffer, and gives the places after what it read. A
place only moves forward, so a record that ends exactly where it should was read within its own bytes.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gateway.formats.scalars import allowed_nanos
from gateway.formats.shapes import Kind, Shape
from gateway.limits import Limits
from gateway.validation.columns.buffer import Ints
from gateway.validation.columns.layout import Target
from gateway.validation.columns.numbers import INT64_MAX, beyond
from gateway.validation.columns.store import ColumnStore, Rows

_FLOAT_SIZES = {"float": 4, "double": 8}
_ONE_BYTE_LONGS = np.array([(byte >> 1) ^ -(byte & 1) for byte in range(128)], np.int64)
_UUID = b"00000000-0000-0000-0000-000000000000"
_HEX_AS_ZERO = bytes.maketrans(b"123456789abcdefABCDEF", b"0" * 21)


def read_avro(store: ColumnStore, schema: Any, target: Target | None, at: Ints, limits: Limits) -> None:
    after = _Reader(store, limits).read(schema.shape, target, store.records, at, 0)
    store.ask(store.records.ids, after != store.buffer.ends)


class _Reader:
    def __init__(self, store: ColumnStore, limits: Limits) -> None:
        self._store, self._buffer, self._limits = store, store.buffer, limits

    def read(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, depth: int) -> Ints:
        store, encoding = self._store, shape.wire.type
        if encoding in ("string", "bytes", "fixed"):
            return self._span(shape, target, rows, at)
        if encoding == "union":
            return self._union(shape, target, rows, at, depth)
        if encoding in ("record", "array", "map"):
            if depth >= store.deepest:
                store.ask(rows.records)
                return at
            store.step()
            store.put(target, rows)
            return (self._record if encoding == "record" else self._blocks)(
                shape, target, rows, at, depth + 1
            )
        if encoding in ("int", "long"):
            return self._number(shape, target, rows, at)
        if encoding == "enum":
            indexes, after = self._index(rows, at, len(shape.symbols))
            store.put(target, rows, indexes)
            return after
        if encoding == "boolean":
            values = self._buffer.bytes_at(at)
            store.ask(rows.records, values > 1)
            store.put(target, rows, values == 1)
            return at + 1
        if encoding in _FLOAT_SIZES:
            if target and target.bound.needed:
                store.put(target, rows, self._buffer.floats_at(at, _FLOAT_SIZES[encoding]))
            store.end_run()
            return at + _FLOAT_SIZES[encoding]
        return at

    def _record(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, depth: int) -> Ints:
        store, members = self._store, target.members if target else {}
        if target and target.forbidden:
            store.ask(rows.records)
        sought = target.bound.members.values() if target and store.positions else ()
        places = {
            bound.source_in(shape): store.positions[bound] for bound in sought if bound in store.positions
        }
        for name, member in shape.members.items():
            if places and member in places:
                places[member][rows.records] = at
            at = self.read(member.shape, members.get(name), rows, at, depth)
        return at

    def _union(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, depth: int) -> Ints:
        branches = shape.wire.branches
        indexes, after = self._index(rows, at, len(branches))
        for number, count in enumerate(_occurrences(indexes, len(branches))):
            if not count or branches[number].kind is Kind.NULL:
                continue
            if count == len(at):
                return self.read(branches[number], target, rows, after, depth)
            chosen = (indexes == number).nonzero()[0]
            after[chosen] = self.read(branches[number], target, rows.pick(chosen), after.take(chosen), depth)
        return after

    def _blocks(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, depth: int) -> Ints:
        store, after = self._store, at.copy()
        going, rounds = np.arange(len(at)), 0
        while going.size:
            holders = rows.pick(going)
            counts, at = self._counts(holders, after.take(going))
            after[going] = at
            # Each item is taken to need a byte. That ends the count of a damaged record.
            is_sound = counts <= self._buffer.ends.take(holders.records) - at
            store.ask(holders.records, ~is_sound)
            chosen = ((counts > 0) & is_sound).nonzero()[0]
            going = block = going.take(chosen)
            left, at = counts.take(chosen), at.take(chosen)
            while block.size:
                holders = rows.pick(block)
                if store.gives_up(holders, rounds):
                    going = np.setdiff1d(going, block, assume_unique=True)
                    break
                after[block] = at = self._item(shape, target, store.new_items(target, holders), at, depth)
                rounds, left = rounds + 1, left - 1
                if np.count_nonzero(left) < len(left):
                    chosen = left.nonzero()[0]
                    block, left, at = block.take(chosen), left.take(chosen), at.take(chosen)
        return after

    def _item(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, depth: int) -> Ints:
        assert shape.items
        if shape.keys:
            at = self._span(shape.keys, target and target.keys, rows, at)
        return self.read(shape.items, target and target.items, rows, at, depth)

    def _span(self, shape: Shape, target: Target | None, rows: Rows, at: Ints) -> Ints:
        lengths: Ints
        if shape.wire.type == "fixed":
            lengths = np.full(len(at), min(shape.wire.size, self._buffer.size + 1))
        else:
            lengths, at = self._counts(rows, at)
        if shape.wire.type != "string":
            self._store.end_run()
        if shape.kind is Kind.DECIMAL:
            self._decimal(shape, target, rows, at, lengths)
            return at + lengths
        if shape.wire.type == "string" and shape.name == "uuid":
            spelling = self._buffer.rows_at(at, lengths, 5).tobytes().translate(_HEX_AS_ZERO)
            self._store.ask(rows.records, np.frombuffer(spelling, "S40") != _UUID.ljust(40, b"\xff"))
            self._store.ask(rows.records, lengths != len(_UUID))
        elif shape.wire.type == "string":
            self._store.require_text(rows, at, lengths)
        self._store.put(target, rows, at, lengths)
        return at + lengths

    def _decimal(self, shape: Shape, target: Target | None, rows: Rows, at: Ints, lengths: Ints) -> None:
        digits = min(shape.precision or 0, self._limits.decimal_digits)
        if (shape.scale or 0) > self._limits.decimal_digits:
            self._store.ask(rows.records)
        # No number in so few bytes has too many digits.
        doubtful = (lengths == 0) | (lengths > int(digits * math.log2(10)) // 8)
        is_needed, has_doubts = target is not None and target.bound.needed, np.count_nonzero(doubtful)
        if not (is_needed or has_doubts):
            return
        units, unfit = self._buffer.signed_at(at, lengths)
        if has_doubts:
            unfit |= beyond(units, min(10 ** min(digits, 19) - 1, INT64_MAX))
        self._store.ask(rows.records, unfit if is_needed else unfit & doubtful)
        self._store.put(target, rows, units)

    def _number(self, shape: Shape, target: Target | None, rows: Rows, at: Ints) -> Ints:
        first = self._buffer.bytes_at(at)
        if not np.count_nonzero(first > 127):
            values, after = _ONE_BYTE_LONGS.take(first), at + 1
        else:
            zigzag, after, faulty = self._buffer.varints_at(at)
            self._store.end_run()
            self._store.ask(rows.records, faulty | (zigzag >= 2**32) if shape.bits == 32 else faulty)
            values = (zigzag >> np.uint64(1)).view(np.int64) ^ -(zigzag.view(np.int64) & 1)
        if allowed := allowed_nanos(shape):
            self._store.ask(rows.records, (values < 0) | (values > allowed[-1] // (shape.unit or 1)))
        self._store.put(target, rows, values)
        return after

    def _index(self, rows: Rows, at: Ints, choices: int) -> tuple[Ints, Ints]:
        indexes, after = self._counts(rows, at, choices)
        if np.count_nonzero(wrong := indexes >= choices):
            self._store.ask(rows.records, wrong)
            indexes[wrong] = 0
        return indexes, after

    def _counts(self, rows: Rows, at: Ints, most: int = 0) -> tuple[Ints, Ints]:
        """Reads longs that must not be negative. They are capped at `most`, or at the buffer's size."""
        first = self._buffer.bytes_at(at)
        counts, after = (first >> 1).astype(np.int64), at + 1
        if np.count_nonzero(longer := first & 0x81):
            chosen = longer.nonzero()[0]
            zigzag, after[chosen], faulty = self._buffer.varints_at(at.take(chosen))
            faulty |= zigzag.view(np.int64) & 1 == 1
            self._store.ask(rows.records.take(chosen), faulty)
            cap = np.uint64(most or self._buffer.size + 1)
            counts[chosen] = np.minimum(zigzag >> np.uint64(1), cap).view(np.int64) * ~faulty
        return counts, after


def _occurrences(indexes: Ints, choices: int) -> list[int]:
    if choices == 2:
        return [len(indexes) - (seconds := int(np.count_nonzero(indexes))), seconds]
    return list(np.bincount(indexes).tolist()[:choices])
