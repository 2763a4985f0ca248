"""Reads a well-formed JSON payload into the values that Confluent's rules get."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jiter import from_json

from gateway.formats.shapes import Kind, Shape
from gateway.rule_sets.compiler import Check, Checks
from gateway.rule_sets.reading import IN_COLLECTION, Due, Reader
from gateway.rule_sets.views import MOST_PLACES, Fields, Place

_Walk = Callable[[Any, str, Due], None]

_PYTHON_TYPES = {"STRING": (str,), "BOOLEAN": (bool,), "INT": (int, float), "DOUBLE": (int, float)}


def json_reader(root: Shape, fields: Fields, checks: Checks) -> Reader:
    walk = _Builder(fields, checks).walker(root, "", {})

    def read(data: bytes, start: int, due: Due) -> Any:
        document = from_json(data[start:], cache_mode="keys")  # Its fractions are doubles here.
        if walk:
            walk(document, "", due)
        return document

    return read


class _Builder:
    """The maker of walkers for JSON. A field's full name is its path, so each place gets its own."""

    def __init__(self, fields: Fields, checks: Checks) -> None:
        self._fields, self._checks, self._room = fields, checks, MOST_PLACES
        self._conditions = [each for each in checks.conditions if each.of_fields]

    def walker(self, shape: Shape, above: str, enclosing: dict[int, _Walk]) -> _Walk | None:
        options = [each for each in shape.options or (shape,) if each.kind in (Kind.RECORD, Kind.ARRAY)]
        if not (options and self._conditions):
            return None
        if len(options) > 1 or self._room < 0:
            why = "which has several forms" if len(options) > 1 else "past the limit of a schema's size"
            for condition in self._conditions:
                self._checks.gaps.setdefault(condition.rule, f"inside {above[:-1] or 'the record'}, {why}")
            return None
        if options[0].items is None:
            return enclosing.get(id(options[0].members)) or self._object(options[0], above, enclosing)
        if (inner := self.walker(options[0].items, above, enclosing)) is None:
            return None

        def walk(items: Any, path: str, due: Due) -> None:
            for item in items if type(items) is list else ():
                inner(item, path, due)

        return walk

    def _object(self, shape: Shape, above: str, enclosing: dict[int, _Walk]) -> _Walk:
        members: list[tuple[str, dict[type, Check], _Walk | None]] = []

        def walk(document: Any, path: str, due: Due) -> None:
            for name, checks, inner in members if type(document) is dict else ():
                value = document.get(name)
                if check := checks.get(type(value)):
                    due.append((check, document, value, path))
                elif inner:
                    inner(value, f"{path}{name}.", due)

        self._room -= len(shape.members)
        for name, member in shape.members.items():
            place = self._fields.place(shape, member, above)
            inner = self.walker(member.shape, f"{place.path}.", enclosing | {id(shape.members): walk})
            if (checks := self._by_type(place)) or inner:
                members.append((name, checks, inner))
        return walk

    def _by_type(self, place: Place) -> dict[type, Check]:
        shape, checks = place.member.shape, dict[type, Check]()
        if shape.kind is Kind.ANY:
            self._checks.pass_over(place, "whose schema gives it no type")
        for option in shape.options or (shape,):
            type_name = self._fields.type_name(option)
            if type_name and (check := self._checks.of_field(place, option, type_name)):
                checks = dict.fromkeys(_PYTHON_TYPES[type_name], check) | checks
            elif option.items and not option.items.members:
                self._checks.pass_over(place, IN_COLLECTION)
        return checks
