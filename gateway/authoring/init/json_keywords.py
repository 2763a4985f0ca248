"""Reads what a JSON Schema says of a value beyond its type: formats, listed values and bounds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from gateway.formats.json.restating import Restated
from gateway.formats.json.schema import JsonSchema
from gateway.formats.schemas import Schema
from gateway.values.patterns import compile_pattern
from gateway.values.string_formats import string_format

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
    """The subschemas that all apply to one value. Empty for other formats."""

    parts: tuple[dict[str, Any], ...]
    schema: Restated

    @classmethod
    def of(cls, schema: Schema) -> JsonKeywords:
        if isinstance(schema, JsonSchema):
            return cls((), schema.restated)._at([schema.restated.root])
        return cls((), Restated())

    def nothing(self) -> JsonKeywords:
        return self._at([])

    def member(self, name: str) -> JsonKeywords:
        return self._at([part.get("properties", {}).get(name) for part in self.parts])

    def items(self) -> JsonKeywords:
        return self._at([part.get("items") for part in self.parts if "prefixItems" not in part])

    def values(self) -> JsonKeywords:
        return self._at([part.get("additionalProperties") for part in self.parts])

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
        merged = {key: value for part in self.parts for key, value in part.items()}
        return merged | {"pattern": self.schema.patterns.get(merged.get("pattern", ""))}

    def _at(self, nodes: list[Any]) -> JsonKeywords:
        parts: dict[int, dict[str, Any]] = {}
        for _ in range(_MOST_HOPS):
            fresh = {id(node): node for node in nodes if isinstance(node, dict)}
            nodes = [inner for key, part in fresh.items() if key not in parts for inner in self._inner(part)]
            parts |= fresh
        return replace(self, parts=tuple(parts.values()))

    def _inner(self, node: dict[str, Any]) -> list[Any]:
        branches = [each for each in node.get("anyOf") or node.get("oneOf") or () if each != {"type": "null"}]
        referred = [self.schema.target(node["$ref"])] if "$ref" in node else []
        return [*node.get("allOf", ()), *(branches if len(branches) == 1 else ()), *referred]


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
