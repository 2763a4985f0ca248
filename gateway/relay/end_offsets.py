"""Decides where `--exit-at-end` stops a stream."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Mapping

from gateway.kafka.batch import Batch
from gateway.kafka.source import Source

_ASK_SECONDS = 0.5


class EndOffsets:
    def __init__(self, ends: Mapping[int, int], source: Source) -> None:
        """Takes the end offset of each partition that had anything to read at start."""
        self._ends = ends
        self._source = source
        self._ask_at = 0.0

    def cut(self, batch: Batch) -> Batch:
        end = min(batch.end, self._ends.get(batch.partition, 0))
        return batch.part(0, bisect_left(batch.offsets, end), end)

    def is_reached(self, positions: dict[int, int]) -> bool:
        """Tells whether the whole group is there: other members may still hand their partitions to us."""
        if any(position < self._ends.get(partition, 0) for partition, position in positions.items()):
            return False
        if others := self._ends.keys() - positions.keys():
            if time.monotonic() < self._ask_at:
                return False
            self._ask_at = time.monotonic() + _ASK_SECONDS
            positions = positions | {n: commit.offset for n, commit in self._source.committed(others).items()}
        return all(positions.get(partition, 0) >= end for partition, end in self._ends.items())
