"""Checks a batch of records: by column where that pays, and by the generated validator otherwise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from gateway.formats.source import Format
from gateway.guarantees.tally import Tally
from gateway.keys.state import KeyStateStore
from gateway.validation.validator import Validator
from gateway.wire.framing.protocol import Headers

# A step by column costs about as much as the validator does for so many records.
LEAST_RECORDS = 300
_LONGEST_REST = 32


class Records(NamedTuple):
    """A run of consecutive records of one partition, as columns."""

    values: Sequence[bytes | None]
    keys: Sequence[bytes | None]
    headers: Sequence[Headers | None]
    timestamps: Sequence[int]
    """-1 for a record that has none."""
    offsets: Sequence[int]
    excluded: Sequence[int] = ()
    """The indexes of those that must go to the validator."""


class Screening(Protocol):
    """One batch as the columns found it. For each partition use `to_ask` and then `keep`; then `tally`."""

    def to_ask(self, partition: int, key_state: KeyStateStore | None, deadline: float) -> Iterator[int]:
        """Yields the index of each record that the validator must judge, once all before it are settled.

        `partition` counts from 0. Judge each record before taking the next. Past the deadline, those that
        need any Python are yielded too.
        """

    def keep(self, partition: int, count: int) -> int:
        """Notes that only so many of a partition's records were judged, and gives how many passed here."""

    def tally(self) -> None:
        """Counts the records that passed here towards the guarantees."""


class Screener:
    """The chooser of those batches of a stream that go by column. It is for one thread."""

    def __init__(self, validator: Validator, least_records: int = LEAST_RECORDS) -> None:
        self._validator, self._least_records = validator, least_records
        self._resting = self._rest = 0

    def screen(self, partitions: Sequence[Records], tally: Tally, *, has_key_state: bool) -> Screening | None:
        """Checks the partitions' records together. Gives None where the validator is to judge all of them."""
        count = sum(len(each.values) for each in partitions)
        if count < self._least_records or self._validator.stream.format is Format.JSON:
            return None
        if self._resting:
            self._resting -= 1
            return None
        # NumPy is loaded only once a batch needs it.
        from gateway.validation.columns.grouping import screen

        return screen(self._validator, partitions, tally, has_key_state, self._least_records)

    def learn(self, passed: int, judged: int) -> None:
        """Notes a screening's outcome. After one that left most records over, some batches go without."""
        self._resting = self._rest = 0 if 2 * passed >= judged else min(2 * self._rest + 1, _LONGEST_REST)
