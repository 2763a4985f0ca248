"""The order in which a batch becomes final: Kafka commits it, and only then do positions and keys move on."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from gateway.guarantees.tally import Tally
from gateway.headers import own_headers
from gateway.kafka.batch import Batch, count_records
from gateway.kafka.failures import Objection, OutputError, RefusedError
from gateway.kafka.refusals import Doubt, TopicLimits
from gateway.kafka.sinks import NOW, Sink, Write
from gateway.kafka.source import Commit, Source
from gateway.relay.continuity import Continuity
from gateway.relay.judge import Judge, Task
from gateway.relay.notes import Note
from gateway.relay.pacing import BATCH_SECONDS
from gateway.relay.partitions import Partitions
from gateway.relay.routing import Routed, Router


@dataclass(frozen=True)
class Committed:
    routed: Sequence[Routed]
    """May lack a batch's last records, or all of them: judging stops in time, and at a pending schema."""
    tally: Tally | None
    """None where the one record turned out undeliverable after it had been tallied."""
    pending: Sequence[int] = ()
    """The partitions whose next record names a schema that the registry may not have learnt yet."""


class DoubtfulError(Exception):
    """Some records may be refused. Nothing was sent, and each of them should be tried alone."""

    def __init__(self, suspects: dict[int, list[int]]) -> None:
        self.suspects = suspects
        """Their indexes, by partition."""


@dataclass(frozen=True)
class Checkpoint:
    judge: Judge
    router: Router
    source: Source
    sink: Sink | None
    """None for an observer, which writes nothing."""
    limits: TopicLimits
    partitions: Partitions
    continuity: Continuity
    changelog: str
    before_commit: Callable[[], None]
    _changelog_ends: dict[int, int] = field(default_factory=dict)

    def commit(self, batches: Sequence[Batch], settled_at: float | None = None) -> Committed:
        """Judge, deliver and move the partitions on. A failure leaves them as they were.

        A record that came after `settled_at` is not rejected for its schema's id. Raises RefusedError and
        DoubtfulError only for several records: one is dealt with here.
        """
        self._changelog_ends.clear()
        try:
            committed = self._deliver(batches, settled_at)
        except BaseException:
            self._roll_back(batches)
            raise
        for routed in committed.routed:
            number = routed.batch.partition
            self.partitions.advance(number, routed.batch.end, self._changelog_ends.get(number))
        return committed

    def _deliver(self, batches: Sequence[Batch], settled_at: float | None) -> Committed:
        tally, deadline = Tally(self.judge.stream), time.monotonic() + BATCH_SECONDS
        tasks, refusals, doubted = [], [], False
        for batch in batches:
            partition, doubts = self.partitions.ready[batch.partition], self._doubts(batch)
            refusals.append({index: doubt.reason for index, doubt in doubts.items() if doubt.certain})
            doubted |= len(doubts) > len(refusals[-1])
            settled = len(batch.offsets)
            if settled_at is not None:
                settled = bisect_left(batch.offsets, partition.arrivals.end_at(settled_at))
            tasks.append(Task(batch, partition.memory, refusals[-1], settled))
        routed, pending = [], []
        for batch, refused, judged in zip(
            batches, refusals, self.judge.verdicts(tasks, tally, deadline), strict=True
        ):
            pending += [batch.partition] * judged.pending
            if judged.verdicts or not batch.offsets:
                part = batch.first(len(judged.verdicts))
                routed.append(
                    self.router.route(part, judged.verdicts, refused, judged.backfills, judged.by_column)
                )
        if len(batches) > 1 or count_records(batches) > 1:
            self._set_doubtful_apart(routed, doubted)
            if routed and (refusal := self._attempt(routed)):
                raise refusal
        elif routed:
            return self._deliver_alone(routed[0], tally)
        return Committed(routed, tally, pending)

    def _deliver_alone(self, record: Routed, tally: Tally) -> Committed:
        refusal = self._attempt_alone(record)
        if refusal is None:
            return Committed([record], tally)
        if record.rejected:
            return Committed([self._shrink(record, refusal)], tally)
        if record.warned and not (refusal := self._attempt_alone(self.router.unmarked(record))):
            return Committed([record], tally)
        # It is not forwarded after all, so its key must stay free for a corrected record.
        self._roll_back([record.batch])
        letter = self.router.undeliverable(record, refusal.message)
        return Committed([self._shrink(letter, self._attempt_alone(letter))], None)

    def _doubts(self, batch: Batch) -> dict[int, Doubt]:
        """Gives the records that the clean topic may refuse, should they pass."""
        if self.sink is None or not batch.offsets:
            return {}
        whole = Write(self.judge.stream.topic, batch.values, batch.keys, (), batch.timestamps, batch.headers)
        if (doubts := self.limits.doubts(whole)) and any(batch.headers):
            return self.limits.doubts(whole._replace(headers=list(map(own_headers, batch.headers))))
        return doubts

    def _set_doubtful_apart(self, routed: Sequence[Routed], doubted: bool) -> None:
        suspects: dict[int, list[int]] = {}
        for each in routed:
            for write in each.writes:
                # Unless headers were added to them, forwarded records have been looked at already.
                unseen = doubted or each.warned or each.backfills or write.topic != self.judge.stream.topic
                if unseen and (doubts := self.limits.doubts(write)):
                    suspects.setdefault(each.batch.partition, []).extend(
                        self.router.sources(each, write, doubts)
                    )
        if suspects:
            raise DoubtfulError(suspects)

    def _shrink(self, letter: Routed, refusal: RefusedError | None) -> Routed:
        """Deliver ever smaller forms of a dead letter for as long as its size is refused."""
        forms = self.router.smaller(letter)
        while refusal is not None:
            if refusal.objection is not Objection.SIZE or (smaller := next(forms, None)) is None:
                topic = self.judge.stream.dead_letter_topic
                raise OutputError(f"cannot write to {topic}: {refusal}; check that topic's settings")
            letter, refusal = smaller, self._attempt_alone(smaller)
        return letter

    def _attempt_alone(self, record: Routed) -> RefusedError | None:
        doubts = (doubt for write in record.writes for doubt in self.limits.doubts(write).values())
        certain = next((doubt for doubt in doubts if doubt.certain), None)
        return RefusedError(certain.reason, certain.objection) if certain else self._attempt([record])

    def _attempt(self, routed: Sequence[Routed]) -> RefusedError | None:
        ids, commits, state = self.continuity.for_note, {}, []
        for each in routed:
            number, end, bookmark = each.batch.partition, each.batch.end, None
            if self.sink and (memory := self.partitions.ready[number].memory) is not None:
                bookmark, nothing = memory.bookmark(end), repeat(None)
                if entries := memory.pending_entries():
                    state.append(
                        Write(self.changelog, entries, nothing, repeat(number), repeat(NOW), nothing)
                    )
            commits[number] = Commit(end, str(Note(ids, bookmark)))
        if self.sink is None:
            self.source.commit(commits)
            return None
        self.sink.limit_batches(self.limits.batch_bytes)
        records = [write for each in routed for write in each.writes]
        try:
            self._changelog_ends.update(self.sink.deliver(records, state, commits, self.before_commit))
        except RefusedError as refusal:
            self.limits.refresh()
            return refusal
        return None

    def _roll_back(self, batches: Sequence[Batch]) -> None:
        for batch in batches:
            if (memory := self.partitions.ready[batch.partition].memory) is not None:
                memory.rollback()
