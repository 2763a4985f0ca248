"""Matches each old element with its new self: files by name, types by full name, fields by number."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from gateway.breaking.protobuf.model import Element, Enum, Field, File, Message, Method, Schema, Service
from gateway.breaking.rules import Breach, Category, Pair
from gateway.errors import Span
from gateway.findings import Party
from gateway.formats.source import Format

T = TypeVar("T")
K = TypeVar("K")
E = TypeVar("E", bound=Element[Any])

# buf's categories nest: a looser one's rule is in the stricter ones too, unless another replaces it.
SOURCE = (Category.FILE, Category.PACKAGE)
SOURCE_AND_CSR = (*SOURCE, Category.CSR)
UP_TO_JSON = (*SOURCE_AND_CSR, Category.WIRE_JSON)
UP_TO_WIRE = (*UP_TO_JSON, Category.WIRE)
CODE = (Party.GENERATED_CODE,)


@dataclass(frozen=True)
class _Both(Generic[T]):
    formats: ClassVar[tuple[Format, ...]] = (Format.PROTOBUF,)
    old: T
    new: T


class FilePair(_Both[File]):
    @property
    def element(self) -> str:
        return self.new.name


class ElementPair(_Both[E]):
    @property
    def element(self) -> str:
        return self.new.full_name

    def differ(self, what: str, old: object, new: object, *parts: tuple[int, ...]) -> Iterator[Breach]:
        """Yields a breach at the first written one of the new element's `parts`, if the two values differ."""
        if old != new:
            yield self.changed(what, old, new, self.new.span(*parts))

    def changed(self, what: str, old: object, new: object, at: Span) -> Breach:
        return Breach(at, f"{self.title} changed its {what} from {old} to {new}", str(old), str(new))

    @property
    def title(self) -> str:
        return f"{type(self.new).__name__.lower()} {self.new.full_name}"


class MessagePair(ElementPair[Message]):
    pass


class EnumPair(ElementPair[Enum]):
    pass


class ServicePair(ElementPair[Service]):
    pass


class MethodPair(ElementPair[Method]):
    pass


class FieldPair(ElementPair[Field]):
    @property
    def element(self) -> str:
        return self.old.full_name

    @property
    def title(self) -> str:
        return f"field {self.new.proto.number} ({self.new.full_name})"


@dataclass(frozen=True)
class FileInSchema:
    """An old file and the whole new schema, in which the file or its contents may have moved or gone."""

    formats: ClassVar[tuple[Format, ...]] = (Format.PROTOBUF,)
    old: File
    old_elements: list[Element[Any]]
    """Its messages, enums, extensions and services."""
    old_schema: Schema
    new_schema: Schema

    @property
    def element(self) -> str:
        return self.old.name

    @property
    def new(self) -> File | None:
        return self.new_schema.files.get(self.old.name)


def match(old: Schema, new: Schema) -> Iterator[tuple[Pair, File, File | None]]:
    """Yields every pair, with the old and the new file that it is in."""
    contents: dict[str, list[Element[Any]]] = {name: [] for name in old.files}
    for index in (old.messages, old.enums, old.extensions, old.services):
        for element in index.values():
            contents[element.file.name].append(element)
    for name, file in old.files.items():
        if file.listed or name in new.files:
            yield FileInSchema(file, contents[name], old, new), file, new.files.get(name)
        if name in new.files:
            yield FilePair(file, new.files[name]), file, new.files[name]
    for pair in _elements(old, new):
        yield pair, pair.old.file, pair.new.file


def _elements(old: Schema, new: Schema) -> Iterator[ElementPair[Any]]:
    for messages in _common(old.messages, new.messages):
        yield MessagePair(*messages)
        yield from (FieldPair(*fields) for fields in _common(messages[0].fields, messages[1].fields))
    yield from (FieldPair(*fields) for fields in _common(_by_extendee(old), _by_extendee(new)))
    yield from (EnumPair(*enums) for enums in _common(old.enums, new.enums))
    for services in _common(old.services, new.services):
        yield ServicePair(*services)
        yield from (MethodPair(*methods) for methods in _common(services[0].methods, services[1].methods))


def _by_extendee(schema: Schema) -> dict[tuple[str, int], Field]:
    return {(each.proto.extendee, each.proto.number): each for each in schema.extensions.values()}


def _common(old: Mapping[K, T], new: Mapping[K, T]) -> Iterator[tuple[T, T]]:
    return ((value, new[key]) for key, value in old.items() if key in new)
