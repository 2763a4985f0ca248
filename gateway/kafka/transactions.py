"""Writes in transactions under a fixed id, so that only the newest writer can commit."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

from confluent_kafka import KafkaError, KafkaException, Producer

from gateway.errors import GatewayError
from gateway.headers import Header
from gateway.kafka.client_version import require_current_client
from gateway.kafka.failures import (
    PURGED,
    REJECTION_CAUSES,
    RefusedError,
    denial_of_transaction,
    failure,
    plain_errors,
)
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings

_TIMEOUT = 30.0
_TRIES = 3
_VISIBLE_SECONDS = 10
_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)

_Offsets = dict[tuple[str, int], int]
"""The last one written, by topic and partition."""


class Outgoing(NamedTuple):
    """A record that is stamped with the time at which it is sent."""

    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: list[Header] | None = None


class FencedError(GatewayError):
    """A newer writer has the id, or the broker gave up on a transaction. This writer is finished."""


class SoleWriter:
    """The one writer under a transactional id.

    Making one settles the last writer's open transaction, and stops that writer for good.
    """

    def __init__(self, settings: KafkaSettings, transactional_id: str) -> None:
        require_current_client("a replay")
        self._settings = settings
        self._failures: list[KafkaError] = []
        self._delivered: _Offsets = {}
        self._committed: _Offsets = {}
        defaults = {
            "compression.type": "lz4",
            # The client would measure a record before compression. Only the broker knows whether it fits.
            "message.max.bytes": 100_000_000,
            "retry.backoff.ms": 10,
            # Readers wait this long for the transaction of a writer that was killed.
            "transaction.timeout.ms": 15_000,
        }
        self._producer = settings.client(Producer, defaults, {"transactional.id": transactional_id})
        try:
            self._wait(self._producer.init_transactions)
        except KafkaException as error:
            raise self._failure(error.args[0], f"start transactions as {transactional_id}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._producer.purge()
        with suppress(KafkaException):
            self._wait(self._producer.flush)

    def commit(self, records: Sequence[Outgoing], approve: Callable[[], bool] | None = None) -> bool:
        """Writes all the records or none.

        Of its errors, only a RefusedError, which means none, leaves the writer usable.

        `approve` is asked once the records have their offsets. If it objects, this gives False.
        """
        for tries_left in reversed(range(_TRIES)):
            try:
                self._send(records)
                break
            except KafkaException as error:
                self._abort([*self._failures, error.args[0]])
                # After a refusal the next records are out of sequence, until this abort starts a new epoch.
                if not tries_left or not any(each.code() in PURGED for each in self._failures):
                    raise self._failure(self._cause() or error.args[0], "write") from None
        if approve and not approve():
            self._abort([])
            return False
        try:
            self._wait(self._producer.commit_transaction)
        except KafkaException as error:
            if error.args[0].txn_requires_abort():
                # A commit that meets a newer writer's start fails without a reason. The abort gets one.
                self._abort([error.args[0]])
            raise self._failure(error.args[0], "commit a transaction") from None
        self._committed |= self._delivered
        return True

    def await_visible(self) -> None:
        """Readers see a transaction a moment after its commit returns, or once any older one has ended."""
        deadline = time.monotonic() + _VISIBLE_SECONDS
        with suppress(GatewayError):  # It is committed all the same.
            for topic in {topic for topic, _ in self._committed}:
                lasts = {number: last for (name, number), last in self._committed.items() if name == topic}
                with TopicReader(self._settings, topic) as reader:
                    while time.monotonic() < deadline and any(
                        end <= lasts[partition] for partition, end in reader.end_offsets(lasts).items()
                    ):
                        time.sleep(0.02)

    def _send(self, records: Sequence[Outgoing]) -> None:
        self._failures.clear()
        self._delivered.clear()
        self._producer.begin_transaction()
        produce: Any = self._producer.produce
        for topic, partition, key, value, headers in records:
            produce(topic, value, key, partition, self._report, None, 0, headers)
        if self._wait(self._producer.flush):
            raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
        if self._failures:
            raise KafkaException(self._failures[0])

    def _report(self, error: KafkaError | None, message: Any) -> None:
        if error is not None:
            self._failures.append(error)
        else:
            self._delivered[message.topic(), message.partition()] = message.offset() or 0

    def _cause(self) -> KafkaError | None:
        return next((error for error in self._failures if error.code() not in PURGED), None)

    def _abort(self, errors: list[KafkaError]) -> None:
        """Aborts the transaction. Raises where it cannot, or where one of the errors is a refusal."""
        # After a fatal error an abort never succeeds, whatever it says of itself.
        if fatal := next((error for error in errors if error.fatal()), None):
            raise self._failure(fatal, "write") from None
        denial = denial_of_transaction(self._producer)
        problem = self._ask_to_abort()
        # The abort fails too where the denial kept the transaction from starting.
        if denial is not None:
            raise self._failure(denial, "write") from None
        if problem is not None:
            raise self._failure(problem, "abort a transaction") from None
        for cause in [*errors, *self._failures]:
            if rejection := REJECTION_CAUSES.get(cause.code()):
                raise RefusedError(self._settings.describe(cause), rejection) from None

    def _ask_to_abort(self) -> KafkaError | None:
        """Asks for an abort, and gives any error.

        While the broker stops this writer for a newer one, its answer is UNKNOWN.
        """
        deadline = time.monotonic() + _TIMEOUT
        while True:
            try:
                self._wait(self._producer.abort_transaction)
            except KafkaException as exception:
                error: KafkaError = exception.args[0]
                if error.code() != KafkaError.UNKNOWN or error.fatal() or time.monotonic() > deadline:
                    return error
                time.sleep(0.05)
            else:
                return None

    def _failure(self, error: KafkaError, action: str) -> GatewayError:
        # Any later call reports a fatal error under a code of its own, with the cause as text.
        if error.code() in _FENCED or "fenced" in error.str().lower():
            return FencedError(self._settings.describe(error))
        return failure(self._settings, KafkaException(error), action)

    def _wait(self, call: Callable[[float], Any]) -> Any:
        with plain_errors(self._producer):
            return call(_TIMEOUT)
