"""Compiles both versions of the Protobuf files, and applies the rules that are in force for each file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from gateway.breaking.comparison import Comparison, Level, Outcome, SchemaFile
from gateway.breaking.protobuf.buf_config import Module, Workspace
from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.protobuf.lineages import lineages, read_past
from gateway.breaking.protobuf.model import File, Schema
from gateway.breaking.protobuf.pairs import match
from gateway.breaking.protobuf.sources import AmbiguousImportError, Sources, read_descriptor_set
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category, Pair, Selection
from gateway.errors import SchemaError
from gateway.findings import Finding
from gateway.formats.protobuf.compiler import compile_all


def check_protobuf(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    workspace, before = Workspace(comparison.tree), Workspace(comparison.baseline.tree, is_past=True)
    # A deleted file's module may be gone with it.
    files = [f for f in files if f.named or not (workspace if f.new else before).leaves_out(f.element)]
    if not files:
        return Outcome(warnings=["no .proto file was checked: buf.yaml's modules leave them all out"])
    groups = list(_compile_apart(comparison, (before, workspace), files))
    policy = _Policy(workspace, comparison.options.categories)
    return Outcome.combine(
        _check(comparison, policy, group, *schemas, whole=len(groups) == 1) for group, schemas in groups
    )


def _compile_apart(
    comparison: Comparison, workspaces: tuple[Workspace, Workspace], files: Sequence[SchemaFile]
) -> Iterator[tuple[Sequence[SchemaFile], tuple[Schema, Schema]]]:
    """Together if they can be; else by folder, and last one by one, as for two versions of a message."""
    for groups in ([files], _by_folder(files)):
        try:
            yield from zip(groups, _compile(comparison, workspaces, groups), strict=True)
            return
        except (SchemaError, AmbiguousImportError) as error:
            if isinstance(error, SchemaError) and "is already defined" not in error.message:
                raise
    alone = [[file] for file in files]
    yield from zip(alone, _compile(comparison, workspaces, alone), strict=True)


def _by_folder(files: Sequence[SchemaFile]) -> list[Sequence[SchemaFile]]:
    """By the first folder in which their paths differ."""
    folders = [file.element.split("/")[:-1] for file in files]
    depth = next((i for i, level in enumerate(zip_longest(*folders)) if len(set(level)) > 1), 0) + 1
    groups = defaultdict(list)
    for file, folder in zip(files, folders, strict=True):
        groups[*folder[:depth]].append(file)
    return list(groups.values())


def _compile(
    comparison: Comparison, workspaces: tuple[Workspace, Workspace], groups: Sequence[Sequence[SchemaFile]]
) -> list[tuple[Schema, Schema]]:
    """The old and the new schema of each group."""
    tree, baseline = comparison.tree, comparison.baseline
    include = {tree.name_of(folder.resolve()): folder for folder in comparison.options.include}
    (old_workspace, workspace), is_text = workspaces, baseline.descriptor_set is None
    new = [Sources(tree, workspace, include, {f.new: f.new for f in group if f.new}) for group in groups]
    old = [
        Sources(baseline.tree, old_workspace, include, {f.old: f.element for f in group if f.old and is_text})
        for group in groups
    ]
    results = compile_all(
        [each.compilation(source_info=index < len(new)) for index, each in enumerate(new + old)]
    )
    schemas = [each.schema(_or_raise(result)) for each, result in zip(new + old, results, strict=True)]
    new_schemas, old_schemas = schemas[: len(new)], schemas[len(new) :]
    if baseline.descriptor_set:
        whole = len(groups) == 1 and not all(file.named for file in groups[0])
        old_schemas = [
            read_descriptor_set(*baseline.descriptor_set, each, whole=whole) for each in new_schemas
        ]
    return list(zip(old_schemas, new_schemas, strict=True))


def _or_raise(result: FileDescriptorSet | SchemaError) -> FileDescriptorSet:
    if isinstance(result, FileDescriptorSet):
        return result
    if "supply that file" in result.message:
        raise SchemaError(
            result.message.replace("supply that file", "pass its import root with -I"), result.place
        )
    raise result


class _Policy:
    """Which rules apply to which file."""

    def __init__(self, workspace: Workspace, categories: frozenset[Category] | None) -> None:
        self._workspace = workspace
        self._categories = categories
        self._modules: dict[str, Module | None] = {}
        self._selections: dict[Module | None, Selection] = {}

    def apply(self, pair: Pair, old: File, new: File | None) -> Iterator[Finding]:
        file = new or old
        if file.name not in self._modules:
            self._modules[file.name] = self._workspace.module_of(file.name)
        module = self._modules[file.name]
        if module not in self._selections:
            self._selections[module] = self._select(module)
        for finding in self._selections[module].apply(pair):
            if not (
                module and any(self._workspace.ignores(module, finding.rule, each) for each in (old, file))
            ):
                yield finding

    def _select(self, module: Module | None) -> Selection:
        if module and not self._categories:
            return Selection(each for each in RULES if each.id in module.rules)
        return Selection.of(RULES, self._categories or DEFAULT_CATEGORIES)


def _check(
    comparison: Comparison,
    policy: _Policy,
    files: Sequence[SchemaFile],
    old: Schema,
    new: Schema,
    *,
    whole: bool,
) -> Outcome:
    findings = [
        finding for pair, before, after in match(old, new) for finding in policy.apply(pair, before, after)
    ]
    if Category.STREAM in (comparison.options.categories or DEFAULT_CATEGORIES):
        baseline = comparison.baseline
        names = {*old.files, *new.files, *(file.old for file in files if file.old)}
        is_folder = whole and not all(file.named for file in files)
        past = read_past(baseline.history, names, set(baseline.tree.names()) if is_folder else None)
        for lineage, file in lineages(old, new, baseline.tree.label, past):
            findings += policy.apply(lineage, file, file)
    levels = {
        name: Level.NONE if _essence(old.files.get(name)) == _essence(new.files.get(name)) else Level.MINOR
        for name, file in (old.files | new.files).items()
        if file.listed or name in new.files
    }
    return Outcome(findings, levels)


def _essence(file: File | None) -> object:
    """A file without its name, comments and layout."""
    if file is None:
        return None
    proto = file.proto
    parts = (proto.message_type, proto.enum_type, proto.extension, proto.service)
    return (
        file.syntax,
        proto.package,
        proto.options,
        [sorted(part, key=lambda each: each.name) for part in parts],
    )
