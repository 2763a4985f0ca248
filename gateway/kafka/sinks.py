"""Writes a batch's outputs and commits its offsets: all of it, or no offset moves."""

from __future__ import annotations

import gc
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, repeat, zip_longest
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from weakref import WeakSet

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from gateway.errors import GatewayError
from gateway.headers import Header
from gateway.kafka.admin import partition_count
from gateway.kafka.failures import (
    PURGED,
    REJECTION_CAUSES,
    BrokerError,
    OutputError,
    RebalanceError,
    RefusedError,
    UnknownOutcomeError,
    denial_of_transaction,
    failure,
    is_coordinator_away,
    is_rebalance,
    plain_errors,
    standing_error,
)
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.source import Commit, Source

BY_KEY = -1
NOW = 0

MOST_RECORD_BYTES = 100_000_000

_TIMEOUT = 5.0
_MOST_UNFREED = 16
_FLUSH_STEP = 0.2
_SAMPLED_VALUES, _KEY_AND_HEADER_BYTES = 32, 64
_MOST_ROUNDS = 16
_REQUEST_RECORDS = 10_000  # The client's batch.num.messages.
_TRANSACTION_TIMEOUT_MS = 15_000
# What a batch can fail with because of one of its records, or its size, without saying so.
_UNCLEAR = (*PURGED, KafkaError._STATE, KafkaError._QUEUE_FULL, KafkaError._INVALID_DIFFERENT_RECORD)

_discarded: WeakSet[Producer] = WeakSet()

# Closing tries an abort. Where that fails, the next producer or the broker's timeout settles the transaction.
warnings.filterwarnings("ignore", "Producer abort_transaction failed during close", RuntimeWarning)


class _Traceable(Producer):
    """A producer that can be referred to weakly, unlike the client's own class."""


class Write(NamedTuple):
    """Records for one topic, as columns. `values` says how many there are."""

    topic: str
    values: Sequence[bytes | None]
    keys: Iterable[bytes | None]
    partitions: Iterable[int]
    timestamps: Iterable[int]
    headers: Iterable[list[Header] | None]


