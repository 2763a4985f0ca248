"""Finds which of the contract's fields each part of a decoded record is, whatever its writer calls it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from gateway.binding.fields import BoundField
from gateway.binding.record import row_field
from gateway.contract.model import LogicalType, Stream
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.shapes import ANY, Kind, Shape
from gateway.values.quoting import quote
from gateway.wire.envelopes import envelope_named
from gateway.wire.envelopes.base import Envelope
from gateway.wire.writers import Writer

_SEPARATORS = re.compile(r"[\s_.-]")


class Part(NamedTuple):
    """A part is a member, entry or element of a value."""

    key: Any
    value: Any
    node: Node
    step: str
    """This is what it adds to a violation's `field`: `.sku`, `[2]`, or nothing."""


class Node:
    """A node is a position in a value. This base class is one of which the contract says nothing."""

    classified = False
    secret = False
    """This is true where it is classified, or something in it is."""
    hides_keys = False
    is_map = False
    """This is true where its keys are data, and not the names of fields."""
    may_be_text = False
    """This is true where it can rightly be JSON in a string."""

    def __init__(self, *, classified: bool = False) -> None:
        self.classified = self.secret = classified

    def parts(self, value: dict[Any, Any] | list[Any]) -> Iterator[Part]:
        if isinstance(value, list):
            return (Part(index, item, self, f"[{index}]") for index, item in enumerate(value))
        return (Part(key, item, self, f".{key}") for key, item in value.items())


PLAIN, SECRET = Node(), Node(classified=True)


class _Bound(Node):
    def __init__(self, bound: BoundField) -> None:
        self._bound = bound
        self.classified, self.secret, self.hides_keys = bound.classified, bound.secret, bound.hides_keys
        self.may_be_text = bound.shape.stated is JSON_TEXT
        declared = bound.declared
        keyed = bool(declared and (declared.keys or declared.type is LogicalType.MAP))
        self._has_fields = bool(declared and declared.fields)
        self.is_map = not self._has_fields and (keyed or bound.shape.kind is Kind.MAP)

    def parts(self, value: dict[Any, Any] | list[Any]) -> Iterator[Part]:
        if isinstance(value, list):
            # A list of records where one record belongs still holds that record's secrets.
            node = self if self._has_fields else self._items
            return (Part(index, item, node, f"[{index}]") for index, item in enumerate(value))
        if self.is_map:
            return (Part(key, item, self._items, f"[{quote(key)}]") for key, item in value.items())
        return self._members_of(value)

    def _members_of(self, record: dict[Any, Any]) -> Iterator[Part]:
        found = [self._members.get(key) or self._alike.get(folded(key)) for key in record]
        # Where a secret is missing, a member that nothing accounts for may be that secret under a new name.
        lacks_secret = self.secret and (not self._has_fields or not self._secrets.issubset(found))
        for (key, item), node in zip(record.items(), found, strict=True):
            if node is None:
                yield Part(key, item, SECRET if lacks_secret else PLAIN, f".{key}")
            else:
                yield Part(key, item, node, f".{node._bound.name}")

    @cached_property
    def _items(self) -> Node:
        node = _Bound(self._bound.bind_items())
        return SECRET if self.secret and not node.secret and not self.hides_keys else node

    @cached_property
    def _members(self) -> dict[str, _Bound]:
        """Gives the members by each name that a writer can use. A secret wins a name that two could claim."""
        bound, written = self._bound, self._bound.written or ANY
        records = [shape for shape in written.options or (written,) if shape.kind is Kind.RECORD]
        by_name: dict[str, _Bound] = {}
        children = [child for name in bound.member_names() if (child := bound.bind(name))]
        for child in sorted(children, key=lambda each: each.secret):
            names = [member.name for record in records if (member := child.source_in(record))]
            if child.secret or not names:
                names += [
                    child.name,
                    child.wire_name,
                    *(child.expected_member.aliases if child.expected_member else ()),
                ]
            by_name |= dict.fromkeys(names, _Bound(child))
        return by_name

    @cached_property
    def _alike(self) -> dict[str, _Bound]:
        return {folded(name): node for name, node in self._members.items() if node.secret}

    @cached_property
    def _secrets(self) -> frozenset[_Bound]:
        return frozenset(self._alike.values())


class _Enveloped(Node):
    """This node is a record whose row is in an envelope."""

    def __init__(self, envelope: Envelope, row: Node, copies: dict[str, Node]) -> None:
        self._envelope, self._row, self._copies = envelope, row, copies
        self.secret, self.may_be_text = row.secret, row.may_be_text

    def parts(self, value: dict[Any, Any] | list[Any]) -> Iterator[Part]:
        envelope = self._envelope
        if isinstance(value, list):
            return Node.parts(self, value)
        if wrapper := envelope.wrapper(value):
            return (
                Part(key, item, self, "") if key == wrapper else self._beside(key, item)
                for key, item in value.items()
            )
        if not envelope.row or (envelope.fault(value) and value.keys().isdisjoint(self._copies)):
            return self._row.parts(value)
        return (self._part(key, item) for key, item in value.items())

    def _part(self, key: str, item: Any) -> Part:
        if key == self._envelope.row:
            return Part(key, item, self._row, "")
        return self._beside(key, item)

    def _beside(self, key: str, item: Any) -> Part:
        harmless = not self.secret or self._envelope.is_metadata(key, item)
        # No violation's field starts with `$`, so nothing outside the row is marked.
        return Part(key, item, self._copies.get(key) or (PLAIN if harmless else SECRET), f".${key}")


def bind(stream: Stream, writer: Writer) -> Node:
    """Gives the root of this writer's records."""
    envelope, record = envelope_named(stream.envelope), writer.schema.shape if writer.schema else ANY
    declared = row_field(stream)

    def row(written: Shape | None) -> Node:
        return _Bound(BoundField("", "", declared, envelope.row_shape(writer.expected), written))

    if not stream.envelope:
        return row(record)
    record = envelope.content_shape(record) or ANY
    copies = {
        name: row(record.members[name].shape if name in record.members else ANY) for name in envelope.copies
    }
    return _Enveloped(envelope, row(envelope.row_shape(record)), copies)


@lru_cache(maxsize=1024)
def folded(name: object) -> str:
    return _SEPARATORS.sub("", str(name)).casefold()
