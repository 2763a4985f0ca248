"""The values of a batch's fields, as rules read them, and the checks on single fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gateway.binding.fields import BoundField
from gateway.formats.shapes import Kind
from gateway.validation.columns.buffer import Ints, Mask, without
from gateway.validation.columns.layout import Layout, Target, UnsupportedError
from gateway.validation.columns.numbers import COMPARISONS, INT64_MAX, Exact, beyond
from gateway.validation.columns.store import ColumnStore
from gateway.validation.columns.texts import Spans, Symbols, Texts
from gateway.validation.conditions import (
    Among,
    Between,
    Bound,
    Condition,
    Digits,
    Multiple,
    Pattern,
    Predicate,
    Size,
)
from gateway.validation.plan import FieldCheck


@dataclass(frozen=True)
class Container:
    """A column of records, arrays or maps. What they hold is in the columns of their parts."""

    target: Target

    def take(self, rows: Ints) -> Container:
        return self


class Vector(NamedTuple):
    """A value for each row of a table, or one for them all."""

    values: Any
    """An `Exact`, `Texts` or `Container`, or an array of doubles or booleans."""
    null: Mask = np.False_
    unsure: Mask = np.False_
    """Where the validator may come to another value, or to an error."""

    def take(self, rows: Ints) -> Vector:
        return Vector(
            *(part if np.ndim(part) == 0 and hasattr(part, "dtype") else part.take(rows) for part in self)
        )


class Fields:
    """The columns of one batch, by bound field. It raises UnsupportedError for one that is no column."""

    def __init__(self, layout: Layout, store: ColumnStore, timestamps: Ints) -> None:
        self.store = store
        self.timestamps = timestamps
        self._targets = layout.targets
        self._vectors: dict[BoundField, Vector] = {}

    def target(self, bound: BoundField) -> Target:
        if bound not in self._targets or not bound.needed:
            raise UnsupportedError
        return self._targets[bound]

    def vector(self, bound: BoundField) -> Vector:
        """Gives the bound field's value for each row of its own table."""
        if bound not in self._vectors:
            self._vectors[bound] = self._read(self.target(bound))
        return self._vectors[bound]

    def spread(self, vector: Vector, source: Target | None, table: Target | None) -> Vector:
        """Repeats a value of each row of `source` for all that it holds of the rows of `table`."""
        if table is source:
            return vector
        if table is None:
            raise UnsupportedError
        return self.spread(vector, source, table.table).take(self.store.table(table).parents)

    def records(self, table: Target | None) -> Ints:
        return self.store.table(table).records

    def sizes(self, values: Any) -> Ints:
        """Gives the number of characters, bytes, items or entries in each value."""
        if isinstance(values, Texts):
            return values.sizes()
        if not isinstance(values, Container) or not values.target.written.items:
            raise UnsupportedError
        parents = self.store.table(values.target).parents
        return np.bincount(parents, minlength=len(self.records(values.target.table)))

    def failing(self, check: FieldCheck) -> Mask:
        """Tells for each row of the field's table whether the value there fails the check."""
        bound = check.path[-1]
        vector = self.vector(bound)
        fails = (
            ~self._holds(check.condition, vector.values, bound.scale or 0) if check.condition else np.False_
        )
        return vector.null | fails if check.refuses_null else without(fails, vector.null)

    def ask_about_repeated_keys(self, target: Target) -> None:
        """Asks about the maps that may have a key twice, since only its last entry counts."""
        assert target.keys
        keys, table = self.store.column(target.keys), self.store.table(target)
        marks = keys.values.astype(np.int64)
        if target.keys.written.kind is Kind.STRING:
            tails = np.maximum(keys.lengths - 8, 0)
            first, last = (
                self.store.buffer.rows_at(keys.values + n, keys.lengths - n, 1) for n in (0, tails)
            )
            marks = (first * np.uint64(31) + last).ravel().view(np.int64) + keys.lengths
        order = np.lexsort((marks, table.parents))
        repeats = (np.diff(marks[order]) == 0) & (np.diff(table.parents[order]) == 0)
        self.store.ask(table.records[order[1:]], repeats)

    def _read(self, target: Target) -> Vector:
        column, written = self.store.column(target), target.written
        values: Any
        match Kind.INTEGER if target.unit > 1 else written.kind:
            case Kind.STRING | Kind.BYTES:
                values = Spans(self.store, column.values, column.lengths, written.kind is Kind.STRING)
            case Kind.ENUM:
                values = Symbols.of(written.symbols, column.values)
            case Kind.BOOLEAN | Kind.FLOAT:
                values = column.values.astype(
                    bool if written.kind is Kind.BOOLEAN else np.float64, copy=False
                )
            case Kind.RECORD | Kind.ARRAY | Kind.MAP:
                values = Container(target)
            case Kind.ANY | Kind.UNION | Kind.NULL:
                raise UnsupportedError
            case _:
                values = Exact(column.values, written.scale or 0)
        return Vector(values, column.null)

    def _holds(self, condition: Condition, values: Any, held_scale: int) -> Mask:
        match condition, values:
            case Among(of_any_type=False), _:
                return among(values, condition.members, held_scale) == condition.allowed
            case Bound(), _:
                return compare(values, condition.operator, condition.limit, held_scale)
            case Between(or_not_finite=False), _:
                low, high = condition.low, condition.high
                return compare(values, ">=", low, held_scale) & compare(values, "<=", high, held_scale)
            case Size(), _:
                return Exact(self.sizes(values)).compare(condition.operator, condition.count)
            case Multiple(), Exact() if values.scale == held_scale and condition.step <= INT64_MAX:
                return values.units % condition.step == 0
            case Digits(), Exact() if values.scale <= condition.scale <= condition.precision:
                digits = condition.precision - condition.scale + values.scale
                return ~beyond(values.units, 10**digits - 1) if digits < 19 else np.True_
            case Pattern(), Spans() | Symbols():
                return values.matches(condition.text)
            case Predicate(), Spans() | Symbols():
                return values.test(condition.holds)
        raise UnsupportedError


def compare(values: Any, comparison: str, limit: Any, held_scale: int = 0) -> Mask:
    """Compares numbers with a constant, as Python would."""
    if isinstance(values, Exact):
        return values.compare(comparison, limit, held_scale)
    if is_doubles(values) and (type(limit) is float or (type(limit) is int and abs(limit) <= 2**53)):
        return COMPARISONS[comparison](values, float(limit))
    raise UnsupportedError


def among(values: Any, members: Any, held_scale: int = 0) -> Mask:
    """Tells which values equal one of some constants of their own type."""
    if isinstance(values, Texts):
        return values.among(members)
    if isinstance(values, Exact):
        return values.among(members, held_scale)
    if isinstance(values, Container) or any(
        type(each) is not (float if is_doubles(values) else bool) for each in members
    ):
        raise UnsupportedError
    return np.isin(values, list(members))


def is_doubles(values: Any) -> bool:
    return isinstance(values, np.ndarray | np.generic) and values.dtype == np.float64
