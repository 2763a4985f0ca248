"""The access rules that we ask of Kafka."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Operation = Literal["Read", "Write", "Describe", "DescribeConfigs"]
Resource = Literal["topic", "group", "transactional-id"]


@dataclass(frozen=True)
class Acl:
    """One access rule. Read and Write include Describe, so it is never listed beside them."""

    operation: Operation
    resource: Resource
    name: str
    purpose: str
    required: bool = True
    """False where only what `purpose` says is lost without it."""
    prefixed: bool = False


def optional(operation: Operation, topic: str, purpose: str) -> Acl:
    return Acl(operation, "topic", topic, purpose, required=False)
