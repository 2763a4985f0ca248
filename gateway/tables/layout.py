"""Finds the table in a file: its encoding, its delimiter, and the header below any title."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from json import detect_encoding
from pathlib import Path
from typing import NamedTuple

from gateway.errors import Place, UsageError
from gateway.textfiles import decode_text
from gateway.wording import counted, quoted

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 200
_HEADER_WITHIN = 30
_EXCEL_HINT = re.compile(r'"?sep=.?"?', re.IGNORECASE).fullmatch
_NOT_A_NAME = re.compile(r"[-+(]?[0-9][-+0-9.,:/ TZ)]*").fullmatch
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.IGNORECASE).fullmatch
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LARGEST_CELL = 16 * 1024 * 1024


class Row(NamedTuple):
    line: int
    cells: list[str]


def folded(name: str) -> str:
    """Returns what `Order ID`, `order_id` and `orderId` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: Row
    """A column without a name has an empty one."""

    def rows(self) -> Iterator[Row]:
        """Yields the rows, which are read anew each time. Every row is as wide as the header."""
        width, last = len(self.header.cells), None
        for row in _rows(self.path, self.delimiter):
            if row.line <= self.header.line or row.cells[:width] == self.header.cells:
                continue
            if len(row.cells) < width or any(row.cells[width:]):
                if row.cells[0].startswith("#"):
                    continue
                raise self._ragged(row)
            yield (last := Row(row.line, row.cells[:width]))
        if last and not all(last.cells) and _TOTAL(next(filter(None, last.cells))):
            raise UsageError("the last row is a total, not a record; delete it", Place(self.path, last.line))

    def _ragged(self, row: Row) -> UsageError:
        width = len(self.header.cells)
        fix = (
            f"put a value that holds {quoted(self.delimiter)} in double quotes"
            if len(row.cells) > width
            else "add the empty cells, or delete the row if it is a note"
        )
        found = f"the row has {counted(len(row.cells), 'cell')}, and the header on line {self.header.line}"
        return UsageError(f"{found} has {width}; {fix}", Place(self.path, row.line))


def find_table(path: Path, expected: Iterable[str] = ()) -> Table:
    """Finds the table in a file.

    `expected` are names that the header may hold. They tell it from a title of the same width.
    """
    names = {folded(name) for name in expected} - {""}
    readings = [reading for each in _DELIMITERS if (reading := _reading(path, each, names))]
    if not readings:
        for _ in _rows(path, ","):
            raise UsageError("there is no header; the first row must name the columns", Place(path))
        raise UsageError("the file is empty; it needs at least a header", Place(path))
    _, table = max(readings, key=lambda reading: reading[0])
    counts = Counter(filter(None, map(folded, table.header.cells)))
    for name in table.header.cells:
        if counts[folded(name)] > 1:
            raise UsageError(f"two columns are called {quoted(name)}", Place(path, table.header.line))
    return table


def _reading(
    path: Path, delimiter: str, names: set[str]
) -> tuple[tuple[int, bool, float, int], Table] | None:
    """Returns the table with this delimiter, and how likely it is."""
    sample: list[Row] = []
    with suppress(_QuotingError):
        for row in islice(_rows(path, delimiter), _SAMPLE_ROWS):
            sample.append(row)

    def likeness(row: Row) -> tuple[int, int]:
        return len(names.intersection(map(folded, row.cells))), sum(map(bool, row.cells))

    # The header stands above the first row of data, which has a number or date beside something else.
    candidates = []
    for row in sample[:_HEADER_WITHIN]:
        numbers = sum(bool(_NOT_A_NAME(cell)) for cell in row.cells)
        if not numbers or likeness(row)[0]:
            candidates.append(row)
        if numbers and candidates and max(likeness(each)[1] for each in candidates) >= _width(sample):
            break
    if not candidates:
        return None
    header = max(candidates, key=likeness)
    known, named = likeness(header)
    if not known and 2 * named < _width(sample):
        return None
    width = max(index for index, cell in enumerate(header.cells, 1) if cell)
    below = [row for row in sample if row.line >= header.line]
    even = sum(len(row.cells) == len(header.cells) for row in below) / len(below)
    return (known, named > 1, even, named), Table(path, delimiter, Row(header.line, header.cells[:width]))


def _width(sample: list[Row]) -> int:
    """Returns how many cells are filled in the fullest of the last rows."""
    return max(sum(map(bool, row.cells)) for row in sample[-3:])


class _QuotingError(UsageError):
    """A file's quotes do not pair up. With the wrong delimiter, quotes are out of place."""


def _rows(path: Path, delimiter: str) -> Iterator[Row]:
    """Yields the rows that hold more than dashes."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    reader = csv.reader(_lines(path), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cell.strip("-=") for cell in cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        message = 'a double quote is out of place or never closed; inside quotes, write one as ""'
        raise _QuotingError(message, Place(path, line)) from None


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as raw:
            head = raw.read(4)
        if head in _WORKBOOKS:
            raise UsageError("this is a workbook or an archive; save the sheet as CSV", Place(path))
        with path.open(encoding=detect_encoding(head)) as file:
            for number, line in enumerate(file):
                # Joined files have a mark in the middle, and old tools end one with Ctrl-Z.
                yield "\n" if number == 0 and _EXCEL_HINT(line.strip()) else line.strip("\ufeff\x1a")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        decode_text(path.read_bytes(), path)  # It names the line.
        raise UsageError("the file is not valid text; save it as UTF-8", Place(path)) from None
