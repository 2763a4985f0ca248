"""The 64-bit fingerprint by which Avro's single-object encoding names a schema."""

from __future__ import annotations

import json
from typing import Any

from fastavro.schema import fingerprint

from gateway.formats.avro.model import Type


def fingerprint_of(root: Type) -> bytes:
    """Gives the eight bytes as a record has them."""
    text = json.dumps(_canonical(root, set()), ensure_ascii=False, separators=(",", ":"))
    return bytes.fromhex(fingerprint(text, "CRC-64-AVRO"))


def _canonical(written: Type, defined: set[str]) -> Any:
    """Gives the specification's Parsing Canonical Form, as data."""
    if written.name in defined:
        return written.name
    defined.update(filter(None, [written.name]))
    parts, named = (
        [_canonical(part, defined) for part in written.parts],
        {"name": written.name, "type": written.kind},
    )
    match written.kind:
        case "union":
            return parts
        case "array" | "map":
            return {"type": written.kind, "items" if written.kind == "array" else "values": parts[0]}
        case "enum":
            return {**named, "symbols": written.texts("symbols")}
        case "fixed":
            return {**named, "size": written.attributes["size"]}
        case "record":
            fields = written.fields.items()
            return {
                **named,
                "fields": [{"name": name, "type": _canonical(each.type, defined)} for name, each in fields],
            }
    return written.kind
