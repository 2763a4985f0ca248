"""Reads a golden file into the values that records must have."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from gateway.contract.model import Golden
from gateway.errors import Place, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.shapes import CONTAINERS, TEMPORAL, Kind
from gateway.formats.source import Format
from gateway.samples.columns import Column
from gateway.samples.rows import Rows
from gateway.samples.table_records import CELL_TYPES
from gateway.tables.columns import Reading, settle_columns
from gateway.tables.layout import Row, Table, find_table, folded
from gateway.values.coercion import MismatchError
from gateway.values.conformance import Conformer
from gateway.values.exact import comparable, to_float32
from gateway.values.quoting import HIDDEN
from gateway.wording import did_you_mean, quoted

_EXPECTED = "expected"
_EXPECTED_PREFIX = re.compile(r"(?i:expected)(?:[\W_]+|(?=[A-Z]))")
_UNREADABLE = (MismatchError, MalformedError, LimitError, ValueError)


@dataclass(frozen=True)
class Example:
    line: int
    values: dict[Column, Any]


@dataclass(frozen=True)
class Examples:
    rule: Golden
    key: tuple[Column, ...]
    compared: tuple[Column, ...]
    inputs: tuple[str, ...]
    """The file's other columns."""
    by_key: dict[Hashable, Example]


def canonical_form(column: Column, value: Any) -> Hashable:
    """Returns a stand-in that is equal where a cell and a record say the same."""
    if column.kind is Kind.FLOAT and isinstance(value, float):
        return "NaN" if value != value else to_float32(value) if column.bound.shape.bits == 32 else value
    if column.kind is Kind.ANY and isinstance(value, str):
        with suppress(*_UNREADABLE):  # A cell cannot tell 1 from "1", and nor does the contract.
            value = parse_json(value.encode())
    return None if value in ("", b"") else comparable(value)


def read_examples(rule: Golden, rows: Rows) -> Examples:
    columns = list(rows.root.walk())
    names = [name for column in columns for name in (column.path, f"{_EXPECTED} {column.path}")]
    if rule.file.suffix.lower() in (".json", ".jsonl", ".ndjson", ".yaml", ".yml"):
        raise UsageError("a golden file is a table; save it as CSV, one example a row", Place(rule.file))
    table = find_table(rule.file, names)
    key, compared = _roles(rule, table, columns)
    used = key | compared
    readings = settle_columns(table, {i: CELL_TYPES[c.kind] for i, c in used.items() if c.kind in CELL_TYPES})
    parsers = {
        index: _Cells(table, index, column, rows).parser(readings[index]) for index, column in used.items()
    }
    by_key: dict[Hashable, Example] = {}
    for row in table.rows():
        example = Example(row.line, {column: parsers[index](row) for index, column in used.items()})
        first = by_key.setdefault(tuple(canonical_form(c, example.values[c]) for c in key.values()), example)
        if first is not example:
            message = f"line {first.line} has the same {', '.join(rule.key)}; a key can have one example"
            raise UsageError(message, Place(rule.file, row.line))
    if not by_key:
        raise UsageError("there is no example below the header", Place(rule.file, table.header.line))
    inputs = tuple(name for index, name in enumerate(table.header.cells) if name and index not in used)
    return Examples(rule, tuple(key.values()), tuple(compared.values()), inputs, by_key)


def _roles(rule: Golden, table: Table, columns: list[Column]) -> tuple[dict[int, Column], dict[int, Column]]:
    """Returns the key's fields and the compared ones, by their position in the file."""
    place, header = Place(table.path, table.header.line), table.header.cells
    by_path = {column.path: column for column in columns}
    positions = dict(_positions(header, by_path, place))
    key = {}
    for path in rule.key:
        if path not in by_path:
            raise UsageError(
                f"the key of {rule.name} is {quoted(path)}, which is no single field", rule.place
            )
        if by_path[path] not in positions:
            raise UsageError(
                f"there is no column for the key {quoted(path)}{did_you_mean(path, header)}", place
            )
        key[positions[by_path[path]]] = by_path[path]
    compared = {index: column for column, index in positions.items() if index not in key}
    if not compared:
        raise UsageError("no column is compared; name one after a field, as x or expected_x", place)
    return key, dict(sorted(compared.items()))


def _positions(header: list[str], by_path: dict[str, Column], place: Place) -> Iterator[tuple[Column, int]]:
    """Yields each column with its position in the header.

    `expected_x` comes after `x` and so replaces it: beside it, `x` is an input.
    """
    loosely = {
        folded(column.wire_names[0]): column for column in by_path.values() if column.path == column.name
    }
    loosely |= {folded(path): column for path, column in by_path.items()}
    expected = []
    for index, name in enumerate(header):
        if column := by_path.get(name) or loosely.get(folded(name)):
            yield column, index
        elif prefix := _EXPECTED_PREFIX.match(name):
            path = name[prefix.end() :]
            if not (column := by_path.get(path) or loosely.get(folded(path))):
                raise UsageError(
                    f"the column {quoted(name)} names no field{did_you_mean(path, by_path)}", place
                )
            expected.append((column, index))
    yield from expected


class _Cells:
    """One column of the file, read as its field's type."""

    def __init__(self, table: Table, index: int, column: Column, rows: Rows) -> None:
        self._table = table
        self._index = index
        self._column = column
        self._rows = rows
        self._read = rows.reader(column, _refuse)

    def parser(self, reading: Reading) -> Callable[[Row], Any]:
        kind = self._column.kind
        parse: Callable[[str], Any] = self._as_in_json
        if kind in CELL_TYPES and not (kind in TEMPORAL and self._all_as_in_json()):
            if cell := reading.ambiguous or reading.odd:
                raise reading.complaint(self._table, self._name, self._shown(cell.text))
            parse = lambda text: self._read(reading.value(text))  # noqa: E731

        def parse_row(row: Row) -> Any:
            text = row.cells[self._index]
            try:
                return parse(text)
            except _UNREADABLE:
                how = "; write it as JSON" if kind in CONTAINERS else ""
                message = f"{self._name}: {self._shown(text)} is not a valid {kind}{how}"
                raise UsageError(message, Place(self._table.path, row.line)) from None

        return parse_row

    @property
    def _name(self) -> str:
        return self._table.header.cells[self._index]

    def _shown(self, text: str) -> str:
        return HIDDEN if self._column.secret else quoted(text)

    def _all_as_in_json(self) -> bool:
        """Tells whether the cells are written as records write them.

        Times written as in records keep their nanoseconds, and may follow the contract's `format`.
        """
        with suppress(*_UNREADABLE):
            for row in self._table.rows():
                self._as_in_json(row.cells[self._index])
            return True
        return False

    def _as_in_json(self, text: str) -> Any:
        if not text:
            return None
        kind, rows, shape = self._column.kind, self._rows, self._column.bound.expected
        value = parse_json(text.encode(), limits=rows.limits) if kind in CONTAINERS else text
        if shape and rows.stream.format is not Format.JSON and kind in CONTAINERS | {Kind.BYTES}:
            value = Conformer(rows.limits, protobuf=rows.stream.format is Format.PROTOBUF).conform(
                value, shape
            )
        return self._read(value)


def _refuse(_column: Column, _value: Any) -> NoReturn:
    raise ValueError
