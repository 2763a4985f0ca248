"""A whole record as a typed row, under the contract's names: what golden examples and SQL rules see."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gateway.contract.model import Field, Stream
from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.records import decode
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, DYNAMIC, TEMPORAL, Kind, Member, Shape
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.validation import envelopes
from gateway.validation.files import Entry
from gateway.validation.readers.coercion import Coerce, MismatchError, coercer
from gateway.validation.readers.conformance import Conformer, as_json_values, default_of
from gateway.validation.slots import Slot

_FLOAT_NAME = re.compile(r"\s*(?:float|double|real|f32|f64)", re.IGNORECASE).match
_MOST_COLUMNS = 5000
_NEED_NO_CONVERSION = {Kind.STRING: str, Kind.ENUM: str, Kind.INTEGER: int, Kind.BOOLEAN: bool}


@dataclass(frozen=True, eq=False)
class Column:
    """A field of the contract or of its schema. One whose structure is not fixed is of kind ANY."""

    slot: Slot
    kind: Kind
    wire_names: tuple[str, ...] = ()
    default: Any = None
    members: tuple[Column, ...] = ()
    items: Column | None = None

    @property
    def name(self) -> str:
        return self.slot.name

    @property
    def path(self) -> str:
        return self.slot.path

    @cached_property
    def secret(self) -> bool:
        """Whether it is classified or encrypted, or holds something that is."""
        inner = (*self.members, *filter(None, [self.items]))
        return self.slot.secret or self.slot.encrypted or any(each.secret for each in inner)

    def member(self, name: str) -> Column | None:
        return next((member for member in self.members if member.name == name), None)

    def walk(self) -> Iterator[Column]:
        """The named columns in it, through records but not through arrays or maps."""
        for member in self.members:
            yield member
            yield from member.walk()


Finish = Callable[[Column], Coerce | None]


class Rows:
    """Turns a stream's records into dicts whose values have the Python types that `Kind` lists."""

    def __init__(self, stream: Stream, schema: Schema | None, limits: Limits) -> None:
        self.stream = stream
        self.schema = schema
        self.limits = limits
        shape = schema.shape if schema else None
        self._room = _MOST_COLUMNS
        declared = Field(name="", wire_name="", place=stream.place, fields=stream.fields)
        self.root = self._column("", "", declared, envelopes.row_shape(shape) if stream.envelope else shape)

    def from_entry(self, entry: Entry) -> Any:
        """A file's record, decoded. Raises MalformedError or LimitError."""
        if entry.writer:
            return decode(entry.writer, entry.payload, framed=False, limits=self.limits)
        document = parse_json(entry.payload, limits=self.limits)
        return document if self.stream.format is Format.JSON else self.from_plain(document)

    def from_plain(self, document: Any) -> Any:
        """JSON or Python values, as a decoder would give them."""
        if document is None:
            return None
        if self.stream.format is Format.JSON:
            return as_json_values(document, self.limits)
        conformer = Conformer(self.limits, protobuf=self.stream.format is Format.PROTOBUF)
        return conformer.conform(document, self.schema.shape) if self.schema else document

    def opened(self, decoded: Any) -> Any:
        """What the contract describes. None for a tombstone, and for Debezium's deletes."""
        if not self.stream.envelope or not isinstance(decoded, dict):
            return decoded
        return envelopes.open_json_envelope(decoded, []).get("after")

    def reader(
        self, column: Column, on_misfit: Callable[[Column, Any], Any], finish: Finish = lambda _: None
    ) -> Coerce:
        """`on_misfit` gives the stand-in for a value of another type. `finish` reworks a column's values."""
        convert = self._converter(column, lambda inner: self.reader(inner, on_misfit, finish))
        rework, ready = finish(column), _NEED_NO_CONVERSION.get(column.kind)

        def read(value: Any) -> Any:
            if value is None:
                return None
            try:
                if type(value) is not ready:
                    value = convert(value)
                return rework(value) if rework else value
            except (MismatchError, LimitError, OverflowError):
                return on_misfit(column, value)

        return read

    def _converter(self, column: Column, reader_of: Callable[[Column], Coerce]) -> Coerce:
        if column.kind is Kind.ANY:
            return lambda value: value
        if column.kind is Kind.RECORD:
            return _record_converter([(member, reader_of(member)) for member in column.members])
        scalar = coercer(column.slot, self.limits)
        if column.kind is Kind.ENUM:  # Protobuf gives the number where it knows no symbol.
            return lambda value: str(value) if type(value) is int else scalar(value)
        if column.items is None:
            return scalar
        item = reader_of(column.items)
        if column.kind is Kind.ARRAY:
            return lambda value: [item(each) for each in scalar(value)]
        return lambda value: {key: item(each) for key, each in scalar(value).items()}

    def _column(
        self, name: str, path: str, declared: Field | None, shape: Shape | None, within: tuple[Slot, ...] = ()
    ) -> Column:
        if declared and shape and (shape.kind in TEMPORAL or declared.encrypted):
            declared = declared.model_copy(update={"type": None})
        classified = bool(within) and within[-1].classified
        slot = Slot(name, path, declared, shape, shape, classified=classified)
        if slot.shape.kind is Kind.DECIMAL and declared and _FLOAT_NAME(declared.physical_type or ""):
            slot.shape = Shape(Kind.FLOAT, nullable=True)
        self._room -= 1
        kind, known, within = slot.shape.kind, shape or ANY, (*within, slot)
        if kind in (Kind.ARRAY, Kind.MAP):
            items = self._column(name, path, declared and declared.items, known.items, within)
            return Column(slot, kind, items=items)
        endless = known.members and any(outer.shape.members is known.members for outer in within[:-1])
        if kind is Kind.RECORD and ((declared and declared.fields) or not (endless or self._room < 0)):
            members = tuple(self._members(slot, known, within))
            return Column(slot, kind if members else Kind.ANY, members=members)
        return Column(slot, Kind.ANY if kind in DYNAMIC | {Kind.RECORD, Kind.NULL} else kind)

    def _members(self, slot: Slot, shape: Shape, within: tuple[Slot, ...]) -> Iterator[Column]:
        fields = {field.name: field for field in slot.declared.fields} if slot.declared else {}
        for name in slot.member_names():
            field = fields.get(name)
            wire_name = field.wire_name if field else name
            member = _member_called(shape, wire_name)
            path = f"{slot.path}.{name}" if slot.path else name
            column = self._column(name, path, field, member.shape if member else None, within)
            others = (member.name, *member.aliases) if member else ()
            yield replace(column, wire_names=(wire_name, *others), default=default_of(member, self.limits))


def _member_called(shape: Shape, name: str) -> Member | None:
    return shape.members.get(name) or next((m for m in shape.members.values() if name in m.aliases), None)


def _record_converter(members: list[tuple[Column, Coerce]]) -> Coerce:
    plan = [(member.name, member.wire_names[0], member, read) for member, read in members]

    def convert(value: Any) -> dict[str, Any]:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise MismatchError
        return {
            name: read(value[wire_name] if wire_name in value else _otherwise(member, value))
            for name, wire_name, member, read in plan
        }

    return convert


def _otherwise(member: Column, record: Mapping[str, Any]) -> Any:
    return next((record[name] for name in member.wire_names if name in record), member.default)
