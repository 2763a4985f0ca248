"""Writes a report for a terminal, with an excerpt of each place."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from gateway.errors import Place, UsageError
from gateway.reports.report import (
    Report,
    details_of,
    position_of,
    tally_of,
)
from gateway.textfiles import read_text
from gateway.wording import printable

_EXCERPT_WIDTH = 120


def as_text(report: Report) -> Iterator[str]:
    sources: dict[Path, list[str]] = {}
    for finding in report.findings:
        yield printable(f"{position_of(finding)}{finding.severity}: {finding.message} [{finding.rule}]")
        if finding.place:
            if finding.place.path not in sources:
                sources[finding.place.path] = _lines_of(finding.place.path)
            yield from _excerpt(finding.place, finding.end, sources[finding.place.path])
        for label, text in details_of(finding):
            for index, line in enumerate(text.split("\n")):
                yield f"  {'' if index else label + ':':<9}{printable(line)}"
        yield ""
    yield from filter(None, [report.remark])
    yield printable(tally_of(report))


def _lines_of(path: Path) -> list[str]:
    try:
        return read_text(path).split("\n") if path.is_file() else []
    except UsageError:
        return []


def _excerpt(place: Place, end: tuple[int, int] | None, lines: list[str]) -> Iterator[str]:
    if not 0 < place.line <= len(lines) or not lines[place.line - 1].strip():
        return
    line = lines[place.line - 1].replace("\t", " ").rstrip()
    start = max(min(place.column, len(line)) - 1, 0)
    stop = end[1] - 1 if end and end[0] == place.line else len(line)
    left = start - 20 if start > _EXCERPT_WIDTH - 20 else 0
    right = left + _EXCERPT_WIDTH
    marks = " " * len(printable(line[left:start])) + "^" * max(
        len(printable(line[start : min(stop, right)])), 1
    )
    yield f"{place.line:>6} | {printable(line[left:right])}"
    yield f"{'':>6} | {marks}"
