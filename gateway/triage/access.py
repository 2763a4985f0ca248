"""Lists the least that `gateway dlq` and the console must be allowed to do."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.contract.model import Stream
from gateway.kafka.acls import Acl, optional
from gateway.triage.ledger import ledger_topic


def reading_acls(stream: Stream, group: str) -> Iterator[Acl]:
    yield Acl("Read", "topic", stream.dead_letter_topic, "read dead letters")
    yield optional("Read", ledger_topic(stream).name, "tell which were replayed")
    yield optional("Read", stream.raw_topic, "show or export the record behind a stub")
    yield optional("Read", stream.topic, "compare letters with the records that passed")
    yield Acl("Describe", "group", group, "show the gateway's lag in the console", required=False)


def replay_acls(stream: Stream) -> Iterator[Acl]:
    ledger, raw, clean = ledger_topic(stream).name, stream.raw_topic, stream.topic
    yield Acl("Read", "topic", stream.dead_letter_topic, "read dead letters")
    yield Acl("Read", "topic", ledger, "leave out those that were replayed")
    yield Acl("Write", "topic", ledger, "record what is replayed")
    yield Acl("Write", "transactional-id", ledger, "send and record as one")
    yield Acl("Write", "topic", raw, "send records back")
    yield Acl("Read", "group", ledger, "notice that the ledger was deleted or made anew", required=False)
    yield optional("Read", raw, "replay stubs, or replay at all if it is compacted or holds CDC")
    yield optional("Read", clean, "replay at all if it is compacted or holds CDC")
    for topic in (raw, clean):
        yield optional("DescribeConfigs", topic, "warn of overwrites if it is compacted")
