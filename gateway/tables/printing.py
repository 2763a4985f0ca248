"""Lays out rows of text as a table for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from gateway.wording import printable


def aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
