"""A schema's fields as ODCS properties."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gateway.authoring.init.json_keywords import JsonKeywords
from gateway.authoring.init.yaml_text import Comment
from gateway.formats.schemas import Schema
from gateway.formats.shapes import Kind, Member, Shape
from gateway.formats.source import Format

Property = dict[str, Any]

_LOGICAL_TYPES = {
    Kind.BOOLEAN: "boolean",
    Kind.INTEGER: "integer",
    Kind.FLOAT: "number",
    Kind.DECIMAL: "number",
    Kind.STRING: "string",
    Kind.ENUM: "string",
    Kind.BYTES: "string",
    Kind.TIMESTAMP: "timestamp",
    Kind.DATE: "date",
    Kind.TIME: "time",
    Kind.ARRAY: "array",
    Kind.MAP: "map",
    Kind.RECORD: "object",
}
# Types that use each other twice over would otherwise be spelt out without end.
_MOST_FIELDS = 5000
_DEEPEST = 12


def debezium_row(shape: Shape) -> Shape | None:
    """The row in a Debezium change event, if that is what this is."""
    is_envelope = {"before", "after", "op", "source"} <= shape.members.keys()
    return shape.members["after"].shape if is_envelope and shape.members["after"].shape.members else None


def schema_properties(schema: Schema) -> list[Property]:
    row = debezium_row(schema.shape)
    keywords = JsonKeywords.of(schema)
    return _Describer(schema).members(row or schema.shape, keywords.member("after") if row else keywords, ())


def allowed_values(values: list[Any]) -> dict[str, Any]:
    return {"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}


class _Describer:
    def __init__(self, schema: Schema) -> None:
        self._room = _MOST_FIELDS
        document = getattr(schema, "document", None) if schema.format is Format.AVRO else None
        self._avro_logical_types = dict(_logical_types(document))

    def members(self, shape: Shape, keywords: JsonKeywords, above: tuple[int, ...]) -> list[Property]:
        """Of a union of records, the members of all, each as loose as the union makes it."""
        records = [option for option in shape.options or (shape,) if option.kind is Kind.RECORD]
        names = dict.fromkeys(name for record in records for name in record.members)
        self._room -= len(names)
        properties: list[Property] = []
        for name in names:
            found = [(record, record.members[name]) for record in records if name in record.members]
            record, member = found[0]
            if len({str(each.shape) for _, each in found}) > 1:
                properties.append({"name": name, "physicalType": " or ".join(str(m.shape) for _, m in found)})
                continue
            described = self._type(member.shape, keywords.member(name), (*above, id(record.members)))
            logical = self._avro_logical_types.get((record.name.rpartition(".")[2], name))
            if logical and logical not in described["physicalType"]:
                described["physicalType"] += f" ({logical})"
            required = len(found) == len(records) and all(_is_required(each) for _, each in found)
            head = {key: described.pop(key, None) for key in ("logicalType", "physicalType")}
            tail = {"required": required or None, "description": member.doc or None}
            properties.append({"name": name, **head, **tail, **described})
        return properties

    def _type(self, shape: Shape, keywords: JsonKeywords, above: tuple[int, ...]) -> Property:
        logical_types = {_LOGICAL_TYPES.get(option.kind) for option in shape.options or (shape,)}
        logical = logical_types.pop() if len(logical_types) == 1 else None
        described: Property = {"logicalType": logical, "physicalType": str(shape)}
        if shape.options:
            return described | {"logicalType": None if logical in ("map", "array") else logical}
        described |= keywords.property_keys(logical)
        if shape.name == "uuid":
            described["logicalTypeOptions"] = {"format": "uuid"}
        if allowed := list(shape.symbols) or keywords.allowed():
            described["quality"] = [allowed_values(allowed)]
        if shape.kind is Kind.ARRAY and shape.items:
            described["items"] = self._type(shape.items, keywords.items(), above)
        elif shape.kind is Kind.MAP and shape.items:
            key = self._type(shape.keys or Shape(Kind.STRING), keywords.nothing(), above)
            described["map"] = {"key": key, "value": self._type(shape.items, keywords.values(), above)}
        elif id(shape.members) in above:
            described[Comment("It holds itself, so its fields are listed once, above.")] = None
        elif shape.members and (self._room < 0 or len(above) > _DEEPEST):
            described[Comment("Its fields are left to the schema, to keep this file readable.")] = None
        else:
            described["properties"] = self.members(shape, keywords, above)
        return described


def _is_required(member: Member) -> bool:
    """A Protobuf field without presence is never null, and `required` would promise more than that."""
    return member.tracks_presence and not member.shape.nullable


def _logical_types(node: Any) -> Iterator[tuple[tuple[str, str], str]]:
    """Each Avro field's logical type by record and name, including those that no shape keeps."""
    if isinstance(node, dict) and isinstance(node.get("fields"), list):
        for field in node["fields"]:
            for branch in field["type"] if isinstance(field["type"], list) else [field["type"]]:
                if isinstance(branch, dict) and "logicalType" in branch:
                    yield (
                        (str(node.get("name")).rpartition(".")[2], field["name"]),
                        str(branch["logicalType"]),
                    )
            yield from _logical_types(field["type"])
    elif isinstance(node, dict):
        yield from _logical_types([node.get("type"), node.get("items"), node.get("values")])
    elif isinstance(node, list):
        for branch in node:
            yield from _logical_types(branch)
