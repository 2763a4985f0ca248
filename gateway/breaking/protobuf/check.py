"""Compiles both versions of the Protobuf files, and applies the rules that are in force for each file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway.breaking.blame import mark_inherited, not_read
from gateway.breaking.comparison import Comparison, Outcome, SchemaFile
from gateway.breaking.protobuf.buf_config import Module, Workspace
from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.protobuf.compiling import Group, compile_groups
from gateway.breaking.protobuf.lineages import Past, lineages, read_past
from gateway.breaking.protobuf.model import File, Schema
from gateway.breaking.protobuf.pairs import match
from gateway.breaking.rules import DEFAULT_CATEGORIES, Category, Level, Pair, Selection
from gateway.findings import Finding


def check_protobuf(comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
    workspace, before = Workspace(comparison.tree), Workspace(comparison.baseline.tree, is_past=True)
    # A deleted file's module may be gone with it.
    outside = {
        f.element for f in files if not f.named and (workspace if f.new else before).leaves_out(f.element)
    }
    left_out = Outcome.combine(
        not_read(
            comparison.tree,
            file.element,
            "it is in none of buf.yaml's modules",
            changed=not comparison.is_unchanged(file) and not workspace.excludes(file.element),
        )
        for file in files
        if file.element in outside
    )
    files = [file for file in files if file.element not in outside]
    if not files:
        return replace(
            left_out, warnings=["no .proto file was checked: buf.yaml's modules leave them all out"]
        )
    groups, faults = compile_groups(comparison, before, workspace, files)
    policy = _Policy(workspace, comparison.options.categories)
    checked = (_check(comparison, policy, group, whole=len(groups) == 1) for group in groups)
    return Outcome.combine([left_out, faults, *checked])


class _Policy:
    """Decides which rules apply to which file."""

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
                yield finding if finding.place else replace(finding, deleted_file=old.name)

    def _select(self, module: Module | None) -> Selection:
        if module and not self._categories:
            return Selection((each for each in RULES if each.id in module.rules), module.excepted)
        return Selection.of(RULES, self._categories or DEFAULT_CATEGORIES)


def _check(comparison: Comparison, policy: _Policy, group: Group, *, whole: bool) -> Outcome:
    old, new = group.old, group.new
    findings = [
        finding for pair, before, after in match(old, new) for finding in policy.apply(pair, before, after)
    ]
    if Category.STREAM in (comparison.options.categories or DEFAULT_CATEGORIES):
        findings += _against_history(comparison, policy, group, whole=whole)
    levels = {
        name: Level.NONE
        if _canonical_form(old.files.get(name)) == _canonical_form(new.files.get(name))
        else Level.MINOR
        for name, file in (old.files | new.files).items()
        if file.listed or name in new.files
    }
    return Outcome(findings, levels)


def _against_history(comparison: Comparison, policy: _Policy, group: Group, *, whole: bool) -> list[Finding]:
    baseline = comparison.baseline
    names = {*group.old.files, *group.new.files, *(file.old for file in group.files if file.old)}
    is_folder = whole and not all(file.named for file in group.files)
    present = set(baseline.tree.names()) if is_folder else None
    past = read_past(baseline.history, names, present)
    meanwhile = {name for each in baseline.ahead for name in each.changed if name.endswith(".proto")}
    ahead = read_past(baseline.ahead, meanwhile if is_folder else names, None)

    def findings(schema: Schema, meanwhile: Past) -> Iterator[Finding]:
        for lineage, file in lineages(group.old, schema, baseline.tree.label, past, meanwhile):
            yield from policy.apply(lineage, file, file)

    return mark_inherited(findings(group.new, ahead), lambda: findings(group.old, {}), comparison.options)


def _canonical_form(file: File | None) -> object:
    """Returns a file without its name, comments and layout."""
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
