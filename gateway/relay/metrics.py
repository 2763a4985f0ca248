"""One stream's series. Records are counted a batch at a time, and only once committed."""

from __future__ import annotations

import time
from collections import Counter as Occurrences
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from threading import Lock
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Metric

from gateway.contract.model import Contract, Stream
from gateway.kafka.topics import FOREVER
from gateway.relay.checkpoint import Committed
from gateway.relay.guarantee_metrics import GuaranteeMetrics
from gateway.relay.pacing import Cause
from gateway.validation.keyed.memory import KeyMemory
from gateway.violations import Code, Severity

_Kind = TypeVar("_Kind", Counter, Gauge)

OUTCOMES = ("forwarded", "warned", "dead_lettered")

# Each with its help, and the labels that it has besides the stream's.
_COUNTERS = {
    "records": ("Records committed, by what became of them.", "outcome"),
    "failing_records": ("Records with any error, whatever the mode did with them.",),
    "violations": ("Violations in committed records.", "code", "rule", "field", "severity"),
    "replayed_records": ("Records that came back from the dead-letter topic.",),
    "stubs": ("Dead letters written without a part of their record.", "part"),
    "skipped_records": ("Offsets that retention deleted before they were read.",),
    "aborted_batches": ("Batches that were given up, to be read again.",),
    "reloads": ("Changed contracts put into force.",),
    "state_evicted_keys": ("Keys forgotten early because of --state-memory.",),
}
_GAUGES = {
    "contract_info": ("The contract in force.", "version", "owner"),
    "consumer_lag_records": ("Offsets of the raw topic that are not yet committed.", "partition"),
    "committed_offset": ("Where the group stands in the raw topic.", "partition"),
    "topic_replaced_timestamp_seconds": ("When the stream last went on with a topic made anew.", "role"),
    "assigned_partitions": ("Partitions of the raw topic that are being read.",),
    "paused": ("1 while the stream waits for this cause.", "cause"),
    "idle": ("1 while the stream has nothing to read, and has given up its producer and its fetches.",),
    "reload_failed": ("1 while the contract's files differ from the contract in force and cannot be used.",),
    "unlisted_fields": ("Top-level fields of a writer's schema that the contract does not list.", "schema"),
    "state_keys": ("Keys remembered for uniqueness and order.",),
    "state_window_seconds": ("The shortest window that any partition's keys really cover.",),
    "key_spread": ("1 once a declared key has been seen in several partitions.",),
    "topic_retention_seconds": ("How long the clean topic keeps records.",),
}
_RECORD_CODES = "framing unknown_schema wrong_subject malformed limit undeliverable"
_VIOLATION_LABELS = itemgetter(0, 1, 5, 3)


