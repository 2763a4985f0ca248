"""The shape of an Avro type. Each shape's `wire` is an `Encoding`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from gateway.formats.avro.logical_types import with_logical_type
from gateway.formats.avro.model import Field, Type
from gateway.formats.connect.logical_types import with_connect_type
from gateway.formats.shapes import Kind, Member, Shape


@dataclass(frozen=True)
class Encoding:
    type: str
    """The type under any logical type, or `union`."""
    size: int = 0
    branches: tuple[Shape, ...] = ()
    unsized: bool = False
    """Set for `bytes` that fill the whole payload, with no length before them."""


_PRIMITIVES = {
    name: Shape(kind, name, nullable=kind is Kind.NULL, bits=bits, wire=Encoding(name))
    for name, kind, bits in (
        ("null", Kind.NULL, None),
        ("boolean", Kind.BOOLEAN, None),
        ("int", Kind.INTEGER, 32),
        ("long", Kind.INTEGER, 64),
        ("float", Kind.FLOAT, 32),
        ("double", Kind.FLOAT, 64),
        ("bytes", Kind.BYTES, None),
        ("string", Kind.STRING, None),
    )
}


def type_shape(root: Type) -> Shape:
    # Records come first and empty, since their fields may refer to any of them.
    named = {record: _empty_record(record) for record in root.records()}
    for record, shape in list(named.items()):
        shape.members.update((name, _member(field, named)) for name, field in record.fields.items())
    return _shape(root, named)


def _empty_record(record: Type) -> Shape:
    # Apicurio's and Confluent's converters name a record after its logical type.
    return with_connect_type(Shape(Kind.RECORD, record.name, wire=Encoding("record")), record.name)


def _shape(written: Type, named: dict[Type, Shape]) -> Shape:
    if written in named:
        return named[written]
    parts = [_shape(part, named) for part in written.parts]
    match written.kind:
        case "union":
            return _union(parts)
        case "array":
            return Shape(Kind.ARRAY, "array", items=parts[0], wire=Encoding("array"))
        case "map":
            return Shape(Kind.MAP, "map", items=parts[0], keys=_PRIMITIVES["string"], wire=Encoding("map"))
        case "enum":
            symbols = {symbol: number for number, symbol in enumerate(written.texts("symbols"))}
            named[written] = Shape(Kind.ENUM, written.name, symbols=symbols, wire=Encoding("enum"))
            return named[written]
        case "fixed":
            base = Shape(Kind.BYTES, written.name, wire=Encoding("fixed", written.attributes["size"]))
        case primitive:
            base = _PRIMITIVES[primitive]
    return with_logical_type(base, dict(written.attributes))


def _member(field: Field, named: dict[Type, Shape]) -> Member:
    shape = _shape(field.type, named)
    return Member(
        field.name,
        shape,
        aliases=tuple(field.aliases),
        optional="default" in field.attributes,
        default=_plain_default(field.attributes.get("default"), shape),
        tags=frozenset(field.texts("confluent:tags")),
        doc=str(field.attributes.get("doc") or ""),
    )


def _union(branches: list[Shape]) -> Shape:
    options = tuple(branch for branch in branches if branch.kind is not Kind.NULL)
    merged = Shape(Kind.UNION, " or ".join(map(str, options)), options=options)
    if len(options) < 2:
        merged = options[0] if options else _PRIMITIVES["null"]
    nullable = any(branch.nullable for branch in branches)
    return replace(merged, nullable=nullable, wire=Encoding("union", branches=tuple(branches)))


def _plain_default(default: Any, shape: Shape) -> Any:
    """Converts a field's default to a plain value.

    Avro writes the default of bytes and decimals as a string of code points from 0 to 255.
    """
    if not isinstance(default, str) or shape.kind not in (Kind.BYTES, Kind.DECIMAL):
        return default
    data = default.encode("latin-1", "replace")
    return data if shape.kind is Kind.BYTES else f"{int.from_bytes(data, signed=True)}e-{shape.scale}"
