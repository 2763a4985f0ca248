"""Decides how many records to take at once, and when to try again after a failure."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from enum import StrEnum

from gateway.kafka.batch import Batch, count_bytes, count_records
from gateway.relay.logs import Log

# A transaction costs as much CPU as a thousand small records do.
MOST_RECORDS = 15_000
_ENOUGH_RECORDS = 1000
_FIRST_BATCH_RECORDS = 100
_BATCH_BYTES = 8 * 1024 * 1024
BATCH_SECONDS = 1.0
_FIRST_WAIT, _LONGEST_WAIT = 0.2, 5.0


class BatchSize:
    """Starts small and doubles, so that neither large records nor slow rules make a batch too big."""

    def __init__(self, share: float = 1) -> None:
        """Takes as `share` this stream's part of the memory that batches may take."""
        self.records = _FIRST_BATCH_RECORDS
        self._most_records = max(_ENOUGH_RECORDS, int(MOST_RECORDS * share))
        self.most_bytes = int(_BATCH_BYTES * share)

    def learn(self, batches: Sequence[Batch], seconds: float) -> None:
        if count := count_records(batches):
            by_size = count * self.most_bytes // max(count_bytes(batches), 1)
            # A commit's own time says nothing about records, so a slow one must not shrink batches to one.
            by_time = max(_FIRST_BATCH_RECORDS, int(count * BATCH_SECONDS / max(seconds, 1e-6)))
            self.records = max(1, min(2 * self.records, self._most_records, by_size, by_time))


class Cause(StrEnum):
    REGISTRY = "registry"
    BROKER = "broker"
    OUTPUT = "output"
    PARTITIONS = "partitions"
    SCHEMA = "schema"
    OFFSETS = "offsets"
    BATCH = "batch"
    HALTED = "halted"
    RESTORING = "restoring"


class Pause:
    """The reason why a stream is not flowing, if it is not."""

    def __init__(self, log: Log) -> None:
        self.cause: Cause | None = None
        self._log = log
        self._message = ""
        self._wait = _FIRST_WAIT
        self._retry_at = 0.0
        self._unfinished: dict[int, int] = {}

    @property
    def waiting(self) -> bool:
        return self.cause is Cause.HALTED or time.monotonic() < self._retry_at

    @property
    def seconds_left(self) -> float:
        return math.inf if self.cause is Cause.HALTED else max(0, self._retry_at - time.monotonic())

    def begin(self, cause: Cause, message: str, unfinished: Sequence[Batch] = ()) -> None:
        """Begins a pause.

        It lasts until the `unfinished` batches are through, not only the records before the trouble.
        """
        if (cause, message) != (self.cause, self._message):
            self._log.error("paused", f"paused: {message}", cause=cause)
        self.cause, self._message = cause, message
        for batch in unfinished:
            self._unfinished[batch.partition] = max(batch.end, self._unfinished.get(batch.partition, 0))
        self._retry_at = time.monotonic() + self._wait
        self._wait = min(2 * self._wait, _LONGEST_WAIT)

    def end_if_past(self, positions: Mapping[int, int]) -> None:
        if all(positions.get(partition, end) >= end for partition, end in self._unfinished.items()):
            self.end()

    def end(self) -> None:
        if self.cause is not None:
            self._log.info("resumed", "resumed", cause=self.cause)
        self.cause, self._message, self._unfinished = None, "", {}
        self._wait, self._retry_at = _FIRST_WAIT, 0.0
