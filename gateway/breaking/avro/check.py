"""Compares each Avro schema with the baseline's, and with the versions before that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from gateway.breaking import numbering
from gateway.breaking.avro import legality, listed_types, resolution, stream_rules
from gateway.breaking.avro.legality import SchemaRevision
from gateway.breaking.avro.listed_types import Pairing, Pairs
from gateway.breaking.avro.loading import Loader, Schema
from gateway.breaking.avro.resolution import readings
from gateway.breaking.avro.stream_rules import RecordHistory, TypePair, reserved_in
from gateway.breaking.comparison import Comparison, Direction, Outcome, SchemaFile, across_versions
from gateway.breaking.numbering import FieldLineage, NumberedMember, Numbering
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.trees import MemoryTree, Tree
from gateway.breaking.versions import Checker, Versions, level_of
from gateway.findings import Finding
from gateway.formats.avro.files import File
from gateway.formats.avro.model import Type

RULES = rules_in(resolution, stream_rules, listed_types, legality, numbering)


def check_avro(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    selection = Selection.of(RULES, comparison.options.categories or DEFAULT_CATEGORIES)
    loader = Loader({comparison.tree.name_of(each.resolve()): each for each in comparison.options.include})
    is_registered = isinstance(comparison.baseline.tree, MemoryTree)

    def load(file: SchemaFile, tree: Tree, name: str) -> Schema:
        return loader.load(tree, name, file.inner, of_topic=is_registered or bool(file.subjects))

    def findings(file: SchemaFile, versions: Versions[Schema]) -> Iterator[Finding]:
        old, new, mode = versions.old, versions.new, comparison.mode(file)
        moved = _new_homes(comparison, loader, file, Pairing.of(old, new).lost) if old else []
        pairings, ahead = (
            [(label, Pairing.of(each, new, moved) if each else None) for label, each in others]
            for others in (versions.earlier, versions.ahead)
        )
        yield from across_versions(
            (label, _against(pairing.pairs if pairing else (), mode.directions, selection))
            for label, pairing in pairings[: len(versions.under(mode))]
        )
        yield from selection.apply(SchemaRevision(old, new, file.element))
        if latest := pairings[0][1]:
            yield from selection.apply(latest)
        meanwhile = {record.new: record.earlier for record in _histories(new, ahead)} if ahead else {}
        for record in _histories(new, pairings):
            yield from selection.apply(record)
            yield from selection.apply(_lineage(record, meanwhile.get(record.new, ())))

    checker = Checker[Schema](
        load,
        lambda schema: schema.referred,
        findings,
        lambda old, new: level_of(old.document if old else None, new.document, _without_docs),
        _unchecked,
    )
    return checker.check(comparison, files)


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
    """Yields the types that meet when either schema reads the other's data."""
    for direction in Direction:
        for each in readings(pairs, direction):
            if "union" not in (each.old.kind, each.new.kind) and resolution.branch_for(
                each.reader, each.writer
            ):
                yield TypePair(each.old, each.new, each.old.name or each.element)


def _histories(new: Schema, pairings: Sequence[tuple[str, Pairing | None]]) -> Iterator[RecordHistory]:
    counterparts = [
        (label, {pair.new: pair.old for pair in _matches(pairing.pairs if pairing else ())})
        for label, pairing in pairings
    ]
    everything = Type(new.document, (), {}, "union", parts=[*new.roots, *counterparts[0][1]])
    for record in everything.records():
        yield RecordHistory(record, [(label, old.get(record)) for label, old in counterparts])


def _lineage(record: RecordHistory, ahead: Sequence[tuple[str, Type | None]]) -> FieldLineage:
    return FieldLineage(
        record.element,
        _members(record.new),
        [Numbering(label, _members(old)) for label, old in record.earlier],
        lambda member: record.new.fields[member.name].span("field-id"),
        lambda number: f'"reserved": [{number}]',
        frozenset(reserved_in(record.new) + reserved_in(record.old)),
        [Numbering(label, _members(other)) for label, other in ahead],
    )


def _members(record: Type | None) -> list[NumberedMember]:
    fields = record.fields.values() if record else ()
    return [
        NumberedMember(each.id, each.name, str(each.type), tuple(each.aliases))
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
