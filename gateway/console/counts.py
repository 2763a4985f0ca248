"""Counts the letters of a table that some filters choose: by state, by reason and over time."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gateway.console.table import STATES, Column, Table
from gateway.formats.source import SchemaId
from gateway.triage.letters import Selection, State
from gateway.triage.report import BUCKET_SECONDS, MOST_GROUPS, Cause
from gateway.violations import Severity, Violation

PAGE_SIZE = 25
_MOST_BUCKETS = 96


class Position(NamedTuple):
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.partition}:{self.offset}"


class ListedLetter(NamedTuple):
    """Holds what the table knows of one letter."""

    position: Position
    time: int
    state: State


@dataclass(frozen=True)
class Row:
    """A row counts the chosen letters that have one cause."""

    cause: Cause
    states: Counter[State]
    first: int
    """This is when it was first seen, which can be before the period."""
    began_earlier: bool
    last: int
    timeline: list[int]
    example: Position
    """This is the latest of them."""

    @property
    def open(self) -> int:
        return self.states[State.OPEN]


class OutsidePeriod(NamedTuple):
    """Counts the letters that every filter but the period chooses, on one side of the period."""

    letters: int
    furthest: int
    """This is the time of the one that is furthest from it."""


class LetterCounts:
    def __init__(self, table: Table, selection: Selection) -> None:
        self._table, self._selection = table, selection
        since, until = selection.period.since, selection.period.until
        self._low = since.timestamp() * 1000 if since else -math.inf
        self._high = until.timestamp() * 1000 if until else math.inf
        self._matching, time = self._matches(), table.letters.time
        self._chosen = self._matching & (time >= round(self._low, 0)) & (time < round(self._high, 0))
        self.states = _states(np.bincount(table.letters.state[self._chosen], minlength=len(STATES)))
        self.total = self.states.total()
        self.pages = max(1, math.ceil(self.total / PAGE_SIZE))
        self.ungrouped = 0
        """This counts the causes that `rows` left out."""

    @cached_property
    def earlier(self) -> OutsidePeriod:
        times = self._table.letters.time[self._matching & ~self._chosen]
        times = times[times < self._low]
        return OutsidePeriod(len(times), int(times.min()) if len(times) else 0)

    @cached_property
    def later(self) -> OutsidePeriod:
        times = self._table.letters.time[self._matching & ~self._chosen]
        times = times[times >= self._low]
        return OutsidePeriod(len(times), int(times.max(initial=0)))

    @cached_property
    def span(self) -> tuple[int, int]:
        """Gives the times of the first and the last chosen letter, of which there must be one."""
        times = self._table.letters.time[self._chosen]
        return int(times.min()), int(times.max())

    @cached_property
    def starts(self) -> range:
        """Gives the time at which each bucket of the timeline starts."""
        if not self.total:
            return range(0)
        first, last = self.span[0], max(self.span[1], self._selection.period.last_moment())
        widths = (*BUCKET_SECONDS, *(BUCKET_SECONDS[-1] << doubling for doubling in range(1, 48)))
        width = next(
            1000 * each for each in widths if last // (1000 * each) - first // (1000 * each) < _MOST_BUCKETS
        )
        return range(first - first % width, last + 1, width)

    def page(self, number: int) -> list[ListedLetter]:
        """Gives the letters of a page, the newest first. Pages count from 1."""
        letters, rows = self._table.letters, np.flatnonzero(self._chosen)
        start, stop = (number - 1) * PAGE_SIZE, min(number * PAGE_SIZE, len(rows))
        if start >= stop:
            return []
        # Only the letters with the page's times are sorted.
        ages = -letters.time[rows]
        newest, oldest = np.partition(ages, (start, stop - 1))[[start, stop - 1]]
        rows, newer = rows[(ages >= newest) & (ages <= oldest)], np.count_nonzero(ages < newest)
        order = np.lexsort((letters.partition[rows], letters.offset[rows], letters.time[rows]))[::-1]
        return [
            ListedLetter(self._position(row), int(letters.time[row]), STATES[letters.state[row]])
            for row in rows[order[start - newer : stop - newer]]
        ]

    def rows(self, label: Callable[[SchemaId], str] | None) -> list[Row]:
        """Gives the causes with the most open letters first. With `label`, each schema counts apart."""
        letters, errors = self._table.letters, self._table.errors
        counted = errors.is_first.view(bool) & self._chosen[errors.letter]
        causes, cause_of = self._causes(
            np.bincount(errors.reason[counted], minlength=len(self._table.reasons)), label
        )
        if not causes:
            return []
        rows, groups = errors.letter[counted], cause_of[errors.reason[counted]]
        times, starts, size = letters.time[rows], self.starts, len(causes) + 1

        def tally(values: Column, kinds: int) -> Column:
            return np.bincount(groups * kinds + values, minlength=size * kinds).reshape(size, kinds)

        states, timelines = (
            tally(letters.state[rows], len(STATES)),
            tally((times - starts.start) // starts.step, len(starts)),
        )
        lasts, examples, firsts = np.zeros(size, "q"), np.zeros(size, "i"), np.full(size, np.iinfo("q").max)
        np.maximum.at(lasts, groups, times)
        latest = times == lasts[groups]
        np.maximum.at(examples, groups[latest], rows[latest])
        ever = self._matching[errors.letter]
        np.minimum.at(firsts, cause_of[errors.reason[ever]], letters.time[errors.letter[ever]])
        found = (
            Row(
                cause,
                _states(states[n]),
                int(firsts[n]),
                firsts[n] < self._low,
                int(lasts[n]),
                timelines[n].tolist(),
                self._position(examples[n]),
            )
            for n, cause in enumerate(causes)
        )
        return sorted(found, key=lambda row: (-row.open, -row.states.total(), row.cause.rule))

    def _causes(self, counts: Column, label: Callable[[SchemaId], str] | None) -> tuple[list[Cause], Column]:
        """Gives the commonest causes, and each reason's index among them or one past their end."""
        numbers: dict[Cause, int] = {}
        present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        self.ungrouped = max(0, len(present) - MOST_GROUPS)
        cause_of, named = np.full(len(counts), -1), cache(label) if label else None
        for reason in present[:MOST_GROUPS]:
            rule, field, code, schema_id = self._table.reasons[reason]
            schema = named(schema_id) if named and schema_id is not None else None
            cause_of[reason] = numbers.setdefault(
                Cause(rule, field, code, Severity.ERROR, schema), len(numbers)
            )
        cause_of[cause_of < 0] = len(numbers)
        return list(numbers), cause_of

    def _matches(self) -> Column:
        """Applies every filter but the period."""
        table, selection = self._table, self._selection
        letters, errors = table.letters, table.errors
        matching = np.ones(len(table), bool)
        if selection.codes or selection.rules or selection.fields:

            def naming(filters: Selection) -> Column:
                each = (
                    Violation(code, rule, field, Severity.ERROR, "") for rule, field, code, _ in table.reasons
                )
                found: Column = np.fromiter(map(filters.names, each), bool)[errors.reason]
                return found

            # A field can also be asked for with its indexes, which a reason does not keep.
            as_written = np.isin(errors.field, [hash(field) for field in selection.fields])
            named = naming(selection) | (as_written & naming(replace(selection, fields=())))
            matching[:] = False
            matching[errors.letter[named]] = True
        if selection.state:
            matching &= letters.state == STATES.index(selection.state)
        if selection.keys:
            matching &= np.isin(letters.key, [hash(key) for key in selection.keys])
        return matching

    def _position(self, row: int) -> Position:
        return Position(int(self._table.letters.partition[row]), int(self._table.letters.offset[row]))


def _states(counts: Column) -> Counter[State]:
    return Counter(dict(zip(STATES, counts.tolist(), strict=True)))
