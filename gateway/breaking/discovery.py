"""Finds the schemas to compare, and pairs each with its old self."""

from __future__ import annotations

import posixpath
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.breaking.baselines import Baseline
from gateway.breaking.blame import not_read, unparsable
from gateway.breaking.comparison import Compatibility, Outcome, SchemaFile
from gateway.breaking.recognition import contract_text, format_of, is_named_like_a_schema, unread_kind
from gateway.breaking.relocation import with_moves
from gateway.breaking.trees import FolderTree, Tree, is_within, same_file
from gateway.breaking.version_names import version_of
from gateway.errors import Place, UsageError
from gateway.formats.source import FORMAT_BY_SUFFIX


@dataclass(frozen=True)
class Found:
    schemas: Sequence[SchemaFile]
    has_contracts: bool
    had_contracts: bool
    unchecked: Outcome
    """What there is to say of the files that look like schemas or contracts, and cannot be checked."""


def discover(tree: FolderTree, baseline: Baseline, only: str | None) -> Found:
    """Looks at the files under the tree's root or at the file `only`, and at those that contracts name."""
    if only:
        pairs = {only: baseline.file or only}
    elif baseline.file:
        raise UsageError("--against is a file, so PATH must be one too; or compare two folders")
    else:
        names = sorted({*tree.names(), *baseline.tree.names()})
        pairs = {name: name for name in names if not name.startswith(baseline.git_ignored)}
    ignored = set(filter(baseline.left_out, pairs))
    unchecked = [Outcome(skipped=frozenset(filter(is_named_like_a_schema, ignored)))]
    files: dict[str, SchemaFile] = {}
    of_contracts: dict[str, SchemaFile] = {}
    has_contracts = had_contracts = False
    for new, old in pairs.items():
        if new in ignored:
            continue
        had_contracts = had_contracts or bool(contract_text(baseline.tree, old))
        if text := contract_text(tree, new):
            has_contracts = True
            try:
                of_contracts |= {file.element: file for file in _named_by(text, tree, new, baseline.tree)}
            except UsageError as error:
                inherited = same_file(tree, new, baseline.tree, old) and not _loads(baseline.tree, old, tree)
                unchecked.append(unparsable(new, tree.path(new), error, inherited=inherited))
        elif not only and _is_link_to_version(tree, new, pairs):
            continue
        elif file := _pair(tree, new, baseline.tree, old, named=bool(only)):
            files[new] = file
        elif kind := unread_kind(tree, new) or unread_kind(baseline.tree, old):
            changed = not same_file(tree, new, baseline.tree, old)
            unchecked.append(not_read(tree, new, f"the gateway does not read {kind}", changed=changed))
    found, rest = list((files | of_contracts).values()), Outcome.combine(unchecked)
    if not (found or has_contracts or (had_contracts and not only)):
        if not ignored:
            raise UsageError(_nothing_to_check(tree, only, rest))
        rest = replace(rest, warnings=["nothing was checked outside the paths under `ignore`"])
    gone = [] if all(file.old for file in found) else baseline.tree.deleted_since()
    beyond = (name for name in gone if only or not is_within(name, "."))
    outside = [file for name in beyond if (file := _pair(tree, name, baseline.tree, name, named=False))]
    return Found(with_moves(found, outside, tree, baseline.tree), has_contracts, had_contracts, rest)


def _is_link_to_version(tree: FolderTree, name: str, checked: Container[str]) -> bool:
    """Tells whether a file is a link to a checked version.

    A link such as `latest.json` is another name for a version's file, which is checked under its own.
    """
    path = tree.path(name)
    target = tree.name_of(path.resolve()) if path.is_symlink() and path.exists() else ""
    return target in checked and version_of(target) is not None


def _nothing_to_check(tree: FolderTree, only: str | None, rest: Outcome) -> str:
    unread = f"; the gateway does not read {', '.join(sorted(rest.skipped)[:5])}" if rest.skipped else ""
    return f"{tree.path(only or '.')} has no .proto, .avsc, .avdl, JSON Schema or contract to check{unread}"


def _pair(tree: Tree, new: str, old_tree: Tree, old: str, *, named: bool) -> SchemaFile | None:
    new_format, old_format = format_of(tree, new, named=named), format_of(old_tree, old, named=named)
    if (form := new_format or old_format) is None:
        return None
    new_name, old_name = new if tree.has(new) else None, old if old_tree.has(old) else None
    return SchemaFile(form, new_name, old_name, old_format, named=named) if new_name or old_name else None


def _loads(old_tree: Tree, name: str, tree: FolderTree) -> bool:
    """Tells whether an unchanged contract had its schema files in the baseline."""
    from gateway.contract.loading import parse_contract

    with suppress(UsageError):
        streams = parse_contract(old_tree.read(name) or "", tree.path(name)).objects
        return all(old_tree.has(tree.name_of(each.schema_file)) for each in streams if each.schema_file)
    return False


def _named_by(text: str, tree: FolderTree, contract_name: str, old_tree: Tree) -> Iterator[SchemaFile]:
    from gateway.contract.loading import parse_contract

    contract = parse_contract(text, tree.path(contract_name))
    mode = contract.change_policy.compatibility
    for stream in contract.objects:
        if stream.schema_file is None:
            continue
        name = tree.name_of(stream.schema_file)
        if not tree.has(name):
            message = f"schemaFile {stream.schema_file} does not exist; put it back, or correct the path"
            raise UsageError(message, stream.place_of("schemaFile") or Place(contract.path))
        yield SchemaFile(
            stream.format,
            name,
            name if old_tree.has(name) else None,
            FORMAT_BY_SUFFIX.get(posixpath.splitext(name)[1].lower()),
            Compatibility(mode) if mode else None,
            stream.subjects,
            named=True,
        )
