"""Joins a Protobuf file with those that it needs, and resolves every name, as leniently as a registry.

An import that is not found, or a type that is used without its import, matters only if a field is left
without a type.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from google.protobuf.descriptor_pb2 import EnumDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from gateway.errors import SchemaError
from gateway.formats.protobuf.bundled import BUF_VALIDATE, bundled_file, bundled_names, google_include
from gateway.formats.protobuf.files import ProtoFile, enums, joined, messages, scopes
from gateway.formats.protobuf.indexes import Outline, outline_of
from gateway.formats.protobuf.options import Misfit, apply_options
from gateway.formats.protobuf.parser import parse_text
from gateway.formats.protobuf.rendering import restore
from gateway.formats.protobuf.retired_rules import with_retired_rules
from gateway.formats.protobuf.symbols import Symbol, Symbols, candidates
from gateway.textfiles import read_text
from gateway.wording import did_you_mean, quoted

Finder = Callable[[str, ProtoFile], ProtoFile | None]
"""Gives the file that an import path leads to from a file, and the same object each time."""

# The options that the gateway acts on, which are read even where their file is not imported.
_ENFORCED_OPTION = re.compile(r"\(\.?(buf\.validate|confluent)\.\w+\)")


@dataclass(frozen=True)
class Linked:
    files: list[ProtoFile]
    """Each comes after those that it depends on."""
    root: ProtoFile
    symbols: Symbols
    outline: Outline
    """The messages that a record's indexes choose from."""
    misfits: list[Misfit]


def link(root: ProtoFile, find: Finder, others: Iterable[ProtoFile] = ()) -> Linked:
    """Completes the descriptors in place. `others` count even if nothing imports them. Raises SchemaError."""
    return _Linker(root, find).link(others)


