"""Records held as columns, so that the work for each one is a C loop over lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, compress
from operator import itemgetter, lt
from typing import Any, cast

from confluent_kafka import Message

from gateway.headers import Header

NO_TIMESTAMP = -1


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

    @classmethod
    def of(cls, partition: int, messages: Sequence[Message], end: int) -> Batch:
        def column(read: Callable[[Message], Any]) -> list[Any]:
            return list(map(read, messages))

        offsets = column(Message.offset)
        timestamps = list(map(itemgetter(1), map(Message.timestamp, messages)))
        headers, unreadable = _headers(messages, offsets)
        keys, values = column(Message.key), column(Message.value)
        return cls(
            partition, max(end, offsets[-1] + 1), offsets, keys, values, timestamps, headers, unreadable
        )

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


def count_bytes(batches: Iterable[Batch]) -> int:
    return sum(sum(map(len, filter(None, chain(batch.values, batch.keys)))) for batch in batches)


def count_records(batches: Iterable[Batch]) -> int:
    return sum(len(batch.offsets) for batch in batches)


def _headers(
    messages: Sequence[Message], offsets: list[int]
) -> tuple[list[list[Header] | None], frozenset[int]]:
    headers: list[list[Header] | None] = []
    unreadable = set()
    # One iterator throughout: asking a message again after it has raised can crash the process.
    remaining = cast("Iterable[list[Header] | None]", map(Message.headers, messages))
    while len(headers) < len(messages):
        try:
            headers.extend(remaining)
        except (UnicodeDecodeError, SystemError):
            unreadable.add(offsets[len(headers)])
            headers.append(None)
    return headers, frozenset(unreadable)
