"""Defines what a schema of any format offers, and how to get one.

A format's libraries load when it is first used.
"""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.project_files import reach
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema
    from gateway.formats.json.schema import JsonSchema
    from gateway.formats.protobuf.schema import ProtobufSchema


class Schema(Hashable, Protocol):
    """The type of a whole payload, with the codec between its bytes and plain values.

    In plain values a record or map is a dict, an enum its symbol, and a union the value of its branch. There
    are also Decimal, bytes, datetime, date, time and timedelta. A time that those cannot hold is text, or the
    number on the wire.
    """

    @property
    def format(self) -> Format: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def unenforced(self) -> tuple[str, ...]:
        """Lists, in words, the schema's own rules that could not be read, and so are not checked."""

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        """Gives the plain value, for people and SQL to read. Raises MalformedError or LimitError.

        It reads all that the validator accepts, and as much of the rest as it can.
        """

    def encode(self, plain: Any) -> bytes:
        """Gives the payload for a plain value, or for what `to_json` makes of one. Raises UnfitError."""

    def canonical(self, payload: bytes) -> bytes:
        """Gives the same record, with its fields in the order that `encode` writes them."""


def parse_schema(source: SchemaSource) -> Schema:
    """Reads a schema as a registry serves it. Raises SchemaError."""
    return _class_for(source.format).parse(source)


def read_schema_file(
    path: Path,
    format: Format,
    message_type: str | None = None,
    beside: Path | None = None,
    *,
    registered: bool = False,
) -> Schema:
    """Reads a schema from a file. Raises SchemaError, or UsageError where the file cannot be read.

    `beside` is the folder of its contract, which widens the search for references outside a repository.
    `registered` says that the file stands for a schema in a registry, and is to be read as that would be.
    """
    if format is Format.PROTOBUF:
        from gateway.formats.protobuf.schema import ProtobufSchema

        return ProtobufSchema.read(path, message_type)
    if format is Format.AVRO:
        from gateway.formats.avro.schema import AvroSchema

        return AvroSchema.read(path, reach(path.parent, beside), message_type)
    from gateway.formats.json.schema import JsonSchema

    return JsonSchema.read(path, reach(path.parent, beside), registered=registered)


def survives_json(schema: Schema, payload: bytes) -> bool:
    """Tells whether encoding the payload's JSON gives the same record again.

    It may not where it has Protobuf extensions, or an Avro union whose branches look alike in JSON.
    """
    text = to_json(schema.decode(payload))
    try:
        return schema.encode(parse_json(text.encode())) == schema.canonical(payload)
    except (UnfitError, LimitError):
        return False


def _class_for(format: Format) -> type[AvroSchema | ProtobufSchema | JsonSchema]:
    if format is Format.AVRO:
        from gateway.formats.avro.schema import AvroSchema

        return AvroSchema
    if format is Format.PROTOBUF:
        from gateway.formats.protobuf.schema import ProtobufSchema

        return ProtobufSchema
    from gateway.formats.json.schema import JsonSchema

    return JsonSchema
