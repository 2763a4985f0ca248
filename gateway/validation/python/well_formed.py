"""The validator's checks of a payload's bytes, without any rule."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.binding.record import RecordBinding
from gateway.codegen.scope import Scope
from gateway.contract.model import Stream
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.validation.python.function import emit_size_limit, emit_transcoding
from gateway.validation.python.readers.avro import AvroReader
from gateway.validation.python.readers.binary import Unbound

Check = Callable[[bytes, int], int]
"""Takes bytes and the place where a payload starts in them. Raises MalformedError or LimitError."""


def payload_check(schema: Schema, limits: Limits) -> Check:
    """Compiles the check of a whole Avro or Protobuf payload."""
    scope = Scope(RecordBinding(Stream.without_rules(), None, None, limits))
    emit_size_limit(scope.code, limits)
    if schema.format is Format.AVRO:
        emit_transcoding(scope.code, schema, limits)
        AvroReader(scope, scope.code).payload(schema.shape, Unbound.SKIP)
    else:
        from gateway.validation.python.readers.protobuf import ProtobufReader

        message: Any = schema
        # The reader reports an enum's unknown number there. Such a record is well formed.
        scope.code.add("found, unknown = [], ()")
        ProtobufReader(scope, scope.code).payload(message, Unbound.SKIP)
    scope.code.add("return size")
    return scope.code.define("check", "data, p")


def avro_record_end(schema: Schema, limits: Limits) -> Check:
    """Compiles the check of an Avro record that others follow. It gives the place where the record ends."""
    scope = Scope(RecordBinding(Stream.without_rules(), None, None, limits))
    scope.code.add("size = len(data)")
    AvroReader(scope, scope.code).payload(schema.shape, Unbound.SKIP, to_the_end=False)
    scope.code.add("return p")
    return scope.code.define("end_of_record", "data, p")
