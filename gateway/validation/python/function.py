"""Writes a plan as one Python function: first the code that reads a record, then the plan's steps."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any

from gateway.binding.attributes import ENVELOPE
from gateway.binding.fields import BoundField
from gateway.codegen.builder import CodeBuilder
from gateway.codegen.locations import Location
from gateway.codegen.scope import PARAMETERS, Scope
from gateway.formats.avro.schema import JsonEncodedAvro
from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.schemas import Schema
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.validation.plan import Plan
from gateway.validation.python.placeholders import emit_unavailable_values
from gateway.validation.python.readers.avro import AvroReader
from gateway.validation.python.readers.binary import Unbound
from gateway.validation.python.readers.documents import DocumentReader
from gateway.validation.python.steps import emit_steps
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import EnvelopeError

if TYPE_CHECKING:
    from gateway.formats.json.schema import JsonSchema

CompiledValidator = Callable[..., None]
"""Takes `data, p, found` and then `scope.PARAMETERS`.

The payload starts at `p`, and violations go in `found`.
Raises MalformedError or LimitError, before any rule has run.
"""

_NULL_RECORD = Violation.of_record(Code.TYPE, "the record is null, and must be an object")


def for_payloads(plan: Plan, schema: Any) -> CompiledValidator:
    """Writes the validator of a writer's bytes. Without a schema they are JSON."""
    function = FunctionWriter(plan)
    code = function.code
    emit_size_limit(code, plan.limits)
    if plan.format is Format.JSON:
        code.add(f"data = {code.const(parse_json)}(data, p, {code.const(plan.limits)})")
        function.read_document(schema)
    else:
        emit_transcoding(code, schema, plan.limits)
        function.read_binary(schema)
    return function.finish("data, p")


def for_documents(plan: Plan, schema: JsonSchema | None) -> CompiledValidator:
    """Writes the validator of records that are parsed already."""
    function = FunctionWriter(plan)
    function.code.add(f"size = {plan.limits.decimal_digits}")
    function.read_document(schema)
    return function.finish("data, p")


def for_contents(plan: Plan) -> Callable[..., None]:
    """Writes the validator of what a JSON envelope holds, as `opening.ContentValidator` describes it."""
    function = FunctionWriter(plan)
    function.read_document(None)
    function.take_attributes("data" if plan.record.envelope.row else "attributes")
    return function.finish("data, size, attributes")


def emit_size_limit(code: CodeBuilder, limits: Limits) -> None:
    with code.block(f"if (size := len(data)) > {limits.record_bytes}:"):
        code.add(f"raise {code.const(LimitError.past)}({code.const(limits)}, {code.const('record_bytes')})")


def emit_transcoding(code: CodeBuilder, schema: Schema, limits: Limits) -> None:
    if isinstance(schema, JsonEncodedAvro):
        code.add(
            f"data = {code.const(schema.to_binary)}(data, p, {code.const(limits)})", "p, size = 0, len(data)"
        )


