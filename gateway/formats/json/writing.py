"""Writes plain values as JSON text that loses nothing."""

from __future__ import annotations

import json
import math
from base64 import b64encode
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from gateway.formats import times
from gateway.formats.scalars import format_seconds


def to_json(plain: Any) -> str:
    """Writes a value as one line of ASCII.

    Decimals are exact numbers, bytes are base64, and times are RFC 3339.
    """
    # The json module cannot write a Decimal as a number.
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{_key(key)}: {to_json(item)}" for key, item in plain.items()) + "}"
    if isinstance(plain, list | tuple):
        return "[" + ", ".join(map(to_json, plain)) + "]"
    if isinstance(plain, Decimal):
        return str(plain) if plain.is_finite() else f'"{plain}"'
    if isinstance(plain, float) and not math.isfinite(plain):
        return f'"{json.dumps(plain)}"'
    return json.dumps(plain, default=_as_text)


def _key(key: object) -> str:
    return json.dumps(key if isinstance(key, str) else json.dumps(key))


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, datetime):
        text = times.format_timestamp(times.from_datetime(value))
        return text if value.tzinfo else text.removesuffix("Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, time):
        return times.format_time(times.from_time(value))
    if isinstance(value, timedelta):
        return format_seconds(times.from_timedelta(value))
    raise TypeError(f"{type(value).__name__} is not a plain value")
