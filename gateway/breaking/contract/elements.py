"""Maps the names in a schema to the paths of a stream's fields."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gateway.breaking.contract.revisions import ContractRevision
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.formats.shapes import Member, Shape
from gateway.wire.envelopes import envelope_named

# A record that is used in many places is listed for each, which a hostile schema could make endless.
_MOST_MEMBERS = 20_000
_JSON_STEP = re.compile(r"\[[0-9]*\]|\.?\*| \(name\)")


def shape_of(revision: ContractRevision, stream: Stream) -> Shape | None:
    scope = revision.binding(stream) if stream.schema_file else None
    return None if scope is None or isinstance(scope, UsageError) else scope.root.expected


def members_of(root: Shape | None) -> Iterator[tuple[str, Shape, Member]]:
    """Yields each member at any depth, with its path and its record. Outer ones come first."""
    pending: list[tuple[str, Shape, frozenset[int]]] = [("", root, frozenset())] if root else []
    for prefix, shape, above in pending:
        for record in inner_shapes(shape):
            if id(record.members) not in above and len(pending) < _MOST_MEMBERS:
                for name, member in record.members.items():
                    yield prefix + name, record, member
                    pending.append((f"{prefix}{name}.", member.shape, above | {id(record.members)}))


def inner_shapes(shape: Shape) -> list[Shape]:
    """Returns the shape, and what it holds as a union, an array or a map."""
    shapes = [shape]
    for each in shapes:
        shapes += [part for part in (*each.options, each.items) if part and part not in shapes]
    return shapes


def paths_of(element: str, root: Shape) -> tuple[str, ...] | None:
    """Returns where a named type, or a member of one, is used.

    Empty for the record itself, and None for nowhere.
    """
    holder, _, last = element.rpartition(".")
    paths = []
    for path, record, member in members_of(root):
        held = inner_shapes(member.shape)
        is_member = (record.name, member.name) == (holder, last)
        if is_member or any(
            each.name == element or (each.name == holder and not each.members) or last in each.symbols
            for each in held
        ):
            paths.append(path)
    if paths or element == root.name:
        return tuple(paths)
    # A member that this version lacks.
    within = [
        path for path, _, member in members_of(root) if holder in (s.name for s in inner_shapes(member.shape))
    ]
    return tuple(f"{path}.{last}" for path in within) + ((last,) if holder == root.name else ()) or None


def json_paths(element: str, stream: Stream) -> tuple[str, ...]:
    """Returns the path of the field that a JSON Schema's element stands for. `items[].sku` is `items.sku`."""
    path = envelope_named(stream.envelope).path_in_row(_JSON_STEP.sub("", element).lstrip("."))
    return (path,) if path else ()
