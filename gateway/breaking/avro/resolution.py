"""The specification's schema resolution: can one schema read what was written with another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from gateway.breaking.comparison import Direction
from gateway.breaking.rules import Breach, Category, rule
from gateway.errors import Span
from gateway.formats.avro.model import Field, Type, Written
from gateway.formats.documents import shown
from gateway.formats.source import Format

_RESOLUTION = [Category.RESOLUTION]
_PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}
_DEFAULT_TYPES: dict[str, Any] = {
    "null": type(None),
    "boolean": bool,
    "int": int,
    "long": int,
    "float": int | float,
    "double": int | float,
    "array": list,
    "map": dict,
    "record": dict,
}
_BITS = {"int": 31, "long": 63}
NEW_FIELD = "keep this field as it was, and add another with a default"


@dataclass(frozen=True, slots=True)
class Reading:
    """A reader's type, and the writer's type that it meets."""

    formats: ClassVar[tuple[Format, ...]] = (Format.AVRO,)
    reader: Type
    writer: Type
    direction: Direction
    element: str
    site: Written
    """The field that holds the type in the new schema, or the new schema's root."""

    @property
    def is_backward(self) -> bool:
        return self.direction is Direction.BACKWARD

    @property
    def old(self) -> Type:
        return self.writer if self.is_backward else self.reader

    @property
    def new(self) -> Type:
        return self.reader if self.is_backward else self.writer

    def both(self, kind: str) -> bool:
        return self.reader.kind == self.writer.kind == kind

    def breach(self, at: Span, message: str, old: object, new: object, **more: Any) -> Breach:
        return Breach(at, message, str(old), str(new), breaks=self.direction.breaks, **more)

    def type_change(self, consequence: str = "") -> Breach:
        message = f"{self.element} changed its type from {self.old} to {self.new}{consequence}"
        return self.breach(self.site.span("type"), message, self.old, self.new)


def readings(pairs: Iterable[tuple[Type, Type]], direction: Direction) -> Iterator[Reading]:
    """Yields all that meet under pairs of an old and a new type."""
    pending = []
    for old, new in pairs:
        reader, writer = (new, old) if direction is Direction.BACKWARD else (old, new)
        pending.append(Reading(reader, writer, direction, new.name or "the schema", new))
    seen = set()
    while pending:
        yield (reading := pending.pop())
        if (reading.reader, reading.writer) not in seen:
            seen.add((reading.reader, reading.writer))
            pending += _inside(reading)


def _inside(reading: Reading) -> Iterator[Reading]:
    reader, writer = reading.reader, reading.writer
    if "union" in (reader.kind, writer.kind):
        for written in writer.branches:
            if branch := branch_for(reader, written):
                yield replace(reading, reader=branch, writer=written)
    elif reading.both("array") or reading.both("map"):
        yield replace(reading, reader=reader.parts[0], writer=writer.parts[0])
    elif reading.both("record"):
        for field in reader.fields.values():
            if (source := field.source_in(writer)) and not _is_plainly_same(field, source):
                site = field if reading.is_backward else source
                element = f"{reading.old.name}.{(source if reading.is_backward else field).name}"
                yield Reading(field.type, source.type, reading.direction, element, site)


def _is_plainly_same(one: Field, other: Field) -> bool:
    """Tells whether two types are evidently the same.

    That is true of most fields, which then cost nothing. A name may stand for a type that changed elsewhere.
    """
    return one.attributes["type"] == other.attributes["type"] and not one.type.has_names


def branch_for(reader: Type, written: Type) -> Type | None:
    """Returns the reader's branch that takes a value of this type: the same type, else the first it promotes
    to.
    """
    alike = [each for each in reader.branches if each.kind == written.kind]
    candidates = (
        *(each for each in alike if each.name == written.name),
        *(each for each in alike if each.answers_to(written)),
        *(each for each in reader.branches if each.kind in _PROMOTIONS.get(written.kind, ())),
    )
    return next(iter(candidates), None)


@rule(Reading, _RESOLUTION, "The writer's type is the reader's, or is promoted to it.", fix=NEW_FIELD)
def avro_type_compatible(pair: Reading) -> Iterator[Breach]:
    reader, writer = pair.reader.kind, pair.writer.kind
    if "union" not in (reader, writer) and reader not in (writer, *_PROMOTIONS.get(writer, ())):
        yield pair.type_change()


