"""Every rule, as `gateway rules` and the manual list them."""

from __future__ import annotations

from dataclasses import dataclass

from gateway.breaking import comparison
from gateway.breaking.avro import check as avro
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

    @property
    def is_default(self) -> bool:
        return not DEFAULT_CATEGORIES.isdisjoint(self.categories)


def all_rules() -> list[Entry]:
    """By id. A rule that several formats have is listed once."""
    entries: dict[str, Entry] = {}
    for rule in (*rules_in(comparison), *protobuf.RULES, *avro.RULES, *json_schema.RULES):
        categories = tuple(each for each in Category if each in rule.categories)
        entries.setdefault(
            rule.id, Entry(rule.id, categories, rule.pair.formats, rule.severity, rule.purpose)
        )
    return sorted(entries.values(), key=lambda entry: entry.id)
