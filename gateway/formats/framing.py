"""How a record names its schema: Confluent's five-byte prefix, or its GUID header."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from gateway.formats.source import SchemaId as SchemaId

Headers = Sequence[tuple[str, bytes | None]]

VALUE_SCHEMA_HEADER = "__value_schema_id"
KEY_SCHEMA_HEADER = "__key_schema_id"
PREFIX_SIZE = 5

_GLUE_PREFIXES = (b"\x03\x00", b"\x03\x05")
_GLUE_PREFIX_SIZE = 18
_MAX_INDEXES = 100


class FramingError(ValueError):
    """The record does not say, in a valid way, which schema wrote it."""


class Frame(NamedTuple):
    schema_id: SchemaId
    start: int
    """Where the data goes on after the id. For Protobuf, `message_indexes` reads what comes next."""
    header_indexes: bytes | None = None
    """What follows the GUID, where a header frames the record."""

    def message_indexes(self, data: bytes) -> tuple[tuple[int, ...], int]:
        """The path to a Protobuf message in its file, and where the payload starts."""
        if self.header_indexes is None:
            return _read_indexes(data, self.start)
        indexes, end = _read_indexes(self.header_indexes, 0)
        if end != len(self.header_indexes):
            raise FramingError("the schema header goes on after its message indexes")
        return indexes, self.start


def read_frame(data: bytes, headers: Headers | None, header_name: str = VALUE_SCHEMA_HEADER) -> Frame:
    # The last such header wins, as in Confluent's Java client.
    for name, header in reversed(headers or ()):
        if name == header_name and header is not None:
            return _read_header(header_name, header)
    if len(data) >= PREFIX_SIZE and data[0] == 0:
        return Frame(int.from_bytes(data[1:PREFIX_SIZE]), PREFIX_SIZE)
    raise FramingError(_why_unframed(data))


def _read_header(name: str, header: bytes) -> Frame:
    if len(header) >= 17 and header[0] == 1:
        return Frame(UUID(bytes=header[1:17]), 0, header[17:])
    if len(header) >= PREFIX_SIZE and header[0] == 0:
        return Frame(int.from_bytes(header[1:PREFIX_SIZE]), 0, header[PREFIX_SIZE:])
    raise FramingError(f"the header {name} is not 0x01 and a 16-byte GUID")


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
