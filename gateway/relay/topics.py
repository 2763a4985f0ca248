"""Checks a stream's topics before and while it runs, and makes those that are missing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gateway.contract.model import Contract, Mode, Stream
from gateway.durations import format_duration, milliseconds
from gateway.errors import OutageError, UsageError
from gateway.kafka.admin import Admin
from gateway.kafka.sinks import Sink
from gateway.kafka.topics import (
    CHANGELOG_RECORD_BYTES,
    TopicConfig,
    TopicSpec,
    changelog_retention_ms,
    changelog_topic,
    clean_topic,
    dead_letter_topic,
)
from gateway.keys.changelog import MAX_ENTRY_BYTES
from gateway.keys.definitions import needs_key_state
from gateway.relay.logs import Log
from gateway.relay.options import Options, changelog_of, group_of
from gateway.wording import counted

_CLUSTER_DEFAULT = -1


@dataclass(frozen=True)
class Layout:
    """The partition counts at start, which fix how records are partitioned for the whole run."""

    raw: int
    clean: int
    dead_letters: int
    configs: Mapping[str, TopicConfig | None] = field(default_factory=dict)
    """Of the clean and dead-letter topics. None where the cluster will not tell."""

    @property
    def keeps_partitions(self) -> bool:
        return self.raw == self.clean


def wanted_topics(
    contract: Contract, stream: Stream, group: str, partitions: int, raw: TopicConfig
) -> list[TopicSpec]:
    """Gives the topics that a stream writes, as `--create-topics` makes them for such a raw topic."""
    if stream.mode is Mode.OBSERVE:
        return []
    topics = [
        clean_topic(stream.topic, partitions, raw, contract.retention),
        dead_letter_topic(stream.dead_letter_topic, partitions, raw),
    ]
    if needs_key_state(stream):
        topics.append(changelog_topic(changelog_of(group), partitions, raw, stream.unique_within))
    return topics


def check_topics(admin: Admin, contract: Contract, stream: Stream, options: Options) -> Layout:
    """Checks a stream's topics.

    Raises UsageError for what would break the guarantee, and logs what only deserves a look.
    """
    log = Log.of(contract, stream)
    may_create = options.create_topics or admin.is_mock
    if may_create and admin.partitions(stream.raw_topic) is None:
        _create(admin, [TopicSpec(stream.raw_topic, admin.partitions(stream.topic) or _CLUSTER_DEFAULT)], log)
    partitions = admin.partitions(stream.raw_topic)
    if partitions is None:
        raise UsageError(
            f"the raw topic {stream.raw_topic} does not exist; "
            "name the producers' topic in the contract's `rawTopic`, or add --create-topics"
        )
    if stream.mode is Mode.OBSERVE:
        return Layout(partitions, partitions, partitions)

    raw = admin.config(stream.raw_topic) or TopicConfig()
    wanted = wanted_topics(contract, stream, group_of(stream, options.group_prefix), partitions, raw)
    absent = [topic for topic in wanted if admin.partitions(topic.name) is None]
    if absent and not may_create:
        raise UsageError(
            f"{counted(len(absent), 'topic is', 'topics are')} missing: {', '.join(t.name for t in absent)}; "
            "add --create-topics, or have them made as `gateway provision` prints them"
        )
    _create(admin, absent, log)
    clean, dead_letters, *changelog = [_Found.of(admin, topic.name, log) for topic in wanted]
    _check_clean(clean, partitions, contract, log)
    _refuse_compacted(dead_letters, "dead letters")
    for topic in changelog:
        _check_changelog(topic, partitions, changelog_retention_ms(raw, stream.unique_within), log)
    configs = {topic.name: topic.config for topic in (clean, dead_letters)}
    return Layout(partitions, clean.partitions, dead_letters.partitions, configs)


class PartitionsError(OutageError):
    """Partitions were added, and going on would change where records go."""


def check_layout(sink: Sink, stream: Stream, layout: Layout, changelog: str | None, partition: int) -> None:
    """Checks that the records of this raw partition, and all below it, still have somewhere to go."""
    sink.partitions(stream.dead_letter_topic)
    if not layout.keeps_partitions:
        check_key_layout(sink, stream, layout)
    alike = filter(None, [stream.topic if layout.keeps_partitions else None, changelog])
    if short := [topic for topic in alike if sink.partitions(topic) <= partition]:
        raise PartitionsError(
            f"{stream.raw_topic} has gained partition {partition}; add as many partitions to "
            f"{' and '.join(short)}, and the stream goes on by itself"
        )


def check_key_layout(sink: Sink, stream: Stream, layout: Layout) -> None:
    if (count := sink.partitions(stream.topic)) != layout.clean:
        raise PartitionsError(
            f"{stream.topic} went from {layout.clean} to {count} partitions, which moves keys to other "
            "partitions; restart the gateway to accept that"
        )


@dataclass(frozen=True)
class _Found:
    name: str
    partitions: int
    config: TopicConfig | None

    @classmethod
    def of(cls, admin: Admin, name: str, log: Log) -> _Found:
        config = admin.config(name)
        if config is None and not admin.is_mock:
            message = (
                f"cannot read the settings of {name}, so they are not checked, and a record that it refuses "
                "can abort a batch; allow DescribeConfigs on it"
            )
            log.warning("topic_unchecked", message)
        return cls(name, admin.partitions(name) or 1, config)


def _create(admin: Admin, topics: list[TopicSpec], log: Log) -> None:
    admin.create(topics)
    for topic in topics:
        log.info("topic_created", f"created the topic {topic.name}", name=topic.name)


def _check_clean(topic: _Found, raw_partitions: int, contract: Contract, log: Log) -> None:
    if topic.partitions != raw_partitions:
        log.warning(
            "repartitioning",
            f"{topic.name} has {counted(topic.partitions, 'partition')} and its raw topic {raw_partitions}, "
            "so records are partitioned by key; give both the same number to keep partitions and order",
        )
    if topic.config is None:
        return
    if not topic.config.keeps_timestamps:
        message = f"{topic.name} overwrites timestamps; set message.timestamp.type=CreateTime to keep them"
        log.warning("timestamps_overwritten", message)
    if contract.servers and contract.retention:
        promised = milliseconds(contract.retention)
        if not topic.config.keeps_for(promised):
            log.warning(
                "retention_short",
                f"{topic.name} has retention.ms={topic.config.retention_ms}, and the contract promises "
                f"{format_duration(contract.retention)}; set retention.ms={promised}",
            )


def _check_changelog(topic: _Found, raw_partitions: int, retention_ms: int, log: Log) -> None:
    _refuse_compacted(topic, "remembered keys")
    if topic.partitions < raw_partitions:
        raise UsageError(
            f"{topic.name} has {counted(topic.partitions, 'partition')}; "
            f"add partitions until it has {raw_partitions}, like the raw topic"
        )
    if topic.config and topic.config.max_message_bytes < MAX_ENTRY_BYTES + 1000:
        message = (
            f"{topic.name} may refuse a busy batch's keys; set max.message.bytes={CHANGELOG_RECORD_BYTES}"
        )
        log.warning("changelog_small", message)
    if topic.config and not topic.config.keeps_for(retention_ms):
        log.warning(
            "retention_short",
            f"{topic.name} may drop keys that are still needed; set retention.ms={retention_ms}",
        )


def _refuse_compacted(topic: _Found, contents: str) -> None:
    if topic.config and topic.config.compacted:
        raise UsageError(
            f"{topic.name} is compacted, which would delete {contents}; set cleanup.policy=delete"
        )
