"""Keeps a stream's dead letters as columns of numbers, which a page can filter and count in milliseconds."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.formats.source import SchemaId
from gateway.triage.decoding import Decoder
from gateway.triage.ledger import Ledger, locate
from gateway.triage.letters import Letter, State, declared_path
from gateway.violations import Code

Column = NDArray[Any]
STATES = list(State)
_OPEN, _FOREIGN = STATES.index(State.OPEN), STATES.index(State.FOREIGN)
_BITS = 2**64 - 1
_SPREAD = 0x9E3779B97F4A7C15


class Reason(NamedTuple):
    """A reason is what the errors of many letters have in common."""

    rule: str
    field: str | None
    """This is the path without indexes or map keys."""
    code: Code
    schema_id: SchemaId | None


class Letters(NamedTuple):
    """These columns have a row for each letter."""

    partition: Column
    offset: Column
    time: Column
    key: Column
    """This is the hash of its key's text."""
    source: Column
    """This is the hash of its record's place in the ledger."""
    state: Column
    """This is an index into `STATES`."""


class Errors(NamedTuple):
    """These columns have a row for each error of a letter."""

    letter: Column
    reason: Column
    field: Column
    """This is the hash of its field as it was written, with any indexes."""
    is_first: Column
    """This marks a letter's first error of a reason, so that the letter counts once for it."""


_LETTER_TYPES, _ERROR_TYPES = "iqqqQb", "iiqb"


@dataclass(frozen=True)
class Table:
    """A table holds the indexed letters. It never changes, so pages can read one while the next is made."""

    letters: Letters = field(default_factory=lambda: Letters(*(np.empty(0, each) for each in _LETTER_TYPES)))
    errors: Errors = field(default_factory=lambda: Errors(*(np.empty(0, each) for each in _ERROR_TYPES)))
    reasons: tuple[Reason, ...] = ()

    def __len__(self) -> int:
        return len(self.letters.offset)

    def extended(self, letters: Iterable[Letter], decoder: Decoder) -> Table:
        """Gives the table with these letters too, all open but for the foreign ones."""
        rows, errors = [array(each) for each in _LETTER_TYPES], [array(each) for each in _ERROR_TYPES]
        partition, offset, time, key, source, state = (each.append for each in rows)
        of_letter, reason, written_field, is_first = (each.append for each in errors)
        numbers: dict[tuple[Any, ...], int] = {each: n for n, each in enumerate(self.reasons)}
        for row, letter in enumerate(letters, len(self)):
            record = letter.record
            partition(record.partition)
            offset(record.offset)
            time(record.timestamp or 0)
            key(hash(decoder.key_text(record)))
            block, mark = locate(letter.about) if letter.about else (None, 0)
            source((hash(block) + mark * _SPREAD) & _BITS)
            state(_OPEN if letter.about else _FOREIGN)
            schema_id, seen = decoder.schema_id(record), set()
            for code, rule, path, *_ in letter.causes:
                # Garbage names endless schemas that do not exist.
                alike = rule, declared_path(path), code, None if code is Code.UNKNOWN_SCHEMA else schema_id
                number = numbers.setdefault(alike, len(numbers))
                of_letter(row)
                reason(number)
                written_field(hash(path))
                is_first(number not in seen)
                seen.add(number)
        return Table(
            Letters(*map(_joined, self.letters, rows)),
            Errors(*map(_joined, self.errors, errors)),
            tuple(Reason(*each) for each in numbers),
        )

    def only(self, kept: Column) -> Table:
        """Gives the table with just the letters for which `kept` is true."""
        errors = Errors(*(column[kept[self.errors.letter]] for column in self.errors))
        used, reasons = np.unique(errors.reason, return_inverse=True)
        rows = np.cumsum(kept, dtype="i") - 1
        return Table(
            Letters(*(column[kept] for column in self.letters)),
            errors._replace(letter=rows[errors.letter], reason=reasons.astype("i")),
            tuple(self.reasons[number] for number in used),
        )

    def with_states(self, closed: Closed, first_row: int = 0) -> Table:
        """Gives the table with each letter from `first_row` on in the state that the ledger gives it."""
        states = self.letters.state.copy()
        tail, sources = states[first_row:], self.letters.source[first_row:]
        ours = tail != _FOREIGN
        tail[ours] = _OPEN
        for state, known in closed.items():
            if len(known):
                found = known[np.searchsorted(known, sources).clip(max=len(known) - 1)] == sources
                tail[ours & found] = STATES.index(state)
        return replace(self, letters=self.letters._replace(state=states))


Closed = dict[State, Column]
"""These are the sorted hashes of the records in each state of the ledger. A later state wins."""


def closed_by(ledger: Ledger) -> Closed:
    closed = {}
    for state in (State.DISMISSED, State.REPLAYED):
        marks, blocks, sizes = array("Q"), [], []
        for block, its_marks in ledger.blocks(state):
            marks += its_marks
            blocks.append(hash(block) & _BITS)
            sizes.append(len(its_marks))
        starts = np.repeat(np.array(blocks, "Q"), sizes)
        closed[state] = np.sort(starts + np.array(marks, "Q") * np.uint64(_SPREAD))
    return closed


def _joined(column: Column, more: array[int]) -> Column:
    return np.concatenate((column, np.frombuffer(more, column.dtype)))
