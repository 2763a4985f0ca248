"""Compares keywords that no draft defines.

Some validator may enforce them, so a change to one cannot be judged.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from gateway.breaking.json_schema.keywords import KNOWN, VENDOR_ANNOTATIONS
from gateway.breaking.json_schema.model import Node, canonical, is_same, subschemas
from gateway.breaking.rules import Breach, Category, rule
from gateway.formats.documents import shown
from gateway.formats.source import Format
from gateway.wording import did_you_mean, quoted

_UNORDERED = ("anyOf", "oneOf")
_ELSEWHERE = ("allOf", "definitions", "$defs")


@dataclass(frozen=True, slots=True)
class SubschemaPair:
    """The subschemas that stand in the same place in two versions."""

    formats: ClassVar[tuple[Format, ...]] = (Format.JSON,)
    old: Node
    new: Node
    element: str


def subschema_pairs(starts: Iterable[tuple[Node, Node, str]]) -> Iterator[SubschemaPair]:
    """Yields each pair once. A start is an old and a new subschema, with their name."""
    pending = [SubschemaPair(*each) for each in starts]
    seen = {(each.old, each.new) for each in pending}
    for pair in pending:
        yield pair
        for inner in _inner_twins(pair):
            if (inner.old, inner.new) not in seen:
                seen.add((inner.old, inner.new))
                pending.append(inner)


def _inner_twins(pair: SubschemaPair) -> Iterator[SubschemaPair]:
    before, after = _children(pair.old), _children(pair.new)
    for steps, old in before.items():
        new = after.get(steps)
        if steps[0] in _UNORDERED and not (new and is_same(old, new)):
            branches = (each for key, each in after.items() if key[0] == steps[0])
            new = next((each for each in branches if is_same(old, each)), new)
        if new:
            name = f".{steps[1]}" if steps[0] == "properties" else "[]" if steps[0] == "items" else ""
            yield SubschemaPair(old, new, (pair.element + name).removeprefix("."))


def _children(node: Node) -> dict[tuple[str | int, ...], Node]:
    return {
        steps: child
        for part in reversed(node.parts)
        for steps, _ in subschemas(part.keywords)
        if steps[0] not in _ELSEWHERE and (child := part.child(*steps))
    }


def _unknown(node: Node) -> dict[str, tuple[Any, Node]]:
    return {
        key: (value, part)
        for part in reversed(node.parts)
        for key, value in part.keywords.items()
        if key not in KNOWN
        and key not in VENDOR_ANNOTATIONS
        and not key.lower().startswith("x-")
        and not _holds_definitions(part, key)
    }


def _holds_definitions(node: Node, key: str) -> bool:
    """Tells whether an unknown keyword holds definitions, as OpenAPI's `components` does.

    They are compared where they are referred to.
    """
    pointer = (*node.pointer, key)
    return any(each[: len(pointer)] == pointer for each in node.file.nodes)


@rule(
    SubschemaPair,
    [Category.RESOLUTION],
    "A keyword that no draft defines, such as `nullable`, is kept. Annotations and `x-` keys may change.",
)
def json_same_unknown_keyword(pair: SubschemaPair) -> Iterator[Breach]:
    before, after = _unknown(pair.old), _unknown(pair.new)
    for key in sorted(before.keys() | after.keys()):
        if key in before and key in after and canonical(before[key][0]) == canonical(after[key][0]):
            continue
        old, new = (shown(side[key][0]) if key in side else "none" for side in (before, after))
        yield Breach(
            after[key][1].span(key) if key in after else pair.new.span(),
            f"{pair.element or 'the record'} changed the unknown keyword {quoted(key)} from {old} to {new}, "
            f"which cannot be shown to be safe{did_you_mean(key, KNOWN)}",
            old,
            new,
            'undo the change; start the name of a new annotation with "x-"',
        )
