"""Builds pieces of ODCS, for the readers that translate another dialect into it.

They build from the file's own nodes, so that messages keep its lines and its names for things.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from gateway.contract.model import LogicalType
from gateway.contract.nodes import Node
from gateway.contract.odcs.options import field_value
from gateway.contract.type_names import property_of_type
from gateway.wording import did_you_mean, quoted

UNENFORCED_BECAUSE = "unenforcedBecause"


def as_text(node: Node) -> Node:
    """Returns a value such as `1.10` as text, where ODCS wants text."""
    return node.holding(node.text())


def as_flag(node: Node) -> Node:
    return node.holding(node.flag())


def as_list(node: Node) -> Node:
    return node.holding(node.texts())


def several(node: Node) -> list[Node]:
    """Reads a list, where a single entry needs no brackets. Text that looks like several is remarked on."""
    if isinstance(node.value, str) and ("," in node.value or "|" in node.value):
        node.remark("INVALID_VALUE", f"{quoted(node.written)} is one value; write several as [a, b]")
    return node.one_or_many()


def custom(**values: Node) -> list[Node]:
    """Returns entries for `customProperties`."""
    filled = {name: node for name, node in values.items() if node.value not in (None, [], {})}
    return [node.holding({"property": name, "value": node}) for name, node in filled.items()]


def gateway_rule(at: Node, name: Node | str, **settings: Any) -> Node:
    return at.holding({"name": name, "type": "custom", "engine": "gateway", "implementation": settings})


def text_rule(at: Node, name: str, reason: str) -> Node:
    """Returns a term that nothing can check, kept as a rule in words."""
    because = custom(**{UNENFORCED_BECAUSE: at.holding(reason)})
    return at.holding(
        {"name": name, "type": "text", "description": at.written or None, "customProperties": because}
    )


def allowed_values(values: Node, logical_type: str | None) -> Node:
    kind = LogicalType(logical_type) if logical_type else None
    listed = [node.holding(field_value(node, kind)) for node in several(values)]
    return values.holding({"metric": "invalidValues", "arguments": {"validValues": listed}, "mustBe": 0})


def typed_property(type_name: Node, field: str) -> dict[str, Any]:
    """Returns the keys that a type gives its property, with the lists and mappings that others add to."""
    empty: dict[str, Any] = {"logicalTypeOptions": {}, "customProperties": [], "quality": []}
    name = type_name.text()
    keys, unread = property_of_type(name) if name else ({}, "")
    if keys is None:
        reason = f"the gateway does not know the type {quoted(name or '')}"
        keys = {"physicalType": name, "quality": [text_rule(type_name, f"the type of {field}", reason)]}
    elif unread:
        reason = "write `nullable: false`" if unread == "not null" else "only the type before it is checked"
        keys["quality"] = [text_rule(type_name, f"{quoted(unread)} in the type of {field}", reason)]
    return empty | keys


def with_whole_type(field: Node) -> Node:
    """Mends a type that YAML has cut in two.

    In `{type: DECIMAL(10,2)}` YAML ends the type at its comma, and makes a key without a value of `2)`.
    """
    if "type" not in field:
        return field
    entries = dict(field.entries())
    names, text = list(entries), field["type"].written
    for name in names[names.index("type") + 1 :]:
        if entries[name] or sum(map(text.count, "(<")) <= sum(map(text.count, ")>")):
            break
        del entries[name]
        text += f",{name}"
        entries["type"] = field["type"].holding(text)
    return replace(field, value=entries)


def remark_unknown_keys(node: Node, known: Collection[str]) -> None:
    for key, entry in node.entries().items():
        if key not in known:
            entry.remark("UNKNOWN_KEY", f"nothing reads or enforces {quoted(key)}{did_you_mean(key, known)}")


def remark_misspelt_keys(node: Node, enforced: Collection[str], others: Collection[str]) -> None:
    """Remarks on keys that look misspelt, in a dialect that allows keys of one's own.

    `others` are those that it defines besides.
    """
    for key, entry in node.entries().items():
        if key not in enforced and key not in others and (hint := did_you_mean(key, enforced)):
            entry.remark("UNKNOWN_KEY", f"nothing reads or enforces {quoted(key)}{hint}")
