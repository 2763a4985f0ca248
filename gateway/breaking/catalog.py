"""Collects every rule, as `gateway rules` and the manual list them."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.breaking import comparison
from gateway.breaking.avro import check as avro
from gateway.breaking.blame import PURPOSES, CheckRule
from gateway.breaking.contract import rules as contract
from gateway.breaking.json_schema import check as json_schema
from gateway.breaking.protobuf import catalog as protobuf
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category, rules_in
from gateway.formats.source import Format
from gateway.violations import Severity


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    categories: tuple[Category, ...]
    formats: tuple[Format, ...]
    severity: Severity
    purpose: str
    level: str | None = None
    """For a kind of change to a contract, how far `version` must rise."""

    @property
    def is_default(self) -> bool:
        return not self.categories or not DEFAULT_CATEGORIES.isdisjoint(self.categories)


def all_rules() -> list[Entry]:
    """Returns every rule, sorted by id. A rule that several formats have is listed once."""
    entries: dict[str, Entry] = {}
    for rule in (*rules_in(comparison), *protobuf.RULES, *avro.RULES, *json_schema.RULES, *contract.RULES):
        categories = tuple(each for each in Category if each in rule.categories)
        level = str(rule.level) if rule.level else None
        entries.setdefault(
            rule.id, Entry(rule.id, categories, rule.pair.formats, rule.severity, rule.purpose, level)
        )
    for check, purpose in PURPOSES.items():
        severity = Severity.ERROR if check is CheckRule.FILE_NOT_PARSED else Severity.WARNING
        entries[check] = Entry(check, (), tuple(Format), severity, purpose)
    return sorted(entries.values(), key=lambda entry: entry.id)
