"""Makes the plan and the validator for a contract and a writer's schema."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gateway.binding.unlisted import unlisted_members
from gateway.contract.model import Stream
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, Shape
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.validation.plan import Plan
from gateway.validation.planning.planner import make_plan
from gateway.validation.python.function import CompiledValidator, for_contents, for_documents, for_payloads
from gateway.validation.python.opening import Opener
from gateway.violations import Violation
from gateway.wire.writers import Writer

RuleSetCheck = Callable[[bytes, int, int | None], list[Violation]]
"""Takes well-formed bytes, the place where their payload starts, and the Kafka timestamp."""


@dataclass(frozen=True)
class Compiled:
    validate: CompiledValidator
    plan: Plan
    unenforced: tuple[str, ...]
    rule_set: RuleSetCheck | None = None
    """The conditions of the writer's registry entry, which `validate` runs beside the plan."""

    @property
    def unlisted_fields(self) -> tuple[str, ...]:
        root = self.plan.record.root
        records = (root.written.options or (root.written,)) if root.written else ()
        return tuple({member.name: None for record in records for member in unlisted_members(root, record)})


def compile_payloads(stream: Stream, writer: Writer, limits: Limits) -> Compiled:
    """Compiles the contract for the bytes of one writer. Without a schema they are JSON."""
    schema, tags = writer.schema, writer.encrypted_tags
    format, written = (schema.format, schema.shape) if schema else (Format.JSON, ANY)
    plan = make_plan(stream, writer.expected, written, format, limits, tags)
    if format is Format.JSON and stream.envelope:
        return Compiled(_opener(plan, schema, tags).validate_bytes, plan, plan.unenforced)
    return Compiled(for_payloads(plan, schema), plan, plan.unenforced)


def compile_documents(stream: Stream, schema: Schema | None, limits: Limits) -> Compiled:
    """Compiles the contract for parsed data, which is conformed to the schema unless that is JSON's."""
    shape = schema.shape if schema else None
    plan = make_plan(stream, shape, shape or ANY, Format.JSON, limits)
    if stream.envelope:
        return Compiled(_opener(plan, schema, frozenset()).validate_document, plan, plan.unenforced)
    json_schema: Any = schema if schema and schema.format is Format.JSON else None
    return Compiled(for_documents(plan, json_schema), plan, plan.unenforced)


def _opener(usual: Plan, schema: Any, encrypted_tags: frozenset[str]) -> Opener:
    """Makes the envelope's opener. `usual` is the plan for documents that bring no schema."""
    stream, limits, check = usual.stream, usual.limits, None

    def compile_for(shape: Shape) -> CompiledValidator:
        if shape is usual.written:
            return for_contents(usual)
        return for_contents(
            make_plan(stream, usual.record.expected, shape, Format.JSON, limits, encrypted_tags)
        )

    if schema and schema.format is Format.JSON:
        from gateway.validation.json_schema_rules import schema_check

        check = schema_check(schema, stream, limits.violations)
    return Opener(stream, usual.written, compile_for, check, limits)
