"""One stream's series. Records are counted a batch at a time, and only once committed."""

from __future__ import annotations

import time
from collections import Counter as Occurrences
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from threading import RLock

from prometheus_client import CollectorRegistry

from gateway.contract.model import Contract, Stream
from gateway.kafka.topics import FOREVER
from gateway.keys.state import KeyStateStore
from gateway.relay.checkpoint import Committed
from gateway.relay.guarantee_metrics import GuaranteeMetrics
from gateway.relay.pacing import Cause
from gateway.relay.series import PREFIX, Family, series_name
from gateway.violations import Code, Severity

OUTCOMES = ("forwarded", "warned", "dead_lettered")

# Each with its help, and the labels that it has besides the stream's.
_COUNTERS: dict[str, tuple[str, ...]] = {
    "records": ("Records committed, by what became of them.", "outcome"),
    "checked_records": (
        "Records committed, by whether the columns passed them or the validator judged them.",
        "path",
    ),
    "failing_records": ("Records with any error, whatever the mode did with them.",),
    "violations": ("Violations in committed records.", "code", "rule", "field", "severity"),
    "replayed_records": ("Records that came back from the dead-letter topic.",),
    "backfill_records": ("Records of an announced backfill, other than replays.",),
    "stubs": ("Dead letters written without a part of their record.", "part"),
    "skipped_records": ("Offsets that retention deleted before they were read.",),
    "aborted_batches": ("Batches that were given up, to be read again.",),
    "reloads": ("Changed contracts put into force.",),
    "state_evicted_keys": ("Keys forgotten early because of --state-memory.",),
}
_GAUGES: dict[str, tuple[str, ...]] = {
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
_FAMILIES = {
    **{name: Family(f"{PREFIX}{name}_total", "counter", about[0], {}) for name, about in _COUNTERS.items()},
    **{name: Family(PREFIX + name, "gauge", about[0], {}) for name, about in _GAUGES.items()},
}
_RECORD_CODES = "framing unknown_schema wrong_subject malformed limit undeliverable"
_VIOLATION_LABELS = itemgetter(0, 1, 5, 3)


class StreamMetrics:
    """One stream's series.

    The stream's thread and the contract's watcher write them, and the server reads them.
    """

    def __init__(self, contract: Contract, stream: Stream) -> None:
        self.totals = dict.fromkeys(OUTCOMES, 0)
        self._lock = RLock()
        self._labels: dict[str, str] = {}
        self._values: dict[str, dict[str, float]] = {name: {} for name in _FAMILIES}
        self._names: dict[tuple[str, ...], str] = {}
        self._guarantee_families: list[Family] = []
        self._shown_pause: set[Cause] = set()
        self._evicted = 0
        self._start_series(contract, stream)

    def collect(self) -> list[Family]:
        with self._lock:
            own = [_FAMILIES[name]._replace(series=dict(values)) for name, values in self._values.items()]
            self._guarantee_families = self._guarantee_families or list(
                map(Family.of, self._guarantees.collect())
            )
            return own + self._guarantee_families

    def adopt(self, contract: Contract, stream: Stream) -> None:
        with self._lock:
            self._start_series(contract, stream)
            self._add("reloads", 1)

    def count(self, committed: Committed) -> None:
        with self._lock:
            for routed in committed.routed:
                warned, rejected = len(routed.warned), len(routed.rejected)
                counts = len(routed.verdicts) - warned - rejected, warned, rejected
                for outcome, count in zip(OUTCOMES, counts, strict=True):
                    self.totals[outcome] += count
                    self._add("records", count, outcome)
                self._add("checked_records", routed.by_column, "columns")
                self._add("checked_records", len(routed.verdicts) - routed.by_column, "validator")
                self._add("failing_records", len(routed.failing))
                self._add("replayed_records", len(routed.replays))
                self._add("backfill_records", len(routed.backfills.keys() - routed.replays))
                for part in chain.from_iterable(routed.stubs.values()):
                    self._add("stubs", 1, part)
                violations = chain.from_iterable(filter(None, routed.verdicts))
                for labels, count in Occurrences(map(_VIOLATION_LABELS, violations)).items():
                    self._add("violations", count, *labels)
            if committed.tally is not None:
                self._guarantees.add(committed.tally, time.time())
                self._guarantee_families = []

    def count_abort(self) -> None:
        self._add("aborted_batches", 1)

    def count_skipped(self, offsets: int) -> None:
        self._add("skipped_records", offsets)

    def show_replaced(self, role: str) -> None:
        self._set("topic_replaced_timestamp_seconds", time.time(), role)

    def show_pause(self, *given: Cause | None) -> None:
        causes = set(filter(None, given))
        if causes != self._shown_pause:
            with self._lock:
                self._shown_pause = causes
                self._set_pause()

    def show_progress(self, positions: Mapping[int, int], ends: Mapping[int, int]) -> None:
        """Shows each partition's lag. An end is negative where it is not known yet."""
        lags = {str(n): max(0, end - positions[n]) for n, end in ends.items() if end >= 0}
        self._replace("consumer_lag_records", lags)
        self._replace("committed_offset", {str(number): offset for number, offset in positions.items()})

    def show_unlisted(self, counts: Mapping[str, int]) -> None:
        self._replace("unlisted_fields", counts)

    def show_state(self, partitions: int, key_states: Sequence[KeyStateStore], evicted: int) -> None:
        self._set("assigned_partitions", partitions)
        self._set("state_keys", sum(map(len, key_states)))
        windows = (key_state.window_seconds for key_state in key_states)
        self._set("state_window_seconds", min(windows, default=self._full_window))
        self._add("state_evicted_keys", max(0, evicted - self._evicted))
        self._evicted = evicted

    def show_idle(self, idle: bool) -> None:
        self._set("idle", idle)

    def show_key_spread(self) -> None:
        self._set("key_spread", 1)

    def show_reload_failed(self, failed: bool) -> None:
        self._set("reload_failed", failed)

    def show_retention(self, retention_ms: int) -> None:
        seconds = float("inf") if retention_ms == FOREVER else retention_ms / 1000
        self._set("topic_retention_seconds", seconds)

    def _start_series(self, contract: Contract, stream: Stream) -> None:
        labels = {"contract": contract.id, "topic": stream.topic, "mode": stream.mode.value}
        if labels != self._labels:
            self._values, self._names = {name: {} for name in _FAMILIES}, {}
        self._labels = labels
        self._full_window = stream.unique_within.total_seconds()
        self._guarantees = GuaranteeMetrics(stream, labels, CollectorRegistry())
        self._guarantee_families = []
        self._values["contract_info"].clear()
        self._set("contract_info", 1, contract.version, contract.owner or "")
        self._set_pause()
        for name in ("reload_failed", "key_spread", "assigned_partitions"):
            self._add(name, 0)
        known = [(name,) for name, (_, *more_labels) in _COUNTERS.items() if not more_labels]
        for series in (
            *known,
            *(("records", outcome) for outcome in OUTCOMES),
            *(("checked_records", path) for path in ("columns", "validator")),
            *(("stubs", part) for part in ("value", "headers", "key")),
            *(("violations", *labels) for labels in foreseeable_violations(stream)),
        ):
            self._add(series[0], 0, *series[1:])

    def _set_pause(self) -> None:
        for cause in Cause:
            self._set("paused", cause in self._shown_pause, cause)

    def _replace(self, name: str, values: Mapping[str, int]) -> None:
        with self._lock:
            self._values[name].clear()
            for label, value in values.items():
                self._set(name, value, label)

    def _add(self, name: str, amount: float, *labels: str) -> None:
        with self._lock:
            values, series = self._values[name], self._series(name, *labels)
            values[series] = values.get(series, 0) + amount

    def _set(self, name: str, value: float, *labels: str) -> None:
        with self._lock:
            self._values[name][self._series(name, *labels)] = value

    def _series(self, *key: str) -> str:
        if key not in self._names:
            name, *labels = key
            more = dict(zip((_COUNTERS.get(name) or _GAUGES[name])[1:], map(str, labels), strict=True))
            self._names[key] = series_name(_FAMILIES[name].name, self._labels | more)
        return self._names[key]


def foreseeable_violations(stream: Stream) -> Iterator[tuple[str, str, str, str]]:
    """Yields the labels of the violations that the contract's rules can give.

    A rate misses a series' first value.
    """
    error = Severity.ERROR
    for each in stream.event_types:
        yield from (
            (code, each.qualified(rule), path, severity)
            for code, rule, path, severity in foreseeable_violations(each)
        )
    codes = _RECORD_CODES.split() + ([Code.TOMBSTONE] if stream.tombstones == "reject" else [])
    yield from ((code, code, "", error) for code in codes)
    if stream.event_types:
        return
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