class FunctionWriter:
    def __init__(self, plan: Plan, only: Collection[BoundField] | None = None) -> None:
        """Starts the function. With `only` it reads just those fields, and returns False at a violation."""
        self._plan, self._only = plan, only
        self.scope = scope = Scope(plan.record, only_accepts=only is not None)
        self.code = code = scope.code
        self.positions: dict[BoundField, str] = {}
        if only is not None:
            code.add("found, replayed, size = [], False, len(data)")
        is_binary = plan.format is not Format.JSON
        code.add("unknown = ()", *["of_the_key = len(found)"] * bool(plan.stream.envelope and is_binary))
        if is_binary and (fault := scope.envelope.fault(plan.written.members)):
            code.add(f"found.append({code.const(fault)})")
        code.add(f"has_row = {plan.payload is None}")

    def read_binary(self, schema: Any) -> None:
        plan, code, demand = self._plan, self.code, self._plan.payload or Unbound.SKIP
        if plan.format is Format.AVRO:
            reader = AvroReader(self.scope, code, self._only)
            if plan.payload or self._only is None:
                reader.payload(schema.shape, demand)
            self.positions = reader.positions
        else:
            from gateway.validation.protovalidate_rules import protovalidate_check
            from gateway.validation.python.readers.protobuf import ProtobufReader

            ProtobufReader(self.scope, code, self._only).payload(schema, demand)
            if check := protovalidate_check(schema.message, classified_paths(plan), plan.limits):
                code.comment("The schema's buf.validate options")
                code.add(f"found += {code.const(check)}(message)")
        self._open_binary()

    def read_document(self, schema: JsonSchema | None) -> None:
        code, plan = self.code, self._plan
        if schema:
            from gateway.validation.json_schema_rules import schema_violations

            explain = partial(schema_violations, schema, plan.stream, plan.limits.violations)
            code.comment("The JSON Schema")
            with code.block(f"if not {code.const(schema.validator.is_valid)}(data):"):
                code.add(f"found += {code.const(explain)}(data)")
        if plan.payload:
            DocumentReader(self.scope, code).check("data", plan.payload, Location())

    def take_attributes(self, source: str) -> None:
        """Puts the envelope's attributes in their variable, where a rule reads them."""
        if not (bound := self._plan.record.attributes):
            return
        variable, code = self.scope.variables[ENVELOPE], self.code
        code.add(f"{variable} = {source}")
        with code.block(f"if {variable} is None:"):
            code.add(f"unknown += ({code.const(ENVELOPE)},)")
        if bound is not self._plan.payload:
            DocumentReader(self.scope, code).check(variable, bound, Location().member(ENVELOPE))

    def finish(self, parameters: str) -> CompiledValidator:
        code, scope, plan = self.code, self.scope, self._plan
        with code.block("if has_row:"):
            emit_unavailable_values(scope, code, scope.variables)
            emit_steps(scope, plan.steps)
        if scope.envelope.may_lack_row:
            with code.when("not has_row"):
                emit_steps(scope, plan.steps_without_row)
        else:
            with code.block("elif not unknown:"):
                code.add(f"found.append({code.const(_NULL_RECORD)})")
        return code.define("validate", f"{parameters}, found, {PARAMETERS}")

    def _open_binary(self) -> None:
        """Adds the code that opens the envelope of an Avro or Protobuf record, once that has been read."""
        code, scope = self.code, self.scope
        if not scope.envelope.opens_each_record:
            self.take_attributes("root")
            return
        markers = self._plan.markers.items()
        pairs = ", ".join(f"{code.const(name)}: {scope.variables[bound.name]}" for name, bound in markers)
        code.comment("Open the envelope")
        with code.block("try:"):
            arguments = f"{{{pairs}}} if has_row else {{}}, headers, {code.const(scope.limits)}"
            code.add(f"row, attributes, _ = {code.const(scope.envelope.open)}({arguments})")
        with code.block(f"except {code.const(EnvelopeError)} as error:"):
            code.add("found.append(error.violation)", "return False" if scope.only_accepts else "return")
        with code.block("if row is None:"):  # A delete, whose fillers may have been found wrong.
            code.add("has_row = False", "del found[of_the_key:]")
        self.take_attributes("attributes")


def classified_paths(plan: Plan) -> frozenset[str]:
    """Gives the writer's paths to the values that must not be quoted."""
    envelope, root = plan.record.envelope, plan.record.root
    return frozenset(path for row in (envelope.row, *envelope.copies) for path in _classified(root, row))


def _classified(bound: BoundField, path: str) -> list[str]:
    if bound.classified:
        return [path]
    paths = [each for inner in (bound.items, bound.keys) if inner for each in _classified(inner, path)]
    if bound.hides_keys:
        paths.append(path)
    for member in bound.members.values():
        if bound.written and (source := member.source_in(bound.written)):
            paths += _classified(member, f"{path}.{source.name}" if path else source.name)
    return paths
