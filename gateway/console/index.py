"""Keeps a stream's table of letters in step with its dead-letter topic and its ledger."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from threading import Event, Semaphore

import numpy as np

from gateway.console.table import Closed, Table, closed_by
from gateway.errors import GatewayError, OutageError
from gateway.kafka.admin import NO_ID
from gateway.kafka.reading import Record, TopicReader
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.ledger import Ledger, ledger_topic
from gateway.triage.letters import Letter
from gateway.triage.scan import Cluster

MOST_OFFSETS = 3_000_000
"""This many of a dead-letter topic's newest offsets are indexed."""
_NO_LEDGER = Ledger()
# Each reader is a Kafka client with its own threads and buffers, and a console can have hundreds of streams.
_READERS = Semaphore(4)

Spans = Mapping[int, range]


@dataclass(frozen=True)
class Snapshot:
    """A snapshot holds the letters as they were at one moment."""

    table: Table = field(default_factory=Table)
    has_expired: bool = False
    """This is true where Kafka has deleted older letters."""
    is_cut: bool = False
    """This is true where the topic has older letters than the table."""
    lacks_keys: bool = False
    """This is true where some keys could not be decoded, for want of the registry."""


class _ReadPosition:
    """Remembers how far a topic has been read."""

    def __init__(self, topic: str) -> None:
        self.topic, self.id = topic, NO_ID
        self.ends: dict[int, int] = {}

    def spans(self, cluster: Cluster) -> Spans:
        """Gives what the topic holds. If it was made anew, all of that counts as unread."""
        spans = cluster.admin.spans(self.topic)
        topic_id = cluster.admin.topic_ids([self.topic]).get(self.topic, NO_ID) if spans else NO_ID
        if topic_id != self.id or any(n not in spans or spans[n].stop < end for n, end in self.ends.items()):
            self.id, self.ends = topic_id, {}
        return spans

    def unread(self, spans: Spans) -> Spans:
        rest = {n: range(max(span.start, self.ends.get(n, 0)), span.stop) for n, span in spans.items()}
        return {number: span for number, span in rest.items() if span}

    def advance(self, spans: Spans) -> None:
        self.ends = {number: span.stop for number, span in spans.items()}


class Index:
    """Reads each letter once. `catch_up` is for one thread at a time, and any may read the attributes."""

    def __init__(self, open_source: Callable[[], DeadLetters], stopping: Event) -> None:
        self.snapshot: Snapshot | None = None
        self.ledger: Ledger | None = None
        self.ledger_problem: str | None = None
        self.progress = 0, 0
        """This says how many offsets of how many the current run has read."""
        self._open_source, self._stopping = open_source, stopping
        self._read_positions: dict[str, _ReadPosition] = {}
        self._closed: Closed = {}
        self._judged_by: Ledger | None = None
        self._floors: dict[int, int] = {}
        self._undecoded: Record | None = None

    def catch_up(self) -> Snapshot:
        """Reads what is new. Raises MissingTopicError, and UsageError or OutageError."""
        source = self._open_source()
        source.cluster.partitions(source.topic)
        self._follow_ledger(source)
        read_position = self._read_position(source.topic)
        held = read_position.spans(source.cluster)
        if not read_position.ends or self._can_decode_again(source):
            read_position.ends, self._floors, self._undecoded, self.snapshot = {}, {}, None, None
        spans = self._newest(held)
        table = self._within(self.snapshot.table, spans) if self.snapshot else Table()
        known = len(table)
        if unread := read_position.unread(spans):
            table = table.extended(self._letters(source, unread), source.decoder)
        if len(table) > known or self._judged_by is not self.ledger:
            table = table.with_states(self._closed, known if self._judged_by is self.ledger else 0)
        self._judged_by = self.ledger
        read_position.advance(spans)
        has_expired = any(span.start for span in held.values())
        self.snapshot = Snapshot(table, has_expired, spans != held, self._undecoded is not None)
        return self.snapshot

    def _follow_ledger(self, source: DeadLetters) -> None:
        """Reads the ledger's new entries. Pages work without it, so a failure is only noted."""
        read_position, ledger = (
            self._read_position(ledger_topic(source.stream).name),
            self.ledger or _NO_LEDGER,
        )
        try:
            spans = read_position.spans(source.cluster)
            ledger = ledger if read_position.ends else _NO_LEDGER
            if unread := read_position.unread(spans):
                # A replay writes a block again with each batch, and only the last counts.
                last = {
                    entry.key: entry for entry in self._records(source.cluster, read_position.topic, unread)
                }
                ledger = ledger.after(last.values(), source.stream)
            read_position.advance(spans)
            self.ledger_problem = None
        except GatewayError as error:
            self.ledger_problem = str(error)
        if ledger is not self.ledger:
            self._closed, self.ledger = closed_by(ledger), ledger

    def _read_position(self, topic: str) -> _ReadPosition:
        return self._read_positions.setdefault(topic, _ReadPosition(topic))

    def _newest(self, held: Spans) -> Spans:
        """Cuts each partition down by the same share, where the topic is too large."""
        total = sum(map(len, held.values()))
        for number, span in held.items():
            floor = span.stop - len(span) * min(total, MOST_OFFSETS) // max(total, 1)
            self._floors[number] = max(floor, self._floors.get(number, 0))
        return {number: range(self._floors[number], span.stop) for number, span in held.items()}

    def _within(self, table: Table, spans: Spans) -> Table:
        starts = np.array([spans[number].start for number in range(len(spans))])
        kept = table.letters.offset >= starts[table.letters.partition]
        return table if kept.all() else table.only(kept)

    def _can_decode_again(self, source: DeadLetters) -> bool:
        if self._undecoded is None:
            return False
        source.decoder.key_text(self._undecoded)
        return not source.decoder.outage

    def _letters(self, source: DeadLetters, spans: Spans) -> Iterator[Letter]:
        for record in self._records(source.cluster, source.topic, spans):
            yield source.letter(record, _NO_LEDGER)
            if source.decoder.outage and self._undecoded is None and source.stream.key_subjects:
                self._undecoded = record

    def _records(self, cluster: Cluster, topic: str, spans: Spans) -> Iterator[Record]:
        total = sum(map(len, spans.values()))
        with _READERS, TopicReader(cluster.settings, topic) as reader:
            reader.begin({n: span.start for n, span in spans.items()}, {n: s.stop for n, s in spans.items()})
            for count, record in enumerate(reader.rest()):
                if count % 1000 == 0:
                    self.progress = count, total
                    if self._stopping.is_set():
                        raise OutageError("the console is stopping")
                yield record
        self.progress = 0, 0
