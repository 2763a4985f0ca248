"""Finds who still reads a contract's topics, beside who is declared to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from gateway.contract.model import Consumer, Contract
from gateway.errors import UsageError
from gateway.kafka.groups import Activity, Groups, Position
from gateway.kafka.settings import KafkaSettings
from gateway.wording import quoted


@dataclass(frozen=True, slots=True)
class Reader:
    position: Position
    consumer: Consumer | None
    """None where no consumer declares the group."""

    @property
    def blocks_retirement(self) -> bool:
        """Tells whether the group keeps the contract from being retired.

        An idle group with records to read may be a job between two runs.
        """
        activity = self.position.activity
        return activity is Activity.ACTIVE or (activity is Activity.IDLE and self.position.lag > 0)


@dataclass(frozen=True, slots=True)
class TopicReaders:
    contract: Contract
    readers: tuple[Reader, ...]

    @classmethod
    def of(
        cls, contract: Contract, positions: Iterable[Position], own_groups: Collection[str]
    ) -> TopicReaders:
        """Matches groups with the contract's consumers.

        `own_groups` are the gateway's, which stop when the contract is retired.
        """
        declared = {group: consumer for consumer in contract.consumers for group in consumer.groups}
        topics = topics_of(contract)
        found = [each for each in positions if each.topic in topics and each.group not in own_groups]
        found.sort(key=lambda each: (topics.index(each.topic), each.group))
        return cls(contract, tuple(Reader(each, declared.get(each.group)) for each in found))

    @property
    def blocking_groups(self) -> list[str]:
        return list(dict.fromkeys(each.position.group for each in self.readers if each.blocks_retirement))

    @property
    def undeclared(self) -> list[str]:
        return list(dict.fromkeys(each.position.group for each in self.readers if not each.consumer))

    @property
    def unseen(self) -> list[Consumer]:
        seen = {each.consumer for each in self.readers}
        return [consumer for consumer in self.contract.consumers if consumer not in seen]


def find_readers(
    contracts: Sequence[Contract], settings: KafkaSettings, own_groups: Collection[str]
) -> list[TopicReaders]:
    """Asks the cluster who reads each contract's topics."""
    cluster = Groups(settings)
    for stream in (stream for each in contracts for stream in each.streams):
        # On the wrong cluster nobody reads anything, and that must not pass for safe.
        if not any(map(cluster.admin.partitions, (stream.topic, stream.raw_topic))):
            address = settings.bootstrap_servers
            raise UsageError(
                f"Kafka at {address} has no topic {quoted(stream.topic)}; check --bootstrap-servers"
            )
    positions = cluster.positions({topic for each in contracts for topic in topics_of(each)})
    return [TopicReaders.of(each, positions, own_groups) for each in contracts]


def topics_of(contract: Contract) -> list[str]:
    """Returns all of a contract's topics. Whoever reads the raw or the dead-letter topic loses it too."""
    return [
        topic for each in contract.streams for topic in (each.topic, each.raw_topic, each.dead_letter_topic)
    ]
