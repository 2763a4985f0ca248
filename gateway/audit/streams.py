"""Loads a stream into a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gateway.audit.database import Database
from gateway.audit.results import Sample
from gateway.audit.sources import Files, Topic
from gateway.audit.sql_text import identifier
from gateway.audit.sql_types import SqlTypes, named_members
from gateway.audit.staging import StagedColumn, Staging
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.limits import Limits
from gateway.samples.columns import Column
from gateway.samples.rows import Rows
from gateway.wire.writers import contract_schema

# Where a row came from. SQL rules do not see these, so that `SELECT DISTINCT *` means what it says.
_ORIGIN = ("gateway part", "gateway number", "gateway timestamp")
PART, NUMBER, TIMESTAMP = map(identifier, _ORIGIN)


@dataclass(frozen=True)
class StreamTable:
    stream: Stream
    source: Files | Topic
    root: Column
    table: str
    records: int
    unreadable: Sample

    @property
    def query(self) -> str:
        return f"SELECT * EXCLUDE ({PART}, {NUMBER}, {TIMESTAMP}) FROM {self.table}"

    @property
    def secrets(self) -> set[str]:
        return {name for name, column in named_members(self.root) if column.secret}


def load_stream(
    database: Database, stream: Stream, source: Files | Topic, limits: Limits, shown: int
) -> StreamTable:
    rows = Rows(stream, contract_schema(stream), limits)
    if not rows.root.members:
        raise UsageError(f"{stream.name} has no fields to make columns of; list its properties", stream.place)
    loader = _Loader(rows, source, shown)
    staging = Staging(database, loader.rows())
    columns = [
        StagedColumn(name, loader.types.of(column), loader.types.of(column, travelling=True))
        for name, column in named_members(rows.root)
    ]
    table = staging.create_table([*columns, *(StagedColumn(name, "BIGINT", "BIGINT") for name in _ORIGIN)])
    unreadable = Sample(("record", "cause"), tuple(loader.examples), loader.unreadable)
    return StreamTable(stream, source, rows.root, table, loader.records, unreadable)


class _Loader:
    def __init__(self, rows: Rows, source: Files | Topic, shown: int) -> None:
        self._rows = rows
        self._source = source
        self._shown = shown
        self.types = SqlTypes()
        self.records = self.unreadable = 0
        self.examples: list[tuple[str, str]] = []

    def rows(self) -> Iterator[dict[str, Any]]:
        misfits: list[Column] = []
        read = self._rows.reader(self._rows.root, lambda column, _: misfits.append(column), self.types.writer)
        known = {name for column in self._rows.root.members for name in column.wire_names}
        part_key, number_key, timestamp_key = _ORIGIN
        for part, number, timestamp, record, fault in self._source.records(self._rows):
            if isinstance(record, dict) and record and known.isdisjoint(record):
                record, fault = None, "it has none of the stream's fields"
            row = read(record)
            if fault or misfits:
                self._note(part, number, fault or _misfit(misfits[0]))
                misfits.clear()
            if row is not None:
                self.records += 1
                row[part_key], row[number_key], row[timestamp_key] = part, number, timestamp
                yield row

    def _note(self, part: int, number: int, cause: str) -> None:
        self.unreadable += 1
        if len(self.examples) < self._shown:
            self.examples.append((self._source.position(part, number), cause))


def _misfit(column: Column) -> str:
    if not column.path:
        return "it is not an object"
    return f"{column.path} is not a valid {column.kind}, and reads as NULL"
