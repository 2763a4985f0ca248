"""A whole record as a typed row, under the contract's names: what golden examples and SQL rules see."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.contract.model import Field, Stream
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, DYNAMIC, TEMPORAL, Kind, Member, Shape
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.samples.columns import Column
from gateway.samples.files import Entry
from gateway.samples.renames import Rename, renamer
from gateway.validation import payload_check
from gateway.values.coercion import Coerce, MismatchError, UnreadableError
from gateway.values.conformance import Conformer, as_json_values, default_of
from gateway.values.encodings import coercer, decoder
from gateway.wire.envelopes import envelope_named
from gateway.wire.envelopes.base import UNKNOWN_HEADERS, EnvelopeError
from gateway.wire.framing.protocol import Headers
from gateway.wire.inline import InlineSchemas
from gateway.wire.resolver import Payload, Resolver
from gateway.wire.writers import Writer

_FLOAT_NAME = re.compile(r"\s*(?:float|double|real|f32|f64)", re.IGNORECASE).match
_MOST_COLUMNS = 5000
_NEED_NO_CONVERSION = {Kind.STRING: str, Kind.ENUM: str, Kind.INTEGER: int, Kind.BOOLEAN: bool}


Finish = Callable[[Column], Coerce | None]


class Rows:
    """Turns a stream's records into dicts whose values have the Python types that `Kind` lists."""

    def __init__(self, stream: Stream, schema: Schema | None, limits: Limits) -> None:
        self.stream = stream
        self.schema = schema
        self.limits = limits
        self._envelope = envelope_named(stream.envelope)
        self._writer_of = cache(Resolver(stream, schema, None, limits).writer_of)
        self._decoders: dict[Writer, Callable[[Payload, Headers | None], Any]] = {}
        self._inline = InlineSchemas(
            self._envelope, partial(self._renamer, schema.shape if schema else None), limits
        )
        self._room = _MOST_COLUMNS
        declared = Field(name="", wire_name="", place=stream.place, fields=stream.fields)
        self.root = self._column("", "", declared, self._envelope.row_shape(schema.shape if schema else None))

    def of_payload(self, payload: Payload, headers: Headers | None = UNKNOWN_HEADERS) -> Any:
        """Gives what the contract describes in a record, under the names of the contract's schema.

        It is None where there is no row, as in a delete. Raises MalformedError or LimitError.
        """
        if payload.writer not in self._decoders:
            self._decoders[payload.writer] = self._decoder(payload.writer)
        return self._decoders[payload.writer](payload, headers)

    def of_entry(self, entry: Entry) -> Any:
        """Does the same for a record from a file."""
        if entry.writer:
            return self.of_payload(Payload(self._writer_of(entry.writer), entry.payload, 0))
        document = parse_json(entry.payload, limits=self.limits)
        return self._of_document(document) if self.stream.format is Format.JSON else self.of_plain(document)

    def of_plain(self, document: Any) -> Any:
        """Does the same for JSON or Python values."""
        if document is None:
            return None
        if self.stream.format is Format.JSON:
            return self._of_document(as_json_values(document, self.limits))
        if self.schema:
            conformer = Conformer(self.limits, protobuf=self.stream.format is Format.PROTOBUF)
            document = conformer.conform(document, self.schema.shape)
        return self._row(document, UNKNOWN_HEADERS)

    def _of_document(
        self, document: Any, headers: Headers | None = UNKNOWN_HEADERS, rename: Rename | None = None
    ) -> Any:
        if self._envelope.may_be_wrapped and (wrapped := self._inline.of_document(document)):
            rename = wrapped[0] or rename
        row = self._row(document, headers)
        return rename(row) if rename else row

    def _row(self, document: Any, headers: Headers | None) -> Any:
        try:
            row = self._envelope.row_of(document, headers, self.limits)
        except EnvelopeError as error:
            raise MalformedError(str(error)) from None
        if (unsent := self._envelope.placeholders) and isinstance(row, dict):
            return {name: None if value in unsent else value for name, value in row.items()}
        return row

    def _renamer(self, expected: Shape | None, written: Shape) -> Rename | None:
        return renamer(
            self.root, RecordBinding(self.stream, expected, written, self.limits).root, self.limits
        )

    def _decoder(self, writer: Writer) -> Callable[[Payload, Headers | None], Any]:
        schema, limits = writer.schema, self.limits
        rename = self._renamer(writer.expected, schema.shape) if schema else None
        if schema is None or schema.format is Format.JSON:
            return lambda payload, headers: self._of_document(payload.decode(limits), headers, rename)
        # A codec reads as much as it can, and so takes bytes that the gateway calls malformed.
        check = payload_check(schema, limits)

        def decode(payload: Payload, headers: Headers | None) -> Any:
            check(payload.data, payload.start)
            row = self._row(payload.decode(limits), headers)
            return rename(row) if rename else row

        return decode

    def reader(
        self, column: Column, on_misfit: Callable[[Column, Any], Any], finish: Finish = lambda _: None
    ) -> Coerce:
        """Makes the function that reads a column's values.

        `on_misfit` gives the stand-in for a value of another type. `finish` reworks a column's values.
        """
        convert = self._converter(column, lambda inner: self.reader(inner, on_misfit, finish))
        rework, ready = finish(column), _NEED_NO_CONVERSION.get(column.kind)

        def read(value: Any) -> Any:
            if value is None:
                return None
            try:
                if type(value) is not ready:
                    value = convert(value)
                return rework(value) if rework else value
            except UnreadableError:  # Such as NaN in a column of decimals.
                return None
            except (MismatchError, LimitError, OverflowError):
                return on_misfit(column, value)

        return read

    def _converter(self, column: Column, reader_of: Callable[[Column], Coerce]) -> Coerce:
        decode = decoder(column.bound, self.limits)
        if column.kind is Kind.ANY:
            return decode or (lambda value: value)
        if column.kind is Kind.RECORD:
            record = _record_converter([(member, reader_of(member)) for member in column.members])
            return record if decode is None else lambda value: record(decode(value))
        scalar = coercer(column.bound, self.limits)
        if column.kind is Kind.ENUM:  # Protobuf gives the number where it knows no symbol.
            return lambda value: str(value) if type(value) is int else scalar(value)
        if column.items is None:
            return scalar
        item = reader_of(column.items)
        if column.kind is Kind.ARRAY:
            return lambda value: [item(each) for each in scalar(value)]
        return lambda value: {key: item(each) for key, each in scalar(value).items()}

    def _column(
        self,
        name: str,
        path: str,
        declared: Field | None,
        shape: Shape | None,
        within: tuple[BoundField, ...] = (),
    ) -> Column:
        if declared and shape and (shape.kind in TEMPORAL or declared.encrypted):
            declared = declared.model_copy(update={"type": None})
        classified = bool(within) and within[-1].classified
        bound = BoundField(name, path, declared, shape, shape, classified=classified)
        if bound.shape.kind is Kind.DECIMAL and declared and _FLOAT_NAME(declared.physical_type or ""):
            bound.shape = Shape(Kind.FLOAT, nullable=True)
        self._room -= 1
        kind, known, within = bound.shape.kind, shape or ANY, (*within, bound)
        if kind in (Kind.ARRAY, Kind.MAP):
            items = self._column(name, path, declared and declared.items, known.items, within)
            return Column(bound, kind, items=items)
        endless = known.members and any(outer.shape.members is known.members for outer in within[:-1])
        if kind is Kind.RECORD and ((declared and declared.fields) or not (endless or self._room < 0)):
            members = tuple(self._members(bound, known, within))
            return Column(bound, kind if members else Kind.ANY, members=members)
        return Column(bound, Kind.ANY if kind in DYNAMIC | {Kind.RECORD, Kind.NULL} else kind)

    def _members(self, bound: BoundField, shape: Shape, within: tuple[BoundField, ...]) -> Iterator[Column]:
        fields = {field.name: field for field in bound.declared.fields} if bound.declared else {}
        for name in bound.member_names():
            field = fields.get(name)
            wire_name = field.wire_name if field else name
            member = _member_called(shape, wire_name)
            path = f"{bound.path}.{name}" if bound.path else name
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
