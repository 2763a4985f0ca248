"""Avro types as they are written: with aliases, defaults, custom attributes and positions."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway.breaking.documents import Document, Pointer, shown
from gateway.breaking.rules import Span
from gateway.breaking.trees import FolderTree, Tree, is_within
from gateway.errors import UsageError
from gateway.wording import did_you_mean, quoted

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_NAMED = ("record", "error", "enum", "fixed")


@dataclass(eq=False)
class Written:
    document: Document
    pointer: Pointer
    attributes: Mapping[str, Any]

    def span(self, *steps: str | int) -> Span:
        return self.document.span((*self.pointer, *steps))

    @property
    def aliases(self) -> list[str]:
        aliases = self.attributes.get("aliases")
        return [each for each in aliases if isinstance(each, str)] if isinstance(aliases, list) else []

    def require(self, key: str, kind: Any, what: str) -> Any:
        if not isinstance(self.attributes.get(key), kind):
            raise self.document.error(f'"{key}" must be {what}', (*self.pointer, key))
        return self.attributes[key]


@dataclass(eq=False)
class Type(Written):
    kind: str
    """A primitive's name, or `record`, `enum`, `fixed`, `array`, `map` or `union`."""
    name: str = ""
    """A named type's full name."""
    fields: dict[str, Field] = field(default_factory=dict)
    parts: list[Type] = field(default_factory=list)
    """A union's branches, or the one type in an array or map."""

    @property
    def branches(self) -> list[Type]:
        return self.parts if self.kind == "union" else [self]

    @property
    def has_names(self) -> bool:
        return bool(self.name) or any(each.has_names for each in self.parts)

    def answers_to(self, writer: Type) -> bool:
        """Whether a reader with this named type takes the writer's for its own."""
        namespace, _, short = self.name.rpartition(".")
        aliases = [_qualified(alias, namespace) for alias in self.aliases]
        return short == writer.name.rpartition(".")[2] or writer.name in aliases

    def __str__(self) -> str:
        if self.kind == "union":
            return f"[{', '.join(map(str, self.parts))}]"
        logical = self.attributes.get("logicalType")
        plain = f"{self.kind}<{self.parts[0]}>" if self.parts else self.name or self.kind
        return f"{plain} ({logical})" if logical else plain


@dataclass(eq=False)
class Field(Written):
    name: str
    type: Type

    @property
    def id(self) -> int | None:
        return self.attributes.get("field-id")

    def source_in(self, writer: Type) -> Field | None:
        """The writer's field that a reader with this field takes."""
        return next(
            (writer.fields[name] for name in (self.name, *self.aliases) if name in writer.fields), None
        )

    def __str__(self) -> str:
        return f"{self.name}: {self.type}"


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
        builder = _Builder(self, tree, name)
        root = builder.open(tree, name)
        chosen = builder.named.get(inner or "", root)
        self.files_of[chosen] = {each for source, each in builder.opened if source is tree}
        return chosen

    def find(self, tree: Tree, user: str, wanted: list[str]) -> tuple[Tree, str] | None:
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
                self._defines[text] = set(definitions(Document.avro(text, tree.path(name)).data, ""))
            return self._defines[text]
        return set()


