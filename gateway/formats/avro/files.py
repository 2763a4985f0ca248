"""Loads Avro schemas in files, with the types that they take from other files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gateway.errors import Place, SchemaError, UsageError
from gateway.formats.avro import type_lists
from gateway.formats.avro.idl import read_idl
from gateway.formats.avro.model import Type
from gateway.formats.avro.parser import Parser, defined_names
from gateway.formats.avro.type_lists import Import, TypeList
from gateway.formats.documents import Document
from gateway.formats.project_files import Files, Folder, folders_up_to
from gateway.formats.source import AVRO_SUFFIXES
from gateway.textfiles import read_text
from gateway.wording import did_you_mean, quoted

_STARTS_AS_JSON = re.compile(r'\s*[{\["]')


class File(NamedTuple):
    files: Files
    name: str


def avro_document(text: str, path: Path) -> Document:
    """Reads a schema, a protocol or IDL. A registry holds JSON, whatever the file that it came from."""
    if path.suffix.lower() == ".avdl" and not _STARTS_AS_JSON.match(text):
        return _idl(text, path)
    document = Document.avro(text, path)
    return type_lists.Protocol.of(document) if type_lists.is_protocol(document.data) else document


def _idl(text: str, path: Path) -> TypeList:
    try:
        return replace(_translated(text), path=path)
    except SchemaError as error:
        raise SchemaError(error.message, replace(error.place or Place(path), path=path)) from None


@lru_cache(maxsize=1024)
def _translated(text: str) -> TypeList:
    """Translates IDL. It is cached, since an import is the same in most commits and for all its users."""
    return read_idl(text, Path())


@dataclass(frozen=True, eq=False)
class AvroFile:
    """A parsed file."""

    root: Type
    """For IDL and protocols, a union that lists the file's types."""
    named: Mapping[str, Type]
    """By full name, its own types and those that it uses."""
    sources: Sequence[File]
    """Every file that was read for it, itself first."""

    @property
    def document(self) -> Document:
        return self.root.document

    @property
    def main(self) -> Type | None:
        """Returns the type of its records, where the file says which."""
        if not isinstance(self.document, TypeList):
            return self.root
        return self.root.parts[-1] if self.document.has_main else None

    def chosen(self, name: str | None) -> Type:
        """Gives the type of that name, else the main one, else the only record that no other uses."""
        if name is None and self.main:
            return self.main
        if name is None:
            matches = self._outermost()
        elif exact := self.named.get(name.removeprefix(".")):
            return exact
        else:
            matches = [each for full, each in self.named.items() if full.endswith(f".{name}")]
        if len(matches) == 1:
            return matches[0]
        names = [each.name for each in matches or self.named.values() if each.kind == "record"]
        listed = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
        if matches:
            message = f"say which record the stream carries, with messageType or --message-type: {listed}"
        elif name is None:
            message = "the file defines no record"
        else:
            message = f"there is no record {quoted(name)}{did_you_mean(name, names) or f'; it has {listed}'}"
        raise SchemaError(message, Place(self.document.path))

    def _outermost(self) -> list[Type]:
        records = [each for each in self.root.parts if each.attributes.get("type") == "record"]
        used = used_by_others(records)
        return [each for each in records if each not in used] or records


def used_by_others(types: Sequence[Type]) -> set[Type]:
    """Gives the types that a field of another of these holds, itself or in an array, map or union."""
    used = set()
    for user in types:
        held = [field.type for field in user.fields.values()]
        for each in held:
            held += each.parts
        used |= set(held) - {user}
    return used


