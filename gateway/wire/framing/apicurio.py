"""Implements Apicurio's framing: an id in a header or in a prefix, and for Protobuf the message's name."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

from gateway.formats.protobuf.varints import varint
from gateway.formats.schemas import Schema
from gateway.formats.source import ApicurioId, Coordinates, Format, IdKind, SchemaId
from gateway.limits import Limits
from gateway.wire.framing.indexes import read_indexes, read_number
from gateway.wire.framing.protocol import Frame, Framing, FramingError, Headers, Side, StreamSettings

if TYPE_CHECKING:
    from gateway.formats.avro.schema import AvroSchema
    from gateway.formats.protobuf.schema import ProtobufSchema

_HEADER_ID_SIZE = 8
_ID_HEADERS: dict[str, IdKind] = {"globalId": "global", "contentId": "content"}
_NAMING = (*_ID_HEADERS, "contentHash", "artifactId")
_NAME_FIELD = b"\x0a"
# A count of up to three message indexes. As a Protobuf tag each would be field 0, so no payload starts so.
_INDEX_COUNTS = (b"\x00", b"\x02", b"\x04", b"\x06")


class ApicurioFraming(Framing):
    uses_registry: ClassVar[bool] = True
    peeks_into: ClassVar[frozenset[Format]] = frozenset({Format.PROTOBUF})

    def __init__(self, stream: StreamSettings, side: Side) -> None:
        self._parts = {
            f"apicurio.{side}.{part}": part for part in (*_NAMING, "groupId", "version", "encoding")
        }
        self._parts["apicurio.protobuf.type" + ".key" * (side == "key")] = "type"
        self.headers = frozenset(self._parts)
        self._kind = stream.apicurio_id or stream.dialect.id_kind
        self._kind_is_assumed = stream.apicurio_id is None
        self._size = stream.apicurio_id_bytes or stream.dialect.id_bytes
        self._encoding = stream.avro_encoding.upper().encode()

    @staticmethod
    def recognise(data: bytes, headers: Headers | None, side: Side) -> str | None:
        naming = [f"apicurio.{side}.{part}" for part in _NAMING]
        if any(name in naming for name, _ in headers or ()):
            return "Apicurio's framing, with the id in a header"
        if has_wide_prefix(data):
            return "Apicurio's framing, with an id of 8 bytes"
        return "Apicurio's framing" if data[:1] == b"\x00" and _ref(data, 5) else None

    def advice(self, data: bytes, headers: Headers | None) -> str | None:
        if len(data) < 5 or data[0] or self._said(headers):
            return None
        if has_wide_prefix(data) != (self._size == 8):
            size = 12 - self._size
            other = "; for Confluent's framing, set `framing: registry`" * (size == 4)
            return f"its id seems to have {size} bytes; set `apicurioIdBytes: {size}`{other}"
        if data[1 + self._size :].startswith(b'{"') and self._encoding != b"JSON":
            return "if it is Avro in its JSON encoding, set `avroEncoding: json`"
        kind = "global" if self._kind == "content" else "content"
        return f"if its prefix holds a {kind} id, set `apicurioId: {kind}`" if self._kind_is_assumed else None

    def read(self, data: bytes, headers: Headers | None, limits: Limits) -> Frame:
        said = self._said(headers)
        details = said.get("encoding", self._encoding), said.get("type")
        if named := _named_by(said):
            return Frame(named, data, 0, details)
        start = 1 + self._size
        if len(data) < start or data[0]:
            looks = " (it looks like plain JSON)" if data[:1] in (b"{", b"[") else ""
            raise FramingError(
                f"it has no header with an Apicurio id, and does not start with 0x00 and an id of "
                f"{self._size} bytes{looks}"
            )
        return Frame(ApicurioId(self._kind, int.from_bytes(data[1:start])), data, start, details)

    def locate(self, frame: Frame, schema: Schema, message_type: str | None) -> tuple[Schema | None, int]:
        encoding, name = frame.header
        if schema.format is Format.PROTOBUF:
            return _message(frame, cast("ProtobufSchema", schema), name, message_type)
        if schema.format is Format.AVRO and encoding != b"BINARY":
            if encoding != b"JSON":
                raise FramingError("its header with Apicurio's encoding says neither BINARY nor JSON")
            return cast("AvroSchema", schema).json_encoded, frame.start
        return schema, frame.start

    def may_go_on(self, data: bytes, position: int) -> bool:
        first = data[position : position + 1]
        return first in _INDEX_COUNTS or first > b"\x7f" or data[position + 1 : position + 2] == _NAME_FIELD

    def prefix(self, schema_id: SchemaId, schema: Schema) -> bytes:
        assert isinstance(schema_id, ApicurioId)
        prefix = b"\x00" + schema_id.number.to_bytes(self._size)
        if schema.format is not Format.PROTOBUF:
            return prefix
        name: bytes = cast("ProtobufSchema", schema).message.name.encode()
        ref = _NAME_FIELD + varint(len(name)) + name
        return prefix + varint(len(ref)) + ref

    def id_among(self, ids: tuple[SchemaId, ...]) -> SchemaId:
        return next(each for each in ids if isinstance(each, ApicurioId) and each.kind == self._kind)

    def _said(self, headers: Headers | None) -> dict[str, bytes]:
        """Returns Apicurio's headers by name.

        The last header of each name counts, as in Apicurio's deserializers.
        """
        parts = self._parts
        return {parts[name]: value for name, value in headers or () if name in parts and value is not None}


def has_wide_prefix(data: bytes) -> bool:
    """Tells whether a record's id has 8 bytes.

    Registries count ids from 1, so a first half of zeros belongs to an id of 8 bytes.
    """
    return len(data) >= 9 and data[:5] == bytes(5) and any(data[5:9])


def _named_by(said: dict[str, bytes]) -> SchemaId | None:
    for part, kind in _ID_HEADERS.items():
        if part in said:
            if len(said[part]) != _HEADER_ID_SIZE:
                raise FramingError(f"its header with Apicurio's {part} does not have 8 bytes")
            return ApicurioId(kind, int.from_bytes(said[part]))
    if "artifactId" in said and "version" in said:
        parts = said.get("groupId") or b"default", said["artifactId"], said["version"]
        return Coordinates(*(part[:512].decode(errors="replace") for part in parts))
    if "artifactId" in said or "contentHash" in said:
        raise FramingError("its Apicurio headers have neither an id nor an artifact's version")
    return None


def _message(
    frame: Frame, schema: ProtobufSchema, name: bytes | None, message_type: str | None
) -> tuple[Schema | None, int]:
    data, start = frame.data, frame.start
    # Beside its headers, version 3 of the serializer still writes a `Ref`, and version 2 does not.
    if (ref := _ref(data, start)) and (name in (None, ref[0])):
        name, start = ref
    by_indexes = None
    if data[start : start + 1] in _INDEX_COUNTS:
        indexes, start = read_indexes(data, start)
        by_indexes = schema.at(indexes, message_type)
    if name is not None:
        return schema.with_short_name(name.decode(errors="replace"), message_type), start
    if start > frame.start:
        return by_indexes, start
    return schema, start  # Apicurio's deserializer takes the file's first message too.


def _ref(data: bytes, start: int) -> tuple[bytes, int] | None:
    """Gives the name in a length-delimited `Ref`, and where it ends."""
    try:
        size, body = read_number(data, start)
        length, name = read_number(data, body + 1)
    except FramingError:
        return None
    end = body + size
    fits = data[body : body + 1] == _NAME_FIELD and name + length == end <= len(data)
    return (data[name:end], end) if fits and data[name:end].decode("latin-1").isidentifier() else None
