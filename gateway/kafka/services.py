"""Names what a service that speaks Kafka's protocol may refuse, and the flag that does without it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from confluent_kafka import KafkaError

_EVENT_HUBS = re.compile(
    r"\.servicebus\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)\b", re.IGNORECASE
)
_OF_TRANSACTIONS = re.compile(r"transaction|txn", re.IGNORECASE)
_NO_COMPRESSION = "set -X compression.type=none"
_NO_TRANSACTIONS = "use --delivery at-least-once"


def way_around(error: KafkaError) -> str | None:
    if error.code() in (KafkaError.UNSUPPORTED_COMPRESSION_TYPE, KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT):
        return f"if the service takes no lz4, {_NO_COMPRESSION}"
    unsupported = error.code() in (KafkaError._UNSUPPORTED_FEATURE, KafkaError.UNSUPPORTED_VERSION)
    if unsupported and _OF_TRANSACTIONS.search(error.str()):
        return f"the service has no transactions, so {_NO_TRANSACTIONS}"
    return None


def likely_refusals(properties: Mapping[str, str], *, transactions: bool) -> Iterator[str]:
    """Goes by the brokers' names, since only a write could tell for certain."""
    if not _EVENT_HUBS.search(properties["bootstrap.servers"]):
        return
    if properties.get("compression.type", "lz4") not in ("none", "gzip"):
        yield f"Event Hubs takes no lz4, and gzip only on its Premium and Dedicated tiers; {_NO_COMPRESSION}"
    if transactions:
        yield f"Event Hubs has no transactions below its Premium tier; there, {_NO_TRANSACTIONS}"
