"""Reads and writes the numbers with which framings point to a message in a Protobuf file."""

from __future__ import annotations

from gateway.formats.faults import MalformedError
from gateway.formats.protobuf.varints import read_varint, varint
from gateway.wire.framing.protocol import FramingError

_MAX_INDEXES = 100


def read_number(data: bytes, position: int) -> tuple[int, int]:
    """Returns a varint of up to five bytes, and the position after it."""
    try:
        return read_varint(data, position, 5)
    except MalformedError:
        raise FramingError("its Protobuf message indexes are cut short") from None


def read_indexes(data: bytes, position: int) -> tuple[tuple[int, ...], int]:
    """Reads Confluent's path to a message: a count and that many indexes, each in zigzag form."""
    count, position = _read_index(data, position)
    if count > _MAX_INDEXES:
        raise FramingError(f"it claims {count} Protobuf message indexes")
    indexes = []
    for _ in range(count):
        index, position = _read_index(data, position)
        indexes.append(index)
    return tuple(indexes) or (0,), position


def written_indexes(indexes: tuple[int, ...]) -> bytes:
    numbers = (0,) if indexes == (0,) else (len(indexes), *indexes)
    return b"".join(varint(number << 1) for number in numbers)


def _read_index(data: bytes, position: int) -> tuple[int, int]:
    zigzag, position = read_number(data, position)
    if zigzag & 1:
        raise FramingError("one of its Protobuf message indexes is negative")
    return zigzag >> 1, position
