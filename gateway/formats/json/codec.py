"""Converts JSON, to and from plain values. No schema is needed for either."""

from __future__ import annotations

from typing import Any

from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import ANY
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits


class JsonCodec:
    format = Format.JSON

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return parse_json(payload, limits=limits)

    def encode(self, plain: Any) -> bytes:
        try:
            return to_json(plain).encode()
        except RecursionError:
            raise UnfitError.too_deep() from None

    def canonical(self, payload: bytes) -> bytes:
        return self.encode(self.decode(payload))


class _Schemaless(JsonCodec):
    shape = ANY
    unenforced: tuple[str, ...] = ()


SCHEMALESS = _Schemaless()
"""The schema of JSON that has none."""