class _Linker:
    def __init__(self, root: ProtoFile, find: Finder) -> None:
        self._root, self._find = root, find
        self._symbols = Symbols()
        self._bundled = cache(_bundled)
        self._imports: dict[ProtoFile, dict[str, ProtoFile | None]] = {}
        self._public: dict[ProtoFile, list[ProtoFile]] = {}
        self._unlinked: list[ProtoFile] = []

    def link(self, others: Iterable[ProtoFile]) -> Linked:
        files = self._gather([*map(self._current, others), self._root])
        # A subject may hold nothing but the `import public` of a file that several subjects share.
        exported = [self._root, *self._exported([self._root])]
        outline = outline_of(next((each for each in exported if each.proto.message_type), self._root))
        self._learn(files)
        while self._unlinked:
            self._resolve(self._unlinked.pop())
        misfits = [misfit for file in self._imports for misfit in apply_options(file, self._symbols)]
        for file in self._imports:
            restore(file)
            self._write_dependencies(file)
        return Linked(self._in_order(self._imports), self._root, self._symbols, outline, misfits)

    def _gather(self, pending: list[ProtoFile]) -> list[ProtoFile]:
        """Follows imports, and gives the files that are new."""
        new = []
        while pending:
            if (file := pending.pop()) not in self._imports:
                new.append(file)
                names = file.proto.dependency
                imports = self._imports[file] = {name: self._imported(name, file) for name in names}
                public = {*file.proto.public_dependency}
                found = (imports[name] for index, name in enumerate(names) if index in public)
                self._public[file] = list(filter(None, found))
                pending += filter(None, imports.values())
        return self._in_order(new)

    def _imported(self, name: str, importer: ProtoFile) -> ProtoFile | None:
        found = self._find(name, importer)
        return self._current(found) if found else self._bundled(name)

    def _current(self, file: ProtoFile) -> ProtoFile:
        """Gives our copy for any release of buf.validate's own files, since ours is the one enforced."""
        theirs = ("buf.validate", "buf.validate.priv")
        replaced = file.proto.package in theirs and self._root.proto.package not in theirs
        return (replaced and self._bundled(BUF_VALIDATE)) or file

    def _learn(self, files: list[ProtoFile]) -> None:
        for file in files:
            self._symbols.add(file)
        self._unlinked += files

    def _include(self, name: str) -> None:
        """Adds a bundled file that nothing imports."""
        if not any(file.proto.name == name for file in self._imports) and (file := self._bundled(name)):
            self._learn(self._gather([file]))

    def _exported(self, files: Iterable[ProtoFile]) -> list[ProtoFile]:
        """Gives the files that these import publicly, at any remove."""
        found: dict[ProtoFile, None] = {}
        pending = list(files)
        for file in pending:
            pending += (new := [each for each in self._public[file] if each not in found])
            found.update(dict.fromkeys(new))
        return list(found)

    def _resolve(self, file: ProtoFile) -> None:
        imported = list(filter(None, self._imports[file].values()))
        visible = {file, *imported, *self._exported(imported)}

        def resolved(name: str, scope: str) -> Symbol | None:
            if not self._symbols.type(name, scope, visible):
                for each in filter(None, map(_bundled_file_with, candidates(name, scope))):
                    self._include(each)
            symbol = self._symbols.type(name, scope, visible)
            file.borrowed += [symbol.file] if symbol else []
            return symbol

        def typed(field: Field, scope: str) -> bool:
            if field.type_name and (symbol := resolved(field.type_name, scope)):
                field.type_name = f".{symbol.name}"
                if isinstance(symbol.proto, EnumDescriptorProto):
                    field.type = Field.TYPE_ENUM
                elif field.type != Field.TYPE_GROUP:
                    field.type = Field.TYPE_MESSAGE
                return True
            return not field.type_name

        for scope, message in messages(file.proto):
            for field in message.field:
                if not typed(field, scope):
                    raise self._undefined(field, scope, file)
        for scope, holder in scopes(file.proto):
            for index, field in reversed(list(enumerate(holder.extension))):
                if (extendee := resolved(field.extendee, scope)) and typed(field, scope):
                    field.extendee = f".{extendee.name}"
                else:  # Its number lies in an extension range, where any value is allowed.
                    field.Clear()
                    del holder.extension[index]
        for method in (method for service in file.proto.service for method in service.method):
            for side in ("input_type", "output_type"):
                if symbol := resolved(getattr(method, side), file.proto.package):
                    setattr(method, side, f".{symbol.name}")
        for name in {each.setting.name for each in file.options}:
            if enforced := _ENFORCED_OPTION.fullmatch(name):
                self._include(bundled_names(enforced[1])[0])

    def _undefined(self, field: Field, scope: str, file: ProtoFile) -> SchemaError:
        if lost := [name for name, found in self._imports[file].items() if not found]:
            names = " or ".join(map(quoted, lost[:3]))
            fix = f", and the import {names} was not found; supply that file, or correct the path"
        else:
            known = [name.rpartition(".")[2] for name in self._symbols.type_names]
            scalars = [name.removeprefix("TYPE_").lower() for name in Field.Type.keys()]  # noqa: SIM118
            fix = did_you_mean(field.type_name, [*known, *scalars]) or "; define it, or import its file"
        place = file.place_of(joined(scope, field.name))
        return SchemaError(f"{quoted(field.type_name)} is not defined{fix}", place)

    def _needs(self, file: ProtoFile) -> list[ProtoFile]:
        needed = dict.fromkeys([*filter(None, self._imports[file].values()), *file.borrowed])
        return [each for each in needed if each is not file]

    def _write_dependencies(self, file: ProtoFile) -> None:
        proto, needed = file.proto, self._needs(file)
        proto.dependency[:] = [each.proto.name for each in needed]
        proto.public_dependency[:] = [i for i, each in enumerate(needed) if each in self._public[file]]
        del proto.weak_dependency[:]
        del getattr(proto, "option_dependency", [])[:]  # It came with protobuf 6.

    def _in_order(self, files: Iterable[ProtoFile]) -> list[ProtoFile]:
        graph = {file: self._needs(file) for file in files}
        try:
            return [file for file in TopologicalSorter(graph).static_order() if file in graph]
        except CycleError as error:
            first, second, *_ = error.args[1]
            message = f"it and {first.path} need each other; move what both use to a third file"
            raise SchemaError(message, second.place_of(first.proto.name)) from None


def _bundled(name: str) -> ProtoFile | None:
    if name in bundled_names("google.protobuf"):
        return parse_text(name, read_text(google_include() / name), Path(name))
    proto = bundled_file(name)
    return proto and ProtoFile(with_retired_rules(proto) if name == BUF_VALIDATE else proto, Path(name))


def _bundled_file_with(type_name: str) -> str | None:
    package = re.split(r"\.[A-Z]", type_name)[0]
    return _bundled_types(package).get(type_name) if bundled_names(package) else None


@cache
def _bundled_types(package: str) -> dict[str, str]:
    files = [file.proto for file in filter(None, map(_bundled, bundled_names(package)))]
    return {name: file.name for file in files for name, _ in (*messages(file), *enums(file))}
