"""The envelopes around a contract's row, by the value of its `envelope`."""

from collections.abc import Sequence
from typing import Any

from gateway.wire.envelopes.base import Envelope
from gateway.wire.envelopes.debezium import Debezium

ENVELOPES: dict[str, Envelope] = {
    "debezium": Debezium(),
}

_NONE = Envelope()


def envelope_named(name: str | None) -> Envelope:
    return ENVELOPES[name] if name else _NONE


def envelope_of(records: Sequence[dict[str, Any]]) -> str | None:
    """Names the envelope that every one of these decoded records is in, if there is one."""
    for name, envelope in ENVELOPES.items():
        if all(
            isinstance(each, dict) and envelope.recognises(each) for each in map(envelope.unwrap, records)
        ):
            return name
    return None
