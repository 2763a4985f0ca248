"""The JSON that Confluent's Schema Registry API answers with."""

from __future__ import annotations

from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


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
    type: str | None = None
    tags: list[str] | None = None
    disabled: bool | None = None


class RuleSet(_Answer):
    migration_rules: list[Rule] | None = None
    domain_rules: list[Rule] | None = None
    encoding_rules: list[Rule] | None = None

    @property
    def active(self) -> list[Rule]:
        groups = (self.migration_rules, self.domain_rules, self.encoding_rules)
        return [rule for group in groups for rule in group or () if not rule.disabled]


class Definition(_Answer):
    """A schema whose references have not been fetched."""

    text: str = Field(alias="schema")
    schema_type: str | None = None
    references: list[Reference] | None = None
    metadata: dict[str, Any] | None = None
    rule_set: RuleSet | None = None

    def as_request(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True, include=set(Definition.model_fields))


class Version(Definition, SubjectVersion, Identified):
    guid: UUID | None = None

    @property
    def label(self) -> str:
        return f"{self.subject} version {self.version}"
