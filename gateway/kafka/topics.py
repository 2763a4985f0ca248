"""The topics that a stream needs, with the settings that it needs them to have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from gateway.durations import milliseconds

FOREVER = -1
HEADER_ROOM = 64 * 1024
"""More than the gateway's headers can add to a record."""
DEAD_LETTER_RETENTION = timedelta(days=30)
CHANGELOG_RECORD_BYTES = 1024 * 1024


@dataclass(frozen=True)
class TopicConfig:
    """The settings of a topic that matter to us. The defaults are Kafka's."""

    values: Mapping[str, str] = field(default_factory=dict)

    @property
    def max_message_bytes(self) -> int:
        return int(self.values.get("max.message.bytes", 1_048_588))

    @property
    def compacted(self) -> bool:
        return "compact" in self.values.get("cleanup.policy", "delete")

    @property
    def retention_ms(self) -> int:
        if "delete" not in self.values.get("cleanup.policy", "delete"):
            return FOREVER
        return max(FOREVER, int(self.values.get("retention.ms", milliseconds(timedelta(days=7)))))

    @property
    def keeps_timestamps(self) -> bool:
        return self.values.get("message.timestamp.type", "CreateTime") == "CreateTime"

    @property
    def recompresses(self) -> bool:
        return self.values.get("compression.type", "producer") != "producer"

    def timestamp_limit_ms(self, side: Literal["before", "after"]) -> int | None:
        """Gives how far from the broker's clock a timestamp may be, if the topic says."""
        names = f"message.timestamp.{side}.max.ms", "message.timestamp.difference.max.ms"
        limits = [int(self.values[name]) for name in names if name in self.values]
        return min(limits) if limits and self.keeps_timestamps else None

    def keeps_for(self, retention_ms: int) -> bool:
        return self.retention_ms == FOREVER or FOREVER != retention_ms <= self.retention_ms


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    config: Mapping[str, str] = field(default_factory=dict)


def clean_topic(name: str, partitions: int, raw: TopicConfig, retention: timedelta | None) -> TopicSpec:
    """Describes the clean topic: like the raw one, and kept for as long as the contract promises."""
    inherited = ("cleanup.policy", "retention.ms", "message.timestamp.after.max.ms")
    config = {setting: raw.values[setting] for setting in inherited if setting in raw.values}
    config |= {"max.message.bytes": _with_room(raw), "message.timestamp.type": "CreateTime"}
    if retention:
        config["retention.ms"] = str(milliseconds(retention))
    return TopicSpec(name, partitions, config)


def dead_letter_topic(name: str, partitions: int, raw: TopicConfig) -> TopicSpec:
    config = {
        "cleanup.policy": "delete",
        "max.message.bytes": _with_room(raw),
        "retention.ms": str(max(raw.retention_ms, milliseconds(DEAD_LETTER_RETENTION))),
    }
    return TopicSpec(name, partitions, config)


def changelog_topic(name: str, partitions: int, raw: TopicConfig, window: timedelta) -> TopicSpec:
    config = {
        "cleanup.policy": "delete",
        "max.message.bytes": str(CHANGELOG_RECORD_BYTES),
        "retention.ms": str(changelog_retention_ms(raw, window)),
    }
    return TopicSpec(name, partitions, config)


def changelog_retention_ms(raw: TopicConfig, window: timedelta) -> int:
    """Gives how long a changelog must be kept.

    The oldest raw record can still be read, and must meet the keys of the window before it.
    """
    return FOREVER if raw.retention_ms == FOREVER else raw.retention_ms + milliseconds(window)


def _with_room(raw: TopicConfig) -> str:
    return str(min(raw.max_message_bytes + HEADER_ROOM, 2**31 - 1))