class Sink:
    """The at-least-once sink: it commits offsets after everything that it wrote has been acknowledged."""

    _HEARS_EVERY_DELIVERY = True

    def __init__(self, settings: KafkaSettings, source: Source, max_batch_bytes: int) -> None:
        self._settings = settings
        self._source = source
        self._producer: Producer | None = None
        self._failures: list[tuple[KafkaError, str | None]] = []
        self._state_ends: dict[int, int] = {}
        self._refusable = False
        self._defaults: dict[str, Any] = {
            "compression.type": "lz4",
            # The client would measure a record before compression. Only the broker knows whether it fits.
            "message.max.bytes": MOST_RECORD_BYTES,
            "queue.buffering.max.kbytes": 128 * 1024,
            # Each batch ends with a flush, so this delays nothing. It makes for fewer, fuller requests.
            "linger.ms": 100,
            "retry.backoff.ms": 10,
            # A new producer sits out half of this before it connects.
            "reconnect.backoff.ms": 20,
            "reconnect.backoff.max.ms": 2000,
        }
        self._required: dict[str, Any] = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        self.limit_batches(max_batch_bytes)

    def limit_batches(self, max_batch_bytes: int) -> None:
        """Keeps several records from making a batch that a topic refuses. Call between deliveries."""
        if self._defaults.get("batch.size") != (size := max(1, min(max_batch_bytes, 1_000_000))):
            self._defaults["batch.size"] = size
            self.close()

    def open(self) -> Producer:
        """Gives the producer, and makes it on the first call."""
        if self._producer is None:
            self._producer = self._settings.client(_Traceable, self._defaults, self._required)
        return self._producer

    def close(self) -> None:
        """Drops what is unsent. The next `open` starts afresh."""
        producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(KafkaException):
                producer.purge()
            # Left alone it would live as long as any traceback does, and closing waits for an absent broker.
            Thread(target=_discard, args=(producer,), daemon=True).start()

    def partitions(self, topic: str) -> int:
        """Asks the cluster, which also shows the producer any new ones."""
        producer = self.open()
        try:
            with plain_errors(producer):
                producer.poll(0)
                count = partition_count(producer, topic, _TIMEOUT)
        except KafkaException as error:
            if error.args[0].fatal():
                self.close()
            raise failure(self._settings, error, f"describe the topic {topic}") from None
        if count is None:
            raise OutputError(f"the topic {topic} no longer exists")
        return count

    def deliver(
        self,
        records: Sequence[Write],
        state: Sequence[Write],
        commits: Mapping[int, Commit],
        before_commit: Callable[[], None],
    ) -> dict[int, int]:
        """Returns the offset that follows `state` in each of its partitions.

        A RefusedError for one record is certain. For several, it may only mean: try fewer.
        """
        producer = self.open()
        count = sum(len(write.values) for write in records)
        self._failures, self._state_ends, self._refusable = [], {}, False
        try:
            with plain_errors(producer):
                self._begin(producer, commits)
                self._refusable = True
                self._send(
                    producer, records, self._report if self._HEARS_EVERY_DELIVERY or count == 1 else None
                )
                self._refusable = False
                # State follows the records, or it could name one that was refused.
                self._send(producer, state, self._report_state)
                before_commit()
                self._end(commits)
        except (KafkaException, BufferError) as error:
            cause = error.args[0] if isinstance(error, KafkaException) else KafkaError(KafkaError._QUEUE_FULL)
            problem: KafkaError | GatewayError = cause
        except GatewayError as error:
            problem = error
        else:
            self._commit(producer)
            return self._state_ends
        # Outside the handlers: a call of the client that fails inside one keeps the exception that is being
        # handled for ever, and with it this frame, its producer and the batch.
        if isinstance(problem, GatewayError):
            if self._producer is producer:
                self._abort(producer, None)
            raise problem
        verdict = self._classify(self._denial(producer) or problem, count, [*records, *state])
        self._abort(producer, problem)
        raise verdict

    def _send(self, producer: Producer, writes: Sequence[Write], listener: object) -> None:
        """Sends in rounds of about one request for each write.

        The client keeps one request of a partition in flight, and its thread spins while another is ready.
        """
        produce: Any = producer.produce
        report, nothing, rounds = repeat(listener), repeat(None), list[Iterator[Iterable[None]]]()
        for topic, values, keys, partitions, timestamps, headers in writes:
            # The hot path: a C loop that passes each argument by position.
            calls = map(
                produce, repeat(topic), values, keys, partitions, report, nothing, timestamps, headers
            )
            step = _records_in(self._defaults["batch.size"], values)
            rounds.append(map(islice, repeat(calls, -(-len(values) // step)), repeat(step)))
        for parts in zip_longest(*rounds, fillvalue=()):
            for part in parts:
                deque(part, maxlen=0)
            self._flush(producer)

    def _flush(self, producer: Producer) -> None:
        deadline = time.monotonic() + 2 * _TIMEOUT
        while producer.flush(_FLUSH_STEP) and not self._failures:
            if time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
            self._raise_if_failed(producer)
        if self._failures:
            raise KafkaException(self._failures[0][0])
        self._raise_if_failed(producer)

    def _report(self, error: KafkaError | None, message: Message) -> None:
        if error is not None:
            self._failures.append((error, message.topic()))

    def _report_state(self, error: KafkaError | None, message: Any) -> None:
        self._report(error, message)
        if error is None and (message.offset() or 0) >= 0:
            self._state_ends[message.partition()] = (message.offset() or 0) + 1

    def _classify(self, error: KafkaError, count: int, writes: Sequence[Write]) -> GatewayError:
        # The failure that ends a transaction purges its other records, and theirs can be reported first.
        reported = (failed for failed in self._failures if failed[0].code() not in PURGED)
        error, topic = next(reported, (error, None))
        code, problem = error.code(), self._settings.describe(error)
        if is_rebalance(error):
            return RebalanceError(problem)
        if (
            code in (*REJECTION_CAUSES, *_UNCLEAR)
            if count > 1
            else code in REJECTION_CAUSES and self._refusable
        ):
            return RefusedError(problem, REJECTION_CAUSES.get(code))
        topics = topic or " or ".join(dict.fromkeys(write.topic for write in writes))
        if error.fatal() or is_coordinator_away(error) or not topics:
            return BrokerError(f"cannot commit a batch: {problem}")
        return OutputError(f"cannot write to {topics}: {problem}")

    def _denial(self, producer: Producer) -> KafkaError | None:
        return None

    def _begin(self, producer: Producer, commits: Mapping[int, Commit]) -> None:
        pass

    def _raise_if_failed(self, producer: Producer) -> None:
        pass

    def _end(self, commits: Mapping[int, Commit]) -> None:
        self._source.commit(commits)

    def _commit(self, producer: Producer) -> None:
        pass

    def _abort(self, producer: Producer, cause: KafkaError | None) -> None:
        # A producer that has failed may still hold records, which must not follow those sent again.
        if cause is not None:
            self.close()


class TransactionalSink(Sink):
    """The exactly-once sink: outputs and offsets are one transaction."""

    # A failed delivery fails the transaction, so the price of a callback for each record can be saved.
    _HEARS_EVERY_DELIVERY = False

    def __init__(
        self,
        settings: KafkaSettings,
        source: Source,
        max_batch_bytes: int,
        group: str,
        keep_waiting: Callable[[BrokerError], bool],
    ) -> None:
        """Makes the sink. It asks `keep_waiting` each time that a commit goes unanswered."""
        super().__init__(settings, source, max_batch_bytes)
        self._keep_waiting = keep_waiting
        self._initialised = False
        # Readers wait this long for the transaction of a process that died.
        self._defaults["transaction.timeout.ms"] = _TRANSACTION_TIMEOUT_MS
        # One id for each process is enough, since the group fences whoever sends it stale offsets.
        self.transactional_id = self._required["transactional.id"] = f"{group}.{uuid.uuid4().hex[:12]}"

    def open(self) -> Producer:
        """Gives the producer.

        Making it settles whatever transaction an earlier one of this sink left open.
        """
        producer = super().open()
        if not self._initialised:
            try:
                # With no broker connected yet, the client would sit out half a second first. It drops the
                # bootstrap connection that gave the first answer, so only the second leaves it with one.
                for _ in range(2):
                    producer.list_topics(self._source.topic, _TIMEOUT)
                producer.init_transactions(2 * _TIMEOUT)
            except KafkaException as error:
                if error.args[0].fatal() or not error.args[0].retriable():
                    self.close()
                action = "start transactions (without them, use --delivery at-least-once)"
                raise failure(self._settings, error, action) from None
            self._initialised = True
        return producer

    def close(self) -> None:
        self._initialised = False
        super().close()

    def _denial(self, producer: Producer) -> KafkaError | None:
        return denial_of_transaction(producer)

    def _begin(self, producer: Producer, commits: Mapping[int, Commit]) -> None:
        """Begins the transaction with its offsets, since they are all that a rebalance can refuse.

        Refused, they leave no aborted record for a `read_uncommitted` reader to see. Accepted, they make
        the partition's next owner wait until this transaction has ended.
        """
        producer.begin_transaction()
        positions, membership = self._source.positions(commits), self._source.membership()
        # Once the group's coordinator has left the cluster, this call can outlast its timeout for ever
        # (librdkafka issues 5456 and 5511). The next producer fences this one, should it ever go on.
        _within(_TIMEOUT + 1, partial(producer.send_offsets_to_transaction, positions, membership, _TIMEOUT))

    def _raise_if_failed(self, producer: Producer) -> None:
        # Without callbacks only a transactional call tells of a refusal. Requests behind it never finish.
        if (error := standing_error(producer)) is not None and (error.fatal() or error.txn_requires_abort()):
            raise KafkaException(error)

    def _end(self, commits: Mapping[int, Commit]) -> None:
        pass

    def _commit(self, producer: Producer) -> None:
        while True:
            try:
                with plain_errors(producer):
                    return producer.commit_transaction(_TIMEOUT)
            except KafkaException as exception:
                error: KafkaError = exception.args[0]
            problem = f"cannot commit a batch: {self._settings.describe(error)}"
            # A commit that timed out may have happened, so it is asked for again and never aborted.
            if error.fatal() or not error.retriable() or not self._keep_waiting(BrokerError(problem)):
                self.close()
                raise UnknownOutcomeError(problem)

    def _abort(self, producer: Producer, cause: KafkaError | None) -> None:
        # After a fatal error an abort never succeeds, whatever it says of itself. After a timeout the broker
        # is away, and the next producer's start aborts the transaction.
        if cause is None or not (cause.fatal() or cause.code() == KafkaError._TIMED_OUT):
            with suppress(KafkaException), plain_errors(producer):
                producer.abort_transaction(_TIMEOUT)
                if cause is None or is_rebalance(cause):
                    return
        # A refused batch leaves a gap in the producer's sequence numbers, for which the next would fail.
        self.close()


def _records_in(request_bytes: int, values: Sequence[bytes | None]) -> int:
    """Estimates how many records fill a request. A wrong guess costs only time."""
    sample = values[:: len(values) // _SAMPLED_VALUES + 1]
    record_bytes = sum(map(len, filter(None, sample))) // max(1, len(sample)) + _KEY_AND_HEADER_BYTES
    return max(len(values) // _MOST_ROUNDS + 1, min(request_bytes // record_bytes, _REQUEST_RECORDS))


def _within(seconds: float, call: Callable[[], object]) -> None:
    """Gives up on the call after that long, and leaves it running."""
    outcomes: SimpleQueue[Exception | None] = SimpleQueue()

    def run() -> None:
        try:
            call()
        except Exception as error:
            outcomes.put(error)
        else:
            outcomes.put(None)

    Thread(target=run, daemon=True).start()
    try:
        error = outcomes.get(timeout=seconds)
    except Empty:
        error = KafkaException(KafkaError(KafkaError._TIMED_OUT, "the group's coordinator does not answer"))
    if error is not None:
        raise error


def _discard(producer: Producer) -> None:
    # A fatal error is raised once more by whichever call next serves the producer's queue.
    with suppress(KafkaException), plain_errors(producer):
        producer.poll(0)
    with suppress(KafkaException), plain_errors(producer):
        producer.close()
    # A client holds one of the process's 1,024 thread-local keys until it is freed. The traceback of the
    # failure that ended it can hold it in a cycle, and `run` otherwise collects seldom.
    _discarded.add(producer)
    if len(_discarded) > _MOST_UNFREED:
        gc.collect()
