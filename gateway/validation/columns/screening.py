"""One batch's way through the columns: which records pass there, and which the validator must judge.

Records are settled in their order, so keys are remembered just as if the validator had judged each one.
"""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat, takewhile
from typing import Any

import numpy as np

from gateway.guarantees.tally import Tally
from gateway.validation.batches import Records
from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.checker import Checked, ColumnChecker
from gateway.validation.keyed.memory import KeyMemory
from gateway.validation.keyed.rows import ROW
from gateway.validation.keyed.window import KeyWindow


@dataclass(frozen=True)
class Group:
    """Records of a batch that have one writer, and the columns' word on them."""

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


class Screening:
    def __init__(
        self, records: Records, timestamps: Ints, groups: list[Group], memory: KeyMemory | None
    ) -> None:
        self._records, self._timestamps, self._memory = records, timestamps, memory
        # Those that remember record by record cannot be settled a run at a time, so the two never mix.
        self._in_order = bool(groups) and groups[0].checker.remembers_by_record
        self._groups = [each for each in groups if each.checker.remembers_by_record is self._in_order]
        self.passes: Mask = np.zeros(len(timestamps), bool)
        for group in self._groups:
            self.passes[group.indexes] = group.checked.passes

    def to_ask(self, deadline: float) -> Iterator[int]:
        """Yields the index of each record that the validator must judge, once all before it are settled.

        Judge that record before taking the next. Past the deadline no more Python is run for any record.
        """
        if self._in_order:
            yield from self._one_by_one(deadline)
            return
        for group in self._groups:
            if group.checker.leftovers:
                self._run_leftovers(group, deadline)
        keys = self._new_keys(self._memory) if self._memory is not None else []
        start = 0
        for stop in [*np.flatnonzero(~self.passes).tolist(), len(self.passes)]:
            # A record that the validator judged may have taken one of the keys that follow.
            while keys and (start := _remember(keys, start, stop)) < stop:
                self.passes[start] = False
                yield start
                start += 1
            if stop < len(self.passes):
                yield stop
            start = stop + 1

    def tally(self, count: int) -> int:
        """Counts those that passed among the first `count` records, and gives their number."""
        self.passes[count:] = False
        for group in self._groups:
            counted = self.passes.take(group.indexes)
            for add in group.checked.adders:
                add(group.tally, counted)
            if group.checker.counts_events:
                group.tally.records += int(np.count_nonzero(counted))
        return int(np.count_nonzero(self.passes))

    def _arguments(self, group: Group) -> list[Any]:
        records, indexes = self._records, group.indexes.tolist()
        whole = len(indexes) == len(self.passes)
        own = (each if whole else map(each.__getitem__, indexes) for each in records[1:])
        state = repeat(self._memory), repeat(group.tally)
        return [group.data, group.starts.tolist(), *own, *state, *group.checked.positions]

    def _run_leftovers(self, group: Group, deadline: float) -> None:
        assert group.checker.leftovers
        chosen = group.checked.passes.tolist()
        data, *others = (compress(each, chosen) for each in self._arguments(group))
        in_time = takewhile(deadline.__gt__, iter(time.monotonic, None))
        results = map(group.checker.leftovers.passes, compress(data, in_time), *others)
        indexes = group.indexes[group.checked.passes]
        self.passes[indexes] = np.fromiter(map(bool, chain(results, repeat(False))), bool, len(indexes))

    def _one_by_one(self, deadline: float) -> Iterator[int]:
        calls: list[Any] = [None] * len(self.passes)
        for group in self._groups:
            assert group.checker.leftovers
            each = zip(repeat(group.checker.leftovers.passes), zip(*self._arguments(group), strict=False))
            for index, call in compress(
                zip(group.indexes.tolist(), each, strict=True), group.checked.passes.tolist()
            ):
                calls[index] = call
        for index, call in enumerate(calls):
            if not (call and time.monotonic() < deadline and call[0](*call[1])):
                self.passes[index] = False
                yield index

    def _new_keys(self, memory: KeyMemory) -> list[_NewKeys]:
        """Asks about the records whose key is known already, or comes twice."""
        found = {
            fingerprint: self._digests(fingerprint)
            for fingerprint in memory.windows
            if any(fingerprint in group.checked.digests for group in self._groups)
        }
        for fingerprint, (indexes, digests) in found.items():
            self.passes[indexes[memory.windows[fingerprint].repeats(digests)]] = False
        keys, offsets = [], np.array(self._records.offsets, np.int64) if found else None
        for fingerprint, (indexes, digests) in found.items():
            assert offsets is not None
            kept = self.passes.take(indexes)
            if not kept.all():
                indexes, digests = indexes[kept], list(compress(digests, kept.tolist()))
            rows = np.empty((len(indexes), ROW.size // 8), "<i8")
            rows[:, :2] = np.frombuffer(b"".join(digests), "<i8").reshape(-1, 2)
            rows[:, 2], rows[:, 3] = offsets.take(indexes), self._timestamps.take(indexes)
            packed = rows.view(f"V{ROW.size}").ravel().tolist()
            keys.append(_NewKeys(memory.windows[fingerprint], indexes.tolist(), digests, packed))
        return keys

    def _digests(self, fingerprint: int) -> tuple[Ints, list[bytes]]:
        parts = [
            (each.indexes, each.checked.digests[fingerprint])
            for each in self._groups
            if fingerprint in each.checked.digests
        ]
        indexes = np.concatenate([indexes.take(part.records) for indexes, part in parts])
        if len(parts) == 1:
            return indexes, parts[0][1].digests
        digests, order = [digest for _, part in parts for digest in part.digests], indexes.argsort()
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
