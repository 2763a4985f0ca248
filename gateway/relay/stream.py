"""One stream's loop: fetch, judge, commit. It runs in a thread of its own, so its troubles stop no other."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from queue import SimpleQueue
from threading import Event

from gateway.contract.model import Mode
from gateway.errors import GatewayError, OutageError, SchemaError, UsageError
from gateway.kafka.admin import Admin
from gateway.kafka.batch import Batch, count_bytes, count_records
from gateway.kafka.failures import BrokerError, OffsetsLostError, OutputError, RebalanceError
from gateway.kafka.refusals import TopicLimits
from gateway.kafka.settings import NoClientError
from gateway.kafka.sinks import Sink, TransactionalSink
from gateway.kafka.source import Source
from gateway.keys.definitions import needs_key_state
from gateway.keys.state import MemoryBudget
from gateway.relay.batch_validator import BatchValidator
from gateway.relay.batching import REREAD_SECONDS, commit_in_parts
from gateway.relay.checkpoint import Checkpoint, Committed
from gateway.relay.end_offsets import EndOffsets
from gateway.relay.logs import Log
from gateway.relay.losses import LossDetector, LossError, RawTopicMissingError, Role
from gateway.relay.metrics import StreamMetrics
from gateway.relay.options import Delivery, Options, changelog_of, group_of
from gateway.relay.pacing import BatchSize, Cause, Pause
from gateway.relay.partitions import HALT_WINDOW, Partition, Partitions, RecentErrors
from gateway.relay.preflight import StreamPlan
from gateway.relay.routing import Router
from gateway.relay.scheduling import Scheduler, StreamSchedule
from gateway.relay.topics import PartitionsError, check_layout

_FETCH_SECONDS = 0.15
_WATCH_SECONDS = 10.0
_SETTINGS_SECONDS = 30.0
_GAUGE_SECONDS = 0.5
_SEARCH_SECONDS = 5.0
_BLOCKED_SECONDS = 60.0
_CAUSES = (
    (PartitionsError, Cause.PARTITIONS),
    (RawTopicMissingError, Cause.OFFSETS),
    (OutputError, Cause.OUTPUT),
    (SchemaError, Cause.SCHEMA),
    (BrokerError | NoClientError | UsageError, Cause.BROKER),
    (OutageError, Cause.REGISTRY),
)


class StreamStoppedError(GatewayError):
    """The stream cannot go on until someone decides how. The others can."""


class StreamRelay:
    def __init__(
        self,
        plan: StreamPlan,
        validator: BatchValidator,
        options: Options,
        admin: Admin,
        scheduler: Scheduler,
    ) -> None:
        self.plan = plan
        self.validator = validator
        self.log = Log.of(plan.contract, plan.stream)
        self.metrics = StreamMetrics(plan.contract, plan.stream)
        self.budget = MemoryBudget(options.state_bytes)
        self.heartbeat = time.monotonic()
        self.schedule = StreamSchedule(scheduler)
        self.loss_detector = LossDetector(options, admin.topic_ids, self.log, self.metrics.show_replaced)
        self._reloads: SimpleQueue[BatchValidator] = SimpleQueue()
        self._options = options
        self._stop = Event()
        self._group = group = group_of(plan.stream, options.group_prefix)
        self._source = Source(options.kafka, plan.stream.raw_topic, group, scheduler.share)
        self._limits = TopicLimits(options.kafka, plan.layout.configs, admin.config)
        self._sink = self._new_sink()
        self._partitions = Partitions(
            self._source,
            options.kafka,
            group,
            self.loss_detector,
            self.budget,
            self.log,
            self.metrics.show_key_spread,
        )
        self._checkpoint = self._new_checkpoint()
        self._pause = Pause(self.log)
        self._size = BatchSize(scheduler.share)
        self._in_hand: Sequence[Batch] = ()
        self._watch_at = self._gauges_at = 0.0
        self._end_offsets = None if plan.ends is None else EndOffsets(plan.ends, self._source)
        self._finished = plan.ends == {}

    @property
    def joined(self) -> bool:
        return self._source.joined

    def reload(self, validator: BatchValidator) -> None:
        """Put a new version of the contract into force, between two batches. For any thread."""
        self._reloads.put(validator)
        self.schedule.alarm.set()

    def stop(self) -> None:
        """Have `run` return once the batch in hand is committed. For any thread."""
        self._stop.set()
        self.schedule.alarm.set()

    def run(self) -> None:
        """Until told to stop, or at the end. Raises only what waiting cannot mend."""
        stream = self.plan.stream
        delivery = "writing nothing" if self._sink is None else self._options.delivery
        message = f"reading {stream.raw_topic} as {self._group} in {stream.mode} mode, {delivery}"
        self.log.info("started", message, group=self._group, mode=stream.mode, delivery=delivery)
        try:
            if not self._finished:
                self._source.join()
            while not (self._stop.is_set() or self._finished):
                self.heartbeat = time.monotonic()
                self._turn()
        except LossError as loss:
            self._pause.begin(Cause.OFFSETS, str(loss))
            self.metrics.show_pause(Cause.OFFSETS)
            raise StreamStoppedError(str(loss)) from None
        finally:
            self.schedule.yield_turn()
            self._partitions.forget()
            self.metrics.show_progress({}, {})
            if self._sink:
                self._sink.close()
            self._source.close()

    def _turn(self) -> None:
        self._in_hand = ()
        try:
            try:
                if self.schedule.asleep and not self._wakes():
                    return
                self._advance()
            except OffsetsLostError as lost:
                self._source.hold()
                self._pass_gap(lost)
        except RebalanceError:
            self._source.hold()
        except (OutageError, UsageError) as error:
            self._pause_for(error)
        self.metrics.show_pause(
            self._pause.cause,
            None if self._partitions.all_ready else Cause.RESTORING,
            Cause.BATCH if any(each.blocked_by for each in self._partitions.ready.values()) else None,
        )
        if self.heartbeat >= self._gauges_at or self.schedule.asleep:
            self._show_gauges()

    def _advance(self) -> None:
        while not self._reloads.empty():
            self._adopt(self._reloads.get())
        if revoked := self._source.take_revoked():
            self._partitions.forget(revoked)
            self._watch_at = 0.0
            self.log.info("revoked", f"gave up partitions {sorted(revoked)}", partitions=sorted(revoked))
        if self._pause.waiting:
            self._stop.wait(min(self._pause.seconds_left, _GAUGE_SECONDS))
        if self._pause.waiting or not self.schedule.may_read():
            self._idle()
        else:
            self._take_up()
            self._read()

    def _idle(self) -> None:
        """Stay in the group without reading."""
        self._source.hold()
        self._source.fetch(1, 0)

    def _take_up(self) -> None:
        new = self._partitions.has_new
        if new or self._source.unreachable or self.heartbeat >= self._watch_at:
            self._watch()
        self._partitions.take_up(self.validator.stream, begin=new)
        ready = self._partitions.ready
        if outdated := [Batch(number, each.position) for number, each in ready.items() if each.outdated_note]:
            self._checkpoint.commit(outdated)

    def _read(self) -> None:
        partitions, size = self._partitions, self._size
        self._source.release(partitions.readable)
        count = min(size.records, HALT_WINDOW) if self._halts is not None else size.records
        batches = self._wanted(
            self._source.fetch(count, 0 if partitions.is_restoring else _FETCH_SECONDS, size.most_bytes)
        )
        if batches and not self._topics_replaced():
            self._relay(batches)
        self._note_blocked()
        if self._pause.cause is not Cause.HALTED and (partitions.ready or partitions.all_ready):
            self._pause.end_if_past(partitions.positions)
        if self._end_offsets:
            self._finished = partitions.all_ready and self._end_offsets.is_reached(partitions.positions)
            if self._pause.cause is Cause.HALTED:
                raise StreamStoppedError(f"{self.plan.stream.topic} was halted by haltAbove")
        self._make_way(batches)

    def _watch(self) -> None:
        self._source.probe()
        self._topics_replaced()
        if self._sink:
            stream = self.validator.stream
            changelog = changelog_of(self._group) if needs_key_state(stream) else None
            check_layout(self._sink, stream, self.plan.layout, changelog, max(self._source.owned, default=0))
            self._limits.refresh(older_than=_SETTINGS_SECONDS)
        self._watch_at = time.monotonic() + _WATCH_SECONDS

    def _topics_replaced(self) -> bool:
        """Tells whether it has to start afresh, with topics that were made anew. Raises LossError."""
        if not (replaced := self.loss_detector.check(self.validator.stream)):
            return False
        self._source.hold()
        if self._sink:
            self._sink.close()
        if replaced != {Role.DEAD_LETTERS}:
            self._partitions.forget()
        if Role.RAW in replaced:
            self._source.rejoin()
            self._pause.end()
        self._watch_at = 0.0
        return True

    def _wanted(self, batches: list[Batch]) -> list[Batch]:
        """Those that move their partition on, cut off at the end that `--exit-at-end` stops at."""
        if self._end_offsets:
            batches = list(map(self._end_offsets.cut, batches))
        return [batch for batch in batches if batch.end > self._partitions.ready[batch.partition].position]

    def _relay(self, batches: Sequence[Batch]) -> None:
        self._in_hand = batches
        began, done = time.monotonic(), list[Batch]()
        for committed in commit_in_parts(
            self._checkpoint, batches, self._options.registry_grace, self.metrics
        ):
            self.heartbeat = time.monotonic()
            self._note_committed(committed)
            done += [routed.batch for routed in committed.routed]
            overdue = done and (self._stop.is_set() or self.heartbeat - began > _SEARCH_SECONDS)
            if overdue or self._pause.cause is Cause.HALTED:
                break
        ready = self._partitions.ready
        self._source.hold(batch.partition for batch in batches if ready[batch.partition].position < batch.end)
        self._size.learn(done, time.monotonic() - began)

    def _note_committed(self, committed: Committed) -> None:
        """Holds, resumes or halts partitions, according to a batch that is already final."""
        for number in committed.pending:
            self._partitions.ready[number].held_until = time.monotonic() + REREAD_SECONDS
        for routed in committed.routed:
            batch, share = routed.batch, self._halts
            partition = self._partitions.ready[batch.partition]
            if partition.blocked_by:
                partition.blocked_by = None
                self.log.info("resumed", f"partition {batch.partition} resumed", cause=Cause.BATCH)
            if share is not None and partition.recent.exceed(share, len(batch.offsets), routed.failing):
                self._pause.begin(
                    Cause.HALTED,
                    f"over {(share * 100).normalize():f}% of the last {HALT_WINDOW:,} records of partition "
                    f"{batch.partition} have errors (haltAbove); change the contract, or restart, to go on",
                )

    def _note_blocked(self) -> None:
        """A batch that the client cannot unpack holds its own partition, steadily, and no other."""
        for number, problem in self._source.take_unreadable().items():
            if partition := self._partitions.ready.get(number):
                if not partition.blocked_by:
                    self.log.error("paused", f"paused: {problem}", cause=Cause.BATCH, partition=number)
                partition.blocked_by, partition.held_until = problem, time.monotonic() + _BLOCKED_SECONDS

    def _make_way(self, batches: Sequence[Batch]) -> None:
        """Let other streams have the process's memory and time, as far as this one can do without."""
        if not self.schedule.takes_turns:
            return
        partitions, ends = self._partitions, self._source.last_seen_end
        lags = [
            ends(number) - position if ends(number) >= 0 else 1
            for number, position in partitions.readable.items()
        ]
        full = (
            count_records(batches) >= self._size.records or 4 * count_bytes(batches) >= self._size.most_bytes
        )
        behind = full or partitions.is_restoring or sum(lags) > self._size.records
        if not self.schedule.has_read(anything=bool(batches), behind=behind):
            self._source.hold()
        settled = self.joined and partitions.all_ready and len(lags) == len(partitions.ready)
        at_rest = settled and max(lags, default=0) <= 0 and self._pause.cause is None
        if at_rest and self.schedule.is_idle and not self._end_offsets and not self._source.has_revoked:
            self._source.hold()
            if self._sink:
                self._sink.close()
            self.schedule.sleep(self._source.topic, partitions.positions)
            self.metrics.show_idle(True)

    def _wakes(self) -> bool:
        woken = True
        try:
            if not self.schedule.is_woken():
                self._idle()
                woken = self._source.rebalanced or self._source.unreachable
        finally:
            if woken:
                self.schedule.wake()
                self.metrics.show_idle(False)
        return woken

    def _pause_for(self, error: GatewayError) -> None:
        self._source.hold()
        self.schedule.yield_turn()
        if self._in_hand:
            self.metrics.count_abort()
            # One record at a time: those before the trouble get through, and a retry costs little.
            self._size.records = 1
        self._watch_at = 0.0
        if self._pause.cause is not Cause.HALTED:
            cause = next(cause for kind, cause in _CAUSES if isinstance(error, kind))
            self._pause.begin(cause, str(error), self._in_hand)

    def _pass_gap(self, lost: OffsetsLostError) -> None:
        if self._topics_replaced():
            return
        number, position = lost.partition, self._partitions.ready[lost.partition].position
        first, end = self._source.watermarks(number)
        passed = self.loss_detector.pass_gap(lost, position, first, end)
        # Without its keys: they are restored for the new position, which may be an earlier one.
        self._partitions.forget([number])
        self._partitions.ready[number] = Partition(position, None)
        try:
            self._checkpoint.commit([Batch(number, first)])
        finally:
            self._partitions.forget([number])
        self.metrics.count_skipped(max(0, first - position))
        self.log.warning("offsets_skipped", passed)

    def _adopt(self, validator: BatchValidator) -> None:
        stream, before = validator.stream, self.validator.stream
        self.validator = validator
        self._checkpoint = self._new_checkpoint()
        self.metrics.adopt(validator.contract, stream)
        kept = all(key_state.serves(stream) for key_state in self._partitions.key_states)
        if not kept or self._partitions.is_restoring or needs_key_state(stream) != needs_key_state(before):
            self._partitions.forget()
        for partition in self._partitions.ready.values():
            partition.recent = RecentErrors()
        if self._pause.cause is Cause.HALTED:
            self._pause.end()
        version = validator.contract.version
        self.log.info("reloaded", f"version {version} is in force, in {stream.mode} mode", version=version)

    def _show_gauges(self) -> None:
        self._gauges_at = self.heartbeat + _GAUGE_SECONDS
        positions = self._partitions.positions
        ends = {partition: self._source.last_seen_end(partition) for partition in positions}
        unfetched = [
            n for n, each in self._partitions.ready.items() if each.blocked_by or self._pause.waiting
        ]
        if unfetched and self._pause.cause is not Cause.BROKER:
            self._gauges_at += 1
            with suppress(GatewayError):
                ends |= {partition: self._source.watermarks(partition)[1] for partition in unfetched}
        self.metrics.show_progress(positions, ends)
        self.metrics.show_state(len(positions), self._partitions.key_states, self._partitions.evicted)
        self.metrics.show_unlisted(self.validator.unlisted_fields)

    @property
    def _halts(self) -> Decimal | None:
        stream = self.validator.stream
        return stream.halt_above if stream.mode is Mode.ENFORCE else None

    def _new_sink(self) -> Sink | None:
        if self.plan.stream.mode is Mode.OBSERVE:
            return None
        kafka, batch_bytes = self._options.kafka, self._limits.batch_bytes
        if self._options.delivery is Delivery.AT_LEAST_ONCE:
            return Sink(kafka, self._source, batch_bytes)
        return TransactionalSink(kafka, self._source, batch_bytes, self._group, self._keep_waiting)

    def _new_checkpoint(self) -> Checkpoint:
        router = Router(self.validator.contract, self.validator.stream, self.plan.layout)
        parts = self._source, self._sink, self._limits, self._partitions, self.loss_detector
        return Checkpoint(self.plan, self.validator, router, *parts, changelog_of(self._group))

    def _keep_waiting(self, error: BrokerError) -> bool:
        self.heartbeat = time.monotonic()
        self._watch_at = 0.0
        self._pause.begin(Cause.BROKER, str(error))
        self.metrics.show_pause(Cause.BROKER)
        return not self._stop.is_set()
