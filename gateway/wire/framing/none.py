"""Reads bare payloads, which are written with the contract's own schema file."""

from __future__ import annotations

from typing import ClassVar

from gateway.formats.schemas import Schema
from gateway.formats.source import SchemaId
from gateway.limits import Limits
from gateway.wire.framing.protocol import Frame, Framing, Headers, Side, StreamSettings


class NoFraming(Framing):
    uses_registry: ClassVar[bool] = False

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self.headers: frozenset[str] = frozenset()
        self._schema_file = stream.schema_file

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        return Frame(self._schema_file, data, 0)

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema, int]:
        return schema, 0

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        return b""
