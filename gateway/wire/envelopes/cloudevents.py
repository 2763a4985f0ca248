"""Opens CloudEvents, in its Kafka binding's binary and structured modes. The contract describes the data."""

from __future__ import annotations

from base64 import b64decode, b64encode
from types import MappingProxyType
from typing import Any

from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.limits import Limits
from gateway.violations import Code
from gateway.wire.envelopes.base import UNKNOWN_HEADERS, Envelope, EnvelopeError, Opened, header_texts
from gateway.wire.framing.protocol import Headers

_REQUIRED = ("id", "source", "type", "specversion")
_OPTIONAL = ("subject", "datacontenttype", "dataschema")
# A subject or an extension often repeats a value of the data.
_METADATA = frozenset({*_REQUIRED, "time", "datacontenttype", "dataschema"})


class CloudEvents(Envelope):
    description = "rules apply to the data of a CloudEvent, in binary or structured mode"
    attributes = MappingProxyType(
        {
            **{f"{name}!": "string" for name in _REQUIRED},
            **dict.fromkeys(_OPTIONAL, "string"),
            "time": "timestamp",
            "*": None,
        }
    )

    def open(self, document: Any, headers: Headers | None, limits: Limits) -> Opened:
        attributes, content_type = header_texts(headers, "ce_"), _content_type(headers)
        # Some producers write the structured mode and leave out its header.
        if content_type.lower().startswith("application/cloudevents") or (
            not attributes and _is_event(document)
        ):
            return _structured(document, limits)
        if headers is UNKNOWN_HEADERS:
            return Opened(document)
        _require(attributes, "the header ce_{}")
        return Opened(document, {**attributes, "datacontenttype": content_type or None})

    def wrapper(self, document: dict[str, Any]) -> str | None:
        return "data" if _is_event(document) else None

    def with_row(self, document: Any, row: Any) -> Any:
        if _is_event(document) and document.get("data_base64") is not None:
            return document | {"data_base64": b64encode(to_json(row).encode()).decode()}
        return super().with_row(document, row)

    def is_metadata(self, member: str, value: Any) -> bool:
        return member in _METADATA

    def recognises(self, document: Any, headers: Headers | None, *, wrapped: bool) -> bool:
        return _is_event(document) or "specversion" in header_texts(headers, "ce_")


def _structured(event: Any, limits: Limits) -> Opened:
    if not isinstance(event, dict):
        raise EnvelopeError(
            Code.FRAMING, "its content-type says that it is a whole CloudEvent, and it is no object"
        )
    _require(event, "the attribute {}")
    data = event.get("data")
    if (encoded := event.get("data_base64")) is not None:
        try:
            content = b64decode(encoded, validate=True)
        except (TypeError, ValueError):
            raise EnvelopeError(Code.FRAMING, "the CloudEvent's data_base64 is not base64") from None
        data = parse_json(content, 0, limits)
    return Opened(data, event, is_tombstone=data is None)


def _require(attributes: dict[str, Any], place: str) -> None:
    for name in _REQUIRED:
        if not (isinstance(value := attributes.get(name), str) and value):
            raise EnvelopeError(Code.FRAMING, f"it is not a CloudEvent: it lacks {place.format(name)}")


def _content_type(headers: Headers | None) -> str:
    found = next((value for name, value in reversed(headers or ()) if name == "content-type"), None)
    return (found or b"").decode(errors="replace")


def _is_event(document: Any) -> bool:
    return isinstance(document, dict) and "specversion" in document
