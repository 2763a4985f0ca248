"""Reads a record with its writer's schema, as far as the registry allows."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gateway.contract.model import Stream
from gateway.errors import OutageError, SchemaError, UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.writing import to_json
from gateway.formats.source import Format, SchemaId, SchemaSource
from gateway.kafka.reading import Record
from gateway.limits import Limits
from gateway.registry.catalog import Catalog
from gateway.registry.protocol import Registry
from gateway.validation import Validator, validator_for
from gateway.violations import Code, Violation
from gateway.wire.framing.protocol import FramingError
from gateway.wire.resolver import Lookup, Payload, Resolver
from gateway.wire.unreadable import UNREADABLE
from gateway.wire.writers import Writer, contract_schema

_AT_BYTE = re.compile(r", at byte ([0-9]{1,12})(?=;|$)")
_RETRY_SECONDS = 30


class UndecodableError(ValueError):
    def __init__(self, reason: str, byte: int | None = None) -> None:
        super().__init__(reason)
        named = _AT_BYTE.search(reason)
        self.byte = int(named[1]) if named else byte


class Located(NamedTuple):
    payload: Payload
    ours: bool = True
    """This is false where the contract does not describe it: it is of another subject, format or message."""


class Decoder:
    """Decodes records for one thread. Only `validator` fails without the registry; see `outage`."""

    def __init__(self, stream: Stream, client: Registry | None, limits: Limits) -> None:
        self.stream = stream = stream.served_by(client)
        self.client = client
        self.limits = limits
        self.own_schema = own = contract_schema(stream)
        self.outage: str | None = None
        self._values = Catalog(client, stream.subjects, limits) if client and stream.uses_registry else None
        self._keys = Catalog(client, stream.key_subjects, limits) if client and stream.key_subjects else None
        self._failed_at = -math.inf
        self.resolver = Resolver(stream, own, partial(self._lookup, self._values), limits)
        values, keys = (partial(self._lookup_anywhere, each) for each in (self._values, self._keys))
        self._any_values = Resolver(stream, None, values, limits, any_schema=True)
        self._any_keys = Resolver(stream, None, keys, limits, side="key")

    def validator(self) -> Validator:
        """Gives today's contract, as the gateway would apply it."""
        if self.client is None and (self.stream.uses_registry or self.stream.key_subjects):
            raise UsageError(self._needs_registry())
        values, keys = (catalog.resolve if catalog else None for catalog in (self._values, self._keys))
        return validator_for(self.stream, values=values, keys=keys, limits=self.limits)

    def begin_batch(self) -> None:
        """Prepares for records that were written after the registry was last asked."""
        for catalog in filter(None, (self._values, self._keys)):
            catalog.begin_batch()

    def schema_id(self, record: Record) -> SchemaId | None:
        return self.resolver.schema_id(record.value, record.headers) if record.value else None

    def label(self, schema_id: SchemaId) -> str:
        with suppress(SchemaError):
            if isinstance(source := self._lookup_anywhere(self._values, schema_id), SchemaSource):
                return source.label
        return f"schema {schema_id}"

    def locate(self, record: Record) -> Located:
        """Finds the payload of its value. Raises UndecodableError."""
        data = record.value or b""
        found = self.resolver.resolve(data, record.headers)
        if isinstance(found, Payload):
            return Located(found)
        if found.code in (Code.WRONG_SUBJECT, Code.SCHEMA) and found.rule != UNREADABLE:
            found = self._any_values.resolve(data, record.headers)
        return Located(_payload(found, data), ours=False)

    def value(self, record: Record, violations: Sequence[Violation] = ()) -> tuple[Any, Located]:
        """Decodes a value.

        Raises UndecodableError, also where `violations` show that the validator gave up.
        """
        for violation in violations:
            if violation.code is Code.MALFORMED and violation.field is None and not record.headers_unreadable:
                raise UndecodableError(violation.message, self._protobuf_fault(record))
        located = self.locate(record)
        return self._decode(located.payload), located

    def key_text(self, record: Record) -> str | None:
        """Gives a key as text, which is JSON where it has a schema. It is None for no key or a binary one."""
        if record.key is None:
            return None
        try:
            plain = self.key(record) if self.stream.key_subjects else record.key.decode()
        except (UnicodeDecodeError, UndecodableError):
            return None
        return plain if isinstance(plain, str) else to_json(plain)

    def key(self, record: Record) -> Any:
        """Decodes a key by its schema, or as JSON where the stream's keys have none.

        Raises UndecodableError.
        """
        data = record.key or b""
        if not self.stream.key_subjects:
            return self._decode(Payload(Writer(None), data, 0))
        return self._decode(_payload(self._any_keys.resolve(data, record.headers), data))

    def unframed_key(self, key: bytes) -> bytes:
        """Gives a key without the prefix that names its schema, where it has one. It asks no registry."""
        try:
            _, data, start, *_ = self._any_keys.framing.read(key, None, self.limits)
        except (FramingError, LimitError):
            return key
        return data[start:]

    def _protobuf_fault(self, record: Record) -> int | None:
        if self.stream.format is Format.PROTOBUF:
            from gateway.triage.protobuf_faults import first_bad_field

            with suppress(UndecodableError):
                writer, data, start = self.locate(record).payload
                if message_class := getattr(writer.schema, "message_class", None):
                    return first_bad_field(data, start, message_class)
        return None

    def _decode(self, payload: Payload) -> Any:
        try:
            return payload.decode(self.limits)
        except (MalformedError, LimitError) as fault:
            reason = _AT_BYTE.sub(lambda at: f", at byte {int(at[1]) + payload.start}", str(fault))
            raise UndecodableError(reason) from None

    def _lookup(self, catalog: Catalog | None, schema_id: SchemaId) -> SchemaSource | Violation:
        return self._unless_down(catalog.resolve if catalog else None, schema_id)

    def _lookup_anywhere(self, catalog: Catalog | None, schema_id: SchemaId) -> SchemaSource | Violation:
        """Finds a schema even under another stream's subject, so that people can see what was sent."""
        found = self._lookup(catalog, schema_id)
        if isinstance(found, Violation) and found.code is Code.WRONG_SUBJECT and (client := self.client):
            return self._unless_down(lambda wanted: client.schema(wanted) or found, schema_id)
        return found

    def _unless_down(self, lookup: Lookup | None, schema_id: SchemaId) -> SchemaSource | Violation:
        if lookup is None:
            self.outage = self._needs_registry()
        elif time.monotonic() - self._failed_at > _RETRY_SECONDS:
            try:
                return lookup(schema_id)
            except OutageError as error:
                self.outage, self._failed_at = str(error), time.monotonic()
        message = f"its schema {schema_id} cannot be fetched from the registry"
        return Violation.of_record(Code.UNKNOWN_SCHEMA, message)

    def _needs_registry(self) -> str:
        return (
            f"the schemas of {self.stream.raw_topic} are in a registry; "
            "use --registry URL or set GATEWAY_REGISTRY"
        )


def _payload(found: Payload | Violation, data: bytes) -> Payload:
    if isinstance(found, Violation):
        # Where the first byte is a framing's own, the fault lies somewhere after it.
        raise UndecodableError(
            found.message, 0 if found.code is Code.FRAMING and data[:1] != b"\x00" else None
        )
    return found
