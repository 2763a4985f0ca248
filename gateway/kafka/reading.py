"""Reads a topic without joining a group or committing anything."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import NamedTuple, Self, TypeVar, cast

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from gateway.errors import UsageError
from gateway.headers import Header
from gateway.kafka.admin import TIMEOUT, Admin
from gateway.kafka.failures import (
    UNPACKED_BYTES,
    BrokerError,
    failure,
    is_denial,
    is_rebalance,
    is_unreadable_batch,
    unreadable_batch,
)
from gateway.kafka.settings import KafkaSettings

_Answer = TypeVar("_Answer")

# The client insists on a group's name, though it never joins it.
UNJOINED_GROUP = "gateway.reader"
_STALL_SECONDS = 60
_TRY_SECONDS = 2


def fetch_tuning(
    settings: KafkaSettings, share: float = 1, fetch_bytes: int = 2 * 1024 * 1024
) -> dict[str, int]:
    """Gives fetch settings that refill quickly, far below the client's 64 MB queue and 50 MB fetches.

    `share` shrinks the queue of a consumer that is one of many in its process.
    """
    sizes = ("message.max.bytes", "fetch.max.bytes", "max.partition.fetch.bytes")
    chosen = [int(size) for size in map(settings.properties.get, sizes) if size and size.isdecimal()]
    most = min(max([fetch_bytes, *chosen]), 10**9)
    return {
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": 100,
        # The client wants a fetch to be no smaller than this. The broker sends a larger record anyway.
        "message.max.bytes": max(1000, min([fetch_bytes, *chosen])),
        "fetch.max.bytes": most,
        "max.partition.fetch.bytes": most,
        "receive.message.max.bytes": max(UNPACKED_BYTES, most + 512),
        "queued.max.messages.kbytes": int(8 * 1024 * share),
        "queued.min.messages": int(20_000 * share),
    }


def outside_groups(settings: KafkaSettings) -> KafkaSettings:
    """Gives settings for a consumer that joins no group.

    A static member's id would make the broker take it for that member.
    """
    return KafkaSettings(
        {name: value for name, value in settings.properties.items() if name != "group.instance.id"}
    )


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: list[Header] | None
    headers_unreadable: bool = False
    """A header's name is not UTF-8, so the client gives none of them."""


