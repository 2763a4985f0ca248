"""Checks keys across all partitions, and relationships: what a gateway that sees one partition
cannot check.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import duckdb

from gateway.audit.database import Database
from gateway.audit.results import CheckType, Result, Sample, Status
from gateway.audit.sampling import mask, sample_of
from gateway.audit.sql_rules import explain
from gateway.audit.sql_text import identifier
from gateway.audit.sql_types import named_members
from gateway.audit.streams import NUMBER, PART, TIMESTAMP, StreamTable
from gateway.contract.model import Relationship, UniqueKey
from gateway.contract.terms import Rule
from gateway.durations import milliseconds
from gateway.errors import UsageError
from gateway.formats.shapes import Kind
from gateway.samples.columns import Column
from gateway.wording import counted, quoted


@dataclass(frozen=True)
class Integrity:
    database: Database
    own: StreamTable
    shown: int

    def key(self, key: UniqueKey) -> Result:
        """Checks that a key is unique.

        A key may come again after `uniqueWithin`. Files have no timestamps, so there it never may.
        """
        names = ", ".join(_aliases(key.fields))
        window = milliseconds(self.own.stream.unique_within)
        try:
            # Grouping first leaves the costly sort with only the keys that repeat.
            query = f"""
                WITH keyed AS NOT MATERIALIZED ({self._values(key.fields)}),
                repeated AS (SELECT {names} FROM keyed GROUP BY ALL HAVING count(*) > 1)
                SELECT {names}, {PART}, {NUMBER},
                    lag({PART}) OVER earlier AS first_part, lag({NUMBER}) OVER earlier
                FROM keyed SEMI JOIN repeated USING ({names})
                WINDOW earlier AS (PARTITION BY {names} ORDER BY {TIMESTAMP}, {PART}, {NUMBER})
                QUALIFY first_part IS NOT NULL
                    AND coalesce({TIMESTAMP} - lag({TIMESTAMP}) OVER earlier, 0) <= {window}
                ORDER BY {PART}, {NUMBER}
            """
            sample = self._sample(query, key.fields, ("record", "repeats"))
        except (UsageError, duckdb.Error) as error:
            return self._error(key, CheckType.KEY, error, [self.own])
        message = f"{counted(sample.total, 'record repeats', 'records repeat')} a key"
        return Result.of_offenders(key, CheckType.KEY, sample, message)

    def relationship(self, rule: Relationship, tables: Collection[str], target: StreamTable | None) -> Result:
        """Checks that each value is among those of the other side.

        `target` is given where the other side is a stream too.
        """
        names = _aliases(rule.fields)
        try:
            if rule.target.lower() not in tables:
                raise UsageError(f"it refers to {rule.target}; add that with --table {rule.target}=SOURCE")
            theirs = ", ".join(
                f"{_select(target.root, path, elements=True)[0] if target else _dotted(path)} AS {name}"
                for path, name in zip(rule.target_fields, names, strict=True)
            )
            own = self._values(rule.fields, elements=True)
            sides = (own, f"SELECT {theirs} FROM {identifier(rule.target)}")
            own_types, their_types = (self.database.sql.sql(side).types[: len(names)] for side in sides)
            matches = map(_match, names, map(str, own_types), map(str, their_types))
            query = f"""
                SELECT {", ".join(names)}, {PART}, {NUMBER} FROM ({sides[0]}) AS own
                ANTI JOIN ({sides[1]}) AS theirs ON {" AND ".join(matches)}
                ORDER BY {PART}, {NUMBER}
            """
            sample = self._sample(query, rule.fields, ("record",))
        except (UsageError, duckdb.Error) as error:
            return self._error(rule, CheckType.RELATIONSHIP, error, [self.own, target or self.own])
        other = f"{rule.target} ({', '.join(rule.target_fields)})"
        message = f"{counted(sample.total, 'value has', 'values have')} no match in {other}"
        return Result.of_offenders(rule, CheckType.RELATIONSHIP, sample, message)

    def _values(self, paths: Sequence[str], *, elements: bool = False) -> str:
        """Returns the query for these fields and their origin, without rows in which one is null."""
        names = _aliases(paths)
        values = ", ".join(
            f"{_select(self.own.root, p, elements=elements)[0]} AS {n}"
            for p, n in zip(paths, names, strict=True)
        )
        whole = " AND ".join(f"{name} IS NOT NULL" for name in names)
        return f"FROM (SELECT {values}, {PART}, {NUMBER}, {TIMESTAMP} FROM {self.own.table}) WHERE {whole}"

    def _sample(self, query: str, paths: Sequence[str], positions: Sequence[str]) -> Sample:
        """Collects the offending rows of a query.

        The query gives the fields, then a part and a number for each of `positions`.
        """
        found, width = sample_of(self.database.sql.sql(query), self.shown), len(paths)
        rows = tuple(
            (*row[:width], *map(self.own.source.position, row[width::2], row[width + 1 :: 2]))
            for row in found.rows
        )
        secret = [_select(self.own.root, path)[1].secret for path in paths]
        return mask(
            replace(found, columns=(*paths, *positions), rows=rows), secret + [False] * len(positions)
        )

    def _error(self, rule: Rule, type: CheckType, error: Exception, read: Sequence[StreamTable]) -> Result:
        may_quote = not any(table.secrets for table in read)
        message = explain(error, may_quote=may_quote) if isinstance(error, duckdb.Error) else str(error)
        return Result(rule, type, Status.ERROR, message)


def _aliases(paths: Sequence[str]) -> list[str]:
    return [identifier(f"gateway value {number}") for number in range(len(paths))]


def _match(name: str, own_type: str, their_type: str) -> str:
    """Returns the SQL that compares a field with the other side's.

    Left to itself DuckDB casts text to the other side's type: "007" matches 7, and "guest" is an error.
    """
    own, theirs = f"own.{name}", f"theirs.{name}"
    if own_type == "VARCHAR" and their_type.endswith(("INT", "INTEGER")):
        return f"{own} = {theirs}::VARCHAR"
    if own_type == "VARCHAR" != their_type:
        return f"{_read_as(own, their_type)} = {theirs}"
    if their_type == "VARCHAR" != own_type:
        return f"{own} = {_read_as(theirs, own_type)}"
    return f"{own} = {theirs}"


def _read_as(text: str, type: str) -> str:
    """Returns the SQL that reads text as this type, or gives NULL where the text is no such value.

    A cast alone would round 1.5 to 2.
    """
    cast = f"TRY_CAST({text} AS {type})"
    if type.endswith(("INT", "INTEGER")) or type.startswith("DECIMAL"):
        return f"CASE WHEN {cast}::VARCHAR::DOUBLE = TRY_CAST({text} AS DOUBLE) THEN {cast} END"
    return cast


def _dotted(path: str) -> str:
    return ".".join(map(identifier, path.split(".")))


def _select(root: Column, path: str, *, elements: bool = False) -> tuple[str, Column]:
    """Returns the SQL for a field, and its column. One inside an array or map gives a row for each element.

    With `elements`, so does one that is itself an array or map.
    """
    sql, column, listed, rest = "", root, False, path
    while rest or (elements and column.items):
        if column.items:
            values = "map_values({})" if column.kind is Kind.MAP else "{}"
            inner = f"flatten(list_transform({sql}, lambda x: {values.format('x')}))"
            sql, column, listed = inner if listed else values.format(sql), column.items, True
            continue
        members = (each for each in named_members(column) if f"{rest}.".startswith(f"{each[1].name}."))
        name, member = max(members, key=lambda each: len(each[0]), default=("", None))
        if member is None:
            raise UsageError(f"there is no field {quoted(path)}")
        step = identifier(name)
        sql = f"list_transform({sql}, lambda x: x.{step})" if listed else f"({sql}).{step}" if sql else step
        column, rest = member, rest[len(member.name) + 1 :]
    return f"unnest({sql})" if listed else sql, column
