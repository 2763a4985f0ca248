"""Protobuf schemas, as descriptors and shapes."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from gateway.errors import Place, SchemaError
from gateway.formats.protobuf import codec
from gateway.formats.protobuf.compiler import Compilation, compile_file, compile_one, compile_sources
from gateway.formats.protobuf.message_shapes import message_shape
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.wording import did_you_mean, quoted

_ROOT, _ENTRY = "registered.proto", "registered-entry.proto"


@dataclass(frozen=True, eq=False)
class ProtobufSchema:
    """One message of a file."""

    message: Any
    """Its Descriptor. upb's descriptor classes are not the ones that the type stubs describe."""
    unenforced: tuple[str, ...] = ()

    format = Format.PROTOBUF

    @classmethod
    def parse(cls, source: SchemaSource) -> ProtobufSchema:
        """The first message of a schema from a registry, which sends text or a base64 descriptor."""
        texts = {name: each.text for name, each in source.all_references().items()} | {_ROOT: source.text}
        try:
            return cls._first(_descriptors(texts), Path(source.label))
        except SchemaError as error:
            inside = error.place and error.place.path.name != _ROOT and str(error.place.path) != source.label
            place = Place(Path(source.label), error.place.line if error.place and not inside else 1)
            raise SchemaError(str(error) if inside else error.message, place) from None

    @classmethod
    def read(cls, path: Path, message_type: str | None = None) -> ProtobufSchema:
        first = cls._first(compile_file(path).file, path)
        if message_type is None:
            return first
        if named := first.named(message_type):
            return named
        messages = [message.full_name for message in _walk(first._top_level)]
        suggestion = did_you_mean(message_type, messages) or f"; it has {', '.join(messages)}"
        raise SchemaError(f"there is no message {quoted(message_type)}{suggestion}", Place(path))

    @classmethod
    def _first(cls, files: Sequence[FileDescriptorProto], path: Path) -> ProtobufSchema:
        pool = DescriptorPool()
        try:
            for file in files:
                added = pool.AddSerializedFile(file.SerializeToString())
        except TypeError as error:
            raise SchemaError(str(error), Place(path)) from None
        if not files[-1].message_type:
            raise SchemaError("the schema defines no message", Place(path))
        return cls(added.message_types_by_name[files[-1].message_type[0].name])

    @property
    def file(self) -> Any:
        return self.message.file

    @cached_property
    def message_class(self) -> type[Message]:
        return GetMessageClass(self.message)

    @cached_property
    def shape(self) -> Shape:
        return message_shape(self.message)

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return codec.decode(self.shape, payload, limits)

    def encode(self, plain: Any) -> bytes:
        return codec.encode(self.shape, plain)

    def canonical(self, payload: bytes) -> bytes:
        return codec.canonical(self.shape, payload)

    def named(self, name: str) -> ProtobufSchema | None:
        """The message of the same file that has this name, with or without the package."""
        wanted = (name.removeprefix("."), f"{self.file.package}.{name}")
        return next(
            (ProtobufSchema(each) for each in _walk(self._top_level) if each.full_name in wanted), None
        )

    def at(self, indexes: Sequence[int], message_type: str | None = None) -> ProtobufSchema | None:
        """The message of the same file that Confluent's indexes lead to."""
        message, choices = None, self._top_level
        for index in indexes:
            if index >= len(choices):
                return None
            message = choices[index]
            # Confluent's Java serializer counts in the schema's text, where map entries do not appear, and
            # its Python one counts them. Both mean a real message, so an index on an entry is Java's.
            if message.GetOptions().map_entry:
                written = [choice for choice in choices if not choice.GetOptions().map_entry]
                if index >= len(written):
                    return None
                message = written[index]
            choices = list(message.nested_types)
        return ProtobufSchema(message)

    @property
    def indexes(self) -> tuple[int, ...]:
        """The path that Confluent's Java serializer writes for this message."""
        path, message = [], self.message
        while message:
            parent = message.containing_type
            siblings = parent.nested_types if parent else self._top_level
            path.append([each for each in siblings if not each.GetOptions().map_entry].index(message))
            message = parent
        return tuple(reversed(path))

    @cached_property
    def _top_level(self) -> list[Any]:
        names = (
            message.name for message in FileDescriptorProto.FromString(self.file.serialized_pb).message_type
        )
        return [self.file.message_types_by_name[name] for name in names]


def _walk(messages: Sequence[Any]) -> Iterator[Any]:
    for message in messages:
        if not message.GetOptions().map_entry:
            yield message
            yield from _walk(message.nested_types)


def _descriptors(texts: dict[str, str]) -> Sequence[FileDescriptorProto]:
    """Dependencies first, and the root last. Any of the texts may be a base64 descriptor."""
    serialized = {name: file for name, text in texts.items() if (file := _from_base64(name, text))}
    sources = {name: text for name, text in texts.items() if name not in serialized}
    if not serialized:
        return compile_sources(sources, [_ROOT]).file
    # protoc starts from text, so a file that imports the root leads it to the descriptors.
    sources[_ENTRY] = f'syntax = "proto3"; import "{_ROOT}";'
    compilation = Compilation.gather(
        list(sources), lambda name: (Path(name), sources[name]) if name in sources else None
    )
    files = compile_one(replace(compilation, descriptors=list(serialized.values()))).file
    return [file for file in files if file.name != _ENTRY]


def _from_base64(name: str, text: str) -> FileDescriptorProto | None:
    try:
        file = FileDescriptorProto.FromString(base64.b64decode(text.strip(), validate=True))
    except (ValueError, DecodeError):
        return None
    file.name = name
    return file
