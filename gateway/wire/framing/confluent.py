"""Confluent's framing: a five-byte prefix or a GUID header, and for Protobuf the message's indexes."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast
from uuid import UUID

from gateway.formats.schemas import Schema
from gateway.formats.source import Format, SchemaId
from gateway.limits import Limits
from gateway.wire.framing.protocol import Frame, FramingError, Headers, Side, StreamSettings

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema
    from gateway.formats.protobuf.schema import ProtobufSchema

_PREFIX_SIZE = 5
_GUID_HEADER_SIZE = 17
_GLUE_PREFIXES = (b"\x03\x00", b"\x03\x05")
_GLUE_PREFIX_SIZE = 18
_MAX_INDEXES = 100


class ConfluentFraming:
    uses_registry: ClassVar[bool] = True

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self.headers = frozenset({f"__{side}_schema_id"})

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
        prefix = b"\x00" + int(schema_id).to_bytes(_PREFIX_SIZE - 1)
        if schema.format is not Format.PROTOBUF:
            return prefix
        indexes = cast("ProtobufSchema", schema).indexes
        return prefix + b"".join(map(_written_index, (0,) if indexes == (0,) else (len(indexes), *indexes)))


def _read_header(name: str, header: bytes, data: bytes) -> Frame:
    if len(header) >= _GUID_HEADER_SIZE and header[0] == 1:
        return Frame(UUID(bytes=header[1:_GUID_HEADER_SIZE]), data, 0, header[_GUID_HEADER_SIZE:])
    if len(header) >= _PREFIX_SIZE and header[0] == 0:
        return Frame(int.from_bytes(header[1:_PREFIX_SIZE]), data, 0, header[_PREFIX_SIZE:])
    raise FramingError(f"the header {name} is not 0x01 and a 16-byte GUID")


def _message_indexes(frame: Frame) -> tuple[tuple[int, ...], int]:
    """Gives the path to a Protobuf message in its file, and where the payload starts."""
    if frame.header is None:
        return _read_indexes(frame.data, frame.start)
    indexes, end = _read_indexes(frame.header, 0)
    if end != len(frame.header):
        raise FramingError("the schema header goes on after its message indexes")
    return indexes, frame.start


def _why_unframed(data: bytes) -> str:
    if not data:
        return "it is empty, so it names no schema"
    if data.startswith(_GLUE_PREFIXES) and len(data) >= _GLUE_PREFIX_SIZE:
        return "it has the framing of AWS Glue Schema Registry, which is not supported"
    if data[0] == 0:
        return f"it ends after {len(data)} of the 5 bytes that name its schema"
    looks = " (it looks like plain JSON)" if data[:1] in b"{[" else ""
    return f"it does not start with 0x00 and a schema id{looks}; write it with a Schema Registry serializer"


def _read_indexes(data: bytes, position: int) -> tuple[tuple[int, ...], int]:
    count, position = _read_index(data, position)
    if count > _MAX_INDEXES:
        raise FramingError(f"it claims {count} Protobuf message indexes")
    indexes = []
    for _ in range(count):
        index, position = _read_index(data, position)
        indexes.append(index)
    return tuple(indexes) or (0,), position


def _read_index(data: bytes, position: int) -> tuple[int, int]:
    zigzag = 0
    for size, byte in enumerate(data[position : position + 5]):
        zigzag |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            if zigzag & 1:
                raise FramingError("one of its Protobuf message indexes is negative")
            return zigzag >> 1, position + size + 1
    raise FramingError("its Protobuf message indexes are cut short")


def _written_index(index: int) -> bytes:
    zigzag, varint = index << 1, bytearray()
    while zigzag > 0x7F:
        varint.append(zigzag & 0x7F | 0x80)
        zigzag >>= 7
    return bytes([*varint, zigzag])
