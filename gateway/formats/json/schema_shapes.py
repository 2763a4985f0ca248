"""The shape of a JSON Schema. It never says more than the schema does: where unsure, it is `ANY`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from gateway.formats.connect.logical_types import with_connect_type
from gateway.formats.json.restating import Restated
from gateway.formats.shapes import ANY, Kind, Member, Shape

_KINDS = {
    "string": Kind.STRING,
    "integer": Kind.INTEGER,
    "number": Kind.DECIMAL,
    "boolean": Kind.BOOLEAN,
    "array": Kind.ARRAY,
    "object": Kind.RECORD,
    "null": Kind.NULL,
}
ENUMERATED = object()
"""The `wire` of a value that its schema lists, with `enum` or `const`."""


def schema_shape(schema: Restated) -> Shape:
    return _Builder(schema).shape(schema.root)


class _Builder:
    def __init__(self, schema: Restated) -> None:
        self._schema = schema
        self._built: dict[int, Shape] = {}

    def shape(self, node: Any) -> Shape:
        if not isinstance(node, dict):
            return ANY
        if id(node) not in self._built:
            # What a reference back to this node sees, unless it is an object, which replaces it in time.
            self._built[id(node)] = ANY
            self._built[id(node)] = self._build(node)
        return self._built[id(node)]

    def _build(self, node: dict[str, Any]) -> Shape:
        if "$ref" in node and "properties" not in node:
            return self.shape(self._schema.target(node["$ref"]))
        types = node.get("type", "object" if "properties" in node else None)
        types = [types] if isinstance(types, str) else types
        if types:
            return _either([self._typed(name, node, "null" in types) for name in types])
        if branches := node.get("oneOf") or node.get("anyOf"):
            return _either([self.shape(branch) for branch in branches])
        parts = [self.shape(part) for part in node.get("allOf", ())]
        if any(part.kind is Kind.RECORD for part in parts):
            return self._typed("object", node, nullable=False)
        values = node.get("enum")
        if values and all(value is None or isinstance(value, str) for value in values):
            return Shape(Kind.STRING, "string", nullable=None in values, wire=ENUMERATED)
        return next((part for part in parts if part is not ANY), ANY)

    def _typed(self, name: str, node: dict[str, Any], nullable: bool) -> Shape:
        if name == "array":
            items = ANY if "prefixItems" in node else self.shape(node.get("items"))
            return Shape(Kind.ARRAY, name, nullable, items=items)
        if name != "object":
            wire = ENUMERATED if node.keys() & {"enum", "const"} else None
            return _as_connect_states(Shape(_KINDS[name], name, nullable, wire=wire), node)
        others = node.get("additionalProperties")
        if isinstance(others, dict) and not node.keys() & {"properties", "patternProperties", "allOf"}:
            return Shape(Kind.MAP, name, nullable, items=self.shape(others), keys=Shape(Kind.STRING))
        closed = others is False and "patternProperties" not in node
        record = _as_connect_states(Shape(Kind.RECORD, name, nullable, open=not closed), node)
        self._built[id(node)] = record
        for part in node.get("allOf", ()):
            record.members.update(self.shape(part).members)
        required = set(node.get("required", ()))
        for key, schema in node.get("properties", {}).items():
            details = schema if isinstance(schema, dict) else {}
            optional = key not in required
            shape = self.shape(schema)
            record.members[key] = Member(
                key,
                shape.or_null(optional or shape.nullable),
                optional=optional,
                default=details.get("default"),
                tags=frozenset(map(str, details.get("confluent:tags", ()))),
                doc=str(details.get("description", "")),
            )
        return record


def _as_connect_states(shape: Shape, node: dict[str, Any]) -> Shape:
    """Applies the logical type that Kafka Connect states.

    Connect's converter has a logical type's name as the title.
    """
    return with_connect_type(shape, node.get("title"), node.get("connect.parameters"))


def _either(shapes: list[Shape]) -> Shape:
    if any(shape.kind is Kind.ANY for shape in shapes):
        return ANY
    options = tuple(
        each for shape in shapes for each in shape.options or (shape,) if each.kind is not Kind.NULL
    )
    nullable = any(shape.nullable for shape in shapes)
    if len(options) <= 1:
        return replace(options[0], nullable=nullable) if options else Shape(Kind.NULL, "null", nullable=True)
    return Shape(Kind.UNION, " or ".join(map(str, options)), nullable, options=options)
