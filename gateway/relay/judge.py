"""One version of a stream's contract, applied to batches."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

from gateway.contract.model import Contract, Mode, Stream
from gateway.headers import UNREADABLE_HEADERS
from gateway.kafka.batch import NO_TIMESTAMP, Batch
from gateway.registry.protocol import Registry
from gateway.relay.logs import Log
from gateway.relay.options import Options
from gateway.relay.subjects import Subjects
from gateway.validation.guarantees.tally import Tally
from gateway.validation.judges import WriterReport
from gateway.validation.keyed.memory import KeyMemory
from gateway.validation.validator import Validator
from gateway.violations import Violation

Verdict = Sequence[Violation]


class Judge:
    def __init__(
        self, contract: Contract, stream: Stream, registry: Registry | None, options: Options
    ) -> None:
        self.contract = contract
        self.stream = stream
        self.unlisted_fields: dict[str, int] = {}
        """How many each writer schema has."""
        self._log = Log.of(contract, stream)
        self._mirrors = options.mirror_subjects
        self._mirror_due = False
        self.subjects = subjects = Subjects(stream, registry, options.limits, self._log)
        self._validator = Validator(
            stream,
            values=subjects.values.resolve if subjects.values else None,
            keys=subjects.keys.resolve if subjects.keys else None,
            limits=options.limits,
            on_writer=self._meet,
            on_unreadable=self._meet_unreadable,
        )

    def verdicts(self, batch: Batch, memory: KeyMemory | None, tally: Tally) -> list[Verdict]:
        """May block on the registry. Raises OutageError, or SchemaError for a schema that we cannot read."""
        timestamps: Sequence[int | None] = batch.timestamps
        if NO_TIMESTAMP in timestamps:
            timestamps = [None if timestamp == NO_TIMESTAMP else timestamp for timestamp in timestamps]
        check = self._validator.check
        columns = batch.values, batch.keys, batch.headers, timestamps, batch.offsets
        if batch.unreadable:
            verdicts = [
                UNREADABLE_HEADERS if record[-1] in batch.unreadable else check(*record, memory, tally)
                for record in zip(*columns, strict=True)
            ]
        else:
            # The hot path: nothing but the validator runs as Python.
            verdicts = list(map(check, *columns, repeat(memory), repeat(tally)))
        if len(verdicts) != len(batch.offsets):
            raise RuntimeError("a StopIteration in the validator cut the batch short")
        if self._mirror_due:
            # Before the first record of a new schema is forwarded, so that no reader gets there first.
            self.subjects.mirror()
            self._mirror_due = False
        return verdicts

    def _meet_unreadable(self, cause: str) -> None:
        self._mirror_due = self._mirrors
        outcomes = {Mode.ENFORCE: "dead-lettered", Mode.WARN: "forwarded unchecked", Mode.OBSERVE: "counted"}
        self._log.error("unreadable_schema", f"{cause}. Its records are {outcomes[self.stream.mode]}")

    def _meet(self, writer: WriterReport) -> None:
        self._mirror_due = self._mirrors
        self._log.info("schema", f"checking records written with {writer.label}", schema=writer.label)
        self.unlisted_fields[writer.label] = len(writer.unlisted_fields)
        if writer.unlisted_fields:
            names = ", ".join(writer.unlisted_fields)
            message = f"{writer.label} has fields that the contract does not list: {names}"
            self._log.warning("unlisted_fields", message, schema=writer.label)
        for term in writer.unenforced:
            self._log.warning("unenforced", f"{writer.label}: {term}", schema=writer.label)
