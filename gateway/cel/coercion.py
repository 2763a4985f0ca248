"""Gives a value another type: a wider number, or `dyn`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from gateway.binding.declared_types import shape_for_rules
from gateway.cel import runtime
from gateway.cel.model import (
    CONTAINERS,
    DECIMAL,
    DECIMALS,
    DOUBLE,
    DYN,
    INTEGERS,
    NUMBERS,
    STRING,
    Type,
    Value,
    map_of,
    plain,
    sort_of_shape,
)
from gateway.cel.runtime import Duration, Sort, Timestamp, Uint, Work
from gateway.cel.writer import Writer
from gateway.contract.model import Field
from gateway.formats.shapes import ANY, Shape
from gateway.values.exact import EXACT, from_units

MAX_SCALE = 60
_TAGS = {Sort.UINT: Uint, Sort.TIMESTAMP: Timestamp, Sort.DURATION: Duration, Sort.DECIMAL: Decimal}
_TAGS[Sort.LITERAL] = Decimal


def exact(out: Writer, value: Value) -> Value:
    """Gives `value`, with a fixed-point decimal turned into a Decimal."""
    if value.scale is None:
        return value
    source = out.unless_null(value, lambda units: out.call(from_units, units, value.scale))
    return Value(source, value.type, value.fallible)


def scale_of(value: Value) -> int | None:
    """Gives the least scale at which a number is an int, where that is known at load."""
    if value.scale is not None:
        return value.scale
    if value.sort in INTEGERS:
        return 0
    if value.is_constant and value.sort in DECIMALS:
        exponent = int(Decimal(value.constant).as_tuple().exponent)
        return max(0, -exponent) if abs(exponent) <= MAX_SCALE else None
    return None


def in_units(out: Writer, value: Value, scale: int) -> str:
    """Gives a number that has a `scale_of`, as a count of 10**-scale."""
    if value.is_constant and value.scale is None:
        return out.code.const(int(Decimal(value.constant).scaleb(scale, EXACT)))
    factor = 10 ** (scale - (value.scale or 0))
    return value.source if factor == 1 else out.unless_null(value, lambda units: f"({units} * {factor})")


def as_double(out: Writer, value: Value) -> Value:
    if value.sort is Sort.DOUBLE:
        return value
    value = exact(out, value)
    if value.is_constant:
        return out.constant(runtime.to_double(value.constant), DOUBLE)
    source = out.unless_null(value, lambda number: out.call(runtime.to_double, number))
    return Value(source, DOUBLE.or_null(value.type.nullable), value.fallible)


def as_dyn(out: Writer, value: Value) -> Value:
    """Gives `value` in a form that shows its type at run time."""
    value = exact(out, value)
    source = value.source
    if value.sort in _TAGS:
        source = out.unless_null(value, lambda number: out.call(_TAGS[value.sort], number))
    elif value.sort in CONTAINERS and _needs_tags(value.type):
        _read_whole(value.type)
        source = out.call(_tagged, out.work(), source, out.code.const(value.type))
    dynamic = Value(source, DYN.or_null(value.type.nullable), value.fallible)
    return out.fold(dynamic) if value.is_constant else dynamic


def as_map(out: Writer, value: Value) -> Value:
    """Gives a record as a map of the members that are not null. Anything else stays as it is."""
    if value.sort is not Sort.RECORD:
        return value
    record = as_dyn(out, out.present(value))
    return Value(out.call(_without_nulls, record.source), map_of(STRING, DYN), record.fallible)


def unify(out: Writer, values: Sequence[Value]) -> tuple[list[Value], Type]:
    """Gives the same values under one type, as the branches of a choice or the elements of a list need."""
    types = {value.type.or_null(False) for value in values if value.sort is not Sort.NULL}
    sorts = {type.sort for type in types}
    nullable = any(value.type.nullable for value in values)
    convert = exact
    if len(types) == 1:
        (common,) = types
    elif len(sorts) == 1 and not sorts & CONTAINERS:
        common = plain(*sorts)
    elif sorts & DECIMALS and sorts <= NUMBERS - {Sort.DOUBLE}:
        common = DECIMAL if Sort.DECIMAL in sorts else Type(Sort.LITERAL)
    elif sorts == {Sort.DOUBLE, Sort.LITERAL}:
        common, convert = DOUBLE, as_double
    else:
        common, convert = plain(*sorts) if sorts in ({Sort.LIST}, {Sort.MAP}) else DYN, as_dyn
    converted = [value if value.sort is Sort.NULL else convert(out, value) for value in values]
    common = common.or_null(nullable or not values)
    return [replace(value, type=common) for value in converted], common


def _needs_tags(type: Type) -> bool:
    if type.sort in CONTAINERS:
        return type.bound is not None or any(map(_needs_tags, type.parameters))
    return type.sort in _TAGS


def _read_whole(type: Type) -> None:
    if type.bound:
        type.bound.read_whole()
    for parameter in type.parameters:
        _read_whole(parameter)


def _tagged(work: Work, value: Any, type: Type) -> Any:
    if value is None or type.sort is Sort.DYN:
        return value
    if type.bound:
        return _tagged_field(work, value, type.bound.declared, type.bound.shape)
    if type.sort not in CONTAINERS:
        return _TAGS[type.sort](value) if type.sort in _TAGS else value
    runtime.spend(work, len(value))
    if type.sort is Sort.LIST:
        return [_tagged(work, item, type.items) for item in value]
    return {_tagged(work, key, type.keys): _tagged(work, item, type.items) for key, item in value.items()}


def _tagged_field(work: Work, value: Any, declared: Field | None, shape: Shape) -> Any:
    """Follows shapes, not bound fields: a record that contains itself has no end of bound fields."""
    sort = sort_of_shape(shape)
    if value is None or sort not in CONTAINERS:
        return _TAGS[sort](value) if value is not None and sort in _TAGS else value
    runtime.spend(work, len(value))

    def part(item: object, field: Field | None, written: Shape | None) -> Any:
        return _tagged_field(work, item, field, shape_for_rules(field, written or ANY))

    if sort is Sort.RECORD:
        fields = {field.name: field for field in declared.fields} if declared else {}
        members = {
            name: shape.members.get(fields[name].wire_name if name in fields else name) for name in value
        }
        return {
            name: part(value[name], fields.get(name), m.shape if m else None) for name, m in members.items()
        }
    items = declared.items if declared else None
    if sort is Sort.LIST:
        return [part(item, items, shape.items) for item in value]
    return {part(key, None, shape.keys): part(item, items, shape.items) for key, item in value.items()}


def _without_nulls(record: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in record.items() if value is not None}
