"""Walks two versions of the rules that records, or the data as a whole, must pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from gateway.breaking.contract import check_strictness
from gateway.breaking.contract.canonical_forms import canonical_form
from gateway.breaking.contract.matching import paired_rules
from gateway.breaking.contract.pairs import ContractPart, ModelPair, RequirementPair, RulePair, ValuesPair
from gateway.contract import strictness
from gateway.contract.checks import Check, CheckKind
from gateway.contract.model import Expression, Field, Relationship, SqlRule, UniqueKey
from gateway.contract.strictness import Shift
from gateway.contract.terms import Rule
from gateway.errors import Place
from gateway.validation import fields_read

R = TypeVar("R", bound=Rule)


def check_pairs(old: Field, new: Field, path: str) -> Iterator[ContractPart]:
    """Yields a field's checks, each as the pair that says the most about it."""
    for before, after in paired_rules(old.checks, new.checks):
        kind = next(check.kind for check in (after, before) if check)
        made_or_unmade = kind is CheckKind.REQUIRED and old.required != new.required
        pair = _rule_pair(RequirementPair if made_or_unmade else RulePair, before, after, new.place, path)
        if before and after and kind is CheckKind.ALLOWED and (before.blocks or old.open_enum):
            yield ValuesPair(before, after, path, old.open_enum)
            # The values say more than "tightened" does, but nothing of a change in severity.
            if before.severity != after.severity:
                yield pair
        else:
            yield pair
        if before and after:
            yield ModelPair(f"the rule {after.name}", before, after, after.place)


def stream_rule_pairs(olds: Iterable[R], news: Iterable[R], holder: Place) -> Iterator[ContractPart]:
    for old, new in paired_rules(olds, news):
        yield _rule_pair(RulePair, old, new, holder, "")
        if old and new:
            yield ModelPair(f"the rule {new.name}", old, new, new.place)


def _rule_pair(
    kind: type[RulePair], old: Rule | None, new: Rule | None, holder: Place, path: str
) -> RulePair:
    """Makes the pair of two rules. `path` is that of their field, if they have one."""
    both = [rule for rule in (old, new) if rule]
    return kind(
        both[-1].name,
        new.place if new else holder,
        old.severity if old else None,
        new.severity if new else None,
        _phrase(old, path),
        _phrase(new, path),
        _shift(old, new) if old and new and old.blocks and new.blocks else Shift.NONE,
        not old or not new or canonical_form(old) != canonical_form(new) or old.severity != new.severity,
        (path,) if path else tuple(sorted({each for rule in both for each in _paths(rule)})),
    )


def _shift(old: Rule, new: Rule) -> Shift:
    if isinstance(old, Check) and isinstance(new, Check):
        return check_strictness.of_check(old, new)
    if isinstance(old, SqlRule) and isinstance(new, SqlRule):
        same_query = canonical_form(old.model_copy(update={"threshold": new.threshold})) == canonical_form(
            new
        )
        return strictness.of_threshold(old.threshold, new.threshold) if same_query else Shift.EITHER
    return Shift.NONE if canonical_form(old) == canonical_form(new) else Shift.EITHER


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
            words = f"{path} {rule.phrase()}"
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
