"""The bytes of a message, where upb is no help: fields that the schema lacks, sizes, and groups."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.protobuf.labels import is_repeated
from gateway.formats.protobuf.message_shapes import is_map
from gateway.formats.protobuf.varints import read_varint, varint
from gateway.limits import Limits

PARSER_NESTING = 100

_VARINT, _FIXED64, _DELIMITED, _START_GROUP, _END_GROUP, _FIXED32 = range(6)
_CONTINUED = bytes(range(0x80, 0x100))

_Field = tuple[int, int, int, int]


def undefined_enum_numbers(message: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], int]]:
    """Sorts out the unknown fields at any depth.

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
            for item in value.values() if is_map(field) else value if is_repeated(field) else (value,):
                yield from undefined_enum_numbers(item, (*path, field.name))


def _enum_in_entry(field: Any, entry: object) -> int | None:
    enum = field.message_type.fields_by_name["value"].enum_type
    if not enum or not isinstance(entry, bytes):
        return None
    fields = {number: value for number, _, value, _ in _fields(entry, 0, len(entry))}
    undefined = fields.keys() <= {1, 2} and _signed(fields.get(2, 0)) not in enum.values_by_number
    return _signed(fields.get(2, 0)) if undefined else None


def measure(payload: bytes, descriptor: Any, limits: Limits) -> None:
    """Raises LimitError before parsing, since parsed items take many times the room of their bytes."""
    room = limits.items
    pending = [(descriptor, 0, len(payload), 1)]
    while pending:
        outermost, start, end, depth = pending.pop()
        if depth > limits.nesting:
            raise LimitError.past(limits, "nesting")
        inside = [outermost]  # A group's fields lie among those of the message that holds it.
        for number, wire_type, first, last in _fields(payload, start, end):
            if wire_type == _END_GROUP and len(inside) > 1:
                inside.pop()
                continue
            field = inside[-1] and inside[-1].fields_by_number.get(number)
            if field and field.message_type and wire_type == _DELIMITED:
                pending.append((field.message_type, first, last, depth + len(inside)))
            elif wire_type == _START_GROUP:
                inside.append(field and field.message_type)
                if depth + len(inside) - 1 > limits.nesting:
                    raise LimitError.past(limits, "nesting")
            if field is None or is_repeated(field):
                room -= _packed(payload[first:last], field) if field and wire_type == _DELIMITED else 1
                if room < 0:
                    raise LimitError.past(limits, "items")


def failed_for_depth(error: Exception, payload: bytes, descriptor: Any) -> bool:
    """Tells whether the parser's error is about nesting. Older releases give no cause, so it is measured."""
    if ": " in str(error):
        return "depth" in str(error).lower()
    try:
        measure(payload, descriptor, Limits(nesting=PARSER_NESTING + 1, items=len(payload)))
    except (LimitError, MalformedError) as fault:
        return isinstance(fault, LimitError)
    return False


def groups_as_messages(payload: bytes, descriptor: Any, groups: Container[str]) -> bytes:
    """Rewrites the fields named in `groups`, where they are written as groups, as ordinary messages.

    Bytes that it cannot follow stay as they are, for the parser to refuse.
    """

    def rewritten(
        fields: Iterator[_Field], start: int, message: Any, group: int, depth: int
    ) -> tuple[bytes, int]:
        """Gives the content of a message, or of the group with that number, and where it ends."""
        if depth > PARSER_NESTING:
            raise MalformedError("it is nested too deeply")
        out = bytearray()
        for number, wire_type, first, end in fields:
            if wire_type == _END_GROUP and number == group:
                return bytes(out), end
            field = message and message.fields_by_number.get(number)
            inner = field and field.message_type
            if wire_type == _START_GROUP:
                content, end = rewritten(fields, end, inner, number, depth + 1)
                if field and field.full_name in groups:
                    out += delimited(number, content)
                else:
                    out += varint(number << 3 | _START_GROUP) + content + varint(number << 3 | _END_GROUP)
            elif wire_type == _DELIMITED and inner:
                out += delimited(
                    number, rewritten(_fields(payload, first, end), first, inner, -1, depth + 1)[0]
                )
            else:
                out += payload[start:end]
            start = end
        if group >= 0:
            raise MalformedError("a group is never closed")
        return bytes(out), start

    try:
        return rewritten(_fields(payload, 0, len(payload)), 0, descriptor, -1, 0)[0]
    except MalformedError:
        return payload


def _packed(data: bytes, field: Any) -> int:
    if field.type in (field.TYPE_STRING, field.TYPE_BYTES, field.TYPE_MESSAGE, field.TYPE_GROUP):
        return 1
    if field.type in (field.TYPE_DOUBLE, field.TYPE_FIXED64, field.TYPE_SFIXED64):
        return len(data) // 8
    if field.type in (field.TYPE_FLOAT, field.TYPE_FIXED32, field.TYPE_SFIXED32):
        return len(data) // 4
    return len(data.translate(None, _CONTINUED))


def _fields(data: bytes, position: int, end: int) -> Iterator[_Field]:
    """Yields each field's number, wire type, then a varint's value or where other content starts, and where
    it ends.
    """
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


def delimited(number: int, content: bytes) -> bytes:
    return varint(number << 3 | _DELIMITED) + varint(len(content)) + content


def _signed(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
