"""The JSON that Confluent's Schema Registry API answers with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from gateway.formats.rule_set import RegistryRule, RuleSet


class _Answer(BaseModel):
    # Unknown keys are kept, so that a copy of a schema is the same schema and gets the same id.
    model_config = ConfigDict(frozen=True, extra="allow", alias_generator=to_camel)


class Identified(_Answer):
    id: int


class SubjectVersion(_Answer):
    subject: str
    version: int


class Reference(SubjectVersion):
    name: str


class Rule(_Answer):
    name: str | None = None
    doc: str | None = None
    kind: str | None = None
    mode: str | None = None
    type: str | None = None
    tags: list[str] | None = None
    params: dict[str, Any] | None = None
    expr: str | None = None
    on_failure: str | None = None
    disabled: bool | None = None

    def read(self, phase: str, properties: Mapping[str, Any]) -> RegistryRule:
        semicolon_is_text = {**properties, **(self.params or {})}.get("cel.ignore.guard.separator")
        return RegistryRule(
            self.name or self.type or "unnamed",
            phase,
            (self.kind or "TRANSFORM").upper(),
            (self.mode or "WRITEREAD").upper(),
            (self.type or "").upper(),
            frozenset(self.tags or ()),
            self.expr or "",
            self.doc or "",
            # `A,B` names the action for writing, and then that for reading.
            (self.on_failure or "ERROR").partition(",")[0].strip().upper(),
            has_guard=str(semicolon_is_text).lower() != "true",
        )


class Rules(_Answer):
    migration_rules: list[Rule] | None = None
    domain_rules: list[Rule] | None = None
    encoding_rules: list[Rule] | None = None
    enable_at: str | None = None


class Metadata(_Answer):
    tags: dict[str, list[str]] | None = None
    properties: dict[str, Any] | None = None


class Definition(_Answer):
    """A schema whose references have not been fetched."""

    text: str = Field(alias="schema")
    schema_type: str | None = None
    references: list[Reference] | None = None
    metadata: Metadata | None = None
    rule_set: Rules | None = None

    def active_rules(self) -> RuleSet:
        rules, metadata = self.rule_set or Rules(), self.metadata or Metadata()
        phases = {
            "migration": rules.migration_rules,
            "domain": rules.domain_rules,
            "encoding": rules.encoding_rules,
        }
        return RuleSet(
            tuple(
                rule.read(phase, metadata.properties or {})
                for phase, listed in phases.items()
                for rule in listed or ()
                if not rule.disabled and rules.enable_at != "NONE"
            ),
            {pattern: frozenset(tags) for pattern, tags in (metadata.tags or {}).items()},
            inline='"confluent:rules"' in self.text,
        )

    def as_request(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True, include=set(Definition.model_fields))


class Version(Definition, SubjectVersion, Identified):
    guid: UUID | None = None

    @property
    def label(self) -> str:
        return f"{self.subject} version {self.version}"
