"""Runs librdkafka's mock cluster, which lives inside a client and serves other processes on loopback.

It enforces no transactions, makes a topic on first use, and keeps only the last 5 MiB of a partition.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

from confluent_kafka import Producer

from gateway.errors import OutageError
from gateway.kafka.settings import KafkaSettings

_TIMEOUT = 30


class MockCluster:
    def __init__(self, topics: Iterable[str]) -> None:
        settings = {"test.mock.num.brokers": 1, "partitioner": "murmur2_random", "log_level": 0}
        self._producer = Producer(settings)
        for topic in topics:
            self._producer.list_topics(topic, _TIMEOUT)
        [broker] = self._producer.list_topics(timeout=_TIMEOUT).brokers.values()
        self.settings = KafkaSettings({"bootstrap.servers": f"{broker.host}:{broker.port}"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._producer.close()

    def produce(self, topic: str, records: Iterable[tuple[Any, ...]]) -> None:
        """Writes each key and value, with any headers, and waits until they are stored."""
        for key, value, *headers in records:
            self._producer.produce(topic, value, key, headers=headers[0] if headers else [])
        if self._producer.flush(_TIMEOUT):
            raise OutageError(f"the embedded broker took no records for {_TIMEOUT} s")
