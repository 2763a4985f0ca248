"""Parsing a schema of any format. Each format's libraries are imported only when it is used."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from gateway.formats.source import Format, SchemaSource

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema
    from gateway.formats.json.schema import JsonSchema
    from gateway.formats.protobuf.schema import ProtobufSchema

Schema: TypeAlias = "AvroSchema | ProtobufSchema | JsonSchema"


def parse_schema(source: SchemaSource) -> Schema:
    """Raises SchemaError."""
    return _class_for(source.format).parse(source)


def read_schema_file(path: Path, format: Format, message_type: str | None = None) -> Schema:
    """Raises SchemaError, or UsageError where the file cannot be read."""
    if format is Format.PROTOBUF:
        from gateway.formats.protobuf.schema import ProtobufSchema

        return ProtobufSchema.read(path, message_type)
    return _class_for(format).read(path)


def _class_for(format: Format) -> type[Schema]:
    if format is Format.AVRO:
        from gateway.formats.avro.schema import AvroSchema

        return AvroSchema
    if format is Format.PROTOBUF:
        from gateway.formats.protobuf.schema import ProtobufSchema

        return ProtobufSchema
    from gateway.formats.json.schema import JsonSchema

    return JsonSchema
