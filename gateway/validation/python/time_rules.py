"""The code for `late` and `future`: an event time against the Kafka timestamp, never the wall clock."""

from __future__ import annotations

from datetime import timedelta

from gateway.binding.fields import BoundField
from gateway.codegen.scope import Operand, Scope
from gateway.durations import format_duration, milliseconds
from gateway.formats.shapes import DAY, MILLISECOND, Kind, Shape
from gateway.formats.times import format_timestamp
from gateway.validation.plan import Moment, TimeRule
from gateway.violations import Code, Severity


def load_moment(scope: Scope, moment: Moment) -> Operand:
    """Gives the moment in nanoseconds."""
    operand = scope.operand(moment.path)
    if moment.unit is None:
        return operand
    nanos, count = scope.code.local("moment"), operand.source
    scope.code.add(f"{nanos} = None if {count} is None else {count} * {moment.unit}")
    return Operand(
        nanos, BoundField("", operand.bound.path, None, None, Shape(Kind.TIMESTAMP)), nullable=True
    )


def outside_backfills(scope: Scope) -> list[str]:
    """Gives the conditions under which a record is of no backfill."""
    return ["backfill is None"] if scope.stream.backfills else []


def emit_time_rule(scope: Scope, rule: TimeRule) -> None:
    code = scope.code
    code.comment(f"{rule.moment.path[-1].path}: against the Kafka timestamp")
    moment = load_moment(scope, rule.moment)
    known = "timestamp is not None" + (f" and {moment.source} is not None" if moment.nullable else "")
    with code.when(known):
        _emit_backfills(scope, rule, moment)
        lag = code.local("lag")
        code.add(f"{lag} = timestamp - {moment.source} // {MILLISECOND}")
        if rule.max_lateness is not None:
            # An event that has only a date may have happened at the very end of it.
            slack = f" + (0 if {moment.source} % {DAY} else {DAY // MILLISECOND})"
            limit = f"{milliseconds(rule.max_lateness)}{slack if rule.moment.is_date else ''}"
            with code.when(" and ".join([f"{lag} > {limit}", *outside_backfills(scope)])):
                _report(scope, Code.LATE, moment, rule.max_lateness, "before")
        if rule.max_clock_skew is not None:
            with code.when(f"{lag} < {-milliseconds(rule.max_clock_skew)}"):
                _report(scope, Code.FUTURE, moment, rule.max_clock_skew, "after")


def _emit_backfills(scope: Scope, rule: TimeRule, moment: Operand) -> None:
    code = scope.code
    for number, each in enumerate(rule.backfills):
        within = f"timestamp <= {each.until} and {each.first} <= {moment.source} <= {each.last}"
        with code.block(f"{'elif' if number else 'if'} {within}:"):
            code.add("return False" if scope.only_accepts else f"backfill = {code.const(each.id)}")
    if rule.backfills:
        with code.block("if backfill is not None and tally is not None:"):
            code.add("tally.backfills[offset] = backfill", "tally.backfilled += not replayed")


def _report(scope: Scope, code: Code, moment: Operand, limit: timedelta, side: str) -> None:
    const, path = scope.code.const, moment.bound.path
    middle = const(f" is more than {format_duration(limit)} {side} the record's Kafka timestamp, ")
    message = f"{scope.shown(moment)} + {middle} + {const(format_timestamp)}(timestamp * {MILLISECOND})"
    scope.report(code, f"{path}.{code}", Severity.ERROR, message, path)
