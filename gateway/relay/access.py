"""The least that `gateway run` must be allowed to do."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.contract.model import Mode, Stream
from gateway.kafka.acls import Acl, optional
from gateway.keys.definitions import needs_key_state
from gateway.relay.options import AfterGroup, Delivery, Start, changelog_of


def gateway_acls(stream: Stream, group: str, delivery: Delivery, start: Start | None) -> Iterator[Acl]:
    yield Acl("Read", "topic", stream.raw_topic, "read the producers' records")
    yield Acl("Read", "group", group, "share partitions and commit offsets")
    if isinstance(start, AfterGroup):
        yield Acl("Describe", "group", start.name, "find where that group stopped")
    if stream.mode is Mode.OBSERVE:
        return
    clean, dead_letters = stream.topic, stream.dead_letter_topic
    if delivery is Delivery.EXACTLY_ONCE:
        yield Acl(
            "Write", "transactional-id", f"{group}.", "commit outputs and offsets as one", prefixed=True
        )
    yield Acl("Write", "topic", clean, "forward records")
    yield optional("DescribeConfigs", clean, "check its retention, timestamps and size limit")
    yield Acl("Write", "topic", dead_letters, "write dead letters")
    yield optional("DescribeConfigs", dead_letters, "refuse it if it is compacted")
    if needs_key_state(stream):
        changelog = changelog_of(group)
        yield Acl("Write", "topic", changelog, "save remembered keys")
        yield Acl("Read", "topic", changelog, "restore remembered keys")
        yield optional("DescribeConfigs", changelog, "check that it keeps keys for long enough")
        yield optional("DescribeConfigs", stream.raw_topic, "learn how long the changelog must keep keys")
