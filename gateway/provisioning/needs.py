"""The topics and ACLs that one stream needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import UsageError
from gateway.kafka.acls import Acl
from gateway.kafka.admin import Admin
from gateway.kafka.topics import TopicConfig, TopicSpec
from gateway.relay.access import gateway_acls
from gateway.relay.options import Delivery, Start, group_of
from gateway.relay.topics import wanted_topics
from gateway.triage.access import reading_acls, replay_acls
from gateway.triage.ledger import ledger_topic

LIKE_THE_RAW_TOPIC = 0
ROLES = {"run": "`gateway run`", "dlq": "`gateway dlq` and `console`", "replay": "`gateway dlq replay`"}


@dataclass(frozen=True)
class StreamNeeds:
    """The topics and ACLs that must exist before a stream can run."""

    contract: Contract
    stream: Stream
    topics: Sequence[TopicSpec]
    assumed: bool
    """The raw topic's settings could not be read, so Kafka's defaults stand in for them."""
    acls: dict[str, list[Acl]]
    """For each key of `ROLES`."""


def needs_of(
    contract: Contract,
    stream: Stream,
    admin: Admin | None,
    partitions: int | None,
    prefix: str,
    delivery: Delivery,
    start: Start | None,
) -> StreamNeeds:
    group = group_of(stream, prefix)
    acls = {"run": list(gateway_acls(stream, group, delivery, start))}
    if stream.mode is Mode.OBSERVE:
        return StreamNeeds(contract, stream, [], False, acls)
    acls |= {"dlq": list(reading_acls(stream, group)), "replay": list(replay_acls(stream))}
    found = admin.partitions(stream.raw_topic) if admin else None
    if found and partitions and found != partitions:
        raise UsageError(f"--partitions is {partitions}, and {stream.raw_topic} has {found}; leave it out")
    raw = admin.config(stream.raw_topic) if admin and found else None
    count = found or partitions or LIKE_THE_RAW_TOPIC
    topics = [] if found else [TopicSpec(stream.raw_topic, count)]
    topics += [*wanted_topics(contract, stream, group, count, raw or TopicConfig()), ledger_topic(stream)]
    return StreamNeeds(contract, stream, topics, raw is None, acls)
