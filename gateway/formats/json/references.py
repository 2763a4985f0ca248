"""Finds what a `$ref` leads to: by the specification, or else by what its writer must have meant."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from gateway.formats.documents import Document, Pointer
from gateway.formats.json.drafts import Draft
from gateway.wording import quoted

Finder = Callable[[Document, str, str], Document | None]
"""Gives another document, from the one that refers to it and its address as written and in full."""

HOLD_ONE = frozenset(
    {"additionalItems", "additionalProperties", "contains", "else", "if", "items", "not", "propertyNames"}
    | {"then", "unevaluatedItems", "unevaluatedProperties"}
)
HOLD_A_LIST = frozenset({"allOf", "anyOf", "oneOf", "items", "prefixItems"})
HOLD_BY_NAME = frozenset(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
)


@dataclass(eq=False)
class Resource:
    """A document, or a schema within one that has an `$id` of its own."""

    document: Document
    pointer: Pointer
    data: Any
    address: str
    draft: Draft
    validates: bool = True
    """False where its meta-schema leaves out the vocabulary of validation."""
    anchors: dict[str, Node] = field(default_factory=dict)
    dynamic_anchors: dict[str, Node] = field(default_factory=dict)


class Node(NamedTuple):
    """A schema at its place."""

    data: Any
    pointer: Pointer
    resource: Resource


class MissingDocumentError(LookupError):
    """A `$ref` names a document that is not at hand."""


class References:
    def __init__(self, root: Document, address: str, draft: Draft, find: Finder) -> None:
        """Indexes a schema's documents. `draft` holds where the root names none."""
        self._find = find
        self._by_address: dict[str, Resource] = {}
        self._roots: dict[Document, Resource] = {}
        self._nodes: dict[int, Node] = {}
        self.root = self._load(root, address, draft)

    def child(self, parent: Node, *steps: str | int) -> Node:
        data = parent.data
        for step in steps:
            data = data[step]
        return self._nodes.get(id(data)) or Node(data, (*parent.pointer, *steps), parent.resource)

    def resolve(self, node: Node, reference: str) -> Node:
        """Resolves a reference. Raises LookupError."""
        written, _, fragment = reference.partition("#")
        here = node.resource
        resource = self._resource(here, written) if written else here
        # Generators give each property an `$id`, and mean `#` to be the document all the same.
        for each in (resource, self._roots[resource.document]):
            for spelling in (unquote(fragment), fragment):
                if found := self._within(each, spelling):
                    return found
        raise LookupError(f"nothing is at {quoted(reference, 200)}")

    def _resource(self, here: Resource, written: str) -> Resource:
        address = joined(here.address, written)
        if known := self._by_address.get(unquote(address)):
            return known
        if not (document := self._find(here.document, written, address)):
            raise MissingDocumentError(address)
        return self._roots.get(document) or self._load(document, address, here.draft)

    def _within(self, resource: Resource, fragment: str) -> Node | None:
        node = Node(resource.data, resource.pointer, resource)
        if fragment and not fragment.startswith("/"):
            if anchored := resource.anchors.get(fragment):
                return anchored
            fragment = f"/{fragment}"
        try:
            for step in fragment.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                node = self.child(node, int(key) if isinstance(node.data, list) else key)
        except (LookupError, TypeError, ValueError):
            return resource.anchors.get(fragment) or (self._within(resource, "") if fragment == "/" else None)
        return self._index(node)

    def _load(self, document: Document, address: str, draft: Draft) -> Resource:
        resource = self._roots[document] = Resource(document, (), document.data, address, draft)
        self._by_address.setdefault(unquote(address), resource)
        self._index(Node(document.data, (), resource))
        return resource

    def _index(self, top: Node) -> Node:
        """Learns the identifiers of a schema and of those in it. Gives it with its own resource."""
        pending = [top]
        for node in pending:
            if isinstance(node.data, dict) and id(node.data) not in self._nodes:
                node = self._nodes[id(node.data)] = self._identified(node)
                pending += (self.child(node, *steps) for steps in _subschemas(node.data))
        return self._nodes.get(id(top.data), top)

    def _identified(self, node: Node) -> Node:
        data, resource = node.data, node.resource
        if data is resource.data:
            self._read_dialect(resource)
        draft = Draft.named(data.get("$schema")) or resource.draft
        identifier = data.get("id" if draft is Draft.V4 else "$id")
        if not isinstance(identifier, str) or ("$ref" in data and draft <= Draft.V7 and node.pointer):
            identifier = ""
        written, _, fragment = identifier.partition("#")
        if written:
            address = joined(resource.address, written)
            if data is not resource.data:
                resource = Resource(resource.document, node.pointer, data, address, resource.draft)
                self._read_dialect(resource)
            resource.address = address
            self._by_address.setdefault(unquote(address), resource)
        node = node._replace(resource=resource)
        for name in (unquote(fragment), data.get("$anchor"), dynamic := data.get("$dynamicAnchor")):
            if name and isinstance(name, str):
                resource.anchors.setdefault(name, node)
        if isinstance(dynamic, str) and resource.draft is Draft.V2020:
            resource.dynamic_anchors.setdefault(dynamic, node)
        return node

    def _read_dialect(self, resource: Resource) -> None:
        uri = resource.data.get("$schema")
        if isinstance(uri, str) and not Draft.named(uri):
            meta = self._find(resource.document, uri, uri)
            described = meta.data if meta and isinstance(meta.data, dict) else {}
            if isinstance(vocabularies := described.get("$vocabulary"), dict):
                resource.validates = any(each.endswith("/vocab/validation") for each in vocabularies)
            uri = described.get("$schema")
        resource.draft = Draft.named(uri) or resource.draft


def joined(base: str, reference: str) -> str:
    """Gives a reference's full address. Under a base such as a URN, it stays as it is."""
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def _subschemas(data: dict[str, Any]) -> Iterator[Pointer]:
    for keyword, value in data.items():
        if isinstance(value, list) and keyword in HOLD_A_LIST:
            yield from ((keyword, index) for index in range(len(value)))
        elif isinstance(value, dict) and keyword in HOLD_BY_NAME:
            yield from ((keyword, name) for name in value)
        elif keyword in HOLD_ONE:
            yield (keyword,)
