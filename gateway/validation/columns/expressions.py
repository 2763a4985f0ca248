"""Evaluates CEL for all the rows of a table together.

Nothing here raises CEL's errors. A row in which the validator might is marked unsure, and stays so unless
`&&`, `||` or `?:` is decided without it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gateway.cel.model import DECIMALS, INTEGERS
from gateway.cel.runtime import Sort, to_double
from gateway.cel.terms import Term
from gateway.formats.shapes import MILLISECOND, Kind
from gateway.validation.columns.buffer import Mask
from gateway.validation.columns.fields import Container, Fields, Vector, among, compare, is_doubles
from gateway.validation.columns.layout import Target, UnsupportedError
from gateway.validation.columns.numbers import COMPARISONS, INT64_MAX, Exact, aligned, arithmetic, beyond
from gateway.validation.columns.texts import Texts
from gateway.values.exact import to_float32

_TIMES = frozenset({Sort.TIMESTAMP, Sort.DURATION})
_EXACT_SORTS = INTEGERS | DECIMALS | _TIMES
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_OF_DOUBLES = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


class _List(NamedTuple):
    """The elements of a list in each row, as rows of a table of items."""

    table: Target
    elements: Vector | None
    """None for the items themselves."""
    kept: Mask
    unsure: Mask
    """For each row that holds a list."""


@dataclass(frozen=True)
class Evaluator:
    """An evaluator for one table. It raises UnsupportedError by types alone, never by the records."""

    fields: Fields
    table: Target | None = None
    variables: Mapping[str, tuple[Vector, Target]] = field(default_factory=dict)

    def is_surely_true(self, term: Term) -> Mask:
        condition = self._present(term)
        return condition.values & ~condition.unsure

    def value(self, term: Term) -> Vector:
        operator, operands = term.operator, term.operands
        if term.sort is Sort.DYN:
            raise UnsupportedError
        match operator, len(operands):
            case "constant", _:
                return _constant(term)
            case "field" | "member", _:
                # A member's own column says where it is null. Its parent need only be a record that is read.
                if operands and not isinstance(parent := self.value(operands[0]).values, Container):
                    raise UnsupportedError
                target = self.fields.target(term.value)
                if operands and target.parent is not parent.target:
                    raise UnsupportedError
                return self.fields.spread(self.fields.vector(term.value), target.table, self.table)
            case "variable", _:
                return self.fields.spread(*self.variables[term.value], self.table)
            case "kafka", _ if term.value == "kafka.timestamp":
                timestamps = self.fields.timestamps
                nanos = Vector(
                    Exact(timestamps * MILLISECOND), unsure=beyond(timestamps, INT64_MAX // MILLISECOND)
                )
                return self.fields.spread(nanos, None, self.table)
            case "&&" | "||", _:
                return self._connect(operator == "||", [self._present(each) for each in operands])
            case "!", 1:
                return (operand := self._present(operands[0]))._replace(values=~operand.values)
            case "?:", _:
                return self._choose(term)
            case "==" | "!=" | "<" | "<=" | ">" | ">=", 2:
                return self._compare(operator, *operands)
            case "-", 1:
                return self._negate(term)
            case "+" | "-" | "*" | "/" | "%", 2:
                return self._calculate(term)
            case "in", 2:
                return self._is_in(*operands)
            case "has", 1:
                return self._has(operands[0])
            case "size" | ".size", 1:
                return self._size(operands[0])
            case ".all" | ".exists" | ".exists_one", _:
                return self._quantify(term)
            case ".sum", 1:
                return self._sum(term)
            case ".startsWith" | ".endsWith" | ".contains" | ".matches" | "matches", 2:
                return self._test_text(operator, *operands)
        raise UnsupportedError

    def _present(self, term: Term) -> Vector:
        """Gives an operand for which null is an error."""
        vector = self.value(term)
        if vector.values is None:
            raise UnsupportedError
        return Vector(vector.values, unsure=vector.unsure | vector.null)

    @staticmethod
    def _connect(decider: bool, operands: list[Vector]) -> Vector:
        decided = reduce(np.logical_or, ((each.values == decider) & ~each.unsure for each in operands))
        unsure = reduce(np.logical_or, (each.unsure for each in operands))
        return Vector(decided == decider, unsure=unsure & ~decided)

    def _choose(self, term: Term) -> Vector:
        test = self._present(term.operands[0])
        if term.sort is Sort.DOUBLE:
            chosen, other = (self._double(each) for each in term.operands[1:])
        else:
            chosen, other = (self.value(each) for each in term.operands[1:])
        null = np.where(test.values, chosen.null, other.null)
        unsure = test.unsure | np.where(test.values, chosen.unsure, other.unsure)
        one, two = (other.values if chosen.values is None else chosen.values), other.values
        two = one if two is None else two
        if isinstance(one, Exact) and isinstance(two, Exact):
            first, second, scale, wrapped = aligned(one, two)
            return Vector(Exact(np.where(test.values, first, second), scale), null, unsure | wrapped)
        if term.sort not in (Sort.BOOL, Sort.DOUBLE):
            raise UnsupportedError
        return Vector(np.where(test.values, one, two), null, unsure)

    def _compare(self, comparison: str, left: Term, right: Term) -> Vector:
        if left.operator == "constant":
            comparison, left, right = _MIRRORED[comparison], right, left
        one, is_equality = self.value(left), comparison in ("==", "!=")
        if right.sort is Sort.NULL and is_equality:
            return Vector(one.null ^ (comparison == "!="), unsure=one.unsure)
        other = Vector(None) if right.operator == "constant" else self.value(right)
        holds, wrapped = self._relate(
            "==" if is_equality else comparison, left, one.values, right, other.values
        )
        unsure, either_null = one.unsure | other.unsure, one.null | other.null
        if not is_equality:
            return Vector(holds, unsure=unsure | wrapped | either_null)
        equal = (holds & ~either_null) | (one.null & other.null)
        return Vector(equal ^ (comparison == "!="), unsure=unsure | wrapped)

    @staticmethod
    def _relate(comparison: str, left: Term, one: Any, right: Term, other: Any) -> tuple[Mask, Mask]:
        sorts = {left.sort, right.sort}
        are_exact = sorts <= INTEGERS | DECIMALS or (len(sorts) == 1 and sorts <= _TIMES)
        if right.operator == "constant" and (are_exact or left.sort is Sort.DOUBLE):
            return compare(one, comparison, _beside(left, right.sort, right.value)), np.False_
        if are_exact:
            first, second, _, wrapped = aligned(one, other)
            return COMPARISONS[comparison](first, second), wrapped
        if sorts == {Sort.DOUBLE} or (sorts == {Sort.BOOL} and comparison == "=="):
            return COMPARISONS[comparison](one, right.value if other is None else other), np.False_
        if len(sorts) == 1 and isinstance(one, Texts) and comparison == "==":
            return (
                one.among({right.value}) if right.operator == "constant" else one.equals(other)
            ), np.False_
        raise UnsupportedError

    def _negate(self, term: Term) -> Vector:
        operand = self._present(term.operands[0])
        if is_doubles(operand.values):
            return operand._replace(values=-operand.values)
        if not isinstance(operand.values, Exact):
            raise UnsupportedError
        negated, wrapped = arithmetic("-", Exact.constant(0), operand.values)
        return Vector(negated, unsure=operand.unsure | wrapped)

    def _calculate(self, term: Term) -> Vector:
        symbol = term.operator
        if term.sort is Sort.DOUBLE and symbol in _OF_DOUBLES:
            left, right = map(self._double, term.operands)
            unsure = left.unsure | left.null | right.unsure | right.null
            return Vector(
                _OF_DOUBLES[symbol](left.values, right.values),
                unsure=unsure | ((right.values == 0) & (symbol == "/")),
            )
        left, right = map(self._present, term.operands)
        if term.sort not in (INTEGERS if symbol in "/%" else _EXACT_SORTS):
            raise UnsupportedError
        result, wrapped = arithmetic(symbol, left.values, right.values)
        negative = result.units < 0 if term.sort is Sort.UINT else np.False_
        return Vector(result, unsure=left.unsure | right.unsure | wrapped | negative)

    def _double(self, term: Term) -> Vector:
        if term.operator == "constant" and term.sort in INTEGERS | DECIMALS:
            return Vector(np.float64(to_double(term.value)))
        if term.sort not in (Sort.DOUBLE, Sort.NULL):
            raise UnsupportedError
        return self.value(term)

    def _is_in(self, wanted: Term, listed: Term) -> Vector:
        if listed.operator != "constant" or listed.sort is not Sort.LIST:
            raise UnsupportedError
        types = (
            {str}
            if wanted.sort is Sort.STRING
            else {int, Decimal}
            if wanted.sort in INTEGERS | DECIMALS
            else set()
        )
        if not types or not types.issuperset(map(type, listed.value)):
            raise UnsupportedError
        vector = self.value(wanted)
        return Vector(among(vector.values, frozenset(listed.value)) & ~vector.null, unsure=vector.unsure)

    def _has(self, term: Term) -> Vector:
        if term.operator not in ("field", "member"):
            raise UnsupportedError
        vector, member = self.value(term), self.fields.target(term.value).member
        if member is None or member.tracks_presence:
            return Vector(~vector.null)
        if isinstance(vector.values, Exact):
            return Vector(vector.values.units != 0)
        if member.shape.kind in (Kind.BOOLEAN, Kind.FLOAT):
            return Vector(vector.values != 0)
        if member.shape.kind is Kind.ENUM:
            unset = {symbol for symbol, number in member.shape.symbols.items() if number == 0}
            return Vector(~vector.values.among(unset) & ~vector.null)
        return Vector(self._size(term).values.units > 0)

    def _size(self, term: Term) -> Vector:
        if term.sort in (Sort.LIST, Sort.MAP):
            elements = self._list(term)
            return Vector(Exact(self._count(elements, np.True_)), unsure=elements.unsure)
        vector = self._present(term)
        if not isinstance(vector.values, Texts):
            raise UnsupportedError
        return vector._replace(values=Exact(vector.values.sizes()))

    def _test_text(self, method: str, text: Term, argument: Term) -> Vector:
        vector = self._present(text)
        if argument.operator != "constant" or not text.sort is argument.sort is Sort.STRING:
            raise UnsupportedError
        if method.endswith("matches"):
            return vector._replace(values=vector.values.matches(argument.value))
        if method == ".contains":
            return vector._replace(values=vector.values.test(lambda each: argument.value in each))
        return vector._replace(values=vector.values.has_affix(argument.value, at_end=method == ".endsWith"))

    def _list(self, term: Term) -> _List:
        if term.operator in (".map", ".filter"):
            receiver, *expressions = term.operands
            elements = self._list(receiver)
            inside = self._inside(elements, term.value)
            result = inside.value(expressions.pop()) if term.operator == ".map" else elements.elements
            for test in map(inside._present, expressions):
                unsure = elements.unsure | (self._count(elements, test.unsure) > 0)
                elements = elements._replace(kept=elements.kept & test.values, unsure=unsure)
            if term.operator == ".map" and result:
                elements = elements._replace(
                    unsure=elements.unsure | (self._count(elements, result.unsure) > 0)
                )
            return elements._replace(elements=result)
        vector = self._present(term)
        if not isinstance(vector.values, Container) or not (target := vector.values.target).written.items:
            raise UnsupportedError
        if target.table is not self.table:  # Each row would need its own copy of the list.
            raise UnsupportedError
        return _List(target, None, np.True_, vector.unsure)

    def _elements(self, elements: _List) -> Vector:
        if elements.elements is not None:
            return elements.elements
        bound = elements.table.bound
        if not (held := bound.keys if elements.table.written.keys else bound.items):
            raise UnsupportedError
        return self.fields.vector(held)

    def _inside(self, elements: _List, name: str) -> Evaluator:
        variables = {**self.variables, name: (self._elements(elements), elements.table)}
        return replace(self, table=elements.table, variables=variables)

    def _count(self, elements: _List, where: Mask) -> Any:
        """Counts, in each row's list, the elements that `where` marks."""
        parents = self.fields.store.table(elements.table).parents
        marked = np.broadcast_to(elements.kept & where, parents.shape)
        return np.bincount(parents[marked], minlength=len(self.fields.records(self.table)))

    def _quantify(self, term: Term) -> Vector:
        elements = self._list(term.operands[0])
        test = self._inside(elements, term.value)._present(term.operands[1])
        unsure = self._count(elements, test.unsure) > 0
        if term.operator == ".exists_one":
            return Vector(self._count(elements, test.values) == 1, unsure=elements.unsure | unsure)
        decider = term.operator == ".exists"
        decided = self._count(elements, (test.values == decider) & ~test.unsure) > 0
        return Vector(decided == decider, unsure=elements.unsure | (unsure & ~decided))

    def _sum(self, term: Term) -> Vector:
        elements = self._list(term.operands[0])
        items, parents = self._elements(elements), self.fields.store.table(elements.table).parents
        doubtful = items.null
        if isinstance(exact := items.values, Exact):
            # With no term this large, no sum of a record's own can wrap.
            doubtful = doubtful | beyond(exact.units, INT64_MAX // max(1, self.fields.store.steps))
        elif not is_doubles(exact):
            raise UnsupportedError
        numbers = exact.units if isinstance(exact, Exact) else exact
        kept = np.broadcast_to(elements.kept, parents.shape)
        totals = np.zeros(len(self.fields.records(self.table)), numbers.dtype)
        np.add.at(totals, parents[kept], np.broadcast_to(numbers, parents.shape)[kept])
        unsure = elements.unsure | (self._count(elements, doubtful) > 0)
        return Vector(Exact(totals, exact.scale) if isinstance(exact, Exact) else totals, unsure=unsure)


def _constant(term: Term) -> Vector:
    if term.sort in _EXACT_SORTS:
        return Vector(Exact.constant(term.value))
    if term.sort is Sort.NULL:
        return Vector(None, np.True_)
    if term.sort not in (Sort.BOOL, Sort.DOUBLE):
        raise UnsupportedError
    return Vector(np.bool_(term.value) if term.sort is Sort.BOOL else np.float64(term.value))


def _beside(column: Term, sort: Sort, constant: Any) -> Any:
    """Gives a constant as the validator has it when it is compared with this column."""
    if column.sort is not Sort.DOUBLE or sort not in DECIMALS:
        return constant
    is_single = column.single_precision and sort is Sort.LITERAL
    return to_float32(to_double(constant)) if is_single else to_double(constant)
