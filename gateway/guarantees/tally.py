"""The counts behind guarantees, for one batch or one file.

Only records without errors are tallied, and no replays or backfills: a guarantee describes the live flow.
Each value adds to exactly one counter of its guarantee, so tallies add up in any grouping.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from gateway.contract.guarantees import EventTimeLag, FailureCount, Freshness, Guarantee, Quantile, Share
from gateway.contract.model import Stream
from gateway.contract.terms import Scalar

BELOW, WITHIN, ABOVE = "below", "within", "above"
MATCHING, OTHER = "matching", "other"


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


def named_guarantees(stream: Stream) -> dict[str, Guarantee]:
    """By name, numbered where a name comes twice."""
    named, uses = {}, Counter[str]()
    for guarantee in stream.guarantees:
        name = guarantee.name
        while name in named:
            uses[guarantee.name] += 1
            name = f"{guarantee.name}#{uses[guarantee.name] + 1}"
        named[name] = guarantee
    return named


def lag_fields(stream: Stream) -> list[str | None]:
    """The times whose lag is measured; None is the Kafka timestamp. The first fills the lag histogram."""
    promised = [guarantee.field for guarantee in stream.guarantees if isinstance(guarantee, Freshness)]
    return list(dict.fromkeys(promised)) or [stream.event_time]


def cells(stream: Stream) -> list[Cell]:
    found = []
    for name, guarantee in named_guarantees(stream).items():
        match guarantee:
            case Quantile():
                segments = map(segment_label, guarantee.baselines)
                found += [Cell(name, each, result) for each in segments for result in (BELOW, WITHIN, ABOVE)]
            case FailureCount() | Share():
                found += [Cell(name, "", MATCHING), Cell(name, "", OTHER)]
            case EventTimeLag():
                found += [Cell(name, "", BELOW), Cell(name, "", WITHIN)]
            case Freshness() if guarantee.field != lag_fields(stream)[0]:
                found += [Cell(name, "", WITHIN), Cell(name, "", ABOVE)]
    return found


def segment_label(value: Scalar) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
