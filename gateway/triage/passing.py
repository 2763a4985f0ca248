"""Samples the records that passed while some letters were being rejected."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from functools import partial

from gateway.errors import UsageError
from gateway.headers import FIXED, Replay
from gateway.kafka.reading import Record
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.letters import moment_of
from gateway.triage.sampling import Sample, Spans, size_of
from gateway.triage.scan import Period, Scan
from gateway.violations import first_error

_WANTED = 4000
_ENOUGH_NEARBY = 500
_MOST_BYTES = 32 * 1024**2
_WIDER = 4
_AROUND_A_MOMENT = 32

_Test = Callable[[Record], bool]


def passing_records(source: DeadLetters, first: int, last: int, seconds: float) -> list[Record]:
    """Gives records with Kafka timestamps from `first` to `last`, or else the nearest ones around those.

    They come from the clean topic. Where that has none, or has other partitions than the letters name, the
    raw topic's records are judged instead. Raises UsageError where neither topic may be read.
    """
    return _from_either_topic(source, partial(_sample, source, first, last, time.monotonic() + seconds))


def passing_around(source: DeadLetters, moments: Iterable[int]) -> list[Record]:
    """Gives the passing records of each partition that are nearest to some Kafka timestamps."""
    if source.cluster.admin.is_mock:  # It cannot find an offset by its time.
        return []
    return _from_either_topic(source, partial(_around_moments, source, sorted(set(moments))))


def _from_either_topic(source: DeadLetters, read: Callable[[str, _Test], list[Record]]) -> list[Record]:
    stream, admin = source.stream, source.cluster.admin
    try:
        alike = admin.partitions(stream.topic) == admin.partitions(stream.raw_topic)
        if alike and (found := read(stream.topic, _is_unrepaired)):
            return found
    except UsageError:  # The ACLs of a reader of dead letters may allow only one of the two.
        pass
    validator = source.decoder.validator()

    def passes(record: Record) -> bool:
        found = validator.check(record.value, record.key, record.headers, record.timestamp)
        return not (first_error(found) or Replay.of(record.headers))

    try:
        return read(stream.raw_topic, passes)
    except UsageError:
        return read(stream.topic, _is_unrepaired)


def _is_unrepaired(record: Record) -> bool:
    """Tells whether a record passed unrepaired. A repaired one still has its faulty producer's marks."""
    return all(name != FIXED for name, _ in record.headers or ())


def _around_moments(source: DeadLetters, moments: list[int], topic: str, passes: _Test) -> list[Record]:
    scan, found = Scan(source.cluster, topic), list[Record]()
    with scan.sampling_reader() as reader:
        whole = scan.spans(reader)
        reach = max(1, _AROUND_A_MOMENT // len(whole))
        for moment in moments:
            spans = {
                n: range(max(whole[n].start, after.start - reach), min(whole[n].stop, after.start + reach))
                for n, after in scan.spans(reader, Period(moment_of(moment))).items()
            }
            for _, records in Sample(reader, spans).read(0):
                found += (each for each in records if each.value is not None and passes(each))
            if sum(len(each.value or b"") for each in found) > _MOST_BYTES:
                break
    return found


def _sample(
    source: DeadLetters, first: int, last: int, deadline: float, topic: str, passes: _Test
) -> list[Record]:
    scan, found, size = Scan(source.cluster, topic), [], 0
    with scan.sampling_reader() as reader:
        spans = _around(lambda period: scan.spans(reader, period), first, last)
        for _, records in Sample(reader, spans, _WANTED).read(deadline):
            kept = [each for each in records if each.value is not None and passes(each)]
            found += kept
            size += sum(len(each.value or b"") for each in kept)
            if len(found) >= _WANTED or size > _MOST_BYTES:
                break
    return nearest(found, first, last)


def _around(spans_of: Callable[[Period], Spans], first: int, last: int) -> Spans:
    """Widens the period, in time so that no partition is favoured, until it holds enough."""
    everything, margin = size_of(spans_of(Period())), 0
    while True:
        spans = spans_of(Period(moment_of(first - margin), moment_of(last + 1 + margin)))
        if size_of(spans) >= min(everything, _ENOUGH_NEARBY) or margin > max(last, time.time() * 1000):
            return spans
        margin = _WIDER * margin or max(last - first, 250)


def nearest(records: list[Record], first: int, last: int) -> list[Record]:
    """Keeps the records of a period, and as many of the nearest others as it takes to have enough."""

    def distance(record: Record) -> int:
        return max(first - (record.timestamp or 0), (record.timestamp or 0) - last, 0)

    furthest = max(sorted(map(distance, records))[:_ENOUGH_NEARBY], default=0)
    return [record for record in records if distance(record) <= furthest]
