"""Compares each JSON Schema with the baseline's, and with the versions before that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import Any

from gateway.breaking.comparison import Comparison, Compatibility, Outcome, SchemaFile, across_versions
from gateway.breaking.json_schema import definitions, keyword_rules, keywords, references, unknown
from gateway.breaking.json_schema.definitions import Roots, compared_parts, once_each, without_repeats
from gateway.breaking.json_schema.inclusion import Comparer
from gateway.breaking.json_schema.model import Node, load
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.trees import search_top
from gateway.breaking.version_names import is_next_major
from gateway.breaking.versions import Checker, Versions, level_of
from gateway.findings import Finding
from gateway.formats.json.local_files import Locator

RULES = rules_in(keyword_rules, unknown, definitions, references)


def check_json_schemas(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    selection = Selection.of(RULES, comparison.options.categories or DEFAULT_CATEGORIES)
    locator = Locator(search_top)
    comparer = lru_cache(maxsize=1)(lambda _: Comparer(selection))  # One for each file.
    checker = Checker[Node](
        lambda _, tree, name: load(tree, name, locator),
        lambda root: root.file.loaded,
        lambda file, versions: _findings(selection, comparer(file), versions, comparison.mode(file)),
        lambda old, new: level_of(old.file.document if old else None, new.file.document, _without_prose),
        _unchecked,
        refuse=references.refuse_newly_dangling,
    )
    outcome = checker.check(comparison, files)
    return replace(outcome, findings=without_repeats(outcome.findings))


def _unchecked(old: Node | None, new: Node) -> list[str]:
    mended = sorted({each.get("$ref") for each in references.repaired(old, new)}) if old else []
    path = new.file.document.path
    return [
        f"in the baseline, $ref {each} of {path} led nowhere, so that part was not compared"
        for each in mended
    ]


def _findings(
    selection: Selection, comparer: Comparer, versions: Versions[Node], mode: Compatibility
) -> Iterator[Finding]:
    new = versions.new
    # What came before an earlier major is that major's history too.
    own = list(takewhile(lambda each: not (each[1] and _lives_on(each[1], new)), versions.earlier))
    versions = replace(versions, earlier=own or [(versions.earlier[0][0], None)])
    old = versions.old
    yield from across_versions(
        (label, _against(each, new, mode, comparer) if each else ()) for label, each in versions.under(mode)
    )
    if not mode.directions:
        return
    yield from selection.apply(Roots(old, new))
    for pair in unknown.subschema_pairs(compared_parts(old, new) if old else ()):
        yield from selection.apply(pair)


def _lives_on(old: Node, new: Node) -> bool:
    """Tells whether a file such as `current.yaml` has gone on to a new major, and left the old one a file."""
    file = new.file
    if not is_next_major(old.base, new.base):
        return False
    return file.locator.locate(file.tree, file.name, old.base, new.base) not in (None, file.name)


def _against(old: Node, new: Node, mode: Compatibility, comparer: Comparer) -> list[Finding]:
    parts, mended = list(compared_parts(old, new)), references.repaired(old, new)
    findings = [
        replace(finding, in_definition=True) if name else finding
        for before, after, name in parts
        for direction in mode.directions
        for finding in comparer.compare(before, after, direction, name, mended)
    ]
    return once_each(findings) if len(parts) > 1 else findings


def _without_prose(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(_without_prose, data))
    if not isinstance(data, dict):
        return data
    # A property that is called "title" has a schema for its value.
    kept = (key for key, value in data.items() if key not in keywords.PROSE or isinstance(value, dict | bool))
    return {key: _without_prose(data[key]) for key in kept}
