"""Finds where a Protobuf payload goes wrong, which its parser does not say."""

from __future__ import annotations

from google.protobuf.message import DecodeError, Message

from gateway.formats.faults import MalformedError
from gateway.formats.protobuf.varints import read_varint
from gateway.formats.protobuf.wire import undefined_enum_numbers

_VARINT, _DELIMITED, _START_GROUP = 0, 2, 3
_FIXED_SIZES = {1: 8, 5: 4}
_MOST_FIELDS = 10_000


def first_bad_field(data: bytes, position: int, message_class: type[Message]) -> int | None:
    """Gives the first byte of the first top-level field that is not a valid message on its own."""
    for _ in range(_MOST_FIELDS):
        if position >= len(data):
            break
        try:
            tag, end = read_varint(data, position)
            if tag & 7 == _START_GROUP:
                break
            if tag & 7 in (_VARINT, _DELIMITED):
                number, end = read_varint(data, end)
                end += number if tag & 7 == _DELIMITED else 0
            end += _FIXED_SIZES.get(tag & 7, 0)
            list(undefined_enum_numbers(message_class.FromString(data[position:end])))
        except (MalformedError, DecodeError):
            return position
        position = end
    return None
