"""A raw topic, read as a member of a group.

Records are given out only for partitions that `release` has moved to a stated offset since they were last
held or assigned. Whatever else the client fetched is dropped, so no rebalance or retry skips or repeats one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import compress, groupby
from operator import not_
from typing import Any, cast

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from gateway.errors import GatewayError
from gateway.kafka.admin import partition_count
from gateway.kafka.batch import Batch
from gateway.kafka.failures import BrokerError, OffsetsLostError, RebalanceError, failure, is_rebalance
from gateway.kafka.reading import fetch_tuning, offsets_of
from gateway.kafka.settings import KafkaSettings

_TIMEOUT = 5.0
_CLASSIC_DEFAULTS = {
    # Partitions that stay keep their remembered keys.
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,
}


class Source:
    def __init__(self, settings: KafkaSettings, topic: str, group: str, share: float = 1) -> None:
        self.topic = topic
        self.owned: set[int] = set()
        self.joined = False
        self.unreachable = False
        """Every broker was found down since the last answer."""
        self._settings = settings
        self._group = group
        self._flowing: set[int] = set()
        self._next: dict[int, int] = {}
        """The least offset that a flowing partition may give out."""
        self._revoked: set[int] = set()
        self._given_up: set[int] = set()
        self._rebalanced = False

        self._classic = classic = settings.properties.get("group.protocol", "classic").lower() == "classic"
        strategy = settings.properties.get("partition.assignment.strategy", "cooperative-sticky")
        self._incremental = not classic or "cooperative" in strategy
        defaults = {
            **fetch_tuning(settings, share),
            **(_CLASSIC_DEFAULTS if classic else {}),
            "topic.metadata.refresh.interval.ms": 10_000,
            "reconnect.backoff.max.ms": 2000,
        }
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
        """The partitions lost since the last call, even if they are back: another may have moved them on."""
        revoked, self._revoked = self._revoked, set()
        return revoked

    def hold(self) -> None:
        """Stop giving out records, and forget where we were. `fetch` still keeps us in the group."""
        flowing, self._flowing = self._flowing, set()
        with suppress(KafkaException):
            self._consumer.pause(self._partitions(flowing))

    def release(self, positions: Mapping[int, int]) -> None:
        """Let those of these partitions that are held flow from these offsets."""
        for partition in positions.keys() - self._flowing:
            position = TopicPartition(self.topic, partition, positions[partition])
            try:
                self._consumer.resume([position])
                self._consumer.seek(position)
            except KafkaException as error:
                if error.args[0].code() != KafkaError._STATE:
                    raise failure(self._settings, error, f"seek in {self.topic}") from None
                if partition in self._given_up:
                    return self._rejoin()
                # The client has not started on it yet.
            else:
                self._flowing.add(partition)
                self._next[partition] = positions[partition]
        return None

    def fetch(self, count: int, timeout: float) -> list[Batch]:
        """Waits all of `timeout` unless `count` arrive. After an exception, `hold` and `release` again."""
        self._rebalanced = False
        try:
            messages = self._consumer.consume(count, timeout)
        except KafkaException as error:
            raise self._failure(error.args[0]) from None
        if self._rebalanced:
            self.hold()
            return []
        ends: dict[int, int] = {}
        errors = list(map(Message.error, messages))
        if any(errors):
            for event in compress(messages, errors):
                self._read_event(event, ends)
            messages = list(compress(messages, map(not_, errors)))
        partition_of: Any = Message.partition
        messages.sort(key=partition_of)
        # Now and then, just after a seek, the client hands over records from before it.
        batches = [
            Batch.of(partition, list(run), ends.pop(partition, 0)).onward(self._next[partition])
            for partition, run in groupby(messages, partition_of)
            if partition in self._flowing
        ]
        if not all(batch.offsets for batch in batches):
            # It may have gone back to the partition's start, so seek again instead of reading up to here.
            self.hold()
            return []
        self._next |= {batch.partition: batch.end for batch in batches}
        return batches + [Batch(partition, end) for partition, end in ends.items()]

    def committed(self, partitions: Iterable[int]) -> dict[int, int]:
        """Of those that have an offset. Times out while a dead member's transaction still holds one."""
        try:
            return offsets_of(self._consumer.committed(self._partitions(partitions), _TIMEOUT))
        except KafkaException as error:
            raise failure(self._settings, error, f"read settled offsets of the group {self._group}") from None

    def commit(self, offsets: Mapping[int, int]) -> None:
        try:
            offsets_of(self._consumer.commit(offsets=self.positions(offsets), asynchronous=False))
        except KafkaException as error:
            if is_rebalance(error.args[0]):
                raise RebalanceError(error.args[0].str()) from None
            raise failure(self._settings, error, f"commit offsets of the group {self._group}") from None

    def positions(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition, offset) for partition, offset in offsets.items()]

    def membership(self) -> object:
        """Sent with a transaction's offsets, so that the broker refuses them once we are replaced."""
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
        """As of the last fetch; negative before the first."""
        return self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), cached=True)[1]

    def probe(self) -> None:
        """Raises BrokerError unless the cluster answers and has the topic."""
        try:
            count = partition_count(self._consumer, self.topic, _TIMEOUT)
        except KafkaException as error:
            raise failure(
                self._settings, error, f"reach Kafka at {self._settings.bootstrap_servers}"
            ) from None
        self.unreachable = False
        # Under the newer protocol nothing tells a member that it has joined and got no partition.
        self.joined |= not self._classic
        if count is None:
            raise BrokerError(f"the raw topic {self.topic} no longer exists")

    def _rejoin(self) -> None:
        """Once the client has met an offset out of range, no seek makes it fetch that partition again."""
        self.close()
        self._revoked |= self.owned
        self.owned, self._flowing, self._given_up = set(), set(), set()
        self._consumer = self._new_consumer()
        self.join()

    def _read_event(self, event: Message, ends: dict[int, int]) -> None:
        error, partition = cast(KafkaError, event.error()), cast(int, event.partition())
        code = error.code()
        if code == KafkaError._PARTITION_EOF:
            if partition in self._flowing:
                ends[partition] = cast(int, event.offset())
        elif code in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            self._given_up.add(partition)
            if partition in self._flowing:
                raise OffsetsLostError(partition, truncated=code == KafkaError._LOG_TRUNCATION)
        elif code == KafkaError._MAX_POLL_EXCEEDED:
            raise RebalanceError(error.str())
        else:
            # Nothing is harmless: the client steps over a batch that it cannot decompress, and says so here.
            raise self._failure(error)

    def _failure(self, error: KafkaError) -> GatewayError:
        if error.fatal() or error.code() == KafkaError._FATAL:
            return GatewayError(f"cannot stay in the group {self._group}: {self._settings.describe(error)}")
        return failure(self._settings, KafkaException(error), f"read {self.topic}")

    def _assigned(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        # Any offset will do until `release`, but without one the client would look it up, and might fail.
        positions = self.positions({position.partition: OFFSET_BEGINNING for position in assigned})
        (consumer.incremental_assign if self._incremental else consumer.assign)(positions)
        consumer.pause(positions)
        self.owned |= {position.partition for position in assigned}
        self.joined = True
        self._rebalanced |= bool(assigned)

    def _taken(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        partitions = {position.partition for position in revoked}
        self.owned -= partitions
        self._flowing -= partitions
        self._revoked |= partitions
        self._rebalanced |= bool(revoked)

    def _note_error(self, error: KafkaError) -> None:
        self.unreachable |= error.code() == KafkaError._ALL_BROKERS_DOWN

    def _partitions(self, partitions: Iterable[int]) -> list[TopicPartition]:
        return [TopicPartition(self.topic, partition) for partition in partitions]
