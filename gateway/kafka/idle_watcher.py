"""One consumer that watches the raw topics of all idle streams, so that none has to fetch for itself."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import NamedTuple, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from gateway.errors import GatewayError
from gateway.kafka.reading import UNJOINED_GROUP, fetch_tuning, outside_groups
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.source import FETCH_BYTES

_POLL_SECONDS = 0.1


class _Watch(NamedTuple):
    offset: int
    alarms: set[Event]


class IdleWatcher:
    """A watcher that only says when to look.

    Waking a stream for nothing is harmless, so any doubt wakes it.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._requests: SimpleQueue[tuple[str, Mapping[int, int], Event] | None] = SimpleQueue()
        self._watches: dict[str, dict[int, _Watch]] = {}
        self._lock = Lock()
        self._thread: Thread | None = None

    def watch(self, topic: str, positions: Mapping[int, int], alarm: Event) -> None:
        """Sets `alarm` once, when one of these partitions has something at or after its position."""
        with self._lock:
            self._requests.put((topic, positions, alarm))
            if self._thread is None:
                self._thread = Thread(target=self._run, name="idle-watcher", daemon=True)
                self._thread.start()

    def close(self) -> None:
        self._requests.put(None)
        if thread := self._thread:
            thread.join(2)

    def _run(self) -> None:
        required = {
            "group.id": UNJOINED_GROUP,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
        }
        tuning = {**fetch_tuning(self._settings, 1 / 16, FETCH_BYTES), "fetch.wait.max.ms": 250}
        try:
            with suppress(GatewayError, KafkaException):
                defaults = tuning | {"reconnect.backoff.max.ms": 2000}
                consumer = outside_groups(self._settings).client(Consumer, defaults, required)
                try:
                    while self._take_requests(consumer):
                        if (message := consumer.poll(_POLL_SECONDS)) is not None:
                            self._notice(consumer, message)
                finally:
                    consumer.close()
        finally:
            self._give_up()

    def _give_up(self) -> None:
        """Wakes every stream. The next to ask starts another consumer."""
        with self._lock:
            for topic in list(self._watches):
                self._wake(topic)
            while not self._requests.empty():
                if request := self._requests.get():
                    request[2].set()
            self._thread = None

    def _take_requests(self, consumer: Consumer) -> bool:
        while not self._requests.empty():
            if (request := self._requests.get()) is None:
                return False
            topic, positions, alarm = request
            watches = self._watches.setdefault(topic, {})
            # An observer can share the raw topic. Where two disagree, one has records to read.
            if any(n in watches and watches[n].offset != offset for n, offset in positions.items()):
                self._unassign(consumer, topic, but=alarm)
                watches = self._watches.setdefault(topic, {})
            new = [TopicPartition(topic, n, offset) for n, offset in positions.items() if n not in watches]
            for partition, offset in positions.items():
                watches.setdefault(partition, _Watch(offset, set())).alarms.add(alarm)
            if new:
                consumer.incremental_assign(new)
        return True

    def _notice(self, consumer: Consumer, message: Message) -> None:
        topic, error = message.topic() or "", message.error()
        if error is not None and error.fatal():
            raise KafkaException(error)
        if error is not None and error.code() == KafkaError._PARTITION_EOF:
            watch = self._watches.get(topic, {}).get(cast(int, message.partition()))
            if watch is None or watch.offset == message.offset():
                return
        if topic in self._watches:
            self._unassign(consumer, topic)

    def _unassign(self, consumer: Consumer, topic: str, but: Event | None = None) -> None:
        if partitions := self._wake(topic, but):
            consumer.incremental_unassign([TopicPartition(topic, partition) for partition in partitions])

    def _wake(self, topic: str, but: Event | None = None) -> list[int]:
        watches = self._watches.pop(topic)
        for alarm in {alarm for watch in watches.values() for alarm in watch.alarms} - {but}:
            alarm.set()
        return list(watches)
