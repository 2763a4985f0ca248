"""The functions that compiled expressions call where Python's own operators differ from CEL's.

No error here quotes a value, since it may be classified.
"""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable, Sized
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, NoReturn, TypeVar

from gateway.values.coercion import Nanos, Span

INT_MIN, INT_MAX, UINT_MAX = -(2**63), 2**63 - 1, 2**64 - 1
QUOTIENT_DIGITS = 80
UNITS_A_STEP = 32
"""How many characters or bytes are scanned or copied for one step."""

Work = list[Any]
"""One evaluation's state: the steps left, then for each loop what it read in the round that decided it."""

_SizedT = TypeVar("_SizedT", bound=Sized)


class EvaluationError(Exception):
    """An error as CEL defines it, which `&&`, `||`, `all` and `exists` can absorb."""


class NullError(EvaluationError):
    pass


class OutOfSteps(Exception):
    """An evaluation has passed the limit `cel_steps`. Nothing absorbs this."""


# Where a type is known only at run time, these tell apart the things that are all held as ints.
class Uint(int):
    pass


class Timestamp(int):
    pass


class Duration(int):
    pass


class Sort(Enum):
    """A type without its parameters. It is also the value of `type(x)`."""

    NULL = "null_type"
    BOOL = "bool"
    INT = "int"
    UINT = "uint"
    DOUBLE = "double"
    DECIMAL = "decimal"
    LITERAL = "decimal literal"  # A decimal that becomes a double beside one.
    STRING = "string"
    BYTES = "bytes"
    TIMESTAMP = "timestamp"
    DURATION = "duration"
    LIST = "list"
    MAP = "map"
    RECORD = "record"
    TYPE = "type"
    DYN = "dyn"


SORTS: dict[type, Sort] = {
    type(None): Sort.NULL,
    bool: Sort.BOOL,
    int: Sort.INT,
    Uint: Sort.UINT,
    float: Sort.DOUBLE,
    Decimal: Sort.DECIMAL,
    str: Sort.STRING,
    bytes: Sort.BYTES,
    Timestamp: Sort.TIMESTAMP,
    Duration: Sort.DURATION,
    list: Sort.LIST,
    dict: Sort.MAP,
    Sort: Sort.TYPE,
}
_NUMBERS = frozenset({int, Uint, float, Decimal})
_KEYS = frozenset({bool, int, Uint, str})


def _class_of(kind: type) -> type:
    """Gives the key of SORTS that stands for a class, since readers hand over subclasses too."""
    if issubclass(kind, Nanos):
        return Duration if kind is Span else Timestamp
    return next((base for base in kind.__mro__ if base in SORTS), kind)


class_of: Callable[[type], type] = cache(_class_of)


def fail(reason: str) -> NoReturn:
    raise EvaluationError(reason)


def null() -> NoReturn:
    raise NullError("a value is null")


def spend(work: Work, steps: int) -> None:
    work[0] -= steps
    if work[0] < 0:
        raise OutOfSteps


def weighed(work: Work, value: _SizedT) -> _SizedT:
    """Gives `value`, once a scan of it is paid for."""
    if isinstance(value, list):
        spend(work, len(value) // 4)
    elif isinstance(value, str | bytes):
        spend(work, len(value) // UNITS_A_STEP)
    return value


def concatenate(work: Work, left: Any, right: Any) -> Any:
    return weighed(work, left) + weighed(work, right)


def quotient(left: int, right: int) -> int:
    if not right:
        fail("division by zero")
    result = abs(left) // abs(right)
    return result if (left < 0) == (right < 0) else -result


def remainder(left: int, right: int) -> int:
    if left == INT_MIN and right == -1:
        fail("integer overflow")
    return left - right * quotient(left, right)


def divide_doubles(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


@cache
def bounded(digits: int) -> decimal.Context:
    """Gives a context for exact arithmetic, which raises a DecimalException past `digits`."""
    return decimal.Context(
        digits, Emin=-digits, Emax=digits, traps=[decimal.Inexact, decimal.InvalidOperation]
    )


@cache
def _rounding(digits: int) -> decimal.Context:
    traps = [decimal.Overflow, decimal.Underflow]
    return decimal.Context(min(digits, QUOTIENT_DIGITS), Emin=-digits, Emax=digits, traps=traps)


def divide_decimals(digits: int, left: Decimal, right: Decimal) -> Decimal:
    return _rounding(digits).divide(left, right) if right else fail("division by zero")


def decimal_remainder(digits: int, left: Decimal, right: Decimal) -> Decimal:
    return bounded(digits).remainder(left, right) if right else fail("division by zero")


def to_double(number: int | Decimal) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def truth(value: object) -> bool:
    if type(value) is bool:
        return value
    return null() if value is None else fail("a condition is not a bool")


def sort_of(value: object) -> Sort:
    sort = SORTS.get(class_of(type(value))) or fail("a value has no type in CEL")
    return Sort.DOUBLE if sort is Sort.DECIMAL else sort


def equal(work: Work, left: Any, right: Any) -> bool:
    """Compares as CEL does: true is not 1, NaN is not itself, and 0.1 is 0.1 as a decimal or double."""
    kind, other = class_of(type(left)), class_of(type(right))
    if kind is not other:
        if kind not in _NUMBERS or other not in _NUMBERS:
            return False
        return (
            to_double(left) == to_double(right) if {kind, other} == {float, Decimal} else bool(left == right)
        )
    if kind is not list and kind is not dict:
        return bool(weighed(work, left) == right)
    if len(left) != len(right):
        return False
    spend(work, len(left))
    if kind is list:
        return all(equal(work, one, another) for one, another in zip(left, right, strict=True))
    return all(has_key(right, key) and equal(work, item, right[key]) for key, item in left.items())


def has_item(work: Work, items: list[Any], wanted: object) -> bool:
    spend(work, len(items))
    return any(equal(work, item, wanted) for item in items)


def has_key(entries: dict[Any, Any], key: object) -> bool:
    if type(key) not in _KEYS and type(key) not in _NUMBERS:
        return False
    # Python takes true for 1. No map mixes bools with other keys, so its first key tells.
    return key in entries and (type(key) is bool) == (type(next(iter(entries))) is bool)


def entry(entries: dict[Any, Any], key: object) -> Any:
    return entries[key] if has_key(entries, key) else fail("no such key")


def element(items: list[Any], index: Any) -> Any:
    if 0 <= index < len(items) and index == int(index):
        return items[int(index)]
    return fail("index out of range")


def peek(container: object, key: Any) -> Any:
    """Gives an entry or element where there is one, else None."""
    if isinstance(container, dict):
        return container[key] if has_key(container, key) else None
    if isinstance(container, list) and type(key) is int and 0 <= key < len(container):
        return container[key]
    return None


def iterable(value: object) -> list[Any] | dict[Any, Any]:
    if isinstance(value, list | dict):
        return value
    return null() if value is None else fail("only a list or a map has elements")


def build_map(keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    kinds = set(map(type, keys))
    if not kinds <= _KEYS or (bool in kinds and len(kinds) > 1):
        fail("a map's keys must be all bools, or ints, uints and strings")
    entries = dict(zip(keys, values, strict=True))
    return entries if len(entries) == len(keys) else fail("a map has the same key twice")
