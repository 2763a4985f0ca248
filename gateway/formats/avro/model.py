"""Models Avro types as they are written: with aliases, defaults, custom attributes and positions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from gateway.errors import Span
from gateway.formats.documents import Document, Pointer

PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")


@dataclass(eq=False)
class Written:
    """A JSON object of a schema, and where it stands."""

    document: Document
    pointer: Pointer
    attributes: Mapping[str, Any]

    def span(self, *steps: str | int) -> Span:
        return self.document.span((*self.pointer, *steps))

    @property
    def aliases(self) -> list[str]:
        return self.texts("aliases")

    def texts(self, key: str) -> list[str]:
        """Gives the strings that an attribute lists, and none where it is no list."""
        listed = self.attributes.get(key)
        return [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []

    def require(self, key: str, kind: Any, what: str) -> Any:
        if not isinstance(self.attributes.get(key), kind):
            raise self.document.error(f'"{key}" must be {what}', (*self.pointer, key))
        return self.attributes[key]


@dataclass(eq=False)
class Type(Written):
    kind: str
    """A primitive's name, or `record`, `enum`, `fixed`, `array`, `map` or `union`."""
    name: str = ""
    """A named type's full name."""
    fields: dict[str, Field] = field(default_factory=dict)
    parts: list[Type] = field(default_factory=list)
    """A union's branches, or the one type in an array or map."""

    @property
    def branches(self) -> list[Type]:
        return self.parts if self.kind == "union" else [self]

    @property
    def has_names(self) -> bool:
        return bool(self.name) or any(each.has_names for each in self.parts)

    def records(self) -> Iterator[Type]:
        """Yields each record that a value of this type can hold, once."""
        pending, seen = [self], set()
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                pending += [*each.parts, *(field.type for field in each.fields.values())]
                if each.kind == "record":
                    yield each

    def answers_to(self, writer: Type) -> bool:
        """Tells whether a reader with this named type takes the writer's for its own."""
        namespace, _, short = self.name.rpartition(".")
        aliases = [qualified(alias, namespace) for alias in self.aliases]
        return short == writer.name.rpartition(".")[2] or writer.name in aliases

    def __str__(self) -> str:
        if self.kind == "union":
            return f"[{', '.join(map(str, self.parts))}]"
        logical = self.attributes.get("logicalType")
        plain = f"{self.kind}<{self.parts[0]}>" if self.parts else self.name or self.kind
        return f"{plain} ({logical})" if logical else plain


@dataclass(eq=False)
class Field(Written):
    name: str
    type: Type

    @property
    def id(self) -> int | None:
        return self.attributes.get("field-id")

    def source_in(self, writer: Type) -> Field | None:
        """Returns the writer's field that a reader with this field takes."""
        return next(
            (writer.fields[name] for name in (self.name, *self.aliases) if name in writer.fields), None
        )

    def __str__(self) -> str:
        return f"{self.name}: {self.type}"


def qualified(name: str, namespace: object) -> str:
    """Gives the full name that `name` has inside `namespace`."""
    return name.removeprefix(".") if "." in name or not namespace else f"{namespace}.{name}"
