"""Converts Avro's binary encoding, to and from plain values.

fastavro fails on values that a dead letter may well hold, such as a timestamp past the year 9999
or a `uuid` that is none, and it cannot name the field that does not fit.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from uuid import UUID

from gateway.formats import scalars
from gateway.formats.avro.binary import read_block, read_index, read_long, read_span, sized, written_long
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import Kind, Shape
from gateway.limits import Limits

_FLOATS = {"float": struct.Struct("<f"), "double": struct.Struct("<d")}


def decode(shape: Shape, payload: bytes, limits: Limits) -> Any:
    reader = _Reader(payload, limits)
    if shape.wire.unsized:
        return reader.from_binary(payload, shape)
    try:
        value = reader.read(shape)
    except IndexError:
        raise MalformedError("the record ends too soon", len(payload)) from None
    except RecursionError:
        raise LimitError.past(limits, "nesting") from None
    if reader.position != len(payload):
        raise MalformedError("bytes follow the end of the record", reader.position)
    return value


def encode(shape: Shape, value: Any) -> bytes:
    try:
        return _binary(value, shape, "") if shape.wire.unsized else _write(value, shape, "")
    except RecursionError:
        raise UnfitError.too_deep() from None


class _Reader:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data = data
        self._limits = limits
        self._items = 0
        self.position = 0

    def read(self, shape: Shape) -> Any:
        match shape.wire.type:
            case "null":
                return None
            case "boolean":
                return self._take(1) != b"\x00"
            case "int" | "long":
                number, self.position = read_long(self._data, self.position)
                moment = scalars.from_nanos(number * shape.unit, shape) if shape.unit else None
                return number if moment is None else moment
            case "float" | "double" as name:
                [real] = _FLOATS[name].unpack(self._take(_FLOATS[name].size))
                return scalars.shortest_float32(real) if name == "float" else real
            case "string":
                return self._string()
            case "bytes":
                return self.from_binary(self._span(), shape)
            case "fixed":
                return self.from_binary(self._take(shape.wire.size), shape)
            case "enum":
                return self._choice(list(shape.symbols), "an enum")
            case "union":
                return self.read(self._choice(shape.wire.branches, "a union"))
            case "array":
                return [self.read(items) for items in self._blocks(shape)]
            case "map":
                return {self._string(): self.read(items) for items in self._blocks(shape)}
        return {name: self.read(member.shape) for name, member in shape.members.items()}

    def from_binary(self, data: bytes, shape: Shape) -> Any:
        if shape.kind is Kind.STRING:
            return str(UUID(bytes=data))
        if shape.kind is not Kind.DECIMAL:
            return data
        units = int.from_bytes(data, signed=True)
        if units.bit_length() > 4 * self._limits.decimal_digits:
            raise LimitError.past(self._limits, "decimal_digits")
        sign, digits, _ = Decimal(units).as_tuple()
        return Decimal((sign, digits, -(shape.scale or 0)))

    def _take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if self.position > len(self._data):
            raise IndexError
        return self._data[start : self.position]

    def _span(self) -> bytes:
        start, self.position = read_span(self._data, self.position)
        return self._data[start : self.position]

    def _string(self) -> str:
        start = self.position
        try:
            return self._span().decode()
        except UnicodeDecodeError:
            raise MalformedError("a string is not UTF-8", start) from None

    def _choice(self, choices: Any, of: str) -> Any:
        index, self.position = read_index(self._data, self.position, len(choices), of)
        return choices[index]

    def _blocks(self, container: Shape) -> Iterator[Shape]:
        """Yields the shape of the items, once for each."""
        assert container.items is not None
        while True:
            count, _, self.position = read_block(self._data, self.position, False)
            if not count:
                return
            self._items += count
            if self._items > self._limits.items:
                raise LimitError.past(self._limits, "items")
            for _ in range(count):
                yield container.items


def _write(value: Any, shape: Shape, field: str) -> bytes:
    match shape.wire.type:
        case "null":
            scalars.of_type(value, type(None), shape, field)
            return b""
        case "boolean":
            return bytes([scalars.of_type(value, bool, shape, field)])
        case "int" | "long":
            return written_long(scalars.as_integer(_ticks(value, shape, field), shape, field))
        case "float" | "double" as name:
            return _FLOATS[name].pack(scalars.as_float(value, shape, field))
        case "string":
            return sized(scalars.as_utf8(value, shape, field))
        case "bytes":
            return sized(_binary(value, shape, field))
        case "fixed":
            return _fixed(value, shape, field)
        case "enum":
            return written_long(scalars.as_symbol(value, shape, field))
        case "union":
            return _union(value, shape, field)
        case "array" | "map":
            items = list(_items(value, shape, field))
            return (written_long(len(items)) if items else b"") + b"".join(items) + b"\x00"
    members = scalars.members_of(value, shape, field)
    return b"".join(_write(item, member.shape, path) for member, item, path in members)


def _items(value: Any, shape: Shape, field: str) -> Iterator[bytes]:
    assert shape.items is not None
    if shape.keys is None:
        for index, item in enumerate(scalars.of_type(value, list, shape, field)):
            yield _write(item, shape.items, f"{field}[{index}]")
    else:
        for key, item in scalars.of_type(value, dict, shape, field).items():
            yield _write(key, shape.keys, field) + _write(item, shape.items, field)


def _union(value: Any, shape: Shape, field: str) -> bytes:
    """Encodes a value with the first branch that takes it, among those that suit it best."""
    failures = []
    for index, branch in sorted(enumerate(shape.wire.branches), key=lambda each: _distance(value, each[1])):
        try:
            return written_long(index) + _write(value, branch, field)
        except UnfitError as error:
            failures.append(error)
    raise max([UnfitError.expected(shape, field), *failures], key=lambda error: len(error.field))


def _distance(value: Any, branch: Shape) -> int:
    """Rates how far a branch that takes the value may be from what it meant."""
    if branch.bits == 32 and branch.kind is Kind.FLOAT and isinstance(value, float | Decimal):
        fits = abs(number := float(value)) < 3.4e38 and scalars.shortest_float32(number) == number
        return 1 if fits else 2
    if isinstance(value, str):
        return 1 if branch.kind in (Kind.BYTES, Kind.DECIMAL, Kind.FLOAT) else 0
    if isinstance(value, int):
        return 0 if branch.kind is Kind.INTEGER else 1
    if isinstance(value, float | Decimal) and branch.wire.type in ("int", "long"):
        return 3
    if isinstance(value, Decimal):
        return 0 if branch.kind is Kind.DECIMAL else 1
    return 0 if branch.kind in (Kind.RECORD, Kind.BYTES) else 2 if branch.kind is Kind.DECIMAL else 1


def _ticks(value: Any, shape: Shape, field: str) -> Any:
    if not shape.unit:
        return value
    ticks, rest = divmod(scalars.as_nanos(value, shape, field), shape.unit)
    if rest:
        raise UnfitError.expected(shape, field, ": it is too precise")
    return ticks


def _binary(value: Any, shape: Shape, field: str) -> bytes:
    if shape.kind is not Kind.DECIMAL:
        return scalars.as_bytes(value, shape, field)
    return scalars.twos_complement(scalars.as_units(value, shape, field))


def _fixed(value: Any, shape: Shape, field: str) -> bytes:
    if shape.kind is Kind.STRING:
        return scalars.as_uuid(value, shape, field).bytes
    data = _binary(value, shape, field)
    if len(data) > shape.wire.size:
        raise UnfitError.expected(shape, field, f", which has {shape.wire.size} bytes")
    return data.rjust(shape.wire.size, b"\xff" if data[:1] > b"\x7f" else b"\x00")
