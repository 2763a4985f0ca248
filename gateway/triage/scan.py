"""Reads through a topic without joining a group, and reports how far it has come."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from gateway.durations import parse_moment
from gateway.errors import UsageError
from gateway.kafka.admin import Admin
from gateway.kafka.reading import Record, TopicReader
from gateway.kafka.settings import KafkaSettings

Progress = Callable[[int, int], None]
"""Such a function takes how many offsets have been passed, and how many there are."""

_PROGRESS_EVERY = 2000


class MissingTopicError(UsageError):
    pass


@dataclass(frozen=True)
class Period:
    """A period holds the Kafka timestamps from `since` and before `until`."""

    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> Period:
        now = datetime.now(UTC)
        # An empty one is refused: from an unset variable, it would widen a replay to every letter.
        start = None if since is None else parse_moment("--since", since, now)
        period = cls(start, None if until is None else parse_moment("--until", until, now))
        if period.since and period.until and period.since >= period.until:
            raise UsageError("--since must be earlier than --until, as in --since 2h --until 1h")
        return period

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        low = round(self.since.timestamp() * 1000) if self.since else -math.inf
        return low, round(self.until.timestamp() * 1000) if self.until else math.inf

    def last_moment(self) -> int:
        """Gives the period's last moment so far, as a Kafka timestamp."""
        return round(min(self._bounds[1] - 1, time.time() * 1000))

    def holds(self, timestamp: int | None) -> bool:
        low, high = self._bounds
        return low <= (timestamp or 0) < high


ALWAYS = Period()


class Cluster:
    """A cluster connects to Kafka when it is first asked something."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings

    @cached_property
    def admin(self) -> Admin:
        return Admin(self.settings)

    def partitions(self, topic: str) -> range:
        count = self.admin.partitions(topic)
        if count is None:
            raise MissingTopicError(
                f"the topic {topic} does not exist on {self.settings.bootstrap_servers}; "
                "check the brokers and the topic's name"
            )
        return range(count)

    def record_at(self, topic: str, partition: int, offset: int) -> Record | None:
        if not 0 <= partition < (self.admin.partitions(topic) or 0):
            return None
        with TopicReader(self.settings, topic) as reader:
            first, end = reader.first_offsets([partition]), reader.end_offsets([partition])
            if not first[partition] <= offset < end[partition]:
                return None
            reader.begin({partition: offset}, {partition: offset + 1})
            return next((record for record in reader.rest() if record.offset == offset), None)


class Scan:
    """A scan reads a topic's committed records, up to the end that it had when the scan was made."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self.topic = topic
        self._cluster = cluster
        partitions = cluster.partitions(topic)
        with TopicReader(cluster.settings, topic) as reader:
            self._firsts, self.ends = reader.first_offsets(partitions), reader.end_offsets(partitions)

    def sampling_reader(self) -> TopicReader:
        return TopicReader(self._cluster.settings, self.topic, seeks=True)

    def spans(self, reader: TopicReader, period: Period = ALWAYS) -> dict[int, range]:
        """Gives each partition's offsets in a period, as far as its timestamps are in order."""
        starts, ends = self._firsts, self.ends
        if not self._cluster.admin.is_mock:
            starts = reader.offsets_at(period.since, starts) if period.since else starts
            ends = reader.offsets_at(period.until, ends) if period.until else ends
        return {number: range(starts[number], min(ends[number], end)) for number, end in self.ends.items()}

    def records_from(
        self, period: Period, positions: Iterable[tuple[int, int]]
    ) -> Generator[Record, None, None]:
        """Gives every record from where the period starts, or from any earlier partition and offset."""
        with TopicReader(self._cluster.settings, self.topic) as reader:
            starts = {number: span.start for number, span in self.spans(reader, period).items()}
            for number, offset in positions:
                if number in starts:
                    starts[number] = min(starts[number], max(offset, self._firsts[number]))
            reader.begin(starts, self.ends)
            yield from reader.rest()

    def records(
        self, period: Period = ALWAYS, progress: Progress | None = None, *, follow: bool = False
    ) -> Generator[Record, None, None]:
        """Yields the records of a period. With `follow` there is no end."""
        with TopicReader(self._cluster.settings, self.topic) as reader:
            starts = self._firsts
            # The mock cluster finds no time. There, as where timestamps are out of order, the filter decides.
            if period.since and not self._cluster.admin.is_mock:
                starts = reader.offsets_at(period.since, starts)
            reader.begin(starts, dict.fromkeys(starts, math.inf) if follow else self.ends)
            total = sum(max(0, self.ends[partition] - start) for partition, start in starts.items())
            passed = dict.fromkeys(starts, 0)
            for count, record in enumerate(reader.rest(patient=follow)):
                passed[record.partition] = record.offset - starts[record.partition]
                if progress and count % _PROGRESS_EVERY == 0:
                    progress(sum(passed.values()), total)
                if period.holds(record.timestamp):
                    yield record
