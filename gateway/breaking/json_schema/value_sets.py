"""Works out what is known of every value that a set of schemas accepts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from gateway.breaking.json_schema.keywords import ASSERTIONS, TYPES
from gateway.breaking.json_schema.model import Node, canonical

Bound = tuple[Decimal | int, bool]
"""A limit, negated if it is an upper one, and whether it is exclusive. The greater is the stricter."""
_EVALUATE_OTHERS = frozenset(
    {"additionalProperties", "patternProperties", "anyOf", "oneOf", "if", "dependentSchemas"}
    | {"dependencies", "$dynamicRef", "$recursiveRef"}
)


def type_of(value: Any) -> str:
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return "integer" if value == int(value) else "number"
    return {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}.get(
        type(value), "number"
    )


def declared_types(node: Node) -> frozenset[str]:
    """Returns the types that a node declares.

    `number` stands for fractions alone, and so comes with `integer`.
    """
    declared = node.get("type", TYPES)
    types = frozenset([declared] if isinstance(declared, str) else declared)
    return types | {"integer"} if "number" in types else types


def listed_values(node: Node) -> list[Any] | None:
    return [node.get("const")] if "const" in node.keywords else node.get("enum")


def bound_of(node: Node, sign: int) -> Bound | None:
    """Returns the lower bound for a `sign` of 1, the upper for -1."""
    word = "Minimum" if sign > 0 else "Maximum"
    inclusive, exclusive = node.get(word.lower()), node.get(f"exclusive{word}")
    bounds = [] if inclusive is None else [(sign * inclusive, exclusive is True)]
    if exclusive is not None and not isinstance(exclusive, bool):
        bounds.append((sign * exclusive, True))
    return max(bounds, default=None)


def matches(pattern: str, text: str) -> bool | None:
    """Tells whether a text matches, or returns None where the pattern cannot be run in linear time."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return bool(re2.compile(pattern, options).search(text))
    except (re2.error, UnicodeError):
        return None


def property_schemas(node: Node, name: str) -> tuple[list[Node], bool]:
    """Returns the schemas that `node` applies to a property, and whether it is declared rather than
    additional.
    """
    patterns = (each for each in node.children("patternProperties") if matches(str(each.pointer[-1]), name))
    declared = [*filter(None, [node.child("properties", name)]), *patterns]
    return (declared, True) if declared else (other_properties(node), False)


def other_properties(node: Node) -> list[Node]:
    alone = node.keywords.keys().isdisjoint({"allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas"})
    found = node.child("additionalProperties") or (node.child("unevaluatedProperties") if alone else None)
    return [found] if found else []


def only_properties(node: Node) -> set[str] | None:
    """Returns the names that `unevaluatedProperties: false` leaves, where its parts simply list them."""
    if node.get("unevaluatedProperties") is not False:
        return None
    for part in node.parts:
        is_opened = part.get("unevaluatedProperties", False) is not False
        if (
            is_opened
            or part.keywords.keys() & _EVALUATE_OTHERS
            or ("$ref" in part.keywords and not part.target)
        ):
            return None
    return {name for part in node.parts for name in part.get("properties", ())}


def leading_items(node: Node) -> list[Node]:
    return node.children("items" if isinstance(node.get("items"), list) else "prefixItems")


def item_schemas(node: Node, index: int) -> list[Node]:
    leading = leading_items(node)
    rest = node.child("additionalItems" if isinstance(node.get("items"), list) else "items")
    return [leading[index]] if index < len(leading) else [rest] if rest else []


