"""Compares each Avro schema with the baseline's, and with the versions before that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from gateway.breaking import numbering
from gateway.breaking.avro import resolution, stream_rules
from gateway.breaking.avro.loading import Loader
from gateway.breaking.avro.resolution import readings
from gateway.breaking.avro.stream_rules import RecordHistory, TypePair, reserved_in
from gateway.breaking.comparison import Comparison, Direction, Outcome, SchemaFile, across_versions
from gateway.breaking.numbering import FieldLineage, Numbering, Slot
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.versions import Versions, level_of, read_versions
from gateway.findings import Finding
from gateway.formats.avro.model import Type

RULES = rules_in(resolution, stream_rules, numbering)


def check_avro(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    selection = Selection.of(RULES, comparison.options.categories or DEFAULT_CATEGORIES)
    loader = Loader({comparison.tree.name_of(each.resolve()): each for each in comparison.options.include})
    outcomes, checked = [], {file.old for file in files}

    def referred(schema: Type) -> set[str]:
        return loader.files_of[schema] - checked

    for file in files:
        versions = read_versions(comparison, file, partial(loader.load, inner=file.inner), referred)
        mode = comparison.mode(file)
        findings = across_versions(
            (label, _against(old, versions.new, mode.directions, selection))
            for label, old in versions.under(mode)
        )
        for record in _histories(versions):
            findings += [*selection.apply(record), *selection.apply(_lineage(record))]
        level = level_of(
            versions.old.document if versions.old else None, versions.new.document, _without_docs
        )
        outcomes.append(Outcome(findings, {file.element: level}, versions.warnings))
    return Outcome.combine(outcomes)


def _against(
    old: Type | None, new: Type, directions: list[Direction], selection: Selection
) -> Iterator[Finding]:
    if old is None:
        return
    for direction in directions:
        for reading in readings(old, new, direction):
            yield from selection.apply(reading)
    for pair in _matches(old, new):
        yield from selection.apply(pair)


def _matches(old: Type, new: Type) -> Iterator[TypePair]:
    """The types that meet when either schema reads the other's data."""
    for direction in Direction:
        for each in readings(old, new, direction):
            if "union" not in (each.old.kind, each.new.kind) and resolution.branch_for(
                each.reader, each.writer
            ):
                yield TypePair(each.old, each.new, each.old.name or each.element)


def _histories(versions: Versions[Type]) -> Iterator[RecordHistory]:
    twins = [
        (label, {pair.new: pair.old for pair in _matches(old, versions.new)} if old else {})
        for label, old in versions.earlier
    ]
    for record in versions.new.records():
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
