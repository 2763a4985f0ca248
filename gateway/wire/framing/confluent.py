"""Implements Confluent's framing: a five-byte prefix or a GUID header, and for Protobuf the message's
indexes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast
from uuid import UUID

from gateway.formats.schemas import Schema
from gateway.formats.source import Format, SchemaId
from gateway.limits import Limits
from gateway.wire.framing.indexes import read_indexes, written_indexes
from gateway.wire.framing.protocol import Frame, Framing, FramingError, Headers, Side, StreamSettings

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema
    from gateway.formats.protobuf.schema import ProtobufSchema

_PREFIX_SIZE = 5
_GUID_HEADER_SIZE = 17


class ConfluentFraming(Framing):
    uses_registry: ClassVar[bool] = True

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self.headers = frozenset({f"__{side}_schema_id"})

    @staticmethod
    def recognise(data: bytes, headers: Headers | None, side: Side) -> str | None:
        in_header = any(name == f"__{side}_schema_id" for name, _ in headers or ())
        # No registry has given out enough ids to need the first of the four bytes.
        in_prefix = len(data) >= _PREFIX_SIZE and data.startswith(b"\x00\x00")
        return "Confluent's framing" if in_header or in_prefix else None

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        # The last such header wins, as in Confluent's Java client.
        for name, header in reversed(headers or ()):
            if name in self.headers and header is not None:
                return _read_header(name, header, data)
        if len(data) >= _PREFIX_SIZE and data[0] == 0:
            return Frame(int.from_bytes(data[1:_PREFIX_SIZE]), data, _PREFIX_SIZE)
        raise FramingError(_why_unframed(data))

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema | None, int]:
        if schema.format is Format.AVRO:
            # Confluent's serializers leave out the length of top-level bytes.
            return cast("AvroSchema", schema).unsized(), frame.start
        if schema.format is Format.PROTOBUF:
            indexes, start = _message_indexes(frame)
            return cast("ProtobufSchema", schema).at(indexes, message_type), start
        return schema, frame.start

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        assert isinstance(schema_id, int)
        prefix = b"\x00" + schema_id.to_bytes(_PREFIX_SIZE - 1)
        if schema.format is not Format.PROTOBUF:
            return prefix
        return prefix + written_indexes(cast("ProtobufSchema", schema).indexes)


def _read_header(name: str, header: bytes, data: bytes) -> Frame:
    if len(header) >= _GUID_HEADER_SIZE and header[0] == 1:
        return Frame(UUID(bytes=header[1:_GUID_HEADER_SIZE]), data, 0, header[_GUID_HEADER_SIZE:])
    if len(header) >= _PREFIX_SIZE and header[0] == 0:
        return Frame(int.from_bytes(header[1:_PREFIX_SIZE]), data, 0, header[_PREFIX_SIZE:])
    raise FramingError(f"the header {name} is not 0x01 and a 16-byte GUID")


def _message_indexes(frame: Frame) -> tuple[tuple[int, ...], int]:
    """Gives the path to a Protobuf message in its file, and where the payload starts."""
    if frame.header is None:
        return read_indexes(frame.data, frame.start)
    indexes, end = read_indexes(frame.header, 0)
    if end != len(frame.header):
        raise FramingError("the schema header goes on after its message indexes")
    return indexes, frame.start


def _why_unframed(data: bytes) -> str:
    if not data:
        return "it is empty, so it names no schema"
    if data[0] == 0:
        return f"it ends after {len(data)} of the 5 bytes that name its schema"
    looks = " (it looks like plain JSON)" if data[:1] in b"{[" else ""
    return f"it does not start with 0x00 and a schema id{looks}; write it with a Schema Registry serializer"