@dataclass(frozen=True)
class ValueSet:
    """The values that satisfy all of `nodes`."""

    nodes: tuple[Node, ...]
    settled: frozenset[tuple[Node, str]] = frozenset()
    """Each `anyOf` and `oneOf` of which a branch is among the nodes."""
    only_type: str | None = None
    only_value: int | None = None
    """An index into the listed values."""

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> ValueSet:
        return cls(tuple(dict.fromkeys(part for node in nodes for part in node.parts)))

    def given(self, more: Iterable[Node]) -> ValueSet:
        return replace(self, nodes=ValueSet.of([*self.nodes, *more]).nodes, only_value=None)

    def all(self, keyword: str) -> list[Any]:
        return [node.get(keyword) for node in self.nodes if keyword in node.keywords]

    @cached_property
    def is_impossible(self) -> bool:
        return any(node.data is False for node in self.nodes) or not self.types or self.values == []

    @property
    def is_open(self) -> bool:
        return not any(node.data is False or node.keywords.keys() & ASSERTIONS for node in self.nodes)

    @cached_property
    def types(self) -> frozenset[str]:
        types = TYPES.intersection(*map(declared_types, self.nodes))
        if self.values is not None:
            types = types & {type_of(each) for each in self.values} or types
        return types & {self.only_type} if self.only_type else types

    @cached_property
    def values(self) -> list[Any] | None:
        lists = [values for node in self.nodes if (values := listed_values(node)) is not None]
        if not lists:
            declared = TYPES.intersection(*map(declared_types, self.nodes))
            return [None] if declared == {"null"} else [False, True] if declared == {"boolean"} else None
        others = [set(map(canonical, each)) for each in lists[1:]]
        values = [value for value in lists[0] if all(canonical(value) in each for each in others)]
        return values if self.only_value is None else [values[self.only_value]]

    def values_of(self, *types: str) -> list[Any] | None:
        return None if self.values is None else [each for each in self.values if type_of(each) in types]

    @cached_property
    def required(self) -> set[str]:
        return {name for names in self.all("required") for name in names}

    def of_property(self, name: str) -> ValueSet:
        if name not in self._properties:
            schemas = (each for node in self.nodes for each in property_schemas(node, name)[0])
            self._properties[name] = ValueSet.of(schemas)
        return self._properties[name]

    @cached_property
    def _properties(self) -> dict[str, ValueSet]:
        return {}

    def of_item(self, index: int) -> ValueSet:
        return ValueSet.of(each for node in self.nodes for each in item_schemas(node, index))

    def declares(self, name: str) -> bool:
        return any(property_schemas(node, name)[1] for node in self.nodes)

    def alternatives(self) -> list[ValueSet] | None:
        """Returns one set of values for each branch of its first unsettled `anyOf` or `oneOf`."""
        for node in self.nodes:
            for keyword in ("anyOf", "oneOf"):
                if keyword in node.keywords and (node, keyword) not in self.settled:
                    settled = self.settled | {(node, keyword)}
                    branches = (ValueSet.of([*self.nodes, each]) for each in node.children(keyword))
                    return [replace(each, settled=settled) for each in branches]
        return None

    def cases(self) -> list[ValueSet]:
        """Splits it by value or by type, since a reader may take each in another branch."""
        if self.values is not None:
            return (
                [replace(self, only_value=i) for i in range(len(self.values))] if len(self.values) > 1 else []
            )
        return [replace(self, only_type=each) for each in sorted(self.types)] if len(self.types) > 1 else []

    def has_other_tag(self, other: ValueSet) -> bool:
        """Tells whether the two fix a property or a tuple's item to different values, should it be there."""
        mine, theirs = self._tags, other._tags
        return any(mine[key].isdisjoint(theirs[key]) for key in mine.keys() & theirs.keys())

    @cached_property
    def _tags(self) -> dict[str | int, set[Any]]:
        most = min(self.all("maxItems"), default=None)
        items = (each for node in self.nodes for each in leading_items(node)[: most and int(most)])
        members = [*items] if self.types == {"array"} else []
        if self.types == {"object"}:
            members = [each for node in self.nodes for each in node.children("properties")]
        listed = ((each.pointer[-1], listed_values(part)) for each in members for part in each.parts)
        return {key: set(map(canonical, values)) for key, values in listed if values}

    def excludes(self, other: ValueSet, depth: int = 3) -> bool:
        """Tells whether it can be shown that no value satisfies both."""
        if self.is_impossible or other.is_impossible or not (shared := self.types & other.types):
            return True
        if self.values is not None and other.values is not None:
            return set(map(canonical, self.values)).isdisjoint(map(canonical, other.values))
        names = self.required | other.required if shared == {"object"} and depth else ()
        return any(self.of_property(name).excludes(other.of_property(name), depth - 1) for name in names)
