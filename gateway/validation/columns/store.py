"""Holds what a reader finds in a batch: the records to ask about, and the values that rules read."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.binding.fields import BoundField
from gateway.limits import Limits
from gateway.validation.columns.buffer import Buffer, Ints, Mask
from gateway.validation.columns.layout import Target
from gateway.validation.columns.numbers import INT64_MAX, beyond

_MOST_STEPS = 20_000
_DEEPEST = 30
# A step over the items of so few records costs more than the validator does for them.
_FEW_RECORDS, _FREE_ROUNDS = 16, 8


class TooMuchWorkError(Exception):
    """The batch's records hold so many items that all of them are left to the validator."""


class Rows(NamedTuple):
    """A set of rows of a table: records of the batch, or items of one of their arrays or maps."""

    records: Ints
    """The record that each is in."""
    ids: Ints
    """Their places in the table, in rising order."""

    def pick(self, chosen: Ints) -> Rows:
        records = self.records.take(chosen)
        return Rows(records, records if self.ids is self.records else self.ids.take(chosen))


class Column(NamedTuple):
    """A target's value in each row of its table. A null has zeros."""

    values: NDArray[Any]
    """Numbers, booleans, the numbers of an enum's symbols, or the places where spans of bytes start."""
    lengths: Ints
    null: Mask


class Table(NamedTuple):
    records: Ints
    parents: Ints
    """For each item, the row that holds its array or map. One's own items are in their order."""


@dataclass
class _Items:
    holders: list[Rows] = field(default_factory=list)
    count: int = 0


class _Run(NamedTuple):
    """A run of strings that follow each other in the same rows. Mostly all between them is ASCII too."""

    records: Ints
    spans: list[tuple[Ints, Ints]]


class _Piece(NamedTuple):
    ids: Ints
    values: NDArray[Any] | None
    lengths: Ints | None


class ColumnStore:
    def __init__(self, buffer: Buffer, limits: Limits) -> None:
        self.buffer = buffer
        every = np.arange(len(buffer.ends))
        self.records = Rows(every, every)
        self.asked = np.zeros(len(every), bool)
        """The records that are left to the validator. What the columns hold for them means nothing."""
        self.positions: dict[BoundField, Ints] = {}
        """For the fields that are listed here before reading: where each Avro record has that member."""
        self.steps = 0
        """No record has more items than this."""
        self.is_all_ascii = True
        self._most_steps = min(limits.items // 2, _MOST_STEPS)
        self.deepest = min(limits.nesting - 2, _DEEPEST)
        self._pieces: defaultdict[Target, list[_Piece]] = defaultdict(list)
        self._items: defaultdict[Target, _Items] = defaultdict(_Items)
        self._runs: list[_Run] = []
        self._run_of: Ints | None = None
        self._columns: dict[Target, Column] = {}
        self._tables: dict[Target | None, Table] = {None: Table(every, every)}

    def ask(self, records: Ints, where: Mask = np.True_) -> None:
        if np.count_nonzero(where):
            self.asked[records[where] if where.ndim else records] = True

    def step(self) -> None:
        """Counts one pass over a record or an item of each of some records."""
        self.steps += 1
        if self.steps > self._most_steps:
            raise TooMuchWorkError

    def gives_up(self, rows: Rows, rounds: int) -> bool:
        """Leaves the last few records with long arrays to the validator, and tells whether it did."""
        if is_wasteful := rounds >= _FREE_ROUNDS and len(rows.ids) < min(_FEW_RECORDS, len(self.asked) // 8):
            self.ask(rows.records)
        return is_wasteful

    def put(
        self,
        target: Target | None,
        rows: Rows,
        values: NDArray[Any] | None = None,
        lengths: Ints | None = None,
    ) -> None:
        """Notes that the target is not null in these rows, and what it holds there."""
        if target is None or not target.bound.needed:
            return
        if values is not None and target.unit > 1:
            self.ask(rows.records, beyond(values, INT64_MAX // target.unit))
            values = values * target.unit
        self._pieces[target].append(_Piece(rows.ids, values, lengths))

    def new_items(self, collection: Target | None, holders: Rows) -> Rows:
        """Gives the rows for one more item in each of these rows' arrays or maps."""
        self.step()
        self.end_run()
        if collection is None:
            return holders
        items = self._items[collection]
        items.holders.append(holders)
        items.count += len(holders.ids)
        return Rows(holders.records, np.arange(items.count - len(holders.ids), items.count))

    def require_text(self, rows: Rows, at: Ints, lengths: Ints) -> None:
        if rows.records is not self._run_of:
            self._runs.append(_Run(rows.records, []))
            self._run_of = rows.records
        self._runs[-1].spans.append((at, lengths))

    def end_run(self) -> None:
        """Notes that bytes follow which are often not ASCII. That saves time, and changes no answer."""
        self._run_of = None

    def check_texts(self) -> None:
        """Asks about the strings that are not UTF-8. Call it once each record's end has been checked."""
        buffer = self.buffer
        for records, spans in self._runs:
            first, end = spans[0][0], spans[-1][0] + spans[-1][1]
            doubtful = (~buffer.is_ascii(first, end - first)).nonzero()[0]
            if not (doubtful := doubtful[~self.asked[records[doubtful]]]).size:
                continue
            at, lengths = (
                np.concatenate([part.take(doubtful) for part in parts]) for parts in zip(*spans, strict=True)
            )
            others = (~buffer.is_ascii(at, lengths)).nonzero()[0]
            self.is_all_ascii &= not others.size
            texts = buffer.slices(at.take(others), lengths.take(others))
            if not _is_utf8(b" ".join(texts)):
                self.ask(records[doubtful[others % len(doubtful)]], ~np.fromiter(map(_is_utf8, texts), bool))

    def table(self, collection: Target | None) -> Table:
        if collection not in self._tables:
            assert collection
            none = self.records.pick(self.records.ids[:0])
            self._tables[collection] = Table(
                *map(np.concatenate, zip(none, *self._items[collection].holders, strict=True))
            )
        return self._tables[collection]

    def column(self, target: Target) -> Column:
        if target not in self._columns:
            self._columns[target] = self._joined(target)
        return self._columns[target]

    def _joined(self, target: Target) -> Column:
        records, pieces = self.table(target.table).records, self._pieces[target]
        size = len(records)
        null: Mask = np.False_
        if len(pieces) == 1 and len(pieces[0].ids) == size:
            _, values, lengths = pieces[0]
        else:
            first = next((each for each in pieces if each.values is not None), _Piece(records, None, None))
            values, lengths = (None if part is None else np.zeros(size, part.dtype) for part in first[1:])
            null = np.ones(size, bool)
            for piece in pieces:
                null[piece.ids] = False
                for whole, part in ((values, piece.values), (lengths, piece.lengths)):
                    if whole is not None and part is not None:
                        whole[piece.ids] = part
        values = np.zeros(size, np.int64) if values is None else values
        if lengths is None:
            return Column(values, np.zeros(size, np.int64), null)
        # A damaged record can claim a span over all of its neighbours.
        return Column(
            values, lengths * ~self.asked[records] if np.count_nonzero(self.asked) else lengths, null
        )


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
