"""The one way from a record to the schema that wrote it, and to its payload."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gateway.errors import SchemaError
from gateway.formats.faults import LimitError
from gateway.formats.rule_set import NO_RULES, RuleSet
from gateway.formats.schemas import Schema, read_schema_file
from gateway.formats.source import Format, SchemaId, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.violations import Code, Violation
from gateway.wire.framing import FRAMINGS, recognised
from gateway.wire.framing.protocol import (
    Frame,
    FramingError,
    Headers,
    Side,
    StreamSettings,
    UnknownSchemaError,
)
from gateway.wire.unreadable import as_violation, read_registered
from gateway.wire.writers import Writer, expected_shape, is_message, message_in, message_name

Lookup = Callable[[SchemaId], SchemaSource | Violation]
"""Fetches a schema by its id. It may raise OutageError, or SchemaError where its references are broken."""

# Real streams have a few. Odd spellings of the message indexes could make endless ones.
MOST_PREFIXES = 10_000
# A broken reference can be mended, but asking for each record would flood the registry.
_LOOKUP_RETRY_SECONDS = 1.0
_OF_FRAMING = (Code.FRAMING, Code.UNKNOWN_SCHEMA, Code.WRONG_SUBJECT, Code.MALFORMED)


class Payload(NamedTuple):
    """A record's payload, which is `data[start:]`, and what wrote it."""

    writer: Writer
    data: bytes
    start: int

    def decode(self, limits: Limits = DEFAULT_LIMITS) -> Any:
        """Gives the plain value, of as much as can be read. Raises MalformedError or LimitError."""
        return self.writer.codec.decode(self.data[self.start :], limits)


class _Loaded(NamedTuple):
    schema: Schema
    label: str
    encrypted_tags: frozenset[str] = frozenset()
    rule_set: RuleSet = NO_RULES


