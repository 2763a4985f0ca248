"""The envelopes around a contract's row, by the value of its `envelope`."""

from typing import Any

from gateway.wire.envelopes.base import Envelope, is_wrapped
from gateway.wire.envelopes.cloudevents import CloudEvents
from gateway.wire.envelopes.connect import Connect
from gateway.wire.envelopes.debezium import Debezium
from gateway.wire.envelopes.debezium_flat import DebeziumFlat
from gateway.wire.envelopes.outbox import Outbox
from gateway.wire.framing.protocol import Headers

# A record that several recognise is taken to be in the first of them.
ENVELOPES: dict[str, Envelope] = {
    "cloudevents": CloudEvents(),
    "debezium": Debezium(),
    "outbox": Outbox(),
    "debezium-flat": DebeziumFlat(),
    "connect": Connect(),
}

_NONE = Envelope()


def envelope_named(name: str | None) -> Envelope:
    return ENVELOPES[name] if name else _NONE


def envelope_of(document: Any, headers: Headers | None = None) -> str | None:
    """Names the envelope that a decoded record looks to be in, if there is one."""
    content = document["payload"] if (wrapped := is_wrapped(document)) else document
    return next(
        (name for name, each in ENVELOPES.items() if each.recognises(content, headers, wrapped=wrapped)), None
    )
