"""Reads which type of event a record is, as `eventTypeFrom` says."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.formats.avro.binary import read_index
from gateway.formats.faults import MalformedError
from gateway.formats.shapes import Kind
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.violations import Violation
from gateway.wire.envelopes import envelope_named
from gateway.wire.envelopes.base import header_texts, is_wrapped
from gateway.wire.framing.protocol import Headers
from gateway.wire.resolver import Payload
from gateway.wire.writers import Writer

Locate = Callable[[], Payload | Violation]


class TypeReader:
    """Reads a record's type of event.

    Its methods give None for a record that names no type. They raise as an envelope's `open` does.
    """

    def __init__(self, source: str, envelope: str | None, format: Format, limits: Limits) -> None:
        if source == "schema" and envelope == "cloudevents":
            source = "field:envelope.type"
        self._kind, _, self._name = source.partition(":")
        self._envelope, self._format, self._limits = envelope_named(envelope), format, limits
        self._of_the_envelope = bool(self._envelope.attributes) and self._name.startswith("envelope.")
        self.place = {"header": f"the header {self._name}", "field": self._name}.get(self._kind, "its schema")
        """Where the type is sought, for messages."""

    @property
    def is_in_a_header(self) -> bool:
        return self._kind == "header"

    def of_writer(self, writer: Writer) -> str | None:
        """Gives the type of all of an Avro or Protobuf writer's records, where its schema alone says so."""
        shape = writer.codec.shape
        is_named = (
            self._kind == "schema" and writer.codec.format is not Format.JSON and shape.kind is Kind.RECORD
        )
        return str(shape) if is_named and not shape.nullable else None

    def of_record(self, locate: Locate, headers: Headers | None) -> str | Violation | None:
        if self._kind == "header":
            return header_texts(headers).get(self._name)
        if self._name == "envelope.type" and (named := header_texts(headers, "ce_").get("type")):
            return named
        if isinstance(payload := locate(), Violation):
            return payload
        if self._kind == "schema" and (named := _name_of_schema(payload)):
            return named
        return self.of_document(payload.decode(self._limits), headers)

    def of_document(self, document: Any, headers: Headers | None) -> str | None:
        if self._kind == "header":
            return header_texts(headers).get(self._name)
        wrapped = self._envelope.may_be_wrapped and is_wrapped(document)
        if self._kind == "schema":
            return _text((document["schema"] or {}).get("name")) if wrapped else None
        if not self._of_the_envelope:
            return _text(_at(self._envelope.row_of(document, headers, self._limits), self._name))
        opened = self._envelope.open(document["payload"] if wrapped else document, headers, self._limits)
        attributes = opened.content if self._envelope.row else opened.attributes
        return _text(_at(attributes, self._name.removeprefix("envelope.")))


def _name_of_schema(payload: Payload) -> str | None:
    schema: Any = payload.writer.schema
    if schema is None:
        return None
    if schema.format is Format.JSON:
        return _text(schema.document.get("title"))
    shape = schema.shape
    # Confluent's advice for several types under one subject is a union of them.
    if schema.format is Format.AVRO and (branches := shape.wire.branches):
        try:
            shape = branches[read_index(payload.data, payload.start, len(branches), "a union")[0]]
        except IndexError:
            raise MalformedError("the record ends too soon", len(payload.data)) from None
    return str(shape)


def _at(value: Any, path: str) -> Any:
    """Returns the value at a path. A name can itself hold dots."""
    while isinstance(value, dict) and path not in value and "." in path:
        name, _, path = path.partition(".")
        value = value.get(name)
    return value.get(path) if isinstance(value, dict) else None


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int) else None
