"""Reads decimals as Kafka Connect and Debezium store them. Each reader raises ValueError."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any

from gateway.formats.scalars import NUMBER_TEXT

NOT_FINITE = {
    **dict.fromkeys(("NaN", "NAN"), Decimal("NaN")),
    **dict.fromkeys(("Infinity", "POSITIVE_INFINITY"), Decimal("Infinity")),
    **dict.fromkeys(("-Infinity", "NEGATIVE_INFINITY"), Decimal("-Infinity")),
}
# Converting more than this takes quadratic time, and it is ten times the default of `Limits.decimal_digits`.
_MOST_BYTES = 4200
_MOST_PLACES = 200
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_TOO_WIDE = Decimal("1e999999999")


def scaled(units: bytes, scale: int) -> Decimal:
    """Reads a big-endian two's complement. One past every limit gives a number that is past them too."""
    if len(units) > _MOST_BYTES or abs(scale) >= 2**31:
        return _TOO_WIDE
    number = Decimal(int.from_bytes(units, signed=True)).scaleb(-scale, _EXACT)
    return _unpadded(number) if scale > _MOST_PLACES else number


def read_decimal(scale: int, stored: Any) -> Any:
    """Takes bytes, their base64, or the number that `decimal.format=NUMERIC` writes."""
    if not isinstance(stored, str | bytes):
        return stored
    if not (units := b64decode(stored, validate=True) if isinstance(stored, str) else stored):
        raise ValueError("a decimal has no bytes")
    return scaled(units, scale)


def read_variable_scale(stored: Any) -> Any:
    """Takes Debezium's struct for a NUMERIC that has no scale of its own."""
    if not isinstance(stored, Mapping):
        return stored
    if type(scale := stored.get("scale")) is not int or stored.get("value") is None:
        raise ValueError("it has no scale and value")
    return read_decimal(scale, stored["value"])


def read_text(stored: Any) -> Any:
    """Takes what `decimal.handling.mode=string` writes."""
    if not isinstance(stored, str):
        return stored
    if stored not in NOT_FINITE and not NUMBER_TEXT(stored):
        raise ValueError(stored)
    return NOT_FINITE.get(stored) or _unpadded(Decimal(stored))


def _unpadded(number: Decimal) -> Decimal:
    """Removes the zeros that Debezium pads a decimal with.

    Debezium takes the scale of PostgreSQL's NUMERIC(5,-2) for 2046, and pads each value with zeros.
    """
    return number.normalize(_EXACT) if int(number.as_tuple().exponent) < -_MOST_PLACES else number
