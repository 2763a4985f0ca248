"""Tells `explain` and `lint` about a stream without checking a record: its code, and how its rules run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gateway.codegen.builder import listing
from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.formats.shapes import Shape
from gateway.formats.source import Format
from gateway.guarantees.tally import cells
from gateway.limits import Limits
from gateway.validation.plan import (
    Count,
    CountBands,
    FieldCheck,
    KeyRule,
    NoteEventTime,
    NoteLanded,
    Rule,
    TimeRule,
)
from gateway.validation.python.compiler import compile_payloads
from gateway.validation.python.function import for_contents
from gateway.violations import Code
from gateway.wire.writers import Writer, contract_schema

_NO_SCHEMA = "it depends on the writer's schema, and the contract names no schemaFile"


class ColumnUse(NamedTuple):
    by_record: tuple[str, ...] | None
    """The rules and guarantees that run for each record, while the others run by column."""
    reason: str = ""
    """Why no rule is known to run by column, where `by_record` is None."""


def generated_code(stream: Stream, limits: Limits) -> Iterator[str]:
    """Yields the lines of the validator for the contract's own schema. Raises UsageError without one."""
    if (writer := _own_writer(stream)) is None:
        raise UsageError(f"cannot show the code of {stream.title}: {_NO_SCHEMA}")
    compiled = compile_payloads(stream, writer, limits)
    is_opened_first = stream.format is Format.JSON and stream.envelope
    return listing(for_contents(compiled.plan) if is_opened_first else compiled.validate)


def column_use(stream: Stream, limits: Limits) -> ColumnUse:
    """Tells how a large batch of records with the contract's own schema would be checked."""
    if stream.format is Format.JSON:
        return ColumnUse(None, "it is JSON")
    if (writer := _own_writer(stream)) is None:
        return ColumnUse(None, _NO_SCHEMA)
    if stream.event_type and not stream.event_type_from.startswith(("schema", "header:")):
        return ColumnUse(None, "its type is read from each record")
    from gateway.validation.columns.checker import ColumnChecker
    from gateway.validation.columns.layout import UnsupportedError

    try:
        checker = ColumnChecker(compile_payloads(stream, writer, limits), writer.schema)
    except UnsupportedError as reason:
        return ColumnUse(None, str(reason))
    steps = checker.by_record
    names = [name for step in (*steps.rules, *steps.keys, *steps.counts) for name in _names(step, stream)]
    types = sorted(f"{bound.path}.{Code.TYPE}" for bound in checker.fields_by_record)
    return ColumnUse(tuple(dict.fromkeys([*types, *names])))


def protovalidate_problems(shape: Shape) -> list[str]:
    """Lists the `buf.validate` rules of a Protobuf message that do not compile."""
    # Imported here, so that contracts of other formats do not pay for Protobuf.
    from gateway.validation.protovalidate_rules import uncompilable_rules

    return uncompilable_rules(shape.wire)


def _own_writer(stream: Stream) -> Writer | None:
    if schema := contract_schema(stream):
        return Writer(schema, None, schema.shape)
    return Writer(None) if stream.format is Format.JSON else None


def _names(step: Rule | KeyRule | Count, stream: Stream) -> list[str]:
    match step:
        case FieldCheck():
            return [step.check.name]
        case TimeRule():
            limits = {Code.LATE: step.max_lateness, Code.FUTURE: step.max_clock_skew}
            return [f"{stream.event_time}.{code}" for code, limit in limits.items() if limit is not None]
        case KeyRule():
            order = [f"{step.definition.ordered_field}.{Code.OUT_OF_ORDER}"] if step.ordered else []
            return [*order, *(key.name for key in step.unique)]
        case NoteEventTime():
            return [f"the lag of {step.moment.path[-1].path}"] if step.moment else []
        case NoteLanded():
            return []
        case CountBands():
            return [cells(stream)[cell].guarantee for cell, _, _ in step.bands.values()]
    return [step.name if isinstance(step, Rule) else cells(stream)[step.cell].guarantee]
