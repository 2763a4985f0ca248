"""Compares a file or folder with a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.breaking.baselines import Baseline
from gateway.breaking.comparison import Comparison, Options, Outcome, SchemaFile
from gateway.breaking.discovery import find_schemas, has_contracts
from gateway.breaking.dispatch import check_schemas
from gateway.breaking.registered import subject_baseline
from gateway.breaking.relocation import through_moves
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category
from gateway.breaking.trees import FolderTree, MemoryTree
from gateway.errors import UsageError
from gateway.formats.source import Format
from gateway.wording import quoted

if TYPE_CHECKING:
    from gateway.registry.protocol import Registry

_OF_AVRO_AND_JSON = {Category.RESOLUTION, Category.STREAM}


def open_path(path: Path) -> tuple[FolderTree, str | None]:
    """The tree that holds `path`, and its name there if it is a file."""
    if not path.exists():
        raise UsageError(f"cannot read {path}: there is no such file or folder")
    return (FolderTree(path), None) if path.is_dir() else (FolderTree(path.parent), path.name)


def check_path(path: Path, baseline: Baseline, options: Options) -> Outcome:
    tree, only = open_path(path)
    files = find_schemas(tree, baseline, only)
    formats, walk = {file.old: file.old_format or file.format for file in files if file.old}, baseline.walk
    baseline = replace(baseline, walk=lambda: through_moves(walk(), formats))
    comparison, warnings = Comparison(tree, baseline, options), list(baseline.warnings)
    had_contracts = has_contracts(baseline.tree, baseline.file)
    if files and not (baseline.descriptor_set or had_contracts or any(file.old for file in files)):
        warnings.append(
            f"{baseline.tree.label} has none of these schemas; if they are not new, check --against"
        )
    if has_contracts(tree, only) or (had_contracts and not only):
        from gateway.breaking.contract.check import check_contracts

        outcome = check_contracts(comparison, files, only)
    elif options.consumers:
        raise UsageError(f"--consumers is for contracts, and {path} has none")
    else:
        outcome = check_schemas(comparison, files)
        warnings += _left_unchecked(files, options)
    return Outcome.combine([outcome, Outcome(warnings=warnings)])


def _left_unchecked(files: Sequence[SchemaFile], options: Options) -> list[str]:
    """A script that was written for buf names only buf's categories."""
    chosen = (options.categories or DEFAULT_CATEGORIES) - {Category.CONTRACT}
    skipped = [
        file.element
        for file in files
        if not (
            chosen - {Category.RESOLUTION} if file.format is Format.PROTOBUF else chosen & _OF_AVRO_AND_JSON
        )
    ]
    more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
    return [f"no rule of the given --category applies to {skipped[0]}{more}"] if skipped else []


def check_registered(
    path: Path, client: Registry, subjects: Sequence[str], since: str | None, options: Options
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
