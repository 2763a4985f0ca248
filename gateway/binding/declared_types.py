"""Decides which of a schema's types satisfy a contract's `logicalType`, and what rules then see."""

from __future__ import annotations

import re
from dataclasses import replace

from gateway.contract.model import Field, LogicalType
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.shapes import (
    ANY,
    CONTAINERS,
    DAY,
    DYNAMIC,
    MICROSECOND,
    MILLISECOND,
    NANOSECOND,
    NUMERIC,
    SECOND,
    TEMPORAL,
    Kind,
    Shape,
    Stated,
)

# The first kind is what rules see where the schema has another of them, or does not say.
_KINDS = {
    LogicalType.STRING: (Kind.STRING, Kind.ENUM, Kind.BYTES),
    LogicalType.INTEGER: (Kind.INTEGER,),
    LogicalType.NUMBER: (Kind.DECIMAL, Kind.INTEGER, Kind.FLOAT),
    LogicalType.BOOLEAN: (Kind.BOOLEAN,),
    LogicalType.DATE: (Kind.DATE,),
    LogicalType.TIME: (Kind.TIME,),
    LogicalType.TIMESTAMP: (Kind.TIMESTAMP,),
    LogicalType.OBJECT: (Kind.RECORD, Kind.MAP),
    LogicalType.ARRAY: (Kind.ARRAY,),
    LogicalType.MAP: (Kind.MAP,),
}
_SQL_DECIMAL = re.compile(
    r"\s*(?:big)?(?:decimal|numeric|money)(?:\s*\(\s*\d{1,4}\s*,\s*(\d{1,3})\s*\))?", re.IGNORECASE | re.ASCII
).match
_SQL_JSON = re.compile(r"\s*jsonb?\s*", re.IGNORECASE).fullmatch
_DECLARED_AS = {
    Kind.DECIMAL: NUMERIC,
    Kind.ANY: CONTAINERS,
    Kind.TIMESTAMP: {Kind.TIMESTAMP, Kind.DATE},
    Kind.TIME: {Kind.TIME, Kind.DATE},
}
_UNIT_WORDS = (
    (re.compile(r"nano|\bns\b|\(9\)"), NANOSECOND),
    (re.compile(r"micro|\bus\b|\(6\)"), MICROSECOND),
    (re.compile(r"milli|\bms\b|\(3\)"), MILLISECOND),
    (re.compile(r"second|\bs\b|\(0\)"), SECOND),
)


def declared_kind(field: Field | None) -> Kind | None:
    if field is None:
        return None
    if field.type is None:
        return Kind.RECORD if field.fields else None
    return _KINDS[field.type][0]


def may_be_text(field: Field | None) -> bool:
    """Tells whether it is a SQL DECIMAL, which often travels as a string so that no parser rounds it."""
    return bool(field and _SQL_DECIMAL(field.physical_type or ""))


def physical_scale(field: Field | None) -> int | None:
    """Gives the 2 of a `physicalType` of DECIMAL(10,2)."""
    match = _SQL_DECIMAL(field.physical_type or "") if field else None
    return int(match[1]) if match and match[1] else None


def stated_for(field: Field | None, shape: Shape | None) -> Stated | None:
    """Gives the type that a value is read as, where it is stored as another.

    A contract that declares the stored type, such as `string` for JSON in a string, gets that one.
    """
    kind, stated = declared_kind(field), shape.stated if shape else None
    if field and kind in CONTAINERS and _SQL_JSON(field.physical_type or ""):
        return JSON_TEXT if shape is None or shape.kind in DYNAMIC | {Kind.STRING} else stated
    if stated is None or stated.kind is Kind.STRING:
        return None
    return stated if kind is None or kind in _DECLARED_AS.get(stated.kind, (stated.kind,)) else None


def satisfies(field: Field | None, shape: Shape) -> bool:
    """Tells whether values of `shape` can have the field's type.

    Some conversions still fail for some values.
    """
    kind = declared_kind(field)
    if shape.kind is Kind.UNION:
        return any(satisfies(field, option) for option in shape.options)
    if field is None or kind is None or shape.kind in (Kind.ANY, Kind.NULL):
        return True
    if stated_for(field, shape):
        return True
    if kind in NUMERIC and shape.kind is Kind.STRING:
        return may_be_text(field)
    return shape.kind in _KINDS[field.type or LogicalType.OBJECT] or converts(shape, kind)


def converts(shape: Shape, kind: Kind) -> bool:
    """Tells whether a value can be read as another kind: a time from a count or text, a count from a time."""
    if kind in TEMPORAL:
        # ODCS 3.0 has only `date`, for timestamps and times as well.
        other_time = kind is Kind.DATE and shape.kind in (Kind.TIMESTAMP, Kind.TIME)
        return other_time or shape.kind in NUMERIC | {Kind.STRING}
    if kind is Kind.STRING:
        return shape.kind in TEMPORAL and shape.unit is None
    if kind is Kind.MAP:
        return shape.open
    if kind in NUMERIC and shape.kind in TEMPORAL:
        return shape.unit is not None
    if kind is Kind.INTEGER:
        return shape.kind is Kind.DECIMAL and not shape.scale
    return kind is Kind.DECIMAL and shape.kind in NUMERIC


def shape_for_rules(field: Field | None, shape: Shape | None, expected: Shape | None = None) -> Shape:
    """Gives the schema's own type where it is the declared one, else the declared type.

    `expected` is the type in the contract's schema file, where `shape` is a writer's.
    """
    if stated := stated_for(field, shape):
        read = Shape(stated.kind, stated.name, nullable=True, local=stated.local)
        return replace(_as_declared(field, read), stated=stated)
    if shape and expected and _reads_as(shape, expected) and satisfies(field, expected):
        return shape_for_rules(field, expected).or_null()
    return _as_declared(field, shape and (replace(shape, stated=None) if shape.stated else shape))


def _as_declared(field: Field | None, shape: Shape | None) -> Shape:
    kind = declared_kind(field)
    if field is None or kind is None:
        return shape or ANY
    if shape and shape.kind not in DYNAMIC:
        same = shape.kind in _KINDS[field.type or LogicalType.OBJECT]
        if same and not (shape.kind is Kind.MAP and field.fields):
            return shape
        if kind is Kind.DATE and shape.kind in (Kind.TIMESTAMP, Kind.TIME):
            return shape
    # Nullable, since a value that turns out to have another type reads as null.
    plain = Shape(kind, nullable=True, open=kind is Kind.RECORD)
    return replace(plain, unit=_unit(field, kind)) if kind in TEMPORAL else plain


def _reads_as(written: Shape, expected: Shape) -> bool:
    """Tells whether a writer only leaves out a logical type, or has bytes for a string."""
    if written.kind is Kind.INTEGER:
        return expected.kind in TEMPORAL and expected.unit is not None
    return written.kind is Kind.BYTES and expected.kind is Kind.STRING


def _unit(field: Field, kind: Kind) -> int:
    """Gives the unit of a time that is written as a bare number. Kafka's own is the default."""
    words = f"{field.physical_type or ''} {field.unit or ''}".lower().replace("_", " ")
    usual = DAY if kind is Kind.DATE else MILLISECOND
    return next((unit for pattern, unit in _UNIT_WORDS if pattern.search(words)), usual)
