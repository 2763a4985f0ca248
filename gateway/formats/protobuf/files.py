"""A Protobuf file on its way from text to a descriptor pool, and ways to walk one."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)

from gateway.errors import Place

OptionValue = bytes | str | list["OptionValue"] | tuple["Setting", ...]
"""A string's bytes, a bare word or number, a list, or the settings between braces."""


class Setting(NamedTuple):
    name: str
    """An extension's name is in parentheses."""
    value: OptionValue


class Option(NamedTuple):
    """An option as it is written: `(a).b = 1` is held as `(a) = {b: 1}`."""

    element: Any
    """The descriptor proto of what it is written on."""
    element_name: str
    setting: Setting


@dataclass(eq=False)
class ProtoFile:
    """A file's descriptor, with what its text says and a descriptor cannot."""

    proto: FileDescriptorProto
    path: Path
    """How errors name it."""
    options: list[Option] = field(default_factory=list)
    """Those that are not in `proto` yet, since their meaning depends on other files."""
    lines: dict[str, int] = field(default_factory=dict)
    """The line of each type, field and import, by its full name."""
    implied: set[str] = field(default_factory=set)
    """The messages that a `map<>` or a `group` stands for, which the text does not declare."""
    qualified: set[str] = field(default_factory=set)
    """The fields whose type has a leading dot in the text, as in any text rendered from a descriptor."""
    borrowed: list[ProtoFile] = field(default_factory=list)
    """The files whose definitions it uses, whether or not it imports them."""

    def place_of(self, name: str) -> Place:
        return Place(self.path, self.lines.get(name, 1))


def scopes(file: FileDescriptorProto) -> Iterator[tuple[str, FileDescriptorProto | DescriptorProto]]:
    """Yields the file under its package's name, and then each message under its full name."""
    yield file.package, file
    yield from messages(file)


def messages(file: FileDescriptorProto) -> Iterator[tuple[str, DescriptorProto]]:
    """Yields each message with its full name, in the file's order, a message before those in it."""
    pending = [(file.package, each) for each in reversed(file.message_type)]
    while pending:
        scope, message = pending.pop()
        yield (name := joined(scope, message.name)), message
        pending += [(name, each) for each in reversed(message.nested_type)]


def enums(file: FileDescriptorProto) -> Iterator[tuple[str, EnumDescriptorProto]]:
    return ((joined(scope, enum.name), enum) for scope, holder in scopes(file) for enum in holder.enum_type)


def extensions(file: FileDescriptorProto) -> Iterator[tuple[str, FieldDescriptorProto]]:
    return ((joined(scope, each.name), each) for scope, holder in scopes(file) for each in holder.extension)


def fields(file: FileDescriptorProto) -> Iterator[tuple[str, FieldDescriptorProto]]:
    """Yields the fields of every message, and the extensions."""
    yield from ((joined(name, each.name), each) for name, message in messages(file) for each in message.field)
    yield from extensions(file)


def elements(file: FileDescriptorProto) -> Iterator[tuple[str, Any]]:
    """Yields all that can have an option that decides the wire or holds a rule."""
    yield from scopes(file)
    yield from enums(file)
    yield from fields(file)
    for name, message in messages(file):
        yield from ((joined(name, each.name), each) for each in message.oneof_decl)


def nested_in(holder: FileDescriptorProto | DescriptorProto) -> Any:
    """Gives the list of the messages that are directly in a file or a message."""
    return holder.message_type if isinstance(holder, FileDescriptorProto) else holder.nested_type


def discard(items: Any, unwanted: Callable[[Any], bool]) -> None:
    """Removes items from a repeated field, and leaves the others the objects that they are."""
    for index in reversed(range(len(items))):
        if unwanted(items[index]):
            del items[index]


def joined(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def scope_of(full_name: str) -> str:
    return full_name.rpartition(".")[0]


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def json_name(name: str) -> str:
    return re.sub("_+(.?)", lambda match: match[1].upper(), name)


def entry_name(field_name: str) -> str:
    """Gives the name that protoc has for the entry message of a map field."""
    return json_name(f"_{field_name}") + "Entry"
