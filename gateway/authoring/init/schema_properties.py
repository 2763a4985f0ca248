"""A schema's fields as ODCS properties."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from gateway.authoring.init.json_keywords import JsonKeywords
from gateway.authoring.init.yaml_text import Comment
from gateway.formats.avro.model import Type
from gateway.formats.avro.schema import AvroSchema
from gateway.formats.connect.logical_types import JSON_TEXT
from gateway.formats.json.codec import SCHEMALESS
from gateway.formats.schemas import Schema
from gateway.formats.shapes import Kind, Member, Shape
from gateway.wire.envelopes import ENVELOPES, envelope_named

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


def envelope_of_schema(shape: Shape) -> str | None:
    """Names the envelope that a schema describes, where it is one and says what its row holds."""
    for name, envelope in ENVELOPES.items():
        if (
            envelope.recognises(dict.fromkeys(shape.members), None, wrapped=False)
            and (envelope.row_shape(shape) or shape).members
        ):
            return name
    return None


def schema_properties(schema: Schema, *, as_schema_file: bool) -> list[Property]:
    """Describes a schema's fields as ODCS properties.

    Only a `schemaFile` lends its defaults to records that were written before a field was added.
    """
    envelope = envelope_named(envelope_of_schema(schema.shape))
    keywords = JsonKeywords.of(schema)
    describer = _Describer(schema, defaults_apply=as_schema_file)
    row = envelope.row_shape(schema.shape) or schema.shape
    return describer.members(row, keywords.member(envelope.row) if envelope.row else keywords, ())


def row_properties(row: Shape) -> list[Property]:
    """Describes a row by the schema in Kafka Connect's wrapper."""
    return _Describer(SCHEMALESS, defaults_apply=False).members(row, JsonKeywords.of(SCHEMALESS), ())


def allowed_values(values: list[Any]) -> dict[str, Any]:
    return {"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}


class _Describer:
    def __init__(self, schema: Schema, *, defaults_apply: bool) -> None:
        self._defaults_apply = defaults_apply
        self._room = _MOST_FIELDS
        self._avro_logical_types = dict(_logical_types(schema.type)) if isinstance(schema, AvroSchema) else {}

    def members(self, shape: Shape, keywords: JsonKeywords, above: tuple[int, ...]) -> list[Property]:
        """Describes a record's members.

        For a union of records it gives those of all, each as loose as the union makes it.
        """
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
            logical = self._avro_logical_types.get((record.name, name))
            innermost = described
            while inner := innermost.get("items") or innermost.get("map", {}).get("value"):
                innermost = inner
            if logical and logical not in innermost["physicalType"]:
                innermost["physicalType"] += f" ({logical})"
            required = len(found) == len(records) and all(self._is_required(each) for _, each in found)
            head = {key: described.pop(key, None) for key in ("logicalType", "physicalType")}
            tail = {"required": required or None, "description": member.doc or None}
            properties.append({"name": name, **head, **tail, **described})
        return properties

    def _type(self, shape: Shape, keywords: JsonKeywords, above: tuple[int, ...]) -> Property:
        if stated := shape.stated:
            physical = stated.name if stated is JSON_TEXT else f"{shape} ({stated.name})"
            options = {"logicalTypeOptions": {"format": "uuid"}} if stated.name == "uuid" else {}
            return {"logicalType": _LOGICAL_TYPES.get(stated.kind), "physicalType": physical, **options}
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

    def _is_required(self, member: Member) -> bool:
        """Tells whether a member should be marked `required`.

        A Protobuf field without presence is never null, and `required` would promise more than that.
        """
        may_be_absent = member.optional and not self._defaults_apply
        return member.tracks_presence and not member.shape.nullable and not may_be_absent


def loosest(versions: Sequence[list[Property]]) -> list[Property]:
    """Returns the fields of several schemas, with only the rules that the records of each would pass."""
    by_name = [{described["name"]: described for described in properties} for properties in versions]
    merged = []
    for name in dict.fromkeys(name for properties in by_name for name in properties):
        found = [properties[name] for properties in by_name if name in properties]
        merged.append(_loosest(found) | ({"required": None} if len(found) < len(versions) else {}))
    return merged


def _loosest(versions: Sequence[Property]) -> Property:
    merged = dict(versions[0])

    def parts(key: str) -> list[Any]:
        return [each.get(key) for each in versions]

    merged["physicalType"] = " or ".join(dict.fromkeys(parts("physicalType")))
    types = set(parts("logicalType"))
    if len(types) > 1:
        kept = {key: merged[key] for key in ("name", "physicalType", "description") if key in merged}
        return kept | {"logicalType": "number" if types == {"integer", "number"} else None}
    for key in ("required", "logicalTypeOptions"):
        if any(part != merged.get(key) for part in parts(key)):
            merged[key] = None
    merged["quality"] = merged["items"] = None
    if all(parts("quality")):
        listed = (value for [rule] in parts("quality") for value in rule["arguments"]["validValues"])
        merged["quality"] = [allowed_values([*{(type(value), value): value for value in listed}.values()])]
    if all(parts("items")):
        merged["items"] = _loosest(parts("items"))
    if all(parts("map")):
        merged["map"] = {side: _loosest([each[side] for each in parts("map")]) for side in ("key", "value")}
    merged["properties"] = loosest([properties or [] for properties in parts("properties")])
    return {key: value for key, value in merged.items() if value or isinstance(key, Comment)}


def _logical_types(root: Type) -> Iterator[tuple[tuple[str, str], str]]:
    """Yields each Avro field's logical type by record and name, including those that no shape keeps."""
    for record in root.records():
        for name, field in record.fields.items():
            types = [field.type]
            for held in types:
                types += held.parts
                if "logicalType" in held.attributes and held.kind != "record":
                    yield (record.name, name), str(held.attributes["logicalType"])
