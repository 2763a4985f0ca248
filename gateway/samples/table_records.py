"""The rows of a CSV file, as the JSON records that they stand for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from gateway.contract.checks import CheckKind
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.shapes import CONTAINERS, TEMPORAL, Kind
from gateway.samples.columns import Column
from gateway.tables.columns import Reading, is_null, settle_columns
from gateway.tables.layout import Row, Table, find_table, folded
from gateway.tables.notations import TEXT, CellType, notations_of
from gateway.values.quoting import HIDDEN
from gateway.wording import quoted

CELL_TYPES = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT), CellType.NUMBER),
    Kind.BOOLEAN: CellType.BOOLEAN,
    Kind.DATE: CellType.DATE,
    Kind.TIME: CellType.TIME,
    Kind.TIMESTAMP: CellType.TIMESTAMP,
}


def table_records(path: Path, root: Column | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each row with its line. A column has the type of its field in `root`, else that of its cells."""
    known = dict(_by_header(root)) if root else {}
    table = find_table(path, known)
    routes = [known.get(folded(name), ()) for name in table.header.cells]
    fields = {
        index: route[-1] for index, route in enumerate(routes) if route and route[-1].kind is not Kind.ANY
    }
    wanted = {index: kind for index, column in fields.items() if (kind := _cell_type(column))}
    readings = settle_columns(_WithoutMisfits(table.path, table.delimiter, table.header, wanted), wanted)
    for index, (name, reading) in enumerate(zip(table.header.cells, readings, strict=True)):
        if index in fields and index not in wanted:
            readings[index] = Reading(TEXT)
        elif (cell := reading.ambiguous or (reading.odd if index in wanted else None)) and (
            routes[index] or not root
        ):
            is_secret = bool(routes[index]) and routes[index][-1].secret
            raise reading.complaint(table, name, HIDDEN if is_secret else quoted(cell.text))
    for line, cells in table.rows():
        record: dict[str, Any] = {}
        for index, (name, text) in enumerate(zip(table.header.cells, cells, strict=True)):
            value = _value(text, readings[index], fields.get(index))
            if routes[index] and root:
                _put(record, root, routes[index], value)
            elif name:
                record[name] = value
        yield line, record


@dataclass(frozen=True)
class _WithoutMisfits(Table):
    """A cell that is not of its field's type is its record's fault, and says nothing about its column."""

    wanted: Mapping[int, CellType]

    def rows(self) -> Iterator[Row]:
        for line, cells in super().rows():
            yield Row(
                line, [text if text and self._fits(index, text) else "" for index, text in enumerate(cells)]
            )

    def _fits(self, index: int, text: str) -> bool:
        for notation in notations_of(self.wanted[index]) if index in self.wanted else [TEXT]:
            with suppress(ValueError):
                notation.parse(text)
                return True
        return False


def _by_header(record: Column, above: tuple[Column, ...] = ()) -> Iterator[tuple[str, tuple[Column, ...]]]:
    """Yields each folded name that a column may have, with the fields that lead to it. The last counts."""
    for member in record.members:
        yield from _by_header(member, (*above, member))
    for member in record.members:
        for name in (*member.wire_names, member.name):
            yield folded("".join(each.name for each in above) + name), (*above, member)


def _cell_type(column: Column) -> CellType | None:
    checks = column.bound.declared.checks if column.bound.declared else ()
    # A time that the contract gives a pattern must keep its spelling.
    if column.kind in TEMPORAL and any(each.kind is CheckKind.FORMAT for each in checks):
        return None
    return CELL_TYPES.get(column.kind)


def _value(text: str, reading: Reading, field: Column | None) -> Any:
    if field and field.kind in CONTAINERS:
        with suppress(MalformedError, LimitError):
            return None if is_null(text) else parse_json(text.encode())
    try:
        value = reading.value(text)
    except ValueError:
        # A shorter number may as well be a spreadsheet's serial date.
        is_count = field and field.kind is Kind.TIMESTAMP and text.isdecimal() and 9 <= len(text) < 20
        return int(text) if is_count else text
    if isinstance(value, date | time):
        return value.isoformat()
    return int(value) if isinstance(value, Decimal) and value.as_tuple().exponent == 0 else value


def _put(record: dict[str, Any], parent: Column, route: tuple[Column, ...], value: Any) -> None:
    """Puts a cell's value into a record.

    An empty cell leaves its field out, unless the schema wants the field even where it is null.
    """
    name = route[0].wire_names[0]
    member = parent.bound.expected.members.get(name) if parent.bound.expected else None
    if route[1:]:
        if value is not None and isinstance(inner := record.setdefault(name, {}), dict):
            _put(inner, route[0], route[1:], value)
    elif value is not None or (member and not member.optional):
        record[name] = value
