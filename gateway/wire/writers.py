"""A schema that records are written with, and how it stands to the contract's own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from gateway.formats.json.codec import SCHEMALESS
from gateway.formats.rule_set import NO_RULES, RuleSet
from gateway.formats.schemas import Schema, read_schema_file
from gateway.formats.shapes import Shape
from gateway.formats.source import Format
from gateway.wire.framing.protocol import StreamSettings

if TYPE_CHECKING:
    from gateway.formats.protobuf.schema import ProtobufSchema


@dataclass(frozen=True, eq=False)
class Writer:
    schema: Schema | None
    """The payload's own type. None for JSON without a schema."""
    label: str | None = None
    """How messages name it, such as `orders.raw-value version 3`."""
    expected: Shape | None = None
    """The same type in the contract's schema file, through which renamed fields are followed."""
    encrypted_tags: frozenset[str] = frozenset()
    unenforced: tuple[str, ...] = ()
    """In words, the schema's own rules that nothing checks."""
    rule_set: RuleSet = NO_RULES

    @property
    def codec(self) -> Schema:
        return self.schema or SCHEMALESS


def contract_schema(stream: StreamSettings) -> Schema | None:
    """Reads the stream's `schemaFile`, where it has one. Raises UsageError."""
    if stream.schema_file is None:
        return None
    beside, registered = stream.place.path.parent, bool(stream.subjects)
    return read_schema_file(
        stream.schema_file, stream.format, stream.message_type, beside, registered=registered
    )


def message_name(schema: Schema) -> str:
    """Gives a Protobuf message's full name. Other schemas describe one type, so they need none."""
    return cast("ProtobufSchema", schema).message.full_name if schema.format is Format.PROTOBUF else ""


def message_in(schema: Schema, message_type: str | None) -> Schema:
    """Gives the message of that name in a Protobuf schema's file, or else the schema as it is."""
    if message_type and schema.format is Format.PROTOBUF:
        return cast("ProtobufSchema", schema).named(message_type) or schema
    return schema


def is_message(schema: Schema, message_type: str) -> bool:
    """Tells whether a contract's `messageType`, with or without its package, names this Protobuf message."""
    name, package = message_name(schema), cast("ProtobufSchema", schema).file.package
    return message_type.removeprefix(".") in (name, name.removeprefix(f"{package}."))


def expected_shape(own: Schema | None, written: Schema, message_type: str | None) -> Shape | None:
    """Finds the type in the contract's schema file of which `written` is a version."""
    if own is None:
        return None
    if message_type or not own.format is written.format is Format.PROTOBUF:
        return own.shape
    # Field numbers mean something only within one message type, which may have been renamed.
    file, name = cast("ProtobufSchema", own), message_name(written)
    if same := file.named(name) or file.named(name.rpartition(".")[2]):
        return same.shape
    return own.shape if _numbered_alike(own.shape, written.shape) else None


def _numbered_alike(one: Shape, other: Shape) -> bool:
    """Tells whether most fields agree in name and number, and none contradicts it."""
    pairs = [(a, b) for a in one.members.values() for b in other.members.values()]
    agreeing = sum((a.name, a.number) == (b.name, b.number) for a, b in pairs)
    moved = any(a.name == b.name and a.number != b.number for a, b in pairs)
    retyped = any(a.number == b.number and a.shape.kind is not b.shape.kind for a, b in pairs)
    return 2 * agreeing > min(len(one.members), len(other.members)) and not moved and not retyped
