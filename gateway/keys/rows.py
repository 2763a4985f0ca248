"""A remembered key as bytes, the same in memory and in the changelog.

A row is the key's 16-byte hash, then the record's offset and Kafka timestamp as little-endian
64-bit integers, then for an ordered key the rank of its value.
"""

from __future__ import annotations

import sys
from array import array
from operator import itemgetter
from struct import Struct, iter_unpack

DIGEST_BYTES = 16
ROW = Struct("<16sqq")
NO_TIMESTAMP = 2**63 - 1

# Positions in a row, in 64-bit words. The first word of the hash picks the row's bucket.
HASH, OFFSET, TIMESTAMP = 0, 2, 3


def column(rows: bytes, width: int, position: int) -> array[int]:
    """Gives one word of every row, without a Python loop."""
    words = array("q", rows)[position :: width // 8]
    if sys.byteorder == "big":
        words.byteswap()
    return words


def split(rows: bytes, width: int) -> list[bytes]:
    return list(map(itemgetter(0), iter_unpack(f"{width}s", rows)))


def offset_at(rows: bytes, start: int) -> int:
    """Gives the offset of the row that begins at byte `start`."""
    offset: int = ROW.unpack_from(rows, start)[1]
    return offset
