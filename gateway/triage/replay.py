"""Sends letters back to the raw topic, each once, if today's contract passes them."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import compress
from typing import Self

from gateway.formats.scalars import UnfitError
from gateway.headers import DeadLetter, reason
from gateway.kafka.failures import RefusedError
from gateway.kafka.transactions import Outgoing
from gateway.triage.corrections import Corrector
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.exports import Exported
from gateway.triage.fixes.model import Fix
from gateway.triage.fixes.repairing import Effect, Repairer
from gateway.triage.ledger import Ledger
from gateway.triage.ledger_writer import TRANSACTION_RECORDS, LedgerWriter
from gateway.triage.letters import PLACED_CODES, Letter, Selection, State
from gateway.triage.report import Report
from gateway.triage.scan import Progress
from gateway.triage.superseding.checks import SupersededCheck
from gateway.triage.views import Viewer
from gateway.violations import Code, Severity, Violation, first_error
from gateway.wording import counted

MAX_ATTEMPTS = 3
_TRANSACTION_BYTES = 8 * 1024**2
# Each round looks for newer records again.
_ROUND_RECORDS, _ROUND_BYTES = 25_000, 64 * 1024**2
_EXAMPLES = 3


class Disposition(StrEnum):
    PASSING = "passing"
    FAILING = "failing"
    ALREADY_REPLAYED = "already_replayed"
    DISMISSED = "dismissed"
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
    skip_superseded: bool | None = None
    """If this is None, only the superseded changes to a table are left out."""
    accept_lost_ledger: bool = False
    fixes: Sequence[Fix] = ()


@dataclass
class Outcome:
    still_failing: Report
    dispositions: Counter[Disposition] = field(default_factory=Counter)
    examples: dict[Disposition, list[str]] = field(default_factory=dict)
    """These are the positions of the first few."""
    sent: int = 0
    corrected: int = 0
    inexact: int = 0
    overwrites: int = 0
    overwrite_examples: list[str] = field(default_factory=list)
    refusal: str | None = None
    lost_ledger: str | None = None
    effects: list[Effect] = field(default_factory=list)
    """This is what each fix did."""

    def count(self, disposition: Disposition, letter: Letter) -> None:
        self.dispositions[disposition] += 1
        if self.dispositions[disposition] <= _EXAMPLES:
            self.examples.setdefault(disposition, []).append(letter.position)


class Replay:
    """A replay is one preview or one execution. Entering an execution stops any other that is running."""

    def __init__(
        self,
        dead_letters: DeadLetters,
        selection: Selection,
        options: ReplayOptions,
        viewer: Viewer | None = None,
    ) -> None:
        """Prepares the replay. `viewer` says whether the examples of fixes may show classified values."""
        self._source = dead_letters
        self._stream = dead_letters.stream
        self._selection = selection
        self._options = options
        decoder = dead_letters.decoder
        self._validator = decoder.validator()
        self._partitions = dead_letters.cluster.partitions(self._stream.raw_topic)
        self._writer = LedgerWriter(
            dead_letters, execute=options.execute, accept_loss=options.accept_lost_ledger
        )
        self._chosen = Ledger()
        self._repairer = Repairer(decoder, viewer or Viewer(decoder, reveal=False)) if options.fixes else None
        self.outcome = Outcome(Report(decoder))
        if self._repairer:
            self.outcome.effects = list(map(self._repairer.effect_of, options.fixes))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._writer)
            self.outcome.lost_ledger = self._writer.loss
            self.superseding = SupersededCheck(
                self._source, self._writer.ledger, self._options.skip_superseded
            )
            stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.__exit__()

    def from_topic(self, progress: Progress | None = None) -> None:
        letters = self._source.read(
            replace(self._selection, limit=None), progress, ledger=self._writer.ledger
        )
        self._run((letter, None) for letter in letters)

    def from_export(self, lines: Iterable[Exported]) -> None:
        unlimited, key_text = replace(self._selection, limit=None), self._source.decoder.key_text
        stated = (replace(line, letter=self._writer.ledger.with_state(line.letter)) for line in lines)
        self._run((line.letter, line) for line in stated if any(unlimited.pick([line.letter], key_text)))

    def warnings(self) -> list[str]:
        """Words what the replay has done, or would do, that its user may not want."""
        outcome, superseding = self.outcome, self.superseding
        warnings = [outcome.lost_ledger] if outcome.lost_ledger else []
        if outcome.overwrites:
            records, examples = counted(outcome.overwrites, "record"), ", ".join(outcome.overwrite_examples)
            verb = "overwrote" if self._options.execute else "would overwrite"
            advice = "--skip-superseded leaves such records out"
            if superseding.is_change_stream:
                advice = "without --include-superseded, such records are left out"
            where = " and ".join(superseding.where)
            warnings.append(f"{records} (such as {examples}) {verb} a newer value {where}; {advice}")
        if outcome.inexact:
            warnings.append(
                f"{counted(outcome.inexact, 'corrected record')} had parts that JSON cannot tell, such as "
                "Protobuf extensions or look-alike union branches; to keep them, edit value_base64 instead"
            )
        return warnings

    def _run(self, candidates: Iterable[tuple[Letter, Exported | None]]) -> None:
        transaction = TRANSACTION_RECORDS, _TRANSACTION_BYTES
        sizes = (_ROUND_RECORDS, _ROUND_BYTES) if self.superseding.reads_topics else transaction
        for letters in _batches(self._passing(candidates), *sizes):
            for batch in _batches(self._filter_superseded(letters), *transaction):
                self._send(batch)
        self._writer.await_visible()
        self._source.require_decoded_keys(self._selection)

    def _passing(self, candidates: Iterable[tuple[Letter, Exported | None]]) -> Iterator[Letter]:
        """Yields the letters that pass. The limit counts those, so the same command again takes the next."""
        correct, passed = Corrector(self._source.decoder), 0
        for letter, line in candidates:
            disposition = self._excluded(letter)
            if disposition is None:
                letter, disposition = self._judged(letter, line, correct)
            if disposition is not Disposition.PASSING:
                self.outcome.count(disposition, letter)
                continue
            self._chosen.add(_about(letter))
            yield letter
            if (passed := passed + 1) == self._selection.limit:
                return

    def _excluded(self, letter: Letter) -> Disposition | None:
        about = letter.about
        if about is None:
            return Disposition.FOREIGN
        if about in self._writer.ledger or about in self._chosen:
            return Disposition.ALREADY_REPLAYED
        if letter.state is State.DISMISSED and self._selection.state is not State.DISMISSED:
            return Disposition.DISMISSED
        if about.topic != self._stream.raw_topic or about.partition not in self._partitions:
            return Disposition.MISPLACED
        if any(
            each.code in PLACED_CODES and each.code not in self._selection.codes for each in letter.causes
        ):
            return Disposition.LEFT_OUT
        return Disposition.CAPPED if about.attempt >= self._options.max_attempts else None

    def _judged(
        self, letter: Letter, line: Exported | None, correct: Corrector
    ) -> tuple[Letter, Disposition]:
        changed = inexact = False
        try:
            if line:
                letter, changed, inexact = correct(line)
        except UnfitError as error:
            problem = error.message.removeprefix(f"{error.field}: ")
            unfit = Violation(Code.TYPE, "correction", error.field or None, Severity.ERROR, problem)
            return letter, self._fails(letter, [unfit])
        if not changed:
            letter = self._source.with_full_record(letter)
        record, about = letter.record, _about(letter)
        if about.stub:
            return letter, Disposition.GONE
        if self._repairer and (start := self._repairer.start(letter)):
            repair = self._repairer.apply(start, self._options.fixes)
            self._repairer.count(repair, repair.steps)
            if repair.steps:
                letter, changed, inexact = repair.fixed_letter(), True, inexact or repair.is_inexact
                record, about = letter.record, _about(letter)
        found = self._validator.check(
            record.value, record.key, about.replay_headers(), round(time.time() * 1000)
        )
        if first_error(found):
            return letter, self._fails(letter, found)
        self.outcome.corrected += changed
        self.outcome.inexact += inexact
        return letter, Disposition.PASSING

    def _fails(self, letter: Letter, found: Sequence[Violation]) -> Disposition:
        today = letter._replace(about=replace(_about(letter), violations=tuple(found), reason=reason(found)))
        self.outcome.still_failing.add(today, today.causes)
        return Disposition.FAILING

    def _filter_superseded(self, letters: list[Letter]) -> Iterator[Letter]:
        outcome = self.outcome
        for letter, superseded in zip(letters, self.superseding.superseded(letters), strict=True):
            if superseded and self.superseding.leaves_out:
                outcome.count(Disposition.SUPERSEDED, letter)
                continue
            outcome.overwrites += superseded
            if superseded and outcome.overwrites <= _EXAMPLES:
                outcome.overwrite_examples.append(letter.position)
            yield letter

    def _send(self, letters: list[Letter]) -> None:
        try:
            while self._options.execute and letters and (kept := self._commit(letters)) is not letters:
                letters = kept
        except RefusedError as error:
            # The broker does not say which record it refuses, so halve until one is left.
            if half := len(letters) // 2:
                self._send(letters[:half])
                self._send(letters[half:])
            else:
                self.outcome.count(Disposition.REFUSED, letters[0])
                self.outcome.refusal = str(error)
            return
        for letter in letters:
            self.outcome.count(Disposition.PASSING, letter)

    def _commit(self, letters: list[Letter]) -> list[Letter]:
        """Gives the same list once it is sent, or else those that were not superseded at the last moment."""
        abouts, ledger, overtaken = list(map(_about, letters)), self._writer.ledger, list[bool]()
        records = [
            Outgoing(
                about.topic, about.partition, letter.record.key, letter.record.value, about.replay_headers()
            )
            for letter, about in zip(letters, abouts, strict=True)
        ]

        def approve() -> bool:
            overtaken[:] = self.superseding.overtaken_meanwhile(letters)
            return not any(overtaken)

        if not self._writer.commit(
            [*records, *ledger.entries_adding(abouts, self._stream)], len(letters), approve
        ):
            for letter in compress(letters, overtaken):
                self.outcome.count(Disposition.SUPERSEDED, letter)
            return [letter for letter, left_out in zip(letters, overtaken, strict=True) if not left_out]
        for about in abouts:
            ledger.add(about)
        self.outcome.sent += len(letters)
        return letters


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
