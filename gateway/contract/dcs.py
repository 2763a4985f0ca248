"""The Data Contract Specification (0.9 to 1.2), which ODCS has replaced, translated into ODCS."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gateway.contract.nodes import Node
from gateway.contract.odcs.quality import OPERATORS
from gateway.contract.translation import (
    allowed_values,
    as_flag,
    as_list,
    as_text,
    custom,
    remark_misspelt_keys,
    text_rule,
    typed_property,
)
from gateway.contract.type_names import digits
from gateway.errors import ContractError
from gateway.limits import Limits
from gateway.wording import quoted

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_OPTIONS = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
}
_RULE_KEYS = (
    *("type", "name", "description", "severity", "dimension", "unit", "query", "metric", "rule", "arguments"),
    *("engine", "implementation", *OPERATORS),
)
_FIELD_KEYS = (
    *("type", "required", "primaryKey", "unique", "enum", "precision", "scale", "references", "quality"),
    *("classification", "fields", "items", *_OPTIONS["string"], *_BOUNDS),
)
_DESCRIPTIVE_KEYS = (
    *("name", "title", "description", "primary", "pii", "tags", "links", "example", "examples", "config"),
    *("lineage", "keys", "values", "domain", "namespace", "definition", "additionalFields", "$ref"),
)
_RENAMED = {
    "mustBeGreaterThanOrEqualTo": "mustBeGreaterOrEqualTo",
    "mustBeLessThanOrEqualTo": "mustBeLessOrEqualTo",
}
# The keys that hold each service level's value and element.
_LEVELS = {
    "freshness": ("threshold", "timestampField"),
    "latency": ("threshold", "sourceTimestampField"),
    "frequency": ("interval", ""),
    "retention": ("period", ""),
    "availability": ("percentage", ""),
}
_NODES_IN_A_FIELD = 10


def translate_dcs(root: Node, limits: Limits) -> Node:
    root.require("id")
    info, servers = root["info"], root["servers"].entries()
    kafka = {name: server for name, server in servers.items() if server["type"].value == "kafka"}
    models = root["models"].entries()
    # A server's topic can only be that of a contract's one model.
    topics = [as_text(server["topic"]) for server in kafka.values() if server["topic"] and len(models) == 1]
    fields = _Fields(root, limits)
    objects = [_model(name, model, next(iter(topics), None), fields) for name, model in models.items()]
    if objects and (quality := root["quality"]):
        reason = "the gateway runs neither SodaCL nor Great Expectations; write the checks as CEL or SQL"
        objects[0]["quality"].append(text_rule(quality, "the contract's quality checks", reason))
    contact = info["contact"]["email"] or info["contact"]["url"] or info["contact"]["name"]
    return root.holding(
        {
            "id": as_text(root["id"]),
            "name": as_text(info["title"]),
            "version": as_text(info["version"]),
            "status": as_text(info["status"]),
            "description": {
                "purpose": as_text(info["description"]),
                "usage": as_text(root["terms"]["usage"]),
                "limitations": as_text(root["terms"]["limitations"]),
            },
            "tags": as_list(root["tags"]),
            "team": info["owner"].holding({"name": as_text(info["owner"])}),
            "support": [contact.holding({"channel": as_text(contact)})] if contact else None,
            "servers": [_server(name, server) for name, server in kafka.items()],
            "schema": [model.holding(keys) for model, keys in zip(models.values(), objects, strict=True)],
            "slaProperties": list(_service_levels(root["servicelevels"])),
        }
    )


def _server(name: str, node: Node) -> Node:
    return node.holding({"server": name, "type": "kafka", "host": node["host"], "format": node["format"]})


def _model(name: str, node: Node, topic: Node | None, fields: _Fields) -> dict[str, Any]:
    remark_misspelt_keys(node, ("type", "fields", "primaryKey", "quality"), _DESCRIPTIVE_KEYS)
    primary_key = {part.written: part.holding(True) for part in node["primaryKey"].one_or_many()}
    properties = [
        fields.translate(field, field_name, primary_key=primary_key.pop(field_name, None))
        for field_name, field in node["fields"].entries().items()
    ]
    for unknown, part in primary_key.items():
        part.refuse(f"primaryKey names {quoted(unknown)}, which is no field of the model", "UNKNOWN_FIELD")
    return {
        "name": name,
        "physicalName": topic,
        "physicalType": "topic",
        "description": as_text(node["description"]),
        "customProperties": custom(stream=node["config"]["stream"]),
        "properties": properties,
        "quality": _quality(node),
    }


class _Fields:
    """Translates fields, within limits, since a `$ref` can multiply them as a YAML alias can."""

    def __init__(self, root: Node, limits: Limits) -> None:
        self._root = root
        self._room = limits.yaml_nodes // _NODES_IN_A_FIELD
        self._deepest = limits.nesting // 2

    def translate(
        self, node: Node, name: str, above: tuple[str, ...] = (), primary_key: Node | None = None
    ) -> Node:
        """Translates one field to an ODCS property.

        `above` has, for each field that holds this one, its `$ref` or nothing.
        """
        self._room -= 1
        if self._room < 0 or len(above) > self._deepest:
            raise ContractError("with each $ref expanded, the contract is too large or deep", node.place)
        remark_misspelt_keys(node, _FIELD_KEYS, _DESCRIPTIVE_KEYS)
        reference = node["$ref"]
        definition = self._definition(reference.written) if reference.written not in above else None
        if definition:
            node = node.holding(definition.entries() | node.entries())
        keys = _constraints(node, name)
        if reference and not definition:
            reason = "only a definition in this file is read, and none inside itself"
            keys["quality"].append(text_rule(reference, f"the $ref of {name}", reason))
        keys |= self._children(node, name, (*above, reference.written))
        return node.holding(
            {
                "name": name,
                "businessName": as_text(node["title"]),
                "description": as_text(node["description"]),
                "required": as_flag(node["required"]),
                "primaryKey": primary_key or as_flag(node["primaryKey"] or node["primary"]),
                "unique": as_flag(node["unique"]),
                "classification": as_text(node["classification"]) or ("pii" if node["pii"].flag() else None),
                "tags": as_list(node["tags"]),
                "relationships": [{"to": node["references"]}] if node["references"] else None,
                **keys,
            }
        )

    def _children(self, node: Node, name: str, above: tuple[str, ...]) -> dict[str, Any]:
        def unnamed(part: Node) -> Node:
            keys = self.translate(part, name, above).entries()
            return part.holding({key: value for key, value in keys.items() if key != "name"})

        if node["type"].value == "map" and node["values"]:
            key = unnamed(node["keys"]) if node["keys"] else {"logicalType": "string"}
            return {"logicalType": "map", "map": {"key": key, "value": unnamed(node["values"])}}
        if node["items"]:
            return {"items": unnamed(node["items"])}
        members = node["fields"].entries().items()
        return {"properties": [self.translate(member, key, above) for key, member in members]}

    def _definition(self, reference: str) -> Node | None:
        if not reference.startswith("#/"):
            return None
        node = self._root
        for step in reference[2:].split("/"):
            if step not in node:
                return None
            node = node[step]
        return node


def _constraints(node: Node, name: str) -> dict[str, Any]:
    keys = typed_property(node["type"], name)
    if unit := node["config"]["avroLogicalType"]:
        keys["physicalType"] = as_text(unit)
    for option in (*_OPTIONS["string"], *_BOUNDS):
        if node[option] and option in _OPTIONS.get(keys.get("logicalType", ""), ()):
            keys["logicalTypeOptions"][option] = node[option]
        elif node[option]:
            reason = "it does not apply to the field's type"
            keys["quality"].append(text_rule(node[option], f"{option} on {name}", reason))
    if node["precision"] and node["scale"] and keys.get("logicalType") == "number":
        keys["customProperties"] = [node["precision"].holding(digits(node["precision"], node["scale"]))]
    elif size := node["precision"] or node["scale"]:
        reason = "it is checked on a number that has both precision and scale"
        keys["quality"].append(text_rule(size, f"the {size.label} of {name}", reason))
    if list(node["enum"]):
        keys["quality"].append(allowed_values(node["enum"], keys.get("logicalType")))
    keys["quality"] += _quality(node)
    return keys


def _quality(element: Node) -> list[Node]:
    rules = []
    for rule in element["quality"]:
        remark_misspelt_keys(rule, (*_RULE_KEYS, *_RENAMED), _DESCRIPTIVE_KEYS)
        renamed = {_RENAMED.get(key, key): value for key, value in rule.entries().items()}
        rules.append(rule.holding({key: value for key, value in renamed.items() if key in _RULE_KEYS}))
    return rules


def _service_levels(levels: Node) -> Iterator[Node]:
    for name, level in levels.entries().items():
        value_key, element_key = _LEVELS.get(name, ("description", ""))
        value = as_text(level[value_key] or level["description"] or level["type"]) or "not stated"
        yield level.holding({"property": name, "value": value, "element": as_text(level[element_key])})
