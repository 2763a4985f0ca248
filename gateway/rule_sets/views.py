"""A schema's types and fields as Confluent's rules see them, which is not quite as a contract's do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gateway.formats.json.schema_shapes import ENUMERATED
from gateway.formats.rule_set import RuleSet
from gateway.formats.shapes import ANY, Kind, Member, Shape
from gateway.formats.source import Format

MOST_PLACES = 20_000
"""Types that use each other twice over have more paths than could be walked."""

_AVRO_KINDS = {"int": Kind.INTEGER, "long": Kind.INTEGER, "bytes": Kind.BYTES, "fixed": Kind.BYTES}
_AVRO_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
_TYPE_NAMES = {Kind.STRING: "STRING", Kind.BYTES: "BYTES", Kind.BOOLEAN: "BOOLEAN", Kind.DECIMAL: "DOUBLE"}


class Place(NamedTuple):
    """A member of a record, as a rule for fields meets it."""

    record: Shape
    member: Member
    full_name: str
    tags: frozenset[str]
    path: str


@dataclass(frozen=True)
class Fields:
    format: Format
    rule_set: RuleSet

    def place(self, record: Shape, member: Member, above: str) -> Place:
        """Gives a member's place. `above` is the record's own path, with a dot at its end."""
        path = above + member.name
        full_name = f"$.{path}" if self.format is Format.JSON else f"{record.name}.{member.name}"
        return Place(record, member, full_name, member.tags | self.rule_set.tags_of(full_name), path)

    def walk(self, root: Shape) -> Iterator[Place]:
        """Yields each member by each path that does not pass through one record twice."""
        pending: list[tuple[Shape, str, frozenset[int]]] = [(root, "", frozenset())]
        room = MOST_PLACES
        for shape, above, inside in pending:
            pending += [(part, above, inside) for part in (*shape.options, shape.items) if part]
            if id(shape.members) not in inside and (room := room - len(shape.members)) >= 0:
                for member in shape.members.values():
                    yield (place := self.place(shape, member, above))
                    pending.append((member.shape, f"{place.path}.", inside | {id(shape.members)}))

    def type_name(self, shape: Shape) -> str | None:
        """Gives a primitive's `typeName`. Rules for fields pass over every other type."""
        if self.format is Format.AVRO:
            return str(shape.wire.type).upper() if shape.wire.type in _AVRO_PRIMITIVES else None
        if shape.wire is ENUMERATED or hasattr(shape.wire, "full_name"):
            return None
        if shape.kind is Kind.INTEGER:
            return "LONG" if shape.bits == 64 else "INT"
        if shape.kind is Kind.FLOAT:
            return "FLOAT" if shape.bits == 32 else "DOUBLE"
        return _TYPE_NAMES.get(shape.kind)


class View:
    """The types that rules see. Without `logical`, Avro's times and decimals are numbers and bytes."""

    def __init__(self, format: Format, *, logical: bool = True) -> None:
        self.format, self.logical = format, logical
        self._records: dict[int, Shape] = {}

    def of(self, shape: Shape) -> Shape:
        if self.format is Format.JSON or shape.kind is Kind.ANY:
            return ANY
        if shape.kind is Kind.RECORD:
            return self._record(shape).or_null(self._may_be_null(shape))
        return Shape(
            self.kind_of(shape),
            shape.name,
            self._may_be_null(shape),
            items=shape.items and self.of(shape.items),
            keys=shape.keys and self.of(shape.keys),
            options=tuple(map(self.of, shape.options)),
            signed=shape.signed,
        )

    def kind_of(self, shape: Shape) -> Kind:
        if self.format is Format.PROTOBUF:
            return Kind.INTEGER if shape.kind is Kind.ENUM else shape.kind
        if shape.wire.type == "union" and not shape.options:
            return next((self.kind_of(each) for each in shape.wire.branches if not each.nullable), Kind.NULL)
        if shape.kind is Kind.ENUM:
            return Kind.STRING
        if self.logical and shape.kind in (Kind.TIMESTAMP, Kind.DECIMAL, Kind.STRING):
            return shape.kind
        return _AVRO_KINDS.get(shape.wire.type, shape.kind)

    def _may_be_null(self, shape: Shape) -> bool:
        """Tells whether it can be null. An unset Protobuf field has its default, unless it is a wrapper."""
        if self.format is Format.PROTOBUF:
            return shape.kind is Kind.DATE or getattr(shape.wire, "full_name", "").endswith("Value")
        return shape.nullable

    def _record(self, shape: Shape) -> Shape:
        if id(shape.members) not in self._records:
            view = self._records[id(shape.members)] = Shape(Kind.RECORD, shape.name)
            view.members.update(
                {name: Member(name, self.of(each.shape)) for name, each in shape.members.items()}
            )
        return self._records[id(shape.members)]
