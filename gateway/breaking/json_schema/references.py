"""Finds references that lead to no local file. What lies behind them is not checked."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gateway.breaking.json_schema.definitions import Roots
from gateway.breaking.json_schema.model import Node
from gateway.breaking.rules import Breach, Category, rule
from gateway.violations import Severity
from gateway.wording import quoted

_HAS_SCHEME = re.compile(r"(?!file:)[\w+.-]+:").match


def _references(root: Node) -> list[Node]:
    files = root.file.loaded.values()
    return [node for file in files for node in list(file.nodes.values()) if "$ref" in node.keywords]


def repaired(old: Node, new: Node) -> frozenset[Node]:
    """Gives the old version's references that led nowhere, and that have been mended since.

    One to another site counts only if it stands as it did, since another address may mean another schema.
    """
    dangling = [each for each in _references(old) if each.target is None]
    now = {each.get("$ref"): each.target for each in _references(new)} if dangling else {}
    return frozenset(
        each for each in dangling if now.get(each.get("$ref"), not _HAS_SCHEME(each.get("$ref")))
    )


def refuse_newly_dangling(old: Node | None, new: Node) -> None:
    """Raises SchemaError for a reference that the change itself has left without its target."""
    before = {(each.file.name, each.get("$ref")): each.target for each in _references(old)} if old else {}
    for node in _references(new):
        key = node.file.name, node.get("$ref")
        is_new_fault = before[key] is not None if key in before else node.file.holder_of(node) is not None
        if node.target is None and is_new_fault:
            message = f"$ref {quoted(key[1], 200)} leads nowhere; correct it, or put its target back"
            raise node.file.document.error(message, (*node.pointer, "$ref"))


@rule(
    Roots,
    [Category.RESOLUTION],
    "Each `$ref` leads to a local file, since nothing is fetched.",
    fix="correct it, or add that schema to the repository with this address as its $id",
    severity=Severity.WARNING,
)
def json_reference_resolves(pair: Roots) -> Iterator[Breach]:
    told = set()
    for node in _references(pair.new):
        reference = node.get("$ref")
        address = reference.partition("#")[0] or reference
        # A draft's own meta-schema never changes.
        if node.target is None and (node.file, address) not in told and "//json-schema.org/" not in address:
            told.add((node.file, address))
            message = f"$ref {quoted(reference, 200)} cannot be resolved, so what it describes is not checked"
            yield Breach(node.span("$ref"), message, None, None, breaks=(), element=reference)
