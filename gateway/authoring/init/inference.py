"""The types of fields, and the encodings that they are in, as sample values show them."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from gateway.authoring.init.schema_properties import Property
from gateway.authoring.init.yaml_text import Comment
from gateway.formats import times
from gateway.formats.connect.decimals import NOT_FINITE, read_variable_scale
from gateway.formats.connect.times import read_time
from gateway.formats.scalars import twos_complement
from gateway.formats.shapes import Kind
from gateway.limits import DEFAULT_LIMITS
from gateway.values.coercion import MismatchError
from gateway.values.encodings import jackson_time
from gateway.wire.envelopes.base import Envelope, parse_text

MOMENT = re.compile(r"(?i:time|date|stamp|updated|created|epoch|(?:^|_)(?:at|ts)$)|[a-z]At$")

_TYPES = {bool: "boolean", int: "integer", float: "number", Decimal: "number", str: "string"}
_TYPES |= {list: "array", dict: "object"}
_TIMES = (Kind.TIMESTAMP, Kind.DATE, Kind.TIME)
_YEARS = range(1800, 2400)
_MOST_DECIMAL_BYTES = 7
_MOST_MEMBERS = 200
"""An object with more distinct keys than this is a map, whose keys are data."""
_DEEPEST = 12
_SCALE = Comment("TODO: put the column's scale in place of the 0. The samples do not show it.")


class Inference:
    def __init__(self, envelope: Envelope) -> None:
        self._envelope = envelope
        self.settings: dict[str, str] = {}
        """The keys of the `stream` block that the properties need."""

    def properties(self, objects: Sequence[dict[str, Any]], depth: int = 0) -> list[Property]:
        names = dict.fromkeys(name for each in objects for name in each if name)
        if depth and len(names) > _MOST_MEMBERS:
            return []
        return [
            {"name": name, **self._type(name, [each.get(name) for each in objects], depth)} for name in names
        ]

    def look_into_json(self, properties: list[Property], rows: Sequence[dict[str, Any]]) -> None:
        """Describes what is in the fields that a schema says hold JSON in a string."""
        for each in properties:
            if each.get("physicalType") == "json":
                with suppress(ValueError):
                    values = [
                        parse_text(row, DEFAULT_LIMITS)
                        for row in self._known([row.get(each["name"]) for row in rows])
                    ]
                    if (found := self._type("", values, 1)).get("logicalType") in ("object", "array"):
                        each |= found

    def _known(self, values: Sequence[Any]) -> list[Any]:
        return [value for value in values if value is not None and value not in self._envelope.placeholders]

    def _type(self, name: str, values: Sequence[Any], depth: int) -> Property:
        values = self._known(values)
        if values and (encoded := self._encoded(name, values)):
            return encoded
        types = {_TYPES.get(type(value)) for value in values}
        types = {"number"} if types == {"integer", "number"} else types
        if len(types) != 1:
            seen = " and ".join(sorted(filter(None, types))) or "no value"
            return {Comment(f"TODO: give it a logicalType. The samples have {seen}."): None}
        logical = types.pop()
        if logical == "string":
            logical = next((kind.value for kind in _TIMES if _all(self._time_parser(kind), values)), logical)
        described: Property = {"logicalType": logical}
        if logical == "object" and depth < _DEEPEST:
            described["properties"] = self.properties(values, depth + 1)
        elif logical == "array" and depth < _DEEPEST:
            items = self._type(name, [item for value in values for item in value], depth + 1)
            described["items"] = items if "logicalType" in items else None
        return described

    def _time_parser(self, kind: Kind) -> Callable[[str], int]:
        return partial(read_time, kind) if self._envelope.from_database else times.PARSERS[kind]

    def _encoded(self, name: str, values: list[Any]) -> Property | None:
        for kind in _TIMES:
            if all(_is_jacksons(kind, name, value) for value in values) and _all(
                partial(jackson_time, kind, DEFAULT_LIMITS), values
            ):
                self.settings["times"] = "jackson"
                return {"logicalType": kind.value}
        if all(map(_is_base64_decimal, values)) and any(value.endswith("=") for value in values):
            self.settings["decimals"] = "base64"
            return {"logicalType": "number", _SCALE: None, "physicalType": "NUMERIC(38,0)"}
        if self._envelope.from_database:
            finite = [value for value in values if not (isinstance(value, str) and value in NOT_FINITE)]
            structs = all(isinstance(value, dict) and value.keys() == {"scale", "value"} for value in finite)
            numbers = len(finite) < len(values) and all(type(value) in (int, Decimal) for value in finite)
            if finite and (numbers or (structs and _all(read_variable_scale, finite))):
                return {"logicalType": "number"}
        return None


def _is_jacksons(kind: Kind, name: str, value: Any) -> bool:
    """Tells whether a value that can be read as one of Jackson's times is likely to be one."""
    if isinstance(value, Decimal) and kind is Kind.TIMESTAMP:
        return 10**8 < value < 10**10 and (value.as_tuple().exponent == -9 or bool(MOMENT.search(name)))
    if not (isinstance(value, list) and value):
        return False
    return "time" in name.lower() if kind is Kind.TIME else type(value[0]) is int and value[0] in _YEARS


def _is_base64_decimal(value: Any) -> bool:
    """Tells whether a value looks like a decimal in base64.

    Connect writes a number in as few bytes as it takes, which other short binary values seldom are.
    """
    if not isinstance(value, str) or not 0 < len(value) < 2 * _MOST_DECIMAL_BYTES:
        return False
    try:
        units = b64decode(value, validate=True)
    except ValueError:
        return False
    return len(units) <= _MOST_DECIMAL_BYTES and twos_complement(int.from_bytes(units, signed=True)) == units


def _all(read: Callable[[Any], object], values: Sequence[Any]) -> bool:
    try:
        for value in values:
            read(value)
    except (MismatchError, TypeError, ValueError):
        return False
    return True
