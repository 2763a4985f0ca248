"""Holding plain JSON or Python data to an Avro or Protobuf schema, as its serializer would."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.protobuf.well_known import WELL_KNOWN, field_mask_as_fields
from gateway.formats.shapes import MILLISECOND, TEMPORAL, Kind, Member, Shape
from gateway.formats.times import has_offset
from gateway.limits import Limits
from gateway.validation.quoting import HIDDEN
from gateway.validation.readers.coercion import (
    MismatchError,
    Nanos,
    WallClock,
    bounded,
    exact_number,
    nanos_class,
    text,
    to_nanos,
    whole_number,
)
from gateway.validation.values import EXACT, to_float32, widened
from gateway.violations import Code, Severity, Violation

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def default_of(member: Member | None, limits: Limits) -> Any:
    """None as well for a default that does not fit its own type."""
    if member is None or member.default is None:
        return None
    conformer = Conformer(limits, protobuf=member.number is not None)
    value = conformer.conform(member.default, member.shape)
    return None if conformer.found else value


def as_json_values(value: Any, limits: Limits, depth: int = 0) -> Any:
    """Python data as it would be after a trip through JSON. Raises MalformedError where it cannot go."""
    if depth > limits.nesting:
        raise LimitError.past(limits, "nesting")
    if isinstance(value, Mapping):
        return {
            as_json_values(str(key), limits): as_json_values(item, limits, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [as_json_values(item, limits, depth + 1) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    with suppress(MismatchError):
        if isinstance(value, str | UUID):
            return text(value)
        if value is None or isinstance(value, bool) or (isinstance(value, Decimal) and value.is_finite()):
            return value
        return exact_number(value, limits)
    raise MalformedError(f"it holds a {type(value).__name__} that JSON cannot express")


@dataclass
class Conformer:
    """Its messages quote no value or map key, since it does not know which are classified."""

    limits: Limits
    protobuf: bool
    found: list[Violation] = field(default_factory=list)

    def conform(self, value: Any, shape: Shape, at: str = "", path: str = "", depth: int = 0) -> Any:
        """The value as a decoder would give it. A part that does not fit is reported and left as it is."""
        if depth > self.limits.nesting:
            raise LimitError.past(self.limits, "nesting")
        if value is None:
            if not shape.nullable:
                self._report(
                    Code.REQUIRED, at, path, f"is missing or null, and the schema's {shape} cannot be"
                )
            return None
        try:
            return self._present(value, shape, at, path, depth + 1)
        except MismatchError as error:
            code = Code.ENUM if shape.kind is Kind.ENUM and isinstance(value, str | int) else Code.TYPE
            self._report(code, at, path, error.complaint or f"does not fit the schema's {shape}")
            return value

    def _present(self, value: Any, shape: Shape, at: str, path: str, depth: int) -> Any:
        value = field_mask_as_fields(value, shape.name) if self.protobuf else value
        if shape.kind is Kind.UNION:
            for option in shape.options:
                trial = Conformer(self.limits, self.protobuf)
                result = trial.conform(value, option, at, path, depth)
                if not trial.found:
                    return widened(result) if option.kind is Kind.FLOAT and option.bits == 32 else result
        elif shape.kind is Kind.RECORD and isinstance(value, Mapping):
            return self._record(value, shape, at, path, depth)
        elif shape.kind is Kind.ARRAY and shape.items and isinstance(value, list | tuple):
            return [
                self.conform(item, shape.items, f"{at}[{i}]", path, depth) for i, item in enumerate(value)
            ]
        elif shape.kind is Kind.MAP and shape.items and shape.keys and isinstance(value, Mapping):
            inner = f"{at}[{HIDDEN}]"
            return {
                self._key(key, shape.keys): self.conform(item, shape.items, inner, path, depth)
                for key, item in value.items()
            }
        else:
            return self._scalar(value, shape)
        raise MismatchError

    def _record(
        self, value: Mapping[str, Any], shape: Shape, at: str, path: str, depth: int
    ) -> dict[str, Any]:
        record = dict(value)
        for name, member in shape.members.items():
            written = next((each for each in (name, *member.aliases) if each in value), None)
            item = record.pop(written, None) if written else None
            if member.optional and (written is None or (item is None and self.protobuf)):
                record[name] = default_of(member, self.limits)
            else:
                inner_at, inner_path = (f"{outer}.{name}" if outer else name for outer in (at, path))
                record[name] = self.conform(item, member.shape, inner_at, inner_path, depth)
        return record

    def _key(self, key: Any, shape: Shape) -> Any:
        if shape.kind is Kind.BOOLEAN and key in ("true", "false"):
            return key == "true"
        return self._scalar(key, shape)

    def _scalar(self, value: Any, shape: Shape) -> Any:
        kind = shape.kind
        if kind is Kind.ANY or (kind is Kind.BOOLEAN and isinstance(value, bool)):
            return value
        if self.protobuf and shape.name in WELL_KNOWN and isinstance(value, Mapping):
            return _from_fields(value, shape, self.limits)
        if kind in TEMPORAL:
            return _time(value, shape, self.limits)
        if kind is Kind.INTEGER:
            # Protobuf's JSON writes 64-bit integers as strings.
            return _integer(whole_number(exact_number(value, self.limits, from_text=self.protobuf)), shape)
        if kind is Kind.FLOAT:
            special = isinstance(value, float) or value in _NOT_FINITE
            number = float(value if special else Decimal(exact_number(value, self.limits)))
            return to_float32(number) if shape.bits == 32 else number
        if kind is Kind.DECIMAL:
            return _decimal(Decimal(exact_number(value, self.limits, from_text=True)), shape)
        if kind is Kind.ENUM:
            for symbol, number in shape.symbols.items():
                if value == symbol or (self.protobuf and type(value) is int and value == number):
                    return symbol
            raise MismatchError(f"is not a symbol of the schema's {shape}")
        if kind is Kind.STRING and isinstance(value, str | UUID):
            return _uuid(value) if shape.name == "uuid" else text(value)
        if kind is Kind.BYTES and isinstance(value, bytes | bytearray | str):
            return _bytes(value, getattr(shape.wire, "size", 0))
        raise MismatchError

    def _report(self, code: Code, at: str, path: str, message: str) -> None:
        if len(self.found) <= self.limits.violations:
            rule = f"{path}.{code}" if path else code.value
            self.found.append(Violation(code, rule, at or None, Severity.ERROR, message, path))


def _time(value: Any, shape: Shape, limits: Limits) -> Nanos:
    """Which zone a timestamp without one is in is for the contract to say."""
    nanos = to_nanos(value, shape.kind, shape.unit or MILLISECOND, limits)
    if shape.kind is Kind.TIMESTAMP and isinstance(value, str | datetime):
        zoned = has_offset(value) if isinstance(value, str) else value.tzinfo is not None
        return Nanos(nanos) if zoned else WallClock(nanos)
    return nanos_class(shape)(nanos)


def _from_fields(fields: Mapping[str, Any], shape: Shape, limits: Limits) -> Any:
    """Protobuf's JSON has no short form for a Date, TimeOfDay or Decimal."""
    from google.protobuf.json_format import ParseDict, ParseError
    from google.protobuf.message_factory import GetMessageClass

    try:
        value = WELL_KNOWN[shape.name].read(ParseDict(dict(fields), GetMessageClass(shape.wire)()))
    except (ParseError, TypeError, ValueError, MalformedError):
        raise MismatchError from None
    if shape.kind is Kind.DECIMAL:
        return bounded(value, limits)
    return None if value is None else nanos_class(shape)(value)


def _integer(number: int, shape: Shape) -> int:
    bits = (shape.bits or 64) - shape.signed
    if not -(2**bits) * shape.signed <= number < 2**bits:
        raise MismatchError
    return number


def _decimal(number: Decimal, shape: Shape) -> Decimal:
    if shape.scale is None or shape.precision is None:
        return number
    units = whole_number(number.scaleb(shape.scale, EXACT))
    if Decimal(units).adjusted() >= shape.precision:
        raise MismatchError
    return Decimal(units).scaleb(-shape.scale, EXACT)


def _uuid(value: str | UUID) -> str:
    try:
        UUID(str(value))
    except ValueError:
        raise MismatchError from None
    return str(value)


def _bytes(value: bytes | bytearray | str, size: int) -> bytes:
    """Text is base64, as exports write it, or else Avro's JSON form: a character for each byte."""
    readings = [] if isinstance(value, str) else [bytes(value)]
    if isinstance(value, str):
        with suppress(ValueError):
            readings.append(base64.b64decode(value, validate=True))
        with suppress(ValueError):
            readings.append(value.encode("latin-1"))
    for data in readings:
        if not size or len(data) == size:
            return data
    raise MismatchError
