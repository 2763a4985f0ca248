"""A raw topic, read as a member of a group.

Records are given out only for partitions that `release` has moved to a stated offset since they were last
held or assigned. Whatever else the client fetched is dropped, so no rebalance or retry skips or repeats one.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress, groupby
from typing import Any, NamedTuple, cast

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from gateway.errors import GatewayError
from gateway.kafka.admin import partition_count
from gateway.kafka.batch import Batch, BatchBuilder
from gateway.kafka.failures import (
    OffsetsLostError,
    RebalanceError,
    failure,
    is_rebalance,
    is_unreadable_batch,
    unreadable_batch,
)
from gateway.kafka.reading import fetch_tuning, offsets_of
from gateway.kafka.settings import KafkaSettings

_TIMEOUT = 5.0
_NUDGE_SECONDS = 0.01
# The client unpacks all of a fetch at once, and zstd can shrink records 5,000 times.
FETCH_BYTES = 32 * 1024
# Records are taken from the client a few at a time, since their size is known only then.
_TAKEN_AT_ONCE = 64
_GATHER_SECONDS = 0.025
_CLASSIC_DEFAULTS = {
    # Partitions that stay keep their remembered keys.
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,
}


class Commit(NamedTuple):
    """A group's offset on a partition, and the text that Kafka keeps with it."""

    offset: int
    note: str = ""


