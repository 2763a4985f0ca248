"""The parser of Avro schemas. It refuses only what leaves the encoding undecided."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gateway.errors import Place, SchemaError
from gateway.formats.avro.model import PRIMITIVES, Field, Type, Written, qualified
from gateway.formats.documents import Document, Pointer, shown
from gateway.wording import did_you_mean, quoted

FindDocument = Callable[[Sequence[str]], Document | None]
"""Gives another document that defines one of some full names, if there is one."""

_NAMED = ("record", "error", "enum", "fixed")
_TYPE = (str, list, dict)


class Definition(NamedTuple):
    """A record, enum or fixed in a document, before it is parsed."""

    name: str
    pointer: Pointer
    data: dict[str, Any]


class Parser:
    """Parses one schema, and the types that it takes from other documents."""

    def __init__(self, find: FindDocument, advice: str = "") -> None:
        """Prepares to parse. `advice` ends the message about a name that nothing defines."""
        self.named: dict[str, Type] = {}
        self._find = find
        self._advice = advice
        self._parsed: dict[tuple[Document, Pointer], Type] = {}
        self._indexes: dict[Document, dict[str, Definition]] = {}

    def parse(self, document: Document) -> Type:
        """Parses a schema. Raises SchemaError, with the place of the fault."""
        try:
            return self._type(document, (), document.data, "")
        except RecursionError:
            raise SchemaError("the schema is nested too deeply", Place(document.path)) from None

    def _type(self, document: Document, pointer: Pointer, data: Any, namespace: str) -> Type:
        if isinstance(data, list):
            parts = [self._type(document, (*pointer, i), each, namespace) for i, each in enumerate(data)]
            return Type(document, pointer, {}, "union", parts=parts)
        if not isinstance(data, str | dict):
            raise document.error(f"expected an Avro type, and found {shown(data)}", pointer)
        written = Written(document, pointer, {"type": data} if isinstance(data, str) else data)
        kind = written.require("type", _TYPE, "an Avro type")
        if not isinstance(kind, str):
            return self._type(document, (*pointer, "type"), kind, namespace)
        if kind in PRIMITIVES:
            return Type(document, pointer, written.attributes, kind)
        if isinstance(data, dict) and kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            inner = written.require(key, _TYPE, "an Avro type")
            parts = [self._type(document, (*pointer, key), inner, namespace)]
            return Type(document, pointer, data, kind, parts=parts)
        if isinstance(data, dict) and kind in _NAMED:
            written.require("name", str, "text")
            return self._define(document, Definition(_full_name(data, namespace), pointer, data))
        return self._reference(written, kind, namespace)

    def _define(self, document: Document, definition: Definition) -> Type:
        name, pointer, data = definition
        if parsed := self._parsed.get((document, pointer)):
            return parsed
        kind = "record" if data["type"] == "error" else data["type"]
        # It is named before its fields are read, since they may refer to it.
        defined = Type(document, pointer, data, kind, name)
        self.named[name] = self._parsed[document, pointer] = defined
        if kind == "record":
            self._add_fields(defined)
        elif kind == "enum":
            symbols = defined.require("symbols", list, "a list of names")
            if len(set(defined.texts("symbols"))) < len(symbols):
                raise document.error('"symbols" must be a list of distinct names', (*pointer, "symbols"))
        elif type(size := data.get("size")) is not int or size < 0:
            message = f'the "size" of {quoted(name)} must be a whole number, and not negative'
            raise document.error(message, (*pointer, "size"))
        return defined

    def _add_fields(self, record: Type) -> None:
        document, namespace = record.document, record.name.rpartition(".")[0]
        for index, data in enumerate(record.require("fields", list, "a list")):
            pointer = (*record.pointer, "fields", index)
            if not isinstance(data, dict):
                raise document.error(f"expected a field, and found {shown(data)}", pointer)
            written = Written(document, pointer, data)
            name = written.require("name", str, "text")
            if name in record.fields:
                raise document.error(f"{quoted(record.name)} has two fields named {quoted(name)}", pointer)
            inner = written.require("type", _TYPE, "an Avro type")
            held = self._type(document, (*pointer, "type"), inner, namespace)
            record.fields[name] = Field(document, pointer, data, name, held)

    def _reference(self, written: Written, name: str, namespace: str) -> Type:
        wanted = [qualified(name, namespace), name]
        if known := next((self.named[each] for each in wanted if each in self.named), None):
            return known
        # Since Avro 1.12, a name may be used before its definition.
        found = self._defined_in(written.document, wanted) or self._defined_in(self._find(wanted), wanted)
        if found is None:
            hint = did_you_mean(name, [*PRIMITIVES, *self.named]) or self._advice
            raise written.document.error(f"the type {quoted(name)} is not defined{hint}", written.pointer)
        return found

    def _defined_in(self, document: Document | None, wanted: Sequence[str]) -> Type | None:
        if document is None:
            return None
        if document not in self._indexes:
            self._indexes[document] = {each.name: each for each in definitions(document.data)}
        index = self._indexes[document]
        return next((self._define(document, index[name]) for name in wanted if name in index), None)


def definitions(data: Any, namespace: str = "", pointer: Pointer = ()) -> Iterator[Definition]:
    """Yields the named types in a document's data, whatever else is wrong with it."""
    if isinstance(data, list):
        for index, each in enumerate(data):
            yield from definitions(each, namespace, (*pointer, index))
    elif isinstance(data, dict):
        if data.get("type") in _NAMED and isinstance(data.get("name"), str):
            yield Definition(name := _full_name(data, namespace), pointer, data)
            namespace = name.rpartition(".")[0]
        for key in ("type", "fields", "items", "values"):
            yield from definitions(data.get(key), namespace, (*pointer, key))


def defined_names(data: Any) -> set[str]:
    return {definition.name for definition in definitions(data)}


def top_names(data: Any) -> list[str]:
    """Gives the full name of a document's own type, then its aliases. For a list, those of each type."""
    if isinstance(data, list):
        return [name for each in data for name in top_names(each)]
    if not isinstance(data, dict) or not isinstance(data.get("name"), str):
        return []
    name, aliases = _full_name(data, ""), data.get("aliases")
    written = aliases if isinstance(aliases, list) else []
    return [name, *(qualified(str(each), name.rpartition(".")[0]) for each in written)]


def _full_name(data: Mapping[str, Any], enclosing: str) -> str:
    return qualified(data["name"], enclosing if data.get("namespace") is None else data["namespace"])
