"""Compares a file or folder with a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.breaking.baselines import Baseline
from gateway.breaking.blame import CheckRule, unparsable
from gateway.breaking.comparison import Comparison, Options, Outcome, SchemaFile
from gateway.breaking.discovery import discover
from gateway.breaking.dispatch import check_schemas
from gateway.breaking.registered import subject_baseline
from gateway.breaking.relocation import through_moves
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category
from gateway.breaking.series import check_series
from gateway.breaking.settings_files import SettingsError, read_settings
from gateway.breaking.trees import FolderTree, MemoryTree
from gateway.breaking.waivers import apply_settings
from gateway.errors import SchemaError, UsageError
from gateway.formats.source import Format
from gateway.wording import quoted

if TYPE_CHECKING:
    from gateway.registry.protocol import Registry

_OF_AVRO_AND_JSON = {Category.RESOLUTION, Category.STREAM}


def open_path(path: Path) -> tuple[FolderTree, str | None]:
    """Returns the tree that holds `path`, and its name there if it is a file."""
    if not path.exists():
        raise UsageError(f"cannot read {path}: there is no such file or folder")
    return (FolderTree(path), None) if path.is_dir() else (FolderTree(path.parent), path.name)


def check_path_or_report(path: Path, baseline: Baseline, options: Options) -> Outcome:
    """Checks as `check_path` does, but makes a finding of a fault in a file that stops the whole check."""
    try:
        return check_path(path, baseline, options)
    except UsageError as error:
        if isinstance(error, SettingsError) or not (error.place or isinstance(error, SchemaError)):
            raise
        return unparsable(str(path), path, error, inherited=False)


def check_path(path: Path, baseline: Baseline, options: Options) -> Outcome:
    tree, only = open_path(path)
    settings = read_settings(tree, only, baseline.git_ignored, datetime.now(UTC).date())
    found = discover(tree, replace(baseline, left_out=settings.ignores), only)
    files, walk, warnings = found.schemas, baseline.walk, list(baseline.warnings)
    formats = {file.old: file.old_format or file.format for file in files if file.old}
    baseline = replace(
        baseline,
        walk=lambda: through_moves(walk(), formats),
        left_out=lambda name: name in found.unchecked.skipped or settings.ignores(name),
    )
    comparison = Comparison(tree, baseline, options, settings)
    series = list(check_series(comparison, files, only))
    if files and not (baseline.descriptor_set or found.had_contracts or series or any(f.old for f in files)):
        warnings.append(
            f"{baseline.tree.label} has none of these schemas; if they are not new, check --against"
        )
    if found.has_contracts or (found.had_contracts and not only):
        from gateway.breaking.contract.check import check_contracts

        outcomes = [check_contracts(comparison, files, only)]
    elif options.consumers:
        raise UsageError(f"--consumers is for contracts, and {path} has none")
    else:
        outcomes = [check_schemas(comparison, files), _left_unchecked(files, options)]
    outcome = Outcome.combine([*outcomes, *series, found.unchecked, Outcome(warnings=warnings)])
    return apply_settings(outcome, settings, only)


def _left_unchecked(files: Sequence[SchemaFile], options: Options) -> Outcome:
    """Warns of the files that the chosen categories leave unchecked.

    A script that was written for buf names only buf's categories.
    """
    chosen = (options.categories or DEFAULT_CATEGORIES) - {Category.CONTRACT}
    skipped = [
        file.element
        for file in files
        if not (
            chosen - {Category.RESOLUTION} if file.format is Format.PROTOBUF else chosen & _OF_AVRO_AND_JSON
        )
    ]
    more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
    warnings = [f"no rule of the given --category applies to {skipped[0]}{more}"] if skipped else []
    return Outcome(warnings=warnings, skipped=frozenset(skipped))


def check_registered(
    path: Path, client: Registry, subjects: Sequence[str], since: str | None, options: Options
) -> Outcome:
    """Compares each schema with its contract's subjects, or the one schema at `path` with `subjects`."""
    tree, only = open_path(path)
    settings = read_settings(tree, only, (), datetime.now(UTC).date())
    nothing = Baseline(MemoryTree("", {}), left_out=settings.ignores)
    found = discover(tree, nothing, only)
    files = found.schemas
    # Without a baseline every file is new, so only a contract that does not load is worth a word.
    faults = [each for each in found.unchecked.findings if each.rule == CheckRule.FILE_NOT_PARSED]
    if subjects and len(files) != 1:
        raise UsageError(f"--subject is for one schema, and {path} has {len(files)}; give the schema's file")
    pairs = [(file, subject) for file in files for subject in subjects or file.subjects]
    if not pairs and not faults:
        raise UsageError(f"no contract in {path} gives a schemaFile and its subjects; pass --subject")
    outcomes = [replace(found.unchecked, findings=faults)]
    for file, subject in pairs:
        if latest := subject_baseline(client, subject, file.element, since):
            registered = replace(file, old=file.new, old_format=latest[1])
            outcomes.append(check_schemas(Comparison(tree, latest[0], options, settings), [registered]))
            continue
        missing = f"the registry at {client.url} has no subject {quoted(subject, 200)}"
        if subjects:
            raise UsageError(f"{missing}; check --subject")
        outcomes.append(check_schemas(Comparison(tree, nothing, options, settings), [file]))
        outcomes.append(Outcome(warnings=[f"{missing}, so {file.element} was compared with nothing"]))
    return apply_settings(Outcome.combine(outcomes), settings, only)
