"""Holds one stream of the console: its index of letters, and the letters that a page shows in full."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock

from gateway.authoring.explain import Term
from gateway.console.background import Task
from gateway.console.connection import Connection
from gateway.console.counts import LetterCounts, ListedLetter, Position, Row
from gateway.console.fetching import records_at
from gateway.console.index import Index
from gateway.contract.model import Contract, Stream
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.decoding import Decoder
from gateway.triage.ledger import Ledger
from gateway.triage.letters import Letter, declared_path
from gateway.triage.rows import RowReader
from gateway.triage.views import View, Viewer

MOST_EXAMPLES = 20
_RETRY_SECONDS = 30


@dataclass
class PageContent:
    """Holds what a page of letters shows beside their counts."""

    rows: list[Row]
    listed: list[ListedLetter]
    views: dict[Position, View] = field(default_factory=dict)
    """These show the listed letters and the rows' examples, but for any that did not come in time."""
    event_types: dict[Position, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def message(self, row: Row) -> str | None:
        """Gives what a row's example says of its cause."""
        view, wanted = self.views.get(row.example), (row.cause.rule, row.cause.field)
        violations = view.violations if view else ()
        alike = (each for each in violations if (each.rule, declared_path(each.field)) == wanted)
        # Masking can hide part of a field's name.
        found = next(alike, None) or next((each for each in violations if each.rule == wanted[0]), None)
        return found and found.message


class _CachedDecoder:
    """Keeps a decoder, and so the schemas that it has fetched, until the registry has failed it."""

    def __init__(self, make: Callable[[], Decoder]) -> None:
        self._make, self._made = make, 0.0
        self._decoder: Decoder | None = None

    def __call__(self) -> Decoder:
        if not self._decoder or (self._decoder.outage and time.monotonic() - self._made > _RETRY_SECONDS):
            self._decoder, self._made = self._make(), time.monotonic()
        self._decoder.begin_batch()
        return self._decoder


class _Indexed(DeadLetters):
    """Reads dead letters with the ledger that the index has read already."""

    def __init__(self, entry: ConsoleStream, decoder: Decoder) -> None:
        super().__init__(entry.contract, entry.connection.cluster, decoder)
        self._index = entry.index
        self._ledger_problem = entry.index.ledger_problem

    def ledger(self) -> Ledger:
        return self._index.ledger or super().ledger()


class ConsoleStream:
    """Gives pages the letters of one stream of one contract. Threads can share it."""

    def __init__(
        self,
        contract: Contract,
        stream: Stream,
        terms: Sequence[Term],
        connection: Connection,
        decoder: Callable[[], Decoder],
        stopping: Event,
    ) -> None:
        self.contract, self.stream, self.terms, self.connection = contract, stream, terms, connection
        self._new_decoder, self._for_pages, for_index = (
            decoder,
            _CachedDecoder(decoder),
            _CachedDecoder(decoder),
        )
        self._lock = Lock()
        self.index = Index(lambda: _Indexed(self, for_index()), stopping)
        self.catch_up = Task("console-index", self.index.catch_up)

    def meaning_of(self, rule: str) -> str | None:
        """Gives what the contract asks under the name that violations have."""
        named = (term for term in self.terms if rule == "/".join(filter(None, (term.event_type, term.name))))
        return next((term.meaning for term in named if term.where == "record"), None)

    def dead_letters(self) -> DeadLetters:
        """Gives a reader of the letters with a decoder of its own, for work that takes long."""
        return _Indexed(self, self._new_decoder())

    def show(self, counts: LetterCounts, page: int, seconds: float, *, reveal: bool) -> PageContent:
        with self._reading() as source:
            shown = PageContent(counts.rows(source.decoder.label), counts.page(page))
        positions = [
            *(each.position for each in shown.listed),
            *(row.example for row in shown.rows[:MOST_EXAMPLES]),
        ]
        records = records_at(source.cluster.settings, source.topic, positions, time.monotonic() + seconds)
        with self._reading() as source:
            viewer, ledger = Viewer(source.decoder, reveal=reveal), source.ledger()
            for position, record in records.items():
                view = shown.views[position] = viewer(source.letter(record, ledger))
                shown.event_types[position] = self._event_type(source, view.letter)
            shown.notes = source.notes
        if len(records) < len(set(positions)):
            shown.notes.append("Kafka did not send every letter in time, so some show only their place.")
        return shown

    def letter(self, position: Position, *, reveal: bool) -> tuple[View, str | None, list[str]]:
        """Gives a letter, its type of event, and what kept it from being whole."""
        with self._reading() as source:
            letter = source.with_full_record(source.at(*position))
            return (
                Viewer(source.decoder, reveal=reveal)(letter),
                self._event_type(source, letter),
                source.notes,
            )

    @contextmanager
    def _reading(self) -> Iterator[DeadLetters]:
        with self._lock:
            yield _Indexed(self, self._for_pages())

    def _event_type(self, source: DeadLetters, letter: Letter) -> str | None:
        """Takes it from a rule's name where it can, since the record itself may not decode."""
        if not (self.stream.event_types and letter.about):
            return None
        rules = [each.rule for each in letter.about.violations]
        named = [
            each
            for each in self.stream.event_types
            if any(rule.startswith(each.qualified("")) for rule in rules)
        ]
        if named:
            return max((each.event_type or "" for each in named), key=len)
        decoded = RowReader(source.decoder)(letter.record)
        return decoded.stream.event_type if decoded else None
