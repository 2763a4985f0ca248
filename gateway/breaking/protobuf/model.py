"""Wraps descriptors with their full names, parents, positions and resolved features."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from google.protobuf import descriptor_pb2 as pb
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from gateway.errors import Place, Span

D = TypeVar("D")
SourcePath = tuple[int, ...]
"""Field numbers and indexes that lead through descriptor.proto's messages to a part of the file."""

_Field = pb.FieldDescriptorProto
_PROTO2_FEATURES = {
    "field_presence": "EXPLICIT",
    "enum_type": "CLOSED",
    "repeated_field_encoding": "EXPANDED",
    "utf8_validation": "NONE",
    "message_encoding": "LENGTH_PREFIXED",
    "json_format": "LEGACY_BEST_EFFORT",
}
_EDITION_FEATURES = _PROTO2_FEATURES | {
    "enum_type": "OPEN",
    "repeated_field_encoding": "PACKED",
    "utf8_validation": "VERIFY",
    "json_format": "ALLOW",
}
_FEATURES = {
    "proto2": _PROTO2_FEATURES,
    "proto3": _EDITION_FEATURES | {"field_presence": "IMPLICIT"},
    "editions": _EDITION_FEATURES,
}


def unknown_fields(message: Any) -> list[Any]:
    return list(UnknownFieldSet(message))  # type: ignore[call-overload,no-any-return]


def raw_values(data: bytes, number: int) -> list[Any]:
    """Returns the values of one field of a serialized message, such as an extension that no pool here
    defines.
    """
    if not data:
        return []
    return [each.data for each in unknown_fields(Empty.FromString(data)) if each.field_number == number]


@dataclass(eq=False)
class File:
    proto: pb.FileDescriptorProto
    name: str
    """Its name in the checked tree, which pairs it with its other version."""
    path: Path
    checked: bool = True
    """False for a library's file, which is only looked into."""
    listed: bool = True
    """False for a file that is here only while another imports it, so that its absence is no deletion."""

    @property
    def syntax(self) -> str:
        return self.proto.syntax or "proto2"

    def find_span(self, path: SourcePath) -> Span | None:
        if (span := self._spans.get(path)) is None:
            return None
        end_line = span[2] if len(span) == 4 else span[0]
        return Span(Place(self.path, span[0] + 1, span[1] + 1), (end_line + 1, span[-1] + 1))

    def span(self, *paths: SourcePath) -> Span:
        """Returns where the first of `paths` that the text has is written, else the file's start."""
        return next(filter(None, map(self.find_span, paths)), Span(Place(self.path)))

    @cached_property
    def _spans(self) -> dict[SourcePath, Sequence[int]]:
        return {tuple(each.path): each.span for each in reversed(self.proto.source_code_info.location)}


@dataclass(eq=False)
class Element(Generic[D]):
    proto: D
    schema: Schema
    file: File
    parent: Message | None
    path: SourcePath

    @cached_property
    def name(self) -> str:
        return str(self._untyped.name)

    @cached_property
    def nested_name(self) -> str:
        return f"{self.parent.nested_name}.{self.name}" if self.parent else self.name

    @cached_property
    def full_name(self) -> str:
        return f"{self.file.proto.package}.{self.nested_name}".lstrip(".")

    @property
    def _untyped(self) -> Any:
        return self.proto

    def span(self, *parts: SourcePath) -> Span:
        """Returns where the first of `parts` that the text has is written, else the whole element."""
        return self.file.span(*(self.path + part for part in parts), self.path)

    def feature_sets(self) -> Iterator[pb.FeatureSet]:
        """Yields its own features, then those that it inherits."""
        if self.file.syntax == "editions":
            yield self._untyped.options.features
            yield from self.parent.feature_sets() if self.parent else [self.file.proto.options.features]

    def feature(self, name: str) -> str:
        for features in self.feature_sets():
            if number := getattr(features, name):
                values = pb.FeatureSet.DESCRIPTOR.fields_by_name[name].enum_type
                return str(values.values_by_number[number].name if values else number)
        return _FEATURES[self.file.syntax][name]


class Message(Element[pb.DescriptorProto]):
    @cached_property
    def fields(self) -> dict[int, Field]:
        return {
            proto.number: Field(proto, self.schema, self.file, self, (*self.path, 2, index))
            for index, proto in enumerate(self.proto.field)
        }

    @property
    def is_map_entry(self) -> bool:
        return self.proto.options.map_entry

    @property
    def reserved_ranges(self) -> list[range]:
        return [range(each.start, each.end) for each in self.proto.reserved_range]

    def span(self, *parts: SourcePath) -> Span:
        if self.is_map_entry and self.parent:  # The compiler made it up, from a field.
            return next(each for each in self.parent.fields.values() if each.message is self).type_span()
        return super().span(*parts)


