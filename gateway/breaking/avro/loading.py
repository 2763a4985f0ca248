"""Avro schemas from a tree of files, with the types that they take from its other files."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.breaking.trees import FolderTree, Tree, is_within
from gateway.errors import UsageError
from gateway.formats.avro.model import Type
from gateway.formats.avro.parser import Parser, defined_names
from gateway.formats.documents import Document


class Loader:
    """Reads schemas from trees. A name that a file does not define is sought in the tree's other files."""

    def __init__(self, include: Mapping[str, Path]) -> None:
        """`include` has the folders of `-I`, by their names in the trees."""
        self._include = {name: FolderTree(folder) for name, folder in include.items()}
        self.files_of: dict[Type, set[str]] = {}
        """For each schema that was loaded, the files that it took types from."""
        self._defines: dict[str, set[str]] = {}
        self._found: dict[tuple[str, str], str] = {}
        self._listings: dict[tuple[Tree, str], list[str]] = {}

    def load(self, tree: Tree, name: str, inner: str | None = None) -> Type:
        """The file's type, or the one named `inner` if the file defines that."""
        opened: dict[tuple[Tree, str], Document] = {}

        def open_file(source: Tree, file: str) -> Document:
            if (source, file) not in opened:
                opened[source, file] = Document.avro(source.read(file) or "", source.path(file))
            return opened[source, file]

        def find(wanted: Sequence[str]) -> Document | None:
            found = self.find(tree, name, wanted)
            return open_file(*found) if found else None

        parser = Parser(find, advice="; define it first, or pass its folder with -I")
        root = parser.parse(open_file(tree, name))
        chosen = parser.named.get(inner or "", root)
        for record in root.records():
            _check_numbering(record)
        self.files_of[chosen] = {each for source, each in opened if source is tree}
        return chosen

    def find(self, tree: Tree, user: str, wanted: Sequence[str]) -> tuple[Tree, str] | None:
        """The file that defines one of the full names `wanted`: near its user first, and named after it."""
        home = tree.folder_of(user)
        # In most versions it is where it was in the last, which saves listing each commit's files.
        last = self._found.get((home, wanted[0]))
        if last and not self._defined_in(tree, last).isdisjoint(wanted):
            return tree, last
        stem = wanted[0].rpartition(".")[2].lower()
        folders = [(tree, home), *([(tree, ".")] if is_within(user, ".") else [])]
        # An earlier version's own copy of a folder of `-I` comes before today's.
        folders += [(tree, name) for name in self._include]
        for source, folder in (*folders, *((each, ".") for each in self._include.values())):
            if (source, folder) not in self._listings:
                self._listings[source, folder] = [
                    n for n in source.names(folder) if n.lower().endswith(".avsc")
                ]
            names = self._listings[source, folder]
            for name in sorted(names, key=lambda name: stem not in posixpath.basename(name).lower()):
                if not self._defined_in(source, name).isdisjoint(wanted):
                    self._found[home, wanted[0]] = name
                    return source, name
        return None

    def _defined_in(self, tree: Tree, name: str) -> set[str]:
        with suppress(UsageError):  # Another schema's fault is reported when that one is checked.
            text = tree.read(name) or ""
            if text not in self._defines:
                self._defines[text] = defined_names(Document.avro(text, tree.path(name)).data)
            return self._defines[text]
        return set()


def _check_numbering(record: Type) -> None:
    """Refuses a `reserved` or `field-id` that the rules could not read. Avro itself ignores both."""
    if "reserved" in record.attributes:
        reserved = record.require("reserved", list, "a list of field ids and names")
        if not all(isinstance(each, int | str) for each in reserved):
            message = '"reserved" must list field ids and names'
            raise record.document.error(message, (*record.pointer, "reserved"))
    for field in record.fields.values():
        if "field-id" in field.attributes:
            field.require("field-id", int, "a whole number")
