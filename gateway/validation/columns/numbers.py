"""Does exact arithmetic on columns of 64-bit integers. A result comes with the rows that may have wrapped."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.layout import UnsupportedError

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
INT64_MAX = 2**63 - 1
LARGEST_SCALE = 18
_LARGEST_EXPONENT = 400
# Comparing with each of so many is quicker than a search.
_FEW = 8
# A double holds a product to 53 bits, so one that it puts below this is surely within 64.
_SAFE = 2.0**62


@dataclass(frozen=True)
class Exact:
    """A column of integers, decimals or times, as counts of 10**-scale."""

    units: Ints
    scale: int = 0

    @classmethod
    def constant(cls, number: int | Decimal) -> Exact:
        scale = max(0, -int(Decimal(number).as_tuple().exponent))
        if scale > LARGEST_SCALE or abs(units := int(_in_units(number, scale))) > INT64_MAX:
            raise UnsupportedError
        return cls(np.array(units, np.int64), scale)

    def take(self, rows: Ints) -> Exact:
        return Exact(self.units.take(rows), self.scale) if self.units.ndim else self

    def at_scale(self, scale: int) -> tuple[Ints, Mask]:
        if scale > LARGEST_SCALE:
            raise UnsupportedError
        if scale == self.scale:
            return self.units, np.False_
        factor = 10 ** (scale - self.scale)
        return self.units * factor, beyond(self.units, INT64_MAX // factor)

    def compare(self, comparison: str, limit: int | float | Decimal, held_scale: int = 0) -> Mask:
        """Compares with a constant of any size, which counts units of 10**-held_scale."""
        exact = _in_units(limit, self.scale - held_scale)
        if comparison in ("==", "!="):
            return self.among([limit], held_scale) ^ (comparison == "!=")
        whole = math.ceil(exact) if comparison in ("<", ">=") else math.floor(exact)
        if not -INT64_MAX - 1 <= whole <= INT64_MAX:
            return np.full(self.units.shape, COMPARISONS[comparison](0, whole))
        return COMPARISONS[comparison](self.units, whole)

    def among(self, members: Collection[Any], held_scale: int = 0) -> Mask:
        exact = (_in_units(each, self.scale - held_scale) for each in members)
        whole = [int(each) for each in exact if each.denominator == 1 and -INT64_MAX - 1 <= each <= INT64_MAX]
        return is_in(self.units, np.array(sorted(whole), np.int64))

    def rounded(self, scale: int) -> tuple[Exact, Mask]:
        """Rounds half away from zero."""
        if scale >= self.scale or scale < 0:
            return self, np.False_
        divisor = 10 ** (self.scale - scale)
        rounded = np.sign(self.units) * ((np.abs(self.units) + divisor // 2) // divisor)
        return Exact(rounded, scale), beyond(self.units, INT64_MAX - divisor)


def aligned(left: Exact, right: Exact) -> tuple[Ints, Ints, int, Mask]:
    scale = max(left.scale, right.scale)
    (one, wrapped), (other, wrapped_too) = left.at_scale(scale), right.at_scale(scale)
    return one, other, scale, wrapped | wrapped_too


def arithmetic(symbol: str, left: Exact, right: Exact) -> tuple[Exact, Mask]:
    """Applies an operator. `/` and `%` are for integers, and dividing by zero counts as wrapping."""
    if symbol == "*":
        if left.scale + right.scale > LARGEST_SCALE:
            raise UnsupportedError
        wrapped = np.abs(left.units.astype(np.float64) * right.units) >= _SAFE
        return Exact(left.units * right.units, left.scale + right.scale), wrapped
    one, other, scale, wrapped = aligned(left, right)
    if symbol in "+-":
        result = one + other if symbol == "+" else one - other
        signs = (one ^ result) & (other ^ result if symbol == "+" else one ^ other)
        return Exact(result, scale), wrapped | (signs < 0)
    unsure = (other == 0) | beyond(one, INT64_MAX)
    divisor = np.where(unsure, 1, other)
    remainder = np.fmod(one, divisor)
    return Exact(remainder if symbol == "%" else (one - remainder) // divisor), unsure


def is_in(values: Any, listed: Any) -> Mask:
    """Tells which values are in `listed`, which is sorted."""
    if len(listed) > _FEW:
        return listed.take(listed.searchsorted(values), mode="clip") == values
    return reduce(operator.or_, (values == each for each in listed), np.zeros(values.shape, bool))


def beyond(units: Ints, most: int) -> Mask:
    return (units > most) | (units < -most)


def _in_units(number: Any, scale: int) -> Fraction | int:
    if type(number) is int and scale == 0:
        return number
    is_number = isinstance(number, int | float | Decimal) and Decimal(number).is_finite()
    if not is_number or abs(Decimal(number).adjusted()) > _LARGEST_EXPONENT:
        raise UnsupportedError
    return Fraction(number) * Fraction(10) ** scale
