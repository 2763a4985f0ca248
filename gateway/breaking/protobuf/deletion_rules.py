"""Implements buf's rules on what may be deleted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gateway.breaking.protobuf.model import Element, Enum, Field, Message, Schema, Service
from gateway.breaking.protobuf.pairs import (
    CODE,
    SOURCE,
    SOURCE_AND_CSR,
    UP_TO_WIRE,
    EnumPair,
    FileInSchema,
    MessagePair,
    ServicePair,
)
from gateway.breaking.rules import Breach, Category, Rule, rule
from gateway.errors import Span
from gateway.findings import Party

_FILE_AND_CSR = (Category.FILE, Category.CSR)
_JSON = (Category.CSR, Category.WIRE_JSON)
_WIRE = (*_JSON, Category.WIRE)
_DEPRECATE = "put it back, and mark it deprecated"
_OLD_DATA = (Party.OLD_READERS, Party.STORED_DATA)
_NOUNS: dict[type[Element[Any]], str] = {
    Message: "message",
    Enum: "enum",
    Field: "extension",
    Service: "service",
}


@rule(FileInSchema, _FILE_AND_CSR, "No file is deleted.", breaks=CODE, fix="put the file back")
def file_no_delete(pair: FileInSchema) -> Iterator[Breach]:
    if pair.new is None:
        yield Breach(None, f"file {pair.old.name} was deleted", pair.old.name, "deleted")


@rule(FileInSchema, [Category.PACKAGE], "No package is deleted.", breaks=CODE, fix="put the package back")
def package_no_delete(pair: FileInSchema) -> Iterator[Breach]:
    package = pair.old.proto.package
    if not _has_package(pair.new_schema, package):
        yield Breach(None, f'package "{package}" was deleted', package, "deleted", element=package)


def _has_package(schema: Schema, package: str) -> bool:
    return any(file.proto.package == package for file in schema.files.values())


def _index(schema: Schema, kind: type[Element[Any]]) -> Mapping[str, Element[Any]]:
    indexes: dict[type[Element[Any]], Mapping[str, Element[Any]]]
    indexes = {
        Message: schema.messages,
        Enum: schema.enums,
        Field: schema.extensions,
        Service: schema.services,
    }
    return indexes[kind]


def _stays_in_file(kind: type[Element[Any]], categories: Iterable[Category]) -> Rule:
    def check(pair: FileInSchema) -> Iterator[Breach]:
        if (file := pair.new) is None:
            return

        def find(old: Element[Any]) -> Element[Any] | None:
            new = _index(pair.new_schema, type(old)).get(
                f"{file.proto.package}.{old.nested_name}".lstrip(".")
            )
            return new if new and new.file is file else None

        for old in pair.old_elements:
            if isinstance(old, kind) and not find(old):
                holder = next(filter(None, map(find, _ancestors(old))), None)
                yield _deleted(old, f"file {file.name}", holder.span() if holder else file.span())

    purpose = f"No {_NOUNS[kind]} is deleted from its file."
    name = f"{_NOUNS[kind].upper()}_NO_DELETE"
    return rule(FileInSchema, categories, purpose, breaks=CODE, fix=_DEPRECATE, id=name)(check)


def _stays_in_package(kind: type[Element[Any]]) -> Rule:
    def check(pair: FileInSchema) -> Iterator[Breach]:
        schema, package = pair.new_schema, pair.old.proto.package
        for old in pair.old_elements:
            if (
                isinstance(old, kind)
                and old.full_name not in _index(schema, kind)
                and _has_package(schema, package)
            ):
                holders = (schema.messages.get(each.full_name) for each in _ancestors(old))
                # As in buf, only a message's finding follows its holder into another file.
                holder = next((h for h in holders if h and (kind is Message or h.file is pair.new)), None)
                at = (holder or pair.new).span() if pair.new else None
                yield _deleted(old, f'package "{package}"', at)

    purpose = f"No {_NOUNS[kind]} is deleted from its package."
    name = f"PACKAGE_{_NOUNS[kind].upper()}_NO_DELETE"
    return rule(FileInSchema, [Category.PACKAGE], purpose, breaks=CODE, fix=_DEPRECATE, id=name)(check)


def _ancestors(element: Element[Any]) -> Iterator[Message]:
    while element.parent:
        yield (element := element.parent)


def _deleted(old: Element[Any], holder: str, at: Span | None) -> Breach:
    title = f"{_NOUNS[type(old)]} {old.nested_name}"
    return Breach(at, f"{title} was deleted from {holder}", title, "deleted", element=old.full_name)


TYPE_RULES = [
    _stays_in_file(Message, _FILE_AND_CSR),
    _stays_in_file(Enum, _FILE_AND_CSR),
    _stays_in_file(Field, [Category.FILE]),
    _stays_in_file(Service, [Category.FILE]),
    *map(_stays_in_package, _NOUNS),
]


def _lost_fields(pair: MessagePair) -> list[Field]:
    return [field for number, field in pair.old.fields.items() if number not in pair.new.fields]


def _lost_field(pair: MessagePair, old: Field, unreserved: str = "") -> Breach:
    message = f'field {old.proto.number} ("{old.name}") was deleted from {pair.title}'
    fix = _reserve(pair.new, old.proto.number, [old.name]) if unreserved else None
    return Breach(
        pair.new.span(), message + unreserved, old.declaration, "deleted", fix, element=old.full_name
    )


def _lost_values(pair: EnumPair) -> list[int]:
    return [number for number in pair.old.names if number not in pair.new.names]


def _lost_value(pair: EnumPair, number: int, unreserved: str = "") -> Breach:
    names = pair.old.names[number]
    message = f'value {number} ("{names[0]}") was deleted from {pair.title}'
    fix = _reserve(pair.new, number, names) if unreserved else None
    old, element = f"{names[0]} = {number}", f"{pair.element}.{names[0]}"
    return Breach(pair.new.span(), message + unreserved, old, "deleted", fix, element=element)


def _is_reserved(holder: Message | Enum, number: int) -> bool:
    return any(number in each for each in holder.reserved_ranges)


def _reserve(holder: Message | Enum, number: int, names: list[str]) -> str:
    lines = [] if _is_reserved(holder, number) else [f"reserved {number};"]
    lines += [_reserved_name(holder, name) for name in names if name not in holder.proto.reserved_name]
    return "\n".join([f"add to {holder.name}:", *lines])


def _reserved_name(holder: Message | Enum, name: str) -> str:
    return f"reserved {name};" if holder.file.syntax == "editions" else f'reserved "{name}";'


@rule(MessagePair, SOURCE_AND_CSR, "No field is deleted.", breaks=(*CODE, Party.OLD_READERS), fix=_DEPRECATE)
def field_no_delete(pair: MessagePair) -> Iterator[Breach]:
    return (_lost_field(pair, old) for old in _lost_fields(pair))


@rule(MessagePair, _WIRE, "A deleted field's number is reserved.", breaks=_OLD_DATA)
def field_no_delete_unless_number_reserved(pair: MessagePair) -> Iterator[Breach]:
    for old in _lost_fields(pair):
        if not _is_reserved(pair.new, old.proto.number):
            yield _lost_field(pair, old, " without reserving its number")


@rule(MessagePair, _JSON, "A deleted field's name is reserved.", breaks=_OLD_DATA)
def field_no_delete_unless_name_reserved(pair: MessagePair) -> Iterator[Breach]:
    for old in _lost_fields(pair):
        if old.name not in pair.new.proto.reserved_name:
            yield _lost_field(pair, old, " without reserving its name")


@rule(
    EnumPair, SOURCE_AND_CSR, "No enum value is deleted.", breaks=(*CODE, Party.STORED_DATA), fix=_DEPRECATE
)
def enum_value_no_delete(pair: EnumPair) -> Iterator[Breach]:
    return (_lost_value(pair, number) for number in _lost_values(pair))


@rule(EnumPair, _WIRE, "A deleted enum value's number is reserved.", breaks=_OLD_DATA)
def enum_value_no_delete_unless_number_reserved(pair: EnumPair) -> Iterator[Breach]:
    for number in _lost_values(pair):
        if not _is_reserved(pair.new, number):
            yield _lost_value(pair, number, " without reserving its number")


@rule(EnumPair, _JSON, "A deleted enum value's name is reserved.", breaks=_OLD_DATA)
def enum_value_no_delete_unless_name_reserved(pair: EnumPair) -> Iterator[Breach]:
    for number in _lost_values(pair):
        if not set(pair.old.names[number]) <= set(pair.new.proto.reserved_name):
            yield _lost_value(pair, number, " without reserving its name")


@rule(MessagePair, UP_TO_WIRE, "A message's reserved numbers and names stay reserved.", breaks=_OLD_DATA)
def reserved_message_no_delete(pair: MessagePair) -> Iterator[Breach]:
    return _released(pair)


@rule(EnumPair, UP_TO_WIRE, "An enum's reserved numbers and names stay reserved.", breaks=_OLD_DATA)
def reserved_enum_no_delete(pair: EnumPair) -> Iterator[Breach]:
    return _released(pair)


def _released(pair: MessagePair | EnumPair) -> Iterator[Breach]:
    lines = [f"reserved {each};" for each in _uncovered(pair.old.reserved_ranges, pair.new.reserved_ranges)]
    kept = set(pair.new.proto.reserved_name)
    lines += [_reserved_name(pair.new, name) for name in pair.old.proto.reserved_name if name not in kept]
    return (_lost_line(pair, line) for line in lines)


@rule(MessagePair, SOURCE_AND_CSR, "No extension range is deleted.", breaks=CODE)
def extension_message_no_delete(pair: MessagePair) -> Iterator[Breach]:
    old, new = (
        [range(each.start, each.end) for each in side.proto.extension_range] for side in (pair.old, pair.new)
    )
    return (_lost_line(pair, f"extensions {each};") for each in _uncovered(old, new))


def _lost_line(pair: MessagePair | EnumPair, line: str) -> Breach:
    message = f"{pair.title} no longer has all of {line.removesuffix(';')}"
    return Breach(pair.new.span(), message, line, "deleted", f"put back in {pair.new.name}:\n{line}")


def _uncovered(old: list[range], new: list[range]) -> Iterator[str]:
    """Yields the old ranges with a number that is in no new range."""
    for wanted in old:
        reached = wanted.start
        for each in sorted(new, key=lambda each: each.start):
            if reached in each:
                reached = each.stop
        if reached < wanted.stop:
            yield str(wanted.start) if len(wanted) == 1 else f"{wanted.start} to {wanted[-1]}"


@rule(MessagePair, SOURCE_AND_CSR, "No oneof is deleted.", breaks=CODE, fix="put the oneof back")
def oneof_no_delete(pair: MessagePair) -> Iterator[Breach]:
    kept = {each.name for each in pair.new.proto.oneof_decl}
    for name in dict.fromkeys(field.oneof for field in pair.old.fields.values()):
        if name and name not in kept:
            yield Breach(
                pair.new.span(), f'oneof "{name}" was deleted from {pair.title}', f"oneof {name}", "deleted"
            )


@rule(ServicePair, SOURCE, "No RPC is deleted.", breaks=CODE, fix=_DEPRECATE)
def rpc_no_delete(pair: ServicePair) -> Iterator[Breach]:
    for name in pair.old.methods:
        if name not in pair.new.methods:
            message, element = f'RPC "{name}" was deleted from {pair.title}', f"{pair.element}.{name}"
            yield Breach(pair.new.span(), message, f"rpc {name}", "deleted", element=element)
