"""Asks for a topic's offsets and one group's lag, without joining the group."""

from __future__ import annotations

from threading import Semaphore
from typing import NamedTuple

from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from gateway.kafka.admin import Admin
from gateway.kafka.failures import BrokerError, failure
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings

_TIMEOUT = 5.0
# Each consumer has its own threads, and a console asks for hundreds of groups at once.
_CONSUMERS = Semaphore(8)


class GroupLag(NamedTuple):
    name: str
    members: int | None
    """None where the cluster will not tell."""
    lag: int | None
    """In offsets. None where the topic does not exist."""
    has_started: bool
    """It has committed an offset of the topic. Until it has, its lag is all that the topic holds."""


def offset_spans(admin: Admin, settings: KafkaSettings, topic: str) -> dict[int, range] | None:
    """Gives each partition's offsets, up to its last committed record, or None for a missing topic."""
    if not (count := admin.partitions(topic)):
        return None
    specs = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
    questions = [
        admin.client.list_offsets(
            {TopicPartition(topic, number): spec for number in range(count)},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_TIMEOUT,
        )
        for spec in specs
    ]
    try:
        firsts, ends = ({at.partition: each.result().offset for at, each in q.items()} for q in questions)
    except KafkaException as error:
        raise failure(settings, error, f"read the offsets of {topic}") from None
    for number in range(count):
        # The client gives no error for a partition whose leader it cannot reach, only no offset.
        if min(firsts[number], ends[number]) < 0:
            raise BrokerError(f"the leader of partition {number} of {topic} does not answer")
    return {number: range(firsts[number], ends[number]) for number in range(count)}


def group_lag(admin: Admin, settings: KafkaSettings, group: str, topic: str) -> GroupLag:
    """Gives a group's members and its lag on a topic. Raises UsageError or OutageError."""
    members, count = admin.members(group), admin.partitions(topic) or 0
    if not count:
        return GroupLag(group, members, None, False)
    # The admin client's own call for these offsets can crash the process while a coordinator moves.
    # A reader of uncommitted records does not wait for the gateway's open transaction.
    with _CONSUMERS, TopicReader(settings, topic, group, committed=False) as reader:
        committed = reader.group_offsets(range(count))
    spans = offset_spans(admin, settings, topic) or {}
    lag = sum(len(range(max(span.start, committed.get(n, 0)), span.stop)) for n, span in spans.items())
    return GroupLag(group, members, lag, bool(committed))
