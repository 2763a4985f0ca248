"""Reads Protobuf's wire format, for all the records of a batch together.

It takes a message as serializers write it: its fields in the order of their numbers, and none that the schema
lacks. Anything else leaves a message short of its end, and its record is asked about. As in Avro, a place
only moves forward.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from numpy.typing import NDArray

from gateway.formats.protobuf.labels import is_repeated, is_required
from gateway.formats.protobuf.message_shapes import is_map
from gateway.formats.protobuf.well_known import WELL_KNOWN, WRAPPERS
from gateway.formats.shapes import DAY, SECOND, Kind
from gateway.limits import Limits
from gateway.validation.columns.buffer import Ints, Mask
from gateway.validation.columns.layout import Target
from gateway.validation.columns.numbers import INT64_MAX, is_in
from gateway.validation.columns.store import ColumnStore, Rows

_VARINT, _EIGHT_BYTES, _DELIMITED, _FOUR_BYTES = 0, 1, 2, 5
_WIRE_TYPES = {
    name: wire_type
    for wire_type, names in (
        (_VARINT, "int32 int64 uint32 uint64 sint32 sint64 bool enum"),
        (_EIGHT_BYTES, "double fixed64 sfixed64"),
        (_DELIMITED, "string bytes message"),
        (_FOUR_BYTES, "float fixed32 sfixed32"),
    )
    for name in names.split()
}
_TYPE_NAMES = {getattr(FieldDescriptor, f"TYPE_{name.upper()}"): name for name in _WIRE_TYPES}
_MOST_SECONDS = INT64_MAX // SECOND - 1
_SURELY_BOUNDED_BYTES, _SURELY_BOUNDED_SCALE = 16, 50


class _Field(NamedTuple):
    descriptor: Any
    type: str
    tag: int
    """Its varint, as a little-endian number."""
    tag_size: int
    symbols: Ints
    """An enum's numbers, sorted."""


class _Scalars(NamedTuple):
    values: NDArray[Any]
    lengths: Ints | None = None


_ReadField = Callable[[_Field, Rows, Ints | None, Ints, Ints], Ints]
"""Takes a field, the rows that have it, their indexes unless those are all, their places, and their ends."""


def read_protobuf(store: ColumnStore, schema: Any, target: Target | None, at: Ints, limits: Limits) -> None:
    buffer = store.buffer
    store.ask(store.records.ids, buffer.sizes > limits.items)
    _Reader(store).message(schema.message, target, store.records, at, buffer.ends, 0)


@lru_cache(maxsize=1024)
def _fields_of(message: Any) -> list[_Field]:
    """Leaves out groups, so that a record with one is asked about."""
    fields = []
    for each in sorted(message.fields, key=lambda each: each.number):
        if name := _TYPE_NAMES.get(each.type):
            key, tag, size = each.number << 3 | (_DELIMITED if each.is_packed else _WIRE_TYPES[name]), 0, 0
            while key:
                tag, key, size = tag | (key & 127 | 128 * (key > 127)) << 8 * size, key >> 7, size + 1
            numbers = sorted({value.number for value in each.enum_type.values}) if each.enum_type else []
            fields.append(_Field(each, name, tag, size, np.array(numbers, np.int64)))
    return fields


