"""Converts Protobuf messages, to and from plain values. An unset field is None; extensions are left out."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from gateway.formats import scalars, times
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.writing import to_json
from gateway.formats.protobuf.message_shapes import UNVERIFIED, message_shape
from gateway.formats.protobuf.well_known import WELL_KNOWN, WRAPPERS, field_mask_as_fields
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import SECOND, TEMPORAL, Kind, Shape
from gateway.limits import Limits


def decode(shape: Shape, payload: bytes, limits: Limits) -> Any:
    try:
        return _read(_parse(shape, payload), shape)
    except RecursionError:
        raise LimitError.past(limits, "nesting") from None


def encode(shape: Shape, value: Any) -> bytes:
    message = GetMessageClass(shape.wire)()
    try:
        _fill(message, value, shape, "")
    except RecursionError:
        raise UnfitError.too_deep() from None
    return message.SerializePartialToString(deterministic=True)


def canonical(shape: Shape, payload: bytes) -> bytes:
    """Returns the payload with its fields in the order that `encode` writes them."""
    return bytes(_parse(shape, payload).SerializePartialToString(deterministic=True))


def _parse(shape: Shape, payload: bytes) -> Any:
    try:
        return GetMessageClass(shape.wire).FromString(payload)
    except DecodeError:
        raise MalformedError(f"the bytes are not a {shape}") from None


def _is_message(shape: Shape) -> bool:
    return shape.wire not in (None, UNVERIFIED) and shape.kind is not Kind.ENUM


def _read(value: Any, shape: Shape) -> Any:
    if shape.kind is Kind.RECORD:
        return {
            name: None
            if member.tracks_presence and not value.HasField(name)
            else _read(getattr(value, name), member.shape)
            for name, member in shape.members.items()
        }
    if shape.items is not None:
        if shape.keys is None:
            return [_read(item, shape.items) for item in value]
        return {key: _read(value[key], shape.items) for key in sorted(value)}
    if shape.kind is Kind.ENUM:
        return next((name for name, number in shape.symbols.items() if number == value), value)
    if _is_message(shape):
        if shape.wire.full_name not in WRAPPERS:
            return _read_well_known(value, shape)
        value = value.value
    return scalars.shortest_float32(value) if shape.kind is Kind.FLOAT and shape.bits == 32 else value


def _read_well_known(message: Any, shape: Shape) -> Any:
    """Reads a well-known message as one value.

    One that stands for no single value, such as a date without a year, is shown by its fields.
    """
    with suppress(MalformedError):
        value = WELL_KNOWN[shape.wire.full_name].read(message)
        if shape.kind not in TEMPORAL:
            return value
        if value is not None and (moment := scalars.from_nanos(value, shape)) is not None:
            return moment
    return _read(message, message_shape(shape.wire))


def _fill(message: Any, value: Any, shape: Shape, field: str) -> None:
    message.SetInParent()
    if shape.kind is Kind.RECORD:
        for member, item, path in scalars.members_of(field_mask_as_fields(value, shape.name), shape, field):
            if item is not None:
                _set(message, member.name, item, member.shape, path)
    elif shape.wire.full_name in WRAPPERS:
        message.value = _scalar(value, shape, field)
    elif shape.kind is Kind.ANY:
        try:
            ParseDict(json.loads(to_json(value)), message)
        except (ParseError, TypeError):
            raise UnfitError.expected(shape, field) from None
    else:
        parts = value if isinstance(value, dict) else _parts(value, shape, field)
        _fill(message, parts, message_shape(shape.wire), field)


def _set(message: Any, name: str, value: Any, shape: Shape, field: str) -> None:
    oneof = message.DESCRIPTOR.fields_by_name[name].containing_oneof
    if oneof and (other := message.WhichOneof(oneof.name)):
        raise UnfitError(field, f"only one of it and {other} may be set")
    if shape.items is not None:
        _extend(getattr(message, name), value, shape.keys, shape.items, field, shape)
    elif _is_message(shape):
        _fill(getattr(message, name), value, shape, field)
    else:
        setattr(message, name, _scalar(value, shape, field))


def _extend(target: Any, value: Any, keys: Shape | None, items: Shape, field: str, whole: Shape) -> None:
    if keys is None:
        for index, item in enumerate(scalars.of_type(value, list, whole, field)):
            if _is_message(items):
                _fill(target.add(), item, items, f"{field}[{index}]")
            else:
                target.append(_scalar(item, items, f"{field}[{index}]"))
        return
    for written, item in scalars.of_type(value, dict, whole, field).items():
        key = _map_key(written, keys, field)
        if _is_message(items):
            _fill(target[key], item, items, field)
        else:
            target[key] = _scalar(item, items, field)


def _map_key(key: Any, shape: Shape, field: str) -> Any:
    if isinstance(key, str) and shape.kind is not Kind.STRING:
        with suppress(ValueError):
            key = json.loads(key)
    return _scalar(key, shape, field)


def _scalar(value: Any, shape: Shape, field: str) -> Any:
    match shape.kind:
        case Kind.INTEGER:
            return scalars.as_integer(value, shape, field, from_text=True)
        case Kind.FLOAT:
            return scalars.as_float(value, shape, field, from_text=True)
        case Kind.STRING:
            return scalars.as_utf8(value, shape, field).decode()
        case Kind.BYTES:
            return scalars.as_bytes(value, shape, field)
        case Kind.ENUM:
            is_number = type(value) is int and -(2**31) <= value < 2**31
            if is_number and (value in shape.symbols.values() or not shape.wire.is_closed):
                return value
            return scalars.as_symbol(value, shape, field)
    return scalars.of_type(value, bool, shape, field)


def _parts(value: Any, shape: Shape, field: str) -> dict[str, Any]:
    """Returns the fields of the well-known message that stands for this value."""
    if shape.kind is Kind.DECIMAL:
        number = scalars.as_decimal(value, shape, field)
        if "scale" not in shape.wire.fields_by_name:
            return {"value": str(number)}
        sign, digits, exponent = number.as_tuple()
        units = int("-" * sign + "".join(map(str, digits)))
        return {"value": scalars.twos_complement(units), "precision": len(digits), "scale": -int(exponent)}
    total = scalars.as_nanos(value, shape, field)
    seconds, nanos = divmod(total, SECOND)
    if shape.kind is Kind.DATE:
        day = times.to_datetime(total)
        return {"year": day.year, "month": day.month, "day": day.day}
    if shape.kind is Kind.TIME:
        return {
            "hours": seconds // 3600,
            "minutes": seconds // 60 % 60,
            "seconds": seconds % 60,
            "nanos": nanos,
        }
    if shape.kind is Kind.DURATION and seconds < 0 < nanos:
        seconds, nanos = seconds + 1, nanos - SECOND
    return {"seconds": seconds, "nanos": nanos}
