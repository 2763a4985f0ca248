"""Foresees from a topic's settings which records it will refuse, so that none costs an aborted batch."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import cramjam

from gateway.headers import Header
from gateway.kafka.failures import RejectionCause
from gateway.kafka.settings import KafkaSettings, canonical
from gateway.kafka.sinks import MOST_RECORD_BYTES, Write
from gateway.kafka.topics import TopicConfig

MOST_HEADERS = 100_000
"""librdkafka gives its caller no header at all of a record that has more."""

_BATCH_HEADER_BYTES = 61
# The most that lengths, attributes and deltas add to a record, and to each of its headers.
_RECORD_BYTES, _HEADER_BYTES = 36, 10
_LZ4_BLOCK_BYTES = 64 * 1024
_LZ4_MARGIN = 0.1
_CLOCK_MARGIN_MS = 300_000
_SENDING_MS = 2000
_FRESH_SECONDS = 1.0
_KAFKA_DEFAULTS = TopicConfig({"message.timestamp.after.max.ms": "3600000"})

_Cell = TypeVar("_Cell")


class LikelyRejection(NamedTuple):
    """The reason why a topic may refuse a record.

    Unless that is certain, send the record alone and let Kafka say.
    """

    cause: RejectionCause
    reason: str
    certain: bool


class TopicLimits:
    """The settings of the topics that one stream writes. For one thread."""

    def __init__(
        self,
        settings: KafkaSettings,
        configs: Mapping[str, TopicConfig | None],
        read: Callable[[str], TopicConfig | None],
    ) -> None:
        """Takes each topic's config, or None where the cluster will not tell it.

        Then nothing about that topic is certain.
        """
        self._configs = dict(configs)
        self._read = read
        self._read_at = dict.fromkeys(configs, time.monotonic() - _FRESH_SECONDS)
        chosen = {canonical(name): value.lower() for name, value in settings.properties.items()}
        self._codec = "other" if "compression.level" in chosen else chosen.get("compression.type", "lz4")
        most = chosen.get("message.max.bytes", "")
        self._client_bytes = int(most) if most.isdecimal() else MOST_RECORD_BYTES

    @property
    def batch_bytes(self) -> int:
        return min((config or _KAFKA_DEFAULTS).max_message_bytes for config in self._configs.values())

    def refresh(self, topics: Iterable[str] | None = None, older_than: float = _FRESH_SECONDS) -> bool:
        """Reads again the settings that are older than so many seconds, and tells whether any were."""
        since = time.monotonic() - older_than
        stale = [topic for topic in topics or self._configs if self._read_at[topic] < since]
        for topic in stale:
            self._configs[topic], self._read_at[topic] = self._read(topic), time.monotonic()
        return bool(stale)

    def rejections(self, write: Write, most_bytes: int | None = None) -> dict[int, LikelyRejection]:
        """Gives them by the record's index. None rests on old settings: they may have been mended.

        No record's key and value have more than `most_bytes`. Knowing that spares measuring each.
        """
        found = self._rejections(write, most_bytes)
        return self._rejections(write, most_bytes) if found and self.refresh([write.topic]) else found

    def _rejections(self, write: Write, most_bytes: int | None) -> dict[int, LikelyRejection]:
        known, count = self._configs[write.topic], len(write.values)
        config = known or _KAFKA_DEFAULTS
        keys, headers = _listed(write.keys, count), _listed(write.headers, count)
        found = _timestamp_rejections(_listed(write.timestamps, count), config)
        if config.compacted and None in keys:
            keyless = LikelyRejection(
                RejectionCause.RECORD, "it has no key, and the topic is compacted", True
            )
            found |= {index: keyless for index, key in enumerate(keys) if key is None}
        if known is None:
            found = {index: rejection._replace(certain=False) for index, rejection in found.items()}
        room = min(config.max_message_bytes, self._client_bytes) - _BATCH_HEADER_BYTES - _RECORD_BYTES
        room = min(room, MOST_HEADERS * _HEADER_BYTES) - _most_header_bytes(headers)
        if (most_bytes is None or most_bytes > room) and _longest(write.values) + _longest(keys) > room:
            for index, record in enumerate(zip(keys, write.values, headers, strict=True)):
                if not (index in found and found[index].certain) and (
                    rejection := self._size_rejection(*record, known)
                ):
                    found[index] = rejection
        return found

    def _size_rejection(
        self, key: bytes | None, value: bytes | None, headers: list[Header] | None, known: TopicConfig | None
    ) -> LikelyRejection | None:
        headers = headers or []
        if len(headers) > MOST_HEADERS:
            return LikelyRejection(
                RejectionCause.SIZE, f"it has over {MOST_HEADERS:,} headers, which clients cannot read", True
            )
        parts = [key or b"", value or b"", *(name.encode() + (content or b"") for name, content in headers)]
        size, config = sum(map(len, parts)), known or _KAFKA_DEFAULTS
        if size > self._client_bytes:
            return LikelyRejection(
                RejectionCause.SIZE, f"its {size:,} bytes are over the producer's message.max.bytes", True
            )
        room, extra = (
            config.max_message_bytes - _BATCH_HEADER_BYTES,
            _RECORD_BYTES + _HEADER_BYTES * len(headers),
        )
        if size + extra <= room:
            return None
        # The limit is on the batch as it is sent, and again as the broker stores it.
        least, most = {"none": (size, size)}.get(self._codec, (0, size))
        if self._codec == "lz4":
            packed = min(size, _lz4_size(b"".join(parts)))
            least, most = int(packed * (1 - _LZ4_MARGIN)), int(packed * (1 + _LZ4_MARGIN))
        if most + extra <= room and not config.recompresses:
            return None
        reason = f"its {size:,} bytes do not fit max.message.bytes={config.max_message_bytes}"
        return LikelyRejection(RejectionCause.SIZE, reason, known is not None and least > room)


def _timestamp_rejections(timestamps: list[int], config: TopicConfig) -> dict[int, LikelyRejection]:
    """Finds the timestamps that a topic may refuse.

    The broker's clock decides, so only what is far past a limit by ours is certain.
    """
    now, found = int(time.time() * 1000), {}
    after, before = config.timestamp_limit_ms("after"), config.timestamp_limit_ms("before")
    # Zero becomes the current time, and -1 is no timestamp, which the broker lets pass.
    if after is not None and max(timestamps, default=0) > (latest := now + after):
        reason = f"its timestamp is over {after:,} ms ahead (message.timestamp.after.max.ms)"
        for index, timestamp in enumerate(timestamps):
            if timestamp > latest:
                found[index] = LikelyRejection(
                    RejectionCause.TIMESTAMP, reason, timestamp > latest + _CLOCK_MARGIN_MS
                )
    if before is not None and (earliest := now - before + min(_SENDING_MS, before // 2)) > 0:
        reason = f"its timestamp is over {before:,} ms old (message.timestamp.before.max.ms)"
        for index, timestamp in enumerate(timestamps):
            if 0 < timestamp < earliest:
                found[index] = LikelyRejection(
                    RejectionCause.TIMESTAMP, reason, timestamp < earliest - _CLOCK_MARGIN_MS
                )
    return found


def _listed(column: Iterable[_Cell], count: int) -> list[_Cell]:
    return column if isinstance(column, list) and len(column) == count else list(islice(column, count))


def _longest(parts: Iterable[Sequence[object] | None]) -> int:
    return max(map(len, filter(None, parts)), default=0)


def _most_header_bytes(headers: Sequence[list[Header] | None]) -> int:
    """Gives an upper bound that needs no Python loop. A character of a name takes four bytes at most."""
    if not (count := _longest(headers)):
        return 0
    return count * (
        5 * _longest(chain.from_iterable(chain.from_iterable(filter(None, headers)))) + _HEADER_BYTES
    )


def _lz4_size(data: bytes) -> int:
    """Gives the size of the data in independent LZ4 blocks, as the client packs them."""
    blocks = (data[start : start + _LZ4_BLOCK_BYTES] for start in range(0, len(data), _LZ4_BLOCK_BYTES))
    return sum(len(cramjam.lz4.compress_block(block)) for block in blocks)
