"""Compiles the checked Protobuf files and the baseline's, and sets aside those that do not compile."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from gateway.breaking.blame import unparsable
from gateway.breaking.comparison import Comparison, Outcome, SchemaFile
from gateway.breaking.protobuf.buf_config import Workspace
from gateway.breaking.protobuf.model import Schema
from gateway.breaking.protobuf.sources import AmbiguousImportError, Sources, read_descriptor_set
from gateway.errors import SchemaError, UsageError
from gateway.formats.protobuf.compiler import compile_all

_PARTS = 8
"""Into how many parts a set of files that fails is split, in the search for the files at fault."""
_VERSIONS_TRIED = 5


@dataclass(frozen=True)
class Group:
    """A group of files that were compiled together."""

    files: Sequence[SchemaFile]
    old: Schema
    new: Schema


def compile_groups(
    comparison: Comparison, before: Workspace, workspace: Workspace, files: Sequence[SchemaFile]
) -> tuple[list[Group], Outcome]:
    """Returns the files that compile, and what there is to say of the others."""
    include = {comparison.tree.name_of(each.resolve()): each for each in comparison.options.include}
    old, new = (
        Sources(comparison.baseline.tree, before, include),
        Sources(comparison.tree, workspace, include),
    )
    with suppress(UsageError):
        return _compile_apart(comparison, old, new, files), Outcome()
    new_faults = _faults(new, [file.new for file in files if file.new])
    old_faults = {} if comparison.baseline.descriptor_set else _faults(old, [f.old for f in files if f.old])
    outcomes = [
        unparsable(
            file.element,
            comparison.tree.path(file.element),
            new_faults[file.element],
            inherited=file.old in old_faults and comparison.is_unchanged(file),
        )
        for file in files
        if file.new in new_faults
    ]
    files = [file for file in files if file.new not in new_faults]
    repaired = {file.old: old_faults[file.old] for file in files if file.old and file.old in old_faults}
    warnings = [
        f"the baseline itself does not parse, so that version is left out: {each}"
        for each in repaired.values()
    ]
    old, lost = _as_last_compiled(comparison, old, [file for file in files if file.old in repaired], repaired)
    files = [replace(f, old=None) if f.old in lost else f for f in files if f.new or f.old not in lost]
    groups = _compile_apart(comparison, old, new, files) if files else []
    return groups, Outcome.combine([*outcomes, Outcome(warnings=warnings)])


def _as_last_compiled(
    comparison: Comparison, old: Sources, files: Sequence[SchemaFile], faults: Mapping[str, UsageError]
) -> tuple[Sources, Mapping[str, UsageError]]:
    """Returns the baseline with an earlier version of each file at fault, and the files that still fail."""
    pasts = {file.old: islice(comparison.earlier(file, set()), 1, None) for file in files if file.old}
    for _ in range(_VERSIONS_TRIED):
        places = {error.place.path for error in faults.values() if error.place}
        culprits = (name for name in faults if old.tree.path(name) in places)
        earlier = {name: version for name in culprits if (version := next(pasts[name], None))}
        if not earlier:
            break
        old = replace(old, stand_ins={**old.stand_ins, **earlier})
        faults = _faults(old, list(faults))
    return old, faults


def _faults(sources: Sources, names: Sequence[str]) -> dict[str, UsageError]:
    """Returns the files that do not compile, even alone. protoc stops at the first, so failing sets are
    split.
    """
    faults: dict[str, UsageError] = {}
    parts = [names] if names else []
    while parts:
        results = _attempt([(sources.of({name: name for name in part}), False) for part in parts])
        failed = [(p, each) for p, each in zip(parts, results, strict=True) if isinstance(each, UsageError)]
        faults |= {part[0]: error for part, error in failed if len(part) == 1}
        parts = [piece for part, _ in failed if len(part) > 1 for piece in _split(part)]
    return faults


def _split(names: Sequence[str]) -> Iterator[Sequence[str]]:
    size = -(-len(names) // _PARTS)
    return (names[start : start + size] for start in range(0, len(names), size))


def _compile_apart(
    comparison: Comparison, old: Sources, new: Sources, files: Sequence[SchemaFile]
) -> list[Group]:
    """Compiles files together if they can be; else by folder, and last one by one, as for two versions of a
    message.
    """
    for groups in ([files], _by_folder(files)):
        try:
            return _compile(comparison, old, new, groups)
        except SchemaError as error:
            if not isinstance(error, AmbiguousImportError) and "is already defined" not in error.message:
                raise
    return _compile(comparison, old, new, [[file] for file in files])


def _by_folder(files: Sequence[SchemaFile]) -> list[Sequence[SchemaFile]]:
    """Groups files by the first folder in which their paths differ."""
    folders = [file.element.split("/")[:-1] for file in files]
    depth = next((i for i, level in enumerate(zip_longest(*folders)) if len(set(level)) > 1), 0) + 1
    groups = defaultdict(list)
    for file, folder in zip(files, folders, strict=True):
        groups[*folder[:depth]].append(file)
    return list(groups.values())


def _compile(
    comparison: Comparison, old: Sources, new: Sources, groups: Sequence[Sequence[SchemaFile]]
) -> list[Group]:
    compiled = comparison.baseline.descriptor_set
    jobs = [(new.of({f.new: f.new for f in group if f.new}), True) for group in groups]
    jobs += [(old.of({f.old: f.element for f in group if f.old and not compiled}), False) for group in groups]
    schemas = []
    for result in _attempt(jobs):
        if isinstance(result, UsageError):
            raise result
        schemas.append(result)
    news, olds = schemas[: len(groups)], schemas[len(groups) :]
    if compiled:
        whole = len(groups) == 1 and not all(file.named for file in groups[0])
        olds = [read_descriptor_set(*compiled, each, whole=whole) for each in news]
    return list(map(Group, groups, olds, news))


def _attempt(jobs: Sequence[tuple[Sources, bool]]) -> list[Schema | UsageError]:
    """Compiles each set of sources, with positions where its flag says so, in one child process."""
    results: dict[int, Schema | UsageError] = {}
    compilations = {}
    for index, (sources, positions) in enumerate(jobs):
        try:
            compilations[index] = sources.compilation(source_info=positions)
        except UsageError as error:
            results[index] = error
    for index, result in zip(compilations, compile_all(list(compilations.values())), strict=True):
        sources = jobs[index][0]
        results[index] = (
            sources.explained(result) if isinstance(result, SchemaError) else sources.schema(result)
        )
    return [results[index] for index in range(len(jobs))]
