"""The code that tallies a record. It runs for every record, so each guarantee costs one addition."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal, InvalidOperation
from math import ceil, floor

from gateway.contract.guarantees import EventTimeLag, FailureCount, LandedBy, Quantile, Share
from gateway.contract.terms import Scalar
from gateway.durations import milliseconds
from gateway.formats.shapes import DYNAMIC, MILLISECOND, NUMERIC, TEXTUAL, Kind
from gateway.validation.field_rules import failure
from gateway.validation.guarantees.conditions import band_edges
from gateway.validation.guarantees.tally import cells, lag_fields, named_guarantees, segment_label
from gateway.validation.keyed.definitions import KeyDefinition
from gateway.validation.keyed.rules import available, earlier_row, without_errors
from gateway.validation.scope import Operand, Scope
from gateway.validation.time_rules import event_time, outside_backfills
from gateway.validation.values import to_float32

_NUMBER_TYPES = frozenset({int, float, Decimal})


def emit_tallies(scope: Scope) -> None:
    """Must follow `emit_keyed_rules`, and so every rule that can find an error."""
    stream, code = scope.stream, scope.code
    # Each guarantee's cells follow its first, in the order that `cells` gives them.
    first = {cell.guarantee: index for index, cell in reversed(list(enumerate(cells(stream))))}
    counts = ["tally is not None", "not replayed", *outside_backfills(scope), without_errors(scope)]
    with code.when(" and ".join(counts)):
        if first:
            code.add("tallied = tally.counts")
        for name, guarantee in named_guarantees(stream).items():
            match guarantee:
                case Quantile():
                    _emit_quantile(scope, guarantee, first[name])
                case Share():
                    _emit_share(scope, guarantee, first[name])
                case FailureCount():
                    _emit_failure_count(scope, guarantee, first[name])
                case EventTimeLag():
                    _emit_event_time_lag(scope, guarantee, first[name])
                case LandedBy():
                    code.add("tally.landed = True")
        _emit_event_times(scope)


def _count(scope: Scope, first: int, condition: str) -> None:
    scope.code.add(f"tallied[{first} if {condition} else {first + 1}] += 1")


def _emit_quantile(scope: Scope, guarantee: Quantile, first: int) -> None:
    code = scope.code
    by = scope.field(guarantee.by) if guarantee.by else None
    with _each_value(scope, guarantee.field) as operand:
        if operand is None or operand.kind not in NUMERIC | DYNAMIC or (guarantee.by and not _comparable(by)):
            return
        bands = {
            _as_held(by, segment) if by else None: (
                first + 3 * index,
                *_edges(operand, baseline, guarantee.band),
            )
            for index, (segment, baseline) in enumerate(guarantee.baselines.items())
        }
        value, band = operand.source, code.local()
        conditions = [f"{value} is not None"] if operand.nullable else []
        if operand.kind in DYNAMIC:
            conditions.append(f"type({value}) in {code.const(_NUMBER_TYPES)}")
        if operand.kind in DYNAMIC or operand.kind is Kind.FLOAT:
            conditions.append(f"{value} == {value}")  # NaN has no place in an order.
        if by and by.kind in DYNAMIC:
            conditions.append(f"not isinstance({by.source}, (list, dict))")
        conditions.append(f"({band} := {code.const(bands.get)}({scope.exact(by) if by else None}))")
        with code.when(" and ".join(conditions)):
            side = f"0 if {value} < {band}[1] else 2 if {value} > {band}[2] else 1"
            code.add(f"tallied[{band}[0] + ({side})] += 1")


def _edges(operand: Operand, baseline: Decimal, band: Decimal) -> tuple[object, object]:
    """In the operand's own representation, which makes comparing quick and exact."""
    low, high = band_edges(baseline, band)
    if operand.scale is not None or operand.kind is Kind.INTEGER:
        return ceil(low.scaleb(operand.scale or 0)), floor(high.scaleb(operand.scale or 0))
    return _as_held(operand, low), _as_held(operand, high)


