"""Reads the rules with `engine: gateway`: what ODCS has no words for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gateway.contract.model import Golden, SqlRule
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import Draft, custom_properties, given, rule_basics
from gateway.contract.terms import Scalar
from gateway.errors import UsageError
from gateway.guarantees.base import Guarantee
from gateway.guarantees.kinds import KINDS
from gateway.guarantees.reading import WIDEST_BAND, CheckSyntax, UnenforceableError
from gateway.limits import DEFAULT_LIMITS
from gateway.textfiles import read_text

Basics = dict[str, Any]


def read_gateway_check(rule: Node, path: str, draft: Draft) -> None:
    """Reads one rule with `engine: gateway`.

    `path` is the property that the rule stands on, which is then its default `field`.
    """
    settings = rule["implementation"]
    check = settings["check"].choice(*_CHECKS) if settings.require("check") else None
    if check is None:
        return
    syntax = _CHECKS[check]
    settings.allow_only(("check", *syntax.required, *syntax.optional))
    defaults = {"field": path or None, "window": custom_properties(rule, "window")["window"]}
    settings = settings.holding(defaults | settings.entries()).named(f"the {check} check")
    if settings.require(*syntax.required):
        field = settings["field"].text()
        basics = rule_basics(rule, f"{field}.{check}" if field else check)
        window = settings["window"].duration() if "window" in syntax.optional else None
        _READERS[syntax](settings, basics | given(window=window), draft)


def _guarantee(kind: type[Guarantee], settings: Node, basics: Basics, draft: Draft) -> None:
    try:
        if guarantee := kind.read(settings, basics):
            draft.guarantees.append(guarantee)
    except UnenforceableError as error:
        draft.cannot_enforce(error.node, basics["name"], str(error))


def _golden(settings: Node, basics: Basics, draft: Draft) -> None:
    if file := settings["file"].path():
        draft.goldens.append(Golden(**basics, file=file, key=settings["key"].texts()))


def _no_rows(settings: Node, basics: Basics, draft: Draft) -> None:
    query, file = settings["query"].text(), settings["file"].path()
    if bool(query) == bool(file):
        settings.refuse('the noRows check needs either "query" or "file"')
    if file:
        try:
            query = read_text(file, DEFAULT_LIMITS.contract_bytes)
        except UsageError as error:
            draft.cannot_enforce(settings["file"], basics["name"], str(error))
    if query:
        parameters: dict[str, Scalar] = {
            name: _parameter(settings[name]) for name in ("tolerance", "band") if settings[name]
        }
        schedule = settings["run"].texts()
        draft.sql_rules.append(SqlRule(**basics, query=query, parameters=parameters, schedule=schedule))


def _parameter(node: Node) -> Scalar:
    """Reads a parameter of a SQL rule. A percentage becomes a share, so that SQL can multiply by it."""
    node = node.holding(node.written.lstrip("±+/- ")) if node.written.startswith(("±", "+/-")) else node
    return node.share(WIDEST_BAND) if node.written.endswith("%") else node.scalar()


_READERS: dict[CheckSyntax, Callable[[Node, Basics, Draft], None]] = {
    **{kind.syntax: partial(_guarantee, kind) for kind in KINDS if kind.syntax},
    CheckSyntax("golden", required=("file", "key")): _golden,
    CheckSyntax("noRows", optional=("query", "file", "tolerance", "band", "run")): _no_rows,
}
_CHECKS = {syntax.name: syntax for syntax in _READERS}
