"""Reads and writes Protobuf's varints, for which the protobuf package has no public function."""

from __future__ import annotations

from gateway.formats.faults import MalformedError


def read_varint(data: bytes, position: int, max_bytes: int = 10) -> tuple[int, int]:
    """Returns the unsigned number at `position`, and the position after it."""
    number = 0
    for size, byte in enumerate(data[position : position + max_bytes]):
        number |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return number, position + size + 1
    raise MalformedError("a number is cut short or too long")


def varint(number: int) -> bytes:
    """Returns the bytes of an unsigned number."""
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])
