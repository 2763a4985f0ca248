"""Reads `.proto` text into a descriptor whose names are not resolved yet.

The grammar is the union of protoc's and of those that registries have. A text is refused only where it does
not say what is on the wire.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from gateway.errors import SchemaError
from gateway.formats.protobuf.files import (
    Option,
    ProtoFile,
    Setting,
    entry_name,
    joined,
    json_name,
    nested_in,
    unused,
)
from gateway.formats.protobuf.option_syntax import deeper, read_setting
from gateway.formats.protobuf.scanner import Scanner, unescaped
from gateway.wording import quoted

LAST_FIELD_NUMBER = 2**29 - 1

_SCALARS = {
    name.removeprefix("TYPE_").lower(): number
    for name, number in Field.Type.items()
    if name not in ("TYPE_MESSAGE", "TYPE_ENUM", "TYPE_GROUP")
}
_LABELS = {name.removeprefix("LABEL_").lower(): number for name, number in Field.Label.items()}
# Confluent writes the default of a bytes field without quotes, whatever it holds.
_BARE_BYTES = re.compile(r"""(?!["']).*?(?=,\s?(?:$|[\w(][\w.()]{0,200} ?=)|\] ?;|$)""", re.MULTILINE)


def parse_text(name: str, text: str, path: Path) -> ProtoFile:
    """Reads the file that is imported as `name`. Raises SchemaError."""
    parser = _Parser(name, text, path)
    file = parser.read()
    return _Parser(name, text, path, file.proto.package).read() if parser.package_came_late else file


class _Parser:
    def __init__(self, name: str, text: str, path: Path, package: str = "") -> None:
        self._scanner = Scanner(text, path)
        self._file = ProtoFile(FileDescriptorProto(name=name, package=package or None), path)
        self._depth = 0
        self.package_came_late = False

    def read(self) -> ProtoFile:
        scanner, proto = self._scanner, self._file.proto
        while scanner.token:
            if scanner.token in ("syntax", "edition"):
                self._syntax()
            elif scanner.accept("package"):
                proto.package = _identifier(scanner.dotted().lstrip("."))
                self.package_came_late = bool(proto.message_type or proto.enum_type or proto.extension)
                scanner.expect(";")
            elif scanner.accept("import"):
                self._import()
            elif scanner.accept("service"):
                self._service()
            elif scanner.token == "option":
                self._option(proto, proto.package)
            elif not (scanner.accept(";") or self._definition(proto, proto.package)):
                raise scanner.unexpected('a statement such as "message"')
        return self._file

    def _syntax(self) -> None:
        scanner, proto = self._scanner, self._file.proto
        keyword, place = scanner.take(), scanner.place
        scanner.expect("=")
        value = scanner.string().decode(errors="replace")
        scanner.expect(";")
        if keyword == "edition":
            proto.syntax = "editions"
            proto.edition = descriptor_pb2.EDITION_2023 if value == "2023" else descriptor_pb2.EDITION_2024
        elif value == "proto3":
            proto.syntax = value
        elif value != "proto2":
            raise SchemaError(f'the syntax is {quoted(value)}; write "proto2" or "proto3"', place)

    def _import(self) -> None:
        scanner, proto = self._scanner, self._file.proto
        line = scanner.place.line
        kind = scanner.take() if scanner.token in ("public", "weak", "option") else ""
        if kind == "public":
            proto.public_dependency.append(len(proto.dependency))
        proto.dependency.append(scanner.string().decode(errors="replace"))
        self._file.lines[proto.dependency[-1]] = line
        scanner.expect(";")

    def _definition(self, holder: FileDescriptorProto | DescriptorProto, scope: str) -> bool:
        """Reads a message, an enum or an `extend`, and tells whether there was one."""
        scanner = self._scanner
        if scanner.token in ("export", "local") and scanner.following in ("message", "enum"):
            scanner.take()
        if scanner.accept("message"):
            self._message(*self._declare(nested_in(holder), scope))
        elif scanner.accept("enum"):
            self._enum(*self._declare(holder.enum_type, scope))
        elif scanner.accept("extend"):
            extendee = _identifier(scanner.dotted())
            for _ in self._statements():
                self._field(holder.extension.add(extendee=extendee), holder, scope)
        else:
            return False
        return True

    def _declare(self, siblings: Any, scope: str) -> tuple[Any, str]:
        """Reads a name, and adds an element of that name to `siblings`. Gives it, and its full name."""
        line = self._scanner.place.line
        element = siblings.add(name=_identifier(self._scanner.word()).replace(".", "_"))
        self._file.lines[joined(scope, element.name)] = line
        return element, joined(scope, element.name)

    def _statements(self, element: Any = None, name: str = "") -> Iterator[None]:
        """Stops at each statement between braces, but for the options of `element`, which it reads."""
        scanner = self._scanner
        scanner.expect("{")
        self._depth = deeper(scanner, self._depth)
        while not scanner.accept("}"):
            if not scanner.token:
                raise scanner.unexpected('"}"')
            if scanner.token == "option" and element is not None:
                self._option(element, name)
            elif not scanner.accept(";"):
                yield
        self._depth -= 1

    def _message(self, message: DescriptorProto, name: str) -> None:
        scanner = self._scanner
        maps: list[tuple[Field, DescriptorProto]] = []
        for _ in self._statements(message, name):
            if scanner.token == "reserved":
                for first, last in self._ranges(message, LAST_FIELD_NUMBER):
                    message.reserved_range.add(start=first, end=min(last, LAST_FIELD_NUMBER) + 1)
            elif scanner.token == "extensions":
                for first, last in self._ranges(message, LAST_FIELD_NUMBER):
                    message.extension_range.add(start=first, end=min(last, LAST_FIELD_NUMBER) + 1)
            elif scanner.accept("oneof"):
                oneof, oneof_name = self._declare(message.oneof_decl, name)
                for _ in self._statements(oneof, oneof_name):
                    self._field(message.field.add(oneof_index=len(message.oneof_decl) - 1), message, name)
            elif scanner.token == "map" and scanner.following == "<":
                maps.append(self._map(message, name))
            elif not self._definition(message, name):
                self._field(message.field.add(), message, name)
        # Entries are named last, since the text may use their usual names for types of its own.
        taken = {each.name for each in message.nested_type} | {each.name for each in message.enum_type}
        for field, entry in maps:
            entry.name = unused(entry_name(field.name), taken)
            taken.add(entry.name)
            field.type_name = f".{name}.{entry.name}"
            self._file.implied.add(f"{name}.{entry.name}")
            self._file.lines[f"{name}.{entry.name}.value"] = self._file.lines[f"{name}.{field.name}"]
        for field in message.field:
            if field.proto3_optional:
                field.oneof_index = len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{field.name.removeprefix('_')}")

    def _map(self, message: DescriptorProto, scope: str) -> tuple[Field, DescriptorProto]:
        scanner, entry = self._scanner, message.nested_type.add(options={"map_entry": True})
        scanner.take()
        for number, (before, name) in enumerate([("<", "key"), (",", "value")], 1):
            scanner.expect(before)
            self._type(entry.field.add(name=name, json_name=name, number=number, label=Field.LABEL_OPTIONAL))
        scanner.expect(">")
        field = message.field.add(label=Field.LABEL_REPEATED)
        self._name_and_number(field, scope)
        scanner.expect(";")
        return field, entry

    def _field(self, field: Field, holder: FileDescriptorProto | DescriptorProto, scope: str) -> None:
        scanner = self._scanner
        label = scanner.take() if scanner.token in _LABELS else ""
        field.label = _LABELS.get(label, Field.LABEL_OPTIONAL)
        if label == "optional" and self._file.proto.syntax == "proto3" and not field.HasField("oneof_index"):
            field.proto3_optional = True
        if scanner.accept("group"):
            group = nested_in(holder).add(name=_identifier(scanner.token))
            field.type, field.type_name = Field.TYPE_GROUP, f".{joined(scope, group.name)}"
            self._name_and_number(field, scope)
            self._file.implied.add(field.type_name[1:])
            self._message(group, field.type_name[1:])
            return
        self._type(field)
        self._name_and_number(field, scope)
        if field.type_name.startswith("."):
            self._file.qualified.add(joined(scope, field.name))
        scanner.expect(";")

    def _type(self, field: Field) -> None:
        name = self._scanner.dotted("a field's type")
        if name in _SCALARS:
            field.type = _SCALARS[name]
        else:
            field.type_name = _identifier(name)

    def _name_and_number(self, field: Field, scope: str) -> None:
        scanner, line = self._scanner, self._scanner.place.line
        written = scanner.word("a field's name")
        written = written.lower() if field.type == Field.TYPE_GROUP else written
        field.name, field.json_name = _identifier(written), json_name(written)
        self._file.lines[joined(scope, field.name)] = line
        scanner.expect("=")
        field.number = scanner.integer()
        self._bracketed(field, joined(scope, field.name))

    def _enum(self, enum: descriptor_pb2.EnumDescriptorProto, name: str) -> None:
        scanner = self._scanner
        for _ in self._statements(enum, name):
            if scanner.token == "reserved" and scanner.following != "=":
                for first, last in self._ranges(enum, 2**31 - 1):
                    enum.reserved_range.add(start=first, end=last)
            else:
                value, value_name = self._declare(enum.value, name)
                scanner.expect("=")
                value.number = scanner.integer()
                self._bracketed(value, value_name)
                scanner.expect(";")

    def _ranges(self, holder: Any, largest: int) -> Iterator[tuple[int, int]]:
        """Yields the first and last number of each range in a statement. Names among them are reserved."""
        scanner = self._scanner
        scanner.take()
        while True:
            if scanner.at_string:
                holder.reserved_name.append(scanner.string().decode(errors="replace"))
            elif scanner.token.isidentifier():
                holder.reserved_name.append(scanner.take())
            else:
                first = last = scanner.integer()
                if scanner.accept("to"):
                    last = largest if scanner.accept("max") else scanner.integer()
                yield first, last
            if not scanner.accept(","):
                break
        self._bracketed(DescriptorProto.ExtensionRange(), "")
        scanner.expect(";")

    def _service(self) -> None:
        scanner = self._scanner
        service, name = self._declare(self._file.proto.service, self._file.proto.package)
        for _ in self._statements(service, name):
            scanner.expect("rpc")
            method, method_name = self._declare(service.method, name)
            method.client_streaming, method.input_type = self._rpc_type()
            scanner.expect("returns")
            method.server_streaming, method.output_type = self._rpc_type()
            if not scanner.accept(";"):
                for _ in self._statements(method, method_name):
                    raise scanner.unexpected('"option"')

    def _rpc_type(self) -> tuple[bool, str]:
        self._scanner.expect("(")
        streams = self._scanner.following != ")" and self._scanner.accept("stream")
        name = _identifier(self._scanner.dotted())
        self._scanner.expect(")")
        return streams, name

    def _option(self, element: Any, name: str) -> None:
        self._scanner.take()
        self._file.options.append(Option(element, name, read_setting(self._scanner)))
        self._scanner.expect(";")

    def _bracketed(self, element: Any, name: str) -> None:
        scanner = self._scanner
        if not scanner.accept("["):
            return
        while not scanner.accept("]"):
            if scanner.token == "default" and getattr(element, "type", None) == Field.TYPE_BYTES:
                scanner.take()
                scanner.expect("=")
                bare = scanner.raw(_BARE_BYTES)
                setting = Setting("default", scanner.string() if bare is None else unescaped(bare))
            else:
                setting = read_setting(scanner)
            self._file.options.append(Option(element, name, setting))
            if scanner.token != "]":
                scanner.expect(",")


def _identifier(name: str) -> str:
    """Gives a name that descriptors allow. Confluent also takes a hyphen, and a digit first."""
    return re.sub(r"\b(?=\d)", "_", name.replace("-", "_"))
