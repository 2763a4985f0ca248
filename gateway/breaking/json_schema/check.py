"""Compares each JSON Schema with the baseline's, and with the versions before that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gateway.breaking.comparison import Comparison, Outcome, SchemaFile, across_versions
from gateway.breaking.json_schema import keyword_rules, keywords, unknown
from gateway.breaking.json_schema.inclusion import compare
from gateway.breaking.json_schema.model import Node, load
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.versions import level_of, read_versions

RULES = rules_in(keyword_rules, unknown)


def check_json_schemas(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    selection = Selection.of(RULES, comparison.options.categories or DEFAULT_CATEGORIES)
    outcomes, checked = [], {file.old for file in files}

    def referred(root: Node) -> set[str]:
        return root.file.loaded.keys() - checked

    for file in files:
        versions, mode = read_versions(comparison, file, load, referred), comparison.mode(file)
        findings = across_versions(
            (
                label,
                [
                    each
                    for way in mode.directions
                    if old
                    for each in compare(old, versions.new, way, selection)
                ],
            )
            for label, old in versions.under(mode)
        )
        if versions.old and mode.directions:
            findings += [
                each for pair in unknown.twins(versions.old, versions.new) for each in selection.apply(pair)
            ]
        level = level_of(
            versions.old.file.document if versions.old else None, versions.new.file.document, _without_prose
        )
        outcomes.append(Outcome(findings, {file.element: level}, versions.warnings))
    return Outcome.combine(outcomes)


def _without_prose(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(_without_prose, data))
    if not isinstance(data, dict):
        return data
    # A property that is called "title" has a schema for its value.
    kept = (key for key, value in data.items() if key not in keywords.PROSE or isinstance(value, dict | bool))
    return {key: _without_prose(data[key]) for key in kept}
