"""Compares each Avro schema with the baseline's, and with the versions before that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from gateway.breaking import numbering
from gateway.breaking.avro import legality, listed_types, resolution, stream_rules
from gateway.breaking.avro.legality import Revised
from gateway.breaking.avro.listed_types import Pairing, Pairs
from gateway.breaking.avro.loading import Loader, Schema
from gateway.breaking.avro.resolution import readings
from gateway.breaking.avro.stream_rules import RecordHistory, TypePair, reserved_in
from gateway.breaking.comparison import Comparison, Direction, Outcome, SchemaFile, across_versions
from gateway.breaking.numbering import FieldLineage, Numbering, Slot
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.trees import MemoryTree
from gateway.breaking.versions import level_of, read_versions
from gateway.findings import Finding
from gateway.formats.avro.files import File
from gateway.formats.avro.model import Type

RULES = rules_in(resolution, stream_rules, listed_types, legality, numbering)


def check_avro(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    selection = Selection.of(RULES, comparison.options.categories or DEFAULT_CATEGORIES)
    loader = Loader({comparison.tree.name_of(each.resolve()): each for each in comparison.options.include})
    outcomes, checked = [], {file.old for file in files}
    is_registered = isinstance(comparison.baseline.tree, MemoryTree)
    for file in files:
        load = partial(loader.load, inner=file.inner, of_topic=is_registered or bool(file.subjects))
        versions = read_versions(comparison, file, load, lambda schema: schema.referred - checked)
        old, new, mode = versions.old, versions.new, comparison.mode(file)
        moved = _new_homes(comparison, loader, file, Pairing.of(old, new).lost) if old else []
        pairings = [
            (label, Pairing.of(each, new, moved) if each else None) for label, each in versions.earlier
        ]
        findings = across_versions(
            (label, _against(pairing.pairs if pairing else (), mode.directions, selection))
            for label, pairing in pairings[: len(versions.under(mode))]
        )
        findings += selection.apply(Revised(old, new, file.element))
        if latest := pairings[0][1]:
            findings += selection.apply(latest)
        for record in _histories(new, pairings):
            findings += [*selection.apply(record), *selection.apply(_lineage(record))]
        level = level_of(old.document if old else None, new.document, _without_docs)
        outcomes.append(Outcome(findings, {file.element: level}, [*versions.warnings, *_unchecked(old, new)]))
    return Outcome.combine(outcomes)


def _new_homes(
    comparison: Comparison, loader: Loader, file: SchemaFile, lost: Sequence[Type]
) -> list[Schema]:
    """Gives the files that have gained types which this one lost."""
    tree, before = comparison.tree, comparison.baseline.tree
    homes: dict[str, Schema] = {}
    for each in lost:
        found = loader.finder.find(tree, file.element, [each.name])
        if (
            found
            and found.files is tree
            and each.name not in loader.finder.defined_in(File(before, found.name))
        ):
            homes[found.name] = homes.get(found.name) or loader.load(tree, found.name)
    return list(homes.values())


def _unchecked(old: Schema | None, new: Schema) -> list[str]:
    before, after = (getattr(each and each.document, "messages", None) for each in (old, new))
    changed = before is not None and before != after
    return [f"the RPC messages of {new.document.path} changed; only its types are checked"] if changed else []


def _against(pairs: Pairs, directions: list[Direction], selection: Selection) -> Iterator[Finding]:
    for direction in directions:
        for reading in readings(pairs, direction):
            yield from selection.apply(reading)
    for pair in _matches(pairs):
        yield from selection.apply(pair)


def _matches(pairs: Pairs) -> Iterator[TypePair]:
    """The types that meet when either schema reads the other's data."""
    for direction in Direction:
        for each in readings(pairs, direction):
            if "union" not in (each.old.kind, each.new.kind) and resolution.branch_for(
                each.reader, each.writer
            ):
                yield TypePair(each.old, each.new, each.old.name or each.element)


def _histories(new: Schema, pairings: Sequence[tuple[str, Pairing | None]]) -> Iterator[RecordHistory]:
    twins = [
        (label, {pair.new: pair.old for pair in _matches(pairing.pairs if pairing else ())})
        for label, pairing in pairings
    ]
    everything = Type(new.document, (), {}, "union", parts=[*new.roots, *twins[0][1]])
    for record in everything.records():
        yield RecordHistory(record, [(label, old.get(record)) for label, old in twins])


def _lineage(record: RecordHistory) -> FieldLineage:
    return FieldLineage(
        record.element,
        _slots(record.new),
        [Numbering(label, _slots(old)) for label, old in record.earlier],
        lambda slot: record.new.fields[slot.name].span("field-id"),
        lambda number: f'"reserved": [{number}]',
        frozenset(reserved_in(record.new) + reserved_in(record.old)),
    )


def _slots(record: Type | None) -> list[Slot]:
    fields = record.fields.values() if record else ()
    return [
        Slot(each.id, each.name, str(each.type), tuple(each.aliases))
        for each in fields
        if each.id is not None
    ]


def _without_docs(data: Any) -> Any:
    if isinstance(data, dict):
        return {
            key: each if key == "default" else _without_docs(each)
            for key, each in data.items()
            if key != "doc"
        }
    return list(map(_without_docs, data)) if isinstance(data, list) else data
