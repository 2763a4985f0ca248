"""`late` and `future`: a record's event time against its own Kafka timestamp, never the wall clock."""

from __future__ import annotations

from datetime import timedelta

from gateway.durations import format_duration, milliseconds
from gateway.formats.shapes import DAY, MILLISECOND, Kind, Shape
from gateway.formats.times import format_timestamp, from_datetime
from gateway.validation.attributes import time_unit
from gateway.validation.scope import Operand, Scope
from gateway.validation.slots import Slot
from gateway.violations import Code, Severity


def event_time(scope: Scope, path: str | None) -> Operand | None:
    """The field at `path`, if it holds a point in time that rules can read."""
    operand = scope.field(path) if path else None
    if operand and (unit := time_unit(operand.slot)):
        moment, count = scope.code.local(), operand.source
        scope.code.add(f"{moment} = None if {count} is None else {count} * {unit}")
        return Operand(moment, Slot("", operand.slot.path, None, None, Shape(Kind.TIMESTAMP)), nullable=True)
    if operand and operand.kind in (Kind.TIMESTAMP, Kind.DATE) and not operand.slot.encrypted:
        return operand
    return None


def emit_time_rules(scope: Scope) -> None:
    stream, code = scope.stream, scope.code
    if stream.backfills:
        code.add("backfill = None")
    elif stream.max_lateness is None and stream.max_clock_skew is None:
        return
    moment = event_time(scope, stream.event_time)
    if moment is None:
        return
    with code.when(
        "timestamp is not None" + (f" and {moment.source} is not None" if moment.nullable else "")
    ):
        _emit_backfills(scope, moment)
        lag = code.local()
        code.add(f"{lag} = timestamp - {moment.source} // {MILLISECOND}")
        if stream.max_lateness is not None:
            # An event that has only a date may have happened at the very end of it.
            slack = f" + (0 if {moment.source} % {DAY} else {DAY // MILLISECOND})"
            limit = f"{milliseconds(stream.max_lateness)}{slack if moment.kind is Kind.DATE else ''}"
            with code.when(" and ".join([f"{lag} > {limit}", *outside_backfills(scope)])):
                _report(scope, Code.LATE, moment, stream.max_lateness, "before")
        if stream.max_clock_skew is not None:
            with code.when(f"{lag} < {-milliseconds(stream.max_clock_skew)}"):
                _report(scope, Code.FUTURE, moment, stream.max_clock_skew, "after")


def outside_backfills(scope: Scope) -> list[str]:
    """Gives the conditions, for code after `emit_time_rules`, under which a record is of no backfill."""
    return ["backfill is None"] if scope.stream.backfills else []


def _emit_backfills(scope: Scope, moment: Operand) -> None:
    code = scope.code
    for number, each in enumerate(scope.stream.backfills):
        start, end, until = (from_datetime(bound) for bound in (each.start, each.end, each.until))
        if moment.kind is Kind.DATE:
            start -= start % DAY
        # The bounds are in microseconds, and the last of them lasts for another 999 ns.
        within = f"timestamp <= {until // MILLISECOND} and {start} <= {moment.source} <= {end + 999}"
        with code.block(f"{'elif' if number else 'if'} {within}:"):
            code.add(f"backfill = {code.const(each.id)}")
    if scope.stream.backfills:
        with code.block("if backfill is not None and tally is not None:"):
            code.add("tally.backfills[offset] = backfill", "tally.backfilled += not replayed")


def _report(scope: Scope, code: Code, moment: Operand, limit: timedelta, side: str) -> None:
    const, path = scope.code.const, moment.slot.path
    middle = const(f" is more than {format_duration(limit)} {side} the record's Kafka timestamp, ")
    message = f"{scope.shown(moment)} + {middle} + {const(format_timestamp)}(timestamp * {MILLISECOND})"
    scope.report(code, f"{path}.{code}", Severity.ERROR, message, path)
