"""The counts behind guarantees, for one batch or one file.

Only records without errors are tallied, and no replays or backfills: a guarantee describes the live flow.
Each value adds to exactly one counter of its guarantee, so tallies add up in any grouping.
"""

from __future__ import annotations

from typing import NamedTuple

from gateway.contract.model import Stream
from gateway.contract.terms import Scalar
from gateway.guarantees.counts import (
    ABOVE,
    BELOW,
    MATCHING,
    OTHER,
    WITHIN,
    BandedValues,
    CommitLags,
    EqualValues,
    FailingValues,
    PromptRecords,
    RepeatedKeys,
    lag_fields,
)
from gateway.guarantees.promises import named_guarantees


class Cell(NamedTuple):
    """One counter. All three parts come from the contract, so they are safe as metric labels."""

    guarantee: str
    segment: str
    """The value of a quantile's `by` field, or empty."""
    result: str


class Tally:
    __slots__ = (
        "backfilled",
        "backfills",
        "counts",
        "event_times",
        "failing",
        "landed",
        "of_type",
        "records",
        "replayed",
    )

    def __init__(self, stream: Stream) -> None:
        self.counts = [0] * len(cells(stream))
        """In the order of `cells`."""
        self.event_times: list[list[int]] = [[] for _ in lag_fields(stream)]
        """In nanoseconds, for each of `lag_fields`. The lag is known only once the batch is committed."""
        self.landed = False
        self.of_type = {each.event_type: Tally(each) for each in stream.event_types}
        self.records = self.failing = self.replayed = 0
        """Counted only for a type of event. A whole stream's follow from its verdicts."""
        self.backfills: dict[int, str] = {}
        """The backfill's id, by offset, for each record of one since `take_backfills`."""
        self.backfilled = 0
        """How many records were of a backfill, and no replays."""

    def take_backfills(self) -> dict[int, str]:
        """Empties `backfills` and gives what it held. Offsets repeat, so call it after each partition."""
        taken, self.backfills = self.backfills, {}
        for own in self.of_type.values():
            taken |= own.take_backfills()
        return taken


def cells(stream: Stream) -> list[Cell]:
    found = []
    for name, guarantee in named_guarantees(stream).items():
        match count := guarantee.counted:
            case BandedValues():
                segments = map(segment_label, count.bands)
                found += [Cell(name, each, result) for each in segments for result in (BELOW, WITHIN, ABOVE)]
            case EqualValues() | FailingValues() | RepeatedKeys():
                found += [Cell(name, "", MATCHING), Cell(name, "", OTHER)]
            case PromptRecords():
                found += [Cell(name, "", BELOW), Cell(name, "", WITHIN)]
            case CommitLags() if count.field != lag_fields(stream)[0]:
                found += [Cell(name, "", WITHIN), Cell(name, "", ABOVE)]
    return found


def segment_label(value: Scalar) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
