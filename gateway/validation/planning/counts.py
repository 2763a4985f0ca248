"""Binds what each guarantee counts to the fields of a record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from math import ceil, floor
from typing import Any

from gateway.binding.fields import BoundField
from gateway.binding.record import FieldPath, RecordBinding
from gateway.contract.terms import Scalar
from gateway.durations import milliseconds
from gateway.formats.shapes import DYNAMIC, NUMERIC, TEXTUAL, Kind
from gateway.guarantees.counts import (
    BandedValues,
    EqualValues,
    FailingValues,
    LastLanding,
    PromptRecords,
    RepeatedKeys,
    lag_fields,
)
from gateway.guarantees.promises import named_guarantees
from gateway.guarantees.tally import cells, segment_label
from gateway.keys.definitions import KeyDefinition
from gateway.validation.plan import (
    Count,
    CountBands,
    CountEqual,
    CountFailing,
    CountPrompt,
    CountRepeats,
    KeyRule,
    NoteEventTime,
    NoteLanded,
)
from gateway.validation.planning.fields import bind_check
from gateway.validation.planning.times import bind_moment
from gateway.values.exact import to_float32


def bind_counts(record: RecordBinding, keys: Sequence[KeyRule]) -> Iterator[Count]:
    """Yields the stream's counts. One on a field that cannot be read is left out, and lint names it."""
    stream = record.stream
    # Each guarantee's cells follow its first, in the order that `cells` gives them.
    first = {cell.guarantee: index for index, cell in reversed(list(enumerate(cells(stream))))}
    for name, guarantee in named_guarantees(stream).items():
        match count := guarantee.counted:
            case BandedValues():
                yield from _bands(record, count, first[name])
            case EqualValues(value=wanted):
                path = _values(record, count.field)
                if path and (wanted is None or _is_comparable(path[-1])):
                    yield CountEqual(
                        first[name], path, None if wanted is None else _as_held(path[-1], wanted)
                    )
            case RepeatedKeys():
                definition = KeyDefinition.of(stream, count.fields)
                if any(key.definition == definition for key in keys):
                    yield CountRepeats(first[name], definition)
            case FailingValues():
                if path := _values(record, count.field, even_encrypted=count.even_encrypted):
                    yield CountFailing(first[name], bind_check(count.check, path))
            case PromptRecords():
                if moment := bind_moment(record, count.field):
                    yield CountPrompt(first[name], moment, milliseconds(count.lag))
            case LastLanding():
                yield NoteLanded()
    for index, lagging in enumerate(lag_fields(stream)):
        if (moment := bind_moment(record, lagging)) or lagging is None:
            yield NoteEventTime(index, moment)


def _bands(record: RecordBinding, count: BandedValues, first: int) -> Iterator[CountBands]:
    by = record.read(count.by) if count.by else None
    path = _values(record, count.field)
    if not path or path[-1].shape.kind not in NUMERIC | DYNAMIC:
        return
    if count.by and not (by and _is_comparable(by[-1])):
        return
    bands = {
        _as_held(by[-1], segment) if by else None: (first + 3 * index, *_edges(path[-1], low, high))
        for index, (segment, (low, high)) in enumerate(count.bands.items())
    }
    yield CountBands(path, by, bands)


def _edges(bound: BoundField, low: Decimal, high: Decimal) -> tuple[Any, Any]:
    """Gives them as the field's values are held, which makes comparing quick and exact."""
    if bound.scale is not None or bound.shape.kind is Kind.INTEGER:
        return ceil(low.scaleb(bound.scale or 0)), floor(high.scaleb(bound.scale or 0))
    return _as_held(bound, low), _as_held(bound, high)


def _values(record: RecordBinding, dotted: str, *, even_encrypted: bool = False) -> FieldPath | None:
    """Follows a dotted path, through each element of the arrays and maps on its way."""
    if (path := record.read(dotted)) is None:
        top, *names = dotted.split(".")
        path = record.read(top)
        for name in names:
            while path and path[-1].shape.kind in (Kind.ARRAY, Kind.MAP):
                path = (*path, path[-1].element())
            member = path[-1].member(name) if path and path[-1].shape.kind is Kind.RECORD else None
            path = (*path, member) if path and member else None
    return path if path and (even_encrypted or not path[-1].encrypted) else None


def _is_comparable(bound: BoundField) -> bool:
    """Tells whether a value in the contract can equal it."""
    return bound.shape.kind in NUMERIC | TEXTUAL | DYNAMIC | {Kind.BOOLEAN}


def _as_held(bound: BoundField, value: Scalar) -> object:
    """Gives a contract's value in the field's own type. The keys of a YAML mapping all arrive as text."""
    kind = bound.shape.kind
    if kind in TEXTUAL:
        return segment_label(value)
    if isinstance(value, str) and kind is Kind.BOOLEAN:
        return {"true": True, "false": False}.get(value.lower(), value)
    if isinstance(value, str) and kind in NUMERIC:
        with suppress(InvalidOperation):
            value = Decimal(value)
    if kind is Kind.FLOAT and isinstance(value, Decimal | int):
        return to_float32(float(value)) if bound.shape.bits == 32 else float(value)
    return value
