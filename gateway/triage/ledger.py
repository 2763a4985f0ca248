"""Which records have been replayed: ledger format 1.

A record is known by its place in the raw topic and by its timestamp. So one that was dead-lettered twice is
replayed once, and a topic that was made again, with offsets from 0, is not taken for the old one.

Each entry holds all that is known of one block of offsets, so compaction keeps just the last.
"""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator

from gateway.contract.model import Stream
from gateway.errors import GatewayError, UsageError
from gateway.headers import DeadLetter
from gateway.kafka.reading import Record
from gateway.kafka.topics import FOREVER, TopicSpec
from gateway.kafka.transactions import Outgoing
from gateway.triage.scan import Cluster, MissingTopicError, Scan

FORMAT = 1
_BLOCK = 4096
# With an offset within its block, such a timestamp fills 64 bits. It wraps round in 140,000 years.
_TIMES = 2**52

_BlockKey = tuple[str, int, int]
"""The raw topic, its partition, and the block's first offset."""


class LedgerError(GatewayError):
    """The ledger cannot be read, so nobody can tell what has been replayed."""


def ledger_topic(stream: Stream) -> TopicSpec:
    """Its name is also the replay's transactional id."""
    return TopicSpec(f"{stream.dead_letter_topic}.ledger", 1, {"cleanup.policy": "compact"})


def require_lasting(cluster: Cluster, stream: Stream) -> None:
    """A ledger that someone else made may forget a replay while its letters are still there."""
    name = ledger_topic(stream).name
    config = cluster.admin.config(name) if cluster.admin.partitions(name) else None
    if config and config.retention_ms != FOREVER:
        raise UsageError(f"{name} lets entries expire, so a replay could repeat; set cleanup.policy=compact")


class Ledger:
    """A set of records, at eight bytes each."""

    def __init__(self) -> None:
        self._blocks: dict[_BlockKey, array[int]] = {}

    @classmethod
    def read(cls, cluster: Cluster, stream: Stream) -> Ledger:
        try:
            return cls.of(Scan(cluster, ledger_topic(stream).name).records(), stream)
        except MissingTopicError:
            return cls()

    @classmethod
    def of(cls, entries: Iterable[Record], stream: Stream) -> Ledger:
        ledger = cls()
        for entry in entries:
            try:
                ledger._load(entry)
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
                raise LedgerError(
                    f"offset {entry.offset} of {ledger_topic(stream).name} is not an entry of ledger format "
                    f"{FORMAT}; upgrade the gateway, or delete that record if another program wrote it"
                ) from None
        return ledger

    def __contains__(self, letter: DeadLetter) -> bool:
        if not self._blocks:
            return False
        key, mark = _locate(letter)
        marks = self._blocks.get(key, ())
        index = bisect_left(marks, mark)
        return index < len(marks) and marks[index] == mark

    def add(self, letter: DeadLetter) -> None:
        key, mark = _locate(letter)
        insort(self._blocks.setdefault(key, array("Q")), mark)

    def entries_adding(self, letters: Iterable[DeadLetter], stream: Stream) -> Iterator[Outgoing]:
        """What to write for these to be in the ledger. They are not in this one until they are added."""
        added: dict[_BlockKey, list[int]] = {}
        for key, mark in map(_locate, letters):
            added.setdefault(key, []).append(mark)
        for key, marks in added.items():
            topic, partition, first = key
            pairs = (divmod(mark, _TIMES) for mark in sorted([*self._blocks.get(key, ()), *marks]))
            entry = {"format": FORMAT, "replayed": [[first + offset, time] for offset, time in pairs]}
            value = json.dumps(entry, separators=(",", ":")).encode()
            yield Outgoing(ledger_topic(stream).name, 0, f"{topic}:{partition}:{first}".encode(), value)

    def _load(self, entry: Record) -> None:
        topic, partition, first = (entry.key or b"").decode().split(":")
        key = topic, int(partition), int(first)
        if entry.value is None:
            self._blocks.pop(key, None)
            return
        document = json.loads(entry.value)
        if document["format"] != FORMAT:
            raise ValueError
        marks = ((offset - key[2]) * _TIMES + time for offset, time in document["replayed"])
        self._blocks[key] = array("Q", sorted(marks))


def _locate(letter: DeadLetter) -> tuple[_BlockKey, int]:
    within = letter.offset % _BLOCK
    mark = within * _TIMES + (letter.timestamp or 0) % _TIMES
    return (letter.topic, letter.partition, letter.offset - within), mark