class _Reader:
    def __init__(self, store: ColumnStore) -> None:
        self._store, self._buffer = store, store.buffer

    def message(
        self, message: Any, target: Target | None, rows: Rows, at: Ints, end: Ints, depth: int
    ) -> None:
        store, members = self._store, target.members if target else {}
        store.put(target, rows)

        def read_field(field: _Field, having: Rows, _: Ints | None, at: Ints, end: Ints) -> Ints:
            name = field.descriptor.name
            if target and name in target.forbidden:
                store.ask(having.records)
            if not is_repeated(field.descriptor):
                return self._value(field, members.get(name), having, at, end, depth)
            return self._element(field, members.get(name), having, at, end, depth + 1)

        complete = self._walk(message, rows, at, end, depth, read_field)
        for name, member in members.items():
            # A field that does not track presence is never null: where it is unset it is zero, or empty.
            if member.member and not member.member.tracks_presence and name not in complete:
                store.put(member, rows)

    def _walk(self, message: Any, rows: Rows, at: Ints, end: Ints, depth: int, read: _ReadField) -> set[str]:
        """Has `read` read each field that is set, and gives the single fields that are set in every row."""
        store, complete = self._store, set[str]()
        if depth >= store.deepest or any(
            is_required(each) and each.type not in _TYPE_NAMES for each in message.fields
        ):
            store.ask(rows.records)
            return complete
        store.step()
        taken: dict[str, Mask] = {}
        for field in _fields_of(message):
            descriptor, has = field.descriptor, self._has_tag(field, at, end)
            if is_required(descriptor):
                store.ask(rows.records, ~has)
            if oneof := descriptor.containing_oneof:
                if oneof.name in taken:
                    store.ask(rows.records, has & taken[oneof.name])
                taken[oneof.name] = has | taken[oneof.name] if oneof.name in taken else has
            count = np.count_nonzero(has)
            if count and count == len(at) and not is_repeated(descriptor):
                at = read(field, rows, None, at + field.tag_size, end)
                complete.add(descriptor.name)
            elif count:
                at = self._where_set(field, rows, has.nonzero()[0], at.copy(), end, read)
        store.ask(rows.records, at != end)
        return complete

    def _where_set(
        self, field: _Field, rows: Rows, chosen: Ints, at: Ints, end: Ints, read: _ReadField
    ) -> Ints:
        rounds = 0
        while chosen.size and not self._store.gives_up(having := rows.pick(chosen), rounds):
            ends = end.take(chosen)
            at[chosen] = after = read(field, having, chosen, at.take(chosen) + field.tag_size, ends)
            if not is_repeated(field.descriptor):
                break
            chosen, rounds = chosen[self._has_tag(field, after, ends)], rounds + 1
        return at

    def _has_tag(self, field: _Field, at: Ints, end: Ints) -> Mask:
        if field.tag_size == 1:
            return (self._buffer.bytes_at(at) == field.tag) & (at < end)
        return (self._buffer.words_at(at).view(np.int64) & (1 << 8 * field.tag_size) - 1 == field.tag) & (
            at < end
        )

    def _element(
        self, field: _Field, target: Target | None, rows: Rows, at: Ints, end: Ints, depth: int
    ) -> Ints:
        """Reads what follows one tag of a repeated field: an element, a map's entry, or packed elements."""
        store, items = self._store, target and target.items
        if is_map(field.descriptor):
            at, end = self._content(rows, at, end)
            self._entry(field.descriptor.message_type, target, store.new_items(target, rows), at, end, depth)
            return end
        if not field.descriptor.is_packed:
            return self._value(field, items, store.new_items(target, rows), at, end, depth)
        at, end = self._content(rows, at, end)
        chosen, rounds = np.flatnonzero(at < end), 0
        while chosen.size and not store.gives_up(having := rows.pick(chosen), rounds):
            ends = end.take(chosen)
            at[chosen] = after = self._value(
                field, items, store.new_items(target, having), at[chosen], ends, depth
            )
            chosen, rounds = chosen[after < ends], rounds + 1
        store.ask(rows.records, at != end)
        return end

    def _entry(self, entry: Any, target: Target | None, rows: Rows, at: Ints, end: Ints, depth: int) -> None:
        parts = {1: target and target.keys, 2: target and target.items}
        has_value = np.zeros(len(at), bool)

        def read_field(field: _Field, having: Rows, chosen: Ints | None, at: Ints, end: Ints) -> Ints:
            has_value[slice(None) if chosen is None else chosen] |= field.descriptor.number == 2
            return self._value(field, parts[field.descriptor.number], having, at, end, depth)

        self._walk(entry, rows, at, end, depth, read_field)
        value = entry.fields_by_number[2]
        if value.message_type or value.enum_type:
            self._store.ask(rows.records, ~has_value)
        for part in parts.values():
            self._store.put(part, rows)

    def _value(
        self, field: _Field, target: Target | None, rows: Rows, at: Ints, end: Ints, depth: int
    ) -> Ints:
        if field.type != "message":
            scalars, after = self._scalars(field, rows, at, is_needed=bool(target and target.bound.needed))
            self._store.put(target, rows, *scalars)
            return after
        message = field.descriptor.message_type
        at, end = self._content(rows, at, end)
        known = WELL_KNOWN.get(message.full_name)
        if message.full_name in WRAPPERS:
            self._store.put(target, rows, *self._parts(message, rows, at, end, depth + 1)["value"])
        elif known and known.kind is not Kind.ANY:
            parts = self._parts(message, rows, at, end, depth + 1)
            values, is_sound = _well_known(message.full_name, parts)
            self._store.ask(rows.records, ~is_sound)
            self._store.put(target, rows, values)
        else:
            self.message(message, target, rows, at, end, depth + 1)
        return end

    def _parts(self, message: Any, rows: Rows, at: Ints, end: Ints, depth: int) -> dict[str, _Scalars]:
        """Reads a message that stands for one value, and gives its fields with zeros where they are unset."""
        zeros: Callable[[Any], NDArray[Any]] = partial(np.zeros, len(at))
        parts = {each.name: _Scalars(zeros(np.int64), zeros(np.int64)) for each in message.fields}

        def read_field(field: _Field, having: Rows, chosen: Ints | None, at: Ints, _: Ints) -> Ints:
            scalars, after = self._scalars(field, having, at, is_needed=True)
            whole = _Scalars(zeros(scalars.values.dtype), zeros(np.int64))
            for into, part in zip(whole, scalars, strict=True):
                if into is not None and part is not None:
                    into[slice(None) if chosen is None else chosen] = part
            parts[field.descriptor.name] = whole
            return after

        self._walk(message, rows, at, end, depth, read_field)
        return parts

    def _scalars(self, field: _Field, rows: Rows, at: Ints, *, is_needed: bool) -> tuple[_Scalars, Ints]:
        kind, ask = field.type, partial(self._store.ask, rows.records)
        if _WIRE_TYPES[kind] == _DELIMITED:
            lengths, at = self._lengths(rows, at)
            if kind == "string":
                self._store.require_text(rows, at, lengths)
            return _Scalars(at, lengths), at + lengths
        if _WIRE_TYPES[kind] == _VARINT:
            values, after = self._varints(rows, at)
        else:
            after = at + (size := 8 if _WIRE_TYPES[kind] == _EIGHT_BYTES else 4)
            self._store.end_run()
            if kind in ("float", "double"):
                return _Scalars(self._buffer.floats_at(at, size) if is_needed else at), after
            values = self._buffer.words_at(at).view(np.int64)
            values = {"fixed32": values & 2**32 - 1, "sfixed32": values << 32 >> 32}.get(kind, values)
        if kind.startswith("sint"):
            values = (values >> 1 & INT64_MAX) ^ -(values & 1)
        if kind in ("int32", "sint32"):
            ask(values != values.astype(np.int32))
        elif kind == "uint32" or kind == "bool":
            ask(values >> (32 if kind == "uint32" else 1) != 0)
        elif kind == "enum":
            ask(~is_in(values, field.symbols))
        elif kind in ("uint64", "fixed64") and is_needed:
            ask(values < 0)
        return _Scalars(values == 1 if kind == "bool" else values), after

    def _content(self, rows: Rows, at: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Gives the start and end of a delimited value. One that leaves its message is taken as empty."""
        lengths, at = self._lengths(rows, at)
        if np.count_nonzero(leaves := at + lengths > end):
            self._store.ask(rows.records, leaves)
            lengths[leaves] = 0
        return at, at + lengths

    def _lengths(self, rows: Rows, at: Ints) -> tuple[Ints, Ints]:
        first = self._buffer.bytes_at(at)
        lengths, after = first.astype(np.int64), at + 1
        if (longer := (first > 127).nonzero()[0]).size:
            values, after[longer], faulty = self._buffer.varints_at(at.take(longer))
            self._store.ask(rows.records.take(longer), faulty)
            lengths[longer] = np.minimum(values, np.uint64(self._buffer.size + 1))
        return lengths, after

    def _varints(self, rows: Rows, at: Ints) -> tuple[Ints, Ints]:
        first = self._buffer.bytes_at(at)
        if not np.count_nonzero(first > 127):
            return first.astype(np.int64), at + 1
        values, after, faulty = self._buffer.varints_at(at)
        self._store.ask(rows.records, faulty)
        self._store.end_run()
        return values.view(np.int64), after


def _well_known(name: str, parts: dict[str, _Scalars]) -> tuple[Ints, Mask]:
    """Gives a time's nanoseconds, and whether the value is surely valid and within 64 bits."""

    def within(part: str, low: int, high: int) -> Mask:
        return (low <= parts[part].values) & (parts[part].values <= high)

    number = {part: each.values for part, each in parts.items()}
    match name.rpartition(".")[2]:
        case "Timestamp":
            is_sound = within("seconds", -_MOST_SECONDS, _MOST_SECONDS) & within("nanos", 0, SECOND - 1)
            return number["seconds"] * SECOND + number["nanos"], is_sound
        case "Duration":
            is_sound = within("seconds", -_MOST_SECONDS, _MOST_SECONDS) & within(
                "nanos", 1 - SECOND, SECOND - 1
            )
            is_sound &= np.sign(number["seconds"]) * np.sign(number["nanos"]) >= 0
            return number["seconds"] * SECOND + number["nanos"], is_sound
        case "TimeOfDay":
            is_sound = within("hours", 0, 23) & within("minutes", 0, 59) & within("seconds", 0, 59)
            seconds = (number["hours"] * 60 + number["minutes"]) * 60 + number["seconds"]
            return seconds * SECOND + number["nanos"], is_sound & within("nanos", 0, SECOND - 1)
        case "Date":
            is_sound = within("year", 1700, 2200) & within("month", 1, 12)
            month = (((number["year"] - 1970) * 12 + number["month"] - 1) * is_sound).astype("M8[M]")
            first, following = (each.astype("M8[D]").astype(np.int64) for each in (month, month + 1))
            is_sound &= (number["day"] >= 1) & (number["day"] <= following - first)
            return (first + number["day"] - 1) * DAY, is_sound
    lengths = parts["value"].lengths
    assert lengths is not None
    if name == "confluent.type.Decimal":
        return lengths, (lengths <= _SURELY_BOUNDED_BYTES) & within("scale", 0, _SURELY_BOUNDED_SCALE)
    return lengths, lengths == 0
