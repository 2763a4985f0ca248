"""The rules and tags that Confluent's registry keeps beside a schema."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

_WILDCARDS = {"**": ".*", "*": "[^.]*", "?": "[^.]"}


@dataclass(frozen=True, eq=False)
class RegistryRule:
    name: str
    phase: str = "domain"
    """`domain`, `migration` or `encoding`."""
    kind: str = "TRANSFORM"
    mode: str = "WRITEREAD"
    type: str = ""
    tags: frozenset[str] = frozenset()
    expr: str = ""
    doc: str = ""
    on_failure: str = "ERROR"
    """The action for a write that fails it."""
    has_guard: bool = True
    """False where a semicolon in `expr` is only text."""

    @property
    def on_write(self) -> bool:
        return self.phase == "domain" and self.mode in ("WRITE", "WRITEREAD")


@dataclass(frozen=True, eq=False)
class RuleSet:
    rules: tuple[RegistryRule, ...] = ()
    """Those that are not disabled, in their order."""
    tags: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By a pattern for the full names of fields, in which `*` stays within a name and `**` crosses dots."""
    inline: bool = False
    """Whether the schema's own text has `confluent:rules`."""

    def tags_of(self, full_name: str) -> frozenset[str]:
        return frozenset(
            tag for pattern, tags in self._patterns if pattern.fullmatch(full_name) for tag in tags
        )

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], frozenset[str]]]:
        import re2  # Here, since most processes need none.

        return [(re2.compile(_as_regex(pattern)), tags) for pattern, tags in self.tags.items()]


NO_RULES = RuleSet()


def _as_regex(pattern: str) -> str:
    parts = re.split(r"(\*\*|[*?])", pattern.replace("**.*", "**"))
    return "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
