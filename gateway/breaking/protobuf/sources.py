"""Builds a schema from a tree's `.proto` files, or from a descriptor set."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError

from gateway.breaking.protobuf.buf_config import Workspace
from gateway.breaking.protobuf.model import File, Schema, raw_values
from gateway.breaking.protobuf.options import with_current_validate_names, without_foreign_options
from gateway.breaking.trees import Tree, is_within
from gateway.errors import Place, SchemaError
from gateway.formats.protobuf.bundled import bundled_file
from gateway.formats.protobuf.compiler import Compilation, find_in, imports_of, is_import_path
from gateway.wording import quoted

_LIBRARIES = ("google/", "confluent/", "buf/validate/")
_BUF_IMAGE_EXTENSION = 8042
_VALIDATE = "buf/validate/validate.proto"
_UNDEFINED = re.compile(r'"\.?([\w.]+)" is (?:not defined|resolved to)')


class AmbiguousImportError(SchemaError):
    """Two files import different things by one name, so they cannot be compiled together."""


@dataclass
class Sources:
    """A set of files of a tree, with those that they import."""

    tree: Tree
    workspace: Workspace
    include: Mapping[str, Path]
    """The folders of `-I`, by their names in the tree."""
    listed: Mapping[str, str] = field(default_factory=dict)
    """Each file's name in the tree, and the name by which it is paired."""
    stand_ins: Mapping[str, tuple[Tree, str]] = field(default_factory=dict)
    """For a file that does not compile, an earlier version to read in its place."""
    _imported: dict[str, str] = field(default_factory=dict, init=False)
    """From an import path to a name in the tree."""
    _missing: dict[Path, tuple[str | None, list[str]]] = field(default_factory=dict, init=False)
    """By the importer's path, its name in the tree and its imports that are nowhere."""

    def of(self, listed: Mapping[str, str]) -> Sources:
        return replace(self, listed=listed)

    def compilation(self, *, source_info: bool) -> Compilation:
        self._follow_imports()
        by_name = {name: path for path, name in self._imported.items()}
        roots = [by_name.get(name) or self._name_root(name) for name in self.listed]
        return Compilation.gather(roots, self._compilable, source_info=source_info)

    def explained(self, error: SchemaError) -> SchemaError:
        """Adds the missing imports to a compiler's error.

        A type that is not defined may well be in an import that is missing.
        """
        undefined = _UNDEFINED.match(error.message)
        if not undefined or not error.place or error.place.path not in self._missing:
            return error
        name, imports = self._missing[error.place.path]
        in_package = (
            each for each in imports if undefined[1].startswith(each.rpartition("/")[0].replace("/", "."))
        )
        likely = sorted(in_package, key=len, reverse=True) or imports
        module = self.workspace.module_of(name) if name else None
        listed = " or ".join(quoted(each, 200) for each in likely)
        advice = _how_to_get(likely[0], module.dependencies if module else ())
        return SchemaError(
            f"{quoted(undefined[1], 200)} needs {listed}, which was not found; {advice}", error.place
        )

    def _compilable(self, path: str) -> tuple[Path, str] | None:
        """Returns an import's path and text for the compiler.

        A missing import is taken for an empty file, which serves if it would give only options.
        """
        if (found := self._find(path)) is None:
            return None if _is_bundled(path) else (Path(path), 'syntax = "proto3";')
        file, text = found
        absent = [each for each, _ in imports_of(text) if is_import_path(each) and not self._has(each)]
        if _VALIDATE in absent:
            text = with_current_validate_names(text)
        if missing := [each for each in absent if not _is_bundled(each)]:
            self._missing[file] = self._imported.get(path), missing
            text = without_foreign_options(text)
        return file, text

    def _has(self, path: str) -> bool:
        return path in self._imported or find_in(self.include.values(), path) is not None

    def _find(self, path: str) -> tuple[Path, str] | None:
        if name := self._imported.get(path):
            return self.tree.path(name), self._text(name)
        return find_in(self.include.values(), path)

    def _text(self, name: str) -> str:
        tree, then = self.stand_ins.get(name, (self.tree, name))
        return tree.read(then) or ""

    def schema(self, compiled: FileDescriptorSet) -> Schema:
        files = []
        for proto in compiled.file:
            name = self._imported.get(proto.name)
            listed = name in self.listed
            own = (
                name is not None
                and not proto.name.startswith(_LIBRARIES)
                and not self.workspace.leaves_out(name)
            )
            paired = self.listed.get(name, name) if name else f"/{proto.name}"
            files.append(
                File(proto, paired, self.tree.path(name) if name else Path(proto.name), listed or own, listed)
            )
        return Schema(files)

    def _follow_imports(self) -> None:
        pending, seen = list(self.listed), set(self.listed)
        found: dict[tuple[str, str], str | None] = {}
        while pending:
            importer = pending.pop()
            for path, _ in imports_of(self._text(importer)):
                key = (posixpath.dirname(importer), path)
                if key not in found:
                    found[key] = self._resolve(importer, path) if is_import_path(path) else None
                if name := found[key]:
                    if self._imported.setdefault(path, name) != name and len(self.listed) > 1:
                        raise AmbiguousImportError(f"{quoted(path, 200)} stands for two files")
                    if name not in seen:
                        seen.add(name)
                        pending.append(name)

    def _resolve(self, importer: str, path: str) -> str | None:
        """Resolves an import from a module's roots, else from the checked folder, else from the folders above
        the importer.
        """
        module = self.workspace.module_of(importer)
        roots = module.siblings if module else ["."] if is_within(importer, ".") else []
        for folder in (*roots, *self.include, *self.tree.folders_above(importer)):
            name = self.tree.join(folder, path)
            if name != importer and self.tree.read(name) is not None:
                return name
        return None

    def _name_root(self, name: str) -> str:
        """Returns an import path for a file that nothing imports."""
        module = self.workspace.module_of(name)
        path = self.tree.relative(name, module.root) if module else name.replace("../", "")
        while path in self._imported:
            path = f"_/{path}"
        self._imported[path] = name
        return path


