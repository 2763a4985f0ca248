"""Implements AWS Glue's framing: 18 bytes with a schema version's id, then content that may be compressed."""

from __future__ import annotations

import zlib
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, cast
from uuid import UUID

from gateway.formats.faults import LimitError
from gateway.formats.protobuf.varints import varint
from gateway.formats.schemas import Schema
from gateway.formats.source import Format, SchemaId
from gateway.limits import Limits
from gateway.wire.framing.indexes import read_number
from gateway.wire.framing.protocol import Frame, Framing, FramingError, Headers, Side, StreamSettings

if TYPE_CHECKING:
    from gateway.formats.protobuf.schema import ProtobufSchema

_PLAIN, _COMPRESSED = b"\x03\x00", b"\x03\x05"
_PREFIX_SIZE = 18


class GlueFraming(Framing):
    uses_registry: ClassVar[bool] = True
    default_subject: ClassVar[str] = "{topic}"

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self.headers = frozenset()

    @staticmethod
    def recognise(data: bytes, headers: Headers | None, side: Side) -> str | None:
        return "AWS Glue's framing" if _is_framed(data) else None

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        if not _is_framed(data):
            looks = " (it looks like plain JSON)" if data[:1] in (b"{", b"[") else ""
            raise FramingError(f"it does not start with the 18 bytes that name a schema in AWS Glue{looks}")
        version = data[2:_PREFIX_SIZE]
        if data.startswith(_COMPRESSED):
            # With the prefix of a plain record before it, a repair can write a valid record from it.
            data = _PLAIN + version + _unpacked(data[_PREFIX_SIZE:], limits)
        return Frame(_uuid(version), data, _PREFIX_SIZE)

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema | None, int]:
        if schema.format is not Format.PROTOBUF:
            return schema, frame.start
        index, start = read_number(frame.data, frame.start)
        file = cast("ProtobufSchema", schema)
        return file.named(file.sorted_names[index]) if index < len(file.sorted_names) else None, start

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        assert isinstance(schema_id, UUID)
        if schema.format is not Format.PROTOBUF:
            return _PLAIN + schema_id.bytes
        file = cast("ProtobufSchema", schema)
        return _PLAIN + schema_id.bytes + varint(file.sorted_names.index(file.message.full_name))


def _is_framed(data: bytes) -> bool:
    return len(data) >= _PREFIX_SIZE and data.startswith((_PLAIN, _COMPRESSED))


@lru_cache(maxsize=1024)
def _uuid(version: bytes) -> UUID:
    return UUID(bytes=version)


def _unpacked(packed: bytes, limits: Limits) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(packed, limits.record_bytes + 1)
    except zlib.error:
        raise FramingError("it says that it is compressed, and its content is not valid zlib") from None
    if len(content) > limits.record_bytes:
        raise LimitError.past(limits, "record_bytes")
    if not unpacker.eof:
        raise FramingError("its compressed content is cut short")
    if unpacker.unused_data:
        raise FramingError("bytes follow the end of its compressed content")
    return content
