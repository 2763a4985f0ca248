"""The code that tallies a record. It runs for every record, so each guarantee costs one addition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal

from gateway.binding.record import FieldPath
from gateway.codegen.scope import Operand, Scope
from gateway.formats.shapes import DYNAMIC, MILLISECOND, Kind
from gateway.validation.plan import (
    Count,
    CountBands,
    CountEqual,
    CountFailing,
    CountPrompt,
    CountRepeats,
    NoteEventTime,
    NoteLanded,
)
from gateway.validation.python.field_rules import failure
from gateway.validation.python.keyed_rules import available, earlier_row, without_errors
from gateway.validation.python.time_rules import load_moment, outside_backfills

_NUMBER_TYPES = frozenset({int, float, Decimal})


def emit_counts(scope: Scope, counts: Sequence[Count]) -> None:
    """Writes the code of the counts. It must follow the keys' code, and so every rule."""
    if not counts:
        return
    code = scope.code
    code.comment("Guarantees")
    is_counted = ["tally is not None", "not replayed", *outside_backfills(scope), without_errors(scope)]
    with code.block(f"if {' and '.join(is_counted)}:"):
        if not all(isinstance(count, NoteLanded | NoteEventTime) for count in counts):
            code.add("tallied = tally.counts")
        for count in counts:
            _emit(scope, count)


def _emit(scope: Scope, count: Count) -> None:
    code = scope.code
    match count:
        case CountBands():
            _emit_bands(scope, count)
        case CountEqual():
            with _each_value(scope, count.path) as operand:
                equal = f"{scope.exact(operand)} == {code.const(count.value)}"
                _split(scope, count.cell, f"{operand.source} is None" if count.value is None else equal)
        case CountFailing():
            with _each_value(scope, count.check.path) as operand:
                _split(scope, count.cell, failure(code, count.check, operand))
        case CountRepeats():
            with code.when("key_state is not None"):
                _split(scope, count.cell, earlier_row(count.definition))
        case CountPrompt():
            moment = load_moment(scope, count.moment).source
            with code.when(f"timestamp is not None and {moment} is not None"):
                _split(scope, count.cell, f"timestamp - {moment} // {MILLISECOND} <= {count.lag}")
        case NoteLanded():
            code.add("tally.landed = True")
        case NoteEventTime():
            nanos = load_moment(scope, count.moment) if count.moment else None
            # A file has no lag, and its tally must not grow with it.
            known = f" and {nanos.source} is not None" if nanos and nanos.nullable else ""
            with code.when(f"timestamp is not None{known}"):
                noted = nanos.source if nanos else f"timestamp * {MILLISECOND}"
                code.add(f"tally.event_times[{count.index}].append({noted})")


def _split(scope: Scope, cell: int, condition: str) -> None:
    scope.code.add(f"tallied[{cell} if {condition} else {cell + 1}] += 1")


def _emit_bands(scope: Scope, count: CountBands) -> None:
    code = scope.code
    by = scope.operand(count.by) if count.by else None
    with _each_value(scope, count.path) as operand:
        value, band = operand.source, code.local("band")
        conditions = [f"{value} is not None"] if operand.nullable else []
        if operand.kind in DYNAMIC:
            conditions.append(f"type({value}) in {code.const(_NUMBER_TYPES)}")
        if operand.kind in DYNAMIC or operand.kind is Kind.FLOAT:
            conditions.append(f"{value} == {value}")  # NaN has no place in an order.
        if by and by.kind in DYNAMIC:
            conditions.append(f"not isinstance({by.source}, (list, dict))")
        conditions.append(
            f"({band} := {code.const(count.bands.get, 'band of')}({scope.exact(by) if by else None}))"
        )
        with code.when(" and ".join(conditions)):
            side = f"0 if {value} < {band}[1] else 2 if {value} > {band}[2] else 1"
            code.add(f"tallied[{band}[0] + ({side})] += 1")


@contextmanager
def _each_value(scope: Scope, path: FieldPath) -> Iterator[Operand]:
    """Opens a block that runs for the value at `path`, or for each if that leads through a list."""
    code, operand = scope.code, scope.operand(path[:1])
    with ExitStack() as blocks:
        for bound in path[1:]:
            if bound is not operand.bound.items:
                operand = scope.load(operand, bound)
                continue
            item = code.local("item")
            items = f"{operand.source}.values()" if operand.kind is Kind.MAP else operand.source
            blocks.enter_context(code.block(f"for {item} in ({items} if {operand.source} else ()):"))
            operand = Operand(item, bound, bound.nullable)
        blocks.enter_context(code.when(" and ".join(available(scope, [operand])) or None))
        yield operand
