"""The ledger says which records have been replayed, in format 1, and which dismissed, in format 2.

A record is known by its place in the raw topic and by its timestamp. So one that was dead-lettered twice is
replayed once, and a topic that was made again, with offsets from 0, is not taken for the old one.

An entry of format 1 holds every replay in one block of offsets, so compaction keeps just the last. One of
format 2 holds one dismissal in a block, under a key of its own, and is never written again.
"""

from __future__ import annotations

import json
from array import array
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence

from gateway.contract.model import Stream
from gateway.errors import GatewayError, UsageError
from gateway.headers import DeadLetter
from gateway.kafka.reading import Record
from gateway.kafka.topics import FOREVER, TopicSpec
from gateway.kafka.transactions import Outgoing
from gateway.triage.letters import Dismissal, Letter, State
from gateway.triage.scan import Cluster, MissingTopicError, Scan

REPLAYS_FORMAT, DISMISSALS_FORMAT = 1, 2
_DISMISSED = "dismissed"
_BLOCK = 4096
# With an offset within its block, such a timestamp fills 64 bits. It wraps round in 140,000 years.
_TIMES = 2**52

_BlockKey = tuple[str, int, int]
"""This is the raw topic, its partition, and the block's first offset."""


class LedgerError(GatewayError):
    """The ledger cannot be read, so nobody can tell what has been replayed."""


def ledger_topic(stream: Stream) -> TopicSpec:
    """Describes the ledger's topic, whose name is also the replay's transactional id."""
    return TopicSpec(f"{stream.dead_letter_topic}.ledger", 1, {"cleanup.policy": "compact"})


def require_no_expiry(cluster: Cluster, stream: Stream) -> None:
    """Refuses a ledger whose entries expire, since it could forget a replay before its letters go."""
    name = ledger_topic(stream).name
    config = cluster.admin.config(name) if cluster.admin.partitions(name) else None
    if config and config.retention_ms != FOREVER:
        raise UsageError(f"{name} lets entries expire, so a replay could repeat; set cleanup.policy=compact")


