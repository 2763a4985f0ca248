"""Finds what a name in a Protobuf file stands for."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from google.protobuf.descriptor_pb2 import EnumDescriptorProto

from gateway.errors import SchemaError
from gateway.formats.protobuf.files import ProtoFile, enums, extensions, joined, messages, nested_in, scope_of


class Symbol(NamedTuple):
    name: str
    proto: Any
    """The descriptor proto of a message, an enum or an extension."""
    file: ProtoFile


class Symbols:
    """The types and extensions of some files, by full name."""

    def __init__(self) -> None:
        self._types: dict[str, Symbol] = {}
        self._extensions: dict[str, Symbol] = {}

    def __getitem__(self, type_name: str) -> Symbol:
        return self._types[type_name.removeprefix(".")]

    @property
    def type_names(self) -> list[str]:
        return list(self._types)

    def add(self, file: ProtoFile) -> None:
        """Learns a file's names. It loses the types that repeat those of an earlier file."""
        proto, repeated = file.proto, set()
        for declared in (nested_in(proto), proto.enum_type):
            for index in reversed(range(len(declared))):
                earlier = self._types.get(joined(proto.package, declared[index].name))
                if earlier and _numbering(earlier.proto) == _numbering(declared[index]):
                    file.borrowed.append(earlier.file)
                    repeated.add(earlier.name)
                    del declared[index]
        if repeated:
            file.options = [
                each for each in file.options if repeated.isdisjoint(_enclosing(each.element_name))
            ]
        for name, each in (*messages(proto), *enums(proto)):
            if earlier := self._types.get(name):
                where = "" if earlier.file is file else f", the first time in {earlier.file.path}"
                raise SchemaError(f"{name} is defined twice{where}; rename one", file.place_of(name))
            self._types[name] = Symbol(name, each, file)
        for name, extension in extensions(proto):
            self._extensions.setdefault(name, Symbol(name, extension, file))

    def type(self, name: str, scope: str, visible: Container[ProtoFile] = ()) -> Symbol | None:
        """Gives the innermost type of that name in a `visible` file or, as Confluent does, in any other."""
        found = [self._types[each] for each in candidates(name, scope) if each in self._types]
        if not name.startswith("."):  # The entry of a `map<>` hides no type of the same name.
            found = [each for each in found if not _is_implied_entry(each)]
        return next((each for each in found if each.file in visible), found[0] if found else None)

    def extension(self, name: str, scope: str, extendee: str) -> Symbol | None:
        found = (self._extensions[each] for each in candidates(name, scope) if each in self._extensions)
        return next((each for each in found if each.proto.extendee == f".{extendee}"), None)


def candidates(name: str, scope: str) -> list[str]:
    """Gives the full names that `name` can stand for in `scope`, the innermost first."""
    return [name[1:]] if name.startswith(".") else [*(f"{each}.{name}" for each in _enclosing(scope)), name]


def _enclosing(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope_of(scope)


def _is_implied_entry(symbol: Symbol) -> bool:
    return symbol.name in symbol.file.implied and symbol.proto.options.map_entry


def _numbering(definition: Any) -> object:
    if isinstance(definition, EnumDescriptorProto):
        return {(value.number, value.name) for value in definition.value}
    return {
        (each.number, each.name, each.label, each.type_name.rpartition(".")[2] or each.type)
        for each in definition.field
    }, {each.name for each in (*definition.nested_type, *definition.enum_type)}
