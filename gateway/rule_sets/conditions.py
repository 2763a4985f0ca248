"""Decides which rules of a `ruleSet` are conditions that the gateway can run, and why others are not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gateway.cel.syntax import Node, parse
from gateway.cel.tokens import ExpressionError
from gateway.formats.rule_set import RegistryRule, RuleSet
from gateway.wording import printable

_CEL_TYPES = ("CEL", "CEL_FIELD")


@dataclass(frozen=True, eq=False)
class Condition:
    rule: RegistryRule
    guard_text: str
    body_text: str
    later_tags: frozenset[str]
    """Fields with one of these are transformed after it ran, so the record no longer shows what it saw."""

    @property
    def of_fields(self) -> bool:
        return self.rule.type == "CEL_FIELD"

    @property
    def guard(self) -> Node | None:
        return parse(self.guard_text) if self.guard_text else None

    @property
    def body(self) -> Node:
        return parse(self.body_text)

    @cached_property
    def words(self) -> frozenset[str]:
        """Gives every name and text in it, among which are the members that it reads."""
        return frozenset(each.value for each in self.nodes() if isinstance(each.value, str))

    def nodes(self) -> Iterator[Node]:
        pending = [self.body, *filter(None, [self.guard])]
        while pending:
            yield (node := pending.pop())
            pending += node.children

    def applies_to(self, tags: frozenset[str]) -> bool:
        return self.of_fields and (not self.rule.tags or not self.rule.tags.isdisjoint(tags))


def conditions_of(rule_set: RuleSet) -> tuple[list[Condition], dict[RegistryRule, str]]:
    """Gives the conditions for writing, and for each other rule why it is not run."""
    conditions, gaps = [], {}
    for position, rule in enumerate(rule_set.rules):
        if rule.kind == "CONDITION" and rule.on_write and rule.on_failure == "NONE":
            continue  # Its own serializer does nothing about a failure either.
        later = [
            each for each in rule_set.rules[position + 1 :] if each.on_write and each.kind == "TRANSFORM"
        ]
        guard, semicolon, body = rule.expr.partition(";")
        if not (semicolon and rule.has_guard):
            guard, body = "", rule.expr
        later_tags = frozenset(tag for each in later for tag in each.tags)
        condition = Condition(rule, guard.strip(), body.strip(), later_tags)
        if why := _why_not(condition, later):
            gaps[rule] = why
        else:
            conditions.append(condition)
    return conditions, gaps


def gap_sentence(rule: RegistryRule, why: str) -> str:
    return printable(f"the rule {rule.name} of its ruleSet, {why}")


def _why_not(condition: Condition, later: list[RegistryRule]) -> str | None:
    rule = condition.rule
    if rule.phase == "migration":
        return "which is a migration"
    if rule.kind != "CONDITION":
        return "which is a transform"
    if not rule.on_write:
        return "which is not for writing"
    if rule.type not in _CEL_TYPES:
        return f"which is of the type {rule.type}"
    if rule.on_failure not in ("ERROR", "DLQ"):
        return f"whose action {rule.on_failure} is the producer's own"
    # Only a transform of fields is held to its tags.
    if changes := [each for each in later if not each.tags or each.type in ("CEL", "JSONATA")]:
        return f"since {changes[0].name} may have changed the record after it"
    try:
        list(condition.nodes())
    except ExpressionError as error:
        return f"which does not compile: {error.message}"
    return None