class StreamMetrics:
    """Written by the stream's thread and the contract's watcher, and read by the endpoints'."""

    def __init__(self, contract: Contract, stream: Stream) -> None:
        self.totals = dict.fromkeys(OUTCOMES, 0)
        self._lock = Lock()
        self._labels: dict[str, str] = {}
        self._registry = CollectorRegistry()
        self._counters = {name: self._new(Counter, name, *rest) for name, rest in _COUNTERS.items()}
        self._gauges = {name: self._new(Gauge, name, *rest) for name, rest in _GAUGES.items()}
        self._shown_pause: set[Cause] = set()
        self._evicted = 0
        self._start_series(contract, stream)

    def collect(self) -> list[Metric]:
        with self._lock:
            return [*self._registry.collect(), *self._guarantees.collect()]

    def adopt(self, contract: Contract, stream: Stream) -> None:
        with self._lock:
            self._start_series(contract, stream)
            self._counter("reloads").inc()

    def count(self, committed: Committed) -> None:
        with self._lock:
            for routed in committed.routed:
                warned, rejected = len(routed.warned), len(routed.rejected)
                counts = len(routed.verdicts) - warned - rejected, warned, rejected
                for outcome, count in zip(OUTCOMES, counts, strict=True):
                    self.totals[outcome] += count
                    self._counter("records", outcome).inc(count)
                self._counter("failing_records").inc(len(routed.failing))
                self._counter("replayed_records").inc(len(routed.replays))
                for part in chain.from_iterable(routed.stubs.values()):
                    self._counter("stubs", part).inc()
                violations = chain.from_iterable(filter(None, routed.verdicts))
                for labels, count in Occurrences(map(_VIOLATION_LABELS, violations)).items():
                    self._counter("violations", *labels).inc(count)
            if committed.tally is not None:
                self._guarantees.add(committed.tally, time.time())

    def count_abort(self) -> None:
        self._counter("aborted_batches").inc()

    def count_skipped(self, offsets: int) -> None:
        self._counter("skipped_records").inc(offsets)

    def show_replaced(self, role: str) -> None:
        with self._lock:
            self._gauge("topic_replaced_timestamp_seconds", role).set(time.time())

    def show_pause(self, *given: Cause | None) -> None:
        causes = set(filter(None, given))
        if causes != self._shown_pause:
            with self._lock:
                self._shown_pause = causes
                self._set_pause()

    def show_progress(self, positions: Mapping[int, int], ends: Mapping[int, int]) -> None:
        """An end is negative where it is not known yet."""
        lags = {str(n): max(0, end - positions[n]) for n, end in ends.items() if end >= 0}
        self._replace("consumer_lag_records", lags)
        self._replace("committed_offset", {str(number): offset for number, offset in positions.items()})

    def show_unlisted(self, counts: Mapping[str, int]) -> None:
        self._replace("unlisted_fields", counts)

    def show_state(self, partitions: int, memories: Sequence[KeyMemory], evicted: int) -> None:
        self._gauge("assigned_partitions").set(partitions)
        self._gauge("state_keys").set(sum(map(len, memories)))
        windows = (memory.window_seconds for memory in memories)
        self._gauge("state_window_seconds").set(min(windows, default=self._full_window))
        self._counter("state_evicted_keys").inc(max(0, evicted - self._evicted))
        self._evicted = evicted

    def show_idle(self, idle: bool) -> None:
        self._gauge("idle").set(idle)

    def show_key_spread(self) -> None:
        self._gauge("key_spread").set(1)

    def show_reload_failed(self, failed: bool) -> None:
        with self._lock:
            self._gauge("reload_failed").set(failed)

    def show_retention(self, retention_ms: int) -> None:
        with self._lock:
            seconds = float("inf") if retention_ms == FOREVER else retention_ms / 1000
            self._gauge("topic_retention_seconds").set(seconds)

    def _start_series(self, contract: Contract, stream: Stream) -> None:
        labels = {"contract": contract.id, "topic": stream.topic, "mode": stream.mode.value}
        if labels != self._labels:
            for metric in (*self._counters.values(), *self._gauges.values()):
                metric.clear()
        self._labels = labels
        self._full_window = stream.unique_within.total_seconds()
        self._guarantees = GuaranteeMetrics(stream, labels, CollectorRegistry())
        self._gauges["contract_info"].clear()
        self._gauge("contract_info", contract.version, contract.owner or "").set(1)
        self._set_pause()
        for name in ("reload_failed", "key_spread", "assigned_partitions"):
            self._gauge(name)
        known = [(name,) for name, (_, *more_labels) in _COUNTERS.items() if not more_labels]
        for series in (
            *known,
            *(("records", outcome) for outcome in OUTCOMES),
            *(("stubs", part) for part in ("value", "headers", "key")),
            *(("violations", *labels) for labels in foreseeable_violations(stream)),
        ):
            self._counter(*series)

    def _set_pause(self) -> None:
        for cause in Cause:
            self._gauge("paused", cause).set(cause in self._shown_pause)

    def _replace(self, name: str, values: Mapping[str, int]) -> None:
        with self._lock:
            self._gauges[name].clear()
            for label, value in values.items():
                self._gauge(name, label).set(value)

    def _counter(self, name: str, *labels: str) -> Counter:
        return self._counters[name].labels(*self._labels.values(), *labels)

    def _gauge(self, name: str, *labels: str) -> Gauge:
        return self._gauges[name].labels(*self._labels.values(), *labels)

    def _new(self, kind: type[_Kind], name: str, help: str, *labels: str) -> _Kind:
        names = ["contract", "topic", "mode", *labels]
        return kind(name, help, names, namespace="contract_gateway", registry=self._registry)


def foreseeable_violations(stream: Stream) -> Iterator[tuple[str, str, str, str]]:
    """The labels of those that the contract's rules can give. A rate misses a series' first value."""
    error = Severity.ERROR
    codes = _RECORD_CODES.split() + ([Code.TOMBSTONE] if stream.tombstones == "reject" else [])
    yield from ((code, code, "", error) for code in codes)
    for path, field in stream.walk():
        for part in filter(None, (field, field.items, field.keys)):
            yield from ((check.kind.code, check.name, path, check.severity) for check in part.checks)
        if field.type:
            yield Code.TYPE, f"{path}.{Code.TYPE}", path, error
        if field.derivation:
            yield Code.EXPRESSION, f"{path}.{Code.EXPRESSION}", path, error
    yield from ((Code.EXPRESSION, rule.name, "", rule.severity) for rule in stream.expressions)
    for key in stream.enforced_keys:
        yield Code.DUPLICATE, key.name, key.fields[0] if len(key.fields) == 1 else "", key.severity
    for code, subject in (
        (Code.LATE, stream.max_lateness is not None and stream.event_time),
        (Code.FUTURE, stream.max_clock_skew is not None and stream.event_time),
        (Code.OUT_OF_ORDER, stream.ordered_by and stream.ordered_by.field),
    ):
        if subject:
            yield code, f"{subject}.{code}", subject, error
