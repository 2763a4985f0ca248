"""Reads a golden file, so that two versions of it can be compared cell by cell."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from gateway.contract.model import Field, Golden, LogicalType, Stream
from gateway.tables.columns import settle_columns
from gateway.tables.layout import find_table, folded
from gateway.tables.notations import CellType
from gateway.values.quoting import HIDDEN

_CELL_TYPES = {LogicalType.INTEGER: CellType.NUMBER, LogicalType.NUMBER: CellType.NUMBER}


class _Cell(NamedTuple):
    value: Any
    text: str


@dataclass(frozen=True)
class Example:
    label: str
    line: int
    cells: dict[str, _Cell]
    """By the column's folded name."""


def columns_of(stream: Stream) -> dict[str, tuple[str, Field]]:
    """Returns the field that each folded header stands for."""
    return {
        folded(prefix + name): (path, field)
        for prefix in ("expected", "")
        for path, field in stream.walk()
        for name in (path.removesuffix(field.name) + field.wire_name, path)
    }


def read_examples(rule: Golden, stream: Stream) -> dict[Any, Example]:
    columns = columns_of(stream)
    table = find_table(rule.file, columns)
    names = [folded(name) for name in table.header.cells]
    fields = {index: columns[name][1] for index, name in enumerate(names) if name in columns}
    typed = {index: _CELL_TYPES[field.type] for index, field in fields.items() if field.type in _CELL_TYPES}
    readings = settle_columns(table, typed)
    key = [name for path in sorted(rule.key) for name in names if columns.get(name, ("",))[0] == path]

    def cell(index: int, text: str) -> _Cell:
        field = fields.get(index)
        value = text if field and field.type is LogicalType.STRING else readings[index].value(text)
        return _Cell(value, HIDDEN if field and field.classified else text)

    examples = {}
    for row in table.rows():
        cells = {name: cell(index, row.cells[index]) for index, name in enumerate(names) if name}
        parts = [cells[name] for name in key] or list(cells.values())
        label = ", ".join(part.text for part in parts)
        examples[tuple(part.value for part in parts)] = Example(label, row.line, cells)
    return examples
