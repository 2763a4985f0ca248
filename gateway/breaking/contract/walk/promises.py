"""Walks two versions of a contract's guarantees, and of the terms that the gateway cannot check."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from gateway.breaking.contract.canonical_forms import canonical_form, unordered
from gateway.breaking.contract.matching import paired, paired_guarantees
from gateway.breaking.contract.pairs import (
    ContractPart,
    GuaranteePair,
    ModelPair,
    PromisePair,
    UnenforcedPair,
)
from gateway.breaking.contract.revisions import ContractRevision
from gateway.contract import strictness
from gateway.contract.nodes import Node, as_duration, as_number
from gateway.contract.strictness import Shift
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import Place
from gateway.guarantees.base import Guarantee
from gateway.guarantees.counts import BandedValues, EqualValues, FailingValues
from gateway.limits import DEFAULT_LIMITS
from gateway.violations import Severity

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
    def canonical(self) -> Hashable:
        return self.name, unordered(self.written)


def guarantee_pairs(
    olds: Iterable[Guarantee], news: Iterable[Guarantee], holder: Place
) -> Iterator[ContractPart]:
    for old, new in paired_guarantees(olds, news):
        if old and new:
            what = f"the guarantee {new.name}"
            promise = PromisePair(what, new.place, _shift(old, new), _phrase(old), _phrase(new), _paths(old))
            yield GuaranteePair(old, new, promise)
            yield promise
            if not (old.is_default or new.is_default):
                yield ModelPair(what, old, new, new.place)
        elif old:
            what = f"the guarantee {old.name}"
            yield PromisePair(
                what, holder, Shift.LOOSER, _phrase(old), "removed", _paths(old), added_or_removed=True
            )
        elif new:
            what = f"the guarantee {new.name}"
            yield PromisePair(what, new.place, Shift.TIGHTER, None, _phrase(new), added_or_removed=True)


def unenforced_pairs(old: ContractRevision, new: ContractRevision) -> Iterator[ContractPart]:
    """Yields the terms that the gateway cannot check. They are promises all the same."""
    for before, after in paired(
        _terms(old), _terms(new), lambda term: term.canonical, lambda term: term.name
    ):
        if before and after:
            yield from _kept_term(before, after)
        elif before:
            what = f"{before.name}, which the gateway does not check,"
            yield PromisePair(what, Place(new.contract.path), Shift.LOOSER, added_or_removed=True)
        elif after:
            what = f"{after.name}, which the gateway does not check,"
            yield PromisePair(what, after.place, Shift.TIGHTER, added_or_removed=True)


def _shift(old: Guarantee, new: Guarantee) -> Shift:
    """Compares two versions of a guarantee. Whatever differs and is not known to be stronger is weaker."""
    bounds = old.bounds()
    rebounded = old.model_copy(update={name: getattr(new, name) for name in bounds})
    shift = Shift.NONE if canonical_form(rebounded) == canonical_form(new) else Shift.EITHER
    for name, compare in bounds.items():
        shift |= compare(getattr(old, name), getattr(new, name))
    return shift | strictness.of_ceiling(
        list(Severity).index(old.severity), list(Severity).index(new.severity)
    )


def _paths(rule: Guarantee) -> tuple[str, ...]:
    """Gives the field whose values it counts. Timeliness, volume and keys concern the whole stream."""
    count = rule.counted
    return (count.field,) if isinstance(count, EqualValues | FailingValues | BandedValues) else ()


def _phrase(rule: Guarantee) -> str:
    return rule.phrase() + ("" if rule.blocks else f" ({rule.severity})")


def _kept_term(old: _Term, new: _Term) -> Iterator[ContractPart]:
    if old.canonical == new.canonical:
        return
    (before, old_rest), (after, new_rest) = _amount(old), _amount(new)
    if before is not None and type(before) is type(after) and old_rest == new_rest:
        direction = _BOUNDS.get(str(old_rest.get("property")).lower())
        if direction:
            yield PromisePair.of(new.name, new.place, direction(before, after), before, after)
        if direction or before == after:
            return
    yield UnenforcedPair(new.name, new.place)


def _amount(term: _Term) -> tuple[object, dict[str, Any]]:
    """Returns a service level's duration or number, and what else it says."""
    rest = dict(term.written) if isinstance(term.written, dict) else {}
    value = str(rest.pop("value", ""))
    if duration := as_duration(f"{value} {rest.get('unit', '')}".strip()):
        return duration, rest | {"unit": None}
    return as_number(value.removesuffix("%")), rest


def _terms(revision: ContractRevision) -> list[_Term]:
    contract = revision.contract
    # An encrypted field is named here too, and has rules of its own.
    fields = {field.place for stream in contract.objects for _, field in stream.walk() if field.encrypted}
    terms = [term for term in contract.unenforced if term.place not in fields]
    nodes: dict[Place, Node] = {}
    if terms:
        _index(parse_yaml(revision.text, contract.path, DEFAULT_LIMITS), nodes)
    return [_Term(term.term, term.place, _without_prose(nodes.get(term.place))) for term in terms]


def _index(node: Node, nodes: dict[Place, Node]) -> None:
    """Indexes nodes by place. Of those that start at one place, it keeps the outermost below the root."""
    for child in node.entries().values() if node.is_mapping else node if node.is_list else ():
        nodes.setdefault(child.place, child)
        _index(child, nodes)


def _without_prose(node: Node | None) -> Any:
    written = None if node is None else node.plain()
    if isinstance(written, dict):
        return {key: value for key, value in written.items() if key not in _PROSE}
    return written
