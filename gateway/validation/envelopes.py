"""Debezium's change events, in which the contract describes the row under `after`."""

from __future__ import annotations

from base64 import b64encode
from hashlib import md5
from typing import Any
from uuid import UUID

from gateway.contract.model import Field, LogicalType
from gateway.formats.shapes import ANY, DYNAMIC, Kind, Shape
from gateway.validation.scope import Scope
from gateway.validation.slots import Slot
from gateway.validation.source import Source
from gateway.violations import Code, Violation

NOT_AN_ENVELOPE = Violation.of_record(Code.SCHEMA, 'it is not a Debezium envelope: it has no "after" or "op"')

_UNAVAILABLE = "__debezium_unavailable_value"
_BYTES = _UNAVAILABLE.encode()
# In an array of UUIDs: Java's `UUID.nameUUIDFromBytes`.
_UUID = str(UUID(bytes=md5(_BYTES, usedforsecurity=False).digest(), version=3))
_PLACEHOLDERS = [
    *(_UNAVAILABLE, _BYTES, b64encode(_BYTES).decode()),
    *([_UNAVAILABLE], [_UUID], list(_BYTES), {_UNAVAILABLE: _UNAVAILABLE}),
]
_CAN_BE_UNAVAILABLE = DYNAMIC | {Kind.STRING, Kind.BYTES, Kind.ARRAY, Kind.MAP}


def row_shape(envelope: Shape | None) -> Shape | None:
    if envelope is None:
        return None
    return envelope.members["after"].shape if "after" in envelope.members else ANY


def envelope_slot(scope: Scope, written: Shape) -> Slot:
    declared = Field(name="", wire_name="", place=scope.stream.place, type=LogicalType.OBJECT)
    slot = Slot("", "", declared, None, written)
    slot.members["after"] = scope.root
    return slot


def open_json_envelope(document: Any, found: list[Violation]) -> Any:
    if not isinstance(document, dict):
        return document
    # Kafka Connect's JSON converter wraps the event, unless `schemas.enable` is off.
    if document.keys() == {"schema", "payload"} and isinstance(document["payload"], dict | None):
        document = document["payload"]
    if document is not None and "after" not in document and "op" not in document:
        found.append(NOT_AN_ENVELOPE)
    return document


def emit_unavailable_values(scope: Scope, code: Source) -> None:
    """A column that the database did not send has no known value, so no rule judges it."""
    for name, variable in scope.variables.items():
        slot = scope.root.members[name]
        if slot.shape.kind in _CAN_BE_UNAVAILABLE:
            emit_unavailable_value(code, variable, name)


def emit_unavailable_value(code: Source, variable: str, name: str) -> None:
    with code.block(f"if {is_placeholder(code, variable)}:"):
        code.add(f"{variable} = None", f"unknown += ({code.const(name)},)")


def is_placeholder(code: Source, variable: str) -> str:
    return f"({variable} in {code.const(_PLACEHOLDERS)})"
