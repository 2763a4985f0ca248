"""Records held as columns, so that the work for each one is a C loop over lists."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, compress
from operator import itemgetter, lt
from typing import Any

from confluent_kafka import Message

from gateway.headers import Header

NO_TIMESTAMP = -1
_MILLISECONDS = itemgetter(1)


@dataclass(frozen=True, slots=True)
class Batch:
    """A run of consecutive records of one partition."""

    partition: int
    end: int
    """The offset to go on from. Transaction markers can put it past the last record."""
    offsets: list[int] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    timestamps: list[int] = field(default_factory=list)
    headers: list[list[Header] | None] = field(default_factory=list)
    unreadable: frozenset[int] = frozenset()
    """The offsets of records with a header name that is not UTF-8. They have None for their headers."""
    sizes: list[int] | None = field(default=None, compare=False)
    """The bytes of keys and values in each of the runs in which the records came, where that is known."""

    def onward(self, first: int) -> Batch:
        """Gives the batch without the records that come before `first`, or that repeat an offset."""
        if all(map(lt, [first - 1, *self.offsets], self.offsets)):
            return self
        highest = list(accumulate(self.offsets, max, initial=first - 1))
        new = list(map(lt, highest, self.offsets))
        columns: Any = self.offsets, self.keys, self.values, self.timestamps, self.headers
        offsets, keys, values, timestamps, headers = (list(compress(column, new)) for column in columns)
        end, unreadable = max(self.end, highest[-1] + 1), self.unreadable.intersection(offsets)
        return Batch(self.partition, end, offsets, keys, values, timestamps, headers, unreadable)

    def first(self, count: int) -> Batch:
        """Gives a batch of its first records, after which the rest can be read again."""
        return self if count >= len(self.offsets) else self.part(0, count, self.offsets[count])

    def part(self, start: int, stop: int, end: int) -> Batch:
        columns: Any = self.offsets, self.keys, self.values, self.timestamps, self.headers
        offsets, keys, values, timestamps, headers = (column[start:stop] for column in columns)
        unreadable = self.unreadable.intersection(offsets)
        return Batch(self.partition, end, offsets, keys, values, timestamps, headers, unreadable)


class BatchBuilder:
    """Takes one partition's messages apart as they come, while they are in the processor's cache."""

    def __init__(self, partition: int) -> None:
        self._batch = Batch(partition, 0)
        self._unreadable: set[int] = set()
        self._sizes: list[int] = []

    def add(self, messages: Sequence[Any]) -> int:
        """Returns the bytes of their keys and values."""
        batch: Any = self._batch
        batch.offsets.extend(map(Message.offset, messages))
        batch.timestamps.extend(map(_MILLISECONDS, map(Message.timestamp, messages)))
        batch.values.extend(map(Message.value, messages))
        batch.keys.extend(keys := list(map(Message.key, messages)))
        # One iterator throughout: asking a message again after it has raised can crash the process.
        headers = map(Message.headers, messages)
        while len(batch.headers) < len(batch.offsets):
            try:
                batch.headers.extend(headers)
            except (UnicodeDecodeError, SystemError):
                self._unreadable.add(batch.offsets[len(batch.headers)])
                batch.headers.append(None)
        self._sizes.append(size := sum(map(len, messages)) + sum(map(len, filter(None, keys))))
        return size

    def build(self, end: int) -> Batch:
        end = max(end, self._batch.offsets[-1] + 1)
        return replace(self._batch, end=end, unreadable=frozenset(self._unreadable), sizes=self._sizes)


def count_bytes(batches: Iterable[Batch]) -> int:
    return sum(
        sum(batch.sizes or map(len, filter(None, chain(batch.values, batch.keys)))) for batch in batches
    )


def count_records(batches: Iterable[Batch]) -> int:
    return sum(len(batch.offsets) for batch in batches)
