"""One contract and one writer's schema become one Python function.

The rules are written first. What they asked for then tells the reader which values to build, and its code
goes in front of theirs. The text of the result is its `__doc__`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from gateway.contract.model import Field, LogicalType, Stream
from gateway.formats.avro.schema import JsonEncodedAvro
from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.schemas import Schema
from gateway.formats.shapes import ANY, Shape
from gateway.formats.source import Format
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.validation.expressions import emit_expressions
from gateway.validation.field_rules import emit_field_rules
from gateway.validation.guarantees.emit import emit_tallies
from gateway.validation.keyed.rules import emit_keyed_rules
from gateway.validation.locations import Location
from gateway.validation.placeholders import emit_unavailable_values
from gateway.validation.readers.avro import AvroReader
from gateway.validation.readers.binary import Demand, Unbound
from gateway.validation.readers.documents import DocumentReader
from gateway.validation.scope import PARAMETERS, Scope
from gateway.validation.slots import Slot
from gateway.validation.source import Source
from gateway.validation.time_rules import emit_time_rules
from gateway.validation.unlisted import unlisted_members
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import Envelope
from gateway.wire.writers import Writer, contract_schema

if TYPE_CHECKING:
    from gateway.formats.json.schema import JsonSchema
    from gateway.formats.protobuf.schema import ProtobufSchema

Judge = Callable[..., None]
"""Takes `data, p, found` and then `scope.PARAMETERS`.

The payload starts at `p`, and violations go in `found`.
Raises MalformedError or LimitError, before any rule has run.
"""

_NULL_RECORD = Violation.of_record(Code.TYPE, "the record is null, and must be an object")


@dataclass(frozen=True)
class Compiled:
    judge: Judge
    unlisted_fields: tuple[str, ...]
    unenforced: tuple[str, ...]
    classified_paths: frozenset[str]


def contract_scope(stream: Stream, limits: Limits = DEFAULT_LIMITS) -> Scope:
    """The contract bound to its own schema file, or to nothing."""
    return schema_scope(stream, contract_schema(stream), limits)


def schema_scope(stream: Stream, schema: Schema | None, limits: Limits) -> Scope:
    shape = schema.shape if schema else None
    return Scope(stream, shape, shape, limits)


def compile_payloads(stream: Stream, writer: Writer, limits: Limits) -> Compiled:
    """Compiles the contract for the bytes of one writer. Without a schema they are JSON."""
    schema: Any = writer.schema
    format, written = (schema.format, schema.shape) if schema else (Format.JSON, ANY)
    compiler = _Compiler(stream, writer.expected, written, format, limits, writer.encrypted_tags)
    code: Source = compiler.code
    emit_size_limit(code, limits)
    if format is Format.AVRO:
        emit_transcoding(code, schema, limits)
        AvroReader(compiler.scope, code).payload(schema.shape, compiler.demand)
    elif format is Format.PROTOBUF:
        compiler.read_protobuf(schema)
    else:
        code.add(f"data = {code.const(parse_json)}(data, p, {code.const(limits)})")
        compiler.read_document(schema)
    return compiler.finish()


def compile_documents(stream: Stream, schema: Schema | None, limits: Limits) -> Compiled:
    """For data that is parsed already and, unless the schema is JSON's, has been conformed to it."""
    shape = schema.shape if schema else None
    compiler = _Compiler(stream, shape, shape or ANY, Format.JSON, limits)
    compiler.code.add(f"size = {limits.decimal_digits}")
    json_schema: Any = schema if schema and schema.format is Format.JSON else None
    compiler.read_document(json_schema)
    return compiler.finish()


def emit_size_limit(code: Source, limits: Limits) -> None:
    with code.block(f"if (size := len(data)) > {limits.record_bytes}:"):
        code.add(f"raise {code.const(LimitError.past)}({code.const(limits)}, {code.const('record_bytes')})")


def emit_transcoding(code: Source, schema: Schema, limits: Limits) -> None:
    if isinstance(schema, JsonEncodedAvro):
        code.add(
            f"data = {code.const(schema.to_binary)}(data, p, {code.const(limits)})", "p, size = 0, len(data)"
        )


