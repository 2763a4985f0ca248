"""Puts the options of a text into its descriptor, piece by piece, and passes over the pieces that do not fit.

Each piece is written as Protobuf bytes and merged in. So a list where one value belongs, which is how
Confluent normalises two options of one name, means what the two options did.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.text_encoding import CEscape

from gateway.formats.protobuf.files import Option, OptionValue, ProtoFile, Setting
from gateway.formats.protobuf.scanner import integer_of
from gateway.formats.protobuf.symbols import Symbol, Symbols
from gateway.formats.protobuf.varints import varint
from gateway.formats.protobuf.wire import delimited

_TRUTH = {"true": 1, "t": 1, "1": 1, "false": 0, "f": 0, "0": 0}
_INTEGERS = {
    Field.Type.Value(f"TYPE_{name}{bits}"): range(2**bits) if unsigned else range(-half, half)
    for bits, half in ((32, 2**31), (64, 2**63))
    for name, unsigned in (("INT", 0), ("SINT", 0), ("SFIXED", 0), ("UINT", 1), ("FIXED", 1))
}
_FIXED: dict[int, str] = {
    Field.TYPE_FIXED32: "<I",
    Field.TYPE_SFIXED32: "<i",
    Field.TYPE_FLOAT: "<f",
    Field.TYPE_FIXED64: "<Q",
    Field.TYPE_SFIXED64: "<q",
    Field.TYPE_DOUBLE: "<d",
}


class Misfit(NamedTuple):
    """A piece of an option that was passed over."""

    option: Option
    path: tuple[str, ...]
    """Such as `("(buf.validate.field)", "string", "min_len")`."""
    cause: str


def apply_options(file: ProtoFile, symbols: Symbols) -> list[Misfit]:
    """Moves `file.options` into `file.proto`, whose names are resolved. Gives what it left out."""
    misfits = []
    for option in file.options:
        element, setting = option.element, option.setting
        if isinstance(element, Field) and setting.name in ("default", "json_name"):
            with suppress(ValueError):
                _set_attribute(element, setting, symbols)
            continue
        encoder = _Encoder(file, option, symbols)
        if data := encoder.setting(_built_in()[element.options.DESCRIPTOR.full_name], setting, ()):
            element.options.MergeFromString(data)
        misfits += encoder.misfits
    return misfits


class _Encoder:
    def __init__(self, file: ProtoFile, option: Option, symbols: Symbols) -> None:
        self._file, self._option, self._symbols = file, option, symbols
        self.misfits: list[Misfit] = []

    def setting(self, message: Symbol, setting: Setting, outer: tuple[str, ...]) -> bytes:
        """Gives the bytes of `message` with only this set."""
        path = (*outer, setting.name)
        if setting.name.startswith("("):
            found = self._symbols.extension(setting.name[1:-1], self._option.element_name, message.name)
            field, types = found and found.proto, self._symbols
            self._file.borrowed += [found.file] if found else []
        else:
            field = next((each for each in message.proto.field if each.name == setting.name), None)
            types = _built_in() if message.file is _descriptor_file() else self._symbols
        if field is None or field.name == "uninterpreted_option" or field.type == Field.TYPE_GROUP:
            self.misfits.append(Misfit(self._option, path, "nothing defines it"))
            return b""
        return b"".join(self._value(field, types, value, path) for value in _flattened(setting.value))

    def _value(self, field: Field, types: Symbols, value: OptionValue, path: tuple[str, ...]) -> bytes:
        if field.type == Field.TYPE_MESSAGE and isinstance(value, tuple):
            inner = types[field.type_name]
            return delimited(field.number, b"".join(self.setting(inner, each, path) for each in value))
        try:
            return _encoded(field, _scalar(field, value, types))
        except (ValueError, OverflowError):
            kind = field.type_name[1:] or Field.Type.Name(field.type).removeprefix("TYPE_").lower()
            self.misfits.append(Misfit(self._option, path, f"its value does not fit the type {kind}"))
            return b""


def _flattened(value: OptionValue) -> Iterator[OptionValue]:
    if isinstance(value, list):
        for each in value:
            yield from _flattened(each)
    else:
        yield value


def _scalar(field: Field, value: OptionValue, types: Symbols) -> Any:
    """Gives bytes, an int or a float. Raises ValueError."""
    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES) and isinstance(value, bytes):
        return value.decode().encode() if field.type == Field.TYPE_STRING else value
    # Confluent's parser does not tell a number or a symbol in quotes from one without.
    word = value.decode() if isinstance(value, bytes) else value
    if not isinstance(word, str):
        raise ValueError(word)
    if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
        with suppress(ValueError, OverflowError):
            return float(integer_of(word)) or float(word)  # The second keeps the sign of "-0".
        return float(word if word.lower().endswith("inf") else word.rstrip("fF"))
    if field.type == Field.TYPE_BOOL and word.lower() in _TRUTH:
        return _TRUTH[word.lower()]
    if field.type == Field.TYPE_ENUM:
        for each in types[field.type_name].proto.value:
            if word in (each.name, str(each.number)):
                return each.number
    if field.type in _INTEGERS and (number := integer_of(word)) in _INTEGERS[field.type]:
        return number
    raise ValueError(word)


def _encoded(field: Field, value: Any) -> bytes:
    if isinstance(value, bytes):
        return delimited(field.number, value)
    if layout := _FIXED.get(field.type):
        data = struct.pack(layout, value)
        return varint(field.number << 3 | (5 if len(data) == 4 else 1)) + data
    if field.type in (Field.TYPE_SINT32, Field.TYPE_SINT64):
        value = value << 1 ^ value >> 63
    return varint(field.number << 3) + varint(value % 2**64)


def _set_attribute(field: Field, setting: Setting, symbols: Symbols) -> None:
    """Sets `json_name` or `default`, which are written as options and stored as text. Raises ValueError."""
    if setting.name == "json_name":
        field.json_name = _scalar(Field(type=Field.TYPE_STRING), setting.value, symbols).decode()
        return
    value = _scalar(field, setting.value, symbols)
    if field.type == Field.TYPE_ENUM:
        names = [each.name for each in symbols[field.type_name].proto.value if each.number == value]
        field.default_value = str(setting.value) if setting.value in names else names[0]
    elif isinstance(value, bytes):
        field.default_value = CEscape(value, False) if field.type == Field.TYPE_BYTES else value.decode()
    else:
        text = str(bool(value)).lower() if field.type == Field.TYPE_BOOL else str(value)
        field.default_value = text.removesuffix(".0")


@cache
def _descriptor_file() -> ProtoFile:
    return ProtoFile(FileDescriptorProto.FromString(descriptor_pb2.DESCRIPTOR.serialized_pb), Path())


@cache
def _built_in() -> Symbols:
    """Returns the types of the options that need no import."""
    symbols = Symbols()
    symbols.add(_descriptor_file())
    return symbols
