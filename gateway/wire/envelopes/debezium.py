"""Debezium's change events, in which the contract describes the row under `after`."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Collection
from hashlib import md5
from typing import Any
from uuid import UUID

from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import Envelope

_NOT_AN_ENVELOPE = Violation.of_record(
    Code.SCHEMA, 'it is not a Debezium envelope: it has no "after" or "op"'
)
# Anything else in a change event can hold a row's values: MySQL's `source.query`, MongoDB's `patch`.
_METADATA = frozenset({"op", "ts_ms", "ts_us", "ts_ns", "transaction"})

_UNAVAILABLE = "__debezium_unavailable_value"
_BYTES = _UNAVAILABLE.encode()
# In an array of UUIDs: Java's `UUID.nameUUIDFromBytes`.
_UUID = str(UUID(bytes=md5(_BYTES, usedforsecurity=False).digest(), version=3))


class Debezium(Envelope):
    description = "rules apply to `after` in Debezium's envelope"
    row = "after"
    copies = ("before",)
    may_lack_row = True
    has_updates = True
    placeholders = (
        *(_UNAVAILABLE, _BYTES, b64encode(_BYTES).decode()),
        *([_UNAVAILABLE], [_UUID], list(_BYTES), {_UNAVAILABLE: _UNAVAILABLE}),
    )

    def wrapper(self, document: dict[str, Any]) -> str | None:
        # Kafka Connect's JSON converter wraps the event, unless `schemas.enable` is off.
        wrapped = document.keys() == {"schema", "payload"} and isinstance(document["payload"], dict | None)
        return "payload" if wrapped else None

    def fault(self, members: Collection[str]) -> Violation | None:
        return None if "after" in members or "op" in members else _NOT_AN_ENVELOPE

    def is_metadata(self, member: str, value: Any) -> bool:
        return member in _METADATA or (
            member == "source" and isinstance(value, dict) and not value.get("query")
        )

    def recognises(self, members: Collection[str]) -> bool:
        return all(name in members for name in ("before", "after", "op"))

    def wrap(self, row: dict[str, Any]) -> dict[str, Any]:
        return {"op": "c", "after": row}
