"""Loads JSON Schemas, with the documents that they refer to.

No reference is ever fetched from the network.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs

from gateway.errors import Place, SchemaError
from gateway.formats.documents import Document
from gateway.formats.json.codec import JsonCodec
from gateway.formats.json.drafts import Draft
from gateway.formats.json.finding import among_files, among_references
from gateway.formats.json.patterns.engine import engine
from gateway.formats.json.references import Finder, References
from gateway.formats.json.restating import Restated, restate
from gateway.formats.json.schema_shapes import schema_shape
from gateway.formats.shapes import Shape
from gateway.formats.source import SchemaSource
from gateway.wording import printable

MASK = "the value"
"""Stands for the offending value in the validator's messages."""


@dataclass(frozen=True, eq=False)
class JsonSchema(JsonCodec):
    restated: Restated
    validator: jsonschema_rs.Validator

    @classmethod
    def parse(cls, source: SchemaSource) -> JsonSchema:
        document, find = among_references(source)
        return cls._of(document, "", Draft.V7, find)

    @classmethod
    def read(cls, path: Path, top: Path, *, registered: bool = False) -> JsonSchema:
        """Reads a file. One that stands for a `registered` schema has the draft that a registry gives it.

        A keyword that cannot be checked is an error here, since a file can be corrected.
        """
        document, find = among_files(path, top)
        draft = Draft.V7 if registered else Draft.newest_for(document.data)
        schema = cls._of(document, path.resolve().as_uri(), draft, find)
        if fault := next((gap.error for gap in schema.restated.gaps if gap.is_fault), None):
            raise fault
        return schema

    @classmethod
    def _of(cls, document: Document, address: str, draft: Draft, find: Finder) -> JsonSchema:
        if not isinstance(document.data, dict | bool):
            raise SchemaError("a JSON Schema is an object or a boolean", Place(document.path))
        restated = restate(References(document, address, draft, find))
        documents = restated.documents
        try:
            # Behind a reference, since the library would hold a root's patterns to JavaScript's syntax.
            validator = jsonschema_rs.Draft202012Validator(
                {"$ref": next(iter(documents))},
                registry=jsonschema_rs.Registry(list(documents.items()), retriever=documents.__getitem__),
                retriever=documents.__getitem__,
                pattern_options=engine(backtracks=restated.backtracks),
                validate_formats=False,
                mask=MASK,
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise SchemaError(f"not a valid JSON Schema: {cause}", Place(document.path)) from None
        return cls(restated, validator)

    @cached_property
    def shape(self) -> Shape:
        return schema_shape(self.restated)

    @property
    def document(self) -> dict[str, Any]:
        return self.restated.root

    @cached_property
    def unenforced(self) -> tuple[str, ...]:
        return tuple(
            printable(f"the keyword at {gap.error.place} is not enforced: {gap.error.message}")
            for gap in self.restated.gaps
        )
