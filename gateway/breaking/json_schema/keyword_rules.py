"""A reader must accept every value that the writer may write. Each rule checks that for some keywords."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from gateway.breaking.json_schema.keywords import TYPES
from gateway.breaking.json_schema.model import Node, canonical
from gateway.breaking.json_schema.reading import (
    BranchReading,
    OpaqueReading,
    OverlapReading,
    PropertyReading,
    Reading,
)
from gateway.breaking.json_schema.value_sets import (
    Bound,
    ValueSet,
    bound_of,
    declared_types,
    item_schemas,
    leading_items,
    listed_values,
    matches,
)
from gateway.breaking.rules import Breach, Category, rule
from gateway.formats.documents import shown
from gateway.violations import Severity

_RESOLUTION = [Category.RESOLUTION]
_NEW_PROPERTY = "keep this as it was, and add a new optional property"
_RESTORE = "restore the old constraint, or publish the new schema on a new topic"
_SIZES = {"Length": "string", "Items": "array", "Properties": "object"}
_NUMERIC = ("number", "integer")


def _types(types: frozenset[str]) -> str:
    names = sorted(types - {"integer"} if "number" in types else types)
    return "any" if types == TYPES else " or ".join(names)


def _first(values: list[object]) -> str:
    return shown(values[0]) if values else "none"


@rule(Reading, _RESOLUTION, "The reader accepts each type that the writer allows.", fix=_NEW_PROPERTY)
def json_type_compatible(pair: Reading) -> Iterator[Breach]:
    if pair.reader.data is False:
        yield pair.changed("schema", "false", _types(pair.writer.types))
    elif not pair.writer.types <= (accepted := declared_types(pair.reader)):
        yield pair.changed("type", _types(accepted), _types(pair.writer.types))


@rule(
    Reading,
    _RESOLUTION,
    "The reader's `enum` or `const` has each value that the writer allows.",
    fix=_RESTORE,
)
def json_enum_compatible(pair: Reading) -> Iterator[Breach]:
    accepted, written = listed_values(pair.reader), pair.writer.values
    if accepted is not None and (
        written is None or not set(map(canonical, written)) <= set(map(canonical, accepted))
    ):
        yield pair.changed(
            "values", shown(accepted), "any" if written is None else shown(written), "enum", "const"
        )


@rule(Reading, _RESOLUTION, "The reader's range and `multipleOf` take in the writer's numbers.", fix=_RESTORE)
def json_range_compatible(pair: Reading) -> Iterator[Breach]:
    if not pair.may_be(*_NUMERIC):
        return
    values, whole = pair.writer.values_of(*_NUMERIC), "number" not in pair.writer.types
    for sign, word in ((1, "Minimum"), (-1, "Maximum")):
        if (wanted := bound_of(pair.reader, sign)) is None:
            continue
        bounds = [bound for node in pair.writer.nodes if (bound := bound_of(node, sign))]
        bounds += [(min(sign * each for each in values), False)] if values else []
        given = max(bounds, default=None)
        if given is None or _effective(given, whole) < _effective(wanted, whole):
            yield pair.changed(
                word.lower(), _bound(wanted, sign), _bound(given, sign), word.lower(), f"exclusive{word}"
            )
    if step := pair.reader.get("multipleOf"):
        steps = pair.writer.all("multipleOf")
        divides = [
            Fraction(each) % Fraction(step) == 0 for each in values or [*steps, *([1] if whole else [])]
        ]
        if not (all(divides) if values else any(divides)):
            yield pair.changed("multipleOf", shown(step), _first(steps))


def _effective(bound: Bound, whole: bool) -> Bound:
    limit, exclusive = bound
    return (math.floor(limit) + 1 if exclusive else math.ceil(limit), False) if whole else bound


def _bound(bound: Bound | None, sign: int) -> str:
    return "none" if bound is None else f"{sign * bound[0] + 0}{' (exclusive)' if bound[1] else ''}"


@rule(Reading, _RESOLUTION, "The reader's limits on lengths and counts take in the writer's.", fix=_RESTORE)
def json_size_compatible(pair: Reading) -> Iterator[Breach]:
    for noun, kind in _SIZES.items():
        least, most = pair.reader.get(f"min{noun}", 0), pair.reader.get(f"max{noun}", math.inf)
        if (least or most < math.inf) and pair.may_be(kind):
            low, high = _sizes(pair.writer, noun, kind)
            if low < least:
                yield pair.changed(f"min{noun}", shown(least), _first(pair.writer.all(f"min{noun}")))
            if high > most:
                yield pair.changed(f"max{noun}", shown(most), _first(pair.writer.all(f"max{noun}")))


def _sizes(writer: ValueSet, noun: str, kind: str) -> tuple[float, float]:
    lows, highs = [0, *writer.all(f"min{noun}")], [math.inf, *writer.all(f"max{noun}")]
    if values := writer.values_of(kind):
        lows.append(min(map(len, values)))
        highs.append(max(map(len, values)))
    if kind == "object":
        lows.append(len(writer.required))
    if kind == "array":
        counts = ((node, len(leading_items(node))) for node in writer.nodes)
        highs += [count for node, count in counts if ValueSet.of(item_schemas(node, count)).is_impossible]
    return max(lows), min(highs)


@rule(
    Reading,
    _RESOLUTION,
    "The reader's `pattern`, `format` and content type are the writer's too.",
    fix=_RESTORE,
)
def json_string_compatible(pair: Reading) -> Iterator[Breach]:
    for keyword in ("pattern", "format", "contentEncoding", "contentMediaType"):
        wanted, given = pair.reader.get(keyword), pair.writer.all(keyword)
        if wanted is None or wanted in given or not pair.may_be("string"):
            continue
        values = pair.writer.values_of("string")
        if not (keyword == "pattern" and values and all(matches(wanted, each) for each in values)):
            yield pair.changed(keyword, shown(wanted), _first(given))


@rule(Reading, _RESOLUTION, "The reader asks for `uniqueItems` only if the writer does.", fix=_RESTORE)
def json_unique_items_compatible(pair: Reading) -> Iterator[Breach]:
    if pair.reader.get("uniqueItems") and pair.may_be("array") and not any(pair.writer.all("uniqueItems")):
        yield pair.changed("uniqueItems", "true", "false")


@rule(Reading, _RESOLUTION, "The writer requires each property that the reader does, always or with another.")
def json_required_compatible(pair: Reading) -> Iterator[Breach]:
    if not pair.may_be("object"):
        return
    for name in pair.reader.get("required", ()):
        if name not in pair.writer.required:
            yield _required(pair, name, "required", "required")
    for trigger, names in _dependencies(pair.reader):
        given = {
            each
            for node in pair.writer.nodes
            for key, more in _dependencies(node)
            if key == trigger
            for each in more
        }
        for name in names:
            if (
                name not in given | pair.writer.required
                and not pair.writer.of_property(trigger).is_impossible
            ):
                yield _required(pair, name, f"required with {trigger}", "dependentRequired", "dependencies")


def _required(pair: Reading, name: str, demand: str, *keywords: str) -> Breach:
    element = pair.path_to(name)
    message, fix = (
        (f"{element} is now {demand}, and old data may lack it", "leave it optional")
        if pair.is_backward
        else (f"{element} is no longer {demand}, and old readers need it", "keep it required")
    )
    return pair.breach(pair.span(*keywords), message, demand, "optional", fix=fix, element=element)


def _dependencies(node: Node) -> list[tuple[str, list[str]]]:
    entries = [*node.get("dependencies", {}).items(), *node.get("dependentRequired", {}).items()]
    return [(trigger, list(map(str, names))) for trigger, names in entries if isinstance(names, list)]


@rule(PropertyReading, _RESOLUTION, "A closed object's reader knows each property that the writer declares.")
def json_property_allowed(pair: PropertyReading) -> Iterator[Breach]:
    if pair.reader.data is False:
        message, fix = (
            (f"{pair.title} was deleted from a closed object, and old data may have it", "keep the property")
            if pair.is_backward
            else (
                f"{pair.title} was added to a closed object, which old readers reject",
                "upgrade the readers first",
            )
        )
        yield pair.breach(pair.site.span(), message, "not allowed", _types(pair.writer.types), fix=fix)


@rule(
    PropertyReading,
    _RESOLUTION,
    "An optional property that is added to an open object, or deleted from one, is pointed out.",
    severity=Severity.WARNING,
)
def json_open_property_changed(pair: PropertyReading) -> Iterator[Breach]:
    if pair.reader.data is not False:
        message, fix = (
            (
                "was added to an open object, so old data may hold anything there",
                "check that no producer used the name",
            )
            if pair.is_backward
            else (
                "was deleted from an open object, so new data may hold anything there",
                "never reuse the name",
            )
        )
        declared = _types(ValueSet.of([pair.reader]).types)
        yield pair.breach(pair.site.span(), f"{pair.title} {message}", declared, "undeclared", fix=fix)


@rule(
    BranchReading,
    _RESOLUTION,
    "The reader's `anyOf` or `oneOf` has a branch for each of the writer's.",
    fix=_RESTORE,
)
def json_branch_readable(pair: BranchReading) -> Iterator[Breach]:
    written = _types(pair.writer.types) if pair.writer.values is None else shown(pair.writer.values)
    readers = "new" if pair.is_backward else "old"
    message = f"{pair.title} may be {written}, for which {readers} readers have no branch"
    yield pair.breach(pair.span("anyOf", "oneOf", "type"), message, "no such branch", written)


@rule(
    OverlapReading,
    _RESOLUTION,
    "A `oneOf` branch that is added or widened cannot match what another does.",
    fix="tell the branches apart by a required `const` property, or use `anyOf`",
)
def json_one_of_exclusive(pair: OverlapReading) -> Iterator[Breach]:
    message = f"{pair.title} may match two branches of a oneOf, and would then be rejected"
    yield pair.breach(pair.span("oneOf"), message, "overlapping branches", "one branch")


@rule(
    OpaqueReading,
    _RESOLUTION,
    "Each change can be classified. One to `not`, `if`, `contains` or a remote `$ref` may be beyond proof.",
    fix="say it with plainer keywords, or publish the new schema on a new topic",
)
def json_change_classified(pair: OpaqueReading) -> Iterator[Breach]:
    message = f"{pair.title} changed in a way that cannot be shown to be safe"
    yield pair.breach(
        pair.site.span(), message, shown(pair.reader.data), _first([n.data for n in pair.writer.nodes])
    )