def _emit_share(scope: Scope, guarantee: Share, first: int) -> None:
    with _each_value(scope, guarantee.field) as operand:
        if operand and guarantee.value is None:
            _count(scope, first, f"{operand.source} is None")
        elif operand and _comparable(operand):
            wanted = scope.code.const(_as_held(operand, guarantee.value))
            _count(scope, first, f"{scope.exact(operand)} == {wanted}")


def _emit_failure_count(scope: Scope, guarantee: FailureCount, first: int) -> None:
    if not guarantee.fields:
        return
    if guarantee.check is None:
        operands = [scope.field(path) for path in guarantee.fields]
        if all(operand and not operand.slot.encrypted for operand in operands):
            with scope.code.when("memory is not None"):
                _count(scope, first, earlier_row(KeyDefinition.of(scope.stream, guarantee.fields)))
        return
    # Whether it is null can be seen even of an encrypted field.
    with _each_value(scope, guarantee.fields[0], encrypted=guarantee.metric == "nullValues") as operand:
        if operand:
            _count(scope, first, f"({failure(scope, guarantee.check, operand) or False})")


def _emit_event_time_lag(scope: Scope, guarantee: EventTimeLag, first: int) -> None:
    if moment := event_time(scope, guarantee.field):
        with scope.code.when(f"timestamp is not None and {moment.source} is not None"):
            lag = f"timestamp - {moment.source} // {MILLISECOND}"
            _count(scope, first, f"{lag} <= {milliseconds(guarantee.min_median_lag)}")


def _emit_event_times(scope: Scope) -> None:
    code = scope.code
    with code.when("timestamp is not None"):  # A file has no lag, and its tally must not grow with it.
        for index, path in enumerate(lag_fields(scope.stream)):
            if path is None:
                code.add(f"tally.event_times[{index}].append(timestamp * {MILLISECOND})")
            elif moment := event_time(scope, path):
                with code.when(f"{moment.source} is not None" if moment.nullable else None):
                    code.add(f"tally.event_times[{index}].append({moment.source})")


@contextmanager
def _each_value(scope: Scope, path: str, encrypted: bool = False) -> Iterator[Operand | None]:
    """Code added meanwhile runs for the value at `path`, or for each if that leads through arrays or maps."""
    code, operand = scope.code, scope.field(path)
    with ExitStack() as blocks:
        if operand is None:
            top, *names = path.split(".")
            operand = scope.field(top)
            for name in names:
                while operand and operand.kind in (Kind.ARRAY, Kind.MAP):
                    item, slot = code.local(), operand.slot.element()
                    items = f"{operand.source}.values()" if operand.kind is Kind.MAP else operand.source
                    blocks.enter_context(code.block(f"for {item} in ({items} if {operand.source} else ()):"))
                    operand = Operand(item, slot, slot.nullable)
                operand = scope.member(operand, name) if operand and operand.kind is Kind.RECORD else None
        if operand:
            blocks.enter_context(code.when(" and ".join(available(scope, [operand])) or None))
        yield operand if operand and (encrypted or not operand.slot.encrypted) else None


def _comparable(operand: Operand | None) -> bool:
    """Whether a value in the contract can equal it."""
    return operand is not None and operand.kind in NUMERIC | TEXTUAL | DYNAMIC | {Kind.BOOLEAN}


def _as_held(operand: Operand, value: Scalar) -> object:
    """A contract's value as the operand holds it. The keys of a YAML mapping all arrive as text."""
    if operand.kind in TEXTUAL:
        return segment_label(value)
    if isinstance(value, str) and operand.kind is Kind.BOOLEAN:
        return {"true": True, "false": False}.get(value.lower(), value)
    if isinstance(value, str) and operand.kind in NUMERIC:
        with suppress(InvalidOperation):
            value = Decimal(value)
    if operand.kind is Kind.FLOAT and isinstance(value, Decimal | int):
        return to_float32(float(value)) if operand.slot.shape.bits == 32 else float(value)
    return value