@rule(Reading, _RESOLUTION, "The reader has a branch for each type that the writer can write.", fix=NEW_FIELD)
def avro_union_branch_readable(pair: Reading) -> Iterator[Breach]:
    if "union" in (pair.reader.kind, pair.writer.kind):
        lost = [str(each) for each in pair.writer.branches if not branch_for(pair.reader, each)]
        if lost:
            yield pair.type_change(
                f", and {'new' if pair.is_backward else 'old'} readers cannot read {', '.join(lost)}"
            )


@rule(
    Reading,
    _RESOLUTION,
    "A record, enum or fixed keeps its name, or the reader has the writer's as an alias.",
    fix="keep the old name; an alias lets only new readers read old data",
)
def avro_same_name(pair: Reading) -> Iterator[Breach]:
    if pair.reader.name and pair.both(pair.reader.kind) and not pair.reader.answers_to(pair.writer):
        message = f"{pair.old.kind} {pair.old.name} is now named {pair.new.name}"
        yield pair.breach(pair.new.span("name"), message, pair.old.name, pair.new.name, element=pair.old.name)


@rule(Reading, _RESOLUTION, "A fixed keeps its size.", fix=NEW_FIELD)
def avro_fixed_same_size(pair: Reading) -> Iterator[Breach]:
    if pair.both("fixed") and (old := pair.old.attributes["size"]) != (new := pair.new.attributes["size"]):
        message = f"fixed {pair.new.name} changed its size from {old} to {new}"
        yield pair.breach(pair.new.span("size"), message, old, new, element=pair.old.name)


@rule(Reading, _RESOLUTION, "The reader's enum has each of the writer's symbols, or a default.")
def avro_enum_symbol_readable(pair: Reading) -> Iterator[Breach]:
    known = pair.reader.attributes.get("symbols", ())
    if not pair.both("enum") or pair.reader.attributes.get("default") in known:
        return
    if unknown := ", ".join(shown(each) for each in pair.writer.attributes["symbols"] if each not in known):
        verb, fix = (
            ("lost", 'keep the symbol, or give the enum a "default"')
            if pair.is_backward
            else (
                "gained",
                'first release the enum with a "default", and add the symbol once all readers have it',
            )
        )
        old, new = (shown(side.attributes["symbols"]) for side in (pair.old, pair.new))
        message = f"enum {pair.new.name} {verb} {unknown}, and its reader has no default"
        yield pair.breach(pair.new.span("symbols"), message, old, new, fix=fix, element=pair.old.name)


@rule(Reading, _RESOLUTION, "A field that the writer lacks has a default in the reader.")
def avro_field_has_default(pair: Reading) -> Iterator[Breach]:
    for field in pair.reader.fields.values() if pair.both("record") else ():
        if field.source_in(pair.writer) or _has_default(field):
            continue
        element = f"{pair.old.name}.{field.name}"
        lack = "a default that is not of its type" if "default" in field.attributes else "no default"
        if pair.is_backward:
            fix = 'give it a "default" of its type or, if it was renamed, the old name in "aliases"'
            message = f"field {element} is not in old data, and has {lack}"
            yield pair.breach(field.span("name"), message, "absent", field, fix=fix, element=element)
        else:
            fix = 'keep the field; to retire it, first release it with a "default"'
            message = f"field {element} was deleted or renamed, and old readers have {lack} for it"
            yield pair.breach(pair.new.span("name"), message, field, "deleted", fix=fix, element=element)


def _has_default(field: Field) -> bool:
    return "default" in field.attributes and fits(field.attributes["default"], field.type)


def fits(value: Any, held: Type) -> bool:
    """Tells whether a default is of a type. Since Avro 1.12, it may be of any branch of a union."""
    if held.kind == "union":
        return any(fits(value, each) for each in held.parts)
    if held.kind in ("float", "double") and value in ("NaN", "Infinity", "-Infinity"):
        return True  # JSON has no such numbers, and Java reads these words.
    if not isinstance(value, _DEFAULT_TYPES.get(held.kind, str)):
        return False
    if held.kind in _BITS and not -(2 ** _BITS[held.kind]) <= value < 2 ** _BITS[held.kind]:
        return False
    if held.kind == "enum":
        return value in held.attributes["symbols"]
    if held.kind == "record":
        return all(
            fits(value[name], each.type) if name in value else _has_default(each)
            for name, each in held.fields.items()
        )
    if held.parts:
        return all(fits(each, held.parts[0]) for each in (value.values() if held.kind == "map" else value))
    return isinstance(value, bool) == (held.kind == "boolean")