class TopicReader:
    """One topic's offsets and committed records. Raises UsageError or OutageError."""

    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        group: str = UNJOINED_GROUP,
        *,
        committed: bool = True,
        seeks: bool = False,
    ) -> None:
        """Makes a reader.

        With `seeks` it reads short stretches, and so fetches little ahead and never waits for more.
        """
        self._settings = settings
        self._topic = topic
        self._group = group
        required = {
            "group.id": group,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed" if committed else "read_uncommitted",
        }
        tuning = fetch_tuning(settings)
        if seeks:
            tuning = fetch_tuning(settings, 0.05, 256 * 1024) | {"fetch.wait.max.ms": 5}
        self._poll_seconds = 0.005 if seeks else 0.05
        self._consumer = outside_groups(settings).client(Consumer, tuning, required)
        self._ends: dict[int, float] = {}
        self._paused = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._consumer.close()

    def first_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        return {partition: self._watermarks(partition)[0] for partition in partitions}

    def end_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        return {partition: self._watermarks(partition)[1] for partition in partitions}

    def offsets_at(self, moment: datetime, partitions: Iterable[int]) -> dict[int, int]:
        """Gives the first offset at or after `moment`, else the end."""
        # The ends come first, or a record that arrived between the two questions would be passed over.
        ends = self.end_offsets(partitions)
        asked = self._positions(dict.fromkeys(ends, max(0, _milliseconds(moment))))
        find = partial(self._consumer.offsets_for_times, asked, TIMEOUT)
        return ends | self._ask(lambda: offsets_of(find()), f"find a time in {self._topic}")

    def group_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        """Gives the group's offsets, where it has any. It waits for transactions that hold some.

        Not after `begin`: it would drop records.
        """
        asked = [TopicPartition(self._topic, partition) for partition in partitions]

        def read() -> dict[int, int]:
            try:
                return offsets_of(self._consumer.committed(asked, _TRY_SECONDS))
            except KafkaException:
                # A group that we may not see only times out. The denial is among the consumer's events.
                events = filter(None, map(Message.error, self._consumer.consume(100, 0)))
                if denial := next(filter(is_denial, events), None):
                    raise KafkaException(denial) from None
                raise

        return self._ask(read, f"read the offsets of the group {self._group}", 4 * TIMEOUT)

    def seed_group(self, offsets: Mapping[int, int]) -> bool:
        """Gives the group its first offsets.

        Returns False where it has members, which have done so already.
        """

        def commit() -> bool:
            try:
                offsets_of(self._consumer.commit(offsets=self._positions(offsets), asynchronous=False))
            except KafkaException as error:
                if is_rebalance(error.args[0]):
                    return False
                raise
            return True

        return self._ask(commit, f"set the offsets of the group {self._group}")

    def begin(self, starts: Mapping[int, int], ends: Mapping[int, float]) -> None:
        self._ends = {
            partition: ends[partition] for partition in starts if ends[partition] > starts[partition]
        }
        positions = self._positions({partition: starts[partition] for partition in self._ends})
        # A pause outlives its assignment. Ended after the next one, it delays the fetch by up to a second.
        if self._paused:
            self._consumer.resume(positions)
        self._consumer.assign(positions)

    @property
    def finished(self) -> bool:
        return not self._ends

    def poll(self, count: int = 1000, timeout: float = 0.05) -> list[Record]:
        """Gives the next records between the offsets given to `begin`."""
        records = []
        for message in self._consumer.consume(count, timeout):
            error = message.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                if is_denial(error) and error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                    raise failure(self._settings, KafkaException(error), f"read {self._topic}")
                if is_unreadable_batch(error):
                    place = f"offset {message.offset()} of partition {message.partition()} of {self._topic}"
                    raise UsageError(unreadable_batch(self._settings, error, place))
                continue
            partition, offset = cast(int, message.partition()), cast(int, message.offset())
            end = self._ends.get(partition)
            if end is None:
                continue
            if error is None and offset < end:
                records.append(_record(message, partition, offset))
            # After a transaction the last offset is a marker, which only the end-of-partition event passes.
            if offset + (error is None) >= end:
                self.finish(partition)
        return records

    def finish(self, partition: int) -> None:
        """Stops reading a partition until the next `begin`."""
        if self._ends.pop(partition, None) is not None:
            self._paused = True
            self._consumer.pause([TopicPartition(self._topic, partition)])

    def rest(self, *, patient: bool = False) -> Generator[Record, None, None]:
        """Yields all that `poll` has still to give. Unless `patient`, a long silence is an outage."""
        heard = time.monotonic()
        while not self.finished:
            if records := self.poll(timeout=self._poll_seconds):
                yield from records
                heard = time.monotonic()
            elif not patient and time.monotonic() - heard > _STALL_SECONDS:
                raise BrokerError(f"Kafka sent nothing of {self._topic} for {_STALL_SECONDS} s")

    def _watermarks(self, partition: int) -> tuple[int, int]:
        read = partial(self._consumer.get_watermark_offsets, TopicPartition(self._topic, partition), TIMEOUT)
        return self._ask(read, f"read the offsets of {self._topic}")

    def _ask(self, question: Callable[[], _Answer], action: str, patience: float = TIMEOUT) -> _Answer:
        """Asks with retries: a new topic has no leader for a moment, and a new cluster no coordinator."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return question()
            except KafkaException as error:
                if is_denial(error.args[0]) or time.monotonic() > deadline:
                    raise failure(self._settings, error, action) from None
                time.sleep(0.1)

    def _positions(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition, offset) for partition, offset in offsets.items()]


def read_topic(
    settings: KafkaSettings,
    topic: str,
    since: datetime | None = None,
    until: datetime | None = None,
    follow: bool = False,
    *,
    offsets: Mapping[int, int] | None = None,
) -> Generator[Record, None, None]:
    """Yields committed records with `since <= timestamp < until`, up to the end at start unless `follow`.

    With `offsets`, only those partitions are read, each from that offset.
    """
    admin = Admin(settings)
    count = admin.partitions(topic)
    if count is None:
        raise UsageError(f"the topic {topic} does not exist on {settings.bootstrap_servers}")
    partitions = range(count) if offsets is None else list(offsets)
    if absent := [partition for partition in partitions if not 0 <= partition < count]:
        raise UsageError(f"{topic} has no partition {absent[0]}; its partitions are 0 to {count - 1}")
    with TopicReader(settings, topic) as reader:
        ends: Mapping[int, float] = (
            dict.fromkeys(partitions, float("inf")) if follow else reader.end_offsets(partitions)
        )
        if offsets is None:
            offsets = dict.fromkeys(partitions, OFFSET_BEGINNING)
            # The mock cluster finds no time. There, as where timestamps are out of order, the filter decides.
            if since and not admin.is_mock:
                offsets = reader.offsets_at(since, partitions)
        reader.begin(offsets, ends)
        low = _milliseconds(since) if since else float("-inf")
        high = _milliseconds(until) if until else float("inf")
        for record in reader.rest(patient=follow):
            if record.offset >= offsets[record.partition] and low <= (record.timestamp or 0) < high:
                yield record


def offsets_of(answer: Iterable[TopicPartition]) -> dict[int, int]:
    """Gives the offsets in a broker's answer. Raises KafkaException if it failed for any partition."""
    offsets = {}
    for position in answer:
        if position.error is not None:
            raise KafkaException(position.error)
        if position.offset >= 0:
            offsets[position.partition] = position.offset
    return offsets


def _record(message: Message, partition: int, offset: int) -> Record:
    timestamp = message.timestamp()[1]
    record = partition, offset, timestamp if timestamp >= 0 else None, message.key(), message.value()
    try:
        return Record(*record, cast("list[Header] | None", message.headers()))
    except (UnicodeDecodeError, SystemError):
        return Record(*record, None, headers_unreadable=True)


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
