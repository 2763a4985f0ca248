"""Fetches the few records that a page shows, by their positions."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Iterable

from gateway.console.counts import Position
from gateway.kafka.reading import Record, TopicReader
from gateway.kafka.settings import KafkaSettings

# Reading this many records costs less than a seek past them.
_NEAR = 500


def records_at(
    settings: KafkaSettings, topic: str, positions: Iterable[Position], deadline: float
) -> dict[Position, Record]:
    """Fetches the records that still exist and arrive before `deadline`, a time of the monotonic clock."""
    wanted, found = set(positions), {}
    stretches: dict[int, deque[range]] = defaultdict(deque)
    for partition, offset in sorted(wanted):
        own = stretches[partition]
        own.append(range(own.pop().start if own and offset - own[-1].stop < _NEAR else offset, offset + 1))
    if not wanted:
        return {}
    with TopicReader(settings, topic, seeks=True) as reader:
        while (turn := {n: own.pop() for n, own in stretches.items() if own}) and time.monotonic() < deadline:
            reader.begin(
                {n: each.start for n, each in turn.items()}, {n: each.stop for n, each in turn.items()}
            )
            while not reader.finished and time.monotonic() < deadline:
                for record in reader.poll(timeout=0.002):
                    if (position := Position(record.partition, record.offset)) in wanted:
                        found[position] = record
    return found
