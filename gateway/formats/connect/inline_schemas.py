"""The shape of the schema that Kafka Connect's JSON converter puts into each record."""

from __future__ import annotations

from typing import Any

from gateway.formats.connect.logical_types import with_connect_type
from gateway.formats.faults import MalformedError
from gateway.formats.shapes import ANY, Kind, Member, Shape, Stated

_PRIMITIVES = {
    **{f"int{bits}": Shape(Kind.INTEGER, f"int{bits}", bits=max(bits, 32)) for bits in (8, 16, 32, 64)},
    # JSON holds a float's digits, so it is compared as they are written.
    **{name: Shape(Kind.FLOAT, name, bits=64) for name in ("float", "double")},
    "boolean": Shape(Kind.BOOLEAN, "boolean"),
    "string": Shape(Kind.STRING, "string"),
    "bytes": Shape(Kind.STRING, "bytes"),  # In base64.
}


def inline_shape(schema: Any) -> Shape:
    """Returns the shape of a record's inline schema.

    Raises MalformedError, where Connect's own converter could not read the record either.
    """
    if schema is None:
        return ANY
    if not isinstance(schema, dict) or not isinstance(kind := schema.get("type"), str):
        raise _damaged("a part of it has no type")
    shape = _PRIMITIVES.get(kind) or _container(kind, schema)
    named = with_connect_type(shape, schema.get("name"), schema.get("parameters"))
    return named.or_null(schema.get("optional") is True)


def _container(kind: str, schema: dict[str, Any]) -> Shape:
    if kind == "array":
        return Shape(Kind.ARRAY, kind, items=inline_shape(schema.get("items")))
    if kind == "map":
        keys = inline_shape(schema.get("keys"))
        if keys.kind is Kind.STRING:
            return Shape(Kind.MAP, kind, keys=keys, items=inline_shape(schema.get("values")))
        return Shape(Kind.ARRAY, "pairs", items=ANY, stated=Stated("map", Kind.MAP, _from_pairs))
    if kind != "struct":
        raise _damaged("it has a type that Connect lacks")
    fields = schema.get("fields")
    if not isinstance(fields, list) or not all(_is_field(each) for each in fields):
        raise _damaged("a struct does not list its fields by name")
    members = {each["field"]: _member(each) for each in fields}
    name = schema.get("name")
    return Shape(Kind.RECORD, name if isinstance(name, str) else kind, members=members)


def _is_field(field: Any) -> bool:
    return isinstance(field, dict) and isinstance(field.get("field"), str)


def _member(field: dict[str, Any]) -> Member:
    shape = inline_shape(field)
    return Member(field["field"], shape, optional=shape.nullable, doc=str(field.get("doc") or ""))


def _from_pairs(pairs: Any) -> dict[str, Any]:
    """Reads a map whose keys are not text, which Connect writes as pairs.

    In JSON, rules see every key as text.
    """
    if not isinstance(pairs, list) or not all(isinstance(each, list) and len(each) == 2 for each in pairs):
        raise ValueError("it is no list of pairs")
    return {str(key).lower() if isinstance(key, bool) else str(key): value for key, value in pairs}


def _damaged(cause: str) -> MalformedError:
    return MalformedError(f'its "schema" is not one of Kafka Connect\'s: {cause}')