class _Compiler:
    def __init__(
        self,
        stream: Stream,
        expected: Shape | None,
        written: Shape,
        format: Format,
        limits: Limits,
        encrypted_tags: frozenset[str] = frozenset(),
    ) -> None:
        self.scope = scope = Scope(
            stream,
            expected,
            written,
            limits,
            fixed_point=format is Format.AVRO,
            loose=format is Format.JSON,
            encrypted_tags=encrypted_tags,
        )
        emit_field_rules(scope)
        self._skipped_rules = emit_expressions(scope)
        emit_time_rules(scope)
        emit_keyed_rules(scope)  # After all that can reject a record, since it remembers those that pass.
        emit_tallies(scope)
        scope.root.bind_declared()

        self.code = code = scope.code.fork()
        code.add("unknown = ()")
        self.demand: Demand = Unbound.SKIP
        if format is not Format.JSON and (fault := scope.envelope.fault(written.members)):
            code.add(f"found.append({code.const(fault)})")
        if scope.envelope.row:
            self.demand = _envelope_slot(scope, written)
        elif stream.fields or scope.variables or stream.unlisted_fields != "allow":
            self.demand = scope.root
        code.add(f"has_row = {self.demand is Unbound.SKIP}")

    def read_protobuf(self, schema: ProtobufSchema) -> None:
        from gateway.validation.protovalidate_rules import protovalidate_check
        from gateway.validation.readers.protobuf import ProtobufReader

        ProtobufReader(self.scope, self.code).payload(schema, self.demand)
        if check := protovalidate_check(schema.message, self._classified_paths(), self.scope.limits):
            self.code.add(f"found += {self.code.const(check)}(message)")

    def read_document(self, schema: JsonSchema | None) -> None:
        code, stream = self.code, self.scope.stream
        if schema:
            from gateway.validation.json_schema_rules import schema_violations

            explain = partial(schema_violations, schema, stream, self.scope.limits.violations)
            with code.block(f"if not {code.const(schema.validator.is_valid)}(data):"):
                code.add(f"found += {code.const(explain)}(data)")
        if stream.envelope:
            code.add(f"data = {code.const(partial(_unwrap, self.scope.envelope))}(data, found)")
        if isinstance(self.demand, Slot):
            DocumentReader(self.scope, code).check("data", self.demand, Location())

    def _classified_paths(self) -> frozenset[str]:
        envelope = self.scope.envelope
        return frozenset(
            path for row in (envelope.row, *envelope.copies) for path in _classified(self.scope.root, row)
        )

    def finish(self) -> Compiled:
        code, scope, root = self.code, self.scope, self.scope.root
        with code.block("if has_row:"):
            emit_unavailable_values(scope, code)
            code.extend(scope.code)
        if not scope.envelope.may_lack_row:
            with code.block("elif not unknown:"):
                code.add(f"found.append({code.const(_NULL_RECORD)})")
        records = (root.written.options or (root.written,)) if root.written else ()
        return Compiled(
            code.define("judge", f"data, p, found, {PARAMETERS}"),
            tuple({member.name: None for record in records for member in unlisted_members(root, record)}),
            (
                *(
                    f"value rules of the encrypted field {slot.path}"
                    for slot in root.walk()
                    if slot.encrypted
                ),
                *(f"the rule {name}, which reads an encrypted field" for name in self._skipped_rules),
            ),
            self._classified_paths(),
        )


def _envelope_slot(scope: Scope, written: Shape) -> Slot:
    declared = Field(name="", wire_name="", place=scope.stream.place, type=LogicalType.OBJECT)
    slot = Slot("", "", declared, None, written)
    slot.members[scope.envelope.row] = scope.root
    return slot


def _unwrap(envelope: Envelope, document: Any, found: list[Violation]) -> Any:
    document = envelope.unwrap(document)
    if isinstance(document, dict) and (fault := envelope.fault(document)):
        found.append(fault)
    return document


def _classified(slot: Slot, path: str) -> list[str]:
    """The writer's paths to the values that must not be quoted."""
    if slot.classified:
        return [path]
    paths = [each for inner in (slot.items, slot.keys) if inner for each in _classified(inner, path)]
    if slot.hides_keys:
        paths.append(path)
    for member in slot.members.values():
        if slot.written and (source := member.source_in(slot.written)):
            paths += _classified(member, f"{path}.{source.name}" if path else source.name)
    return paths
