"""The events of Debezium's outbox router, whose payload is an object or JSON in a string."""

from __future__ import annotations

from types import MappingProxyType
from typing import Any

from gateway.limits import Limits
from gateway.wire.envelopes.base import UNKNOWN_HEADERS, Envelope, Opened, header_texts, parse_text
from gateway.wire.framing.protocol import Headers


class Outbox(Envelope):
    description = "rules apply to the payload of Debezium's outbox router"
    attributes = MappingProxyType({"id!": "string", "*": None})  # The router's headers.
    may_be_wrapped = row_may_be_text = True

    def open(self, document: Any, headers: Headers | None, limits: Limits) -> Opened:
        attributes = None if headers is UNKNOWN_HEADERS else header_texts(headers)
        return Opened(parse_text(document, limits), attributes)

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        return isinstance(document, str) and document.lstrip().startswith("{")
