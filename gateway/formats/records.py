"""Whole records as plain Python values."""

from __future__ import annotations

from typing import Any

from gateway.formats import schemas
from gateway.formats.json.codec import SCHEMALESS
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits

__all__ = ["UnfitError", "decode", "encode", "survives_json", "to_json"]


def decode(
    schema: Schema | None, payload: bytes, *, framed: bool = True, limits: Limits = DEFAULT_LIMITS
) -> Any:
    return _as_written(schema, framed).decode(payload, limits)


def encode(schema: Schema | None, plain: Any, *, framed: bool = True) -> bytes:
    return _as_written(schema, framed).encode(plain)


def survives_json(schema: Schema | None, payload: bytes, *, framed: bool = True) -> bool:
    return schemas.survives_json(_as_written(schema, framed), payload)


def _as_written(schema: Any, framed: bool) -> Schema:
    written: Schema = schema.unsized() if framed and schema and schema.format is Format.AVRO else schema
    return written or SCHEMALESS
