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
from gateway.kafka.failures import RejectionCause

_UNUSUAL_SIZE = 10


def bisect_batches(batches: Sequence[Batch], cause: RejectionCause | None) -> list[Sequence[Batch]]:
    """Gives the same records in order, as smaller tries. There must be several records or several batches."""
    suspects = [_suspects(batch, cause) for batch in batches]
    if len(batches) > 1 and not any(suspects):
        return [batches[: len(batches) // 2], batches[len(batches) // 2 :]]
    if not any(suspects):
        return _cut(batches[0], {len(batches[0].offsets) // 2})
    return isolate(batches, suspects)


def isolate(batches: Sequence[Batch], suspects: Sequence[Sequence[int]]) -> list[Sequence[Batch]]:
    """Gives the same records in order, with those at each batch's `suspects` in tries of their own."""
    return [
        part
        for batch, indexes in zip(batches, suspects, strict=True)
        for part in _cut(batch, {edge for index in indexes for edge in (index, index + 1)})
    ]


def _suspects(batch: Batch, cause: RejectionCause | None) -> list[int]:
    if cause is RejectionCause.RECORD:
        return [index for index, key in enumerate(batch.keys) if key is None]
    if cause is RejectionCause.TIMESTAMP:
        now = time.time() * 1000
        return [index for index, timestamp in enumerate(batch.timestamps) if timestamp > now]
    if cause is RejectionCause.SIZE and batch.offsets:
        sizes = [len(value or b"") for value in batch.values]
        usual = median(sizes)
        return [index for index, size in enumerate(sizes) if size > _UNUSUAL_SIZE * max(usual, 10)]
    return []


def _cut(batch: Batch, edges: set[int]) -> list[Sequence[Batch]]:
    ends = [*batch.offsets, batch.end]
    bounds = sorted({0, *edges, len(batch.offsets)})
    return [[batch.part(start, stop, ends[stop])] for start, stop in pairwise(bounds)] or [[batch]]
