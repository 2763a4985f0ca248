"""Field paths that a contract names: each must exist, and be of a type that its use can work with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gateway.authoring.bound_fields import find_slot
from gateway.contract.guarantees import EventTimeLag, FailureCount, Freshness, Quantile, Share
from gateway.contract.model import Contract, Stream
from gateway.contract.terms import CheckKind
from gateway.errors import Place
from gateway.findings import Finding
from gateway.formats.shapes import CONTAINERS, DYNAMIC, NUMERIC, TEXTUAL, Kind
from gateway.validation.scope import Scope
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


def unknown_fields(scope: Scope) -> Iterator[Finding]:
    for use in references(scope.stream):
        slot = find_slot(scope.root, use.path, through_collections=use.through_collections)
        names = f"{use.user} names {quoted(use.path)}"
        if slot is None and find_slot(scope.root, use.path, through_collections=True):
            yield Finding("FIELD_TYPE", f"{names}, which lies inside an array or map", use.place)
        elif slot is None:
            hint = did_you_mean(use.path, _paths(scope))
            yield Finding("UNKNOWN_FIELD", f"{names}, which is no field{hint}", use.place)
        elif slot.shape.kind not in _KINDS[use.needs]:
            message = f"{names}, which is {slot.shape}, and needs {use.needs}; check its logicalType"
            yield Finding("FIELD_TYPE", message, use.place)
    yield from _values_never_seen(scope.stream)


def unknown_reads(contract: Contract, scopes: Sequence[Scope]) -> Iterator[Finding]:
    """A path may start with its stream's name."""
    for consumer in contract.consumers:
        for path in consumer.reads or ():
            if not any(
                find_slot(scope.root, spelling, through_collections=True)
                for scope in scopes
                for spelling in (path, path.removeprefix(f"{scope.stream.name}."))
            ):
                hint = did_you_mean(path, (known for scope in scopes for known in _paths(scope)))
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
        if isinstance(rule, Freshness | EventTimeLag) and rule.field and rule.field != stream.event_time:
            yield Reference(rule.name, rule.field, rule.place, "a timestamp or date")
        elif isinstance(rule, Quantile):
            yield Reference(rule.name, rule.field, rule.place, "a number", through_collections=True)
            if rule.by:
                yield Reference(rule.name, rule.by, rule.place, "text, a number or a boolean")
        elif isinstance(rule, Share):
            needs = "text, a number or a boolean"
            yield Reference(rule.name, rule.field, rule.place, needs, through_collections=True)
        elif isinstance(rule, FailureCount) and rule.check is None:
            yield from (Reference(rule.name, path, rule.place) for path in rule.fields)


def _values_never_seen(stream: Stream) -> Iterator[Finding]:
    """A misspelt value in a guarantee would make it measure nothing."""
    for rule in stream.guarantees:
        if isinstance(rule, Share):
            field, values = stream.field(rule.field), [rule.value]
        elif isinstance(rule, Quantile) and rule.by:
            field, values = stream.field(rule.by), list(rule.baselines)
        else:
            continue
        for check in field.checks if field else ():
            if check.kind is CheckKind.ALLOWED and check.blocks:
                for value in (str(value) for value in values if value not in check.value):
                    message = f"{rule.name} counts the value {quoted(value)}, which the field does not allow"
                    hint = did_you_mean(value, map(str, check.value))
                    yield Finding("UNKNOWN_VALUE", message + hint, rule.place, Severity.WARNING)


def _paths(scope: Scope) -> list[str]:
    return [*scope.root.member_names(), *(path for path, _ in scope.stream.walk())]
