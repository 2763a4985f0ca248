"""Whole records as plain Python values, for people and SQL to read. The gateway itself never re-encodes.

A record or map is a dict, an enum its symbol, a union the value of its branch. There are also Decimal,
bytes, datetime, date, time and timedelta. A time that those cannot hold is text, or the number on the wire.
"""

from __future__ import annotations

from typing import Any

from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.records import avro_binary, protobuf_messages
from gateway.formats.records.json_text import to_json
from gateway.formats.records.plain import UnfitError
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits

__all__ = ["UnfitError", "decode", "encode", "survives_json", "to_json"]


def decode(
    schema: Schema | None, payload: bytes, *, framed: bool = True, limits: Limits = DEFAULT_LIMITS
) -> Any:
    """The value of a payload, which is what follows the schema id and message indexes.

    With no schema it is JSON. `framed` says that it had a schema id, which matters for Avro's `bytes`.
    This is less strict than the validator. It raises MalformedError or LimitError where it cannot go on.
    """
    try:
        if schema is None or schema.format is Format.JSON:
            return parse_json(payload, limits=limits)
        if schema.format is Format.AVRO:
            return avro_binary.decode(schema.shape, payload, framed, limits)
        return protobuf_messages.decode(schema.shape, payload)
    except RecursionError:
        raise LimitError.past(limits, "nesting") from None


def encode(schema: Schema | None, plain: Any, *, framed: bool = True) -> bytes:
    """The payload for what `decode` gives, or for what `to_json` makes of it. Raises UnfitError."""
    try:
        if schema is None or schema.format is Format.JSON:
            return to_json(plain).encode()
        if schema.format is Format.AVRO:
            return avro_binary.encode(schema.shape, plain, framed)
        return protobuf_messages.encode(schema.shape, plain)
    except RecursionError:
        raise UnfitError("", "it is nested too deeply") from None


def survives_json(schema: Schema | None, payload: bytes, *, framed: bool = True) -> bool:
    """Whether encoding the payload's JSON gives the same record again.

    It may not where it has Protobuf extensions, or an Avro union whose branches look alike in JSON.
    """
    if schema is None or schema.format is Format.JSON:
        return True
    text = to_json(decode(schema, payload, framed=framed))
    try:
        again = encode(schema, parse_json(text.encode()), framed=framed)
    except (UnfitError, LimitError):
        return False
    if schema.format is Format.AVRO:
        return again == payload
    return again == protobuf_messages.normalised(schema.shape, payload)
