"""One spelling for a value, whichever schema or format wrote it.

Hashes of these spellings are stored in changelogs: to change one is to change that format.
"""

from __future__ import annotations

from decimal import Decimal
from math import floor

from gateway.values.exact import EXACT, as_written

RANK_BYTES = 32
_RANK_UNIT = 10**18
_RANK_MIDDLE = 1 << (8 * (RANK_BYTES - 1) - 1)
_NUMBER, _TEXT = b"n", b"s"
_RANK_ZERO = int.from_bytes(_NUMBER.ljust(RANK_BYTES, b"\0")) + _RANK_MIDDLE


def spell(value: object) -> str:
    """Gives text that tells where it ends, so that ("ab", "c") and ("a", "bc") stay apart when joined."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", "surrogateescape")
    if isinstance(value, str):
        return f"{len(value)}:{value}"
    if value is None or isinstance(value, bool):
        return f"{value};"
    if isinstance(value, float):
        value = as_written(value)
    if isinstance(value, Decimal):
        return f"{value.normalize(EXACT):f};" if value else "0;"
    if isinstance(value, dict):
        members = sorted(spell(name) + spell(item) for name, item in value.items() if item is not None)
        return "{" + "".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + "".join(map(spell, value)) + "]"
    return f"{value};"


def rank(value: object) -> bytes | None:
    """Gives bytes that sort as values of one kind do, or None where the value has no order.

    They keep 18 decimal places of a number and 31 bytes of a text. Values that differ only beyond
    that rank as equal, so the fixed size can let a record pass but never rejects one.
    """
    if isinstance(value, int):
        units = value * _RANK_UNIT
        # The usual case, a time or a sequence number, spares itself the call.
        return (
            (units + _RANK_ZERO).to_bytes(RANK_BYTES) if 0 <= units < _RANK_MIDDLE else _ranked_units(units)
        )
    if isinstance(value, str):
        value = value.encode("utf-8", "surrogatepass")
    if isinstance(value, bytes):
        return (_TEXT + value[: RANK_BYTES - 1]).ljust(RANK_BYTES, b"\0")
    if isinstance(value, float):
        value = as_written(value)
    if isinstance(value, Decimal) and value.is_finite():
        return _ranked_units(floor(EXACT.multiply(value, _RANK_UNIT)))
    return None


def _ranked_units(units: int) -> bytes:
    return (max(-_RANK_MIDDLE, min(units, _RANK_MIDDLE - 1)) + _RANK_ZERO).to_bytes(RANK_BYTES)
