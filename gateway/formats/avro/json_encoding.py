"""Converts Avro's JSON encoding, to and from its binary one, so that one reader judges both."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gateway.formats.avro.binary import read_block, read_long, read_span, sized, written_long
from gateway.formats.avro.model import Type
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.limits import Limits

_FLOATS = {"float": struct.Struct("<f"), "double": struct.Struct("<d")}
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_BOUNDS = {"int": 2**31, "long": 2**63}


def to_binary(root: Type, data: bytes, start: int, limits: Limits) -> bytes:
    """Converts a payload from Avro's JSON encoding to its binary one. Raises MalformedError or LimitError."""
    if len(data) > limits.record_bytes:
        raise LimitError.past(limits, "record_bytes")
    try:
        return _binary(parse_json(data, start, limits), root, "the record")
    except RecursionError:
        raise LimitError.past(limits, "nesting") from None


def from_binary(root: Type, payload: bytes) -> bytes:
    """Converts a payload from Avro's binary encoding to its JSON one. The payload must be well formed."""
    return json.dumps(_Reader(payload).read(root), ensure_ascii=False, separators=(",", ":")).encode()


def _binary(value: Any, held: Type, where: str) -> bytes:
    match held.kind, value:
        case "null", None:
            return b""
        case "boolean", bool():
            return bytes([value])
        case "int" | "long", int() if (
            type(value) is int and -_BOUNDS[held.kind] <= value < _BOUNDS[held.kind]
        ):
            return written_long(value)
        case "float" | "double", _ if type(value) in (int, Decimal) or value in _NOT_FINITE:
            try:
                return _FLOATS[held.kind].pack(float(value))
            except OverflowError:
                pass
        case "string", str():
            return sized(value.encode())
        case "bytes", str() if _is_bytes(value):
            return sized(value.encode("latin-1"))
        case "fixed", str() if _is_bytes(value) and len(value) == held.attributes["size"]:
            return value.encode("latin-1")
        case "enum", str() if value in held.attributes["symbols"]:
            return written_long(held.attributes["symbols"].index(value))
        case "array", list():
            return _block([_binary(item, held.parts[0], where) for item in value])
        case "map", dict():
            return _block(
                [sized(k.encode()) + _binary(item, held.parts[0], where) for k, item in value.items()]
            )
        case "record", dict() if value.keys() == held.fields.keys():
            return b"".join(_binary(value[name], field.type, name) for name, field in held.fields.items())
        case "record", dict():
            lacking = next((name for name in held.fields if name not in value), None)
            fault = f"lacks the field {lacking}" if lacking else "has a field that its schema lacks"
            raise MalformedError(f"{where} {fault}")
        case "union", None | dict() if value is None or len(value) == 1:
            [(label, inner)] = (value or {"null": None}).items()
            for index, branch in enumerate(held.parts):
                if label == _label(branch):
                    return written_long(index) + _binary(inner, branch, where)
    raise MalformedError(f"{where} is not {held} in Avro's JSON encoding")


def _is_bytes(text: str) -> bool:
    return max(text, default="") <= "\xff"


def _block(items: list[bytes]) -> bytes:
    return (written_long(len(items)) if items else b"") + b"".join(items) + b"\x00"


def _label(branch: Type) -> str:
    return branch.name or branch.kind


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def read(self, held: Type) -> Any:
        match held.kind:
            case "null":
                return None
            case "boolean":
                return self._take(1) != b"\x00"
            case "int" | "long":
                return self._long()
            case "float" | "double":
                [real] = _FLOATS[held.kind].unpack(self._take(_FLOATS[held.kind].size))
                return real if math.isfinite(real) else json.dumps(real)
            case "string":
                return self._span().decode()
            case "bytes":
                return self._span().decode("latin-1")
            case "fixed":
                return self._take(held.attributes["size"]).decode("latin-1")
            case "enum":
                return held.attributes["symbols"][self._long()]
            case "union":
                branch = held.parts[self._long()]
                return None if branch.kind == "null" else {_label(branch): self.read(branch)}
            case "array":
                return [self.read(held.parts[0]) for _ in self._items()]
            case "map":
                return {self._span().decode(): self.read(held.parts[0]) for _ in self._items()}
        return {name: self.read(field.type) for name, field in held.fields.items()}

    def _take(self, size: int) -> bytes:
        self._position += size
        return self._data[self._position - size : self._position]

    def _long(self) -> int:
        number, self._position = read_long(self._data, self._position)
        return number

    def _span(self) -> bytes:
        start, self._position = read_span(self._data, self._position)
        return self._data[start : self._position]

    def _items(self) -> Iterator[int]:
        count = 1
        while count:
            count, _, self._position = read_block(self._data, self._position, False)
            yield from range(count)
