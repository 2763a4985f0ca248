"""Sending letters back to the raw topic, each once, if today's contract passes them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from gateway.errors import GatewayError, OutageError
from gateway.formats.scalars import UnfitError
from gateway.headers import DeadLetter, reason
from gateway.kafka.failures import RefusedError
from gateway.kafka.transactions import FencedError, Outgoing, SoleWriter
from gateway.triage.corrections import Corrector
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.exports import Exported
from gateway.triage.ledger import Ledger, LedgerError, ledger_topic, require_lasting
from gateway.triage.ledger_identity import LedgerIdentity
from gateway.triage.letters import Letter, Selection
from gateway.triage.overwrites import CompactedTopics
from gateway.triage.report import Report
from gateway.triage.scan import Progress
from gateway.violations import Code, Severity, Violation, first_error
from gateway.wording import counted

MAX_ATTEMPTS = 3
# Only their place among other records made them bad, and a replay could slip them past the rule.
_LEFT_OUT = (Code.DUPLICATE, Code.OUT_OF_ORDER)
_TRANSACTION_RECORDS, _TRANSACTION_BYTES = 2000, 8 * 1024**2
# Each round reads the compacted topics again.
_ROUND_RECORDS, _ROUND_BYTES = 25_000, 64 * 1024**2
_EXAMPLES = 3


class Fate(StrEnum):
    PASSING = "passing"
    FAILING = "failing"
    ALREADY_REPLAYED = "already_replayed"
    LEFT_OUT = "left_out"
    CAPPED = "capped"
    SUPERSEDED = "superseded"
    GONE = "gone"
    MISPLACED = "misplaced"
    REFUSED = "refused"
    FOREIGN = "foreign"


@dataclass(frozen=True)
class ReplayOptions:
    execute: bool = False
    max_attempts: int = MAX_ATTEMPTS
    skip_superseded: bool = False
    accept_lost_ledger: bool = False


@dataclass
class Outcome:
    still_failing: Report
    fates: Counter[Fate] = field(default_factory=Counter)
    examples: dict[Fate, list[str]] = field(default_factory=dict)
    """The positions of the first few."""
    sent: int = 0
    corrected: int = 0
    inexact: int = 0
    overwrites: int = 0
    overwrite_examples: list[str] = field(default_factory=list)
    refusal: str | None = None
    lost_ledger: str | None = None

    def count(self, fate: Fate, letter: Letter) -> None:
        self.fates[fate] += 1
        if self.fates[fate] <= _EXAMPLES:
            self.examples.setdefault(fate, []).append(letter.position)


class Replay:
    """One preview or one execution. Entering an execution stops any other that is running."""

    def __init__(self, dead_letters: DeadLetters, selection: Selection, options: ReplayOptions) -> None:
        self._source = dead_letters
        self._stream = dead_letters.stream
        self._selection = selection
        self._options = options
        self._validator = dead_letters.decoder.validator()
        self._partitions = dead_letters.cluster.partitions(self._stream.raw_topic)
        self._ledger, self._chosen = Ledger(), Ledger()
        self._writer: SoleWriter | None = None
        self._stack = ExitStack()
        self.compacted = CompactedTopics(dead_letters.cluster, self._stream)
        self.outcome = Outcome(Report(dead_letters.decoder))

    def __enter__(self) -> Self:
        cluster = self._source.cluster
        self._identity = LedgerIdentity(cluster.admin, self._stream)
        if not self._options.accept_lost_ledger:
            self.outcome.lost_ledger = self._identity.loss()
        if self._options.execute:
            if self.outcome.lost_ledger:
                raise LedgerError(self.outcome.lost_ledger)
            require_lasting(cluster, self._stream)
            try:
                writer = SoleWriter(cluster.settings, ledger_topic(self._stream).name)
            except FencedError:
                raise self._taken_over() from None
            self._writer = self._stack.enter_context(writer)
        # Only now: the writer before this one could commit until it was stopped.
        self._ledger = Ledger.read(cluster, self._stream)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def from_topic(self, progress: Progress | None = None) -> None:
        letters = self._source.read(replace(self._selection, limit=None), progress, ledger=self._ledger)
        self._run((letter, None) for letter in letters)

    def from_export(self, lines: Iterable[Exported]) -> None:
        unlimited, key_text = replace(self._selection, limit=None), self._source.decoder.key_text
        self._run((line.letter, line) for line in lines if any(unlimited.pick([line.letter], key_text)))

    def _run(self, candidates: Iterable[tuple[Letter, Exported | None]]) -> None:
        sizes = (
            (_ROUND_RECORDS, _ROUND_BYTES)
            if self.compacted.names
            else (_TRANSACTION_RECORDS, _TRANSACTION_BYTES)
        )
        for letters in _batches(self._passing(candidates), *sizes):
            for batch in _batches(self._weigh_overwrites(letters), _TRANSACTION_RECORDS, _TRANSACTION_BYTES):
                self._send(batch)
        if self._writer:
            self._writer.await_visible()
        # A key that could not be decoded matched no filter, so its letter was never judged.
        if self._selection.keys and (outage := self._source.decoder.outage):
            raise OutageError(f"--key may have missed letters: {outage}")

    def _passing(self, candidates: Iterable[tuple[Letter, Exported | None]]) -> Iterator[Letter]:
        """The limit counts those that pass, so that the same command again takes the next ones."""
        correct, passed = Corrector(self._source.decoder), 0
        for letter, line in candidates:
            fate = self._excluded(letter)
            if fate is None:
                letter, fate = self._judged(letter, line, correct)
            if fate is not Fate.PASSING:
                self.outcome.count(fate, letter)
                continue
            self._chosen.add(_about(letter))
            yield letter
            if (passed := passed + 1) == self._selection.limit:
                return

    def _excluded(self, letter: Letter) -> Fate | None:
        about = letter.about
        if about is None:
            return Fate.FOREIGN
        if about in self._ledger or about in self._chosen:
            return Fate.ALREADY_REPLAYED
        if about.topic != self._stream.raw_topic or about.partition not in self._partitions:
            return Fate.MISPLACED
        if any(each.code in _LEFT_OUT and each.code not in self._selection.codes for each in letter.causes):
            return Fate.LEFT_OUT
        return Fate.CAPPED if about.attempt >= self._options.max_attempts else None

    def _judged(self, letter: Letter, line: Exported | None, correct: Corrector) -> tuple[Letter, Fate]:
        changed = inexact = False
        try:
            if line:
                letter, changed, inexact = correct(line)
        except UnfitError as error:
            problem = error.message.removeprefix(f"{error.field}: ")
            unfit = Violation(Code.TYPE, "correction", error.field or None, Severity.ERROR, problem)
            return letter, self._fails(letter, [unfit])
        if not changed:
            letter = self._source.made_whole(letter)
        record, about = letter.record, _about(letter)
        if about.stub:
            return letter, Fate.GONE
        found = self._validator.check(
            record.value, record.key, about.replay_headers(), round(time.time() * 1000)
        )
        if first_error(found):
            return letter, self._fails(letter, found)
        self.outcome.corrected += changed
        self.outcome.inexact += inexact
        return letter, Fate.PASSING

    def _fails(self, letter: Letter, found: Sequence[Violation]) -> Fate:
        today = letter._replace(about=replace(_about(letter), violations=tuple(found), reason=reason(found)))
        self.outcome.still_failing.add(today, today.causes)
        return Fate.FAILING

    def _weigh_overwrites(self, letters: list[Letter]) -> Iterator[Letter]:
        outcome = self.outcome
        for letter, superseded in zip(letters, self.compacted.superseded(letters), strict=True):
            if superseded and self._options.skip_superseded:
                outcome.count(Fate.SUPERSEDED, letter)
                continue
            outcome.overwrites += superseded
            if superseded and outcome.overwrites <= _EXAMPLES:
                outcome.overwrite_examples.append(letter.position)
            yield letter

    def _send(self, letters: list[Letter]) -> None:
        try:
            if self._writer:
                self._commit(self._writer, letters)
        except RefusedError as error:
            # The broker does not say which record it refuses, so halve until one is left.
            if half := len(letters) // 2:
                self._send(letters[:half])
                self._send(letters[half:])
            else:
                self.outcome.count(Fate.REFUSED, letters[0])
                self.outcome.refusal = str(error)
            return
        for letter in letters:
            self.outcome.count(Fate.PASSING, letter)

    def _commit(self, writer: SoleWriter, letters: list[Letter]) -> None:
        admin, topic = self._source.cluster.admin, ledger_topic(self._stream)
        if not self.outcome.sent and not admin.partitions(topic.name):
            admin.create([topic])
        self._identity.secure()
        abouts = list(map(_about, letters))
        records = [
            Outgoing(
                about.topic, about.partition, letter.record.key, letter.record.value, about.replay_headers()
            )
            for letter, about in zip(letters, abouts, strict=True)
        ]
        try:
            writer.commit([*records, *self._ledger.entries_adding(abouts, self._stream)])
        except FencedError:
            raise self._taken_over() from None
        for about in abouts:
            self._ledger.add(about)
        self.outcome.sent += len(letters)

    def _taken_over(self) -> GatewayError:
        return GatewayError(
            f"another replay of {self._source.topic} took over, or this one stalled, after it had sent "
            f"{counted(self.outcome.sent, 'record')}; running it again sends only what is left"
        )


def _about(letter: Letter) -> DeadLetter:
    assert letter.about is not None
    return letter.about


def _batches(letters: Iterable[Letter], most_records: int, most_bytes: int) -> Iterator[list[Letter]]:
    batch: list[Letter] = []
    size = 0
    for letter in letters:
        batch.append(letter)
        size += len(letter.record.value or b"") + len(letter.record.key or b"")
        if len(batch) >= most_records or size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
