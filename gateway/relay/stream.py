"""One stream's loop: fetch, judge, commit. It runs in a thread of its own, so its troubles stop no other."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from queue import SimpleQueue
from threading import Event

from gateway.contract.model import Mode
from gateway.errors import GatewayError, OutageError, SchemaError, UsageError
from gateway.kafka.batch import Batch, count_records
from gateway.kafka.failures import (
    BrokerError,
    OffsetsLostError,
    OutputError,
    RebalanceError,
    RefusedError,
    UnknownOutcomeError,
)
from gateway.kafka.sinks import Sink, TransactionalSink
from gateway.kafka.source import Source
from gateway.relay.checkpoint import Checkpoint, Committed
from gateway.relay.judge import Judge
from gateway.relay.logs import Log
from gateway.relay.metrics import StreamMetrics
from gateway.relay.narrowing import narrowed
from gateway.relay.options import Delivery, Options, changelog_of, group_of
from gateway.relay.pacing import BatchSize, Cause, Pause
from gateway.relay.partitions import HALT_WINDOW, Partitions, RecentErrors
from gateway.relay.preflight import StreamPlan
from gateway.relay.routing import Router
from gateway.relay.topics import PartitionsError, check_key_layout, check_layout
from gateway.validation.keyed.memory import MemoryBudget
from gateway.validation.keyed.rules import needs_memory
from gateway.validation.keyed.spread import SpreadDetector
from gateway.wording import counted

_FETCH_SECONDS = 0.05
_WATCH_SECONDS = 10.0
_GAUGE_SECONDS = 0.5
_SEARCH_SECONDS = 5.0
_CAUSES = (
    (PartitionsError, Cause.PARTITIONS),
    (OutputError, Cause.OUTPUT),
    (SchemaError, Cause.SCHEMA),
    (BrokerError | UsageError, Cause.BROKER),
    (OutageError, Cause.REGISTRY),
)


class StreamStoppedError(GatewayError):
    """The stream cannot go on until someone decides how. The others can."""


class StreamRelay:
    def __init__(self, plan: StreamPlan, judge: Judge, options: Options, stop: Event, share: float) -> None:
        """`share`, up to 1, scales its buffers."""
        self.plan = plan
        self.judge = judge
        self.log = Log.of(plan.contract, plan.stream)
        self.metrics = StreamMetrics(plan.contract, plan.stream)
        self.budget = MemoryBudget(options.state_bytes)
        self.heartbeat = time.monotonic()
        self.reloads: SimpleQueue[Judge] = SimpleQueue()
        """New versions of the contract, which take effect between batches."""
        self._options = options
        self._stop = stop
        self._group = group_of(plan.stream, options.group_prefix)
        self._source = Source(options.kafka, plan.stream.raw_topic, self._group, share)
        self._sink = self._new_sink()
        self._partitions = Partitions(self._source, options.kafka, self._group, self.budget, self.log)
        self._checkpoint = self._new_checkpoint()
        self._pause = Pause(self.log)
        self._size = BatchSize(share)
        self._spread = SpreadDetector()
        self._in_hand: Sequence[Batch] = ()
        self._watch_at = self._gauges_at = self._end_check_at = 0.0
        self._restoring = False
        self._finished = plan.ends == {}

    @property
    def joined(self) -> bool:
        return self._source.joined

    def run(self) -> None:
        """Until told to stop, or at the end. Raises only what waiting cannot mend."""
        stream = self.plan.stream
        delivery = "writing nothing" if self._sink is None else self._options.delivery
        message = f"reading {stream.raw_topic} as {self._group} in {stream.mode} mode, {delivery}"
        self.log.info("started", message, group=self._group, mode=stream.mode, delivery=delivery)
        try:
            self._start()
            while not (self._stop.is_set() or self._finished):
                self.heartbeat = time.monotonic()
                self._turn()
        finally:
            self._partitions.forget()
            self.metrics.show_lag({})
            if self._sink:
                self._sink.close()
            self._source.close()

    def _start(self) -> None:
        if self._finished:
            return
        self._source.join()
        try:
            if self._sink:
                self._sink.open()
        except OutageError as error:
            self._pause_for(error)

    def _turn(self) -> None:
        self._in_hand = ()
        try:
            try:
                self._advance()
            except OffsetsLostError as lost:
                self._source.hold()
                self._pass_gap(lost)
        except RebalanceError:
            self._source.hold()
        except (OutageError, UsageError) as error:
            self._pause_for(error)
        self.metrics.show_pause(self._pause.cause, restoring=self._restoring)
        if self.heartbeat >= self._gauges_at:
            self._show_gauges()

    def _advance(self) -> None:
        while not self.reloads.empty():
            self._adopt(self.reloads.get())
        if revoked := self._source.take_revoked():
            self._partitions.forget(revoked)
            self._watch_at = 0.0
            self.log.info("revoked", f"gave up partitions {sorted(revoked)}", partitions=sorted(revoked))
        if self._pause.waiting:
            self._idle(_FETCH_SECONDS)
            return
        new = self._source.owned != self._partitions.ready.keys() and not self._restoring
        if new or self._source.unreachable or self.heartbeat >= self._watch_at:
            self._watch()
        self._restoring = not self._partitions.take_up(self.judge.stream)
        if self._restoring:
            self._idle(0)
            return
        self._source.release(self._partitions.positions)
        count = min(self._size.records, HALT_WINDOW) if self._halts is not None else self._size.records
        if batches := self._wanted(self._source.fetch(count, _FETCH_SECONDS)):
            self._relay(batches)
        if self._pause.cause is not Cause.HALTED:
            self._pause.end_if_past(self._partitions.positions)
        if self.plan.ends is not None:
            self._finished = self._at_end(self.plan.ends)
            if self._pause.cause is Cause.HALTED:
                raise StreamStoppedError(f"{self.plan.stream.topic} was halted by haltAbove")

    def _idle(self, seconds: float) -> None:
        """Stay in the group without reading."""
        self._source.hold()
        self._source.fetch(1, seconds)

    def _watch(self) -> None:
        self._source.probe()
        if self._sink:
            stream = self.judge.stream
            changelog = changelog_of(self._group) if needs_memory(stream) else None
            check_layout(self._sink, stream, self.plan.layout, changelog, max(self._source.owned, default=0))
        self._watch_at = time.monotonic() + _WATCH_SECONDS

    def _wanted(self, batches: list[Batch]) -> list[Batch]:
        """Those that move their partition on, cut off at the end that `--exit-at-end` stops at."""
        if (ends := self.plan.ends) is not None:
            cuts = [(batch, min(batch.end, ends.get(batch.partition, 0))) for batch in batches]
            batches = [batch.part(0, bisect_left(batch.offsets, end), end) for batch, end in cuts]
        return [batch for batch in batches if batch.end > self._partitions.ready[batch.partition].position]

    def _relay(self, batches: Sequence[Batch]) -> None:
        """Commit the batches. Where a record is refused, split them until it is alone."""
        self._in_hand = batches
        self.judge.subjects.begin_batch()
        began, progressed = time.monotonic(), False
        pending = deque([batches])
        while pending:
            overdue = progressed and (self._stop.is_set() or time.monotonic() - began > _SEARCH_SECONDS)
            if overdue or self._pause.cause is Cause.HALTED:
                self._source.hold()
                break
            self.heartbeat = time.monotonic()
            part = pending.popleft()
            try:
                self._settle(self._checkpoint.commit(part, self._partitions.ready))
                progressed = progressed or count_records(part) > 0
            except RefusedError as refusal:
                self.metrics.count_abort()
                pending.extendleft(reversed(narrowed(part, refusal.objection)))
        self._size.learn(batches, time.monotonic() - began)

    def _settle(self, committed: Committed) -> None:
        for routed in committed.routed:
            batch = routed.batch
            partition = self._partitions.ready[batch.partition]
            partition.position = batch.end
            if partition.memory is not None:
                if warning := self._spread.observe(batch.partition, partition.memory):
                    self.log.warning("key_spread", warning)
                    self.metrics.show_key_spread()
                partition.memory.commit()
            share = self._halts
            if share is not None and partition.recent.exceed(share, len(batch.offsets), routed.failing):
                self._pause.begin(
                    Cause.HALTED,
                    f"over {(share * 100).normalize():f}% of the last {HALT_WINDOW:,} records of partition "
                    f"{batch.partition} have errors (haltAbove); change the contract, or restart, to go on",
                )
        self.metrics.count(committed)

    def _pause_for(self, error: GatewayError) -> None:
        self._source.hold()
        if isinstance(error, UnknownOutcomeError):
            self._partitions.forget()
        if self._in_hand:
            self.metrics.count_abort()
            # One record at a time: those before the trouble get through, and a retry costs little.
            self._size.records = 1
        self._watch_at = 0.0
        if self._pause.cause is not Cause.HALTED:
            cause = next(cause for kind, cause in _CAUSES if isinstance(error, kind))
            self._pause.begin(cause, str(error), self._in_hand)

    def _pass_gap(self, lost: OffsetsLostError) -> None:
        position = self._partitions.ready[lost.partition].position
        first, end = self._source.watermarks(lost.partition)
        where = f"partition {lost.partition} of {self._source.topic}"
        if position < first:
            problem = (
                f"{counted(first - position, 'offset')} of {where}, from {position}, were deleted unread"
            )
        elif position > end or lost.truncated:
            problem = f"{where} was truncated or made anew: the group is at {position}, and it ends at {end}"
        else:
            raise BrokerError(f"cannot find offset {position} in {where}")
        if not self._options.skip_lost_offsets:
            message = f"{problem}; add --skip-lost-offsets to go on from offset {first}"
            self._pause.begin(Cause.OFFSETS, message)
            self.metrics.show_pause(Cause.OFFSETS)
            raise StreamStoppedError(message)
        self._checkpoint.commit([Batch(lost.partition, first)], self._partitions.ready)
        self._partitions.forget([lost.partition])
        self.metrics.count_skipped(max(0, first - position))
        self.log.warning("offsets_skipped", f"{problem}; going on from offset {first}")

    def _adopt(self, judge: Judge) -> None:
        stream, before = judge.stream, self.judge.stream
        self.judge = judge
        self._checkpoint = self._new_checkpoint()
        self.metrics.adopt(judge.contract, stream)
        kept = all(memory.serves(stream) for memory in self._partitions.memories)
        if not kept or self._restoring or needs_memory(stream) != needs_memory(before):
            self._source.hold()
            self._partitions.forget()
        for partition in self._partitions.ready.values():
            partition.recent = RecentErrors()
        if self._pause.cause is Cause.HALTED:
            self._pause.end()
        version = judge.contract.version
        self.log.info("reloaded", f"version {version} is in force, in {stream.mode} mode", version=version)

    def _at_end(self, ends: dict[int, int]) -> bool:
        """Whether the whole group is there: other members may still hand their partitions to us."""
        positions = self._partitions.positions
        if any(position < ends.get(partition, 0) for partition, position in positions.items()):
            return False
        if others := ends.keys() - positions.keys():
            if self.heartbeat < self._end_check_at:
                return False
            self._end_check_at = self.heartbeat + _GAUGE_SECONDS
            positions |= self._source.committed(others)
        return all(positions.get(partition, 0) >= end for partition, end in ends.items())

    def _show_gauges(self) -> None:
        self._gauges_at = self.heartbeat + _GAUGE_SECONDS
        positions = self._partitions.positions
        ends = {partition: self._source.last_seen_end(partition) for partition in positions}
        if self._pause.waiting and self._pause.cause is not Cause.BROKER:
            # Nothing is being fetched, so the broker must be asked.
            self._gauges_at += 1
            with suppress(GatewayError):
                ends = {partition: self._source.watermarks(partition)[1] for partition in positions}
        self.metrics.show_lag({n: max(0, end - positions[n]) for n, end in ends.items() if end >= 0})
        self.metrics.show_state(len(positions), self._partitions.memories, self._partitions.evicted)
        self.metrics.show_unlisted(self.judge.unlisted_fields)

    @property
    def _halts(self) -> Decimal | None:
        stream = self.judge.stream
        return stream.halt_above if stream.mode is Mode.ENFORCE else None

    def _new_sink(self) -> Sink | None:
        kafka, batch_bytes = self._options.kafka, self.plan.layout.max_batch_bytes
        if self.plan.stream.mode is Mode.OBSERVE:
            return None
        if self._options.delivery is Delivery.AT_LEAST_ONCE:
            return Sink(kafka, self._source, batch_bytes)
        return TransactionalSink(kafka, self._source, batch_bytes, self._group, self._keep_waiting)

    def _new_checkpoint(self) -> Checkpoint:
        router = Router(self.judge.contract, self.judge.stream, self.plan.layout)
        changelog = changelog_of(self._group)
        return Checkpoint(self.judge, router, self._source, self._sink, changelog, self._before_commit)

    def _before_commit(self) -> None:
        # The client spreads keys over all the partitions that it sees, so never commit once it may see more.
        if self._sink and not self.plan.layout.keeps_partitions:
            check_key_layout(self._sink, self.plan.stream, self.plan.layout)

    def _keep_waiting(self, error: BrokerError) -> bool:
        self.heartbeat = time.monotonic()
        self._watch_at = 0.0
        self._pause.begin(Cause.BROKER, str(error))
        self.metrics.show_pause(Cause.BROKER)
        return not self._stop.is_set()
