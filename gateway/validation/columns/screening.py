"""One batch's way through the columns: which records pass there, and which the validator must judge.

Records are settled in their order, so keys are remembered just as if the validator had judged each one.
"""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress, pairwise, repeat, takewhile
from typing import Any

import numpy as np

from gateway.guarantees.tally import Tally
from gateway.keys.rows import ROW
from gateway.keys.state import KeyStateStore
from gateway.keys.window import KeyWindow
from gateway.validation.batches import Records
from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.checker import Checked, ColumnChecker


@dataclass(frozen=True)
class Group:
    """The records of a batch that have one writer, and what the columns found of them."""

    checker: ColumnChecker
    indexes: Ints
    """In rising order."""
    data: Sequence[bytes]
    starts: Ints
    checked: Checked
    tally: Tally


@dataclass(frozen=True)
class _NewKeys:
    """The keys of one definition that the batch's records bring, and that its window did not have before."""

    window: KeyWindow
    indexes: list[int]
    digests: list[bytes]
    rows: list[bytes]


class ColumnScreening:
    """The `Screening` of one batch, from the columns of each of its writers."""

    def __init__(self, records: Records, sizes: Sequence[int], timestamps: Ints, groups: list[Group]) -> None:
        """Takes the records of all the partitions, which have `sizes` of them."""
        self._records, self._timestamps = records, timestamps
        self._bounds = list(pairwise(accumulate(sizes, initial=0)))
        # Those that remember record by record cannot be settled a run at a time, so the two never mix.
        self._in_order = bool(groups) and groups[0].checker.remembers_by_record
        self._groups = [each for each in groups if each.checker.remembers_by_record is self._in_order]
        self.passes: Mask = np.zeros(len(timestamps), bool)
        for group in self._groups:
            self.passes[group.indexes] = group.checked.passes

    def to_ask(self, partition: int, key_state: KeyStateStore | None, deadline: float) -> Iterator[int]:
        first, end = self._bounds[partition]
        walk = self._one_by_one if self._in_order else self._run_by_run
        return (index - first for index in walk(first, end, key_state, deadline))

    def keep(self, partition: int, count: int) -> int:
        first, end = self._bounds[partition]
        self.passes[first + count : end] = False
        return int(np.count_nonzero(self.passes[first:end]))

    def tally(self) -> None:
        for group in self._groups:
            counted = self.passes.take(group.indexes)
            for add in group.checked.adders:
                add(group.tally, counted)
            if group.checker.counts_events:
                group.tally.records += int(np.count_nonzero(counted))

    def _run_by_run(
        self, start: int, end: int, key_state: KeyStateStore | None, deadline: float
    ) -> Iterator[int]:
        for group in self._groups:
            if leftovers := group.checker.leftovers:
                indexes, arguments = self._calls(group, start, end)
                in_time = compress(repeat(None), takewhile(deadline.__gt__, iter(time.monotonic, None)))
                results = chain(map(leftovers.passes, in_time, repeat(None), *arguments), repeat(False))
                self.passes[indexes] = np.fromiter(results, bool, len(indexes))
        keys = [] if key_state is None else self._new_keys(key_state, start, end)
        for stop in [*(start + (~self.passes[start:end]).nonzero()[0]).tolist(), end]:
            # A record that the validator judged may have taken one of the keys that follow.
            while keys and (start := _remember(keys, start, stop)) < stop:
                self.passes[start] = False
                yield start
                start += 1
            if stop < end:
                yield stop
            start = stop + 1

    def _one_by_one(
        self, start: int, end: int, key_state: KeyStateStore | None, deadline: float
    ) -> Iterator[int]:
        calls: dict[int, tuple[Callable[..., bool], tuple[Any, ...]]] = {}
        for group in self._groups:
            assert group.checker.leftovers
            indexes, arguments = self._calls(group, start, end)
            rows = zip(repeat(key_state), repeat(group.tally), *arguments)
            calls.update(
                zip(indexes.tolist(), zip(repeat(group.checker.leftovers.passes), rows), strict=True)
            )
        for index in range(start, end):
            if not ((call := calls.get(index)) and time.monotonic() < deadline and call[0](*call[1])):
                self.passes[index] = False
                yield index

    def _calls(self, group: Group, start: int, end: int) -> tuple[Ints, list[Iterable[Any]]]:
        """Gives a group's passing records in this range, and the arguments of their leftover steps."""
        low, high = group.indexes.searchsorted((start, end))
        chosen = low + group.checked.passes[low:high].nonzero()[0]
        indexes, records = group.indexes.take(chosen), self._records
        columns: list[Sequence[Any]] = [records.keys, records.headers, records.timestamps, records.offsets]
        listed = indexes.tolist()
        return indexes, [
            map(group.data.__getitem__, chosen.tolist()),
            group.starts.take(chosen).tolist(),
            *(map(column.__getitem__, listed) for column in columns),
            *(each.take(chosen).tolist() for each in group.checked.positions),
        ]

    def _new_keys(self, key_state: KeyStateStore, start: int, end: int) -> list[_NewKeys]:
        """Asks about the records whose key is known already, or comes twice."""
        found = [(window, *self._digests(name, start, end)) for name, window in key_state.windows.items()]
        for window, indexes, digests in found:
            self.passes[indexes[window.repeats(digests)]] = False
        keys, offsets = [], np.fromiter(self._records.offsets[start:end], np.int64, end - start)
        for window, indexes, digests in found:
            if not (kept := self.passes.take(indexes)).all():
                indexes, digests = indexes[kept], list(compress(digests, kept.tolist()))
            rows = np.empty((len(indexes), ROW.size // 8), "<i8")
            rows[:, :2] = np.frombuffer(b"".join(digests), "<i8").reshape(-1, 2)
            rows[:, 2], rows[:, 3] = offsets.take(indexes - start), self._timestamps.take(indexes)
            keys.append(
                _NewKeys(window, indexes.tolist(), digests, rows.view(f"V{ROW.size}").ravel().tolist())
            )
        return keys

    def _digests(self, fingerprint: int, start: int, end: int) -> tuple[Ints, list[bytes]]:
        indexes, digests, parts = np.zeros(0, np.int64), [], 0
        for group in self._groups:
            if keyed := group.checked.digests.get(fingerprint):
                having = group.indexes.take(keyed.records)
                low, high = having.searchsorted((start, end))
                indexes, parts = np.concatenate((indexes, having[low:high])), parts + 1
                digests += keyed.digests[low:high]
        if parts < 2:
            return indexes, digests
        order = indexes.argsort()
        return indexes[order], list(map(digests.__getitem__, order.tolist()))


def _remember(keys: list[_NewKeys], start: int, stop: int) -> int:
    """Remembers the keys of these records, up to the first whose key is taken, and gives that one's index."""
    for each in keys:
        first, last = bisect_left(each.indexes, start), bisect_left(each.indexes, stop)
        if (free := first + each.window.count_free(each.digests[first:last])) < last:
            stop = each.indexes[free]
    for each in keys:
        first, last = bisect_left(each.indexes, start), bisect_left(each.indexes, stop)
        each.window.remember_all(each.digests[first:last], each.rows[first:last])
    return stop
