"""Opens Debezium's change events, in which the contract describes the row under `after`."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Collection
from hashlib import md5
from typing import Any
from uuid import UUID

from gateway.limits import Limits
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import Envelope, EnvelopeError, Opened
from gateway.wire.framing.protocol import Headers

_NOT_AN_ENVELOPE = Violation.of_record(
    Code.SCHEMA, 'it is not a Debezium envelope: it has no "after" or "op"'
)
# Anything else in a change event can hold a row's values: MySQL's `source.query`, MongoDB's `patch`.
_METADATA = frozenset({"schema", "op", "ts_ms", "ts_us", "ts_ns", "transaction"})

_UNAVAILABLE = "__debezium_unavailable_value"
_BYTES = _UNAVAILABLE.encode()
# In an array of UUIDs: Java's `UUID.nameUUIDFromBytes`.
_UUID = str(UUID(bytes=md5(_BYTES, usedforsecurity=False).digest(), version=3))
PLACEHOLDERS = (
    *(_UNAVAILABLE, _BYTES, b64encode(_BYTES).decode(), _BYTES.hex()),
    *([_UNAVAILABLE], [_UUID], list(_BYTES), {_UNAVAILABLE: _UNAVAILABLE}),
)
_TIMES = {"ts_ms": "ms", "ts_us": "us", "ts_ns": "ns"}
ATTRIBUTES = {
    "op!": "string",
    **_TIMES,
    "source!": {**_TIMES, "lsn": "integer", "txId": "integer", "*": None},
    "transaction": {"*": None},
}


class Debezium(Envelope):
    description = "rules apply to `after` in Debezium's envelope"
    row = "after"
    copies = ("before",)
    attributes = ATTRIBUTES | {"before": "row", "after": "row", "message": None, "updateDescription": None}
    may_lack_row = may_be_wrapped = from_database = has_updates = True
    row_may_be_text = True  # As MongoDB's is.
    placeholders = PLACEHOLDERS

    def open(self, document: Any, headers: Headers | None, limits: Limits) -> Opened:
        if isinstance(document, dict) and self.fault(document):
            raise EnvelopeError(_NOT_AN_ENVELOPE.code, _NOT_AN_ENVELOPE.message)
        return Opened(document)

    def fault(self, members: Collection[str]) -> Violation | None:
        return None if "after" in members or "op" in members else _NOT_AN_ENVELOPE

    def is_metadata(self, member: str, value: Any) -> bool:
        return member in _METADATA or (
            member == "source" and isinstance(value, dict) and not value.get("query")
        )

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        if not isinstance(document, dict) or "op" not in document:
            return False
        # In a schema there are names alone, and no values.
        return "after" in document and ("before" in document or document["op"] in tuple("curdtm"))

    def wrap(self, row: dict[str, Any]) -> Any:
        return {"op": "c", "after": row}
