"""Refuses to forward or replay records with a Kafka client older than the one that the fault suite proves."""

from __future__ import annotations

import re

import confluent_kafka

from gateway.extras import NotInstalledError, install_command

OLDEST_FOR_DELIVERY = (2, 16)


def require_current_client(feature: str) -> None:
    """Raises NotInstalledError unless confluent-kafka and its librdkafka are both recent enough."""
    needed = ".".join(map(str, OLDEST_FOR_DELIVERY))
    # A build from source can have another librdkafka than the one of its own version.
    versions = {"confluent-kafka": confluent_kafka.__version__, "librdkafka": confluent_kafka.libversion()[0]}
    for library, version in versions.items():
        if tuple(map(int, re.findall(r"\d+", str(version))[:2])) < OLDEST_FOR_DELIVERY:
            command = install_command("--upgrade", f"confluent-kafka[avro,json,protobuf]>={needed},<3")
            raise NotInstalledError(
                f"{feature} needs {library} {needed} or later to keep its delivery guarantee, and {version} "
                f"is installed; give it an environment of its own, or upgrade with: {command}"
            )
