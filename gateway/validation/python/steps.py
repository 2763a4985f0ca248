"""The code for a plan's steps, which runs once a record has been read."""

from __future__ import annotations

from gateway.cel.derivations import emit_derivation
from gateway.cel.syntax import parse
from gateway.cel.verdicts import Subject, emit_condition
from gateway.codegen.scope import Scope
from gateway.validation.plan import Derivation, Expression, FieldCheck, Steps, TimeRule, Unevaluable
from gateway.validation.python.field_rules import emit_field_checks
from gateway.validation.python.keyed_rules import emit_keys
from gateway.validation.python.tallies import emit_counts
from gateway.validation.python.time_rules import emit_time_rule
from gateway.violations import Code


def emit_steps(scope: Scope, steps: Steps) -> None:
    code = scope.code
    if scope.stream.backfills and steps != Steps():
        code.add("backfill = None")
    emit_field_checks(scope, [rule for rule in steps.rules if isinstance(rule, FieldCheck)])
    for rule in steps.rules:
        match rule:
            case Expression():
                code.comment(f"{rule.name}: {rule.text}")
                emit_condition(
                    scope, parse(rule.text), Subject(rule.name, rule.text, rule.severity), strict=False
                )
            case Derivation():
                code.comment(f"{rule.name}: equals {rule.text}")
                emit_derivation(scope, rule.path[-1].path, parse(rule.text), rule.text, strict=False)
            case Unevaluable():
                code.comment(f"{rule.name}: does not suit this schema")
                scope.report(Code.EXPRESSION, rule.name, rule.severity, code.const(rule.message), rule.field)
            case TimeRule():
                emit_time_rule(scope, rule)
    emit_keys(scope, steps.keys)
    emit_counts(scope, steps.counts)
