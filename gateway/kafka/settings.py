"""The user's librdkafka properties, and the clients that are made from them."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from gateway.errors import OutageError, UsageError
from gateway.kafka.failures import BrokerError
from gateway.kafka.services import way_around
from gateway.kafka.signing_in import signed_in

_Client = TypeVar("_Client")
Properties = Mapping[str, Any]

_SECRET = re.compile(r"password|passphrase|secret|key\.pem|jaas|oauthbearer\.config")
_ALIASES = {
    "metadata.broker.list": "bootstrap.servers",
    "request.required.acks": "acks",
    "auto.commit.enable": "enable.auto.commit",
    "compression.codec": "compression.type",
    "queue.buffering.max.ms": "linger.ms",
}
# Each with the values that are safe, and what any other would do.
_GUARDED: dict[str, tuple[tuple[str, ...], str]] = {
    "acks": (("all", "-1"), "a broker that fails could lose forwarded records"),
    "enable.idempotence": (("true", "t", "1"), "a retry could repeat or reorder records"),
    "enable.auto.commit": (("false", "f", "0"), "offsets could be committed before their records are safe"),
    "enable.auto.offset.store": (("false", "f", "0"), "offsets could get ahead of their records"),
    "isolation.level": (("read_committed",), "records of aborted transactions would be forwarded"),
    "auto.offset.reset": (("error",), "lost records would go unnoticed; see --start and --skip-lost-offsets"),
    "enable.partition.eof": (("true", "t", "1"), "the end of a partition could not be told"),
    "allow.auto.create.topics": (("false", "f", "0"), "topics would get wrong settings; see --create-topics"),
    "partitioner": (("murmur2_random",), "keys would not go where Java clients put them"),
    "group.id": ((), "each stream needs its own group; see --group"),
    "transactional.id": ((), "processes would fence one another; ids start with the group, see --group"),
    "test.mock.num.brokers": ((), "records would go to a cluster that exists only in this process"),
}

_client_log = logging.getLogger("gateway.kafka")
_client_log.addHandler(logging.NullHandler())


class NoClientError(OutageError):
    """The process has as many Kafka clients as it can have."""


def is_secret(name: str) -> bool:
    return _SECRET.search(name) is not None


def canonical(name: str) -> str:
    """Gives the one spelling that we use of a property that librdkafka knows by several."""
    bare = name.removeprefix("topic.")
    return _ALIASES.get(bare) or (bare if bare in _GUARDED else name)


@dataclass(frozen=True)
class KafkaSettings:
    properties: Mapping[str, str] = field(repr=False)

    @property
    def bootstrap_servers(self) -> str:
        return self.properties["bootstrap.servers"]

    def refuse_unsafe(self) -> None:
        """Raises UsageError for a property that would break the delivery guarantee."""
        for name, value in self.properties.items():
            safe, harm = _GUARDED.get(canonical(name), (None, ""))
            if safe is not None and value.lower() not in safe:
                raise UsageError(f"remove the Kafka setting {name}={value}: with it, {harm}")

    def redact(self, text: str) -> str:
        for name, value in self.properties.items():
            if value and is_secret(name):
                text = text.replace(value, "[hidden]")
        return text

    def describe(self, error: KafkaError) -> str:
        advice = way_around(error)
        return self.redact(error.str()) + (f"; {advice}" if advice else "")

    def client(
        self,
        kind: Callable[[dict[str, Any]], _Client],
        defaults: Properties | None = None,
        required: Properties | None = None,
    ) -> _Client:
        """Makes a client on which the user's properties beat `defaults`, and `required` beats both."""
        chosen = {name: value for name, value in self.properties.items() if canonical(name) not in _GUARDED}
        base = {"client.id": "contract-gateway", "allow.auto.create.topics": False, "logger": _Log(self)}
        try:
            return signed_in(kind, {**base, **(defaults or {}), **chosen, **(required or {})})
        except OutageError as error:
            raise BrokerError(str(error)) from None
        except KafkaException as error:
            problem = self.describe(error.args[0])
            if error.args[0].code() == KafkaError.SASL_AUTHENTICATION_FAILED:  # No first token came in time.
                raise BrokerError(f"cannot sign in to Kafka: {problem}") from None
        except (TypeError, ValueError) as error:
            problem = self.redact(str(error))
        except RuntimeError as error:  # Each client holds one of the process's 1,024 thread-local keys.
            raise NoClientError(f"cannot make another Kafka client: {error}") from None
        raise UsageError(f"cannot use the Kafka settings (-X, -F, GATEWAY_KAFKA_*): {problem}")


@dataclass(frozen=True)
class _Log:
    """Takes librdkafka's log. We report what matters ourselves, so its lines are for debugging."""

    settings: KafkaSettings

    def log(self, level: int, template: str, *arguments: object) -> None:
        if _client_log.isEnabledFor(logging.DEBUG):
            _client_log.debug(self.settings.redact(template % arguments), extra={"event": "librdkafka"})
