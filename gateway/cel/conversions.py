"""Implements `int()`, `string()` and the like, as compiled expressions call them."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from gateway.cel.runtime import INT_MAX, INT_MIN, UINT_MAX, bounded, fail
from gateway.values.exact import as_written

_SPACE = " \t\n\v\f\r"
_INTEGER = re.compile(r"([+-]?)0*+(\d{0,20})(?<=\d)", re.ASCII).fullmatch
_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,9})?", re.ASCII).fullmatch
_NOT_FINITE = re.compile(r"[+-]?(?:inf|infinity|nan)", re.ASCII | re.IGNORECASE).fullmatch
_TRUTHS = dict.fromkeys(("1", "t", "true", "TRUE", "True"), True)
_TRUTHS |= dict.fromkeys(("0", "f", "false", "FALSE", "False"), False)


def to_int(number: int | float | Decimal) -> int:
    return int(number) if INT_MIN <= number <= INT_MAX else fail("out of range for an int")


def double_to_int(number: float) -> int:
    # CEL leaves out the least int too, since doubles below it round to it.
    return to_int(number if number != INT_MIN else -math.inf)


def to_uint(number: int | float | Decimal) -> int:
    return int(number) if 0 <= number <= UINT_MAX else fail("out of range for a uint")


def parse_int(text: str) -> int:
    return to_int(_parse_integer(text))


def parse_uint(text: str) -> int:
    return fail("a string is not a uint") if "-" in text else to_uint(_parse_integer(text))


def parse_double(text: str) -> float:
    text = text.strip(_SPACE)
    return float(text) if _NUMBER(text) or _NOT_FINITE(text) else fail("a string is not a number")


def parse_decimal(digits: int, text: str) -> Decimal:
    text = text.strip(_SPACE)
    return bounded(digits).create_decimal(text) if _NUMBER(text) else fail("a string is not a number")


def parse_bool(text: str) -> bool:
    return _TRUTHS[text] if text in _TRUTHS else fail("a string is not a bool")


def double_to_decimal(number: float, bits: int = 64) -> Decimal:
    return as_written(number, bits) if math.isfinite(number) else fail("a double is not finite")


def format_double(number: float) -> str:
    """Gives the fewest digits that read back the same, with an exponent from a million up."""
    if not math.isfinite(number):
        return str(number)
    shortest = as_written(number)
    if not number or -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}".removesuffix(".0")
    digits = "".join(map(str, shortest.as_tuple().digits)).rstrip("0")
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip(".")
    return f"{'-' if number < 0 else ''}{mantissa}e{shortest.adjusted():+03}"


def format_decimal(number: int | Decimal) -> str:
    return f"{Decimal(number):f}"


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        return fail("bytes are not UTF-8")


def encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        return fail("a string is not Unicode")


def _parse_integer(text: str) -> int:
    match = _INTEGER(text.strip(_SPACE))
    return int(match[1] + (match[2] or "0")) if match else fail("a string is not an integer")
