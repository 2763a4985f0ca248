"""Finds what Avro's specification forbids, though the encoding is clear: Java and the
registries refuse it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from gateway.breaking.avro.loading import Schema
from gateway.breaking.avro.resolution import fits
from gateway.breaking.rules import Breach, Category, rule
from gateway.findings import Party
from gateway.formats.avro.model import PRIMITIVES, Field, Type, Written
from gateway.formats.documents import shown
from gateway.formats.source import Format
from gateway.violations import Severity

_NAME = re.compile(r"[^\W\d]\w*")
"""Java takes letters of any alphabet, where the specification takes only ASCII."""
_NAME_FIX = "use letters, digits and _, and do not start with a digit"
_ORDERS = ("ascending", "descending", "ignore")


@dataclass(frozen=True, slots=True)
class SchemaRevision:
    formats: ClassVar[tuple[Format, ...]] = (Format.AVRO,)
    old: Schema | None
    new: Schema
    element: str


@rule(
    SchemaRevision,
    [Category.STREAM],
    "A change adds nothing that Avro forbids: repeated union branches, nested unions, a name that is "
    "malformed or defined twice, or a default that is not of its type.",
    breaks=(Party.NEW_READERS,),
)
def avro_schema_legal(file: SchemaRevision) -> Iterator[Breach]:
    known = {each.message for each in _faults(file.old)} if file.old else set()
    return (each for each in _faults(file.new) if each.message not in known)


def _faults(schema: Schema) -> Iterator[Breach]:
    """Walks the types that the file itself writes. A message names no line, so it survives a move."""
    pending, seen, names = [(each, "the schema") for each in schema.roots], set(), set()
    for held, element in pending:
        if held in seen or held.document is not schema.document:
            continue
        seen.add(held)
        if held.name:
            yield from _of_named(held, repeated=held.name in names)
            names.add(held.name)
        elif held.kind == "union":
            yield from _of_union(held, element)
        pending += [(each, element) for each in held.parts]
        for field in held.fields.values():
            yield from _of_field(field, f"{held.name}.{field.name}")
            pending.append((field.type, f"{held.name}.{field.name}"))


def _of_union(union: Type, element: str) -> Iterator[Breach]:
    kinds = set()
    for index, branch in enumerate(union.parts):
        kind = branch.name or branch.kind
        if branch.kind == "union":
            message = f"the union of {element} holds another union"
            yield _breach(union, index, element, message, "list all the branches in one union")
        elif kind in kinds:
            fix = "keep one of them, or wrap each in a record; a logical type does not tell branches apart"
            yield _breach(union, index, element, f"the union of {element} has {kind} twice", fix)
        kinds.add(kind)


def _of_named(held: Type, *, repeated: bool) -> Iterator[Breach]:
    name = held.name
    *namespace, short = name.split(".")
    if repeated:
        yield _breach(held, "name", name, f"{name} is defined twice", "refer to the first by its name")
    if not _NAME.fullmatch(short):
        yield _breach(held, "name", name, f"{shown(short)} is not a valid name for a type", _NAME_FIX)
    elif name in PRIMITIVES:
        yield _breach(held, "name", name, f"{name} is the name of a primitive type", "choose another name")
    if "namespace" in held.attributes and not all(map(_NAME.fullmatch, namespace)):
        # Java took any namespace until 1.12.
        space = ".".join(namespace)
        message = f"{shown(space)} is not a valid namespace"
        yield _breach(held, "namespace", space, message, _NAME_FIX, Severity.WARNING)
    if held.kind != "enum":
        return
    for symbol in held.attributes["symbols"]:
        if not _NAME.fullmatch(symbol):
            yield _breach(
                held, "symbols", name, f"{shown(symbol)} is not a valid symbol of {name}", _NAME_FIX
            )
    if (default := held.attributes.get("default")) is not None and not fits(default, held):
        message = f"the default {shown(default)} is not a symbol of {name}"
        yield _breach(held, "default", name, message, "make one of its symbols the default")


def _of_field(field: Field, element: str) -> Iterator[Breach]:
    if not _NAME.fullmatch(field.name):
        yield _breach(field, "name", element, f"{shown(element)} is not a valid name for a field", _NAME_FIX)
    if str(order := field.attributes.get("order", "ignore")).lower() not in _ORDERS:
        yield _breach(
            field, "order", element, f"{element} has the order {shown(order)}", f"use {', '.join(_ORDERS)}"
        )
    if "default" in field.attributes and not fits(default := field.attributes["default"], field.type):
        fix = (
            "write null without quotes"
            if default == "null"
            else f"give it a default of the type {field.type}"
        )
        yield _breach(
            field, "default", element, f"the default {shown(default)} of {element} is not of its type", fix
        )


def _breach(
    at: Written, step: str | int, element: str, message: str, fix: str, severity: Severity | None = None
) -> Breach:
    written = shown(at.attributes.get(step)) if isinstance(step, str) else str(at)
    return Breach(at.span(step), message, "absent", written, fix, severity=severity, element=element)
