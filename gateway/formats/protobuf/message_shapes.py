"""The shape of a Protobuf message. Each shape's `wire` is its descriptor, if it has one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FeatureSet
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from gateway.formats.connect.logical_types import VARIABLE_SCALE, with_connect_type
from gateway.formats.protobuf.labels import is_repeated, is_required
from gateway.formats.protobuf.well_known import WELL_KNOWN, WRAPPERS
from gateway.formats.shapes import Kind, Member, Shape

_SCALARS = {
    getattr(FieldDescriptor, f"TYPE_{name.upper()}"): Shape(kind, name, bits=bits, signed=signed)
    for names, kind, bits, signed in (
        ("int32 sint32 sfixed32", Kind.INTEGER, 32, True),
        ("int64 sint64 sfixed64", Kind.INTEGER, 64, True),
        ("uint32 fixed32", Kind.INTEGER, 32, False),
        ("uint64 fixed64", Kind.INTEGER, 64, False),
        ("float", Kind.FLOAT, 32, True),
        ("double", Kind.FLOAT, 64, True),
        ("bool", Kind.BOOLEAN, None, True),
        ("string", Kind.STRING, None, True),
        ("bytes", Kind.BYTES, None, True),
    )
    for name in names.split()
}
UNVERIFIED = object()
"""The `wire` of a string that upb does not check for UTF-8, as in proto2."""

_DEBEZIUM_STRUCTS = {
    "VariableScaleDecimal": VARIABLE_SCALE,
    **{
        f"Structured{name}": f"io.debezium.time.Structured{name}"
        for name in ("Date", "Time", "Timestamp", "ZonedTime", "ZonedTimestamp")
    },
}
# The option `confluent.field_meta`, and `tags` within it.
_FIELD_META, _TAGS = 1088, 3


def message_shape(message: Any) -> Shape:
    shapes: dict[str, Shape] = {}
    pending: list[Shape] = []

    def record(descriptor: Any) -> Shape:
        if descriptor.full_name not in shapes:
            shape = Shape(Kind.RECORD, descriptor.full_name, wire=descriptor)
            # Connect's converter keeps only the last part of a struct's name.
            name = _DEBEZIUM_STRUCTS.get(descriptor.name)
            shapes[descriptor.full_name] = with_connect_type(shape, name)
            pending.append(shapes[descriptor.full_name])
        return shapes[descriptor.full_name]

    def single(field: Any) -> Shape:
        if enum := field.enum_type:
            symbols = {value.name: value.number for value in enum.values}
            return Shape(Kind.ENUM, enum.full_name, symbols=symbols, wire=enum)
        if not (inner := field.message_type):
            unverified = field.type == field.TYPE_STRING and not _verifies_utf8(field)
            return replace(_SCALARS[field.type], wire=UNVERIFIED) if unverified else _SCALARS[field.type]
        if inner.full_name in WRAPPERS:
            return replace(single(inner.fields[0]), wire=inner)
        if known := WELL_KNOWN.get(inner.full_name):
            return Shape(known.kind, inner.full_name, nullable=known.nullable, wire=inner)
        return record(inner)

    def member(field: Any) -> Member:
        default: Any = None
        if is_map(field):
            key, value = (field.message_type.fields_by_name[name] for name in ("key", "value"))
            shape, default = Shape(Kind.MAP, "map", keys=single(key), items=single(value)), {}
        elif is_repeated(field):
            items = single(field)
            shape, default = Shape(Kind.ARRAY, f"repeated {items}", items=items), []
        elif field.has_presence:
            shape = single(field).or_null(not is_required(field) or single(field).nullable)
        else:
            shape, default = single(field), field.default_value
        return Member(
            field.name,
            shape,
            aliases=(field.json_name,),
            number=field.number,
            optional=not is_required(field),
            default=default,
            tracks_presence=field.has_presence,
            tags=_tags(field),
        )

    root = record(message)
    while pending:
        shape = pending.pop()
        shape.members.update((field.name, member(field)) for field in shape.wire.fields)
    return root


def reachable(root: Any) -> Iterator[Any]:
    """Yields a message's descriptor, and that of each message that can occur in it."""
    seen, pending = {root.full_name}, [root]
    while pending:
        yield (message := pending.pop())
        for field in message.fields:
            if field.message_type and field.message_type.full_name not in seen:
                seen.add(field.message_type.full_name)
                pending.append(field.message_type)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _verifies_utf8(field: Any) -> bool:
    # Descriptors keep their resolved features to themselves.
    return bool(field._GetFeatures().utf8_validation == FeatureSet.VERIFY)


def _tags(field: Any) -> frozenset[str]:
    metas = _delimited(field.GetOptions().SerializeToString(), _FIELD_META) if field.has_options else []
    return frozenset(tag.decode(errors="replace") for meta in metas for tag in _delimited(meta, _TAGS))


def _delimited(message: bytes, number: int) -> list[bytes]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number and isinstance(field.data, bytes)]
