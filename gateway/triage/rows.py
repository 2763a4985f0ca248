"""Reads a record down to the row that its contract describes, and writes a changed row back."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from gateway.binding.attributes import ENVELOPE
from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.cel.runtime import Duration, Sort, Timestamp
from gateway.contract.model import Stream
from gateway.formats import times
from gateway.formats.connect.inline_schemas import inline_shape
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.writing import to_json
from gateway.formats.scalars import UnfitError, format_seconds
from gateway.formats.shapes import ANY, DYNAMIC, Kind, Shape
from gateway.formats.source import Format
from gateway.kafka.reading import Record
from gateway.limits import Limits
from gateway.triage.decoding import Decoder, UndecodableError
from gateway.triage.stored_forms import stored_value
from gateway.values.coercion import Coerce, MismatchError
from gateway.values.encodings import coercer
from gateway.wire.envelopes import envelope_named
from gateway.wire.envelopes.base import EnvelopeError, is_wrapped, parse_text
from gateway.wire.event_types import TypeReader
from gateway.wire.resolver import Payload
from gateway.wire.writers import Writer

_FAULTS = (EnvelopeError, MalformedError, LimitError, RecursionError)
_MOST_LAYOUTS = 64
_TAGS: dict[Kind, Callable[[Any], Any]] = {
    **dict.fromkeys((Kind.TIMESTAMP, Kind.DATE), Timestamp),
    **dict.fromkeys((Kind.TIME, Kind.DURATION), Duration),
    Kind.DECIMAL: Decimal,
}
_IN_JSON: dict[Kind, Any] = {
    Kind.STRING: str,
    Kind.BOOLEAN: bool,
    Kind.INTEGER: int,
    Kind.FLOAT: int | float | Decimal | str,
}

Compute = Callable[[Mapping[str, Any]], Any]
"""Such a function gives a field's new value, from the values of the object that holds it."""
_Change = Callable[[dict[str, Any], "Position", str], dict[str, Any]]


