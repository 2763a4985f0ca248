"""One version of a stream's contract, applied to batches."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, islice, repeat, takewhile
from typing import Any, NamedTuple

from gateway.contract.model import Contract, Mode, Stream
from gateway.guarantees.tally import Tally
from gateway.headers import UNREADABLE_HEADERS
from gateway.kafka.batch import NO_TIMESTAMP, Batch
from gateway.keys.state import KeyStateStore
from gateway.registry.catalog import SchemaPendingError
from gateway.relay.logs import Log
from gateway.relay.options import Options
from gateway.relay.subjects import Subjects
from gateway.validation import Records, Screener, Screening, WriterReport, validator_for
from gateway.violations import Violation

Verdict = Sequence[Violation]


class Task(NamedTuple):
    """One partition's batch, and what it is to be judged with."""

    batch: Batch
    key_state: KeyStateStore | None
    undeliverable: Mapping[int, str]
    """Why the clean topic refuses a record, by its index. It is to leave no key and no count."""
    settled: int
    """Only so many of its first records are old enough to be rejected for their schema's id."""


class BatchVerdicts(NamedTuple):
    verdicts: list[Verdict]
    """Those of the batch's first records. The rest must be read again."""
    pending: bool
    """The next record names a schema that the registry may not have learnt yet."""
    backfills: dict[int, str]
    """The id of each record's backfill, by offset."""
    by_column: int = 0
    """How many passed without the generated validator."""


class BatchValidator:
    def __init__(self, contract: Contract, stream: Stream, subjects: Subjects, options: Options) -> None:
        """Makes the validator.

        `subjects` may be those of the version before, so that what they know needs no registry.
        """
        self.contract = contract
        self.stream = stream
        self.unlisted_fields: dict[str, int] = {}
        """How many each writer schema has."""
        self._log = Log.of(contract, stream)
        self._mirrors = options.mirror_subjects
        self.subjects = subjects
        self._validator = validator_for(
            subjects.served(stream),
            values=subjects.values.resolve if subjects.values else None,
            keys=subjects.keys.resolve if subjects.keys else None,
            limits=options.limits,
            on_writer=self._note_writer,
            on_unreadable=self._note_unreadable,
        )
        self._screener = Screener(self._validator)

    def verdicts(self, tasks: Sequence[Task], tally: Tally, deadline: float) -> list[BatchVerdicts]:
        """Judges one record of each batch at least, and more until `deadline`. May block on the registry.

        Raises OutageError, or SchemaError for a schema that we cannot read.
        """
        has_key_state = any(task.key_state is not None for task in tasks)
        screening = self._screener.screen(list(map(_records, tasks)), tally, has_key_state=has_key_state)
        if screening is None:
            judged = [self._one_by_one(task, tally, deadline) for task in tasks]
        else:
            judged = [
                self._after(screening, number, task, tally, deadline) for number, task in enumerate(tasks)
            ]
            screening.tally()
            self._screener.learn(
                sum(each.by_column for each in judged), sum(len(each.verdicts) for each in judged)
            )
        if self._mirrors:
            # Before the first record of a new schema is forwarded, so that no reader gets there first.
            self.subjects.mirror_new()
        return judged

    def _after(
        self, screening: Screening, number: int, task: Task, tally: Tally, deadline: float
    ) -> BatchVerdicts:
        """Has the validator judge the records that did not pass by column."""
        batch, key_state, undeliverable, settled = task
        verdicts: list[Verdict] = [()] * len(batch.offsets)
        pending = False
        for index in screening.to_ask(number, key_state, deadline):
            if index and time.monotonic() > deadline:
                del verdicts[index:]
                break
            timestamp, offset = batch.timestamps[index], batch.offsets[index]
            if offset in batch.unreadable:
                verdicts[index] = UNREADABLE_HEADERS
                continue
            record = batch.values[index], batch.keys[index], batch.headers[index]
            state = (None, None) if index in undeliverable else (key_state, tally)
            self.subjects.be_patient(index >= settled)
            try:
                verdicts[index] = self._validator.check(
                    *record, None if timestamp == NO_TIMESTAMP else timestamp, offset, *state
                )
            except SchemaPendingError:
                del verdicts[index:]
                pending = True
                break
        return BatchVerdicts(verdicts, pending, tally.take_backfills(), screening.keep(number, len(verdicts)))

    def _one_by_one(self, task: Task, tally: Tally, deadline: float) -> BatchVerdicts:
        batch, key_state, undeliverable, settled = task
        timestamps: Sequence[int | None] = batch.timestamps
        if NO_TIMESTAMP in timestamps:
            timestamps = [None if timestamp == NO_TIMESTAMP else timestamp for timestamp in timestamps]
        key_states: Iterable[KeyStateStore | None] = repeat(key_state)
        tallies: Iterable[Tally | None] = repeat(tally)
        if undeliverable:
            key_states = [None if index in undeliverable else key_state for index in range(len(timestamps))]
            tallies = [None if index in undeliverable else tally for index in range(len(timestamps))]
        check: Any = self._validator.check

        def check_readable(*record: Any) -> Any:
            return UNREADABLE_HEADERS if record[4] in batch.unreadable else check(*record)

        # The hot path: nothing but the validator runs as Python, even to read the clock.
        in_time = chain([True], takewhile(deadline.__gt__, iter(time.monotonic, None)))
        columns = batch.values, batch.keys, batch.headers, timestamps, batch.offsets, key_states
        results = map(check_readable if batch.unreadable else check, *columns, compress(tallies, in_time))
        verdicts: list[Verdict] = []
        pending = False
        try:
            self.subjects.be_patient(False)
            verdicts.extend(islice(results, settled))
            if len(verdicts) == settled:
                self.subjects.be_patient(True)
                verdicts.extend(results)
        except SchemaPendingError:
            pending = True
        if len(verdicts) != len(timestamps) and not pending and time.monotonic() < deadline:
            raise RuntimeError("a StopIteration in the validator cut the batch short")
        return BatchVerdicts(verdicts, pending, tally.take_backfills())

    def _note_unreadable(self, cause: str) -> None:
        self.subjects.note_schema(cause)
        outcomes = {Mode.ENFORCE: "dead-lettered", Mode.WARN: "forwarded unchecked", Mode.OBSERVE: "counted"}
        self._log.error("unreadable_schema", f"{cause}. Its records are {outcomes[self.stream.mode]}")

    def _note_writer(self, writer: WriterReport) -> None:
        self.subjects.note_schema(writer.label)
        self._log.info("schema", f"checking records written with {writer.label}", schema=writer.label)
        self.unlisted_fields[writer.label] = len(writer.unlisted_fields)
        if writer.unlisted_fields:
            names = ", ".join(writer.unlisted_fields)
            message = f"{writer.label} has fields that the contract does not list: {names}"
            self._log.warning("unlisted_fields", message, schema=writer.label)
        for term in writer.unenforced:
            self._log.warning("unenforced", f"{writer.label}: {term}", schema=writer.label)


def _records(task: Task) -> Records:
    batch = task.batch
    excluded = [*task.undeliverable, *map(batch.offsets.index, batch.unreadable)]
    return Records(batch.values, batch.keys, batch.headers, batch.timestamps, batch.offsets, excluded)
