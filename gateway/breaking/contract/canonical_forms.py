"""Reduces a term to its canonical form: what it says, apart from how it is written.

Equal forms are no change.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from gateway.cel.syntax import Node, parse
from gateway.cel.tokens import ExpressionError
from gateway.contract.checks import Check, CheckKind, value_set
from gateway.contract.model import Expression, Relationship, SqlRule, UniqueKey
from gateway.contract.terms import Model, Rule

_SQL_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|('(?:[^']|'')*'|"[^"]*"|\$\$.*?\$\$)|([\w.]+|[^\s;])""", re.DOTALL
)
_NOT_COMPARED = {*Rule.model_fields, "written", "schedule"}


def canonical_form(rule: Rule) -> Hashable:
    """Returns a rule's canonical form.

    That has every attribute but its name, place, severity and description, so that none can be overlooked.
    """
    parts: dict[str, Any] = {name: value for name, value in rule if name not in _NOT_COMPARED}
    if isinstance(rule, Check) and rule.kind in (CheckKind.ALLOWED, CheckKind.MISSING):
        parts["value"] = frozenset(value_set(rule.value))
    elif isinstance(rule, Expression):
        parts["text"] = canonical_expression(rule.text)
    elif isinstance(rule, SqlRule):
        parts["query"] = tuple(
            text or word.lower() for text, word in _SQL_TOKEN.findall(rule.query) if text or word
        )
    elif isinstance(rule, Relationship):
        parts["fields"] = frozenset(zip(rule.fields, parts.pop("target_fields"), strict=False))
    elif isinstance(rule, UniqueKey) or "fields" in parts:
        parts["fields"] = frozenset(parts["fields"])
    if "days" in parts:
        parts["days"] = frozenset(parts["days"])
    return type(rule), _frozen(parts)


def canonical_expression(text: str | None) -> Hashable:
    """Returns CEL as its tree, and anything else as its words."""
    try:
        return text and _tree(parse(text))
    except ExpressionError:
        return tuple((text or "").split())


def unordered(value: Any) -> Hashable:
    """Returns plain data, without the order of its lists or the wrapping of its text."""
    if isinstance(value, dict):
        return frozenset((key, unordered(item)) for key, item in value.items())
    if isinstance(value, list):
        return frozenset(map(unordered, value))
    return " ".join(value.split()) if isinstance(value, str) else (value,)


def _tree(node: Node) -> Hashable:
    # CEL's `&&` and `||` commute, errors included.
    children: Hashable = (frozenset if node.form == "logic" else tuple)(map(_tree, node.children))
    return node.form, type(node.value).__name__, node.value, children


def _frozen(value: Any) -> Any:
    if isinstance(value, Rule):
        return canonical_form(value)
    if isinstance(value, dict | Model):
        return frozenset((key, _frozen(item)) for key, item in dict(value).items())
    return value
