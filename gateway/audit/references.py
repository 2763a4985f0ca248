"""Copies reference files into the database: CSV, JSON, Parquet, and tables of a DuckDB file."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from json import detect_encoding
from pathlib import Path
from typing import Any

import duckdb

from gateway.audit.database import Database, reason
from gateway.audit.sql_text import identifier, literal
from gateway.audit.sql_types import Digits, sql_names
from gateway.audit.staging import StagedColumn, Staging
from gateway.errors import Place, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.samples.files import FileKind, open_file, read_entries
from gateway.tables.columns import Reading, settle_columns
from gateway.tables.layout import Table, find_table, folded
from gateway.tables.notations import CellType
from gateway.validation import Validator
from gateway.values.coercion import bounded
from gateway.values.quoting import HIDDEN
from gateway.wording import did_you_mean, quoted

_CELL_TYPES = {
    CellType.DATE: "DATE",
    CellType.TIMESTAMP: "TIMESTAMPTZ",
    CellType.TIME: "TIME",
    CellType.BOOLEAN: "BOOLEAN",
    CellType.TEXT: "VARCHAR",
}


@dataclass(frozen=True)
class Reference:
    table: str
    doubts: dict[str, str] = field(default_factory=dict)
    """By column: why it is text, though it began like something else."""


@dataclass(frozen=True)
class ReferenceReader:
    database: Database
    validator: Validator
    mentioned: Collection[str]
    """The names that rules use."""
    secrets: Collection[str]

    def load(self, name: str, path: Path, inner_name: str | None) -> Reference:
        with open_file(path) as file:
            head = file.read(1024)
        try:
            if head[8:12] == b"DUCK":
                return self._duckdb(path, inner_name, name)
            if inner_name:
                raise UsageError(f"{path} is not a DuckDB file or a contract; leave out #{inner_name}")
            if head.startswith(b"PAR1"):
                # DuckDB takes these characters for a pattern.
                exact = re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute()))
                return self._copy(f"FROM read_parquet({literal(exact)})")
            if head.startswith((b"\x1f\x8b", b"Obj\x01", b"SQLite")):
                raise UsageError(f"{path} is not CSV, JSON Lines, Parquet or DuckDB; unpack or export it")
            text = head.decode(detect_encoding(head), errors="replace").lstrip()
            if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r"\[?\s*\{", text):
                return self._json(path)
            return self._csv(find_table(path, self._likely_columns(name)))
        except duckdb.Error as error:
            raise UsageError(f"cannot read {path}: {reason(error)}") from None

    def _likely_columns(self, table: str) -> set[str]:
        """Returns the names that the table's header probably holds.

        A table's own name is likelier in its title, and `IN` is likelier India.
        """
        listing = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'"
        keywords = {word for (word,) in self.database.sql.execute(listing).fetchall()}
        unlikely = keywords | {table.lower(), *table.lower().split(".")}
        return {name for name in self.mentioned if name.lower() not in unlikely}

    def _copy(self, query: str) -> Reference:
        table = self.database.new_table()
        self.database.sql.execute(f"CREATE TABLE {table} AS {query}")
        return Reference(table)

    def _duckdb(self, path: Path, asked: str | None, name: str) -> Reference:
        sql = self.database.sql
        sql.execute(f"ATTACH {literal(path.absolute())} AS gateway_source (READ_ONLY, TYPE duckdb)")
        listing = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = ?"
        tables = sql.execute(listing, ["gateway_source"]).fetchall()
        names = {
            f"{schema}.{table}".lower().removeprefix("main."): (schema, table) for schema, table in tables
        }
        wanted = (asked or name).lower().removeprefix("main.")
        found = names.get(wanted) or (tables[0] if len(tables) == 1 and not asked else None)
        if found is None:
            hint = did_you_mean(wanted, names) or f"; it has {', '.join(sorted(names)) or 'none'}"
            raise UsageError(f"{path} has no table {quoted(wanted)} (name one as {path}#TABLE){hint}")
        reference = self._copy(f"FROM gateway_source.{'.'.join(map(identifier, found))}")
        sql.execute("DETACH gateway_source")
        return reference

    def _csv(self, table: Table) -> Reference:
        names = sql_names(self._name(cell, number) for number, cell in enumerate(table.header.cells, 1))
        readings = dict(zip(names, settle_columns(table, {}), strict=True))
        doubts = self._ambiguities(table, readings)
        digits = {name: Digits() for name, each in readings.items() if each.notation.type is CellType.NUMBER}

        def travelling(name: str, text: str) -> str | None:
            value = readings[name].value(text)
            return None if value is None else digits[name].text(value) if name in digits else str(value)

        rows = ({n: travelling(n, t) for n, t in zip(names, row.cells, strict=True)} for row in table.rows())
        staging = Staging(self.database, rows)
        columns = [
            StagedColumn(name, _number_type(digits[name]) if name in digits else _CELL_TYPES[r.notation.type])
            for name, r in readings.items()
        ]
        return Reference(staging.create_table(columns), doubts)

    def _name(self, header: str, number: int) -> str:
        """Names a column as the rules spell it, else in snake case."""
        snake = re.sub(r"\W+", "_", header).strip("_").lower() or f"column_{number}"
        spellings = sorted(name for name in self.mentioned if header and folded(name) == folded(header))
        return min(spellings, key=lambda name: name.lower() not in (header.lower(), snake), default=snake)

    def _ambiguities(self, table: Table, readings: dict[str, Reading]) -> dict[str, str]:
        """Describes the columns whose notation is unclear.

        Raises where a rule reads a column that is ambiguous.
        """
        doubts, secrets = {}, set(map(folded, self.secrets))
        for name, reading in readings.items():
            if cell := reading.ambiguous or reading.odd:
                shown = HIDDEN if folded(name) in secrets else quoted(cell.text)
                complaint = reading.complaint(table, name, shown)
                if reading.ambiguous and name in self.mentioned:
                    raise complaint
                doubts[name] = f"{complaint}. The column is read as text"
        return doubts

    def _json(self, path: Path) -> Reference:
        """Loads a JSON file.

        DuckDB finds the types, but would make doubles of decimals. Those travel as text.
        """
        digits: dict[str, Digits] = defaultdict(Digits)
        others: set[str] = set()
        for record in self._json_records(path):
            for name, value in record.items():
                if type(value) in (int, Decimal):
                    digits[name].text(value)
                elif value is not None:
                    others.add(name)
        if not digits and not others:
            raise UsageError("the file holds no records, so its columns are unknown", Place(path))
        numbers = {name: _number_type(each) for name, each in digits.items() if name not in others}
        clean = self.database.folder / "reference.jsonl"
        with clean.open("w", encoding="ascii") as file:
            for record in self._json_records(path):
                exact = {
                    name: digits[name].text(record[name]) for name in numbers if record.get(name) is not None
                }
                file.write(to_json(record | exact) + "\n")
        casts = ", ".join(f"{identifier(n)}::{type} AS {identifier(n)}" for n, type in numbers.items())
        options = (
            "format = 'newline_delimited', records = true, sample_size = -1, map_inference_threshold = -1"
        )
        columns = f"* REPLACE ({casts})" if casts else "*"
        reference = self._copy(f"SELECT {columns} FROM read_json({literal(clean)}, {options})")
        clean.unlink()
        return reference

    def _json_records(self, path: Path) -> Iterator[dict[str, Any]]:
        limits = self.validator.limits
        with open_file(path) as file:
            for entry in read_entries(file, path, self.validator, FileKind.JSON):
                try:
                    record = parse_json(entry.payload, limits=limits)
                    if not isinstance(record, dict):
                        raise MalformedError("a row must be a JSON object")
                    yield {n: bounded(v, limits) if type(v) is Decimal else v for n, v in record.items()}
                except (MalformedError, LimitError) as fault:
                    raise UsageError(str(fault), Place(path, entry.line or 1)) from None


def _number_type(digits: Digits) -> str:
    return digits.decimal_type() if digits.scale else digits.integer_type()
