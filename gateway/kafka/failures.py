"""The errors of Kafka, sorted by what the caller should do about them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import TYPE_CHECKING

from confluent_kafka import KafkaError, KafkaException, Producer

from gateway.errors import GatewayError, OutageError, UsageError

if TYPE_CHECKING:
    from gateway.kafka.settings import KafkaSettings


class BrokerError(OutageError):
    """The cluster cannot be asked now. Nothing was committed."""


class OutputError(OutageError):
    """A topic cannot be written now. Nothing was committed."""


class UnknownOutcomeError(BrokerError):
    """A transaction may or may not have been committed. Only the group's offsets can tell."""


class RebalanceError(GatewayError):
    """The group changed under a batch, so nothing was committed."""


class RejectionCause(Enum):
    SIZE = auto()
    TIMESTAMP = auto()
    RECORD = auto()
    """Such as a null key for a compacted topic."""


REJECTION_CAUSES = {
    KafkaError.MSG_SIZE_TOO_LARGE: RejectionCause.SIZE,
    KafkaError.RECORD_LIST_TOO_LARGE: RejectionCause.SIZE,
    KafkaError.INVALID_TIMESTAMP: RejectionCause.TIMESTAMP,
    KafkaError.INVALID_RECORD: RejectionCause.RECORD,
}
# The client triples its buffer until a zstd batch fits, so only a third of this cap is certain.
UNPACKED_BYTES = 384 * 1024 * 1024
PURGED = (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT)


class RefusedError(GatewayError):
    """The broker will never accept these records as they are. Nothing was committed."""

    def __init__(self, message: str, cause: RejectionCause | None) -> None:
        super().__init__(message)
        self.cause = cause


class OffsetsLostError(GatewayError):
    """A partition no longer holds the offset that is to be read next."""

    def __init__(self, partition: int, *, truncated: bool) -> None:
        super().__init__(f"partition {partition} no longer holds the next offset")
        self.partition = partition
        self.truncated = truncated
        """A new leader has other records than the old one had at offsets that were read."""


def is_unreadable_batch(error: KafkaError) -> bool:
    """Tells whether the client has stepped over a batch that it could not unpack."""
    return error.code() in (KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._NOT_IMPLEMENTED)


def unreadable_batch(settings: KafkaSettings, error: KafkaError, place: str) -> str:
    cap = int(settings.properties.get("receive.message.max.bytes", UNPACKED_BYTES))
    higher = min(3 * cap, 2**31 - 1)
    return (
        f"cannot read the batch at {place}: {settings.describe(error)}; a zstd batch that unpacks to over "
        f"{cap // 3:,} bytes can need a higher cap, such as -X receive.message.max.bytes={higher}"
    )


def is_denial(error: KafkaError) -> bool:
    return error.name().endswith("AUTHORIZATION_FAILED")


def denial_of_transaction(producer: Producer) -> KafkaError | None:
    """Gives the denial for which an open transaction failed, if any.

    Its records may only say that they were purged.
    """
    error = standing_error(producer)
    return error if error is not None and is_denial(error) else None


def standing_error(producer: Producer) -> KafkaError | None:
    """Gives the reason why the producer or its transaction has failed, which any transactional call tells."""
    try:
        producer.begin_transaction()
    except KafkaException as exception:
        error: KafkaError = exception.args[0]
        return error
    return None


def is_coordinator_away(error: KafkaError) -> bool:
    """Tells whether no topic is to blame.

    A record that goes unanswered has its own code, `_MSG_TIMED_OUT`.
    """
    return "COORDINATOR" in error.name() or error.name() in {
        "_TIMED_OUT",
        "_TIMED_OUT_QUEUE",
        "_TRANSPORT",
        "CONCURRENT_TRANSACTIONS",
    }


def is_rebalance(error: KafkaError) -> bool:
    return error.name() in {
        "ILLEGAL_GENERATION",
        "UNKNOWN_MEMBER_ID",
        "REBALANCE_IN_PROGRESS",
        "STALE_MEMBER_EPOCH",
        "FENCED_MEMBER_EPOCH",
        "_ASSIGNMENT_LOST",
    }


def failure(settings: KafkaSettings, exception: KafkaException, action: str) -> UsageError | BrokerError:
    """Gives our error for the client's, where `action` completes "cannot ..."."""
    error: KafkaError = exception.args[0]
    message = f"cannot {action}: {settings.describe(error)}"
    if is_denial(error):
        return UsageError(f"{message}; `gateway provision` prints the ACLs that are needed")
    mistakes = {"TOPIC_EXCEPTION", "POLICY_VIOLATION", "INVALID_CONFIG", "INVALID_TRANSACTION_TIMEOUT"}
    return UsageError(message) if error.name() in mistakes else BrokerError(message)


@contextmanager
def plain_errors(producer: Producer) -> Iterator[None]:
    """Turns the client's SystemError into the fatal error behind it.

    That happens while Python callbacks are pending.
    """
    try:
        yield
    except SystemError as garbled:
        cause = garbled.__cause__
        garbled.__traceback__ = None  # The client is about to keep it for ever, so it must hold no producer.
        error = cause.args[0] if isinstance(cause, KafkaException) else standing_error(producer)
        if error is None or not error.fatal():
            error = KafkaError(KafkaError._FATAL, "the producer has failed for good", fatal=True)
        raise KafkaException(error) from None
