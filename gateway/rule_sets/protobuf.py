"""Reads a well-formed Protobuf payload into the values that Confluent's rules get."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from gateway.formats.protobuf.schema import ProtobufSchema
from gateway.formats.protobuf.well_known import WELL_KNOWN, WRAPPERS
from gateway.formats.shapes import Kind, Shape
from gateway.rule_sets.compiler import Check, Checks
from gateway.rule_sets.reading import IN_COLLECTION, Due, Reader
from gateway.rule_sets.views import Fields

_Convert = Callable[[Any, str, Due], Any]


class _Message(dict[str, Any]):
    """A message's set fields. Any other has its default, made on demand since a message can nest."""

    __slots__ = ("defaults",)
    defaults: dict[str, Callable[[], Any]]

    def __missing__(self, name: str) -> Any:
        return self.defaults[name]()


def protobuf_reader(schema: ProtobufSchema, fields: Fields, checks: Checks) -> Reader:
    convert, parse = _Builder(fields, checks).message(schema.shape, ""), schema.message_class.FromString
    return lambda data, start, due: convert(parse(schema.without_groups(data[start:])), "", due)


class _Builder:
    def __init__(self, fields: Fields, checks: Checks) -> None:
        self._fields, self._checks = fields, checks
        self._messages: dict[int, _Convert] = {}

    def message(self, shape: Shape, above: str) -> _Convert:
        if known := self._messages.get(id(shape.members)):
            return known
        members: dict[Any, tuple[str, _Convert | None]] = {}
        defaults: dict[str, Callable[[], Any]] = {}
        checks: list[tuple[str, bool, Check]] = []
        list_fields = GetMessageClass(shape.wire).ListFields  # On a message, a field can hide the method.

        def convert(message: Any, path: str, due: Due) -> _Message:
            record = _Message()
            record.defaults = defaults
            for field, value in list_fields(message):
                if member := members.get(field):
                    name, inner = member
                    record[name] = inner(value, f"{path}{name}.", due) if inner else value
            for name, only_if_set, check in checks:
                if not only_if_set or name in record:
                    due.append((check, record, record[name], path))
            return record

        self._messages[id(shape.members)] = convert
        for name, member in shape.members.items():
            place, field = self._fields.place(shape, member, above), shape.wire.fields_by_name[name]
            inner = self._converter(member.shape, f"{place.path}.")
            members[field], defaults[name] = (name, inner), _default(field, member.shape, inner)
            type_name = self._fields.type_name(member.shape)
            if type_name and (check := self._checks.of_field(place, member.shape, type_name)):
                checks.append((name, member.tracks_presence, check))
            elif member.shape.items and not member.shape.items.members:
                self._checks.pass_over(place, IN_COLLECTION)
            elif not type_name and hasattr(member.shape.wire, "fields") and not member.shape.members:
                self._checks.pass_over(place, "which is a message")
        return convert

    def _converter(self, shape: Shape, above: str) -> _Convert | None:
        """Gives the function that converts a value, or None where it is as the rules need it."""
        if shape.kind is Kind.RECORD:
            return self.message(shape, above)
        if shape.items:
            inner = self._converter(shape.items, above)
            if shape.kind is Kind.MAP:
                return lambda held, *at: {key: inner(held[key], *at) if inner else held[key] for key in held}
            return lambda held, *at: [inner(each, *at) for each in held] if inner else list(held)
        name = getattr(shape.wire, "full_name", "")
        if name in WRAPPERS:
            return lambda wrapper, *_: wrapper.value
        return (lambda message, *_: WELL_KNOWN[name].read(message)) if name in WELL_KNOWN else None


def _default(field: Any, shape: Shape, convert: _Convert | None) -> Callable[[], Any]:
    if shape.items:
        return dict if shape.kind is Kind.MAP else list
    if convert is None:
        return lambda: field.default_value
    if field.message_type.full_name in WRAPPERS:
        return lambda: None
    return lambda: convert(GetMessageClass(field.message_type)(), "", [])