class Position:
    """A position in one writer's rows turns stored values into those that rules see, and back."""

    def __init__(self, bound: BoundField, format: Format, limits: Limits) -> None:
        self.bound, self._format, self._limits = bound, format, limits

    @cached_property
    def members(self) -> dict[str, tuple[str, Position]]:
        """Gives each member's name on the wire and its place, by the contract's name for it."""
        found = {}
        for child in filter(None, map(self.bound.bind, self.bound.member_names())):
            source = child.source_in(self.bound.written) if self.bound.written else None
            found[child.name] = source.name if source else child.wire_name, self._inner(child)
        return found

    @cached_property
    def items(self) -> Position:
        return self._inner(self.bound.bind_items())

    def member(self, name: str) -> tuple[str, Position]:
        unknown = BoundField(name, name, None, None, ANY, loose=True)
        return self.members.get(name) or (name, self._inner(unknown))

    def read(self, stored: Any) -> Any:
        """Gives a value as CEL has it. One that is not of its declared type stays as it was written."""
        if stored is None:
            return None
        kind = self.bound.shape.kind
        try:
            value = self._coerce(stored)
        except (MismatchError, LimitError):
            return untyped(stored)
        if isinstance(value, list):
            return [self.items.read(item) for item in value]
        if not isinstance(value, dict):
            return _TAGS.get(kind, untyped)(value)
        if kind is Kind.MAP:
            return {key: self.items.read(item) for key, item in value.items()}
        listed = {name: place.read(value.get(key)) for name, (key, place) in self.members.items()}
        return {key: untyped(item) for key, item in value.items() if key not in self._keys} | listed

    def write(self, value: Any, old: Any) -> Any:
        """Gives a CEL value in the form in which the producer stores it here. Raises UnfitError."""
        bound = self.bound
        stored = stored_value(self._plain(value, old), old, bound, self._format)
        # Nothing else holds JSON to the schema that Kafka Connect puts beside it.
        wanted = _IN_JSON.get(bound.written.kind) if bound.written and self._format is Format.JSON else None
        if wanted and stored is not None and not isinstance(stored, wanted):
            raise UnfitError(bound.path, f"the writer's schema has it as {bound.written}")
        return stored

    def edited(self, stored: Any, path: str, change: _Change) -> Any:
        """Applies `change` to each object that holds the path's last name. It leaves `stored` as it is."""
        if isinstance(stored, str) and self.bound.shape.stated is JSON_TEXT:
            with suppress(*_FAULTS):
                inside = parse_text(stored, self._limits)
                new = self.edited(inside, path, change) if isinstance(inside, dict | list) else inside
                return stored if same(new, inside) else to_json(new)
        if isinstance(stored, list):
            return [self.items.edited(item, path, change) for item in stored]
        if not isinstance(stored, dict):
            return stored
        if self.bound.shape.kind is Kind.MAP and self.items.members:
            return {key: self.items.edited(item, path, change) for key, item in stored.items()}
        if path in self.members or path in stored or "." not in path:
            return change(stored, self, path)
        name = next((each for each in self.members if path.startswith(f"{each}.")), path.partition(".")[0])
        key, place = self.member(name)
        if key not in stored:
            return stored
        return stored | {key: place.edited(stored[key], path[len(name) + 1 :], change)}

    @cached_property
    def _coerce(self) -> Coerce:
        is_dynamic = self.bound.shape.kind in DYNAMIC and not self.bound.shape.stated
        return (lambda value: value) if is_dynamic else coercer(self.bound, self._limits)

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(key for key, _ in self.members.values())

    def _inner(self, bound: BoundField) -> Position:
        return Position(bound, self._format, self._limits)

    def _plain(self, value: Any, old: Any) -> Any:
        shape = self.bound.shape
        if isinstance(value, list):
            olds = old if isinstance(old, list) and len(old) == len(value) else [None] * len(value)
            return [self.items._plain(*pair) for pair in zip(value, olds, strict=True)]
        if isinstance(value, dict):
            inner = {
                name: (name, self.items) if shape.kind is Kind.MAP else self.member(name) for name in value
            }
            held = old if isinstance(old, dict) else {}
            return {key: place._plain(value[name], held.get(key)) for name, (key, place) in inner.items()}
        if isinstance(value, Sort):
            raise UnfitError(self.bound.path, "a type is no value")
        if isinstance(value, Timestamp | Duration):
            return self._time(value, old)
        if isinstance(value, Decimal) and shape.kind is Kind.INTEGER and value == value.to_integral_value():
            return int(value)
        return value

    def _time(self, nanos: int, old: Any) -> int | str:
        shape, written = self.bound.shape, self.bound.written or ANY
        counted = written.kind is Kind.INTEGER or (written.kind in DYNAMIC and type(old) in (int, Decimal))
        if shape.unit and counted:
            return nanos // shape.unit
        if isinstance(nanos, Duration):
            return times.format_time(nanos) if shape.kind is Kind.TIME else format_seconds(nanos)
        return times.format_date(nanos) if shape.kind is Kind.DATE else times.format_timestamp(nanos)


@dataclass(frozen=True)
class Decoded:
    """Holds a record that has been decoded and taken out of its envelope."""

    record: Record
    payload: Payload
    document: Any
    """This is the whole value, as it was written."""
    row: Any
    """This is what the contract describes, as it is stored, or None for a delete or a truncate."""
    attributes: Mapping[str, Any]
    """This is what `envelope.NAME` names."""
    stream: Stream
    """This is its stream or, where the topic has several types of event, that of its type."""
    root: Position

    @cached_property
    def values(self) -> dict[str, Any]:
        """Gives the row as rules see it, by the contract's names. It is empty where there is none."""
        values = self.root.read(self.row)
        return values if isinstance(values, dict) else {}

    @cached_property
    def names(self) -> dict[str, Any]:
        """Gives what an expression can name: the row's values, and the envelope's attributes."""
        return {ENVELOPE: untyped(dict(self.attributes))} | self.values if self.attributes else self.values

    def with_value(self, path: str, compute: Compute) -> Decoded:
        """Sets a field, in each element where the path leads through arrays. Raises UnfitError."""

        def assign(holder: dict[str, Any], parent: Position, name: str) -> dict[str, Any]:
            siblings = self.values if parent is self.root else parent.read(holder)
            if same(value := compute(siblings), siblings.get(name)):
                return holder
            (key, place), written = parent.member(name), parent.bound.written
            if written and written.kind is Kind.RECORD and not written.open and key not in written.members:
                raise UnfitError(path, "the writer's schema has no such field")
            return holder | {key: place.write(value, holder.get(key))}

        return replace(self, row=self.root.edited(self.row, path, assign))

    def without(self, path: str) -> Decoded:
        def remove(holder: dict[str, Any], parent: Position, name: str) -> dict[str, Any]:
            key = parent.member(name)[0]
            return {each: item for each, item in holder.items() if each != key}

        return replace(self, row=self.root.edited(self.row, path, remove))

    def encoded(self) -> Record:
        """Gives the record with this row, in its own envelope, schema and framing. Raises UnfitError."""
        writer, data, start = self.payload
        document = envelope_named(self.stream.envelope).with_row(self.document, self.row)
        return self.record._replace(value=data[:start] + writer.codec.encode(document))


