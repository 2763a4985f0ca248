"""Which of the contract's fields each part of a decoded record is, whatever its writer calls it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, Kind, Shape
from gateway.formats.source import Format
from gateway.validation.envelopes import row_shape
from gateway.validation.quoting import quote
from gateway.validation.slots import Slot

_SEPARATORS = re.compile(r"[\s_.-]")
# Anything else in a change event can hold a row's values: MySQL's `source.query`, MongoDB's `patch`.
_EVENT_METADATA = frozenset({"op", "ts_ms", "ts_us", "ts_ns", "transaction"})


class Part(NamedTuple):
    """A member, entry or element of a value."""

    key: Any
    value: Any
    node: Node
    step: str
    """What it adds to a violation's `field`: `.sku`, `[2]`, or nothing."""


class Node:
    """A position of which the contract says nothing."""

    classified = False
    secret = False
    """It is classified, or something in it is."""
    hides_keys = False
    is_map = False
    """Its keys are data, and not the names of fields."""

    def __init__(self, *, classified: bool = False) -> None:
        self.classified = self.secret = classified

    def parts(self, value: dict[Any, Any] | list[Any]) -> Iterator[Part]:
        if isinstance(value, list):
            return (Part(index, item, self, f"[{index}]") for index, item in enumerate(value))
        return (Part(key, item, self, f".{key}") for key, item in value.items())


PLAIN, SECRET = Node(), Node(classified=True)


class _Bound(Node):
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self.classified, self.secret, self.hides_keys = slot.classified, slot.secret, slot.hides_keys
        declared = slot.declared
        keyed = bool(declared and (declared.keys or declared.type is LogicalType.MAP))
        self._has_fields = bool(declared and declared.fields)
        self.is_map = not self._has_fields and (keyed or slot.shape.kind is Kind.MAP)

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
                yield Part(key, item, node, f".{node._slot.name}")

    @cached_property
    def _items(self) -> Node:
        node = _Bound(self._slot.bind_items())
        return SECRET if self.secret and not node.secret and not self.hides_keys else node

    @cached_property
    def _members(self) -> dict[str, _Bound]:
        """By every name under which a writer can have them. A secret wins a name that two could claim."""
        slot, written = self._slot, self._slot.written or ANY
        records = [shape for shape in written.options or (written,) if shape.kind is Kind.RECORD]
        by_name: dict[str, _Bound] = {}
        children = [child for name in slot.member_names() if (child := slot.bind(name))]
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


class _Event(Node):
    """Debezium's envelope."""

    def __init__(self, before: Node, after: Node) -> None:
        self._before, self._after = before, after
        self.secret = after.secret

    def parts(self, value: dict[Any, Any] | list[Any]) -> Iterator[Part]:
        if isinstance(value, list):
            return Node.parts(self, value)
        if value.keys() == {"schema", "payload"}:
            return (Part(key, item, self if key == "payload" else PLAIN, "") for key, item in value.items())
        if value.keys().isdisjoint(("before", "after", "op")):
            return self._after.parts(value)
        return (self._part(key, item) for key, item in value.items())

    def _part(self, key: str, item: Any) -> Part:
        if key == "after":
            return Part(key, item, self._after, "")
        harmless = key in _EVENT_METADATA or (
            key == "source" and isinstance(item, dict) and not item.get("query")
        )
        node = self._before if key == "before" else PLAIN if harmless or not self.secret else SECRET
        # No violation's field starts with `$`, so nothing outside `after` is marked.
        return Part(key, item, node, f".${key}")


def bind(stream: Stream, own: Schema | None, writer: Schema | None) -> Node:
    """The root of records of this writer. `own` is the contract's schema file."""
    declared = Field(name="", wire_name="", place=stream.place, type=LogicalType.OBJECT, fields=stream.fields)
    expected, written = _expected(own, writer), writer.shape if writer else ANY
    if not stream.envelope:
        return _Bound(Slot("", "", declared, expected, written))
    before = written.members["before"].shape if "before" in written.members else ANY
    rows = (Slot("", "", declared, row_shape(expected), row) for row in (before, row_shape(written)))
    return _Event(*map(_Bound, rows))


def _expected(own: Any, writer: Any) -> Shape | None:
    if own and writer and own.format is writer.format is Format.PROTOBUF:
        # Field numbers mean something only within one message type.
        own = own.named(writer.message.full_name) or own.named(writer.message.name) or own
    return own.shape if own else None


@lru_cache(maxsize=1024)
def folded(name: object) -> str:
    return _SEPARATORS.sub("", str(name)).casefold()
