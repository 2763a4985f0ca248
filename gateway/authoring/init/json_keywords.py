"""What a JSON Schema says of a value beyond its type: formats, listed values and bounds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

from gateway.formats.schemas import Schema
from gateway.validation.patterns import compile_pattern
from gateway.validation.string_formats import string_format

_TIME_FORMATS = {"date-time": "timestamp", "date": "date", "time": "time"}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_OPTIONS = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "array": ("minItems", "maxItems", "uniqueItems"),
}
_MOST_HOPS = 8


@dataclass(frozen=True)
class JsonKeywords:
    """The subschemas that all apply to one value, each with its document. Empty for other formats."""

    parts: tuple[tuple[dict[str, Any], Any], ...]
    find: Callable[[str], Any]

    @classmethod
    def of(cls, schema: Schema) -> JsonKeywords:
        find = getattr(schema, "find", None)
        document = getattr(schema, "document", None) if find else None
        return cls((), find or dict[str, Any]().__getitem__)._at([(document, document)])

    def nothing(self) -> JsonKeywords:
        return self._at([])

    def member(self, name: str) -> JsonKeywords:
        return self._at([(part.get("properties", {}).get(name), root) for part, root in self.parts])

    def items(self) -> JsonKeywords:
        return self._at([(part.get("items"), root) for part, root in self.parts if "prefixItems" not in part])

    def values(self) -> JsonKeywords:
        return self._at([(part.get("additionalProperties"), root) for part, root in self.parts])

    def allowed(self) -> list[Any]:
        keywords = self._merged()
        values = keywords.get("enum") or [keywords.get("const")]
        simple = not any(isinstance(value, dict | list) for value in values)
        return [value for value in values if value is not None] if simple else []

    def property_keys(self, logical_type: str | None) -> dict[str, Any]:
        keywords = self._merged()
        written_format = keywords.get("format")
        if logical_type == "string" and written_format in _TIME_FORMATS:
            return {
                "logicalType": _TIME_FORMATS[written_format],
                "physicalType": f"string ({written_format})",
            }
        names = _OPTIONS.get(logical_type or "", ())
        options = {name: keywords[name] for name in names if _is_usable(name, keywords.get(name))}
        keys: dict[str, Any] = {"logicalTypeOptions": options}
        if logical_type and written_format and "format" not in options:
            keys["physicalType"] = f"{logical_type} ({written_format})"
        return keys

    def _merged(self) -> dict[str, Any]:
        return {key: value for part, _ in self.parts for key, value in part.items()}

    def _at(self, nodes: list[tuple[Any, Any]]) -> JsonKeywords:
        parts: dict[int, tuple[dict[str, Any], Any]] = {}
        for _ in range(_MOST_HOPS):
            fresh = {id(node): (node, root) for node, root in nodes if isinstance(node, dict)}
            nodes = [inner for key, part in fresh.items() if key not in parts for inner in self._inner(*part)]
            parts |= fresh
        return replace(self, parts=tuple(parts.values()))

    def _inner(self, node: dict[str, Any], root: Any) -> list[tuple[Any, Any]]:
        branches = [each for each in node.get("anyOf") or node.get("oneOf") or () if each != {"type": "null"}]
        inner = [(each, root) for each in (*node.get("allOf", ()), *(branches if len(branches) == 1 else ()))]
        if isinstance(node.get("$ref"), str):
            address, _, pointer = node["$ref"].partition("#")
            try:
                target = root = self.find(address) if address else root
                for step in unquote(pointer).split("/")[1:]:
                    target = target[step.replace("~1", "/").replace("~0", "~")]
            except (LookupError, TypeError):
                return inner
            if pointer[:1] in ("", "/"):
                inner.append((target, root))
        return inner


def _is_usable(name: str, value: Any) -> bool:
    if name == "format":
        return isinstance(value, str) and string_format(value) is not None
    if name == "pattern":
        try:
            return isinstance(value, str) and bool(compile_pattern(value))
        except ValueError:
            return False
    # Draft 4's `exclusiveMinimum: true` is left to the schema file, which is enforced as well.
    return value is True if name == "uniqueItems" else type(value) in (int, float, Decimal)
