"""Changes to terms that the gateway cannot check. They are promises all the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from gateway.breaking.contract.changes import Change, paired
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.guarantees import promise_changes
from gateway.breaking.contract.remainder import unordered
from gateway.breaking.contract.rules import ContractRule
from gateway.contract import strictness
from gateway.contract.nodes import Node, as_duration, as_number
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import Place
from gateway.limits import DEFAULT_LIMITS

_PROSE = ("description", "tags", "driver", "dimension", "businessImpact", "authoritativeDefinitions")
_BOUNDS = {
    "availability": strictness.of_floor,
    "av": strictness.of_floor,
    **dict.fromkeys(
        ("timetodetect", "timetonotify", "timetorepair", "td", "tn", "tr"), strictness.of_ceiling
    ),
}


class _Term(NamedTuple):
    name: str
    place: Place
    written: Any

    @property
    def substance(self) -> Hashable:
        return self.name, unordered(self.written)


def unenforced_changes(old: Edition, new: Edition) -> Iterator[Change]:
    for before, after in paired(
        _terms(old), _terms(new), lambda term: term.substance, lambda term: term.name
    ):
        if before and after:
            yield from _kept(before, after)
        elif before:
            message = f"{before.name}, which the gateway does not check, was removed"
            yield Change(ContractRule.GUARANTEE_WEAKENED, message, Place(new.contract.path))
        elif after:
            message = f"{after.name}, which the gateway does not check, was added"
            yield Change(ContractRule.GUARANTEE_STRENGTHENED, message, after.place)


def _kept(old: _Term, new: _Term) -> Iterator[Change]:
    if old.substance == new.substance:
        return
    (before, old_rest), (after, new_rest) = _amount(old), _amount(new)
    if before is not None and type(before) is type(after) and old_rest == new_rest:
        direction = _BOUNDS.get(str(old_rest.get("property")).lower())
        if direction:
            yield from promise_changes(new.name, direction(before, after), before, after, new.place)
        if direction or before == after:
            return
    message = f"{new.name} changed, and the gateway cannot tell whether it promises less"
    yield Change(ContractRule.UNCLASSIFIED, message, new.place)


def _amount(term: _Term) -> tuple[object, dict[str, Any]]:
    """A service level's duration or number, and what else it says."""
    rest = dict(term.written) if isinstance(term.written, dict) else {}
    value = str(rest.pop("value", ""))
    if duration := as_duration(f"{value} {rest.get('unit', '')}".strip()):
        return duration, rest | {"unit": None}
    return as_number(value.removesuffix("%")), rest


def _terms(edition: Edition) -> list[_Term]:
    contract = edition.contract
    # An encrypted field is named here too, and has rules of its own.
    fields = {field.place for stream in contract.objects for _, field in stream.walk() if field.encrypted}
    terms = [term for term in contract.unenforced if term.place not in fields]
    nodes: dict[Place, Node] = {}
    if terms:
        _index(parse_yaml(edition.text, contract.path, DEFAULT_LIMITS), nodes)
    return [_Term(term.term, term.place, _without_prose(nodes.get(term.place))) for term in terms]


def _index(node: Node, nodes: dict[Place, Node]) -> None:
    """Of those that start at one place, the outermost below the root."""
    for child in node.entries().values() if node.is_mapping else node if node.is_list else ():
        nodes.setdefault(child.place, child)
        _index(child, nodes)


def _without_prose(node: Node | None) -> Any:
    written = None if node is None else node.plain()
    if isinstance(written, dict):
        return {key: value for key, value in written.items() if key not in _PROSE}
    return written
