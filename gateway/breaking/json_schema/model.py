"""A JSON Schema's subschemas, with their positions, and with `$ref` followed among local files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from xxhash import xxh3_128_intdigest

from gateway.breaking.json_schema import keywords
from gateway.breaking.trees import Tree
from gateway.errors import Span
from gateway.formats.documents import Document, Pointer, shown
from gateway.formats.json.local_files import Locator
from gateway.formats.json.references import joined
from gateway.wording import did_you_mean

_SHAPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(keywords.ONE_SCHEMA, (dict | bool, "a schema")),
    **dict.fromkeys([*keywords.SCHEMA_LISTS, "enum", "required"], (list, "a list")),
    **dict.fromkeys([*keywords.SCHEMA_MAPS, "dependentRequired"], (dict, "an object")),
    **dict.fromkeys(keywords.NUMBERS, (int | Decimal, "a number")),
    **dict.fromkeys(keywords.TEXTS, (str, "text")),
    "items": (dict | bool | list, "a schema"),
    "type": (str | list, "a type, or a list of types"),
}


@dataclass(eq=False)
class Node:
    file: SchemaDocument
    pointer: Pointer
    data: Any
    base: str
    """The address that its references are relative to."""

    @cached_property
    def keywords(self) -> dict[str, Any]:
        if not isinstance(self.data, dict):
            return {}
        if "$ref" in self.data and self.file.ref_stands_alone:
            return {"$ref": self.data["$ref"]}
        return self.data

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.keywords.get(keyword, default)

    def child(self, *steps: str | int) -> Node | None:
        return self.file.nodes.get((*self.pointer, *steps)) if steps[0] in self.keywords else None

    def children(self, keyword: str) -> list[Node]:
        """Returns the schemas in a keyword's list or object."""
        value = self.get(keyword, ())
        steps = range(len(value)) if isinstance(value, list) else value
        return [child for step in steps if (child := self.child(keyword, step))]

    def span(self, *steps: str | int) -> Span:
        return self.file.document.span((*self.pointer, *steps))

    @cached_property
    def target(self) -> Node | None:
        """Returns what its `$ref` names. None without one, or where that is in no local file."""
        return self.file.resolve(self) if "$ref" in self.keywords else None

    @cached_property
    def fingerprint(self) -> int:
        """Returns a number that is equal for two nodes that assert the same, through their references."""
        own, targets = self._own
        return _number((own, *(each._reach for each in targets)))

    @cached_property
    def _reach(self) -> int:
        """Returns a number for it and all that its references lead to, which can be itself again."""
        reached = [self]
        seen = {self}
        for node in reached:
            for target in node._own[1]:
                if target not in seen:
                    seen.add(target)
                    reached.append(target)
        order = {node: index for index, node in enumerate(reached)}
        return _number(tuple((node._own[0], *map(order.get, node._own[1])) for node in reached))

    @cached_property
    def _own(self) -> tuple[int, tuple[Node, ...]]:
        """Returns a number for what it asserts in its own text, and the targets of the references there."""
        plain = {key: self.keywords[key] for key in sorted(self.keywords.keys() & keywords.ASSERTIONS)}
        inner = {steps: child._own for steps, _ in subschemas(plain) if (child := self.child(*steps))}
        nested = {steps[0] for steps in inner} - {"dependencies"}
        values = tuple((key, key in nested or value) for key, value in plain.items())
        own = self.data is False, bool(self.target), values, tuple((k, each[0]) for k, each in inner.items())
        return _number(own), (*filter(None, [self.target]), *(t for each in inner.values() for t in each[1]))

    @cached_property
    def parts(self) -> list[Node]:
        """Returns the node, and all that `$ref` and `allOf` add to it."""
        parts = [self]
        for part in parts:
            added = [*filter(None, [part.target]), *part.children("allOf")]
            parts += [each for each in added if each not in parts]
        return parts


