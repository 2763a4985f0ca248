"""The SQL type of each column, and how its values travel to DuckDB: as JSON, with exact ones as text."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from gateway.audit.sql_text import identifier
from gateway.contract.checks import CheckKind
from gateway.contract.model import Encoding
from gateway.formats import times
from gateway.formats.json.writing import to_json
from gateway.formats.shapes import DAY, MICROSECOND, Kind
from gateway.samples.columns import Column
from gateway.values.coercion import Coerce, MismatchError

_WIDEST = 38
_INFINITE = 2**63 * MICROSECOND - DAY
_PLAIN_TYPES = {
    Kind.BOOLEAN: "BOOLEAN",
    Kind.FLOAT: "DOUBLE",
    Kind.STRING: "VARCHAR",
    Kind.ENUM: "VARCHAR",
    Kind.BYTES: "BLOB",
    Kind.TIMESTAMP: "TIMESTAMPTZ",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.DURATION: "INTERVAL",
    Kind.ANY: "JSON",
}


@dataclass
class Digits:
    """The room that a column's numbers need. JSON and CSV do not say, so it is measured."""

    whole: int = 1
    scale: int = 0

    def text(self, number: Decimal | int) -> str:
        text = str(number)
        if "E" in text:
            text = f"{number:f}"
        whole, _, fraction = text.partition(".")
        if len(whole) > self.whole:
            self.whole = max(self.whole, len(whole.lstrip("-")))
        if len(fraction) > self.scale:
            self.scale = len(fraction)
        return text

    def integer_type(self) -> str:
        return "BIGINT" if self.whole <= 18 else "HUGEINT" if self.whole <= _WIDEST else "DOUBLE"

    def decimal_type(self, precision: int | None = None, scale: int | None = None) -> str:
        """Returns a SQL type for these decimals: the declared one, where every value fits that."""
        if precision and self.scale <= (scale or 0) and self.whole <= precision - (scale or 0) <= _WIDEST:
            return f"DECIMAL({min(precision, _WIDEST)},{min(scale or 0, _WIDEST - self.whole)})"
        scale = max(self.scale, scale or 0)
        return f"DECIMAL({_WIDEST},{scale})" if self.whole + scale <= _WIDEST else "DOUBLE"


def sql_names(names: Iterable[str]) -> list[str]:
    """Makes names distinct for SQL. SQL ignores case, so the second of `id` and `ID` becomes `ID_`."""
    taken: dict[str, str] = {}
    for name in names:
        while not name or name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())


def named_members(column: Column) -> list[tuple[str, Column]]:
    return list(zip(sql_names(member.name for member in column.members), column.members, strict=True))


class SqlTypes:
    """Chooses each column's SQL type.

    Ask for a column's type only after all its values have gone through `writer`.
    """

    def __init__(self) -> None:
        self._digits: dict[Column, Digits] = {}

    def writer(self, column: Column) -> Coerce | None:
        if column.kind in (Kind.INTEGER, Kind.DECIMAL):
            return self._digits.setdefault(column, Digits()).text
        if column.kind is Kind.RECORD:
            names = [name for name, _ in named_members(column)]
            same = names == [member.name for member in column.members]
            return None if same else lambda record: dict(zip(names, record.values(), strict=True))
        declared = column.bound.declared
        if (
            column.kind in (Kind.TIMESTAMP, Kind.DATE)
            and declared
            and Encoding.DATABASE in declared.encodings
        ):
            return partial(_or_infinite, _WRITERS[column.kind])
        return _WRITERS.get(column.kind)

    def of(self, column: Column, *, travelling: bool = False) -> str:
        if column.kind is Kind.RECORD:
            members = (
                f"{identifier(name)} {self.of(member, travelling=travelling)}"
                for name, member in named_members(column)
            )
            return f"STRUCT({', '.join(members)})"
        if column.items:
            items = self.of(column.items, travelling=travelling)
            return f"{items}[]" if column.kind is Kind.ARRAY else f"MAP(VARCHAR, {items})"
        if travelling:
            return "VARCHAR"
        if column.kind is Kind.INTEGER:
            return self._digits[column].integer_type()
        if column.kind is Kind.DECIMAL:
            return self._digits[column].decimal_type(*_declared_digits(column))
        return _PLAIN_TYPES[column.kind]


def _declared_digits(column: Column) -> tuple[Any, ...]:
    for check in column.bound.declared.checks if column.bound.declared else ():
        if check.kind is CheckKind.DIGITS:
            return tuple(check.value)
    return column.bound.shape.precision, column.bound.shape.scale


def _in_calendar(nanos: int) -> int:
    if not times.EARLIEST <= nanos <= times.LATEST:
        raise MismatchError
    return nanos


def _or_infinite(write: Coerce, nanos: int) -> Any:
    """Writes a time, or an infinity where it is out of range.

    Debezium has PostgreSQL's infinities as the largest counts of microseconds, or more.
    """
    return write(nanos) if abs(nanos) < _INFINITE else "infinity" if nanos > 0 else "-infinity"


def _time_of_day(nanos: int) -> str:
    if not 0 <= nanos <= DAY:
        raise MismatchError
    return times.format_time(nanos - nanos % MICROSECOND)


def _interval(nanos: int) -> str:
    if abs(nanos // MICROSECOND) >= 2**63:
        raise MismatchError
    return f"{nanos // MICROSECOND} microseconds"


_WRITERS: dict[Kind, Coerce] = {
    Kind.FLOAT: repr,
    Kind.BYTES: lambda data: "".join(f"\\x{byte:02x}" for byte in data),
    Kind.TIMESTAMP: lambda nanos: times.to_datetime(nanos).isoformat(),
    Kind.DATE: lambda nanos: times.format_date(_in_calendar(nanos)),
    Kind.TIME: _time_of_day,
    Kind.DURATION: _interval,
    Kind.ANY: to_json,
}
