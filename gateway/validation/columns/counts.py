"""Tallies the records that pass, a column at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gateway.formats.shapes import MILLISECOND
from gateway.guarantees.tally import Tally
from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.fields import Fields, Vector, among, compare, is_doubles
from gateway.validation.columns.numbers import INT64_MAX, Exact, beyond
from gateway.validation.columns.rules import nanos_of
from gateway.validation.plan import (
    Count,
    CountBands,
    CountEqual,
    CountFailing,
    CountPrompt,
    CountRepeats,
    NoteEventTime,
)

Adder = Callable[[Tally, Mask], None]
"""Adds the records that a mask marks to a tally. Which those are is known only once all have been judged."""


class _Cell(NamedTuple):
    cell: int
    rows: Mask
    """The rows of a table that add to it."""


def adder_for(count: Count, fields: Fields, *, has_key_state: bool) -> Adder:
    """Works out what each record would add to a tally. Raises UnsupportedError by types alone."""
    table, cells = None, []
    match count:
        case CountEqual():
            table = fields.target(count.path[-1]).table
            cells = _split(count.cell, _equals(fields.vector(count.path[-1]), count.value))
        case CountFailing():
            table, cells = (
                fields.target(count.check.path[-1]).table,
                _split(count.cell, fields.failing(count.check)),
            )
        case CountRepeats():
            # A record that repeats a key is asked about.
            cells = [_Cell(count.cell + 1, np.bool_(has_key_state))]
        case CountPrompt():
            nanos, null = nanos_of(count.moment, fields)
            cells = _split(
                count.cell, Exact(fields.timestamps - nanos // MILLISECOND).compare("<=", count.lag), ~null
            )
        case CountBands():
            table, cells = fields.target(count.path[-1]).table, list(_bands(count, fields))
        case NoteEventTime():
            return _event_times(count, fields)
        case _:
            return _note_landed
    records = fields.records(table)

    def add(tally: Tally, counted: Mask) -> None:
        rows = counted.take(records) if table else counted
        for each in cells:
            tally.counts[each.cell] += int(np.count_nonzero(rows & each.rows))

    return add


def _split(cell: int, first: Mask, of: Mask = np.True_) -> list[_Cell]:
    return [_Cell(cell, first & of), _Cell(cell + 1, ~first & of)]


def _equals(vector: Vector, value: Any) -> Mask:
    return vector.null if value is None else among(vector.values, {value}) & ~vector.null


def _bands(count: CountBands, fields: Fields) -> Iterator[_Cell]:
    bound = count.path[-1]
    numbers = fields.vector(bound)
    known = ~numbers.null & (numbers.values == numbers.values if is_doubles(numbers.values) else np.True_)
    by = fields.spread(fields.vector(count.by[-1]), None, fields.target(bound).table) if count.by else None
    for segment, (cell, low, high) in count.bands.items():
        rows = known & _equals(by, segment) if by else known
        below = compare(numbers.values, "<", low, bound.scale or 0)
        above = compare(numbers.values, ">", high, bound.scale or 0) & ~below
        yield from (
            _Cell(cell, rows & below),
            _Cell(cell + 1, rows & ~(below | above)),
            _Cell(cell + 2, rows & above),
        )


def _event_times(count: NoteEventTime, fields: Fields) -> Adder:
    nanos: Ints
    if count.moment:
        nanos, null = nanos_of(count.moment, fields)
    else:
        fields.store.ask(fields.records(None), beyond(fields.timestamps, INT64_MAX // MILLISECOND))
        nanos, null = fields.timestamps * MILLISECOND, np.False_

    def add(tally: Tally, counted: Mask) -> None:
        # They are sorted later on, which takes far less time if they come so.
        tally.event_times[count.index] += np.sort(nanos[counted & ~null]).tolist()

    return add


def _note_landed(tally: Tally, counted: Mask) -> None:
    tally.landed |= bool(counted.any())
