"""Binds a stream's event time, and the rules on it."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.binding.attributes import time_unit
from gateway.binding.record import RecordBinding
from gateway.contract.model import Stream
from gateway.formats.shapes import DAY, MILLISECOND, Kind
from gateway.formats.times import from_datetime
from gateway.validation.plan import BackfillWindow, Moment, TimeRule


def bind_moment(record: RecordBinding, name: str | None) -> Moment | None:
    """Gives the field of that name, if it holds a point in time that rules can read."""
    if not (path := record.read(name) if name else None):
        return None
    if unit := time_unit(path[-1]):
        return Moment(path, unit)
    return Moment(path) if path[-1].shape.kind in (Kind.TIMESTAMP, Kind.DATE) else None


def time_rules(record: RecordBinding, stream: Stream) -> Iterator[TimeRule]:
    if stream.max_lateness is None and stream.max_clock_skew is None and not stream.backfills:
        return
    if moment := bind_moment(record, stream.event_time):
        yield TimeRule(moment, stream.max_lateness, stream.max_clock_skew, tuple(_backfills(stream, moment)))


def _backfills(stream: Stream, moment: Moment) -> Iterator[BackfillWindow]:
    for each in stream.backfills:
        first, last, until = (from_datetime(bound) for bound in (each.start, each.end, each.until))
        # The bounds are in microseconds, and the last of them lasts for another 999 ns.
        yield BackfillWindow(each.id, first - first % DAY * moment.is_date, last + 999, until // MILLISECOND)
