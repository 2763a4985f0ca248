"""The order in which a batch becomes final: outputs, changelog, offsets, and only then memory and metrics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

from gateway.kafka.batch import Batch, count_records
from gateway.kafka.failures import Objection, OutputError, RefusedError
from gateway.kafka.sinks import NOW, Sink, Write
from gateway.kafka.source import Source
from gateway.relay.judge import Judge
from gateway.relay.partitions import Partition
from gateway.relay.routing import Routed, Router
from gateway.validation.guarantees.tally import Tally


@dataclass(frozen=True)
class Committed:
    routed: Sequence[Routed]
    tally: Tally | None
    """None where the one record turned out undeliverable after it had been tallied."""


@dataclass(frozen=True)
class Checkpoint:
    judge: Judge
    router: Router
    source: Source
    sink: Sink | None
    """None for an observer, which writes nothing."""
    changelog: str
    before_commit: Callable[[], None]

    def commit(self, batches: Sequence[Batch], partitions: Mapping[int, Partition]) -> Committed:
        """Judge and deliver. The caller then commits each partition's memory; a failure rolls it back.

        Raises RefusedError only for several records: one is dealt with here.
        """
        memories = {
            batch.partition: memory
            for batch in batches
            if (memory := partitions[batch.partition].memory) is not None
        }
        tally = Tally(self.judge.stream)
        try:
            routed = [
                self.router.route(batch, self.judge.verdicts(batch, memories.get(batch.partition), tally))
                for batch in batches
            ]
            state = [
                Write(self.changelog, entries, repeat(None), repeat(partition), repeat(NOW), repeat(None))
                for partition, memory in memories.items()
                if self.sink and (entries := memory.pending_entries())
            ]
            refusal = self._attempt(routed, state)
            if refusal is None:
                return Committed(routed, tally)
            if len(batches) > 1 or count_records(batches) > 1:
                raise refusal
            [record] = routed
            if record.rejected:
                return Committed([self._shrink(record, refusal)], tally)
            if record.warned and not (refusal := self._attempt([self.router.unmarked(record)], state)):
                return Committed(routed, tally)
            # It is not forwarded after all, so its key must stay free for a corrected record.
            for memory in memories.values():
                memory.rollback()
            letter = self.router.undeliverable(record, refusal.message)
            return Committed([self._shrink(letter, self._attempt([letter], []))], None)
        except BaseException:
            for memory in memories.values():
                memory.rollback()
            raise

    def _shrink(self, letter: Routed, refusal: RefusedError | None) -> Routed:
        """Deliver ever smaller forms of a dead letter for as long as its size is refused."""
        forms = self.router.smaller(letter)
        while refusal is not None:
            if refusal.objection is not Objection.SIZE or (smaller := next(forms, None)) is None:
                topic = self.judge.stream.dead_letter_topic
                raise OutputError(f"cannot write to {topic}: {refusal}; check that topic's settings")
            letter, refusal = smaller, self._attempt([smaller], [])
        return letter

    def _attempt(self, routed: Sequence[Routed], state: Sequence[Write]) -> RefusedError | None:
        offsets = {each.batch.partition: each.batch.end for each in routed}
        try:
            if self.sink is None:
                self.source.commit(offsets)
            else:
                records = [write for each in routed for write in each.writes]
                self.sink.deliver(records, state, offsets, self.before_commit)
        except RefusedError as refusal:
            return refusal
        return None
