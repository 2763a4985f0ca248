"""The commit order: Kafka commits a batch, and only then do positions and remembered keys move on.

`Checkpoint.commit` is the whole order. Nothing else in the relay commits or rolls back a batch.
"""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

from gateway.guarantees.tally import Tally
from gateway.headers import own_headers
from gateway.kafka.batch import Batch, count_records
from gateway.kafka.failures import OutputError, RefusedError, RejectionCause, UnknownOutcomeError
from gateway.kafka.refusals import LikelyRejection, TopicLimits
from gateway.kafka.sinks import NOW, Sink, Write
from gateway.kafka.source import Commit, Source
from gateway.relay.batch_validator import BatchValidator, BatchVerdicts, Task
from gateway.relay.losses import LossDetector
from gateway.relay.notes import Note
from gateway.relay.pacing import BATCH_SECONDS
from gateway.relay.partitions import Partitions
from gateway.relay.preflight import StreamPlan
from gateway.relay.routing import Routed, Router
from gateway.relay.topics import check_key_layout


@dataclass(frozen=True)
class Committed:
    """What one call of `Checkpoint.commit` made final."""

    routed: Sequence[Routed]
    """May lack a batch's last records, or all of them: judging stops in time, and at a pending schema."""
    tally: Tally | None
    """None where the one record turned out undeliverable after it had been tallied."""
    pending: Sequence[int] = ()
    """The partitions whose next record names a schema that the registry may not have learnt yet."""


class SuspectRecordsError(Exception):
    """Some records may be refused. Nothing was sent, and each of them should be tried alone."""

    def __init__(self, suspects: dict[int, list[int]]) -> None:
        self.suspects = suspects
        """Their indexes, by partition."""


