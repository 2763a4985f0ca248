"""Does exact arithmetic for the values that rules see."""

from __future__ import annotations

import decimal
from array import array
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

# Never rounds a sum, difference or product. Operands are bounded by `Limits.decimal_digits`.
EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


class OpenRecord(dict[str, Any]):
    """An object with just the members that were written, in which any other reads as null."""

    def __missing__(self, name: str) -> None:
        return None


def from_units(units: int, scale: int) -> Decimal:
    return Decimal(units).scaleb(-scale, EXACT)


def as_written(number: float, bits: int | None = 64) -> Decimal:
    """Gives the shortest decimal that reads back as this float: 0.1, not 0.1000000000000000055."""
    if bits == 32:
        for digits in range(1, 10):
            text = f"{number:.{digits}g}"
            if to_float32(float(text)) == number:
                return Decimal(text)
    return Decimal(repr(number))


def widened(single: float) -> float:
    """Gives a 32-bit float as the double that its writer meant."""
    return float(as_written(single, 32))


def to_float32(number: float) -> float:
    return array("f", [number])[0]


def comparable(value: object) -> Hashable:
    """Gives a stand-in that is equal where values are equal in JSON's sense: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, comparable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(comparable, value))
    return (bool, value) if isinstance(value, bool) else value
