"""Avro schemas, from a registry or from a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gateway.formats.avro import codec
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

    def unsized(self) -> AvroSchema:
        """Gives the schema under which top-level `bytes` have no length. Any other stays as it is."""
        if self.shape.wire.type != "bytes":
            return self
        return replace(self, shape=replace(self.shape, wire=Encoding("bytes", unsized=True)))
