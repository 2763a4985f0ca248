"""Lays out dead letters over time as a stacked bar chart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gateway.console.counts import Row
from gateway.triage.letters import moment_of
from gateway.triage.report import BUCKET_SECONDS

COLOURS = 7
"""This many reasons get a colour each, and the rest share one more."""
HEIGHT, TOP, BOTTOM = 160, 10, 134
"""These are in pixels. Whatever runs from left to right is in percent of the width."""
_FEWEST_SLOTS = 24
_TIME_LABELS = 9
_MINUTE, _DAY = 60_000, 86_400_000


class Segment(NamedTuple):
    y: float
    height: float
    colour: int
    title: str


class Bar(NamedTuple):
    x: float
    since: int
    until: int
    segments: list[Segment]


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    counts: list[Tick]
    times: list[Tick]


def draw(rows: Sequence[Row], starts: range) -> Chart:
    # A short history is padded on the left, or its few bars would be as wide as the page.
    padding = max(0, _FEWEST_SLOTS - len(starts))
    slots = range(starts.start - padding * starts.step, starts.stop, starts.step)
    pitch = 100 / len(slots)
    series = [(row.cause.rule, row.timeline) for row in rows[:COLOURS]]
    if rest := rows[COLOURS:]:
        series.append(("other reasons", list(map(sum, zip(*(row.timeline for row in rest), strict=True)))))
    tallest = max(map(sum, zip(*(timeline for _, timeline in series), strict=True)))
    step = _round_up(tallest / 4)
    top = step * math.ceil(tallest / step)
    bars = []
    for index, start in enumerate(starts):
        y, segments = float(BOTTOM), []
        for colour, (name, timeline) in enumerate(series):
            if count := timeline[index]:
                height = max(1.0, (BOTTOM - TOP) * count / top)
                y -= height
                title = f"{name}: {count:,} from {moment_of(start):%Y-%m-%d %H:%M:%S}"
                segments.append(Segment(round(y, 1), round(height, 1), colour, title))
        if segments:
            bars.append(Bar(round((padding + index + 0.1) * pitch, 2), start, start + starts.step, segments))
    counts = [
        Tick(round(BOTTOM - (BOTTOM - TOP) * count / top, 1), f"{count:,}")
        for count in range(0, top + 1, step)
    ]
    return Chart(bars, round(0.8 * pitch, 2), counts, _time_ticks(slots, pitch))


def _time_ticks(slots: range, pitch: float) -> list[Tick]:
    gaps = [1000 * seconds for seconds in BUCKET_SECONDS] + [count * slots.step for count in (4, 7, 14)]
    span = slots.stop - slots.start
    gap = next(gap for gap in gaps if gap % slots.step == 0 and span <= gap * _TIME_LABELS)
    if span > _DAY // 2:
        pattern = "%b %d %H:%M" if gap % _DAY else "%Y-%m-%d"
    else:
        pattern = "%H:%M:%S" if gap % _MINUTE else "%H:%M"
    return [
        Tick(round(index * pitch, 2), moment_of(start).strftime(pattern))
        for index, start in enumerate(slots)
        if start % gap == 0
    ]


def _round_up(number: float) -> int:
    """Rounds up to 1, 2 or 5 times a power of ten."""
    power: int = 10 ** max(0, math.floor(math.log10(number)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= number)
