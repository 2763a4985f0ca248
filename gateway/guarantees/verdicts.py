"""Judges guarantees over a whole file, as if it were one window."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from gateway.contract.model import Contract, Stream
from gateway.guarantees.conditions import (
    LEAST_RECORDS,
    Condition,
    Count,
    Tallied,
    Total,
)
from gateway.guarantees.counts import (
    PromptRecords,
)
from gateway.guarantees.promises import Promise, promises
from gateway.guarantees.tally import Cell, Tally, cells
from gateway.violations import Severity
from gateway.wording import counted, quoted


class Status(StrEnum):
    HELD = "held"
    BROKEN = "broken"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    severity: Severity
    message: str


@dataclass(frozen=True)
class _Counts:
    cells: dict[Cell, int]
    records: int
    failing: int

    def of(self, count: Count, name: str, segment: str) -> int:
        if isinstance(count, Tallied):
            own = (cell for cell in self.cells if cell[:2] == (name, segment))
            return sum(self.cells[cell] for cell in own if count.result in (None, cell.result))
        return self.failing if count is Total.FAILING else self.records

    def segments(self, name: str) -> list[str]:
        return list(dict.fromkeys(cell.segment for cell in self.cells if cell.guarantee == name)) or [""]


def judge_file(stream: Stream, tally: Tally, records: int, failing: int) -> list[Outcome]:
    """Returns one outcome for each guarantee, and for each segment of a quantile that has `by`."""
    counts = _Counts(dict(zip(cells(stream), tally.counts, strict=True)), records, failing)
    return [
        _judge(promise, segment, counts)
        for promise in promises(stream)
        for segment in counts.segments(promise.name)
    ]


def judge_contract(contract: Contract, now: datetime) -> list[Outcome]:
    """Judges the two guarantees that are about no record.

    A contract past its end warns, and fails no build.
    """
    found = []
    if contract.retention is not None:
        found.append(Outcome("retention", Status.SKIPPED, Severity.WARNING, "it is a setting of the topic"))
    if end := contract.end_of_support:
        status, verb = (Status.HELD, "ends") if now < end else (Status.BROKEN, "ended")
        found.append(Outcome("endOfSupport", status, Severity.WARNING, f"support {verb} on {end:%Y-%m-%d}"))
    return found


def _judge(promise: Promise, segment: str, counts: _Counts) -> Outcome:
    if promise.guarantee.needs_arrival_times:
        status, message = Status.SKIPPED, "it is about when records arrive, which only a running gateway sees"
    else:
        results = [_evaluate(promise, condition, segment, counts) for condition in promise.conditions]
        status = Status.BROKEN if any(each is Status.BROKEN for each, _ in results) else results[0][0]
        message = "; ".join(dict.fromkeys(text for each, text in results if each is status))
    by = promise.segmented_by
    where = f"where {by} is {quoted(segment)}, " if by else ""
    return Outcome(promise.name, status, promise.guarantee.severity, where + message)


def _evaluate(promise: Promise, condition: Condition, segment: str, counts: _Counts) -> tuple[Status, str]:
    sample = max((counts.of(count, promise.name, segment) for count in condition.sample), default=None)
    if sample == 0 and isinstance(promise.guarantee.counted, PromptRecords):
        return Status.SKIPPED, "it needs records with Kafka timestamps"
    if sample is not None and sample < LEAST_RECORDS:
        return Status.SKIPPED, f"it needs {counted(LEAST_RECORDS, 'record')}, and has {sample}"
    value = Decimal(counts.of(condition.count, promise.name, segment))
    shown = f"{value:,}"
    if condition.out_of:
        whole = counts.of(condition.out_of, promise.name, segment)
        value /= whole
        shown = f"{float(value) * 100:.4g}% ({shown} of {whole:,})"
    status = Status.HELD if condition.threshold.holds(value) else Status.BROKEN
    return status, f"{condition.subject} is {shown}, and must be {condition.requirement}"
