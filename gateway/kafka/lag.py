"""Asks for one group's lag, without joining the group."""

from __future__ import annotations

from threading import Semaphore
from typing import NamedTuple

from gateway.kafka.admin import Admin
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings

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


def group_lag(admin: Admin, settings: KafkaSettings, group: str, topic: str) -> GroupLag:
    """Gives a group's members and its lag on a topic. Raises UsageError or OutageError."""
    members, spans = admin.members(group), admin.spans(topic)
    if not spans:
        return GroupLag(group, members, None, False)
    # The admin client's own call for these offsets can crash the process while a coordinator moves.
    # A reader of uncommitted records does not wait for the gateway's open transaction.
    with _CONSUMERS, TopicReader(settings, topic, group, committed=False) as reader:
        committed = reader.group_offsets(spans)
    lag = sum(len(range(max(span.start, committed.get(n, 0)), span.stop)) for n, span in spans.items())
    return GroupLag(group, members, lag, bool(committed))
