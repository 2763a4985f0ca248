"""One contract and one writer's schema become one Python function.

The rules are written first. What they asked for then tells the reader which values to build, and its code
goes in front of theirs. The text of the result is its `__doc__`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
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
from gateway.validation.attributes import ENVELOPE
from gateway.validation.expressions import emit_expressions
from gateway.validation.field_rules import emit_field_rules
from gateway.validation.guarantees.emit import emit_tallies
from gateway.validation.keyed.rules import emit_keyed_rules
from gateway.validation.locations import Location
from gateway.validation.opening import Opener
from gateway.validation.placeholders import emit_unavailable_values
from gateway.validation.readers.avro import AvroReader
from gateway.validation.readers.binary import Demand, Unbound
from gateway.validation.readers.documents import DocumentReader
from gateway.validation.rowless import emit_rowless_rules
from gateway.validation.scope import PARAMETERS, Scope
from gateway.validation.slots import Slot
from gateway.validation.source import Source
from gateway.validation.time_rules import emit_time_rules
from gateway.validation.unlisted import unlisted_members
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import EnvelopeError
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
    if format is Format.JSON and stream.envelope:
        opener, usual = _opener(stream, writer.expected, schema, limits, writer.encrypted_tags)
        return replace(usual, judge=opener.judge_bytes)
    compiler = _Compiler(stream, writer.expected, written, format, limits, writer.encrypted_tags)
    code: Source = compiler.code
    emit_size_limit(code, limits)
    if format is Format.AVRO:
        emit_transcoding(code, schema, limits)
        AvroReader(compiler.scope, code).payload(schema.shape, compiler.demand)
        compiler.open_binary()
    elif format is Format.PROTOBUF:
        compiler.read_protobuf(schema)
        compiler.open_binary()
    else:
        code.add(f"data = {code.const(parse_json)}(data, p, {code.const(limits)})")
        compiler.read_document(schema)
    return compiler.finish()


def compile_documents(stream: Stream, schema: Schema | None, limits: Limits) -> Compiled:
    """For data that is parsed already and, unless the schema is JSON's, has been conformed to it."""
    shape = schema.shape if schema else None
    if stream.envelope:
        opener, usual = _opener(stream, shape, schema, limits, frozenset())
        return replace(usual, judge=opener.judge_document)
    compiler = _Compiler(stream, shape, shape or ANY, Format.JSON, limits)
    compiler.code.add(f"size = {limits.decimal_digits}")
    json_schema: Any = schema if schema and schema.format is Format.JSON else None
    compiler.read_document(json_schema)
    return compiler.finish()


def _opener(
    stream: Stream, expected: Shape | None, schema: Any, limits: Limits, encrypted_tags: frozenset[str]
) -> tuple[Opener, Compiled]:
    """Gives the opener of a writer's documents, and what it uses for those that bring no schema."""
    written = schema.shape if schema else ANY

    def compiled_for(shape: Shape) -> Compiled:
        compiler = _Compiler(stream, expected, shape, Format.JSON, limits, encrypted_tags)
        compiler.read_document(None)
        compiler.take_attributes("data" if compiler.scope.envelope.row else "attributes")
        return compiler.finish("data, size, attributes")

    check = None
    if schema and schema.format is Format.JSON:
        from gateway.validation.json_schema_rules import schema_check

        check = schema_check(schema, stream, limits.violations)
    usual = compiled_for(written)
    opener = Opener(
        stream,
        written,
        lambda shape: (usual if shape is written else compiled_for(shape)).judge,
        check,
        limits,
    )
    return opener, usual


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
        self._rowless = emit_rowless_rules(scope)
        markers = () if format is Format.JSON else scope.envelope.markers(written.members)
        self._markers = {name: operand.source for name in markers if (operand := scope.field(name))}
        scope.root.bind_declared()
        if scope.attributes:
            _complete(scope.attributes)

        self.code = code = scope.code.fork()
        code.add(
            "unknown = ()", *["of_the_key = len(found)"] * bool(stream.envelope and format is not Format.JSON)
        )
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
        if isinstance(self.demand, Slot):
            DocumentReader(self.scope, code).check("data", self.demand, Location())

    def open_binary(self) -> None:
        """Adds the code that opens the envelope of an Avro or Protobuf record, once that has been read."""
        code, scope = self.code, self.scope
        if scope.envelope.row or not scope.envelope.attributes:
            self.take_attributes("root")
            return
        pairs = ", ".join(f"{code.const(name)}: {variable}" for name, variable in self._markers.items())
        markers = f"{{{pairs}}} if has_row else {{}}"
        with code.block("try:"):
            opening = f"{code.const(scope.envelope.open)}({markers}, headers, {code.const(scope.limits)})"
            code.add(f"row, attributes, _ = {opening}")
        with code.block(f"except {code.const(EnvelopeError)} as error:"):
            code.add("found.append(error.violation)", "return")
        with code.block("if row is None:"):  # A delete, whose fillers may have been found wrong.
            code.add("has_row = False", "del found[of_the_key:]")
        self.take_attributes("attributes")

    def take_attributes(self, source: str) -> None:
        """Puts the envelope's attributes in their variable, where a rule reads them."""
        if not (slot := self.scope.attributes):
            return
        variable, code = self.scope.variables[ENVELOPE], self.code
        code.add(f"{variable} = {source}")
        with code.block(f"if {variable} is None:"):
            code.add(f"unknown += ({code.const(ENVELOPE)},)")
        if slot is not self.demand:
            DocumentReader(self.scope, code).check(variable, slot, Location().member(ENVELOPE))

    def _classified_paths(self) -> frozenset[str]:
        envelope = self.scope.envelope
        return frozenset(
            path for row in (envelope.row, *envelope.copies) for path in _classified(self.scope.root, row)
        )

    def finish(self, parameters: str = "data, p") -> Compiled:
        code, scope, root = self.code, self.scope, self.scope.root
        with code.block("if has_row:"):
            emit_unavailable_values(scope, code)
            code.extend(scope.code)
        if scope.envelope.may_lack_row:
            with code.when("not has_row"):
                code.extend(self._rowless)
        else:
            with code.block("elif not unknown:"):
                code.add(f"found.append({code.const(_NULL_RECORD)})")
        records = (root.written.options or (root.written,)) if root.written else ()
        return Compiled(
            code.define("judge", f"{parameters}, found, {PARAMETERS}"),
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
    """Gives the slot of a record that holds the row beside its attributes."""
    declared = Field(name="", wire_name="", place=scope.stream.place, type=LogicalType.OBJECT)
    slot = scope.attributes or Slot("", "", declared, None, scope.envelope.content_shape(written))
    slot.members[scope.root.name] = scope.root
    return slot


def _complete(attribute: Slot) -> None:
    """Binds all that is in the attributes that are read whole. No other's type is checked."""
    if attribute.whole:
        attribute.bind_declared()
    for inner in filter(None, (*attribute.members.values(), attribute.items)):
        _complete(inner)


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
