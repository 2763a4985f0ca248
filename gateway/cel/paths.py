"""The fields that an expression names, found without a schema."""

from __future__ import annotations

from collections.abc import Mapping

from gateway.cel.runtime import SORTS
from gateway.cel.syntax import MACROS, Node

_BUILT_IN: dict[str, str | None] = {"this": "", "kafka": None, "google": None}
_TYPE_NAMES = {sort.value for sort in SORTS.values()}


def paths_read(tree: Node) -> set[str]:
    """Paths pass through lists and maps: `items.all(i, i.sku != "")` reads `items` and `items.sku`."""
    found: set[str] = set()

    def use(node: Node, bound: Mapping[str, str | None]) -> str | None:
        if path := follow(node, bound):
            found.add(path)
        return path

    def follow(node: Node, bound: Mapping[str, str | None]) -> str | None:
        """Gives the path that a node's value is from: empty for the record, None for a computed value."""
        children = node.children
        if node.form == "name":
            return bound.get(node.value, node.value)
        if node.form == "select":
            parent = follow(children[0], bound)
            return f"{parent}.{node.value}" if parent else None if parent is None else node.value
        if node.form == "index":
            parent, key = follow(children[0], bound), children[1]
            use(key, bound)
            return (
                key.value if parent == "" and key.form == "literal" and isinstance(key.value, str) else parent
            )
        if (
            node.form == "method"
            and node.value in MACROS
            and len(children) > 2
            and children[1].form == "name"
        ):
            over = use(children[0], bound) or None
            results = [use(child, {**bound, children[1].value: over}) for child in children[2:]]
            return {"filter": over, "map": results[-1]}.get(node.value)
        if any(child.form == "call" and child.value == "type" for child in children):
            children = tuple(c for c in children if c.form != "name" or c.value not in _TYPE_NAMES)
        for child in children:
            use(child, bound)
        return None

    use(tree, _BUILT_IN)
    return found
