"""Reads foreign keys, which `gateway audit` checks."""

from __future__ import annotations

from gateway.contract.model import Relationship
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import Draft


def read_relationships(element: Node, path: str | None, draft: Draft) -> None:
    """Reads the foreign keys of an object or property.

    `path` is the property that `element` describes, or None for an object.
    """
    for node in element["relationships"]:
        sources = node["from"].texts()
        fields = (path,) if path else tuple(_split(source, draft.name)[1] for source in sources)
        targets = [_split(target, draft.name) for target in node["to"].texts()]
        # On a property, a list of targets is so many relationships. On an object it is one composite key.
        for group in [[target] for target in targets] if path else [targets]:
            tables = {table for table, _ in group}
            name = node["id"].text() or f"{'+'.join(fields)}.relationship"
            if len(tables) != 1 or len(group) != len(fields):
                draft.cannot_enforce(node, name, "`to` must name one object's fields, as many as `from` does")
                continue
            draft.relationships.append(
                Relationship(
                    name=name,
                    place=node.place,
                    fields=fields,
                    target=tables.pop(),
                    target_fields=tuple(field for _, field in group),
                )
            )


def _split(reference: str, own_name: str) -> tuple[str, str]:
    """Returns the object and field path of `users.id`, or of `other.yaml#/schema/users/properties/id`."""
    if "/" in reference:
        names = reference.rpartition("#")[2].strip("/").split("/")[1::2] or [""]
        return names[0], ".".join(names[1:])
    if reference.startswith(f"{own_name}."):
        return own_name, reference.removeprefix(f"{own_name}.")
    table, _, field = reference.partition(".")
    return (table, field) if field else (own_name, table)
