"""Commits the records of one fetch, in as many transactions as that takes."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Sequence

from gateway.kafka.batch import Batch
from gateway.kafka.failures import RefusedError
from gateway.relay.bisecting import bisect_batches, isolate
from gateway.relay.checkpoint import Checkpoint, Committed, SuspectRecordsError
from gateway.relay.metrics import StreamMetrics

# So that records which wait for a schema, or invent ids, cost the registry two readings a second.
REREAD_SECONDS = 0.5


def commit_in_parts(
    checkpoint: Checkpoint, batches: Sequence[Batch], grace: float, metrics: StreamMetrics
) -> Iterator[Committed]:
    """Yields each part once it is committed. Where a record is refused, they are split until it is alone.

    A partition stops at a record that is not to be judged now. The caller may stop after any part.
    """
    settled_at = _begin(checkpoint, batches, grace)
    parts, stopped = deque([batches]), set[int]()
    while parts:
        if not (part := [batch for batch in parts.popleft() if batch.partition not in stopped]):
            continue
        try:
            committed = checkpoint.commit(part, settled_at)
        except SuspectRecordsError as rejection:
            parts.extendleft(
                reversed(isolate(part, [rejection.suspects.get(each.partition, []) for each in part]))
            )
        except RefusedError as refusal:
            metrics.count_abort()
            parts.extendleft(reversed(bisect_batches(part, refusal.cause)))
        else:
            metrics.count(committed)
            ready = checkpoint.partitions.ready
            stopped |= {batch.partition for batch in part if ready[batch.partition].position < batch.end}
            yield committed


def _begin(checkpoint: Checkpoint, batches: Sequence[Batch], grace: float) -> float | None:
    """Gives the moment by which a record must have come, for the registry's word on it to be final."""
    subjects, now = checkpoint.validator.subjects, time.monotonic()
    subjects.begin_batch(REREAD_SECONDS if grace else 0)
    if not (grace and subjects.use_registry):
        return None
    for batch in batches:
        end = max(batch.end, checkpoint.source.last_seen_end(batch.partition))
        checkpoint.partitions.ready[batch.partition].arrivals.note(end, now)
    # The reading that answers for this batch may have begun that much earlier.
    return now - grace - REREAD_SECONDS
