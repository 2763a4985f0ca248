"""The records of a batch as one buffer, which is read at many places at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Mask = Any
"""An array of booleans, or one NumPy boolean that stands for all of them."""

WIDEST_ROW = 256
FILLER = 0xFF
"""No UTF-8 holds this byte."""

_TOP_BITS, _LOW_BITS, _ONE = np.uint64(0x8080808080808080), np.uint64(0x0101010101010101), np.uint64(1)
# Each step closes the gaps between neighbouring groups of a varint's bits.
_GAPS = [
    (np.uint64(low), np.uint64(high), np.uint64(shift))
    for low, high, shift in (
        (0x007F007F007F007F, 0x7F007F007F007F00, 1),
        (0x00003FFF00003FFF, 0x3FFF00003FFF0000, 2),
        (0x000000000FFFFFFF, 0x0FFFFFFF00000000, 4),
    )
]
_FILLERS = np.array([~((1 << 8 * count) - 1) % 2**64 for count in range(9)], np.uint64)
# What is made of so many bytes stays in the processor's cache.
_PIECE = 64 * 1024
_BITS_IN_A_READ = 56
_FIRST_BITS = np.array([(1 << count) - 1 for count in range(_BITS_IN_A_READ + 1)], np.int64)


def without(mask: Mask, others: Mask) -> Mask:
    """Gives `mask & ~others`. NumPy takes several times as long over one boolean as over an array."""
    return mask if others is np.False_ else mask & ~others


class Buffer:
    """A read at any place from 0 on is safe. Past the last record it gives zeros."""

    def __init__(self, records: Sequence[bytes]) -> None:
        self.sizes = sizes = np.fromiter(map(len, records), np.int64, len(records))
        self.data = b"".join([*records, bytes(WIDEST_ROW)])
        self.size = len(self.data) - WIDEST_ROW
        self.ends: Ints = sizes.cumsum()
        self.starts: Ints = self.ends - sizes
        self._bytes = np.frombuffer(self.data, np.uint8)
        self._words = self._overlapping("<u8")

    def start_with(self, prefix: bytes) -> Mask:
        alike = self.sizes >= len(prefix)
        for at in range(0, len(prefix), 8):
            part = prefix[at : at + 8]
            words = self.words_at(self.starts + at) | _FILLERS[len(part)]
            alike &= words == np.uint64(int.from_bytes(part.ljust(8, bytes([FILLER])), "little"))
        return alike

    def bytes_at(self, at: Ints) -> NDArray[np.uint8]:
        return self._bytes.take(at, mode="clip")

    def words_at(self, at: Ints) -> Words:
        """Gives the eight bytes from each place on, as a little-endian number."""
        return self._words[np.minimum(at, self.size)]

    def floats_at(self, at: Ints, size: int) -> NDArray[np.float64]:
        return self._overlapping(f"<f{size}")[np.minimum(at, self.size)].astype(np.float64)

    def rows_at(self, at: Ints, lengths: Ints, words: int) -> Words:
        """Gives a row of so many words for each span: its first bytes, and then `FILLER`."""
        rows = self._overlapping(f"V{8 * words}")[np.minimum(at, self.size)].view("<u8").reshape(-1, words)
        for word in range(int(lengths.min(initial=8 * words)) // 8, words):
            rows[:, word] |= _FILLERS.take(lengths - 8 * word, mode="clip")
        return rows

    def slices(self, at: Ints, lengths: Ints) -> list[bytes]:
        if len(at) and 0 < (length := int(lengths[0])) <= WIDEST_ROW and (lengths == length).all():
            alike: list[bytes] = self._overlapping(f"V{length}")[np.minimum(at, self.size)].tolist()
            return alike
        data = self.data
        return [data[start:end] for start, end in zip(at.tolist(), (at + lengths).tolist(), strict=True)]

    def varints_at(self, at: Ints) -> tuple[Words, Ints, Mask]:
        """Gives each varint, the place after it, and whether it is padded or longer than 64 bits."""
        word = self.words_at(at)
        stops = ~word & _TOP_BITS
        within = stops ^ (stops - _ONE)
        sizes = ((within & _LOW_BITS) * _LOW_BITS >> np.uint64(56)).view(np.int64)
        word &= within
        for low, high, shift in _GAPS:
            word = word & low | (word & high) >> shift
        after, too_long = at + sizes, np.zeros(len(at), bool)
        if np.count_nonzero(stops) < len(stops):
            longer = np.flatnonzero(stops == 0)
            ninth, tenth = (self.bytes_at(after[longer] + n).astype(np.uint64) for n in (0, 1))
            has_tenth = ninth > 127
            # A tenth byte can hold only the top bit, which is just where the ninth has its own.
            word[longer] |= ninth << np.uint64(56)
            too_long[longer] = has_tenth & (tenth != 1)
            after[longer] += 1 + has_tenth
        return word, after, too_long | ((self.bytes_at(after - 1) == 0) & (sizes > 1))

    def signed_at(self, at: Ints, lengths: Ints) -> tuple[Ints, Mask]:
        """Gives each span as a big-endian two's complement, and whether it is empty or beyond 64 bits."""
        if not np.count_nonzero(lengths > 8):
            return self._big_endian(at, lengths), lengths == 0
        excess = np.maximum(lengths - 8, 0)
        numbers = self._big_endian(at + excess, lengths - excess)
        unfit = (
            (lengths == 0) | (excess > 8) | ((excess > 0) & (self._big_endian(at, excess) != numbers >> 63))
        )
        return numbers, unfit

    def is_ascii(self, at: Ints, lengths: Ints) -> Mask:
        at = np.minimum(at, self.size)
        plain = self._high_bits_from(at) & _FIRST_BITS.take(lengths, mode="clip") == 0
        if (longer := (lengths > _BITS_IN_A_READ).nonzero()[0]).size:
            # The first and last read cover the groups that a span has only a part of.
            starts = at.take(longer)
            ends, before = np.minimum(starts + lengths.take(longer), self.size), self._high_groups_before
            tails = self._high_bits_from(np.maximum(ends - _BITS_IN_A_READ, 0)) & _FIRST_BITS[-1]
            plain[longer] &= (tails == 0) & (before.take(ends >> 5) == before.take((starts + 31) >> 5))
        return plain

    def _big_endian(self, at: Ints, lengths: Ints) -> Ints:
        numbers: Ints = self.words_at(at).byteswap().view(np.int64) >> ((64 - 8 * lengths) & 63)
        return numbers

    def _high_bits_from(self, at: Ints) -> Ints:
        bits = self._high_bits
        words: Ints = np.ndarray(len(bits) - 7, "<i8", bits, 0, (1,))
        shifted: Ints = words[at >> 3] >> (at & 7)
        return shifted

    @cached_property
    def _high_bits(self) -> NDArray[np.uint8]:
        """Gives one bit for each byte, set where that is not ASCII."""
        pieces = (self._bytes[at : at + _PIECE] for at in range(0, len(self.data), _PIECE))
        return np.concatenate([np.packbits(piece > 127, bitorder="little") for piece in pieces])

    @cached_property
    def _high_groups_before(self) -> NDArray[np.int32]:
        """Counts, for each group of 32 bytes, those before it that are not all ASCII."""
        groups = self._high_bits[: len(self._high_bits) & ~3].view(np.uint32)
        return np.concatenate(([False], groups != 0)).cumsum(dtype=np.int32)

    def _overlapping(self, item: str) -> NDArray[Any]:
        """Gives a view of the buffer in which an item starts at every byte."""
        return np.ndarray(self.size + 1, item, self.data, 0, (1,))
