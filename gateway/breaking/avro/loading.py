"""Loads Avro files as the checker compares them: one type each, or a list of shared types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gateway.breaking.trees import FolderTree, Tree, search_top
from gateway.formats.avro.files import AvroFile, Finder
from gateway.formats.avro.model import Type
from gateway.formats.avro.type_lists import TypeList
from gateway.formats.documents import Document


@dataclass(frozen=True, eq=False)
class Schema:
    """One version of a file."""

    file: AvroFile
    main: Type | None
    """The type of its records. None where the file only lists types."""
    listed: list[Type]
    """The types that it lists, any of which a topic or another file may use."""
    referred: set[str]
    """The files of its own tree that were read for it."""

    @property
    def document(self) -> Document:
        return self.file.document

    @property
    def roots(self) -> list[Type]:
        return [*filter(None, [self.main]), *self.listed]

    def counterpart(self, old: Type) -> Type | None:
        """Gives the type that an earlier version's named type has become."""
        if same := self.file.named.get(old.name):
            return same
        return next((each for each in self._callable.get(_short(old.name), ()) if each.answers_to(old)), None)

    @cached_property
    def _callable(self) -> dict[str, list[Type]]:
        index: dict[str, list[Type]] = {}
        for each in self.roots:
            for name in (each.name, *each.aliases):
                index.setdefault(_short(name), []).append(each)
        return index


class Loader:
    """Reads schemas from trees."""

    def __init__(self, include: Mapping[str, Path]) -> None:
        """Prepares to load files. `include` has the folders of `-I`, by their names in the trees."""
        further = {name: FolderTree(folder) for name, folder in include.items()}
        self.finder = Finder(search_top, further, "; define it first, or pass its folder with -I")

    def load(self, tree: Tree, name: str, inner: str | None = None, *, of_topic: bool = False) -> Schema:
        """Loads one file. `inner` names the one type that counts, if the file defines it.

        A list of definitions in an `.avsc` holds shared types, unless it is `of_topic`: then it is a union.
        """
        file = self.finder.parse(tree, name)
        for record in file.root.records():
            _check_numbering(record)
        root, referred = file.root, {each.name for each in file.sources if each.files is tree}
        schema = Schema(file, file.main, [], referred)
        if inner and inner in file.named:
            return replace(schema, main=file.named[inner])
        defined = [each for index, each in enumerate(root.parts) if each.name and each.pointer == (index,)]
        defined = [each for each in defined if each.document is root.document]
        if isinstance(root.document, TypeList):
            return replace(schema, listed=defined)
        if root.kind == "union" and defined and defined == root.parts and not of_topic:
            return replace(schema, main=None, listed=defined)
        return schema


def _short(name: str) -> str:
    return name.rpartition(".")[2]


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