@dataclass(eq=False)
class SchemaDocument:
    tree: Tree
    name: str
    document: Document
    loaded: dict[str, SchemaDocument]
    """The files that were read for one schema, by name."""
    locator: Locator
    nodes: dict[Pointer, Node] = field(default_factory=dict)
    addresses: dict[str, Node] = field(default_factory=dict)
    _others: dict[tuple[str, str], Node | None] = field(default_factory=dict)

    @classmethod
    def open(
        cls, tree: Tree, name: str, loaded: dict[str, SchemaDocument], locator: Locator
    ) -> SchemaDocument:
        if name not in loaded:
            loaded[name] = file = cls(
                tree, name, Document.parse(tree.read(name) or "", tree.path(name)), loaded, locator
            )
            file.addresses[""] = file._add((), file.document.data, "")
        return loaded[name]

    @cached_property
    def ref_stands_alone(self) -> bool:
        """Tells whether the document's draft ignores keywords beside `$ref`.

        Up to draft 7, keywords beside `$ref` are ignored.
        """
        data = self.document.data
        return isinstance(data, dict) and bool(re.search(r"draft-0\d", str(data.get("$schema"))))

    def resolve(self, node: Node) -> Node | None:
        root = self.holder_of(node)
        return root and root.file._inside(root, unquote(node.get("$ref").partition("#")[2]))

    def holder_of(self, node: Node) -> Node | None:
        """Gives the schema that a `$ref` names before its `#`."""
        written = node.get("$ref").partition("#")[0]
        address = joined(node.base, written) if written else node.base
        if address not in self.addresses and (written, node.base) not in self._others:
            name = self.locator.locate(self.tree, self.name, written, node.base)
            other = SchemaDocument.open(self.tree, name, self.loaded, self.locator) if name else None
            self._others[written, node.base] = (
                other.addresses.get(address, other.nodes[()]) if other else None
            )
        return self.addresses.get(address) or self._others[written, node.base]

    def _inside(self, root: Node, fragment: str) -> Node | None:
        if fragment and not fragment.startswith("/"):
            return self.addresses.get(f"{root.base}#{fragment}")
        pointer, data = root.pointer, root.data
        for word in fragment.split("/")[1:]:
            step = (
                int(word)
                if isinstance(data, list) and word.isdecimal()
                else word.replace("~1", "/").replace("~0", "~")
            )
            try:
                pointer, data = (*pointer, step), data[step]
            except (LookupError, TypeError):
                return None
        return self.nodes.get(pointer) or self._add(pointer, data, root.base)

    def _add(self, pointer: Pointer, data: Any, base: str) -> Node:
        if not isinstance(data, dict | bool):
            raise self.document.error(f"expected a schema, and found {shown(data)}", pointer)
        self.nodes[pointer] = node = Node(self, pointer, data, base)
        if isinstance(data, dict):
            self._check(pointer, data)
            self._name(node)
            for steps, inner in subschemas(data):
                self._add((*pointer, *steps), inner, node.base)
        return node

    def _name(self, node: Node) -> None:
        identifier = node.data.get("$id", node.data.get("id"))
        if isinstance(identifier, str):
            written, _, fragment = identifier.partition("#")
            address = joined(node.base, written) if written else node.base
            self.addresses.setdefault(f"{address}#{fragment}" if fragment else address, node)
            node.base = node.base if fragment else address
        for key in ("$anchor", "$dynamicAnchor"):
            if key in node.data:
                self.addresses[f"{node.base}#{node.data[key]}"] = node

    def _check(self, pointer: Pointer, data: dict[str, Any]) -> None:
        for key in data.keys() & _SHAPES.keys():
            if not isinstance(data[key], _SHAPES[key][0]):
                raise self.document.error(f'"{key}" must be {_SHAPES[key][1]}', (*pointer, key))
        types = data.get("type", [])
        for name in [types] if isinstance(types, str) else types:
            if name not in tuple(keywords.TYPES):
                hint = did_you_mean(str(name), keywords.TYPES)
                raise self.document.error(f"{shown(name)} is not a JSON type{hint}", (*pointer, "type"))
        if not all(isinstance(name, str) for name in data.get("required", ())):
            raise self.document.error('"required" must list names', (*pointer, "required"))
        if data.get("multipleOf", 1) <= 0:
            raise self.document.error('"multipleOf" must be above 0', (*pointer, "multipleOf"))


def _number(structure: object) -> int:
    return xxh3_128_intdigest(repr(structure).encode(errors="backslashreplace"))


def load(tree: Tree, name: str, locator: Locator) -> Node:
    """Loads a file, and returns the root of its schema.

    Every reference is followed now, so that all its files are known.
    """
    loaded: dict[str, SchemaDocument] = {}
    root = SchemaDocument.open(tree, name, loaded, locator).nodes[()]
    followed: set[Node] = set()
    while pending := [
        node for file in loaded.values() for node in file.nodes.values() if node not in followed
    ]:
        followed.update(pending)
        for node in pending:
            _ = node.target
    return root


def subschemas(data: dict[str, Any]) -> Iterator[tuple[Pointer, Any]]:
    for key, value in data.items():
        if isinstance(value, list) and (key in keywords.SCHEMA_LISTS or key == "items"):
            yield from (((key, index), each) for index, each in enumerate(value))
        elif key in keywords.SCHEMA_MAPS:
            is_names = key == "dependencies"
            yield from (
                ((key, name), each)
                for name, each in value.items()
                if not (is_names and isinstance(each, list))
            )
        elif key in keywords.ONE_SCHEMA:
            yield (key,), value


def is_same(one: Node, other: Node, assumed: set[tuple[Node, Node]] | None = None) -> bool:
    """Tells whether the two assert the same, word for word, through their references."""
    assumed = set() if assumed is None else assumed
    if (one, other) in assumed or one.fingerprint == other.fingerprint:
        return True
    assumed.add((one, other))
    if (one.data is False) != (other.data is False):
        return False
    names = (one.keywords.keys() | other.keywords.keys()) & keywords.ASSERTIONS
    return all(has_same(one, other, name, assumed) for name in names)


def has_same(one: Node, other: Node, keyword: str, assumed: set[tuple[Node, Node]] | None = None) -> bool:
    if keyword not in one.keywords or keyword not in other.keywords:
        return (keyword in one.keywords) == (keyword in other.keywords)
    if keyword == "$ref" and one.target and other.target:
        return is_same(one.target, other.target, assumed)
    mine, theirs = ([steps for steps, _ in subschemas({keyword: each.get(keyword)})] for each in (one, other))
    has_plain_values = not mine or keyword == "dependencies"
    if has_plain_values and canonical(one.get(keyword)) != canonical(other.get(keyword)):
        return False
    inner = ((one.child(*steps), other.child(*steps)) for steps in mine)
    return set(mine) == set(theirs) and all(a and b and is_same(a, b, assumed) for a, b in inner)


def canonical(value: Any) -> Any:
    """Returns a hashable form in which 1 equals 1.0, and neither equals true."""
    if isinstance(value, dict):
        return frozenset((key, canonical(each)) for key, each in value.items())
    if isinstance(value, list):
        return ("array", *map(canonical, value))
    return ("boolean", value) if isinstance(value, bool) else value
