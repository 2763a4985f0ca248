"""Compares a file or folder with a baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.breaking import comparison as file_rules
from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Comparison, Level, Options, Outcome, SchemaFile
from gateway.breaking.discovery import find_schemas
from gateway.breaking.registered import subject_baseline
from gateway.breaking.rules import DEFAULT_CATEGORIES, Selection, rules_in
from gateway.breaking.trees import FolderTree, MemoryTree
from gateway.errors import Place, SchemaError, UsageError
from gateway.formats.source import Format
from gateway.wording import quoted

if TYPE_CHECKING:
    from gateway.registry.client import RegistryClient


def open_path(path: Path) -> tuple[FolderTree, str | None]:
    """The tree that holds `path`, and its name there if it is a file."""
    if not path.exists():
        raise UsageError(f"cannot read {path}: there is no such file or folder")
    return (FolderTree(path), None) if path.is_dir() else (FolderTree(path.parent), path.name)


def check_path(path: Path, baseline: Baseline, options: Options) -> Outcome:
    tree, only = open_path(path)
    files = find_schemas(tree, baseline, only)
    warnings = list(baseline.warnings)
    if files and not baseline.descriptor_set and not any(file.old for file in files):
        warnings.append(
            f"{baseline.tree.label} has none of these schemas; if they are not new, check --against"
        )
    return Outcome.combine(
        [check_schemas(Comparison(tree, baseline, options), files), Outcome(warnings=warnings)]
    )


def check_registered(
    path: Path, client: RegistryClient, subjects: Sequence[str], since: str | None, options: Options
) -> Outcome:
    """Compare each schema with its contract's subjects, or the one schema at `path` with `subjects`."""
    tree, only = open_path(path)
    files = find_schemas(tree, Baseline(MemoryTree("", {})), only)
    if subjects and len(files) != 1:
        raise UsageError(f"--subject is for one schema, and {path} has {len(files)}; give the schema's file")
    pairs = [(file, subject) for file in files for subject in subjects or file.subjects]
    if not pairs:
        raise UsageError(f"no contract in {path} gives a schemaFile and its subjects; pass --subject")
    outcomes = []
    for file, subject in pairs:
        if found := subject_baseline(client, subject, file.element, since):
            registered = replace(file, old=file.new, old_format=found[1])
            outcomes.append(check_schemas(Comparison(tree, found[0], options), [registered]))
            continue
        missing = f"the registry at {client.url} has no subject {quoted(subject, 200)}"
        if subjects:
            raise UsageError(f"{missing}; check --subject")
        outcomes.append(check_schemas(Comparison(tree, Baseline(MemoryTree("", {})), options), [file]))
        outcomes.append(Outcome(warnings=[f"{missing}, so {file.element} was compared with nothing"]))
    return Outcome.combine(outcomes)


def check_schemas(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    """Apply the rules to schemas that are already paired."""
    try:
        return Outcome.combine(_outcomes(comparison, files))
    except RecursionError:
        raise SchemaError(f"a schema in {comparison.tree.folder} is nested too deeply to compare") from None


def _outcomes(comparison: Comparison, files: Sequence[SchemaFile]) -> Iterator[Outcome]:
    """Each format's libraries are imported only if it is there."""
    selection = Selection.of(rules_in(file_rules), comparison.options.categories or DEFAULT_CATEGORIES)
    by_format: dict[Format, list[SchemaFile]] = {form: [] for form in Format}
    for file in files:
        if not file.changed_format and (file.new or file.format is Format.PROTOBUF):
            by_format[file.format].append(file)
            continue
        place = Place(comparison.tree.path(file.new)) if file.new else None
        yield Outcome(
            [replace(each, place=place) for each in selection.apply(file)], {file.element: Level.MAJOR}
        )
    if by_format[Format.PROTOBUF]:
        from gateway.breaking.protobuf.check import check_protobuf

        yield check_protobuf(comparison, by_format[Format.PROTOBUF])
    if by_format[Format.AVRO]:
        from gateway.breaking.avro.check import check_avro

        yield check_avro(comparison, by_format[Format.AVRO])
    if by_format[Format.JSON]:
        from gateway.breaking.json_schema.check import check_json_schemas

        yield check_json_schemas(comparison, by_format[Format.JSON])