class Source:
    def __init__(self, settings: KafkaSettings, topic: str, group: str, share: float = 1) -> None:
        self.topic = topic
        self.owned: set[int] = set()
        self.joined = False
        self.unreachable = False
        """Every broker was found down since the last answer."""
        self._unreadable: dict[int, str] = {}
        self._settings = settings
        self._group = group
        # Among many streams, fewer transactions are worth more than the delay that this adds.
        self._gather_seconds = _GATHER_SECONDS / max(share, 0.5)
        self._flowing: set[int] = set()
        self._next: dict[int, int] = {}
        """The least offset that a flowing partition may give out."""
        self._revoked: set[int] = set()
        self._given_up: set[int] = set()
        self.rebalanced = False
        """Partitions came or went during the last fetch."""

        self._classic = classic = settings.properties.get("group.protocol", "classic").lower() == "classic"
        strategy = settings.properties.get("partition.assignment.strategy", "cooperative-sticky")
        self._incremental = not classic or "cooperative" in strategy
        defaults = {
            **fetch_tuning(settings, share, FETCH_BYTES),
            **(_CLASSIC_DEFAULTS if classic else {}),
            "topic.metadata.refresh.interval.ms": 10_000,
            "reconnect.backoff.max.ms": 2000,
        }
        if classic and share < 1 / 8 and "session.timeout.ms" not in settings.properties:
            defaults["heartbeat.interval.ms"] = (
                3000  # Among many streams, heartbeats are most of the idle work.
            )
        required = {
            "group.id": group,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
            "error_cb": self._note_error,
        }
        self._new_consumer = partial(settings.client, Consumer, defaults, required)
        self._consumer = self._new_consumer()

    def join(self) -> None:
        self._consumer.subscribe([self.topic], self._assigned, self._taken, self._taken)

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()

    def take_revoked(self) -> set[int]:
        """Gives the partitions lost since the last call, even if they are back.

        Another member may have moved them on.
        """
        revoked, self._revoked = self._revoked, set()
        return revoked

    @property
    def has_revoked(self) -> bool:
        return bool(self._revoked)

    def take_unreadable(self) -> dict[int, str]:
        """Gives the partitions that are held at a batch that the client cannot unpack, with advice."""
        unreadable, self._unreadable = self._unreadable, {}
        return unreadable

    def hold(self, partitions: Iterable[int] | None = None) -> None:
        """Stops giving out records, and forgets where we were. `fetch` still keeps us in the group."""
        if held := self._flowing.intersection(self._flowing if partitions is None else partitions):
            self._flowing -= held
            with suppress(KafkaException):
                self._consumer.pause(self._partitions(held))

    def release(self, positions: Mapping[int, int]) -> None:
        """Lets those of these partitions that are held flow from these offsets."""
        for partition in positions.keys() - self._flowing:
            position = TopicPartition(self.topic, partition, positions[partition])
            try:
                self._consumer.resume([position])
                self._consumer.seek(position)
            except KafkaException as error:
                if error.args[0].code() != KafkaError._STATE:
                    raise failure(self._settings, error, f"seek in {self.topic}") from None
                if partition in self._given_up:
                    return self.rejoin()
                # The client has not started on it yet.
            else:
                self._flowing.add(partition)
                self._unreadable.pop(partition, None)
                self._next[partition] = positions[partition]
                if positions[partition] == 0:
                    # A seek to any other offset wakes the client's fetcher. This saves a second's wait.
                    with suppress(KafkaException):
                        self._consumer.get_watermark_offsets(position, _NUDGE_SECONDS)
        return None

    def fetch(self, count: int, timeout: float, most_bytes: int = 2**31) -> list[Batch]:
        """Waits `timeout` for a record, and a moment for more. After an exception, `hold` and `release`."""
        self.rebalanced, ends, unreadable = False, dict[int, int](), dict(self._unreadable)
        try:
            builders = self._consume(count, timeout, most_bytes, ends)
        except KafkaException as error:
            raise self._failure(error.args[0]) from None
        if self.rebalanced:
            self._unreadable = unreadable  # The records before such a batch must be read again first.
            self.hold()
            return []
        stuck = self._flowing & self._unreadable.keys()
        # Now and then, just after a seek, the client hands over records from before it.
        batches = [
            builders[partition].build(ends.pop(partition, 0)).onward(self._next[partition])
            for partition in sorted(builders.keys() & self._flowing)
        ]
        if not all(batch.offsets for batch in batches):
            # It may have gone back to the partition's start, so seek again instead of reading up to here.
            self.hold()
            return []
        self._next |= {batch.partition: batch.end for batch in batches}
        self.hold(stuck)
        return batches + [Batch(partition, end) for partition, end in ends.items()]

    def committed(self, partitions: Iterable[int], timeout: float = _TIMEOUT) -> dict[int, Commit]:
        """Gives the partitions' commits, where they have one.

        It times out while a dead member's transaction still holds one.
        """
        try:
            answer = self._consumer.committed(self._partitions(partitions), timeout)
            offsets = offsets_of(answer)
        except KafkaException as error:
            raise failure(self._settings, error, f"read settled offsets of the group {self._group}") from None
        return {
            at.partition: Commit(at.offset, at.metadata or "") for at in answer if at.partition in offsets
        }

    def commit(self, commits: Mapping[int, Commit]) -> None:
        try:
            offsets_of(self._consumer.commit(offsets=self.positions(commits), asynchronous=False))
        except KafkaException as error:
            if is_rebalance(error.args[0]):
                raise RebalanceError(error.args[0].str()) from None
            raise failure(self._settings, error, f"commit offsets of the group {self._group}") from None

    def positions(self, commits: Mapping[int, Commit]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition, *commit) for partition, commit in commits.items()]

    def membership(self) -> object:
        """Gives our membership, by which the broker refuses a transaction once we are replaced."""
        membership = self._consumer.consumer_group_metadata()
        # The client forgets its id when it loses its place, and the broker fences nobody who is nameless.
        if not self._consumer.memberid():
            raise RebalanceError(f"no longer a member of the group {self._group}")
        return membership

    def watermarks(self, partition: int) -> tuple[int, int]:
        try:
            return self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), _TIMEOUT)
        except KafkaException as error:
            raise failure(self._settings, error, f"read the offsets of {self.topic}") from None

    def last_seen_end(self, partition: int) -> int:
        """Gives a partition's end as of the last fetch, or a negative number before the first."""
        return self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), cached=True)[1]

    def probe(self) -> None:
        """Raises BrokerError unless the cluster answers."""
        try:
            partition_count(self._consumer, self.topic, _TIMEOUT)
        except KafkaException as error:
            raise failure(
                self._settings, error, f"reach Kafka at {self._settings.bootstrap_servers}"
            ) from None
        self.unreachable = False
        # Under the newer protocol nothing tells a member that it has joined and got no partition.
        self.joined |= not self._classic

    def rejoin(self) -> None:
        """Starts afresh. After an offset out of range, no seek makes the client fetch there again."""
        self.close()
        self._revoked |= self.owned
        self.owned, self._flowing, self._given_up = set(), set(), set()
        self._consumer = self._new_consumer()
        self.join()

    def _consume(
        self, count: int, timeout: float, most_bytes: int, ends: dict[int, int]
    ) -> dict[int, BatchBuilder]:
        builders: dict[int, BatchBuilder] = {}
        partition_of: Any = Message.partition
        wanted, records, size = 1, 0, 0
        messages = self._consumer.consume(wanted, timeout)
        deadline = time.monotonic() + (self._gather_seconds if timeout else 0)
        while messages and not self.rebalanced:
            is_last, records = len(messages) < wanted, records + len(messages)
            if any(map(Message.error, messages)):
                messages = self._without_events(messages, ends)
            for partition, run in groupby(messages, partition_of):
                if partition not in builders:
                    builders[partition] = BatchBuilder(partition)
                size += builders[partition].add(list(run))
            if is_last or records >= count or size >= most_bytes:
                break
            wanted = min(_TAKEN_AT_ONCE, count - records, most_bytes * records // (size + 1) + 1)
            messages = self._consumer.consume(wanted, max(0, deadline - time.monotonic()))
        return builders

    def _without_events(self, messages: list[Message], ends: dict[int, int]) -> list[Message]:
        records, start = [], 0
        for index in [*compress(range(len(messages)), map(Message.error, messages)), len(messages)]:
            run, start = messages[start:index], index + 1
            # What follows a batch that the client stepped over must wait for it.
            records += (
                [each for each in run if each.partition() not in self._unreadable]
                if self._unreadable
                else run
            )
            if index < len(messages):
                self._read_event(messages[index], ends)
        return records

    def _read_event(self, event: Message, ends: dict[int, int]) -> None:
        error, partition = cast(KafkaError, event.error()), cast(int, event.partition())
        code = error.code()
        if code == KafkaError._PARTITION_EOF:
            if partition in self._flowing and partition not in self._unreadable:
                ends[partition] = cast(int, event.offset())
        elif code in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            self._given_up.add(partition)
            if partition in self._flowing:
                raise OffsetsLostError(partition, truncated=code == KafkaError._LOG_TRUNCATION)
        elif code == KafkaError._MAX_POLL_EXCEEDED:
            raise RebalanceError(error.str())
        elif is_unreadable_batch(error) and partition in self.owned:
            if partition in self._flowing:
                place = f"offset {event.offset()} of partition {partition} of {self.topic}"
                self._unreadable.setdefault(partition, unreadable_batch(self._settings, error, place))
        else:
            raise self._failure(error)

    def _failure(self, error: KafkaError) -> GatewayError:
        if error.fatal() or error.code() == KafkaError._FATAL:
            return GatewayError(f"cannot stay in the group {self._group}: {self._settings.describe(error)}")
        return failure(self._settings, KafkaException(error), f"read {self.topic}")

    def _assigned(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        # Any offset will do until `release`, but without one the client would look it up, and might fail.
        positions = [TopicPartition(self.topic, each.partition, OFFSET_BEGINNING) for each in assigned]
        (consumer.incremental_assign if self._incremental else consumer.assign)(positions)
        consumer.pause(positions)
        self.owned |= {position.partition for position in assigned}
        self.joined = True
        self.rebalanced |= bool(assigned)

    def _taken(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        partitions = {position.partition for position in revoked}
        self.owned -= partitions
        self._flowing -= partitions
        self._revoked |= partitions
        self.rebalanced |= bool(revoked)

    def _note_error(self, error: KafkaError) -> None:
        self.unreachable |= error.code() == KafkaError._ALL_BROKERS_DOWN

    def _partitions(self, partitions: Iterable[int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition) for partition in partitions]