class Finder:
    """Parses files. A name that one does not define is sought in its imports, then in the files near it."""

    def __init__(
        self, top: Callable[[Any, str], str], include: Mapping[str, Files] | None = None, advice: str = ""
    ) -> None:
        """Prepares to search for types.

        `top` gives the highest folder to search from a folder. `include` has further ones, by name.
        """
        self._top = top
        self._include = include or {}
        self._advice = advice
        self._defines: dict[str, set[str]] = {}
        self._found: dict[tuple[str, str], str] = {}
        self._listings: dict[File, list[str]] = {}

    def parse(self, files: Files, name: str) -> AvroFile:
        """Parses a file, with the types that it takes from others.

        Raises SchemaError, or UsageError where a file is not text.
        """
        opened: dict[File, Document] = {}
        imported: dict[str, Document] = {}
        missing: list[tuple[Document, Import]] = []

        def open_file(first: File) -> Document:
            pending = [first]
            for file in pending:
                if file in opened:
                    continue
                opened[file] = document = avro_document(
                    file.files.read(file.name) or "", file.files.path(file.name)
                )
                for each in defined_names(document.data) if file != first else ():
                    imported.setdefault(each, document)
                for line in document.imports if isinstance(document, TypeList) else ():
                    if target := self._imported(file, line.path):
                        pending.append(target)
                    else:
                        missing.append((document, line))
            return opened[first]

        def find(wanted: Sequence[str]) -> Document | None:
            if known := next(filter(None, map(imported.get, wanted)), None):
                return known
            if found := self.find(files, name, wanted):
                return open_file(found)
            for document, line in missing:
                message = f"the import {quoted(line.path, 200)} is missing, and the type {quoted(wanted[-1])}"
                raise SchemaError(f"{message} is not defined{self._advice}", Place(document.path, line.line))
            return None

        parser = Parser(find, self._advice)
        return AvroFile(parser.parse(open_file(File(files, name))), parser.named, list(opened))

    def find(self, files: Files, user: str, wanted: Sequence[str]) -> File | None:
        """Gives the file that defines one of the full names `wanted`: the nearest, and named after it."""
        home = files.join(user, "..")
        # In most versions it is where it was in the last, which saves listing each commit's files.
        last = self._found.get((home, wanted[0]))
        if last and not self.defined_in(File(files, last)).isdisjoint(wanted):
            return File(files, last)
        stem = wanted[0].rpartition(".")[2].lower()

        def rank(name: str) -> tuple[bool, ...]:
            folder, base = posixpath.split(name.lower())
            return (folder or ".") != home.lower(), stem not in base, not base.endswith(".avsc")

        for folder in self._folders(files, home):
            for name in sorted(self._listing(folder), key=rank):
                if not self.defined_in(File(folder.files, name)).isdisjoint(wanted):
                    self._found[home, wanted[0]] = name
                    return File(folder.files, name)
        return None

    def _imported(self, user: File, path: str) -> File | None:
        """Finds an imported file.

        Java looks beside the file and then on its class path, whose folders we can only guess.
        """
        files, home = user.files, user.files.join(user.name, "..")
        places = (File(each.files, each.files.join(each.name, path)) for each in self._folders(files, home))
        return next((each for each in places if each.files.read(each.name) is not None), None)

    def _folders(self, files: Files, home: str) -> Iterator[File]:
        climb = folders_up_to(files, home, self._top(files, home))
        near = climb.index(".") + 1 if "." in climb else 1
        # An earlier version's own copy of a further folder comes before today's.
        yield from (File(files, each) for each in (*climb[:near], *self._include))
        yield from (File(each, ".") for each in self._include.values())
        yield from (File(files, each) for each in climb[near:])

    def _listing(self, folder: File) -> list[str]:
        if folder not in self._listings:
            names = folder.files.names(folder.name)
            self._listings[folder] = [each for each in names if each.lower().endswith(AVRO_SUFFIXES)]
        return self._listings[folder]

    def defined_in(self, file: File) -> set[str]:
        with suppress(UsageError):  # Another schema's fault is reported when that one is read.
            text = file.files.read(file.name) or ""
            if text not in self._defines:
                self._defines[text] = defined_names(avro_document(text, file.files.path(file.name)).data)
            return self._defines[text]
        return set()


def read_avro_file(path: Path, top: Path) -> AvroFile:
    """Parses a file on disk, and seeks its references anywhere under `top`."""
    read_text(path)  # For its words about a file that cannot be read.
    folder = Folder(path.parent)
    return Finder(lambda *_: folder.join(".", top.as_posix())).parse(folder, path.name)
