"""Follows a stream for the demo, through /metrics and the dead-letter topic alone."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from prometheus_client.samples import Sample

from gateway.contract.model import Contract
from gateway.guarantees.tally import Cell, Tally, cells
from gateway.guarantees.verdicts import Outcome, Status, judge_file
from gateway.headers import DeadLetter, DeadLetterError, read_dead_letter
from gateway.kafka.reading import Record
from gateway.violations import Code

WINDOW_RECORDS = 400
"""This many records stand for the hour over which Prometheus would judge the same series."""


@dataclass
class Reason:
    """Counts the dead letters of one rule, and keeps the first of them."""

    record: Record
    letter: DeadLetter
    count: int = 0


class _Reading(NamedTuple):
    records: int
    failing: int
    counts: list[int]


class StreamWatch:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        [self.stream] = contract.streams
        self.outcomes = Counter[str]()
        self.reasons: dict[tuple[Code, str], Reason] = {}
        self.guarantees: list[Outcome] = []
        """These are the guarantees that the window is large enough to judge."""
        self.alert: Outcome | None = None
        """This is the verdict from the first time that too many of its records had errors."""
        self._cells = cells(self.stream)
        self._window = deque([_Reading(0, 0, [0] * len(self._cells))])

    def add_dead_letters(self, records: Iterable[Record]) -> None:
        for record in records:
            try:
                letter = read_dead_letter(record.headers)
            except DeadLetterError:
                continue  # Anyone may write to the demo's broker.
            first = letter.violations[0]
            self.reasons.setdefault((first.code, first.rule), Reason(record, letter)).count += 1

    def read_metrics(self, samples: Iterable[Sample]) -> None:
        counts, failing = dict.fromkeys(self._cells, 0), 0
        for name, labels, value, *_ in samples:
            if labels.get("topic") != self.stream.topic:
                continue
            if name == "contract_gateway_records_total":
                self.outcomes[labels["outcome"]] = int(value)
            elif name == "contract_gateway_failing_records_total":
                failing = int(value)
            elif name == "contract_gateway_guarantee_values_total":
                counts[Cell(*(labels[part] for part in Cell._fields))] = int(value)
        self._judge(_Reading(self.outcomes.total(), failing, list(counts.values())))

    def _judge(self, now: _Reading) -> None:
        self._window.append(now)
        while now.records - self._window[1].records >= WINDOW_RECORDS:
            self._window.popleft()
        then, tally = self._window[0], Tally(self.stream)
        tally.counts = [new - old for new, old in zip(now.counts, then.counts, strict=True)]
        outcomes = judge_file(self.stream, tally, now.records - then.records, now.failing - then.failing)
        self.guarantees = [outcome for outcome in outcomes if outcome.status is not Status.SKIPPED]
        broken = (each for each in outcomes if each.name == "errorRate" and each.status is Status.BROKEN)
        self.alert = self.alert or next(broken, None)
