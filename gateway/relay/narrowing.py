"""Finds the record for which the broker refused a whole batch.

Each try that fails costs an aborted transaction, so likely records are set apart at once. That only
saves tries: here a record is undeliverable when the broker has refused it alone, never on suspicion.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from gateway.kafka.batch import Batch
from gateway.kafka.failures import Objection

_UNUSUAL_SIZE = 10


def narrowed(batches: Sequence[Batch], objection: Objection | None) -> list[Sequence[Batch]]:
    """Gives the same records in order, as smaller tries. There must be several records or several batches."""
    suspects = [_suspects(batch, objection) for batch in batches]
    if len(batches) > 1 and not any(suspects):
        return [batches[: len(batches) // 2], batches[len(batches) // 2 :]]
    if not any(suspects):
        return _cut(batches[0], {len(batches[0].offsets) // 2})
    return set_apart(batches, suspects)


def set_apart(batches: Sequence[Batch], suspects: Sequence[Sequence[int]]) -> list[Sequence[Batch]]:
    """Gives the same records in order, with those at each batch's `suspects` in tries of their own."""
    return [
        part
        for batch, indexes in zip(batches, suspects, strict=True)
        for part in _cut(batch, {edge for index in indexes for edge in (index, index + 1)})
    ]


def _suspects(batch: Batch, objection: Objection | None) -> list[int]:
    if objection is Objection.RECORD:
        return [index for index, key in enumerate(batch.keys) if key is None]
    if objection is Objection.TIMESTAMP:
        now = time.time() * 1000
        return [index for index, timestamp in enumerate(batch.timestamps) if timestamp > now]
    if objection is Objection.SIZE and batch.offsets:
        sizes = [len(value or b"") for value in batch.values]
        usual = median(sizes)
        return [index for index, size in enumerate(sizes) if size > _UNUSUAL_SIZE * max(usual, 10)]
    return []


def _cut(batch: Batch, edges: set[int]) -> list[Sequence[Batch]]:
    ends = [*batch.offsets, batch.end]
    bounds = sorted({0, *edges, len(batch.offsets)})
    return [[batch.part(start, stop, ends[stop])] for start, stop in pairwise(bounds)] or [[batch]]
