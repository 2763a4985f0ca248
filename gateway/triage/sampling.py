"""Reads an even sample of a topic, at a cost that does not grow with the topic."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from gateway.kafka.reading import Record, TopicReader

Spans = Mapping[int, range]
"""These are some offsets of each partition."""

# Up to this many offsets are one slice. Seeking would cost more than reading them.
WHOLE = 20_000
_SLICE = 250
# Fewer would stand for a few moments, and not for the period.
_LEAST_SLICES = 8
_SLICE_BYTES = 2 * 1024**2
_MOST_BYTES = 64 * 1024**2


def size_of(spans: Spans) -> int:
    return sum(map(len, spans.values()))


@dataclass
class Sample:
    """A sample reads evenly spread slices of a topic, each with the same share of every partition."""

    reader: TopicReader
    spans: Spans
    whole: int = WHOLE
    taken: list[int] = field(default_factory=list)
    """These are the numbers of the slices that were read."""
    _cut_short: bool = False

    @property
    def slices(self) -> int:
        size = size_of(self.spans)
        return 1 if size <= self.whole else math.ceil(size / max(_SLICE, 4 * len(self.spans)))

    @property
    def is_complete(self) -> bool:
        return len(self.taken) == self.slices and not self._cut_short

    def read(self, deadline: float) -> Iterator[tuple[int, list[Record]]]:
        """Yields each slice with its number, until the caller has enough or the monotonic clock runs out."""
        count = self.slices
        bits = (count - 1).bit_length()
        # With its bits reversed, each number halves one of the widest gaps that are left.
        spread = (int(f"{turn:0{bits}b}"[::-1], 2) * count >> bits for turn in range(1 << bits))
        seen: set[int] = set()
        for number in spread:
            if number in seen:
                continue
            seen.add(number)
            records = self._records(self._part(number, number + 1), _SLICE_BYTES if bits else _MOST_BYTES)
            self.taken.append(number)
            yield number, records
            if len(self.taken) >= _LEAST_SLICES and time.monotonic() > deadline:
                return

    def gap_before(self, number: int) -> Spans:
        """Gives the offsets between a slice and the nearest one before it that was read."""
        return self._part(max((each + 1 for each in self.taken if each < number), default=0), number)

    def _part(self, first: int, last: int) -> dict[int, range]:
        count = self.slices
        return {
            n: span[len(span) * first // count : len(span) * last // count] for n, span in self.spans.items()
        }

    def _records(self, spans: Spans, most_bytes: int) -> list[Record]:
        self.reader.begin(
            {n: span.start for n, span in spans.items()}, {n: span.stop for n, span in spans.items()}
        )
        records, room = [], dict.fromkeys(spans, most_bytes // max(len(spans), 1))
        for record in self.reader.rest():
            if room[record.partition] < 0:
                continue
            records.append(record)
            room[record.partition] -= len(record.value or b"") + len(record.key or b"")
            if room[record.partition] < 0:
                self._cut_short = True
                self.reader.finish(record.partition)
        return records
