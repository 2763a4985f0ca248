"""Turns Avro's standard JSON encoding into the plain JSON that other records in files are written in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from gateway.formats.avro.model import Type
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.limits import Limits

_RECORDS_LOOKED_AT = 100
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+").fullmatch
_WRAPPER = re.compile(rb'\{\s*"([\w.-]+)"\s*:')
_JSON_TYPES = {"boolean": (bool,), "int": (int,), "long": (int,), "array": (list,), "map": (dict,)}
_JSON_TYPES |= {"record": (dict,), **dict.fromkeys(("string", "bytes", "fixed", "enum"), (str,))}

Documents = Iterator[tuple[int, bytes]]


def as_plain_json(documents: Documents, root: Type, limits: Limits, *, certain: bool) -> Documents:
    """Rewrites documents in Avro's JSON encoding as plain JSON.

    Unless it is `certain` that they are so encoded, a wrapped union or a decimal in bytes must show it.
    """
    reader, first = _Reader(root, limits, certain), list(islice(documents, _RECORDS_LOOKED_AT))
    for _, document in first:
        reader.rewritten(document)
    for line, document in chain(first, documents):
        if not reader.is_standard and not reader.labels.isdisjoint(_WRAPPER.findall(document)):
            reader.rewritten(document)
        yield line, reader.rewritten(document) if reader.is_standard else document


class _Reader:
    def __init__(self, root: Type, limits: Limits, certain: bool) -> None:
        self._root, self._limits, self._certain = root, limits, certain
        self.is_standard = certain
        held = [root, *(field.type for record in root.records() for field in record.fields.values())]
        for each in held:
            held += each.parts
        self._branches = {each: _by_label(each) for each in held if each.kind == "union"}
        self.labels = {label.encode() for branches in self._branches.values() for label in branches}

    def rewritten(self, document: bytes) -> bytes:
        """Rewrites one document. What does not fit is left as it is, for the validator to report."""
        with suppress(MalformedError, LimitError, RecursionError):
            return to_json(self._plain(parse_json(document, limits=self._limits), self._root)).encode()
        return document

    def _plain(self, value: Any, held: Type) -> Any:
        if held.kind == "union":
            return self._branch(value, held)
        if held.kind == "record" and isinstance(value, dict):
            fields = held.fields
            return {
                k: self._plain(each, fields[k].type) if k in fields else each for k, each in value.items()
            }
        if held.kind == "map" and isinstance(value, dict):
            return {key: self._plain(each, held.parts[0]) for key, each in value.items()}
        if held.kind == "array" and isinstance(value, list):
            return [self._plain(each, held.parts[0]) for each in value]
        if held.kind in ("bytes", "fixed") and isinstance(value, str):
            with suppress(UnicodeError):
                return self._bytes(value, held)
        return value

    def _branch(self, value: Any, union: Type) -> Any:
        if not isinstance(value, dict) or len(value) != 1:
            return value
        [(label, inner)] = value.items()
        branch = self._branches[union].get(label)
        if branch is None or inner is None or not _may_be(inner, branch):
            return value
        # A bare map, or a bare record with one field, can look like a wrapper.
        if not self.is_standard and any(_takes_bare(each, label, inner) for each in union.parts):
            return value
        self.is_standard = True
        return self._plain(inner, branch)

    def _bytes(self, text: str, held: Type) -> Any:
        data, scale = text.encode("latin-1"), held.attributes.get("scale", 0)
        if held.attributes.get("logicalType") != "decimal" or type(scale) is not int:
            return data
        # Some tools wrap unions, and write decimals as people do.
        if not data or len(data) > self._limits.decimal_digits or (_FRACTION(text) and not self._certain):
            return text
        self.is_standard = self.is_standard or not (text.isascii() and text.isprintable())
        return Decimal(f"{int.from_bytes(data, signed=True)}e{-scale}")


def _by_label(union: Type) -> dict[str, Type]:
    """Indexes a union's branches by their labels.

    Java labels a branch with its full name. Some libraries use its short one, or add its logical type.
    """
    labels = {f"{each.kind}.{each.attributes.get('logicalType')}": each for each in union.parts}
    labels |= {each.name.rpartition(".")[2]: each for each in union.parts if each.name}
    return labels | {each.name or each.kind: each for each in union.parts}


def _may_be(value: Any, held: Type) -> bool:
    return "logicalType" in held.attributes or type(value) in _JSON_TYPES.get(
        held.kind, (int, Decimal, float, str)
    )


def _takes_bare(held: Type, key: str, value: Any) -> bool:
    if held.kind == "map":
        return any(_may_be(value, each) for each in held.parts[0].branches if each.kind != "null")
    return key in held.fields
