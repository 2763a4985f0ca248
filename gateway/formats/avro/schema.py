"""Avro schemas, from a registry or from a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from gateway.errors import UsageError
from gateway.formats.avro import codec
from gateway.formats.avro.model import Type
from gateway.formats.avro.parser import Parser, defined_names
from gateway.formats.avro.type_shapes import Encoding, type_shape
from gateway.formats.documents import Document
from gateway.formats.shapes import Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.textfiles import read_text


@dataclass(frozen=True, eq=False)
class AvroSchema:
    type: Type
    shape: Shape

    format = Format.AVRO
    unenforced = ()

    @classmethod
    def parse(cls, source: SchemaSource) -> AvroSchema:
        references = (Document.avro(each.text, Path(each.label)) for each in source.all_references().values())
        return cls._of(Document.avro(source.text, Path(source.label)), references)

    @classmethod
    def read(cls, path: Path) -> AvroSchema:
        """Reads a file. Names that it does not define are sought in the `.avsc` files beside it."""
        return cls._of(Document.avro(read_text(path), path), _siblings(path))

    @classmethod
    def _of(cls, document: Document, others: Iterable[Document]) -> AvroSchema:
        @cache
        def by_name() -> dict[str, Document]:
            return {name: other for other in reversed(list(others)) for name in defined_names(other.data)}

        def find(wanted: Sequence[str]) -> Document | None:
            return next(filter(None, map(by_name().get, wanted)), None)

        root = Parser(find).parse(document)
        return cls(root, type_shape(root))

    @property
    def document(self) -> Any:
        return self.type.document.data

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


def _siblings(path: Path) -> Iterator[Document]:
    for sibling in sorted(path.parent.glob("*.avsc")):
        if sibling.name != path.name:
            with suppress(UsageError):  # Another schema's fault is not this one's.
                yield Document.avro(read_text(sibling), sibling)