@dataclass(frozen=True)
class Checkpoint:
    """Takes a stream's batches from fetched to final, under one version of its contract."""

    plan: StreamPlan
    validator: BatchValidator
    router: Router
    source: Source
    sink: Sink | None
    """None for an observer, which writes nothing."""
    limits: TopicLimits
    partitions: Partitions
    loss_detector: LossDetector
    changelog: str
    _changelog_ends: dict[int, int] = field(default_factory=dict)

    def commit(self, batches: Sequence[Batch], settled_at: float | None = None) -> Committed:
        """Validates and delivers the batches, and moves their partitions on. A failure moves none.

        A record that came after `settled_at` is not rejected for its schema's id. Raises RefusedError and
        SuspectRecordsError only for several records: one is dealt with here.
        """
        self._changelog_ends.clear()
        try:
            # 1. Note the records that the clean topic is certain to refuse.
            tally, deadline = Tally(self.validator.stream), time.monotonic() + BATCH_SECONDS
            tasks, suspected = self._tasks(batches, settled_at)
            # 2. Validate. The keys that this adds to a partition's key state are only staged.
            judged = self.validator.verdicts(tasks, tally, deadline)
            # 3. Route each record to the clean or the dead-letter topic.
            routed, pending = self._route(tasks, judged)
            # 4. Write the records, the staged keys and the offsets to Kafka: in one transaction, or
            #    under at-least-once delivery with the offsets last.
            if len(batches) > 1 or count_records(batches) > 1:
                self._deliver_together(routed, suspected)
                committed = Committed(routed, tally, pending)
            else:
                committed = self._deliver_alone(routed[0], tally) if routed else Committed([], tally, pending)
        except BaseException as error:
            # 5a. It failed: drop the staged keys, so that a record read again is not its own duplicate.
            self._roll_back(batches)
            if isinstance(error, UnknownOutcomeError):
                # Kafka may have committed it all the same, so positions and keys are read from there.
                self.partitions.forget()
            raise
        # 5b. Kafka has committed it: move the positions on, and keep the staged keys.
        for each in committed.routed:
            self._advance(each.batch)
        return committed

    def _tasks(self, batches: Sequence[Batch], settled_at: float | None) -> tuple[list[Task], bool]:
        """Returns what to validate, and whether any record may be refused without that being certain."""
        tasks, suspected = [], False
        for batch in batches:
            partition, rejections = self.partitions.ready[batch.partition], self._rejections(batch)
            refused = {
                index: rejection.reason for index, rejection in rejections.items() if rejection.certain
            }
            suspected |= len(rejections) > len(refused)
            settled = len(batch.offsets)
            if settled_at is not None:
                settled = bisect_left(batch.offsets, partition.arrivals.end_at(settled_at))
            tasks.append(Task(batch, partition.key_state, refused, settled))
        return tasks, suspected

    def _route(
        self, tasks: Sequence[Task], results: Sequence[BatchVerdicts]
    ) -> tuple[list[Routed], list[int]]:
        """Returns the writes for the records that have a verdict, and the partitions that await a schema."""
        routed, pending = [], []
        for task, judged in zip(tasks, results, strict=True):
            pending += [task.batch.partition] * judged.pending
            if judged.verdicts or not task.batch.offsets:
                part = task.batch.first(len(judged.verdicts))
                refused = task.undeliverable
                routed.append(
                    self.router.route(part, judged.verdicts, refused, judged.backfills, judged.by_column)
                )
        return routed, pending

    def _deliver_together(self, routed: Sequence[Routed], suspected: bool) -> None:
        self._isolate_suspects(routed, suspected)
        if routed and (refusal := self._attempt(routed)):
            raise refusal

    def _deliver_alone(self, record: Routed, tally: Tally) -> Committed:
        """Delivers one record as it is, else without its warnings, else as a dead letter."""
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

    def _rejections(self, batch: Batch) -> dict[int, LikelyRejection]:
        """Gives the records that the clean topic may refuse, should they pass."""
        if self.sink is None or not batch.offsets:
            return {}
        whole = Write(
            self.validator.stream.topic, batch.values, batch.keys, (), batch.timestamps, batch.headers
        )
        rejections = self.limits.rejections(whole, max(batch.sizes) if batch.sizes else None)
        if rejections and any(batch.headers):
            return self.limits.rejections(whole._replace(headers=list(map(own_headers, batch.headers))))
        return rejections

    def _isolate_suspects(self, routed: Sequence[Routed], suspected: bool) -> None:
        suspects: dict[int, list[int]] = {}
        for each in routed:
            for write in each.writes:
                # Unless headers were added to them, forwarded records have been looked at already.
                unseen = (
                    suspected or each.warned or each.backfills or write.topic != self.validator.stream.topic
                )
                if unseen and (rejections := self.limits.rejections(write)):
                    suspects.setdefault(each.batch.partition, []).extend(
                        self.router.sources(each, write, rejections)
                    )
        if suspects:
            raise SuspectRecordsError(suspects)

    def _shrink(self, letter: Routed, refusal: RefusedError | None) -> Routed:
        """Deliver ever smaller forms of a dead letter for as long as its size is refused."""
        forms = self.router.smaller(letter)
        while refusal is not None:
            if refusal.cause is not RejectionCause.SIZE or (smaller := next(forms, None)) is None:
                topic = self.validator.stream.dead_letter_topic
                raise OutputError(f"cannot write to {topic}: {refusal}; check that topic's settings")
            letter, refusal = smaller, self._attempt_alone(smaller)
        return letter

    def _attempt_alone(self, record: Routed) -> RefusedError | None:
        rejections = (
            rejection for write in record.writes for rejection in self.limits.rejections(write).values()
        )
        certain = next((rejection for rejection in rejections if rejection.certain), None)
        return RefusedError(certain.reason, certain.cause) if certain else self._attempt([record])

    def _attempt(self, routed: Sequence[Routed]) -> RefusedError | None:
        """Writes records, staged keys and offsets once. Returns the broker's refusal, if there is one."""
        ids, commits, state = self.loss_detector.for_note, {}, []
        for each in routed:
            number, end, bookmark = each.batch.partition, each.batch.end, None
            if self.sink and (key_state := self.partitions.ready[number].key_state) is not None:
                bookmark, nothing = key_state.bookmark(end), repeat(None)
                if entries := key_state.pending_entries():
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
            self._changelog_ends.update(self.sink.deliver(records, state, commits, self._check_layout))
        except RefusedError as refusal:
            self.limits.refresh()
            return refusal
        return None

    def _check_layout(self) -> None:
        # The client spreads keys over all the partitions that it sees, so never commit once it may see more.
        if self.sink and not self.plan.layout.keeps_partitions:
            check_key_layout(self.sink, self.plan.stream, self.plan.layout)

    def _advance(self, batch: Batch) -> None:
        partition = self.partitions.ready[batch.partition]
        partition.position, partition.outdated_note = batch.end, False
        if (key_state := partition.key_state) is not None:
            self.partitions.check_key_spread(batch.partition, key_state)
            key_state.commit()
            if (changelog_end := self._changelog_ends.get(batch.partition)) is not None:
                key_state.index.add(batch.end, changelog_end)

    def _roll_back(self, batches: Sequence[Batch]) -> None:
        for batch in batches:
            if (key_state := self.partitions.ready[batch.partition].key_state) is not None:
                key_state.rollback()
