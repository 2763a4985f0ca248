"""Making, filling and reading topics with the plain client, so that tests never trust the code under test."""

import time
import uuid
from threading import Lock
from typing import NamedTuple

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

PATIENCE = 90
_MAKING_ADMIN = Lock()


def unique(name="t"):
    return f"{name}-{uuid.uuid4().hex[:10]}"


def eventually(condition, what="the condition", timeout=PATIENCE):
    """Wait until `condition()` is truthy, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.05)
    return result


class Record(NamedTuple):
    value: bytes | None
    key: bytes | None = None
    headers: list | None = None
    timestamp: int = 0
    """0 is now."""
    partition: int = 0
    offset: int | None = None

    def header(self, name):
        """The text of the last header of that name, or None."""
        value = dict(self.headers or ()).get(name)
        return None if value is None else value.decode()


class Cluster:
    def __init__(self, address, settings=None):
        self.address = address
        self.settings_for_clients = {"bootstrap.servers": address, **(settings or {})}
        self._admin = None

    @property
    def admin(self):
        # A second thread's client would replace the first, and end the request that it was waiting for.
        with _MAKING_ADMIN:
            if self._admin is None:
                self._admin = AdminClient({**self.settings_for_clients, "log_level": 0})
            return self._admin

    def create(self, *topics, partitions=1, config=None):
        wanted = [NewTopic(topic, partitions, config=config or {}) for topic in topics]
        for future in self.admin.create_topics(wanted).values():
            future.result(PATIENCE)
        for topic in topics:
            self._await_partitions(topic, partitions)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result(PATIENCE)
        eventually(lambda: not self.partitions(topic), f"{topic} to be gone")

    def replace(self, topic):
        """As Terraform does: the same name and partitions, and nothing in it."""
        partitions = len(self.partitions(topic))
        self.delete(topic)
        self.create(topic, partitions=partitions)

    def configure(self, topic, settings):
        change = AlterConfigOpType.SET
        entries = [ConfigEntry(name, value, incremental_operation=change) for name, value in settings.items()]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result(PATIENCE)

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(PATIENCE)
        self._await_partitions(topic, partitions)

    def partitions(self, topic):
        return sorted(self.admin.list_topics(topic, timeout=PATIENCE).topics[topic].partitions)

    def produce(self, topic, records, **settings):
        """Each of `records` is a `Record`, or just a value."""
        producer = Producer({**self.settings_for_clients, "enable.idempotence": True, **settings})
        failures = []

        def report(error, _):
            if error:
                failures.append(error)

        for record in records:
            value, key, headers, timestamp, partition, _ = (
                record if isinstance(record, Record) else Record(record)
            )
            while len(producer) > 50_000:
                producer.poll(0.05)
            producer.produce(topic, value, key, partition, report, timestamp=timestamp, headers=headers or [])
        assert producer.flush(PATIENCE) == 0
        assert not failures

    def read(self, topic, at_least=0, isolation="read_committed"):
        """All of a topic by partition and offset, once it has `at_least` records."""
        partitions = eventually(lambda: self.partitions(topic), f"the topic {topic}")
        settings = {"group.id": unique("reader"), "enable.auto.commit": False, "enable.partition.eof": True}
        tuning = {"isolation.level": isolation, "fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
        consumer = Consumer({**self.settings_for_clients, **settings, **tuning})
        consumer.assign([TopicPartition(topic, partition, -2) for partition in partitions])
        records, unfinished, deadline = [], set(partitions), time.monotonic() + PATIENCE
        try:
            while unfinished or len(records) < at_least:
                assert time.monotonic() < deadline, f"{topic} has {len(records)} of {at_least} records"
                for message in consumer.consume(1000, 0.02):
                    if message.error() is None:
                        unfinished.add(message.partition())
                        records.append(_record(message))
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(message.partition())
        finally:
            consumer.close()
        return sorted(records, key=lambda record: (record.partition, record.offset))

    def values(self, topic, at_least=0):
        return [record.value for record in self.read(topic, at_least)]

    def committed(self, group):
        """A group's offsets, as {(topic, partition): offset}."""

        def has_coordinator():
            error = self.admin.describe_consumer_groups([group])[group].exception(PATIENCE)
            return error is None or error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND

        # The client crashes if it asks a broker that is not yet the group's coordinator.
        eventually(has_coordinator, f"the coordinator of {group}")
        request = [ConsumerGroupTopicPartitions(group)]
        found = self.admin.list_consumer_group_offsets(request, require_stable=True)[group].result(PATIENCE)
        return {(at.topic, at.partition): at.offset for at in found.topic_partitions if at.offset >= 0}

    def commit(self, group, topic, offsets):
        """Set the offsets, {partition: offset}, of a group that has no members."""
        positions = [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]
        request = [ConsumerGroupTopicPartitions(group, positions)]

        def is_stored():
            # A coordinator that is still loading refuses each partition, and the request itself succeeds.
            answer = self.admin.alter_consumer_group_offsets(request)[group].result(PATIENCE)
            return not any(each.error for each in answer.topic_partitions)

        eventually(is_stored, f"the offsets of {group} to be stored")

    def _await_partitions(self, topic, count):
        eventually(lambda: len(self.partitions(topic)) == count, f"{count} partitions of {topic}")


def _record(message):
    position = message.timestamp()[1], message.partition(), message.offset()
    return Record(message.value(), message.key(), message.headers(), *position)
