"""Describes a stream from its schema, or from samples: its envelope, its types of event and their fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gateway.authoring.init.document import FirstContract
from gateway.authoring.init.inference import Inference
from gateway.authoring.init.samples import propose
from gateway.authoring.init.schema_properties import (
    envelope_of_schema,
    loosest,
    row_properties,
    schema_properties,
)
from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.schemas import Schema
from gateway.formats.shapes import Shape
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS
from gateway.wire.envelopes import envelope_named, envelope_of
from gateway.wire.envelopes.base import UNKNOWN_HEADERS, EnvelopeError, header_texts, is_wrapped
from gateway.wire.event_types import TypeReader
from gateway.wire.framing.protocol import Headers
from gateway.wire.inline import InlineSchemas
from gateway.wording import counted

Sample = tuple[Any, "Schema | None"]
"""A record as plain values, and the schema that wrote it."""

_MOST_TYPES = 50
_NAMES_A_TYPE = re.compile(
    r"__TypeId__|(?i:[_@]?(?:(?:event|message)[_-]?)?type|event(?:[_-]?name)?)"
).fullmatch
_FAULTS = (EnvelopeError, MalformedError, LimitError)


class _Event(NamedTuple):
    document: Any
    headers: Headers | None
    schema: Schema | None
    inline: Shape | None
    """The row's type by the schema in Kafka Connect's wrapper."""
    row: dict[str, Any]


def from_schema(schema: Schema, name: str, origin: str, *, as_schema_file: bool = False) -> FirstContract:
    settings: dict[str, Any] = {"format": schema.format.value}
    if envelope := envelope_of_schema(schema.shape):
        settings["envelope"] = envelope
    if message := getattr(schema, "message", None):
        settings["messageType"] = message.full_name
    document = getattr(schema, "document", None)
    about = document.get("doc") or document.get("description") if isinstance(document, dict) else None
    properties = schema_properties(schema, as_schema_file=as_schema_file)
    return FirstContract(origin, name, properties, settings, description=about and str(about))


def from_samples(
    samples: Sequence[Sample], name: str, source: str, headers: Sequence[Headers | None] | None = None
) -> FirstContract:
    """Describes a stream from sample records.

    Types come from the schemas that wrote them, or else from the values. `headers` are each sample's.
    """
    headers = [UNKNOWN_HEADERS] * len(samples) if headers is None else headers
    envelope = _usual_envelope([record for record, _ in samples], headers)
    events = list(_opened(samples, headers, envelope))
    if not events:
        raise UsageError(f"{source} holds no records with fields, so there is nothing to describe")
    origin = f"{counted(len(events), 'record')} of {source}"
    setting, by_type = _types(events, envelope)
    if not by_type:
        return _described(events, envelope, name, origin)
    types = {named: _described(own, envelope, named, origin) for named, own in by_type.items()}
    shared: dict[str, Any] = {}
    for each in types.values():
        shared |= {key: each.settings.pop(key) for key in ("format", "envelope") if key in each.settings}
    return FirstContract(
        origin, name, [], shared | ({"eventTypeFrom": setting} if setting != "schema" else {}), types=types
    )


def _usual_envelope(documents: Sequence[Any], headers: Sequence[Headers | None]) -> str | None:
    seen = Counter(map(envelope_of, documents, headers))
    # Only some of a flattened stream's records show it. Debezium calls the schema of each table's rows so.
    names = (each["schema"].get("name") for each in documents if is_wrapped(each) and each["schema"])
    usual = max(seen, key=seen.__getitem__, default=None)
    is_flat = "debezium-flat" in seen or any(str(name).endswith(".Value") for name in names)
    return "debezium-flat" if is_flat and usual in (None, "connect") else usual


def _opened(
    samples: Sequence[Sample], headers: Sequence[Headers | None], name: str | None
) -> Iterator[_Event]:
    envelope = envelope_named(name)
    inline = InlineSchemas(envelope, envelope.row_shape, DEFAULT_LIMITS)
    for (document, schema), own in zip(samples, headers, strict=True):
        with suppress(*_FAULTS):
            wrapped = inline.of_document(document) if envelope.may_be_wrapped else None
            if isinstance(row := envelope.row_of(document, own, DEFAULT_LIMITS), dict):
                yield _Event(document, own, schema, wrapped[0] if wrapped else None, row)


def _types(events: Sequence[_Event], envelope: str | None) -> tuple[str, dict[str, list[_Event]]]:
    """Finds what tells several types of event apart, as `eventTypeFrom` has it. Gives none for one type."""
    headers = (f"header:{name}" for name in header_texts(events[0].headers) if _NAMES_A_TYPE(name))
    fields = (f"field:{name}" for name in events[0].row if _NAMES_A_TYPE(name))
    for source in ("schema", *headers, *fields):
        reader = TypeReader(source, envelope, Format.JSON, DEFAULT_LIMITS)
        by_type: dict[Any, list[_Event]] = {}
        for event in events:
            by_schema = source == "schema" and envelope != "cloudevents" and event.schema
            named = _name_of(event.schema) if by_schema else reader.of_document(event.document, event.headers)
            by_type.setdefault(named or None, []).append(event)
        # A field called `type` is often just a field.
        outlines = {frozenset(name for event in own for name in event.row) for own in by_type.values()}
        telling = len(outlines) > 1 or not source.startswith("field:")
        if None not in by_type and 1 < len(by_type) <= _MOST_TYPES and telling:
            return source, by_type
    return "schema", {}


def _name_of(schema: Any) -> str | None:
    if schema.format is Format.JSON:
        return str(schema.document.get("title", ""))
    return schema.shape.name if schema.shape.members else None


def _described(events: Sequence[_Event], envelope: str | None, name: str, origin: str) -> FirstContract:
    rows, opened = [event.row for event in events], envelope_named(envelope)
    schemas = [schema for schema, _ in Counter(event.schema for event in events).most_common() if schema]
    inline = [shape for shape in dict.fromkeys(event.inline for event in events) if shape and shape.members]
    inference = Inference(opened)
    if schemas and (opened.row_shape(schemas[0].shape) or schemas[0].shape).members:
        first, *versions = (from_schema(schema, name, origin) for schema in schemas)
        if versions:
            first.properties = loosest([each.properties for each in (first, *versions)])
        if any(each.settings.get("messageType") != first.settings.get("messageType") for each in versions):
            first.settings.pop("messageType", None)
    elif inline:
        first = FirstContract(origin, name, loosest(list(map(row_properties, inline))))
    else:
        first = FirstContract(origin, name, inference.properties(rows))
        first.settings |= {"format": schemas[0].format.value} if schemas else {}
    inference.look_into_json(first.properties, rows)
    first.settings |= ({"envelope": envelope} if envelope else {}) | inference.settings
    # In a stream of changes a key rightly repeats.
    first.quality = propose(first.properties, rows, with_key=not opened.has_updates)
    return first