class Enum(Element[pb.EnumDescriptorProto]):
    @cached_property
    def names(self) -> dict[int, list[str]]:
        """Returns the values' names by number. With `allow_alias`, one has several."""
        names: dict[int, list[str]] = {}
        for value in self.proto.value:
            names.setdefault(value.number, []).append(value.name)
        return names

    @property
    def reserved_ranges(self) -> list[range]:
        return [range(each.start, each.end + 1) for each in self.proto.reserved_range]

    def value_span(self, name: str, *part: int) -> Span:
        index = [value.name for value in self.proto.value].index(name)
        return self.span((2, index, *part))


class Service(Element[pb.ServiceDescriptorProto]):
    @cached_property
    def methods(self) -> dict[str, Method]:
        return {
            proto.name: Method(proto, self.schema, self.file, None, (*self.path, 2, index))
            for index, proto in enumerate(self.proto.method)
        }


class Method(Element[pb.MethodDescriptorProto]):
    pass


class Field(Element[pb.FieldDescriptorProto]):
    @property
    def is_extension(self) -> bool:
        return bool(self.proto.extendee)

    @property
    def in_map_entry(self) -> bool:
        return self.parent is not None and self.parent.is_map_entry

    @property
    def message(self) -> Message | None:
        return self.schema.all_messages.get(self.proto.type_name[1:])

    @property
    def enum(self) -> Enum | None:
        return self.schema.all_enums.get(self.proto.type_name[1:])

    @property
    def is_map(self) -> bool:
        return self.message is not None and self.message.is_map_entry

    @cached_property
    def kind(self) -> str:
        """Returns a scalar type's name, or `enum`, `message` or `group`."""
        kind = _Field.Type.Name(self.proto.type).removeprefix("TYPE_").lower()
        if kind == "message" and not self.is_map and not self.in_map_entry:
            return "group" if self.feature("message_encoding") == "DELIMITED" else kind
        return kind

    @property
    def type(self) -> str:
        if self.message and self.is_map:
            return f"map<{self.message.fields[1].type}, {self.message.fields[2].type}>"
        return self.proto.type_name[1:] or self.kind

    @cached_property
    def cardinality(self) -> str:
        if self.proto.label == _Field.LABEL_REPEATED:
            return "map" if self.is_map else "repeated"
        presence = self.feature("field_presence")
        if self.proto.label == _Field.LABEL_REQUIRED or presence == "LEGACY_REQUIRED":
            return "required"
        always_tracked = (
            self.is_extension or self.proto.HasField("oneof_index") or self.kind in ("message", "group")
        )
        return "implicit presence" if presence == "IMPLICIT" and not always_tracked else "explicit presence"

    @property
    def oneof(self) -> str | None:
        if self.parent and self.proto.HasField("oneof_index") and not self.proto.proto3_optional:
            return self.parent.proto.oneof_decl[self.proto.oneof_index].name
        return None

    @property
    def json_name(self) -> str:
        return self.proto.json_name or re.sub(r"_+(.?)", lambda match: match[1].upper(), self.name)

    @property
    def declaration(self) -> str:
        label = f"{self.cardinality} " if self.cardinality in ("repeated", "required") else ""
        return f"{label}{self.type} {self.name} = {self.proto.number}"

    def span(self, *parts: SourcePath) -> Span:
        return self.parent.span() if self.parent and self.in_map_entry else super().span(*parts)

    def type_span(self) -> Span:
        return self.span((6,), (5,))


class Schema:
    """A set of files that were compiled together.

    Names that start with `all_` include libraries' types.
    """

    def __init__(self, files: Iterable[File]) -> None:
        self.files: dict[str, File] = {}
        self.all_messages: dict[str, Message] = {}
        self.all_enums: dict[str, Enum] = {}
        self.messages: dict[str, Message] = {}
        self.enums: dict[str, Enum] = {}
        self.extensions: dict[str, Field] = {}
        self.services: dict[str, Service] = {}
        for file in files:
            self._add(file, None)
            if file.checked:
                self.files[file.name] = file
                for index, proto in enumerate(file.proto.service):
                    service = Service(proto, self, file, None, (6, index))
                    self.services[service.full_name] = service

    def _add(self, file: File, parent: Message | None) -> None:
        """Indexes the types that stand directly in `parent`, or at the top of `file`."""
        holder, path = (parent.proto, parent.path) if parent else (file.proto, ())
        messages_at, enums_at, extensions_at = (3, 4, 6) if parent else (4, 5, 7)
        for index, proto in enumerate(parent.proto.nested_type if parent else file.proto.message_type):
            message = Message(proto, self, file, parent, (*path, messages_at, index))
            self.all_messages[message.full_name] = message
            if file.checked:
                self.messages[message.full_name] = message
            self._add(file, message)
        for index, enum_proto in enumerate(holder.enum_type):
            enum = Enum(enum_proto, self, file, parent, (*path, enums_at, index))
            self.all_enums[enum.full_name] = enum
            if file.checked:
                self.enums[enum.full_name] = enum
        for index, field_proto in enumerate(holder.extension if file.checked else ()):
            extension = Field(field_proto, self, file, parent, (*path, extensions_at, index))
            self.extensions[extension.full_name] = extension
