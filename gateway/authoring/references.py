"""Checks the field paths that a contract names: each must exist, and be of a type that its use
can work with.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gateway.authoring.bound_fields import find_bound_field
from gateway.binding.attributes import time_unit
from gateway.binding.fields import BoundField
from gateway.binding.record import RecordBinding
from gateway.contract.checks import CheckKind
from gateway.contract.model import Contract, Field, Stream
from gateway.errors import Place
from gateway.findings import Finding
from gateway.formats.shapes import CONTAINERS, DYNAMIC, NUMERIC, TEXTUAL, Kind
from gateway.guarantees.counts import (
    BandedValues,
    CommitLags,
    EqualValues,
    PromptRecords,
    RepeatedKeys,
)
from gateway.violations import Severity
from gateway.wording import did_you_mean, quoted

_KINDS = {
    "any field": frozenset(Kind),
    "a timestamp or date": frozenset({Kind.TIMESTAMP, Kind.DATE}),
    "a number": NUMERIC | DYNAMIC,
    "text, a number or a boolean": NUMERIC | TEXTUAL | DYNAMIC | {Kind.BOOLEAN},
    "a single value": frozenset(Kind) - CONTAINERS,
}


@dataclass(frozen=True)
class Reference:
    user: str
    path: str
    place: Place
    needs: str = "any field"
    through_collections: bool = False
    reads_value: bool = True


def unknown_fields(binding: RecordBinding) -> Iterator[Finding]:
    for use in references(binding.stream):
        bound = find_bound_field(binding.root, use.path, through_collections=use.through_collections)
        names = f"{use.user} names {quoted(use.path)}"
        if bound is None and find_bound_field(binding.root, use.path, through_collections=True):
            yield Finding("FIELD_TYPE", f"{names}, which lies inside an array or map", use.place)
        elif bound is None:
            hint = did_you_mean(use.path, _paths(binding))
            yield Finding("UNKNOWN_FIELD", f"{names}, which is no field{hint}", use.place)
        elif use.reads_value and (holder := _unreadable_holder(binding, use.path)):
            message = (
                f"{names}, which lies inside {holder.shape}; declare {holder.path} with logicalType: object"
            )
            yield Finding("FIELD_TYPE", message, use.place)
        elif _KINDS[use.needs].isdisjoint({bound.shape.kind, Kind.TIMESTAMP if time_unit(bound) else None}):
            message = f"{names}, which is {bound.shape}, and needs {use.needs}; check its logicalType"
            yield Finding("FIELD_TYPE", message, use.place)
    yield from _values_never_seen(binding.stream)
    yield from _surprising_keys(binding)


def unknown_reads(contract: Contract, bindings: Sequence[RecordBinding]) -> Iterator[Finding]:
    """Finds consumers' `reads` that name no field. A path may start with its stream's name."""
    for consumer in contract.consumers:
        for path in consumer.reads or ():
            if not any(
                find_bound_field(binding.root, spelling, through_collections=True)
                for binding in bindings
                for spelling in (path, path.removeprefix(f"{binding.stream.name}."))
            ):
                hint = did_you_mean(path, (known for binding in bindings for known in _paths(binding)))
                message = f"{consumer.team} reads {quoted(path)}, which is no field{hint}"
                yield Finding("UNKNOWN_READ", message, consumer.place)


def references(stream: Stream) -> Iterator[Reference]:
    if stream.event_time:
        yield Reference("eventTime", stream.event_time, stream.place_of("eventTime"), "a timestamp or date")
    if order := stream.ordered_by:
        yield from (Reference("orderedBy", path, stream.place_of("orderedBy")) for path in order.key)
        yield Reference("orderedBy", order.field, stream.place_of("orderedBy"), "a single value")
    if stream.deletes and stream.deletes.startswith("soft:"):
        yield Reference("deletes", stream.deletes[5:], stream.place_of("deletes"), reads_value=False)
    for key in stream.unique_keys:
        yield from (Reference(key.name, path, key.place) for path in key.fields)
    for golden in stream.goldens:
        yield from (Reference(golden.name, path, golden.place) for path in golden.key)
    for link in stream.relationships:
        yield from (Reference(link.name, path, link.place, through_collections=True) for path in link.fields)
    yield from _of_guarantees(stream)


def _of_guarantees(stream: Stream) -> Iterator[Reference]:
    for rule in stream.guarantees:
        match count := rule.counted:
            case CommitLags() | PromptRecords() if count.field and count.field != stream.event_time:
                yield Reference(rule.name, count.field, rule.place, "a timestamp or date")
            case BandedValues():
                yield Reference(rule.name, count.field, rule.place, "a number", through_collections=True)
                if count.by:
                    yield Reference(rule.name, count.by, rule.place, "text, a number or a boolean")
            case EqualValues():
                needs = "text, a number or a boolean"
                yield Reference(rule.name, count.field, rule.place, needs, through_collections=True)
            case RepeatedKeys():
                yield from (Reference(rule.name, path, rule.place) for path in count.fields)


def _unreadable_holder(binding: RecordBinding, path: str) -> BoundField | None:
    """Returns a union on the way to the path, if there is one: only CEL can look into it."""
    outer = (path[:index] for index, char in enumerate(path) if char == ".")
    for bound in (find_bound_field(binding.root, each, through_collections=True) for each in outer):
        while bound and bound.shape.kind in (Kind.ARRAY, Kind.MAP):
            bound = bound.bind_items()
        if bound and bound.shape.kind in DYNAMIC and not bound.encrypted:
            return bound
    return None


def _surprising_keys(binding: RecordBinding) -> Iterator[Finding]:
    """Finds keyed rules that work as documented, and are likely to reject records that their author thinks
    good.
    """
    stream = binding.stream
    bound = find_bound_field(binding.root, stream.ordered_by.field) if stream.ordered_by else None
    if bound and bound.shape.kind in TEXTUAL and (bound.shape.symbols or _lists_values(bound.declared)):
        message = f"orderedBy compares {bound.path} as text, not in the order in which its values are listed"
        yield Finding("ORDERED_AS_TEXT", message, stream.place_of("orderedBy"), Severity.WARNING)
    for key in stream.enforced_keys:
        bound = find_bound_field(binding.root, key.fields[0]) if len(key.fields) == 1 else None
        unset_is_zero = bound and bound.expected_member and not bound.expected_member.tracks_presence
        if (
            bound
            and unset_is_zero
            and not (bound.declared and (bound.declared.required or bound.declared.primary_key))
        ):
            message = (
                f"all records that leave {bound.path} unset have the same key, since Protobuf reads it as "
                "zero or empty; make it `optional` in the schema"
            )
            yield Finding("UNSET_KEY", message, key.place, Severity.WARNING)


def _lists_values(field: Field | None) -> bool:
    return field is not None and any(check.kind is CheckKind.ALLOWED for check in field.checks)


def _values_never_seen(stream: Stream) -> Iterator[Finding]:
    """Finds values in guarantees that the field does not allow.

    A misspelt value in a guarantee would make it measure nothing.
    """
    for rule in stream.guarantees:
        if isinstance(count := rule.counted, EqualValues):
            field, values = stream.field(count.field), [count.value]
        elif isinstance(count, BandedValues) and count.by:
            field, values = stream.field(count.by), list(count.bands)
        else:
            continue
        for check in field.checks if field else ():
            if check.kind is CheckKind.ALLOWED and check.blocks:
                for value in (str(value) for value in values if value not in check.value):
                    message = f"{rule.name} counts the value {quoted(value)}, which the field does not allow"
                    hint = did_you_mean(value, map(str, check.value))
                    yield Finding("UNKNOWN_VALUE", message + hint, rule.place, Severity.WARNING)


def _paths(binding: RecordBinding) -> list[str]:
    return [*binding.root.member_names(), *(path for path, _ in binding.stream.walk())]
