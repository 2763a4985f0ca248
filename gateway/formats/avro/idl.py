"""Translates Avro IDL to the JSON form that the parser reads. Each value keeps its place in the IDL."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gateway.errors import Place, SchemaError
from gateway.formats.avro.idl_tokens import Token, number_of, prose_of, text_of, tokens
from gateway.formats.avro.model import PRIMITIVES
from gateway.formats.avro.type_lists import Import, TypeList
from gateway.formats.documents import Pointer, place_at
from gateway.wording import quoted

T = TypeVar("T")

_LOGICAL_TYPES = {
    "date": ("int", "date"),
    "time_ms": ("int", "time-millis"),
    "timestamp_ms": ("long", "timestamp-millis"),
    "local_timestamp_ms": ("long", "local-timestamp-millis"),
    "uuid": ("string", "uuid"),
}
_CONSTANTS = {"null": None, "true": True, "false": False, "NaN": "NaN", "Infinity": "Infinity"}
_DEFINITIONS = ("record", "error", "enum", "fixed")
_UNCLOSED = {"": "the end of the file", "/*": "a comment that is never closed"} | {
    '"': "a string that has an unknown escape or is not closed on its line"
}


class _At(NamedTuple):
    """A JSON value, whose members may be `_At` in turn, and where it was written."""

    offset: int
    value: Any


_Attributes = dict[str, _At]


def read_idl(text: str, path: Path) -> TypeList:
    """Translates a file of IDL.

    Raises SchemaError, with the place of the fault. Imports are listed, and not followed.
    """
    reader = _Reader(text, path)
    offsets: dict[Pointer, int] = {}
    try:
        main = reader.file()
        data = _plain([*reader.types, *filter(None, [main])], (), offsets)
    except RecursionError:
        raise SchemaError("the schema is nested too deeply", Place(path)) from None
    return TypeList(
        path, text, data, False, offsets, tuple(reader.imports), bool(main), sorted(reader.messages) or None
    )


def _plain(value: Any, pointer: Pointer, offsets: dict[Pointer, int]) -> Any:
    if isinstance(value, _At):
        offsets[pointer], value = value
    if isinstance(value, dict):
        return {key: _plain(each, (*pointer, key), offsets) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, (*pointer, index), offsets) for index, each in enumerate(value)]
    return value


class _Reader:
    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, path
        self._tokens = list(tokens(text))
        self._index = 0
        self._namespace: _Attributes = {}
        self.types: list[_At] = []
        self.imports: list[Import] = []
        self.messages: list[list[str]] = []

    def file(self) -> _At | None:
        """Reads the whole file, and gives the type of its `schema` line if it has one."""
        annotations, main = self._annotations(), None
        if self._accept("protocol"):
            self._namespace = self._named(annotations)
            self._expect("{")
            while not self._accept("}"):
                self._declaration(in_protocol=True)
        else:
            self._index = 0
            if self._accept("namespace"):
                self._namespace = {"namespace": self._name()}
                self._expect(";")
            if self._accept("schema"):
                main = self._type(qualify=True)
                self._expect(";")
            while self._next.kind != "end":
                self._declaration(in_protocol=False)
        self._take("end", "the end of the file")
        return main

    def _declaration(self, *, in_protocol: bool) -> None:
        start, first = self._index, self._next
        if self._accept("import"):
            kind = self._expect("idl", "protocol", "schema").text
            file = self._take("text", "a file's name in quotes")
            self.imports.append(Import(kind, text_of(file.text), self._place(file).line))
            self._expect(";")
            return
        attributes = self._annotations() | _doc(first)
        if self._next.text in _DEFINITIONS:
            self.types.append(self._definition(attributes))
        elif in_protocol and self._next.kind == "name" and self._may_be_message():
            self._message()
            self.messages.append([each.text for each in self._tokens[start : self._index]])
        else:
            ending = ', a message or "}"' if in_protocol else " or a protocol"
            raise self._unexpected(f"a record, error, enum, fixed, import{ending}")

    def _may_be_message(self) -> bool:
        """Tells a misspelt keyword, as in `recod Trip {`, from a message's result type."""
        return [each.text for each in self._tokens[self._index + 2 : self._index + 3]] != ["{"]

    def _definition(self, annotations: _Attributes) -> _At:
        keyword = self._expect(*_DEFINITIONS)
        inherited = {key: each for key, each in self._namespace.items() if key == "namespace"}
        written: dict[str, Any] = self._named(inherited | annotations) | {"type": keyword.text}
        if keyword.text == "fixed":
            self._expect("(")
            written["size"] = self._value()
            self._expect(")")
            self._expect(";")
        elif keyword.text == "enum":
            self._expect("{")
            written["symbols"] = _At(keyword.offset, self._list(self._symbol, "}"))
            if self._accept("="):
                written["default"] = self._name()
                self._expect(";")
        else:
            self._expect("{")
            written["fields"] = []
            while not self._accept("}"):
                written["fields"] += self._fields()
        return _At(keyword.offset, written)

    def _named(self, attributes: _Attributes) -> _Attributes:
        """Adds the name that comes next. Its own namespace wins over any other."""
        offset, name = self._name()
        namespace, _, short = name.rpartition(".")
        own = {"namespace": _At(offset, namespace)} if namespace else {}
        return attributes | own | {"name": _At(offset, short)}

    def _symbol(self) -> _At:
        self._annotations()
        return self._name()

    def _fields(self) -> list[_At]:
        """Reads a declaration, which can give several fields one type."""
        first = self._next
        held = self._type()
        fields = [self._field(first, held)]
        while self._expect(";", ",").text == ",":
            fields.append(self._field(first, held))
        return fields

    def _field(self, first: Token, held: _At) -> _At:
        doc = _doc(first) | _doc(self._next)
        written = doc | self._annotations() | {"name": self._name(), "type": held}
        if "order" in written:
            written["order"] = _At(written["order"].offset, str(written["order"].value).lower())
        if self._accept("="):
            written["default"] = self._value()
            if isinstance(held.value, _Optional) and written["default"].value is not None:
                written["type"] = _At(held.offset, held.value[::-1])
        return _At(first.offset, written)

    def _message(self) -> None:
        self._type()
        self._name()
        self._expect("(")
        self._list(lambda: self._field(self._next, self._type()), ")")
        if self._accept("throws"):
            self._list(self._name, ";")
        else:
            self._accept("oneway")
            self._expect(";")

    def _type(self, *, qualify: bool = False) -> _At:
        """Reads one type.

        `qualify` is for a name that stands in no record, from which it could take its namespace.
        """
        annotations = self._annotations()
        word = self._take("name", "a type")
        written: Any
        if word.text == "union":
            self._expect("{")
            return _At(word.offset, self._list(lambda: self._type(qualify=qualify), "}"))
        if word.text in ("array", "map"):
            self._expect("<")
            inner = {"items" if word.text == "array" else "values": self._type(qualify=qualify)}
            self._expect(">")
            return _At(word.offset, annotations | inner | {"type": word.text})
        if word.text == "decimal" and self._accept("("):
            written = {"type": "bytes", "logicalType": "decimal", "precision": self._value()}
            written = annotations | written | {"scale": self._value() if self._accept(",") else 0}
            self._expect(")")
        elif word.text in _LOGICAL_TYPES:
            kind, logical = _LOGICAL_TYPES[word.text]
            written = annotations | {"type": kind, "logicalType": logical}
        elif word.text in PRIMITIVES:
            written = annotations | {"type": word.text} if annotations else word.text
        else:
            written = word.text.replace("`", "")
            if qualify and self._namespace and "." not in written:
                written = f"{self._namespace['namespace'].value}.{written}"
        held = _At(word.offset, written)
        return _At(word.offset, _Optional(["null", held])) if self._accept("?") else held

    def _annotations(self) -> _Attributes:
        found = {}
        while sign := self._accept("@"):
            name = self._name().value
            self._expect("(")
            found[name] = _At(sign.offset, self._value().value)
            self._expect(")")
        return found

    def _value(self) -> _At:
        token = self._next
        if self._accept("["):
            return _At(token.offset, self._list(self._value, "]"))
        if self._accept("{"):
            return _At(token.offset, dict(self._list(self._member, "}")))
        if self._accept(*_CONSTANTS):
            return _At(token.offset, _CONSTANTS[token.text])
        if token.kind == "text":
            return _At(token.offset, text_of(self._take("text", "").text))
        try:
            number = token.text.lstrip("+") if token.text[-1:] in ("N", "y") else number_of(token.text)
        except (ValueError, OverflowError):
            raise self._unexpected("a JSON value") from None
        self._take("number", "a JSON value")
        return _At(token.offset, number)

    def _member(self) -> tuple[str, _At]:
        key = text_of(self._take("text", "a key in quotes").text)
        self._expect(":")
        return key, self._value()

    def _list(self, item: Callable[[], T], closing: str) -> list[T]:
        if self._accept(closing):
            return []
        items = [item()]
        while self._expect(",", closing).text == ",":
            items.append(item())
        return items

    def _name(self) -> _At:
        token = self._take("name", "a name")
        return _At(token.offset, token.text.replace("`", ""))

    @property
    def _next(self) -> Token:
        return self._tokens[self._index]

    def _accept(self, *words: str) -> Token | None:
        return self._take(self._next.kind, "") if self._next.text in words else None

    def _expect(self, *words: str) -> Token:
        if token := self._accept(*words):
            return token
        raise self._unexpected(" or ".join(map(quoted, words)))

    def _take(self, kind: str, expected: str) -> Token:
        if (token := self._next).kind != kind:
            raise self._unexpected(expected)
        self._index += 1
        return token

    def _unexpected(self, expected: str) -> SchemaError:
        found = _UNCLOSED.get(self._next.text) or quoted(self._next.text)
        return SchemaError(
            f"not valid Avro IDL: expected {expected}, and found {found}", self._place(self._next)
        )

    def _place(self, token: Token) -> Place:
        return place_at(self._path, self._text, token.offset)


class _Optional(list[Any]):
    """The union that `type?` stands for. Its null comes last if the field has another default."""


def _doc(token: Token) -> _Attributes:
    return {"doc": _At(token.offset, prose_of(token.doc))} if token.doc else {}
