"""Stages rows on their way into DuckDB. They wait in files, since types are known only after the last row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from gateway.audit.database import Database
from gateway.audit.sql_text import identifier, literal

# One file is one transaction, which bounds the memory that loading takes.
_FILE_BYTES = 64 * 1024 * 1024
_LEAST_OBJECT_BYTES = 1024 * 1024


class StagedColumn(NamedTuple):
    name: str
    type: str
    travels_as: str = "VARCHAR"


class Staging:
    def __init__(self, database: Database, rows: Iterable[dict[str, Any]]) -> None:
        self._database = database
        self._files: list[Path] = []
        self._longest = _LEAST_OBJECT_BYTES
        lines = map(to_json, rows)
        while self._write_file(lines):
            pass

    def create_table(self, columns: Sequence[StagedColumn]) -> str:
        """Returns its name."""
        table, sql = self._database.new_table(), self._database.sql
        sql.execute(f"CREATE TABLE {table} ({', '.join(f'{identifier(c.name)} {c.type}' for c in columns)})")
        types = ", ".join(f"{literal(column.name)}: {literal(column.travels_as)}" for column in columns)
        options = f"format = 'newline_delimited', maximum_object_size = {2 * self._longest}"
        for path in self._files:
            sql.execute(
                f"INSERT INTO {table} FROM read_json({literal(path)}, columns = {{{types}}}, {options})"
            )
            path.unlink()
        return table

    def _write_file(self, lines: Iterable[bytes]) -> bool:
        """Writes one staging file, and tells whether it filled up."""
        self._files.append(self._database.folder / f"rows-{len(self._files)}.jsonl")
        size = 0
        with self._files[-1].open("wb") as file:
            for line in lines:
                size += (written := file.write(line + b"\n"))
                if written > self._longest:
                    self._longest = written
                if size > _FILE_BYTES:
                    return True
        return False