class Resolver:
    """Resolves one side of a stream's records: the values, or the keys. For one thread."""

    def __init__(
        self,
        stream: StreamSettings,
        own: Schema | None,
        lookup: Lookup | None,
        limits: Limits = DEFAULT_LIMITS,
        *,
        side: Side = "value",
        any_schema: bool = False,
    ) -> None:
        """Prepares to resolve one side of a stream's records. `own` is the stream's `contract_schema`.

        The contract says which format and message its values are, unless `any_schema` is set. Keys can be
        anything. They are framed as the values are, or in the registry's own way where those name none.
        """
        as_stated = side == "value" or FRAMINGS[stream.framing].uses_registry
        self._framing_name, self._side = stream.framing if as_stated else stream.dialect.framing, side
        self.framing = FRAMINGS[self._framing_name](stream, side)
        self._stream, self._own, self._lookup, self._limits = stream, own, lookup or _no_registry, limits
        described = side == "value" and not any_schema
        self._format = stream.format if described else None
        self._message_type = stream.message_type if described else None
        self._schemas: dict[SchemaId | Path, _Loaded] = {}
        self._unreadable: dict[SchemaId, tuple[Violation, float]] = {}
        self._writers: dict[tuple[SchemaId | Path, str, type], Writer | Violation] = {}
        self._by_prefix: dict[tuple[Headers, bytes], Writer] = {}
        self._prefix_sizes: set[int] = set()
        self.own_writer = Writer(None)
        """The writer of a payload that follows the contract's own schema file."""
        if own and stream.schema_file:
            self.own_writer = self.writer_of(own, stream.schema_file.name)
            self._schemas[stream.schema_file] = _Loaded(own, stream.schema_file.name)
            self._writers[stream.schema_file, message_name(own), type(own)] = self.own_writer

    def resolve(self, data: bytes, headers: Headers | None) -> Payload | Violation:
        """Finds a record's payload, or says why it has none. May block, and raise OutageError."""
        naming = self.framing_headers(headers)
        if payload := self._by_known_prefix(data, naming):
            return payload
        try:
            found = self._locate(self.framing.read(data, headers, self._limits))
        except UnknownSchemaError as error:
            return Violation.of_record(Code.UNKNOWN_SCHEMA, str(error))
        except FramingError as error:
            found = Violation.of_record(Code.FRAMING, str(error))
        except LimitError as error:
            return Violation.of_record(Code.LIMIT, str(error))
        if isinstance(found, Violation):
            return self.with_advice(found, data, headers)
        if found.data is data and len(self._by_prefix) < MOST_PREFIXES:
            self._by_prefix[naming, data[: found.start]] = found.writer
            self._prefix_sizes.add(found.start)
        return found

    def resolve_known(self, data: bytes, headers: Headers | None) -> Payload | None:
        """Finds a record's payload if it has one, and if that needs no registry."""
        if payload := self._by_known_prefix(data, self.framing_headers(headers)):
            return payload
        with suppress(FramingError, LimitError):
            frame = self.framing.read(data, headers, self._limits)
            if frame.schema is None or frame.schema in self._schemas:
                return found if isinstance(found := self._locate(frame), Payload) else None
        return None

    def follows_from_prefix(self, payload: Payload, data: bytes) -> bool:
        """Tells whether each record with the same framing headers and prefix resolves alike."""
        return payload.data is data and payload.writer.codec.format not in self.framing.peeks_into

    def with_advice(self, violation: Violation, data: bytes, headers: Headers | None) -> Violation:
        """Adds the key to set, where a record may have been refused for being framed in another way."""
        if violation.code not in _OF_FRAMING:
            return violation
        name, words = recognised(data, headers, self._side) or (self._framing_name, "")
        advice = self.framing.advice(data, headers)
        if not advice and name != self._framing_name:
            advice = f"it seems to have {words}; set `framing: {name}`"
        return violation._replace(message=f"{violation.message}; {advice}") if advice else violation

    def framing_headers(self, headers: Headers | None) -> Headers:
        """Picks the headers that name the record's schema."""
        names = self.framing.headers
        return tuple([(name, value) for name, value in headers if name in names]) if headers else ()

    def schema_id(self, data: bytes, headers: Headers | None) -> SchemaId | None:
        """Gives the id that a record names, without asking the registry."""
        try:
            named = self.framing.read(data, headers, self._limits).schema
        except (FramingError, LimitError):
            return None
        return None if isinstance(named, Path) else named

    def writer_of(self, schema: Schema, label: str | None = None) -> Writer:
        """Gives the writer for a schema that comes with its records, as an Avro file's does."""
        expected = expected_shape(self._own, schema, self._message_type)
        return Writer(schema, label, expected, unenforced=schema.unenforced)

    def registered_writer(self, source: SchemaSource) -> Writer:
        """Gives the writer that records of a registered schema would have, where none is at hand.

        Raises SchemaError where each of them would be refused.
        """
        loaded = self._read(source)
        if isinstance(loaded, Violation):
            raise SchemaError(loaded.message)
        writer = self._writer(loaded, message_in(loaded.schema, self._message_type))
        if isinstance(writer, Violation):
            raise SchemaError(f"{source.label} has no message {self._message_type}")
        return writer

    def _by_known_prefix(self, data: bytes, naming: Headers) -> Payload | None:
        peeks = self.framing.peeks_into
        for size in self._prefix_sizes:
            if writer := self._by_prefix.get((naming, data[:size])):
                if peeks and writer.codec.format in peeks and self.framing.may_go_on(data, size):
                    continue
                return Payload(writer, data, min(size, len(data)))
        return None

    def _locate(self, frame: Frame) -> Payload | Violation:
        if frame.schema is None:
            return Payload(self.own_writer, frame.data, frame.start)
        loaded = self._schemas.get(frame.schema) or self._load(frame.schema)
        if isinstance(loaded, Violation):
            return loaded
        self._schemas[frame.schema] = loaded
        schema, start = self.framing.locate(frame, loaded.schema, self._message_type)
        if schema is None:
            raise FramingError(f"its Protobuf message name or indexes lead to no message of {loaded.label}")
        key = frame.schema, message_name(schema), type(schema)
        if key not in self._writers:
            self._writers[key] = self._writer(loaded, schema)
        writer = self._writers[key]
        return writer if isinstance(writer, Violation) else Payload(writer, frame.data, start)

    def _load(self, named: SchemaId | Path) -> _Loaded | Violation:
        if isinstance(named, Path):
            format, beside = self._stream.format, self._stream.place.path.parent
            return _Loaded(read_schema_file(named, format, self._message_type, beside), named.name)
        if (failure := self._unreadable.get(named)) and time.monotonic() < failure[1]:
            return failure[0]
        retry = _LOOKUP_RETRY_SECONDS
        try:
            # A miss is never kept: the schema may be registered a moment later.
            source = self._lookup(named)
            if isinstance(source, Violation):
                return source
            retry = math.inf  # An id's text never changes.
            return self._read(source)
        except SchemaError as error:
            self._unreadable[named] = as_violation(error), time.monotonic() + retry
            return self._unreadable[named][0]

    def _read(self, source: SchemaSource) -> _Loaded | Violation:
        if self._format and source.format is not self._format:
            message = f"{source.label} is {source.format}, and the contract says {self._format}"
            return Violation.of_record(Code.SCHEMA, message)
        return _Loaded(read_registered(source), source.label, source.encrypted_tags, source.rule_set)

    def _writer(self, loaded: _Loaded, schema: Schema) -> Writer | Violation:
        wanted = self._message_type
        if wanted and schema.format is Format.PROTOBUF and not is_message(schema, wanted):
            message = f"it is a {message_name(schema)}, and the stream carries {wanted}"
            return Violation.of_record(Code.WRONG_SUBJECT, message)
        expected = expected_shape(self._own, schema, wanted)
        return Writer(
            schema, loaded.label, expected, loaded.encrypted_tags, schema.unenforced, loaded.rule_set
        )


def _no_registry(schema_id: SchemaId) -> Violation:
    return Violation.of_record(Code.UNKNOWN_SCHEMA, f"there is no registry to look up schema {schema_id} in")
