"""Opens Kafka Connect's `{schema, payload}`, in which the contract describes the payload."""

from __future__ import annotations

from typing import Any

from gateway.wire.envelopes.base import Envelope
from gateway.wire.framing.protocol import Headers


class Connect(Envelope):
    description = (
        "rules apply to `payload` in Kafka Connect's wrapper, with the types that its `schema` states"
    )
    may_be_wrapped = must_be_wrapped = from_database = True

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        return wrapped

    def wrap(self, row: dict[str, Any]) -> Any:
        return {"schema": None, "payload": row}
