"""What upb lets through: fields that the writer's own schema lacks, and sizes past our limits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.protobuf.message_shapes import is_map
from gateway.limits import Limits

PARSER_NESTING = 100

_VARINT, _FIXED64, _DELIMITED, _START_GROUP, _END_GROUP, _FIXED32 = range(6)
_CONTINUED = bytes(range(0x80, 0x100))


def undefined_enum_numbers(message: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], int]]:
    """Sort out the unknown fields at any depth.

    upb keeps an undefined number of a closed enum among them: those are yielded, with their field's path.
    Declared extension ranges are allowed. For anything else this raises MalformedError.
    """
    cls = type(message)  # On the message itself, a field can hide a method.
    descriptor = cls.DESCRIPTOR
    unknown_fields: Any = UnknownFieldSet(message)
    for unknown in unknown_fields:
        number = unknown.field_number
        field = descriptor.fields_by_number.get(number)
        if field is None:
            if not any(start <= number < end for start, end in descriptor.extension_ranges):
                raise MalformedError(f"it has a field {number}, which {descriptor.full_name} does not define")
        elif field.enum_type and unknown.wire_type == _VARINT:
            yield (*path, field.name), _signed(unknown.data)
        elif is_map(field) and (value := _enum_in_entry(field, unknown.data)) is not None:
            yield (*path, field.name), value
        else:
            raise MalformedError(f"field {number} is not written as the type of {field.full_name}")
    for field, value in cls.ListFields(message):
        inner = field.message_type.fields_by_name["value"] if is_map(field) else field
        if inner.message_type:
            for item in value.values() if is_map(field) else value if field.is_repeated else (value,):
                yield from undefined_enum_numbers(item, (*path, field.name))


def _enum_in_entry(field: Any, entry: object) -> int | None:
    enum = field.message_type.fields_by_name["value"].enum_type
    if not enum or not isinstance(entry, bytes):
        return None
    fields = {number: value for number, _, value, _ in _fields(entry, 0, len(entry))}
    undefined = fields.keys() <= {1, 2} and _signed(fields.get(2, 0)) not in enum.values_by_number
    return _signed(fields.get(2, 0)) if undefined else None


def measure(payload: bytes, descriptor: Any, limits: Limits) -> None:
    """Raise LimitError before parsing, since parsed items take many times the room of their bytes."""
    room = limits.items
    pending = [(descriptor, 0, len(payload), 1)]
    while pending:
        message, start, end, depth = pending.pop()
        if depth > limits.nesting:
            raise LimitError.past(limits, "nesting")
        for number, wire_type, first, last in _fields(payload, start, end):
            field = message.fields_by_number.get(number)
            if field and field.message_type and wire_type == _DELIMITED:
                pending.append((field.message_type, first, last, depth + 1))
            if field is None or field.is_repeated:
                room -= _packed(payload[first:last], field) if field and wire_type == _DELIMITED else 1
                if room < 0:
                    raise LimitError.past(limits, "items")


def _packed(data: bytes, field: Any) -> int:
    if field.type in (field.TYPE_STRING, field.TYPE_BYTES, field.TYPE_MESSAGE, field.TYPE_GROUP):
        return 1
    if field.type in (field.TYPE_DOUBLE, field.TYPE_FIXED64, field.TYPE_SFIXED64):
        return len(data) // 8
    if field.type in (field.TYPE_FLOAT, field.TYPE_FIXED32, field.TYPE_SFIXED32):
        return len(data) // 4
    return len(data.translate(None, _CONTINUED))


def _fields(data: bytes, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Number, wire type, then a varint's value or where other content starts, and where it ends."""
    while position < end:
        tag, position = read_varint(data, position)
        first = position
        if tag & 7 == _VARINT:
            first, position = read_varint(data, position)
        elif tag & 7 == _DELIMITED:
            length, first = read_varint(data, position)
            position = first + length
        else:
            position += {_FIXED64: 8, _FIXED32: 4}.get(tag & 7, 0)
        if position > end:
            raise MalformedError("a field runs past the end of its message")
        yield tag >> 3, tag & 7, first, position


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for size, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return value, position + size + 1
    raise MalformedError("a number is cut short or too long")


def _signed(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
