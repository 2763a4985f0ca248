"""A column of strings or bytes: spans of the buffer, or the symbols of an enum."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.validation.columns.buffer import FILLER, WIDEST_ROW, Ints, Mask
from gateway.validation.columns.layout import UnsupportedError
from gateway.validation.columns.numbers import is_in
from gateway.validation.columns.patterns import shapes_of
from gateway.validation.columns.store import ColumnStore
from gateway.values.patterns import compile_pattern

_WIDEST_SHAPE = 64


@dataclass(frozen=True)
class Spans:
    store: ColumnStore
    at: Ints
    lengths: Ints
    is_text: bool

    def take(self, rows: Ints) -> Spans:
        return Spans(self.store, self.at.take(rows), self.lengths.take(rows), self.is_text)

    def slices(self) -> list[bytes]:
        return self.store.buffer.slices(self.at, self.lengths)

    def values(self) -> list[Any]:
        slices = self.slices()
        # Only a record that is asked about has a string that is not UTF-8.
        return [each.decode(errors="replace") for each in slices] if self.is_text else slices

    def sizes(self) -> Ints:
        """Gives the number of characters in each string, or of bytes."""
        if not self.is_text or not self._not_ascii.size:
            return self.lengths
        sizes = self.lengths.copy()
        sizes[self._not_ascii] = list(map(len, self.take(self._not_ascii).values()))
        return sizes

    def test(self, holds: Callable[[Any], object]) -> Mask:
        return np.fromiter(map(bool, map(holds, self.values())), bool, len(self.at))

    def among(self, members: Collection[Any]) -> Mask:
        listed = _as_rows(frozenset(members)) if self.is_text else None
        if listed is None:
            return self.test(members.__contains__)
        rows = (
            self.store.buffer.rows_at(self.at, self.lengths, listed.itemsize // 8).view(listed.dtype).ravel()
        )
        return is_in(rows, listed) & (self.lengths <= listed.itemsize)

    def matches(self, pattern: str) -> Mask:
        if not (self.at.size and (shapes := shapes_of(pattern)) is not None):
            return self.test(compile_pattern(pattern))
        words = min(int(self.lengths.max()) + 7, _WIDEST_SHAPE) // 8 or 1
        verdicts = shapes.of_rows(self.store.buffer.rows_at(self.at, self.lengths, words))
        for others in (self._not_ascii, np.flatnonzero(self.lengths > _WIDEST_SHAPE)):
            if others.size:
                verdicts[others] = self.take(others).test(compile_pattern(pattern))
        return verdicts

    def has_affix(self, affix: str, *, at_end: bool) -> Mask:
        size = len(affix.encode(errors="surrogatepass"))
        lengths = np.minimum(self.lengths, size)
        at = self.at + self.lengths - lengths if at_end else self.at
        if not affix.isascii():  # A part of a string may be no string.
            return self.test(lambda text: text.endswith(affix) if at_end else text.startswith(affix))
        return Spans(self.store, at, lengths, True).among({affix})

    def equals(self, other: Texts) -> Mask:
        if not isinstance(other, Spans) or self.is_text != other.is_text:
            raise UnsupportedError
        return np.fromiter(map(bytes.__eq__, self.slices(), other.slices()), bool, len(self.at))

    @cached_property
    def _not_ascii(self) -> Ints:
        if self.store.is_all_ascii:
            return self.at[:0]
        return np.flatnonzero(~self.store.buffer.is_ascii(self.at, self.lengths))


@dataclass(frozen=True)
class Symbols:
    names: list[str]
    indexes: Ints

    @classmethod
    def of(cls, symbols: Mapping[str, int], numbers: Ints) -> Symbols:
        """Makes the column from the symbols' numbers. Of two names for one number, the first counts."""
        by_number = dict(sorted({number: name for name, number in reversed(list(symbols.items()))}.items()))
        is_dense = list(by_number) == list(range(len(by_number)))
        indexes = numbers if is_dense else np.array(list(by_number), np.int64).searchsorted(numbers)
        return cls([*by_number.values(), ""], indexes)

    def take(self, rows: Ints) -> Symbols:
        return Symbols(self.names, self.indexes.take(rows))

    def slices(self) -> list[bytes]:
        names = np.array([name.encode() for name in self.names], object)
        return list(names.take(self.indexes, mode="clip").tolist())

    def sizes(self) -> Ints:
        return np.array(list(map(len, self.names)), np.int64).take(self.indexes, mode="clip")

    def test(self, holds: Callable[[Any], object]) -> Mask:
        return np.array([bool(holds(name)) for name in self.names]).take(self.indexes, mode="clip")

    def among(self, members: Collection[Any]) -> Mask:
        return self.test(members.__contains__)

    def matches(self, pattern: str) -> Mask:
        return self.test(compile_pattern(pattern))

    def has_affix(self, affix: str, *, at_end: bool) -> Mask:
        return self.test(lambda name: name.endswith(affix) if at_end else name.startswith(affix))

    def equals(self, other: Texts) -> Mask:
        if isinstance(other, Spans) and not other.is_text:
            raise UnsupportedError
        return np.fromiter(map(bytes.__eq__, self.slices(), other.slices()), bool, len(self.indexes))


Texts = Spans | Symbols


@lru_cache(maxsize=1024)
def _as_rows(members: frozenset[Any]) -> NDArray[Any] | None:
    """Gives the strings among them, sorted, as `Buffer.rows_at` would. None where they are too long."""
    listed = [each.encode(errors="surrogatepass") for each in members if isinstance(each, str)]
    width = -(-max(map(len, listed), default=0) // 8) * 8 or 8
    rows = b"".join(each.ljust(width, bytes([FILLER])) for each in listed)
    return np.sort(np.frombuffer(rows, "<u8" if width == 8 else f"S{width}")) if width <= WIDEST_ROW else None
