"""A compiled piece of an expression, and its type."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from gateway.binding.declared_types import declared_kind
from gateway.binding.fields import BoundField
from gateway.cel.runtime import Sort
from gateway.formats.shapes import Kind, Shape

INTEGERS = frozenset({Sort.INT, Sort.UINT})
DECIMALS = frozenset({Sort.DECIMAL, Sort.LITERAL})
NUMBERS = INTEGERS | DECIMALS | {Sort.DOUBLE}
TEXTS = frozenset({Sort.STRING, Sort.BYTES})
CONTAINERS = frozenset({Sort.LIST, Sort.MAP, Sort.RECORD})
VARIABLE: Any = object()

_SORTS = {
    Kind.BOOLEAN: Sort.BOOL,
    Kind.INTEGER: Sort.INT,
    Kind.FLOAT: Sort.DOUBLE,
    Kind.DECIMAL: Sort.DECIMAL,
    Kind.STRING: Sort.STRING,
    Kind.ENUM: Sort.STRING,
    Kind.BYTES: Sort.BYTES,
    Kind.TIMESTAMP: Sort.TIMESTAMP,
    Kind.DATE: Sort.TIMESTAMP,
    Kind.TIME: Sort.DURATION,
    Kind.DURATION: Sort.DURATION,
    Kind.ARRAY: Sort.LIST,
    Kind.MAP: Sort.MAP,
    Kind.RECORD: Sort.RECORD,
}


@dataclass(frozen=True)
class Type:
    sort: Sort
    nullable: bool = False
    bound: BoundField | None = None
    """Where in the record its values come from. That field is asked for its parts only as they are used."""
    parameters: tuple[Type, ...] = ()
    """Without a bound field: a list's elements, or a map's keys and values."""

    @classmethod
    def of(cls, bound: BoundField) -> Type:
        sort = sort_of_shape(bound.shape)
        if sort in INTEGERS and declared_kind(bound.declared) is Kind.DECIMAL:
            sort = Sort.DECIMAL  # Half of a `number` must not depend on how a writer stores it.
        if sort is Sort.RECORD and not (bound.member_names() or bound.shape.members):
            sort = Sort.DYN
        if sort is Sort.DYN:
            bound.read_whole()
        if {option.kind for option in bound.shape.options} == {Kind.RECORD}:
            sort = Sort.RECORD
        return cls(sort, bound.nullable or bound.shape.kind is Kind.NULL, bound)

    @property
    def items(self) -> Type:
        """Gives a list's elements or a map's values."""
        return Type.of(self.bound.element()) if self.bound else self.parameters[-1]

    @property
    def keys(self) -> Type:
        return Type.of(self.bound.key()) if self.bound else self.parameters[0]

    @property
    def single_precision(self) -> bool:
        return self.sort is Sort.DOUBLE and self.bound is not None and self.bound.shape.bits == 32

    def or_null(self, nullable: bool = True) -> Type:
        return replace(self, nullable=nullable)

    def __str__(self) -> str:
        return {Sort.LITERAL: "double", Sort.NULL: "null"}.get(self.sort, self.sort.value)


BOOL, INT, UINT, DOUBLE = Type(Sort.BOOL), Type(Sort.INT), Type(Sort.UINT), Type(Sort.DOUBLE)
DECIMAL, STRING, BYTES = Type(Sort.DECIMAL), Type(Sort.STRING), Type(Sort.BYTES)
TIMESTAMP, DURATION = Type(Sort.TIMESTAMP), Type(Sort.DURATION)
DYN = Type(Sort.DYN, nullable=True)


def list_of(items: Type) -> Type:
    return Type(Sort.LIST, parameters=(items,))


def map_of(keys: Type, items: Type) -> Type:
    return Type(Sort.MAP, parameters=(keys, items))


def plain(sort: Sort) -> Type:
    """Gives the type of which nothing but its sort is known."""
    parameters = {Sort.LIST: (DYN,), Sort.MAP: (DYN, DYN)}.get(sort, ())
    return Type(sort, sort in (Sort.NULL, Sort.DYN), parameters=parameters)


def sort_of_shape(shape: Shape) -> Sort:
    return Sort.UINT if shape.kind is Kind.INTEGER and not shape.signed else _SORTS.get(shape.kind, Sort.DYN)


Path = tuple[object, ...]
"""A Python variable, then the members and keys that lead from it to a value."""


@dataclass(frozen=True)
class Read:
    """A value of the record that an expression names."""

    label: str
    path: Path
    source: str
    """Python that cannot fail: it gives None where there is no such value."""
    kind: Kind = Kind.ANY
    scale: int | None = None
    secret: bool = False
    optional: tuple[tuple[Path, str], ...] = ()
    """The path and label of each step on the way to it that the contract allows to be null."""
    nullable: bool = True

    @property
    def prefixes(self) -> frozenset[Path]:
        return frozenset(self.path[: length + 1] for length in range(len(self.path)))


@dataclass(frozen=True)
class Value:
    source: str
    """A Python expression that needs no brackets around it."""
    type: Type
    fallible: bool = False
    """Whether it can raise an EvaluationError."""
    constant: Any = VARIABLE
    scale: int | None = None
    """Set where a decimal is held as an int that counts units of 10**-scale."""
    read: Read | None = None
    if_true: frozenset[Path] = frozenset()
    """A condition is false wherever one of these is null."""
    if_false: frozenset[Path] = frozenset()
    """A condition is true wherever one of these is null."""

    @property
    def sort(self) -> Sort:
        return self.type.sort

    @property
    def is_constant(self) -> bool:
        return self.constant is not VARIABLE
