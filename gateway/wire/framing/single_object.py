"""Implements Avro's single-object encoding: `C3 01`, and the fingerprint of one of the contract's schema
files.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from gateway.formats.schemas import Schema, read_schema_file
from gateway.formats.source import Format, SchemaId
from gateway.limits import Limits
from gateway.wire.framing.protocol import (
    Frame,
    Framing,
    FramingError,
    Headers,
    Side,
    StreamSettings,
    UnknownSchemaError,
)

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema

_MARKER = b"\xc3\x01"
_PREFIX_SIZE = 10


class SingleObjectFraming(Framing):
    uses_registry: ClassVar[bool] = False

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self.headers: frozenset[str] = frozenset()
        self._files: dict[bytes, Path] = {}
        for file in filter(None, (stream.schema_file, *stream.older_schema_files)):
            schema = read_schema_file(file, Format.AVRO, stream.message_type, stream.place.path.parent)
            # A fingerprint leaves out logical types, so of two files that share one, the first counts.
            self._files.setdefault(self.prefix(0, schema), file)

    @staticmethod
    def recognise(data: bytes, headers: Headers | None, side: Side) -> str | None:
        return (
            "Avro's single-object encoding"
            if data.startswith(_MARKER) and len(data) >= _PREFIX_SIZE
            else None
        )

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        if file := self._files.get(data[:_PREFIX_SIZE]):
            return Frame(file, data, _PREFIX_SIZE)
        if not self.recognise(data, headers, "value"):
            raise FramingError(
                "it does not start with C3 01 and a fingerprint, as a single-object record does"
            )
        raise UnknownSchemaError(
            f"no schema file has its fingerprint {data[2:_PREFIX_SIZE].hex()}; see olderSchemaFiles"
        )

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema, int]:
        return schema, frame.start

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        from gateway.formats.avro.fingerprints import fingerprint_of

        return _MARKER + fingerprint_of(cast("AvroSchema", schema).type)