class _Builder:
    def __init__(self, loader: Loader, tree: Tree, name: str) -> None:
        self._loader, self._tree, self._name = loader, tree, name
        self.named: dict[str, Type] = {}
        self.opened: set[tuple[Tree, str]] = set()

    def open(self, tree: Tree, name: str) -> Type:
        self.opened.add((tree, name))
        document = Document.avro(tree.read(name) or "", tree.path(name))
        return self._type(document, (), document.data, "")

    def _type(self, document: Document, pointer: Pointer, data: Any, namespace: str) -> Type:
        if isinstance(data, list):
            parts = [self._type(document, (*pointer, i), each, namespace) for i, each in enumerate(data)]
            return Type(document, pointer, {}, "union", parts=parts)
        if not isinstance(data, str | dict):
            raise document.error(f"expected an Avro type, and found {shown(data)}", pointer)
        written = Written(document, pointer, {"type": data} if isinstance(data, str) else data)
        kind = written.require("type", str | list | dict, "an Avro type")
        if not isinstance(kind, str):
            return self._type(document, (*pointer, "type"), kind, namespace)
        if kind in _PRIMITIVES:
            return Type(document, pointer, written.attributes, kind)
        if isinstance(data, dict) and kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            inner = written.require(key, str | list | dict, "an Avro type")
            return Type(
                document, pointer, data, kind, parts=[self._type(document, (*pointer, key), inner, namespace)]
            )
        if isinstance(data, dict) and kind in _NAMED:
            return self._definition(written, "record" if kind == "error" else kind, namespace)
        return self._reference(written, kind, namespace)

    def _definition(self, written: Written, kind: str, namespace: str) -> Type:
        written.require("name", str, "text")
        name = _full_name(written.attributes, namespace)
        self.named[name] = defined = Type(written.document, written.pointer, written.attributes, kind, name)
        if kind == "fixed":
            written.require("size", int, "a whole number")
        elif kind == "enum":
            symbols = written.require("symbols", list, "a list of names")
            if not all(isinstance(each, str) for each in symbols) or len(set(symbols)) < len(symbols):
                raise written.document.error(
                    '"symbols" must be a list of distinct names', (*written.pointer, "symbols")
                )
        else:
            self._add_fields(defined)
        return defined

    def _add_fields(self, record: Type) -> None:
        document = record.document
        if "reserved" in record.attributes:
            reserved = record.require("reserved", list, "a list of field ids and names")
            if not all(isinstance(each, int | str) for each in reserved):
                raise document.error(
                    '"reserved" must list field ids and names', (*record.pointer, "reserved")
                )
        for index, data in enumerate(record.require("fields", list, "a list")):
            written = Written(
                document, (*record.pointer, "fields", index), data if isinstance(data, dict) else {}
            )
            name = written.require("name", str, "text")
            if name in record.fields:
                raise document.error(f"{record.name} has two fields named {quoted(name)}", written.pointer)
            if "field-id" in data:
                written.require("field-id", int, "a whole number")
            inner = written.require("type", str | list | dict, "an Avro type")
            held = self._type(document, (*written.pointer, "type"), inner, record.name.rpartition(".")[0])
            record.fields[name] = Field(document, written.pointer, data, name, held)

    def _reference(self, written: Written, name: str, namespace: str) -> Type:
        wanted = [_qualified(name, namespace), name]
        if self.named.keys().isdisjoint(wanted):
            found = self._loader.find(self._tree, self._name, wanted)
            if found and found not in self.opened:
                self.open(*found)
        for candidate in wanted:
            if candidate in self.named:
                return self.named[candidate]
        hint = (
            did_you_mean(name, [*_PRIMITIVES, *self.named]) or "; define it first, or pass its folder with -I"
        )
        raise written.document.error(f"the type {quoted(name)} is not defined{hint}", written.pointer)


def _qualified(name: str, namespace: object) -> str:
    return name.removeprefix(".") if "." in name or not namespace else f"{namespace}.{name}"


def _full_name(data: Mapping[str, Any], enclosing: str) -> str:
    return _qualified(data["name"], enclosing if data.get("namespace") is None else data["namespace"])


def top_names(data: Any) -> list[str]:
    """The full name of a file's own type, then its aliases."""
    if not isinstance(data, dict) or not isinstance(data.get("name"), str):
        return []
    name, aliases = _full_name(data, ""), data.get("aliases")
    written = aliases if isinstance(aliases, list) else []
    return [name, *(_qualified(str(each), name.rpartition(".")[0]) for each in written)]


def definitions(data: Any, namespace: str) -> Iterator[str]:
    if isinstance(data, dict):
        if data.get("type") in _NAMED and isinstance(data.get("name"), str):
            yield (name := _full_name(data, namespace))
            namespace = name.rpartition(".")[0]
        data = [data.get(key) for key in ("type", "fields", "items", "values")]
    for each in data if isinstance(data, list) else ():
        yield from definitions(each, namespace)
