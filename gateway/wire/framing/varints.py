"""The numbers with which framings point to a message in a Protobuf file."""

from __future__ import annotations

from gateway.wire.framing.protocol import FramingError

_MAX_INDEXES = 100


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """Gives an unsigned number of up to five bytes, and the position after it."""
    number = 0
    for size, byte in enumerate(data[position : position + 5]):
        number |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return number, position + size + 1
    raise FramingError("its Protobuf message indexes are cut short")


def written_varint(number: int) -> bytes:
    varint = bytearray()
    while number > 0x7F:
        varint.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*varint, number])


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
    return b"".join(written_varint(number << 1) for number in numbers)


def _read_index(data: bytes, position: int) -> tuple[int, int]:
    zigzag, position = read_varint(data, position)
    if zigzag & 1:
        raise FramingError("one of its Protobuf message indexes is negative")
    return zigzag >> 1, position
