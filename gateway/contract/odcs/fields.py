"""An object's `properties`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gateway.contract.checks import CUSTOM_CHECKS, Check, CheckKind
from gateway.contract.model import Field, LogicalType, UniqueKey
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import Draft, custom_properties
from gateway.contract.odcs.options import field_value, read_options, read_zone
from gateway.contract.odcs.quality import Subject, read_quality
from gateway.contract.odcs.relationships import read_relationships
from gateway.violations import Severity
from gateway.wording import quoted

_CUSTOM = ("definition", "derivation", "unit", "openEnum", *map(str, CUSTOM_CHECKS))
_TIMESTAMP_NAMES = re.compile(r"timestamp|date_?-?time|instant", re.IGNORECASE)
_HOLDERS = {
    "properties": (LogicalType.OBJECT,),
    "items": (LogicalType.ARRAY, LogicalType.MAP),
    "map": (LogicalType.MAP,),
}
_TIME_NAMES = re.compile(r"time\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Position:
    """Holds what a field takes from those that hold it."""

    path: str = ""
    repeated: bool = False
    classified: bool = False
    encrypted: bool = False


def read_fields(parent: Node, draft: Draft) -> tuple[Field, ...]:
    return _members(parent, _Position(), draft)


def _members(parent: Node, position: _Position, draft: Draft) -> tuple[Field, ...]:
    required = {node.written: node for node in parent["logicalTypeOptions"]["required"]}
    nodes: dict[str, Node] = {}
    for node in parent["properties"]:
        name = node["name"].text() if node.named("a property").require("name") else None
        if name in nodes:
            message = f"the field {quoted(name)} is already listed on line {nodes[name].place.line}"
            node.refuse(f"{message}; keep one", "DUPLICATE_FIELD")
        elif name is not None:
            nodes[name] = node
    for name, mention in required.items():
        node = nodes.get(name, mention.holding({"name": name}))
        nodes[name] = node.holding({**node.entries(), "required": mention.holding(True)})
    prefix = f"{position.path}." if position.path else ""
    return tuple(
        _field(node, name, replace(position, path=prefix + name), draft) for name, node in nodes.items()
    )


def _field(node: Node, name: str, position: _Position, draft: Draft) -> Field:
    logical_type = _logical_type(node)
    node = _without_misplaced_parts(node, logical_type, position.path, draft)
    custom = custom_properties(node, *_CUSTOM)
    classification, tags = node["classification"].text(), node["tags"].texts()
    position = replace(
        position,
        classified=position.classified or (classification or "public").lower() != "public",
        encrypted=position.encrypted or "encrypted" in map(str.lower, tags),
    )
    zone = read_zone(node["logicalTypeOptions"]["defaultTimezone"])
    open_enum = bool(custom["openEnum"].flag())
    checks = _own_checks(node, custom, position.path, logical_type, zone)
    if logical_type is LogicalType.DATE:
        checks += _default_format(node, position.path, draft)
    allowed = next((check.value for check in checks if check.kind is CheckKind.ALLOWED), None)
    checks += read_quality(node, Subject(position.path, logical_type, position.repeated, allowed), draft)
    if open_enum:
        checks = [_only_warning(check) if check.kind is CheckKind.ALLOWED else check for check in checks]
    if position.encrypted:
        checks = _without_value_rules(checks, node, position.path, draft)
    _read_keys(node, position, draft)
    read_relationships(node, position.path, draft)
    inside = replace(position, repeated=True)
    items = _items(node)
    return Field(
        name=name,
        wire_name=node["physicalName"].text() or name,
        place=node.place,
        type=logical_type,
        physical_type=node["physicalType"].text(),
        checks=tuple(checks),
        fields=_members(node, position, draft),
        items=_field(items, "", inside, draft) if items else None,
        keys=_field(node["map"]["key"], "", inside, draft) if node["map"]["key"] else None,
        primary_key=bool(node["primaryKey"].flag()),
        open_enum=open_enum,
        classified=position.classified,
        classification=classification,
        encrypted=position.encrypted,
        time_zone=zone,
        derivation=(custom["derivation"].text() or "").strip() or None,
        derivation_place=custom["derivation"].place if custom["derivation"] else None,
        definition=custom["definition"].prose(),
        unit=custom["unit"].prose(),
        transform_logic=node["transformLogic"].prose(),
        description=node["description"].prose(),
        tags=tags,
    )


def _logical_type(node: Node) -> LogicalType | None:
    name = node["logicalType"].choice(*map(str, LogicalType), "vector")
    physical = node["physicalType"].text() or ""
    if name == "vector" or (name is None and node["items"]):
        return LogicalType.ARRAY
    if name in (None, "object") and node["map"] and not node["properties"]:
        return LogicalType.MAP
    if name == "date" and _TIMESTAMP_NAMES.search(physical):
        return LogicalType.TIMESTAMP
    if name == "date" and _TIME_NAMES.match(physical):
        return LogicalType.TIME
    return LogicalType(name) if name else None


def _without_misplaced_parts(node: Node, logical_type: LogicalType | None, path: str, draft: Draft) -> Node:
    """Returns a property without the parts that a value of its type cannot have.

    A secret among them makes all of it secret.
    """
    entries = dict(node.entries())
    for key, types in _HOLDERS.items():
        if node[key].value and (logical_type or LogicalType.OBJECT) not in types:
            reason = f"it needs logicalType: {types[0]}"
            if logical_type is LogicalType.ARRAY and key == "properties":
                reason = "an array's elements are described under `items`"
            draft.cannot_enforce(entries.pop(key), f"what stands under `{key}` of {path}", reason)
            if secret := next(_classifications(node[key]), None):
                entries["classification"] = secret
    return replace(node, value=entries) if node.is_mapping else node


def _classifications(node: Node) -> Iterator[Node]:
    if "classification" in node and node["classification"].written.lower() not in ("", "public"):
        yield node["classification"]
    for inner in node.entries().values() if node.is_mapping else node if node.is_list else ():
        yield from _classifications(inner)


def _items(node: Node) -> Node:
    if node["logicalType"].value == "vector":
        return node.holding({"logicalType": "number"})
    return node["items"] or node["map"]["value"]


def _own_checks(
    node: Node, custom: Node, path: str, logical_type: LogicalType | None, zone: str | None
) -> list[Check]:
    """Returns the checks that are written without a quality rule."""

    def check(kind: CheckKind, value: Any, at: Node) -> Check:
        return Check(name=f"{path}.{kind.code}", place=at.place, kind=kind, value=value)

    checks = [check(CheckKind.REQUIRED, None, node["required"])] if node["required"].flag() else []
    options = read_options(node["logicalTypeOptions"], logical_type, zone)
    checks += [check(kind, value, at) for kind, value, at in options if value is not None]
    if node["enum"]:
        values = (entry["value"] if entry.is_mapping else entry for entry in node["enum"])
        allowed = tuple(field_value(value, logical_type) for value in values)
        checks.append(check(CheckKind.ALLOWED, allowed, node["enum"]))
    for kind, read in CUSTOM_CHECKS.items():
        if custom[kind] and (value := read(custom[kind])) is not None:
            checks.append(check(kind, value, custom[kind]))
    return checks


def _default_format(node: Node, path: str, draft: Draft) -> list[Check]:
    """Returns the check of the contract's default date format, where that applies.

    A `physicalType` of DATE says that the value has no time of day.
    """
    dates_only = (node["physicalType"].text() or "").strip().lower() == "date"
    if not draft.date_format or dates_only or node["logicalTypeOptions"]["format"]:
        return []
    place = node["logicalType"].place
    return [Check(name=f"{path}.format", place=place, kind=CheckKind.FORMAT, value=draft.date_format)]


def _only_warning(check: Check) -> Check:
    return check.model_copy(update={"severity": Severity.WARNING}) if check.blocks else check


def _without_value_rules(checks: list[Check], node: Node, path: str, draft: Draft) -> list[Check]:
    draft.cannot_enforce(node, f"the value of {path}", "it is encrypted, so only its presence is checked")
    return [check for check in checks if check.kind is CheckKind.REQUIRED]


def _read_keys(node: Node, position: _Position, draft: Draft) -> None:
    path = position.path
    for key in ("primaryKey", "unique"):
        if not node[key].flag():
            continue
        if position.repeated:
            draft.cannot_enforce(node[key], f"{key} on {path}", "a key cannot lie inside an array or map")
        elif key == "unique":
            draft.unique_keys.append(
                UniqueKey(name=f"{path}.duplicate", place=node[key].place, fields=(path,))
            )
        else:
            draft.primary_key.append((int(node["primaryKeyPosition"].number() or -1), path, node[key]))
