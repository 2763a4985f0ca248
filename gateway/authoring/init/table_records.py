"""The rows of a CSV file, as the JSON records that they stand for."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from gateway.tables.columns import settle_columns
from gateway.tables.layout import find_table
from gateway.wording import quoted


def table_records(path: Path) -> Iterator[dict[str, Any]]:
    table = find_table(path)
    columns = list(zip(table.header.cells, settle_columns(table, {}), strict=True))
    for name, reading in columns:
        if reading.ambiguous:
            raise reading.complaint(table, name, quoted(reading.ambiguous.text))
    for row in table.rows():
        cells = zip(columns, row.cells, strict=True)
        yield {name: _as_json(reading.value(cell)) for (name, reading), cell in cells}


def _as_json(value: Any) -> Any:
    if isinstance(value, date | time):
        return value.isoformat()
    return int(value) if isinstance(value, Decimal) and value.as_tuple().exponent == 0 else value
