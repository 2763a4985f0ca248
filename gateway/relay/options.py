"""The options of one `gateway run`. They can be pickled, since workers get a copy."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from gateway.contract.model import Mode, Stream
from gateway.kafka.settings import KafkaSettings
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.settings import RegistrySettings

DEFAULT_GROUP_PREFIX = "gateway"


class Delivery(StrEnum):
    EXACTLY_ONCE = "exactly-once"
    AT_LEAST_ONCE = "at-least-once"


@dataclass(frozen=True)
class AfterGroup:
    """The choice to start where another consumer group stopped."""

    name: str


Start = Literal["earliest", "latest"] | datetime | AfterGroup


@dataclass(frozen=True)
class Options:
    kafka: KafkaSettings
    registry: RegistrySettings | None = None
    limits: Limits = DEFAULT_LIMITS
    group_prefix: str = DEFAULT_GROUP_PREFIX
    start: Start | None = None
    mode: Mode | None = None
    delivery: Delivery = Delivery.EXACTLY_ONCE
    state_bytes: int = 256 * 1024 * 1024
    create_topics: bool = False
    exit_at_end: bool = False
    skip_lost_offsets: bool = False
    mirror_subjects: bool = False
    keep_going: bool = False
    server: str | None = None
    """The contracts' server that gave the brokers, if one did."""
    registry_grace: float = 10
    """Seconds for which a record must have existed before it is rejected for its schema's id."""
    start_patience: float = 0
    """Seconds for which the checks at start wait for the broker and registry."""


def group_of(stream: Stream, prefix: str = DEFAULT_GROUP_PREFIX) -> str:
    group = f"{prefix}.{stream.topic}"
    return f"{group}.observe" if stream.mode is Mode.OBSERVE else group


def changelog_of(group: str) -> str:
    return f"{group}.changelog"
