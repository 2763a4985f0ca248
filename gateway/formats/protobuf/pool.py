"""Builds upb's descriptors from linked files.

upb shares some of protoc's rules on names and style, which no registry has. Each is met here by a change that
leaves the wire as it is. What is still refused does not say how to read a record.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto, EnumDescriptorProto, FeatureSet
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool

from gateway.errors import Place, SchemaError
from gateway.formats.protobuf.edition_support import with_upgrade_advice
from gateway.formats.protobuf.files import (
    ProtoFile,
    discard,
    elements,
    enums,
    extensions,
    fields,
    joined,
    json_name,
    messages,
    nested_in,
    scopes,
    unused,
)
from gateway.formats.protobuf.linker import Linked
from gateway.formats.protobuf.parser import LAST_FIELD_NUMBER
from gateway.formats.protobuf.rendering import is_entry


def fit_for_upb(linked: Linked) -> None:
    """Changes the files in place, so that the upb runtime accepts them.

    Raises SchemaError where a message's fields contradict each other.
    """
    for file in linked.files:
        _drop_misplaced(file)
        for name, message in messages(file.proto):
            _check_fields(message, name, file)
            _part_names(message)
        for _, enum in enums(file.proto):
            _settle_values(enum, may_be_open=bool(file.proto.syntax))
    _settle_maps(linked)
    _drop_broken_services(linked)
    _drop_stray_extensions(linked)
    for file in linked.files:
        for _, field in fields(file.proto):
            _settle_presence(field, file.proto.syntax)
    _part_enums(linked)


def build_pool(files: Sequence[ProtoFile]) -> Any:
    """Gives a DescriptorPool of files that `fit_for_upb` has seen. Raises SchemaError."""
    pool = DescriptorPool()
    for file in files:
        try:
            pool.AddSerializedFile(file.proto.SerializeToString())
        except TypeError as error:
            cause = str(error).removeprefix("Couldn't build proto file into descriptor pool: ")
            named = max((name for name in file.lines if name in cause), key=len, default=None)
            place = file.place_of(named) if named else Place(file.path)
            raise SchemaError(with_upgrade_advice(cause), place) from None
    return pool


def _drop_misplaced(file: ProtoFile) -> None:
    """Drops the reserved ranges, features and defaults that upb would refuse."""
    proto = file.proto
    for _, message in messages(proto):
        for ranges in (message.reserved_range, message.extension_range):
            discard(ranges, lambda each: not 1 <= each.start < each.end <= LAST_FIELD_NUMBER + 1)
    for _, enum in enums(proto):
        discard(enum.reserved_range, lambda each: each.start > each.end)
    for _, element in elements(proto):
        if proto.syntax != "editions" and element.options.HasField("features"):
            element.options.ClearField("features")
    if proto.syntax == "proto3":
        for _, field in fields(proto):
            field.ClearField("default_value")


def _check_fields(message: DescriptorProto, name: str, file: ProtoFile) -> None:
    numbers: dict[int, str] = {}
    names: set[str] = set()
    for field in message.field:
        if not 1 <= field.number <= LAST_FIELD_NUMBER:
            problem = f"has the number {field.number}; give it one from 1 to {LAST_FIELD_NUMBER:,}"
        elif field.number in numbers:
            problem = f"has the number {field.number}, as {numbers[field.number]} does; give it another"
        elif field.name in names:
            problem = "is defined twice; rename one"
        else:
            numbers[field.number] = field.name
            names.add(field.name)
            continue
        raise SchemaError(f"{name}.{field.name} {problem}", file.place_of(f"{name}.{field.name}"))


def _part_names(message: DescriptorProto) -> None:
    """Keeps JSON names and oneofs from clashing with fields, and drops the oneofs that have no field."""
    taken = {field.name for field in message.field}
    for field in message.field:
        wanted = field.json_name if field.HasField("json_name") else json_name(field.name)
        if wanted in taken or not wanted.isprintable():
            field.json_name = field.name
        taken.add(wanted)
    used = sorted({field.oneof_index for field in message.field if field.HasField("oneof_index")})
    for index in sorted(set(range(len(message.oneof_decl))).difference(used), reverse=True):
        del message.oneof_decl[index]
    renumbered = {old: new for new, old in enumerate(used)}
    for field in message.field:
        if field.HasField("oneof_index"):
            field.oneof_index, field.label = renumbered[field.oneof_index], Field.LABEL_OPTIONAL
    taken = {field.name for field in message.field}
    for oneof in message.oneof_decl:
        oneof.name = unused(oneof.name, taken)
        taken.add(oneof.name)


def _settle_values(enum: EnumDescriptorProto, may_be_open: bool) -> None:
    """Adjusts an enum's values for the runtime.

    An open enum's zero, which an unset field reads as, must exist and come first.
    """
    numbers = [value.number for value in enum.value]
    if len(set(numbers)) < len(numbers):
        enum.options.allow_alias = True
    if not numbers or (may_be_open and enum.options.features.enum_type != FeatureSet.CLOSED):
        if 0 not in numbers:
            taken = {value.name for value in enum.value}
            enum.value.add(name=unused(f"{enum.name.upper()}_UNSPECIFIED", taken), number=0)
        enum.value.sort(key=lambda value: value.number != 0)


def _settle_maps(linked: Linked) -> None:
    """Adjusts the entries of maps for the runtime.

    A message that is marked as an entry, and cannot be one, is an ordinary message.
    """
    for file in linked.files:
        for _, message in messages(file.proto):
            if message.options.map_entry and not is_entry(message):
                message.options.map_entry = False
        for message in file.proto.message_type:
            if message.options.map_entry:
                message.options.map_entry = False
        for _, field in fields(file.proto):
            if field.type in (Field.TYPE_MESSAGE, Field.TYPE_GROUP):
                options = linked.symbols[field.type_name].proto.options
                if options.map_entry and (field.label != Field.LABEL_REPEATED or field.extendee):
                    options.map_entry = False


def _drop_broken_services(linked: Linked) -> None:
    """Drops those that repeat a name, or whose methods name a message that is not there."""
    defined = {f".{name}" for file in linked.files for name, _ in messages(file.proto)}
    taken = set(linked.symbols.type_names)
    for file in linked.files:
        for index, service in reversed(list(enumerate(file.proto.service))):
            name, methods = joined(file.proto.package, service.name), service.method
            used = {type_name for each in methods for type_name in (each.input_type, each.output_type)}
            if name in taken or not used <= defined or len({each.name for each in methods}) < len(methods):
                del file.proto.service[index]
            taken.add(name)


def _drop_stray_extensions(linked: Linked) -> None:
    """Drops those outside their message's ranges, and those that repeat a number or a name."""
    seen: set[object] = set()
    for file in linked.files:
        for scope, holder in scopes(file.proto):
            for index, field in reversed(list(enumerate(holder.extension))):
                ranges = getattr(linked.symbols[field.extendee].proto, "extension_range", ())
                keys = {(field.extendee, field.number), joined(scope, field.name)}
                if keys & seen or not any(each.start <= field.number < each.end for each in ranges):
                    del holder.extension[index]
                seen |= keys


