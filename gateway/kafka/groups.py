"""The consumer groups on some topics, and how far behind each is."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from gateway.errors import GatewayError, UsageError
from gateway.kafka.admin import TIMEOUT, Admin
from gateway.kafka.failures import failure
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings

_GROUPS_AT_ONCE = 100
_QUESTIONS_AT_ONCE = 10
_FEW_OFFSETS = 10
_Offsets = Mapping[tuple[str, int], int]


class Activity(StrEnum):
    ACTIVE = "active"
    IDLE = "idle"
    """The group has no members."""
    MOVED = "moved"
    """Its members read other topics now, and left their offsets behind."""


@dataclass(frozen=True, slots=True)
class Position:
    group: str
    topic: str
    activity: Activity
    members: int
    lag: int
    """In offsets, up to the last committed record."""


class Groups:
    """Joins no group and commits nothing. Raises UsageError or OutageError rather than leave one out."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self.admin = Admin(settings)
        if self.admin.is_mock:
            raise UsageError("the demo's embedded broker cannot list consumer groups; use a real cluster")

    def positions(self, topics: Collection[str]) -> list[Position]:
        """Topics that do not exist have none."""
        partitions = [
            (topic, index) for topic in topics for index in range(self.admin.partitions(topic) or 0)
        ]
        if not partitions:
            return []
        try:
            groups = list(self._groups(partitions))
        except KafkaException as error:
            raise failure(self._settings, error, "describe the consumer groups") from None
        # Asked last, so that no group is past the end.
        spans = {(topic, n): span for topic in topics for n, span in self.admin.spans(topic, TIMEOUT).items()}
        only_markers = cache(self._only_markers)

        def lag(partition: tuple[str, int], committed: int) -> int:
            start, end = max(committed, spans[partition].start), spans[partition].stop
            finished = start >= end or (end - start <= _FEW_OFFSETS and only_markers(*partition, start, end))
            return 0 if finished else end - start

        return [
            position
            for group, committed in groups
            for topic in topics
            if (position := _position(group, topic, committed, spans, lag))
        ]

    def _only_markers(self, topic: str, partition: int, start: int, end: int) -> bool:
        """Tells whether these offsets hold no record.

        A transaction's marker takes up an offset, and many clients never commit past the last one.
        """
        with suppress(GatewayError), TopicReader(self._settings, topic) as reader:
            reader.begin({partition: start}, {partition: end})
            return next(reader.rest(), None) is None
        return False

    def _groups(self, partitions: list[tuple[str, int]]) -> Iterator[tuple[Any, _Offsets]]:
        client = self.admin.client
        listing = client.list_consumer_groups(request_timeout=TIMEOUT).result()
        if listing.errors:  # A broker that did not answer has groups of its own.
            error = listing.errors[0]
            raise error if isinstance(error, KafkaException) else KafkaException(error)
        names = sorted({group.group_id for group in listing.valid})
        asked = [TopicPartition(*partition) for partition in partitions]
        for start in range(0, len(names), _GROUPS_AT_ONCE):
            some = names[start : start + _GROUPS_AT_ONCE]
            described = client.describe_consumer_groups(some, request_timeout=TIMEOUT)
            with ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:  # The client takes one group a request.
                offsets = list(pool.map(partial(self.admin.offsets, partitions=asked), some))
            for name, committed in zip(some, offsets, strict=True):
                yield described[name].result(), _committed(committed)


def _committed(partitions: list[TopicPartition]) -> _Offsets:
    return {(each.topic, each.partition): each.offset for each in partitions if each.offset >= 0}


def _position(
    group: Any,
    topic: str,
    committed: _Offsets,
    partitions: Collection[tuple[str, int]],
    lag: Callable[[tuple[str, int], int], int],
) -> Position | None:
    assigned = [
        {
            (each.topic, each.partition)
            for each in (member.assignment.topic_partitions if member.assignment else ())
        }
        for member in group.members
    ]
    held = {partition for some in (*assigned, committed) for partition in some if partition[0] == topic}
    if not held:
        return None
    members = sum(not held.isdisjoint(some) for some in assigned)
    # In a rebalance nobody has an assignment, and the group may well come back to this topic.
    settled = group.state.name == "STABLE" and any(assigned)
    activity = (
        Activity.IDLE if not assigned else Activity.MOVED if settled and not members else Activity.ACTIVE
    )
    behind = sum(lag(each, committed.get(each, 0)) for each in partitions if each[0] == topic)
    return Position(group.group_id, topic, activity, members, behind)
