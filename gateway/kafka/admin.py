"""Questions to the cluster about its topics, and making them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from gateway.errors import UsageError
from gateway.kafka.failures import BrokerError, failure, is_denial
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.topics import TopicConfig, TopicSpec

TIMEOUT = 15.0
_OPTIONAL_TIMEOUT = 5.0
_CONFIGS_RETRY_SECONDS = 60
_COORDINATOR_AWAY = (
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
)
NO_ID = ""
"""Stands for a topic's id on a cluster that gives none, as Kafka before 2.8 does."""


def partition_count(client: Any, topic: str, timeout: float = TIMEOUT) -> int | None:
    """Counts a topic's partitions as this client sees them now.

    Gives None where there is no such topic, and raises KafkaException.
    """
    found = client.list_topics(topic, timeout=timeout).topics[topic]
    if found.error is None:
        return len(found.partitions)
    if found.error.code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC):
        return None
    raise KafkaException(found.error)


class ClusterFacts(NamedTuple):
    brokers: int
    is_mock: bool
    """librdkafka's mock cluster, which lets most administration time out and enforces no transaction."""


class Admin:
    """Connects when it is made, so that a wrong address or password is told first and plainly."""

    def __init__(self, settings: KafkaSettings, cluster: ClusterFacts | None = None) -> None:
        """Makes the client. It connects only later where an earlier one has found the `cluster` already."""
        self._settings = settings
        self._errors: deque[KafkaError] = deque(maxlen=20)
        self._configs_from = 0.0
        defaults = {"reconnect.backoff.max.ms": 2000}
        self.client = settings.client(AdminClient, defaults, {"error_cb": self._errors.append})
        self.cluster = cluster or self._connect()
        self.is_mock = self.cluster.is_mock

    def topic_ids(self, topics: Collection[str]) -> dict[str, str]:
        """Gives the id of each of these topics that exists. One that is made anew has another."""
        if self.is_mock or not topics:
            return dict.fromkeys(topics, NO_ID)
        self.client.poll(0)  # Its log and errors pile up otherwise.
        ids, asked = {}, TopicCollection(list(topics))
        for topic, answer in self.client.describe_topics(asked, request_timeout=_OPTIONAL_TIMEOUT).items():
            try:
                found = answer.result().topic_id
            except KafkaException as error:
                if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    continue
                if not is_denial(error.args[0]):
                    # The question goes to one broker. Any metadata names another, should that one be gone.
                    with suppress(KafkaException):
                        self.client.list_topics(topic, timeout=1)
                raise failure(self._settings, error, f"describe the topic {topic}") from None
            ids[topic] = str(found) if found and found.get_least_significant_bits() else NO_ID
        return ids

    def partitions(self, topic: str) -> int | None:
        """Counts a topic's partitions, or gives None where there is no such topic."""
        try:
            return partition_count(self.client, topic)
        except KafkaException as error:
            raise failure(self._settings, error, f"describe the topic {topic}") from None

    def spans(self, topic: str, timeout: float = _OPTIONAL_TIMEOUT) -> dict[int, range]:
        """Gives each partition's offsets, up to its last committed record. A missing topic has none."""
        if not (numbers := range(self.partitions(topic) or 0)):
            return {}
        questions = [
            self.client.list_offsets(
                {TopicPartition(topic, number): spec for number in numbers},
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=timeout,
            )
            for spec in (OffsetSpec.earliest(), OffsetSpec.latest())  # type: ignore[no-untyped-call]
        ]
        try:
            firsts, ends = ({at.partition: each.result().offset for at, each in q.items()} for q in questions)
        except KafkaException as error:
            raise failure(self._settings, error, f"read the offsets of {topic}") from None
        for number in numbers:
            # The client gives no error for a partition whose leader it cannot reach, only no offset.
            if min(firsts[number], ends[number]) < 0:
                raise BrokerError(f"the leader of partition {number} of {topic} does not answer; try again")
        return {number: range(firsts[number], ends[number]) for number in numbers}

    def config(self, topic: str) -> TopicConfig | None:
        """Gives a topic's settings, or None where the cluster will not tell, as under the least ACLs."""
        if self.is_mock or time.monotonic() < self._configs_from:
            return None
        resource = ConfigResource("topic", topic)
        try:
            entries = self.client.describe_configs([resource], request_timeout=_OPTIONAL_TIMEOUT)[resource]
            values = {name: entry.value for name, entry in entries.result().items()}
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                self._configs_from = time.monotonic() + _CONFIGS_RETRY_SECONDS
            return None
        return TopicConfig({name: value for name, value in values.items() if value is not None})

    def members(self, group: str) -> int | None:
        """Counts a group's consumers, or gives None where the cluster will not tell."""
        if self.is_mock:
            return None
        try:
            described = self.client.describe_consumer_groups([group], request_timeout=_OPTIONAL_TIMEOUT)
            return len(described[group].result().members)
        except KafkaException:
            return None

    def has_lost_offsets(self, group: str) -> bool:
        """Tells whether the group exists without any offset, as it does for a while after its topic's end."""
        if self.is_mock:
            return False
        try:
            described = self.client.describe_consumer_groups([group], request_timeout=_OPTIONAL_TIMEOUT)
            return described[group].result().state.name not in ("DEAD", "UNKNOWN") and not self.offsets(group)
        except KafkaException:
            return False

    def offsets(self, group: str, partitions: list[TopicPartition] | None = None) -> list[TopicPartition]:
        """Gives a group's offsets on these partitions, or else on all. Raises KafkaException."""
        self._await_coordinator(group)
        asked = [ConsumerGroupTopicPartitions(group, partitions)]
        answer = self.client.list_consumer_group_offsets(asked, request_timeout=TIMEOUT)[group].result()
        return _unless_failed(answer.topic_partitions)

    def group_note(self, group: str, topic: str) -> str:
        """Gives the text that is kept with the group's offset on the topic's first partition, if any."""
        if self.is_mock:
            return ""
        try:
            return self.offsets(group, [TopicPartition(topic, 0)])[0].metadata or ""
        except KafkaException as error:
            raise failure(self._settings, error, f"read the offsets of the group {group}") from None

    def set_group_note(self, group: str, topic: str, note: str) -> None:
        if self.is_mock:
            return
        try:
            self._await_coordinator(group)
            asked = [ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, 0, note)])]
            answer = self.client.alter_consumer_group_offsets(asked, request_timeout=TIMEOUT)[group].result()
            _unless_failed(answer.topic_partitions)
        except KafkaException as error:
            raise failure(self._settings, error, f"set the offsets of the group {group}") from None

    def _await_coordinator(self, group: str) -> None:
        """Returns once the group's coordinator answers.

        librdkafka crashes the process when a broker that is asked for offsets is not their coordinator
        (confluentinc/librdkafka#5040). The same answer to a description is only an error.
        """
        deadline = time.monotonic() + TIMEOUT
        while True:
            error = self.client.describe_consumer_groups([group], request_timeout=TIMEOUT)[group].exception()
            if error is None or error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                return
            if error.args[0].code() not in _COORDINATOR_AWAY or time.monotonic() > deadline:
                raise error
            time.sleep(0.1)

    def create(self, topics: Sequence[TopicSpec]) -> None:
        """Creates topics with the cluster's own replication factor, and returns once they can be seen."""
        for topic in topics:
            try:
                self._request(topic)
            except KafkaException as error:
                # Another replica may have been quicker.
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise failure(self._settings, error, f"create the topic {topic.name}") from None
        deadline = time.monotonic() + TIMEOUT
        for topic in topics:
            while not self.partitions(topic.name):
                if time.monotonic() > deadline:
                    raise BrokerError(f"the topic {topic.name} was created but has not appeared; try again")
                time.sleep(0.05)

    def _request(self, topic: TopicSpec) -> None:
        if self.is_mock:
            first_user = self._settings.client(Producer, required={"allow.auto.create.topics": True})
            first_user.list_topics(topic.name, timeout=TIMEOUT)
        else:
            wanted = NewTopic(topic.name, topic.partitions, config=dict(topic.config))
            self.client.create_topics([wanted], request_timeout=TIMEOUT)[topic.name].result()

    def _connect(self) -> ClusterFacts:
        deadline = time.monotonic() + TIMEOUT
        address, problem = self._settings.bootstrap_servers, "no answer"
        while time.monotonic() < deadline:
            try:
                found = self.client.list_topics("__consumer_offsets", timeout=2)
                return ClusterFacts(len(found.brokers), str(found.cluster_id).startswith("mockCluster"))
            except KafkaException:
                self.client.poll(0)
            for error in self._errors:
                if error.code() != KafkaError._ALL_BROKERS_DOWN:
                    problem = self._settings.describe(error)
                # Under TLS 1.3 a client certificate is refused after the handshake, as a transport error.
                refused = "SSL alert" in error.str() and "certificate" in error.str()
                if refused or error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
                    raise UsageError(
                        f"cannot log in to Kafka at {address}: {problem}; check sasl.* and ssl.*"
                    )
        raise BrokerError(
            f"cannot reach Kafka at {address}: {problem}; check --bootstrap-servers and security.protocol"
        )


def _unless_failed(partitions: list[TopicPartition]) -> list[TopicPartition]:
    if failed := next((each.error for each in partitions if each.error), None):
        raise KafkaException(failed)
    return partitions
