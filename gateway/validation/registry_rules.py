"""Puts the rules of a writer's registry entry in front of the contract's own."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from gateway.contract.model import Stream
from gateway.formats.faults import LimitError
from gateway.formats.json.parsing import parse_json
from gateway.formats.source import Format
from gateway.limits import Limits
from gateway.validation.python.compiler import Compiled, compile_payloads
from gateway.validation.python.well_formed import payload_check
from gateway.violations import Severity, Violation
from gateway.wire.writers import Writer


def compile_writer(stream: Stream, writer: Writer, limits: Limits) -> Compiled:
    """Compiles all that a stream checks in the records of one writer."""
    compiled, schema, rule_set = compile_payloads(stream, writer, limits), writer.schema, writer.rule_set
    if stream.registry_rules == "ignore" or schema is None or not (rule_set.rules or rule_set.inline):
        names = (f"the rule {rule.name} of its ruleSet" for rule in rule_set.rules)
        return replace(compiled, unenforced=(*names, *compiled.unenforced))
    from gateway.rule_sets.checking import compile_rule_set

    severity = Severity.ERROR if stream.registry_rules == "enforce" else Severity.WARNING
    check, unenforced = compile_rule_set(schema, rule_set, severity, limits)
    compiled = replace(compiled, unenforced=(*unenforced, *compiled.unenforced))
    if check is None:
        return compiled
    is_json, contract = schema.format is Format.JSON, compiled.validate
    require_well_formed = partial(_parse, limits) if is_json else payload_check(schema, limits)

    def validate(data: bytes, start: int, found: list[Violation], *context: Any) -> None:
        # The contract's rules come last, since they remember the keys of the records that pass.
        require_well_formed(data, start)
        _key, _headers, timestamp = context[:3]
        found += check(data, start, timestamp)
        contract(data, start, found, *context)

    return replace(compiled, validate=validate, rule_set=check)


def _parse(limits: Limits, data: bytes, start: int) -> None:
    if len(data) > limits.record_bytes:
        raise LimitError.past(limits, "record_bytes")
    parse_json(data, start, limits)
