"""Settles how each column is written. `1.234` and `01/02/2030` are never guessed at."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gateway.errors import Place, UsageError
from gateway.tables.layout import Table
from gateway.tables.notations import TEXT, CellType, Notation, notations_of

_NULLS = frozenset({"", "null", "\\n", "n/a", "#n/a", "na", "none", "nan", "-"})
_CODE = re.compile(r"\+?0[0-9]|\+[0-9]{7}|[0-9]+[eE][0-9]+$").match
_ENOUGH_MISSES = 20
_EXAMPLES = {
    CellType.NUMBER: "1234.50",
    CellType.DATE: "2030-01-31",
    CellType.TIMESTAMP: "2030-01-31T09:30:00Z",
    CellType.TIME: "09:30:00",
    CellType.BOOLEAN: "true",
}


def is_null(text: str) -> bool:
    return text.lower() in _NULLS


class Cell(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class Reading:
    """The way to read one column. With `odd` or `ambiguous`, it stays text."""

    notation: Notation
    odd: Cell | None = None
    """The cell that is not of the wanted type, or not of the type that most of its column has."""
    ambiguous: Cell | None = None
    meant: CellType = CellType.TEXT
    """What it would be, but for that cell."""

    def value(self, text: str) -> Any:
        if self.notation is TEXT:
            return text or None
        return None if is_null(text) else self.notation.parse(text)

    def complaint(self, table: Table, column: str, shown: str) -> UsageError:
        """Says why the column stays text. `shown` stands for the cell, which may be classified."""
        cell = self.ambiguous or self.odd
        assert cell
        if not self.ambiguous:
            cause = f"is not a {self.meant}, or not written like the rest of the column"
        elif self.meant is CellType.NUMBER:
            cause = "can be read with a decimal mark or with a thousands separator"
        else:
            cause = "can be read day first or month first"
        fix = f"write the column like {_EXAMPLES[self.meant]}"
        if self.ambiguous and self.meant is CellType.NUMBER:
            fix = "leave out thousands separators, and add a zero after three decimals"
        return UsageError(f"{column}: {shown} {cause}; {fix}", Place(table.path, cell.line))


@dataclass
class _Survey:
    wanted: CellType | None
    fitting: list[Notation]
    fits: int = 0
    misses: int = 0
    first_miss: Cell | None = None
    coded: bool = False
    """Postcodes and phone numbers, which would lose their zeros as numbers."""
    disputed: dict[CellType, Cell] = field(default_factory=dict)
    """The first cell on which two notations of a type differ."""

    def see(self, line: int, text: str) -> None:
        if self.coded or self.misses > _ENOUGH_MISSES or is_null(text):
            return
        fitting, values = [], dict[CellType, Any]()
        for notation in self.fitting:
            with suppress(ValueError):
                value = notation.parse(text)
                fitting.append(notation)
                if values.setdefault(notation.type, value) != value:
                    self.disputed.setdefault(notation.type, Cell(line, text))
        if fitting:
            self.fitting, self.fits = fitting, self.fits + 1
            self.coded = not self.wanted and CellType.NUMBER in values and bool(_CODE(text))
        else:
            self.first_miss, self.misses = self.first_miss or Cell(line, text), self.misses + 1

    @property
    def best(self) -> list[Notation]:
        typed = (self.fits or self.wanted) and not (self.misses or self.coded)
        return [each for each in self.fitting if each.type is self.fitting[0].type] if typed else []

    @property
    def odd(self) -> Cell | None:
        return self.first_miss if self.wanted or (self.fits >= self.misses and not self.coded) else None


def settle_columns(table: Table, wanted: Mapping[int, CellType]) -> list[Reading]:
    """Settles each column's notation, in one pass over the file.

    `wanted` holds the types that are known, by the column's position.
    """
    types = [wanted.get(index) for index in range(len(table.header.cells))]
    surveys = [_Survey(each, notations_of(each)) for each in types]
    for line, cells in table.rows():
        for survey, text in zip(surveys, cells, strict=True):
            survey.see(line, text)
    proven = {survey.best[0].style for survey in surveys if len(survey.best) == 1}
    return [_reading(survey, proven, table.delimiter) for survey in surveys]


def _reading(survey: _Survey, proven: set[str], delimiter: str) -> Reading:
    best = survey.best
    if not best:
        return Reading(TEXT, odd=survey.odd, meant=survey.fitting[0].type)
    disputed = survey.disputed.get(best[0].type)
    if len(best) == 1 or not disputed:
        return Reading(best[0])
    likely = [notation for notation in best if notation.style in proven]
    # Where commas part the cells, a point is the decimal mark unless another column shows otherwise.
    if not likely and delimiter == "," and "," not in disputed.text:
        likely = [notation for notation in best if notation.style == "."]
    return Reading(likely[0]) if len(likely) == 1 else Reading(TEXT, ambiguous=disputed, meant=best[0].type)
