"""Opens Debezium's changes after its ExtractNewRecordState, which leaves the row and some added fields."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from gateway.limits import Limits
from gateway.wire.envelopes.base import Envelope, Opened, header_texts
from gateway.wire.envelopes.debezium import ATTRIBUTES, PLACEHOLDERS
from gateway.wire.framing.protocol import Headers

_ADDED = "__"
_TELLING = ("__deleted", "__op", "__source_ts_ms", "__table", "__lsn")
_OF_THE_EVENT = frozenset({"op", "ts_ms", "ts_us", "ts_ns", "deleted"})
_NUMBERS = frozenset({"ts_ms", "ts_us", "ts_ns", "lsn", "txId"})


class DebeziumFlat(Envelope):
    description = "rules apply to Debezium's flattened rows, and not to a rewritten delete"
    attributes = ATTRIBUTES
    may_lack_row = may_be_wrapped = from_database = has_updates = True
    placeholders = PLACEHOLDERS

    def open(self, document: Any, headers: Headers | None, limits: Limits) -> Opened:
        if not isinstance(document, dict):
            return Opened(document, {})
        added: dict[str, Any] = header_texts(headers, _ADDED) if headers else {}
        added |= {name[2:]: document[name] for name in self.markers(document)}
        # A rewritten delete has fillers in place of the columns that the database did not send.
        deleted = added.get("deleted") in ("true", True) or added.get("op") == "d"
        return Opened(None if deleted else document, _as_an_envelope(added, deleted))

    def markers(self, members: Collection[str]) -> list[str]:
        return [name for name in members if name[:2] == _ADDED]

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        names = [*(document if isinstance(document, dict) else ()), *(name for name, _ in headers or ())]
        return any(name in _TELLING or name.startswith("__debezium.context.") for name in names)


def _as_an_envelope(added: dict[str, Any], deleted: bool) -> dict[str, Any]:
    """Puts `add.fields` and `add.headers` back where they came from: `source_ts_ms` is `source.ts_ms`."""
    attributes: dict[str, Any] = {"op": "d" if deleted else None, "source": {}}
    for written, value in added.items():
        part, _, name = written.partition("_")
        if part not in ("source", "transaction"):
            part, name = "" if written in _OF_THE_EVENT else "source", written
        if (
            name in _NUMBERS
            and isinstance(value, str)
            and value.isascii()
            and value.isdigit()
            and len(value) < 20
        ):
            value = int(value)
        (attributes.setdefault(part, {}) if part else attributes)[name] = value
    return attributes
