"""Holds plain JSON or Python data to an Avro or Protobuf schema, as its serializer would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from gateway.contract.model import Field
from gateway.formats import scalars
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.protobuf.well_known import WELL_KNOWN, field_mask_as_fields
from gateway.formats.scalars import UnfitError
from gateway.formats.shapes import MILLISECOND, NUMERIC, TEMPORAL, Kind, Member, Shape
from gateway.formats.times import has_offset
from gateway.limits import Limits
from gateway.values.coercion import (
    MismatchError,
    Nanos,
    WallClock,
    bounded,
    complaint_about_time,
    exact_number,
    nanos_class,
    text,
    to_nanos,
)
from gateway.values.exact import from_units, to_float32, widened
from gateway.values.quoting import HIDDEN
from gateway.violations import Code, Severity, Violation


def default_of(member: Member | None, limits: Limits) -> Any:
    """Gives a member's default, or None where it has none that fits its type."""
    if member is None or member.default is None:
        return None
    conformer = Conformer(limits, protobuf=member.number is not None)
    value = conformer.conform(member.default, member.shape)
    return None if conformer.found else value


def as_json_values(value: Any, limits: Limits, depth: int = 0) -> Any:
    """Gives Python data as it would be after a trip through JSON, or raises MalformedError."""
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


def open_enum_paths(fields: Iterable[Field], outer: str = "") -> Iterator[str]:
    for each in fields:
        if each.open_enum or (each.items and each.items.open_enum):
            yield outer + each.wire_name
        yield from open_enum_paths(each.children, f"{outer}{each.wire_name}.")


def within_schema(value: Any, shape: Shape) -> Any:
    """Gives a value that conforms without the fields that its schema lacks, as an encoder wants it."""
    if shape.kind is Kind.RECORD and isinstance(value, Mapping):
        members = {name: each for each in shape.members.values() for name in (*each.aliases, each.name)}
        return {key: within_schema(item, members[key].shape) for key, item in value.items() if key in members}
    if shape.items and isinstance(value, Mapping):
        return {key: within_schema(item, shape.items) for key, item in value.items()}
    return [within_schema(item, shape.items) for item in value] if shape.items and value else value


@dataclass
class Conformer:
    """The checker of plain data against a schema. It quotes no value, since any may be classified."""

    limits: Limits
    protobuf: bool
    open_enums: frozenset[str] = frozenset()
    """The paths of the fields in which a number that the enum lacks is only a warning."""
    found: list[Violation] = field(default_factory=list)

    def conform(self, value: Any, shape: Shape, at: str = "", path: str = "", depth: int = 0) -> Any:
        """Gives the value as a decoder would. A part that does not fit is reported and left as it is."""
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
        elif shape.kind is Kind.ENUM:
            return self._symbol(value, shape, at, path)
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
        for oneof in shape.wire.oneofs if self.protobuf else ():
            chosen = [each.name for each in oneof.fields if record[each.name] is not None]
            for name in chosen[1:]:
                inner_at, inner_path = (f"{outer}.{name}" if outer else name for outer in (at, path))
                self._report(
                    Code.TYPE, inner_at, inner_path, f"is set, and so is {chosen[0]} of the same oneof"
                )
        return record

    def _key(self, key: Any, shape: Shape) -> Any:
        if shape.kind is Kind.BOOLEAN and key in ("true", "false"):
            return key == "true"
        return self._scalar(key, shape)

    def _scalar(self, value: Any, shape: Shape) -> Any:
        if shape.kind is Kind.ANY:
            return value
        if shape.kind in NUMERIC | TEMPORAL:
            with suppress(MismatchError):  # A number past the limit is `limit`, and no mere misfit.
                exact_number(value, self.limits, from_text=True)
        try:
            if self.protobuf and shape.name in WELL_KNOWN:
                return _well_known(value, shape, self.limits)
            return _stored(value, shape, from_text=self.protobuf)
        except UnfitError:
            raise MismatchError(complaint_about_time(value, shape.kind)) from None

    def _symbol(self, value: Any, shape: Shape, at: str, path: str) -> str:
        for symbol, number in shape.symbols.items():
            if value == symbol or (self.protobuf and type(value) is int and value == number):
                return symbol
        complaint = f"is not a symbol of the schema's {shape}"
        if not (self.protobuf and type(value) is int and abs(value) < 2**31 and path in self.open_enums):
            raise MismatchError(complaint)
        self._report(Code.ENUM, at, path, complaint, Severity.WARNING)
        return str(value)

    def _report(
        self, code: Code, at: str, path: str, message: str, severity: Severity = Severity.ERROR
    ) -> None:
        if len(self.found) <= self.limits.violations:
            rule = f"{path}.{code}" if path else code.value
            self.found.append(Violation(code, rule, at or None, severity, message, path))


def _stored(value: Any, shape: Shape, from_text: bool) -> Any:
    """Gives the value that a reader would get back. Protobuf's JSON may write a number as text."""
    match shape.kind:
        case Kind.BOOLEAN:
            return scalars.of_type(value, bool, shape, "")
        case Kind.INTEGER:
            return scalars.as_integer(value, shape, "", from_text=from_text)
        case Kind.FLOAT:
            number = scalars.as_float(value, shape, "", from_text=from_text)
            return to_float32(number) if shape.bits == 32 else number
        case Kind.DECIMAL:
            return from_units(scalars.as_units(value, shape, ""), shape.scale or 0)
        case Kind.STRING:
            if shape.name == "uuid":
                scalars.as_uuid(value, shape, "")
            return scalars.as_utf8(value, shape, "").decode()
        case Kind.BYTES:
            return scalars.as_bytes(value, shape, "", or_characters=True)
        case kind if kind in TEMPORAL and shape.unit:
            # A serializer cuts a time off at its type's unit.
            ticks = scalars.as_nanos(value, shape, "") // shape.unit
            nanos = scalars.as_integer(ticks, shape, "") * shape.unit
            if (allowed := scalars.allowed_nanos(shape)) is None or nanos in allowed:
                return _time(nanos, value, shape)
    raise UnfitError.expected(shape, "")


def _well_known(value: Any, shape: Shape, limits: Limits) -> Any:
    """Writes the message that stands for the value, and reads it as the validator does."""
    from google.protobuf.json_format import ParseDict, ParseError
    from google.protobuf.message_factory import GetMessageClass

    from gateway.formats.protobuf.codec import encode

    if shape.kind in TEMPORAL and isinstance(value, int | float | Decimal):
        return nanos_class(shape)(to_nanos(value, shape.kind, MILLISECOND, limits))
    message = GetMessageClass(shape.wire)()
    try:
        if isinstance(value, Mapping):  # Protobuf's JSON has no short form for a Date, TimeOfDay or Decimal.
            ParseDict(dict(value), message)
        else:
            message.MergeFromString(encode(shape, value))
        read = WELL_KNOWN[shape.name].read(message)
    except (ParseError, TypeError, ValueError):
        raise MismatchError from None
    if shape.kind is Kind.DECIMAL:
        return bounded(read, limits)
    return None if read is None else _time(read, value, shape)


def _time(nanos: int, written: Any, shape: Shape) -> Nanos:
    """Conforms a time. Which zone a timestamp without one is in is for the contract to say."""
    if shape.kind is Kind.TIMESTAMP and isinstance(written, str | datetime):
        zoned = has_offset(written) if isinstance(written, str) else written.tzinfo is not None
        return Nanos(nanos) if zoned else WallClock(nanos)
    return nanos_class(shape)(nanos)