class Ledger:
    """A ledger is the set of replayed records, and beside it the dismissed ones, at eight bytes each."""

    def __init__(self) -> None:
        self._blocks: dict[_BlockKey, array[int]] = {}
        self._dismissed: dict[_BlockKey, dict[str, tuple[array[int], Dismissal]]] = {}

    @classmethod
    def read(cls, cluster: Cluster, stream: Stream) -> Ledger:
        try:
            return cls.of(Scan(cluster, ledger_topic(stream).name).records(), stream)
        except MissingTopicError:
            return cls()

    @classmethod
    def of(cls, entries: Iterable[Record], stream: Stream) -> Ledger:
        return cls().after(entries, stream)

    def after(self, entries: Iterable[Record], stream: Stream) -> Ledger:
        """Gives the ledger as it is after these later entries, and leaves this one as it is."""
        ledger = Ledger()
        ledger._blocks = {key: marks[:] for key, marks in self._blocks.items()}
        ledger._dismissed = {key: dict(named) for key, named in self._dismissed.items()}
        for entry in entries:
            try:
                ledger._load(entry)
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
                raise LedgerError(
                    f"offset {entry.offset} of {ledger_topic(stream).name} is not an entry of ledger format "
                    f"{REPLAYS_FORMAT} or {DISMISSALS_FORMAT}; upgrade the gateway, or delete that record "
                    "if another program wrote it"
                ) from None
        return ledger

    def __contains__(self, letter: DeadLetter) -> bool:
        if not self._blocks:
            return False
        key, mark = locate(letter)
        return _holds(self._blocks.get(key, ()), mark)

    def with_state(self, letter: Letter) -> Letter:
        """Marks an open letter as replayed or dismissed, where it is. A replay ends a dismissal."""
        assert letter.about is not None
        if letter.about in self:
            return letter._replace(state=State.REPLAYED)
        if self._dismissed:
            key, mark = locate(letter.about)
            for marks, dismissal in self._dismissed.get(key, {}).values():
                if _holds(marks, mark):
                    return letter._replace(state=State.DISMISSED, dismissal=dismissal)
        return letter

    def blocks(self, state: State) -> list[tuple[_BlockKey, array[int]]]:
        """Gives the replayed or the dismissed records, as `locate` names them. One can be among both."""
        if state is State.REPLAYED:
            return list(self._blocks.items())
        return [(key, marks) for key, named in self._dismissed.items() for marks, _ in named.values()]

    def add(self, letter: DeadLetter) -> None:
        key, mark = locate(letter)
        insort(self._blocks.setdefault(key, array("Q")), mark)

    def entries_adding(self, letters: Iterable[DeadLetter], stream: Stream) -> Iterator[Outgoing]:
        """Gives what to write for these to be in the ledger.

        They are not in this one until they are added.
        """
        for key, marks in _by_block(letters).items():
            replayed = _pairs(key, [*self._blocks.get(key, ()), *marks])
            yield _entry(stream, key, {"format": REPLAYS_FORMAT, "replayed": replayed})

    def _load(self, entry: Record) -> None:
        topic, partition, first, *rest = (entry.key or b"").decode().split(":", 3)
        key = topic, int(partition), int(first)
        if rest:
            self._load_dismissal(key, rest[0], entry.value)
            return
        if entry.value is None:
            self._blocks.pop(key, None)
            return
        document = json.loads(entry.value)
        if document["format"] != REPLAYS_FORMAT:
            raise ValueError
        self._blocks[key] = _marks(key, document["replayed"])

    def _load_dismissal(self, key: _BlockKey, name: str, value: bytes | None) -> None:
        if value is None:
            self._dismissed.get(key, {}).pop(name, None)
            return
        document = json.loads(value)
        if document["format"] != DISMISSALS_FORMAT:
            raise ValueError
        dismissal = Dismissal(str(document["reason"]), int(document["time"]))
        self._dismissed.setdefault(key, {})[name] = _marks(key, document[_DISMISSED]), dismissal


def entries_dismissing(
    letters: Iterable[DeadLetter], dismissal: Dismissal, stream: Stream
) -> Iterator[Outgoing]:
    """Gives what to write for these open letters to be dismissed."""
    for key, marks in _by_block(letters).items():
        pairs = _pairs(key, marks)
        # A record is dismissed only once, so the first of them names the entry.
        yield _entry(
            stream,
            (*key, _DISMISSED, *pairs[0]),
            {"format": DISMISSALS_FORMAT, **dismissal._asdict(), _DISMISSED: pairs},
        )


def _entry(stream: Stream, key: tuple[object, ...], document: dict[str, object]) -> Outgoing:
    value = json.dumps(document, separators=(",", ":")).encode()
    return Outgoing(ledger_topic(stream).name, 0, ":".join(map(str, key)).encode(), value)


def _by_block(letters: Iterable[DeadLetter]) -> dict[_BlockKey, list[int]]:
    blocks: dict[_BlockKey, list[int]] = {}
    for key, mark in map(locate, letters):
        blocks.setdefault(key, []).append(mark)
    return blocks


def _pairs(key: _BlockKey, marks: Iterable[int]) -> list[list[int]]:
    return [[key[2] + mark // _TIMES, mark % _TIMES] for mark in sorted(marks)]


def _marks(key: _BlockKey, pairs: Iterable[list[int]]) -> array[int]:
    return array("Q", sorted((offset - key[2]) * _TIMES + time for offset, time in pairs))


def _holds(marks: Sequence[int], mark: int) -> bool:
    index = bisect_left(marks, mark)
    return index < len(marks) and marks[index] == mark


def locate(letter: DeadLetter) -> tuple[_BlockKey, int]:
    """Gives the block of a letter's record, and the 64 bits that mark the record in it."""
    within = letter.offset % _BLOCK
    mark = within * _TIMES + (letter.timestamp or 0) % _TIMES
    return (letter.topic, letter.partition, letter.offset - within), mark
