"""Loads Avro schemas, from a registry or from a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gateway.formats.avro import codec, json_encoding
from gateway.formats.avro.files import read_avro_file
from gateway.formats.avro.model import Type
from gateway.formats.avro.parser import Parser, defined_names
from gateway.formats.avro.type_shapes import Encoding, type_shape
from gateway.formats.documents import Document
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits


@dataclass(frozen=True, eq=False)
class AvroSchema:
    type: Type
    shape: Shape

    format = Format.AVRO
    unenforced = ()

    @classmethod
    def parse(cls, source: SchemaSource) -> AvroSchema:
        references = [Document.avro(each.text, Path(each.label)) for each in source.all_references().values()]
        by_name = {name: each for each in reversed(references) for name in defined_names(each.data)}

        def find(wanted: Sequence[str]) -> Document | None:
            return next(filter(None, map(by_name.get, wanted)), None)

        root = Parser(find).parse(Document.avro(source.text, Path(source.label)))
        return cls(root, type_shape(root))

    @classmethod
    def read(cls, path: Path, top: Path, record: str | None = None) -> AvroSchema:
        """Reads a schema, a protocol or IDL. Names that it does not define are sought under `top`."""
        root = read_avro_file(path, top).chosen(record)
        return cls(root, type_shape(root))

    @property
    def document(self) -> Any:
        return self.type.attributes if self.type.name else self.type.document.data

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return codec.decode(self.shape, payload, limits)

    def encode(self, plain: Any) -> bytes:
        return codec.encode(self.shape, plain)

    def canonical(self, payload: bytes) -> bytes:
        return payload

    @cached_property
    def json_encoded(self) -> JsonEncodedAvro:
        return JsonEncodedAvro(self.type, self.shape)

    def unsized(self) -> AvroSchema:
        """Gives the schema under which top-level `bytes` have no length. Any other stays as it is."""
        if self.shape.wire.type != "bytes":
            return self
        return replace(self, shape=replace(self.shape, wire=Encoding("bytes", unsized=True)))


class JsonEncodedAvro(AvroSchema):
    """The same type, for payloads in Avro's JSON encoding."""

    def to_binary(self, data: bytes, start: int, limits: Limits) -> bytes:
        return json_encoding.to_binary(self.type, data, start, limits)

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return super().decode(self.to_binary(payload, 0, limits), limits)

    def encode(self, plain: Any) -> bytes:
        return json_encoding.from_binary(self.type, super().encode(plain))

    def canonical(self, payload: bytes) -> bytes:
        return json_encoding.from_binary(self.type, self.to_binary(payload, 0, DEFAULT_LIMITS))
