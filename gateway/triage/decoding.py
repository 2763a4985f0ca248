"""Reading a record with its writer's schema, as far as the registry allows."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gateway.contract.model import Stream
from gateway.errors import OutageError, SchemaError, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.framing import KEY_SCHEMA_HEADER, VALUE_SCHEMA_HEADER, FramingError, SchemaId, read_frame
from gateway.formats.records import decode, to_json
from gateway.formats.schemas import Schema, parse_schema
from gateway.formats.source import Format
from gateway.kafka.reading import Record
from gateway.limits import Limits
from gateway.registry.catalog import Catalog
from gateway.registry.protocol import Registry
from gateway.validation.compiler import contract_schema
from gateway.validation.validator import Validator
from gateway.violations import Code, Violation

_AT_BYTE = re.compile(r", at byte ([0-9]{1,12})$")
_RETRY_SECONDS = 30
_MOST_SCHEMAS = 1000


class UndecodableError(ValueError):
    def __init__(self, reason: str, byte: int | None = None) -> None:
        super().__init__(reason)
        named = _AT_BYTE.search(reason)
        self.byte = int(named[1]) if named else byte


class WrittenWith(NamedTuple):
    schema: Schema | None
    """None for JSON that has none."""
    label: str | None
    start: int = 0
    """Where the payload starts."""
    ours: bool = True
    """False where it is under another stream's subject, and so the contract does not describe it."""


class Decoder:
    """For one thread. Nothing but `validator` fails for want of the registry: `outage` says so instead."""

    def __init__(self, stream: Stream, client: Registry | None, limits: Limits) -> None:
        self.stream = stream
        self.client = client
        self.limits = limits
        self.framed = stream.framing == "registry"
        self.own_schema = contract_schema(stream)
        self.outage: str | None = None
        self._values = Catalog(client, stream.subjects, limits) if client and self.framed else None
        self._keys = Catalog(client, stream.key_subjects, limits) if client and stream.key_subjects else None
        self._known: dict[tuple[Catalog | None, SchemaId], WrittenWith] = {}
        self._failed_at = -math.inf

    def validator(self) -> Validator:
        """Today's contract, as the gateway would apply it."""
        if self.client is None and (self.framed or self.stream.key_subjects):
            raise UsageError(self._needs_registry())
        values, keys = (catalog.resolve if catalog else None for catalog in (self._values, self._keys))
        return Validator(self.stream, values=values, keys=keys, limits=self.limits)

    def begin_batch(self) -> None:
        """Call before records that were written after the registry was last asked."""
        for catalog in filter(None, (self._values, self._keys)):
            catalog.begin_batch()

    def schema_id(self, record: Record) -> SchemaId | None:
        try:
            return (
                read_frame(record.value, record.headers).schema_id if self.framed and record.value else None
            )
        except FramingError:
            return None

    def label(self, schema_id: SchemaId) -> str:
        try:
            return self._find(self._values, schema_id).label or ""
        except UndecodableError:
            return f"schema {schema_id}"

    def writer(self, record: Record) -> WrittenWith:
        """Of its value. Raises UndecodableError."""
        if not self.framed:
            return WrittenWith(
                self.own_schema, self.stream.schema_file.name if self.stream.schema_file else None
            )
        return self._writer(self._values, record.value or b"", record, VALUE_SCHEMA_HEADER)

    def value(self, record: Record, violations: Sequence[Violation] = ()) -> tuple[Any, WrittenWith]:
        """Raises UndecodableError, also where `violations` show that the stricter validator gave up."""
        for violation in violations:
            if violation.code is Code.MALFORMED and violation.field is None and not record.headers_unreadable:
                raise UndecodableError(violation.message, self._protobuf_fault(record))
        writer = self.writer(record)
        return self._decode(record.value or b"", writer, self.framed), writer

    def key_text(self, record: Record) -> str | None:
        """A key with a schema is its JSON, or just the string. None for no key or a binary one."""
        if record.key is None:
            return None
        try:
            plain = self.key(record) if self.stream.key_subjects else record.key.decode()
        except (UnicodeDecodeError, UndecodableError):
            return None
        return plain if isinstance(plain, str) else to_json(plain)

    def key(self, record: Record) -> Any:
        """By its schema, or as JSON where the stream's keys have none. Raises UndecodableError."""
        data = record.key or b""
        if not self.stream.key_subjects:
            return self._decode(data, WrittenWith(None, None), False)
        return self._decode(data, self._writer(self._keys, data, record, KEY_SCHEMA_HEADER), True)

    def _protobuf_fault(self, record: Record) -> int | None:
        if self.stream.format is Format.PROTOBUF:
            from gateway.triage.protobuf_faults import first_bad_field

            with suppress(UndecodableError):
                schema, _, start, _ = self.writer(record)
                if message_class := getattr(schema, "message_class", None):
                    return first_bad_field(record.value or b"", start, message_class)
        return None

    def _decode(self, data: bytes, writer: WrittenWith, framed: bool) -> Any:
        try:
            return decode(writer.schema, data[writer.start :], framed=framed, limits=self.limits)
        except (MalformedError, LimitError) as fault:
            reason = _AT_BYTE.sub(lambda at: f", at byte {int(at[1]) + writer.start}", str(fault))
            raise UndecodableError(reason) from None

    def _writer(self, catalog: Catalog | None, data: bytes, record: Record, header: str) -> WrittenWith:
        try:
            frame = read_frame(data, record.headers, header)
            writer = self._find(catalog, frame.schema_id)
            file: Any = writer.schema
            if file.format is not Format.PROTOBUF:
                return writer._replace(start=frame.start)
            indexes, start = frame.message_indexes(data)
        except FramingError as error:
            raise UndecodableError(str(error), 0 if data[:1] != b"\x00" else None) from None
        if not (message := file.at(indexes)):
            raise UndecodableError(f"its Protobuf message indexes lead to no message of {writer.label}")
        return writer._replace(schema=message, start=start)

    def _find(self, catalog: Catalog | None, schema_id: SchemaId) -> WrittenWith:
        if known := self._known.get((catalog, schema_id)):
            return known
        if catalog is None:
            self.outage = self._needs_registry()
        elif time.monotonic() - self._failed_at > _RETRY_SECONDS:
            try:
                found = self._fetch(catalog, schema_id)
            except SchemaError as error:
                raise UndecodableError(str(error)) from None
            except OutageError as error:
                self.outage, self._failed_at = str(error), time.monotonic()
            else:
                if len(self._known) >= _MOST_SCHEMAS:
                    self._known.clear()
                self._known[catalog, schema_id] = found
                return found
        raise UndecodableError(f"its schema {schema_id} cannot be fetched from the registry")

    def _fetch(self, catalog: Catalog, schema_id: SchemaId) -> WrittenWith:
        answer = catalog.resolve(schema_id)
        if not isinstance(answer, Violation):
            return WrittenWith(parse_schema(answer), answer.label)
        if answer.code is Code.WRONG_SUBJECT and self.client and (source := self.client.schema(schema_id)):
            return WrittenWith(parse_schema(source), source.label, ours=False)
        raise UndecodableError(answer.message)

    def _needs_registry(self) -> str:
        return (
            f"the schemas of {self.stream.raw_topic} are in a registry; "
            "use --registry URL or set GATEWAY_REGISTRY"
        )
