"""A stream's fields, each beside its type in the schema file."""

from __future__ import annotations

from collections.abc import Iterator

from gateway.binding.fields import BoundField
from gateway.contract.model import Field
from gateway.formats.shapes import Kind


def bound_fields(parent: BoundField) -> Iterator[tuple[Field, BoundField, BoundField]]:
    """Yields each field declared below `parent`, with its binding and its holder's. Parents come first."""
    declared = parent.declared
    if declared is None:
        return
    children = [parent.bind(field.name) for field in declared.fields]
    children += [parent.bind_items() if declared.items else None, parent.key() if declared.keys else None]
    for bound in children:
        if bound and bound.declared:
            yield bound.declared, bound, parent
            yield from bound_fields(bound)


def find_bound_field(
    parent: BoundField, path: str, *, through_collections: bool = False
) -> BoundField | None:
    """Finds a field by the contract's names or the schema's. A name can itself hold dots."""
    if through_collections and parent.shape.kind in (Kind.ARRAY, Kind.MAP):
        return find_bound_field(parent.bind_items(), path, through_collections=True)
    steps = path.split(".")
    for count in range(len(steps), 0, -1):
        if bound := parent.bind(".".join(steps[:count])):
            rest = ".".join(steps[count:])
            return (
                bound
                if count == len(steps)
                else find_bound_field(bound, rest, through_collections=through_collections)
            )
    return None