@cache
def _is_bundled(path: str) -> bool:
    return path.startswith("google/protobuf/") or bundled_file(path) is not None


def _how_to_get(path: str, dependencies: Sequence[str]) -> str:
    if not dependencies:
        return "pass its import root with -I, or correct the path"
    likely = [
        each for each in dependencies if path.partition("/")[0] in each.partition("/")[2]
    ] or dependencies
    exports = " and ".join(f"`buf export {each} -o .deps`" for each in likely)
    return f"buf.yaml depends on {', '.join(likely)}: run {exports}, and pass -I .deps"


def read_descriptor_set(path: Path, data: bytes, new: Schema, *, whole: bool) -> Schema:
    """Reads a set that protoc or buf wrote. Only if `whole` is a file that `new` lacks a deletion."""
    try:
        protos = FileDescriptorSet.FromString(data).file
    except DecodeError:
        protos = FileDescriptorSet().file
    if not protos or not all(proto.name for proto in protos):
        raise SchemaError(
            "this is not a descriptor set; write one with `buf build -o FILE.binpb`", Place(path)
        )
    files = []
    for proto in protos:
        counterpart = _moved_file(proto.name, list(new.files.values()))
        image = b"".join(raw_values(proto.SerializeToString(), _BUF_IMAGE_EXTENSION))
        is_library = proto.name.startswith(_LIBRARIES) or any(raw_values(image, 1))
        files.append(File(proto, counterpart or proto.name, path, bool(counterpart) or not is_library, whole))
    only = [file.name for file in new.files.values() if file.listed]
    if not whole and len(only) == 1 and only[0] not in (file.name for file in files):
        files[-1].name = only[0]  # Two single files are compared whatever their names.
    return Schema(files)


def _moved_file(path: str, files: Sequence[File]) -> str | None:
    """Returns the new file that had this import path, perhaps from another root."""
    exact = (file.name for file in files if path in (file.proto.name, file.name))
    close = (file.name for file in files if file.name.endswith(f"/{path}") or path.endswith(f"/{file.name}"))
    return next(exact, None) or next(close, None)
