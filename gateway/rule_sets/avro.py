"""Reads a well-formed Avro payload into the values that Confluent's rules get."""

from __future__ import annotations

import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID

from gateway.cel.runtime import Timestamp
from gateway.formats.avro.binary import ONE_BYTE_LONGS, read_block, read_long
from gateway.formats.faults import LimitError
from gateway.formats.shapes import Kind, Shape
from gateway.rule_sets.compiler import Check, Checks
from gateway.rule_sets.reading import IN_COLLECTION, Due, Reader
from gateway.rule_sets.views import Fields, Place
from gateway.values.exact import from_units

_Read = Callable[[bytes, int, str, Due], tuple[Any, int]]
"""Takes the data, a position, the path with a dot at its end, and what is due. Gives a value and its end."""
_Field = tuple[str, _Read, tuple[Check | None, ...], bool]

_FLOATS = {"float": struct.Struct("<f"), "double": struct.Struct("<d")}


def avro_reader(root: Shape, fields: Fields, checks: Checks) -> Reader:
    read = _Builder(fields, checks).reader(root, "")
    if root.wire.unsized:
        return lambda data, start, due: _from_bytes(root, checks)(data[start:])
    return lambda data, start, due: read(data, start, "", due)[0]


class _Builder:
    def __init__(self, fields: Fields, checks: Checks) -> None:
        self._fields, self._checks = fields, checks
        self._records: dict[int, _Read] = {}

    def reader(self, shape: Shape, above: str) -> _Read:
        match shape.wire.type:
            case "record":
                return self._records.get(id(shape.members)) or self._record(shape, above)
            case "union":
                return _union([self.reader(each, above) for each in shape.wire.branches])
            case "array" | "map":
                assert shape.items
                return _collection(self.reader(shape.items, above), keyed=shape.wire.type == "map")
        return _primitive(shape, self._checks)

    def _record(self, shape: Shape, above: str) -> _Read:
        members: list[_Field] = []

        def read(data: bytes, position: int, path: str, due: Due) -> tuple[Any, int]:
            record: dict[str, Any] = {}
            for name, read_member, checks, nests in members:
                start = position
                record[name], position = read_member(data, position, f"{path}{name}." if nests else path, due)
                if checks and (check := checks[read_long(data, start)[0] if len(checks) > 1 else 0]):
                    due.append((check, record, record[name], path))
            return record, position

        self._records[id(shape.members)] = read  # First, since a record can hold itself.
        for name, member in shape.members.items():
            place = self._fields.place(shape, member, above)
            nests = bool(member.shape.members or member.shape.items or member.shape.options)
            members.append(
                (name, self.reader(member.shape, f"{place.path}."), self._of_branches(place), nests)
            )
        return read

    def _of_branches(self, place: Place) -> tuple[Check | None, ...]:
        shape, checks = place.member.shape, []
        for branch in shape.wire.branches or (shape,):
            type_name = self._fields.type_name(branch)
            checks.append(self._checks.of_field(place, branch, type_name) if type_name else None)
            if branch.items and not branch.items.members:
                self._checks.pass_over(place, IN_COLLECTION)
        return tuple(checks) if any(checks) else ()


def _long(data: bytes, position: int, path: str = "", due: object = None) -> tuple[int, int]:
    byte = data[position]
    return (ONE_BYTE_LONGS[byte], position + 1) if byte < 0x80 else read_long(data, position)


def _string(data: bytes, position: int, path: str = "", due: object = None) -> tuple[str, int]:
    byte = data[position]
    size, position = (byte >> 1, position + 1) if byte < 0x80 else read_long(data, position)
    return data[position : position + size].decode(), position + size


def _union(branches: list[_Read]) -> _Read:
    def read(data: bytes, position: int, path: str, due: Due) -> tuple[Any, int]:
        index, position = _long(data, position)
        return branches[index](data, position, path, due)

    return read


def _collection(read_item: _Read, *, keyed: bool) -> _Read:
    def read(data: bytes, position: int, path: str, due: Due) -> tuple[Any, int]:
        keys, items, count = [], [], 1
        while count:
            count, _, position = read_block(data, position, False)
            for _ in range(count):
                if keyed:
                    key, position = _string(data, position)
                    keys.append(key)
                item, position = read_item(data, position, path, due)
                items.append(item)
        return dict(zip(keys, items, strict=True)) if keyed else items, position

    return read


def _primitive(shape: Shape, checks: Checks) -> _Read:
    match shape.wire.type:
        case "null":
            return lambda data, position, *_: (None, position)
        case "boolean":
            return lambda data, position, *_: (data[position] != 0, position + 1)
        case "string":
            return _string
        case "float" | "double" as name:
            form = _FLOATS[name]
            return lambda data, position, *_: (form.unpack_from(data, position)[0], position + form.size)
        case "enum":
            return _converted(_long, list(shape.symbols).__getitem__)
        case "bytes" | "fixed":
            return _converted(
                _bytes(shape.wire.size if shape.wire.type == "fixed" else None), _from_bytes(shape, checks)
            )
    if checks.view.kind_of(shape) is Kind.TIMESTAMP:
        return _converted(_long, lambda ticks: Timestamp(ticks * (shape.unit or 1)))
    return _long


def _bytes(fixed: int | None) -> _Read:
    def read(data: bytes, position: int, *_: object) -> tuple[bytes, int]:
        size, position = _long(data, position) if fixed is None else (fixed, position)
        return data[position : position + size], position + size

    return read


def _from_bytes(shape: Shape, checks: Checks) -> Callable[[bytes], Any]:
    kind, limits = checks.view.kind_of(shape), checks.limits

    def as_decimal(data: bytes) -> Decimal:
        if len(data) > limits.decimal_digits:
            raise LimitError.past(limits, "decimal_digits")
        return from_units(int.from_bytes(data, signed=True), shape.scale or 0)

    if kind is Kind.STRING:
        return lambda data: str(UUID(bytes=data))
    return as_decimal if kind is Kind.DECIMAL else bytes


def _converted(read_raw: _Read, convert: Callable[[Any], Any]) -> _Read:
    def read(data: bytes, position: int, path: str, due: Due) -> tuple[Any, int]:
        raw, position = read_raw(data, position, path, due)
        return convert(raw), position

    return read
