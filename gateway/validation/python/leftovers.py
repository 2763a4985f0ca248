"""The function for the steps of a plan that cannot run by column.

It is called for a record that the columns have accepted, so it decodes only the fields that its steps read.
Like the columns it only accepts: at the first thing that is wrong it returns False, with nothing remembered.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from gateway.binding.attributes import ENVELOPE
from gateway.binding.fields import BoundField
from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.source import Format
from gateway.validation.plan import Plan, Steps, fields_read
from gateway.validation.python.compiler import Compiled
from gateway.validation.python.function import FunctionWriter
from gateway.validation.python.placeholders import emit_unavailable_values
from gateway.validation.python.steps import emit_steps


class Leftovers(NamedTuple):
    passes: Callable[..., bool]
    """Takes `key_state, tally, data, p, key, headers, timestamp, offset`, and then the positions."""
    positions: tuple[BoundField, ...]
    """The fields of an Avro record for which it must be told where they start."""


def write_leftovers(
    compiled: Compiled, schema: Any, steps: Steps, fields: Collection[BoundField]
) -> Leftovers | None:
    """Writes the function, if there is anything to do. `fields` are read for their types alone."""
    plan = compiled.plan
    opens = plan.record.envelope.opens_each_record
    if steps == Steps() and not (fields or opens or compiled.rule_set or _has_buf_rules(plan, schema)):
        return None
    only = _fields_to_read(plan, steps, fields)
    function = FunctionWriter(plan, only)
    code, scope = function.code, function.scope
    if compiled.rule_set:
        code.comment("The conditions of the schema's ruleSet")
        with code.block(f"if {code.const(compiled.rule_set)}(data, p, timestamp):"):
            code.add("return False")
    with code.block("try:"):
        function.read_binary(schema)
    with code.block(f"except {code.const((MalformedError, LimitError, RecursionError))}:"):
        code.add("return False")
    with code.block("if found or not has_row:"):
        code.add("return False")
    variables = {
        name: variable for name, variable in scope.variables.items() if plan.record.fields_read[name] in only
    }
    emit_unavailable_values(scope, code, variables)
    emit_steps(scope, steps)
    code.add("return True")
    parameters = ["key_state, tally, data, p, key, headers, timestamp, offset", *function.positions.values()]
    return Leftovers(code.define("leftovers", ", ".join(parameters)), tuple(function.positions))


def _fields_to_read(plan: Plan, steps: Steps, fields: Collection[BoundField]) -> set[BoundField]:
    record = plan.record
    names = {name for step in (*steps.rules, *steps.keys, *steps.counts) for name in fields_read(step)}
    only = {record.root, *fields, *plan.markers.values(), *(record.fields_read[name] for name in names)}
    if record.attributes and ENVELOPE in names:
        only.update(record.attributes.members.values())
    return only


def _has_buf_rules(plan: Plan, schema: Any) -> bool:
    if plan.format is not Format.PROTOBUF:
        return False
    from gateway.validation.protovalidate_rules import has_protovalidate_rules

    return has_protovalidate_rules(schema.message)
