"""Restores what a registry loses when it renders a descriptor as text: a map, an edition, a group."""

from __future__ import annotations

from collections.abc import Iterator

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from gateway.formats.protobuf.files import ProtoFile, elements, entry_name, messages

_NO_KEY = (Field.TYPE_FLOAT, Field.TYPE_DOUBLE, Field.TYPE_BYTES)


def restore(file: ProtoFile) -> None:
    """Mends a linked file in place."""
    proto = file.proto
    for _, field, inner in _rendered_fields(file):
        # Karapace leaves out `map_entry`. A person who writes out the same message keeps a list.
        if inner.name == entry_name(field.name) and field.label == Field.LABEL_REPEATED and is_entry(inner):
            inner.options.map_entry = True
    # Confluent leaves out the `edition` line, and only an edition has features.
    if not proto.syntax and any(each.options.HasField("features") for _, each in elements(proto)):
        proto.syntax, proto.edition = "editions", descriptor_pb2.EDITION_2023


def possible_groups(file: ProtoFile) -> set[str]:
    """Gives the message fields that read just as Confluent renders a proto2 group. Only a record can tell."""
    if file.proto.syntax:
        return set()
    return {name for name, field, inner in _rendered_fields(file) if field.name == inner.name.lower()}


def is_entry(message: DescriptorProto) -> bool:
    """Tells whether a message has the fields of a map's entry, and nothing else."""
    by_number = {field.number: field for field in message.field}
    return (
        {number: field.name for number, field in by_number.items()} == {1: "key", 2: "value"}
        and not (by_number[1].type_name or by_number[1].type in _NO_KEY)
        and all(
            each.label == Field.LABEL_OPTIONAL and each.type != Field.TYPE_GROUP for each in message.field
        )
        and not (message.nested_type or message.enum_type or message.extension_range or message.oneof_decl)
    )


def _rendered_fields(file: ProtoFile) -> Iterator[tuple[str, Field, DescriptorProto]]:
    """Yields each field whose type is declared beside it and yet written in full, with that type."""
    for scope, message in messages(file.proto):
        nested = {f".{scope}.{each.name}": each for each in message.nested_type}
        for field in message.field:
            if field.type_name in nested and (name := f"{scope}.{field.name}") in file.qualified:
                yield name, field, nested[field.type_name]
