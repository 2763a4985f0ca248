"""Opens the envelope of a JSON record, and hands what is inside to the validator that was compiled for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gateway.contract.model import Stream
from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.shapes import ANY, Shape
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.violations import TOMBSTONE, Code, Violation
from gateway.wire.envelopes import envelope_named
from gateway.wire.envelopes.base import EnvelopeError
from gateway.wire.framing.protocol import Headers
from gateway.wire.inline import InlineSchemas

ContentValidator = Callable[..., None]
"""Takes `data, size, attributes, found` and then `scope.PARAMETERS`."""

SchemaCheck = Callable[[Any], list[Violation]]

_NOT_WRAPPED = Violation.of_record(
    Code.FRAMING, 'it is not in Kafka Connect\'s wrapper, which has just "schema" and "payload"'
)


class Opener:
    """The opener of one writer's envelopes. Its two public methods are compiled validators."""

    def __init__(
        self,
        stream: Stream,
        written: Shape,
        compile_for: Callable[[Shape], ContentValidator],
        json_schema: SchemaCheck | None,
        limits: Limits,
    ) -> None:
        self._envelope = envelope = envelope_named(stream.envelope)
        self._limits = limits
        self._usual = compile_for(written)
        self._inline = None
        if envelope.may_be_wrapped and stream.format is Format.JSON:
            self._inline = InlineSchemas(
                envelope, lambda shape: self._usual if shape is ANY else compile_for(shape), limits
            )
        # A JSON Schema describes what is in the envelope, unless it has the envelope's own members.
        of_the_whole = envelope.content_shape(written) is not written
        self._check_whole = json_schema if of_the_whole else None
        self._check_content = None if of_the_whole else json_schema
        # Debezium's null payload has always passed.
        self._rejects_tombstones = stream.tombstones == "reject" and not envelope.row

    def validate_bytes(self, data: bytes, start: int, found: list[Violation], *context: Any) -> None:
        if (size := len(data)) > self._limits.record_bytes:
            raise LimitError.past(self._limits, "record_bytes")
        if self._inline and not self._check_whole and (wrapped := self._inline.of_bytes(data, start)):
            self._open(*wrapped, size, found, *context)
        else:
            self._unwrap(parse_json(data, start, self._limits), size, found, *context)

    def validate_document(self, document: Any, _: int, found: list[Violation], *context: Any) -> None:
        self._unwrap(document, self._limits.decimal_digits, found, *context)

    def _unwrap(self, document: Any, size: int, found: list[Violation], *context: Any) -> None:
        if self._check_whole:
            found += self._check_whole(document)
        if self._inline and (wrapped := self._inline.of_document(document)):
            self._open(*wrapped, size, found, *context)
        elif self._inline and self._envelope.must_be_wrapped:
            found.append(_NOT_WRAPPED)
        else:
            self._open(self._usual, document, size, found, *context)

    def _open(
        self,
        validate: ContentValidator,
        content: Any,
        size: int,
        found: list[Violation],
        key: bytes | None,
        headers: Headers | None,
        *context: Any,
    ) -> None:
        attributes, is_tombstone = None, content is None
        try:
            if not is_tombstone:
                content, attributes, is_tombstone = self._envelope.open(content, headers, self._limits)
        except EnvelopeError as error:
            found.append(error.violation)
            return
        if is_tombstone:
            found += [TOMBSTONE] * self._rejects_tombstones
            return
        if self._check_content and content is not None:
            found += self._check_content(content)
        validate(content, size, attributes, found, key, headers, *context)
