"""Reads, strictly, the pieces of Avro's binary encoding that generated code does not read inline.

Each takes the data and a position, and returns the next position last. IndexError means the data ran out.
"""

from __future__ import annotations

from gateway.formats.faults import MalformedError

ONE_BYTE_LONGS = tuple((byte >> 1) ^ -(byte & 1) for byte in range(0x80))


def read_long(data: bytes, start: int, bits: int = 64) -> tuple[int, int]:
    position, shift = start, 0
    byte = data[position]
    zigzag = byte & 0x7F
    while byte > 0x7F:
        position += 1
        shift += 7
        if shift >= bits:
            raise MalformedError(f"a number is too long for {bits} bits", start)
        byte = data[position]
        zigzag |= (byte & 0x7F) << shift
    if shift and not byte:
        raise MalformedError("a number is padded with a zero byte", start)
    if zigzag >> bits:
        raise MalformedError(f"a number is too large for {bits} bits", start)
    return (zigzag >> 1) ^ -(zigzag & 1), position + 1


def written_long(number: int) -> bytes:
    zigzag, data = (number << 1) ^ (number >> 63), bytearray()
    while zigzag > 0x7F:
        data.append(zigzag & 0x7F | 0x80)
        zigzag >>= 7
    return bytes([*data, zigzag])


def sized(data: bytes) -> bytes:
    return written_long(len(data)) + data


def read_span(data: bytes, start: int) -> tuple[int, int]:
    """Returns where the content of a string or bytes starts and ends."""
    length, position = read_long(data, start)
    if length < 0:
        raise MalformedError("a length is negative", start)
    if position + length > len(data):
        raise MalformedError("a length runs past the end of the record", start)
    return position, position + length


def read_index(data: bytes, start: int, count: int, of: str) -> tuple[int, int]:
    index, position = read_long(data, start)
    if not 0 <= index < count:
        raise MalformedError(f"{of} has {count} choices, and its index is not one of them", start)
    return index, position


def read_block(data: bytes, start: int, takes_room: bool) -> tuple[int, int, int]:
    """Returns the item count of an array's or map's block, and where the block says that it ends, or 0."""
    count, position = read_long(data, start)
    end = 0
    if count < 0:
        position, end = read_span(data, position)
    if takes_room and abs(count) > len(data) - position:
        raise MalformedError("a block claims more items than the record has bytes", start)
    return abs(count), end, position