class RowReader:
    """Decodes one stream's records. It is for one thread."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._stream = decoder, decoder.stream
        stream, self._envelope = self._stream, envelope_named(decoder.stream.envelope)
        self._types = TypeReader(stream.event_type_from, stream.envelope, stream.format, decoder.limits)
        self._of_type = {each.event_type: each for each in stream.event_types}
        self._root_for = lru_cache(maxsize=_MOST_LAYOUTS)(self._root)
        self._inline: deque[tuple[Any, Shape]] = deque(maxlen=_MOST_LAYOUTS)

    def __call__(self, record: Record) -> Decoded | None:
        """Gives None for a tombstone, and for a record that cannot be read or is not the contract's."""
        if record.value is None:
            return None
        try:
            document, (payload, ours) = self._decoder.value(record)
        except UndecodableError:
            return None
        return self.opened(record, payload, document) if ours else None

    def opened(self, record: Record, payload: Payload, document: Any) -> Decoded | None:
        envelope, limits, headers = self._envelope, self._decoder.limits, record.headers
        wrapped = envelope.may_be_wrapped and is_wrapped(document)
        try:
            content = document["payload"] if wrapped else document
            row = envelope.row_of(document, headers, limits)
            opened = content and envelope.open(content, headers, limits)
            named = self._types.of_record(lambda: payload, headers) if self._of_type else None
            inline = self._inline_shape(document["schema"]) if wrapped else None
        except _FAULTS:
            return None
        attributes = opened and (opened.content if envelope.row else opened.attributes)
        event_type = named if isinstance(named, str) and named in self._of_type else None
        return Decoded(
            record,
            payload,
            document,
            row,
            attributes if isinstance(attributes, Mapping) else {},
            self._of_type.get(event_type, self._stream),
            self._root_for(event_type, payload.writer, inline),
        )

    def _root(self, event_type: str | None, writer: Writer, inline: Shape | None) -> Position:
        stream, limits = self._of_type.get(event_type, self._stream), self._decoder.limits
        root = RecordBinding(stream, writer.expected, inline or writer.codec.shape, limits, loose=True).root
        root.outside = {}
        return Position(root, stream.format, limits)

    def _inline_shape(self, schema: Any) -> Shape:
        shape = next((shape for known, shape in self._inline if known == schema), None)
        if shape is None:
            self._inline.appendleft((schema, shape := inline_shape(schema)))
        return shape


def untyped(value: Any) -> Any:
    """Gives a plain value, of which the contract says nothing, as CEL has it."""
    match value:
        case dict():
            return {key: untyped(item) for key, item in value.items()}
        case list():
            return list(map(untyped, value))
        case datetime():
            return Timestamp(times.from_datetime(value))
        case date():
            return Timestamp(times.from_date(value))
        case time():
            return Duration(times.from_time(value))
        case timedelta():
            return Duration(times.from_timedelta(value))
    return value


def same(one: Any, other: Any) -> bool:
    """Tells whether two values are equal, where true is not 1 and a NaN is itself."""
    if one is other:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def values_at(value: Any, path: str) -> list[Any]:
    """Gives what a dotted path leads to in a row's values, through any arrays on the way."""
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    if not isinstance(value, dict):
        return []
    if path in value or "." not in path:
        return [value.get(path)]
    name, _, rest = path.partition(".")
    return values_at(value.get(name), rest)
