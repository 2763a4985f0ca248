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
from gateway.kafka.failures import OutputError, RefusedError, RejectionCause
from gateway.kafka.refusals import LikelyRejection, TopicLimits
from gateway.kafka.sinks import NOW, Sink, Write
from gateway.kafka.source import Commit, Source
from gateway.relay.batch_validator import BatchValidator, Task
from gateway.relay.losses import LossDetector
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


class SuspectRecordsError(Exception):
    """Some records may be refused. Nothing was sent, and each of them should be tried alone."""

    def __init__(self, suspects: dict[int, list[int]]) -> None:
        self.suspects = suspects
        """Their indexes, by partition."""


@dataclass(frozen=True)
class Checkpoint:
    validator: BatchValidator
    router: Router
    source: Source
    sink: Sink | None
    """None for an observer, which writes nothing."""
    limits: TopicLimits
    partitions: Partitions
    loss_detector: LossDetector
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
        tally, deadline = Tally(self.validator.stream), time.monotonic() + BATCH_SECONDS
        tasks, refusals, suspected = [], [], False
        for batch in batches:
            partition, rejections = self.partitions.ready[batch.partition], self._rejections(batch)
            refusals.append(
                {index: rejection.reason for index, rejection in rejections.items() if rejection.certain}
            )
            suspected |= len(rejections) > len(refusals[-1])
            settled = len(batch.offsets)
            if settled_at is not None:
                settled = bisect_left(batch.offsets, partition.arrivals.end_at(settled_at))
            tasks.append(Task(batch, partition.key_state, refusals[-1], settled))
        routed, pending = [], []
        for batch, refused, judged in zip(
            batches, refusals, self.validator.verdicts(tasks, tally, deadline), strict=True
        ):
            pending += [batch.partition] * judged.pending
            if judged.verdicts or not batch.offsets:
                part = batch.first(len(judged.verdicts))
                routed.append(
                    self.router.route(part, judged.verdicts, refused, judged.backfills, judged.by_column)
                )
        if len(batches) > 1 or count_records(batches) > 1:
            self._isolate_suspects(routed, suspected)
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

    def _rejections(self, batch: Batch) -> dict[int, LikelyRejection]:
        """Gives the records that the clean topic may refuse, should they pass."""
        if self.sink is None or not batch.offsets:
            return {}
        whole = Write(
            self.validator.stream.topic, batch.values, batch.keys, (), batch.timestamps, batch.headers
        )
        if (rejections := self.limits.rejections(whole)) and any(batch.headers):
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
            self._changelog_ends.update(self.sink.deliver(records, state, commits, self.before_commit))
        except RefusedError as refusal:
            self.limits.refresh()
            return refusal
        return None

    def _roll_back(self, batches: Sequence[Batch]) -> None:
        for batch in batches:
            if (key_state := self.partitions.ready[batch.partition].key_state) is not None:
                key_state.rollback()