def _settle_presence(field: Field, syntax: str) -> None:
    if field.label == Field.LABEL_REQUIRED and (syntax or field.extendee):
        field.label = Field.LABEL_OPTIONAL
        if syntax == "editions" and not field.extendee:
            field.options.features.field_presence = FeatureSet.LEGACY_REQUIRED
    if field.label == Field.LABEL_REPEATED:
        field.ClearField("default_value")


def _part_enums(linked: Linked) -> None:
    """Moves an enum into a message of its own where a value's name is taken in the enum's scope.

    For protoc, as in C++, values are siblings of their enum. Java keeps them inside it.
    """
    taken = set(linked.symbols.type_names) | {
        name for file in linked.files for name, _ in extensions(file.proto)
    }
    moved: dict[str, str] = {}
    for file in linked.files:
        for scope, holder in list(scopes(file.proto)):
            clashing = []
            for index, enum in enumerate(holder.enum_type):
                values = {joined(scope, value.name) for value in enum.value}
                if taken.isdisjoint(values):
                    taken |= values
                    continue
                name = joined(scope, enum.name)
                wrapper = unused(name, taken)
                taken.add(wrapper)
                moved[f".{name}"] = f".{wrapper}.{unused(enum.name, {value.name for value in enum.value})}"
                copy = nested_in(holder).add(name=wrapper.rpartition(".")[2], enum_type=[enum]).enum_type[0]
                copy.name = moved[f".{name}"].rpartition(".")[2]
                clashing.append(index)
            for index in reversed(clashing):
                del holder.enum_type[index]
    for _, field in (each for file in linked.files if moved for each in fields(file.proto)):
        if field.type_name in moved:
            field.type_name = moved[field.type_name]
