"""Matches a pattern against many strings, by asking its engine once for each shape of string.

To `^ord-[0-9]{9}$` all digits are alike, so a whole batch of order ids has the one shape `ord-000000000`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gateway.validation.columns.buffer import FILLER, Mask, Words
from gateway.values.patterns import compile_pattern

_MOST_SHAPES = 4096
_ESCAPE = r"\\[dDwWsS]|\\[!-/:;=?@\[-`{-~]"
# What matches one character, or else what only arranges such atoms. Any other pattern is matched in full.
_TOKEN = re.compile(
    rf"(?P<atom>\[(?!\^?\])(?:{_ESCAPE}|(?!&&|--|~~)[ -Z^-~])+\]|{_ESCAPE}|[ -#%-',-.0-9/:->@-Z_-z~])"
    r"|\(\?:|\((?!\?)|[)|^$]|(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??(?![+])"
)


class Shapes(dict[bytes, bool]):
    """The verdicts of one pattern, by the shape of an ASCII string."""

    def __init__(self, matches: Callable[[str], object], table: bytes) -> None:
        self._matches, self._table = matches, table

    def __missing__(self, shape: bytes) -> bool:
        if len(self) >= _MOST_SHAPES:
            self.clear()
        verdict = self[shape] = bool(self._matches(shape.rstrip(bytes([FILLER])).decode("latin-1")))
        return verdict

    def of_rows(self, rows: Words) -> Mask:
        """Matches strings as `Buffer.rows_at` gives them. The answer counts only for those in ASCII."""
        shapes, width = rows.tobytes().translate(self._table), 8 * rows.shape[1]
        if shapes == shapes[:width] * len(rows):
            return np.full(len(rows), self[shapes[:width]])
        return np.fromiter(
            map(self.__getitem__, np.frombuffer(shapes, f"V{width}").tolist()), bool, len(rows)
        )


@lru_cache(maxsize=256)
def shapes_of(pattern: str) -> Shapes | None:
    """Gives None for a pattern with anything whose effect is not plain to see, such as a flag."""
    atoms, place = set(), 0
    while place < len(pattern):
        if not (token := _TOKEN.match(pattern, place)):
            return None
        atoms.add(token["atom"])
        place = token.end()
    try:
        tests = [compile_pattern(f"^{atom}$") for atom in atoms if atom]
    except ValueError:
        return None
    # Two characters are alike if every atom takes both or neither. Line ends matter to `$` as well.
    table, firsts = bytearray(range(256)), dict[tuple[bool, ...], int]()
    for byte in range(ord(" "), ord("~") + 1):
        table[byte] = firsts.setdefault(tuple(bool(test(chr(byte))) for test in tests), byte)
    return Shapes(compile_pattern(pattern), bytes(table))
