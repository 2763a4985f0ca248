"""Avro schemas, as shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gateway.errors import Place, SchemaError, UsageError
from gateway.formats.avro import codec
from gateway.formats.avro.logical_types import with_logical_type
from gateway.formats.avro.text import parse_avro_json
from gateway.formats.shapes import Kind, Member, Shape
from gateway.formats.source import Format, SchemaSource
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.textfiles import read_text
from gateway.wording import did_you_mean, quoted


@dataclass(frozen=True)
class Encoding:
    type: str
    """The type under any logical type, or `union`."""
    size: int = 0
    branches: tuple[Shape, ...] = ()
    unsized: bool = False
    """Set for `bytes` that fill the whole payload, with no length before them."""


_PRIMITIVES = {
    name: Shape(kind, name, nullable=kind is Kind.NULL, bits=bits, wire=Encoding(name))
    for name, kind, bits in (
        ("null", Kind.NULL, None),
        ("boolean", Kind.BOOLEAN, None),
        ("int", Kind.INTEGER, 32),
        ("long", Kind.INTEGER, 64),
        ("float", Kind.FLOAT, 32),
        ("double", Kind.FLOAT, 64),
        ("bytes", Kind.BYTES, None),
        ("string", Kind.STRING, None),
    )
}


@dataclass(frozen=True, eq=False)
class AvroSchema:
    shape: Shape
    document: Any
    dependencies: tuple[Any, ...]
    """The documents that define the names it uses, each after those that it needs."""
    format = Format.AVRO
    unenforced = ()

    @classmethod
    def parse(cls, source: SchemaSource) -> AvroSchema:
        references = [
            parse_avro_json(each.text, Path(each.label)) for each in source.all_references().values()
        ]
        return cls._build(source.text, Path(source.label), lambda: iter(references))

    @classmethod
    def read(cls, path: Path) -> AvroSchema:
        """Names that the file does not define are sought in the `.avsc` files beside it."""
        return cls._build(read_text(path), path, lambda: _siblings(path))

    @classmethod
    def _build(cls, text: str, path: Path, others: Callable[[], Iterator[Any]]) -> AvroSchema:
        document = parse_avro_json(text, path)
        builder = _Builder(others)
        try:
            return cls(builder.shape(document, ""), document, tuple(builder.used))
        except _InvalidError as error:
            before = text[: max(text.find(f'"{error.near}"'), 0)]
            raise SchemaError(str(error), Place(path, before.count("\n") + 1)) from None
        except RecursionError:
            raise SchemaError("the schema is nested too deeply", Place(path)) from None

    def decode(self, payload: bytes, limits: Limits = DEFAULT_LIMITS) -> Any:
        return codec.decode(self.shape, payload, limits)

    def encode(self, plain: Any) -> bytes:
        return codec.encode(self.shape, plain)

    def canonical(self, payload: bytes) -> bytes:
        return payload

    def unsized(self) -> AvroSchema:
        """Gives the schema under which top-level `bytes` have no length. Any other stays as it is."""
        if self.shape.wire.type != "bytes":
            return self
        return replace(self, shape=replace(self.shape, wire=Encoding("bytes", unsized=True)))

    @cached_property
    def parsed(self) -> Any:
        """The schema as fastavro wants it."""
        from fastavro import parse_schema

        named: dict[str, Any] = {}
        # Registries accept defaults of the wrong type, and no record's bytes depend on one.
        for document in (*self.dependencies, self.document):
            parsed = parse_schema(document, named, _ignore_default_error=True)
        return parsed


def _siblings(path: Path) -> Iterator[Any]:
    for sibling in sorted(path.parent.glob("*.avsc")):
        if sibling.name != path.name:
            with suppress(UsageError):  # Another schema's fault is not this one's.
                yield parse_avro_json(read_text(sibling), sibling)


class _InvalidError(Exception):
    def __init__(self, message: str, near: object) -> None:
        super().__init__(message)
        self.near = near


class _Builder:
    def __init__(self, others: Callable[[], Iterator[Any]]) -> None:
        self._others = others
        self._named: dict[str, Shape] = {}
        self._opened: list[Any] = []
        self.used: list[Any] = []

    def shape(self, node: Any, namespace: str) -> Shape:
        if isinstance(node, str):
            return _PRIMITIVES.get(node) or self._reference(node, namespace)
        if isinstance(node, list):
            return _union([self.shape(branch, namespace) for branch in node])
        kind = _attribute(node, "type", str | list | dict)
        if kind in ("record", "error", "enum", "fixed"):
            return self._definition(node, namespace)
        if kind == "array":
            items = self.shape(_attribute(node, "items", str | list | dict), namespace)
            return Shape(Kind.ARRAY, "array", items=items, wire=Encoding("array"))
        if kind == "map":
            values = self.shape(_attribute(node, "values", str | list | dict), namespace)
            return Shape(Kind.MAP, "map", items=values, keys=_PRIMITIVES["string"], wire=Encoding("map"))
        shape = self.shape(kind, namespace)
        return with_logical_type(shape, node) if isinstance(kind, str) and kind in _PRIMITIVES else shape

    def _definition(self, node: dict[str, Any], namespace: str) -> Shape:
        name = _full_name(node, namespace)
        if node["type"] == "enum":
            symbols = _attribute(node, "symbols", list)
            if not all(isinstance(symbol, str) for symbol in symbols) or len(set(symbols)) < len(symbols):
                raise _InvalidError(f"the symbols of {quoted(name)} must be distinct strings", node["name"])
            numbers = {symbol: number for number, symbol in enumerate(symbols)}
            shape = Shape(Kind.ENUM, name, symbols=numbers, wire=Encoding("enum"))
        elif node["type"] == "fixed":
            size = _attribute(node, "size", int)
            if size < 0:
                raise _InvalidError(f"the size of {quoted(name)} is negative", node["name"])
            shape = with_logical_type(Shape(Kind.BYTES, name, wire=Encoding("fixed", size)), node)
        else:
            shape = Shape(Kind.RECORD, name, wire=Encoding("record"))
        # Named before its fields are read, since they may refer to it.
        self._named[name] = shape
        for field in _attribute(node, "fields", list) if shape.kind is Kind.RECORD else ():
            member = self._member(field, name.rpartition(".")[0])
            if shape.members.setdefault(member.name, member) is not member:
                raise _InvalidError(f"{quoted(name)} has two fields named {quoted(member.name)}", member.name)
        return shape

    def _member(self, field: Any, namespace: str) -> Member:
        name = _attribute(field, "name", str)
        shape = self.shape(_attribute(field, "type", str | list | dict), namespace)
        return Member(
            name,
            shape,
            aliases=_strings(field.get("aliases")),
            optional="default" in field,
            default=_plain_default(field.get("default"), shape),
            tags=frozenset(_strings(field.get("confluent:tags"))),
            doc=str(field.get("doc") or ""),
        )

    def _reference(self, name: str, namespace: str) -> Shape:
        candidates = [name] if "." in name or not namespace else [f"{namespace}.{name}", name]
        for candidate in candidates:
            if candidate in self._named:
                return self._named[candidate]
        for document in self._others():
            if document not in self._opened and (found := _defined(document, "") & set(candidates)):
                self._opened.append(document)
                self.shape(document, "")
                self.used.append(document)
                return self._named[next(each for each in candidates if each in found)]
        suggestion = did_you_mean(name, [*_PRIMITIVES, *self._named])
        raise _InvalidError(f"the type {quoted(name)} is not defined{suggestion}", name)


def _union(branches: list[Shape]) -> Shape:
    options = tuple(branch for branch in branches if branch.kind is not Kind.NULL)
    merged = Shape(Kind.UNION, " or ".join(map(str, options)), options=options)
    if len(options) < 2:
        merged = options[0] if options else _PRIMITIVES["null"]
    nullable = any(branch.nullable for branch in branches)
    return replace(merged, nullable=nullable, wire=Encoding("union", branches=tuple(branches)))


def _plain_default(default: Any, shape: Shape) -> Any:
    """Avro writes the default of bytes and decimals as a string of code points from 0 to 255."""
    if not isinstance(default, str) or shape.kind not in (Kind.BYTES, Kind.DECIMAL):
        return default
    data = default.encode("latin-1", "replace")
    return data if shape.kind is Kind.BYTES else f"{int.from_bytes(data, signed=True)}e-{shape.scale}"


def _defined(node: Any, namespace: str) -> set[str]:
    """The full names that a schema document defines."""
    if isinstance(node, list):
        return set().union(*(_defined(branch, namespace) for branch in node))
    if not isinstance(node, dict):
        return set()
    if node.get("type") in ("record", "error", "enum", "fixed") and isinstance(node.get("name"), str):
        name = _full_name(node, namespace)
        return {name} | _defined(node.get("fields"), name.rpartition(".")[0])
    return _defined([node.get("type"), node.get("items"), node.get("values")], namespace)


def _full_name(node: dict[str, Any], enclosing: str) -> str:
    name: str = _attribute(node, "name", str)
    namespace = enclosing if node.get("namespace") is None else node["namespace"]
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _attribute(node: Any, key: str, wanted: Any) -> Any:
    if not isinstance(node, dict):
        raise _InvalidError(f"expected an Avro type or field, and found {quoted(str(node))}", node)
    if not isinstance(node.get(key), wanted):
        near = node.get("name") or node.get("type")
        raise _InvalidError(
            f'{quoted(near) if isinstance(near, str) else "an object"} needs a valid "{key}"', near
        )
    return node[key]


def _strings(value: Any) -> tuple[str, ...]:
    return tuple(each for each in value if isinstance(each, str)) if isinstance(value, list) else ()
