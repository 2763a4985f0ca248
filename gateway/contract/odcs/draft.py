"""Holds what the readers of one stream's parts share."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, field, replace
from typing import Any

from gateway.contract.model import Expression, Golden, Relationship, SqlRule, Unenforced, UniqueKey
from gateway.contract.nodes import Node
from gateway.guarantees.base import Guarantee
from gateway.guarantees.kinds.failure_count import FailureCount
from gateway.guarantees.kinds.row_count import RowCount
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

_SEVERITIES = {"info": Severity.INFO, "warning": Severity.WARNING, "warn": Severity.WARNING}


@dataclass
class Draft:
    """The rules of a stream, gathered from wherever in the file they stand."""

    name: str
    date_format: str | None = None
    """What the file's version of ODCS gives a `date` that names no format."""
    expressions: list[Expression] = field(default_factory=list)
    primary_key: list[tuple[int, str, Node]] = field(default_factory=list)
    """Each part's position, path and `primaryKey` entry."""
    unique_keys: list[UniqueKey] = field(default_factory=list)
    guarantees: list[Guarantee] = field(default_factory=list)
    counts_without_window: list[FailureCount | RowCount] = field(default_factory=list)
    """Their window depends on the stream's `frequency`, which is read later."""
    sql_rules: list[SqlRule] = field(default_factory=list)
    relationships: list[Relationship] = field(default_factory=list)
    goldens: list[Golden] = field(default_factory=list)
    unenforced: list[Unenforced] = field(default_factory=list)

    def cannot_enforce(self, node: Node, term: str, reason: str) -> None:
        self.unenforced.append(Unenforced(term=term, reason=reason, place=node.place, stream=self.name))


def custom_properties(element: Node, *names: str) -> Node:
    """Returns the `customProperties` of these names, as a mapping. Others belong to other tools."""
    found: dict[str, Node] = {}
    for entry in element["customProperties"]:
        name = entry["property"].text() or ""
        if name in found:
            message = f"{quoted(name)} is already set on line {found[name].place.line}; keep one"
            entry.refuse(message, "DUPLICATE_KEY")
        elif name in names:
            found[name] = entry["value"].named(name)
        elif name == "stream" and entry["value"].is_mapping:
            message = "the gateway reads `stream` only in the customProperties of an object under `schema`"
            entry.remark("UNKNOWN_KEY", message, Severity.ERROR)
        elif close := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.8):
            message = f"the gateway ignores the custom property {quoted(name)}{did_you_mean(name, close)}"
            # Without its settings, a stream would run in another mode or on other topics.
            settings = close == ["stream"] and entry["value"].is_mapping
            entry.remark("UNKNOWN_KEY", message, Severity.ERROR if settings else Severity.WARNING)
    return replace(element, value=found)


def rule_basics(rule: Node, default_name: str) -> dict[str, Any]:
    """Returns the attributes that every `Rule` has."""
    return {
        "name": rule["id"].text() or rule["name"].text() or default_name,
        "place": rule.place,
        "severity": _SEVERITIES.get((rule["severity"].text() or "").lower(), Severity.ERROR),
        "description": rule["description"].prose(),
    }


def given(**attributes: Any) -> dict[str, Any]:
    """Returns the arguments without those that are None, so that the model's defaults apply."""
    return {name: value for name, value in attributes.items() if value is not None}
