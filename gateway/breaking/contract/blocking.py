"""Changes to the rules that records, or the data as a whole, must pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from gateway.authoring.phrases import check_phrase
from gateway.breaking.contract import directions
from gateway.breaking.contract.changes import BOTH, CONSUMERS, PRODUCERS, Change, described, paired
from gateway.breaking.contract.essence import essence
from gateway.breaking.contract.rules import ContractRule
from gateway.contract import strictness
from gateway.contract.model import Expression, Relationship, SqlRule, UniqueKey
from gateway.contract.strictness import Shift
from gateway.contract.terms import Check, Rule
from gateway.errors import Place
from gateway.validation import fields_read

R = TypeVar("R", bound=Rule)

_OUTCOMES = {
    ContractRule.RULE_ADDED: ("now blocks", PRODUCERS),
    ContractRule.RULE_TIGHTENED: ("was tightened", PRODUCERS),
    ContractRule.RULE_LOOSENED: ("was loosened", CONSUMERS),
    ContractRule.RULE_CHANGED: ("changed", BOTH),
    ContractRule.RULE_REMOVED: ("was removed", CONSUMERS),
    ContractRule.RULE_DOWNGRADED: ("now only warns", CONSUMERS),
}
BY_SHIFT = {
    Shift.TIGHTER: ContractRule.RULE_TIGHTENED,
    Shift.LOOSER: ContractRule.RULE_LOOSENED,
    Shift.EITHER: ContractRule.RULE_CHANGED,
}


def blocking_change(
    rule: ContractRule, name: str, place: Place, old: str, new: str, paths: Iterable[str] = ()
) -> Change:
    verb, parties = _OUTCOMES[rule]
    verdict = f"can break {' and '.join(parties)}" if parties == BOTH else f"breaks {parties[0]}"
    return Change(rule, f"the rule {name} {verb}, which {verdict}", place, old, new, tuple(paths), parties)


def paired_rules(olds: Iterable[R], news: Iterable[R]) -> Iterator[tuple[R | None, R | None]]:
    def subject(rule: R) -> object:
        return directions.family(rule) if isinstance(rule, Check) else rule.name

    return paired(
        _distinct(olds),
        _distinct(news),
        essence,
        lambda rule: (subject(rule), rule.name, rule.blocks),
        lambda rule: (subject(rule), rule.blocks),
        subject,
    )


def rule_changes(old: Rule | None, new: Rule | None, holder: Place, path: str = "") -> Iterator[Change]:
    """`holder` is where the rule's field or stream stands, and `path` is that field's."""
    both = [rule for rule in (old, new) if rule]
    name, place = both[-1].name, new.place if new else holder
    paths = (path,) if path else tuple(sorted({each for rule in both for each in _paths(rule)}))
    before, after = _phrase(old, path), _phrase(new, path)
    if kind := _blocking_kind(old, new):
        yield blocking_change(kind, name, place, before, after, paths)
    elif not old or not new or essence(old) != essence(new) or old.severity != new.severity:
        verb = "was added" if not old else "was removed" if not new else "changed"
        yield Change(ContractRule.WARNING_CHANGED, f"the warning rule {name} {verb}", place, before, after)
    if old and new:
        labels = ["description", "schedule"] if isinstance(new, SqlRule) else ["description"]
        labels += ["name"] if essence(old) == essence(new) else []
        yield from described(f"the rule {name}", old, new, lambda _: place, *labels)


def stream_rule_changes(olds: Iterable[R], news: Iterable[R], holder: Place) -> Iterator[Change]:
    for old, new in paired_rules(olds, news):
        yield from rule_changes(old, new, holder)


def _blocking_kind(old: Rule | None, new: Rule | None) -> ContractRule | None:
    if not (old and old.blocks):
        return ContractRule.RULE_ADDED if new and new.blocks else None
    if not new:
        return ContractRule.RULE_REMOVED
    return BY_SHIFT.get(_shift(old, new)) if new.blocks else ContractRule.RULE_DOWNGRADED


def _shift(old: Rule, new: Rule) -> Shift:
    if isinstance(old, Check) and isinstance(new, Check):
        return directions.of_check(old, new)
    if isinstance(old, SqlRule) and isinstance(new, SqlRule):
        same_query = essence(old.model_copy(update={"threshold": new.threshold})) == essence(new)
        return strictness.of_threshold(old.threshold, new.threshold) if same_query else Shift.EITHER
    return Shift.NONE if essence(old) == essence(new) else Shift.EITHER


def _distinct(rules: Iterable[R]) -> list[R]:
    """A rule that is written twice counts once, as the one that blocks."""
    return list({essence(rule): rule for rule in sorted(rules, key=lambda rule: rule.blocks)}.values())


def _paths(rule: Rule) -> Iterable[str]:
    if isinstance(rule, Expression):
        read = fields_read(rule.text)
        return [path for path in read if not any(other.startswith(f"{path}.") for other in read)]
    if isinstance(rule, SqlRule):
        return [rule.field] if rule.field else []
    # A key says which records there are, and that concerns everyone.
    return rule.fields if isinstance(rule, Relationship) else ()


def _phrase(rule: Rule | None, path: str) -> str:
    match rule:
        case Check():
            words = f"{path} {check_phrase(rule)}"
        case Expression():
            words = rule.text
        case UniqueKey():
            words = f"no two records have the same {', '.join(rule.fields)}"
        case Relationship():
            words = f"{', '.join(rule.fields)} is among {', '.join(rule.target_fields)} of {rule.target}"
        case SqlRule():
            settings = "".join(f", {name} {value}" for name, value in rule.parameters.items())
            words = f"{rule.query} (gives {rule.threshold or 'no rows'}{settings})"
        case _:
            return "no rule"
    return " ".join(words.split()) + ("" if rule.blocks else f" ({rule.severity})")
