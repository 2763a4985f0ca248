"""Decides which contract of the baseline each new one is compared with."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import filterfalse
from pathlib import Path

from gateway.breaking.baselines import Baseline
from gateway.breaking.contract.matching import paired
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.versions import rise
from gateway.breaking.recognition import contract_text
from gateway.breaking.trees import FolderTree, Tree
from gateway.errors import UsageError


@dataclass(frozen=True)
class VersionStep:
    old: ContractRevision
    new: ContractRevision
    in_place: bool
    """The new version takes the old one's place. Otherwise that stays beside it, or is deleted."""


@dataclass(frozen=True)
class Pairing:
    olds: Sequence[ContractRevision]
    news: Sequence[ContractRevision]
    checked: Sequence[ContractRevision]
    """Those of `news` that were asked about. The others lie beside a file that is checked alone."""
    steps: Sequence[VersionStep]
    deleted: Sequence[ContractRevision]
    warnings: Sequence[str]

    def predecessor(self, new: ContractRevision) -> ContractRevision | None:
        return next((each.old for each in self.steps if each.new is new), None)


def pair_contracts(
    tree: FolderTree, baseline: Baseline, only: str | None, scratch: Path, consumers: Path | None
) -> Pairing:
    """Pairs contracts by id and major version, else with the highest lower major."""
    # The consumers' folder holds contracts with the same ids, and may lie inside the checked one.
    kept_by_consumers = tree.name_of(consumers.resolve()) if consumers else None

    def foreign(name: str) -> bool:
        return baseline.leaves_out(name) or f"{name}/".startswith(f"{kept_by_consumers}/")

    warnings: list[str] = []
    checked = [
        revision
        for name in ([only] if only else tree.names())
        if not foreign(name) and (revision := ContractRevision.read(tree, name, scratch))
    ]
    beside = [name for name in _related(tree, checked, only) if name != only] if only else []
    news = [*checked, *(() if baseline.file else _readable(tree, beside, scratch, []))]
    if only:
        old_names = [baseline.file] if baseline.file else _related(baseline.tree, checked, only)
    else:
        old_names = baseline.tree.names()
    olds = list(_readable(baseline.tree, filterfalse(foreign, old_names), scratch, warnings))
    olds += _moved_in(baseline.tree, checked, olds, foreign, scratch)
    steps = list(_successions(olds, news))
    continued = {each.old for each in steps if each.in_place}
    if baseline.file:  # Nothing shows whether the old file stays, but on other topics it can.
        steps = [replace(each, in_place=bool(each.old.topics & each.new.topics)) for each in steps]
        continued = {each.old for each in steps}
    steps = [each for each in steps if each.new in checked]
    deleted = [
        old for old in olds if old not in continued and (not only or old.name == (baseline.file or only))
    ]
    return Pairing(olds, news, checked, steps, deleted, warnings)


def major_of(revision: ContractRevision) -> int:
    return revision.contract.major or 0


def _related(tree: Tree, checked: Sequence[ContractRevision], only: str) -> list[str]:
    """Returns the files worth parsing beside one that is checked alone: they name its id or a topic."""
    words = {word for each in checked for word in (each.contract.family, *each.topics)}
    texts = {name: contract_text(tree, name) or "" for name in tree.names() if not posixpath.dirname(name)}
    return [name for name, text in texts.items() if name == only or any(word in text for word in words)]


def _readable(
    tree: Tree, names: Iterable[str], scratch: Path, warnings: list[str]
) -> Iterator[ContractRevision]:
    for name in names:
        try:
            if revision := ContractRevision.read(tree, name, scratch):
                yield revision
        except UsageError as error:  # It must not block its own repair.
            warnings.append(f"left out a contract of the baseline that does not load: {error}")


def _moved_in(
    tree: Tree,
    checked: Sequence[ContractRevision],
    olds: Sequence[ContractRevision],
    foreign: Callable[[str], bool],
    scratch: Path,
) -> list[ContractRevision]:
    """Returns the old versions of contracts that seem new, and only came here from another folder."""
    families = {each.contract.family for each in checked} - {each.contract.family for each in olds}
    gone = list(filterfalse(foreign, tree.deleted_since())) if families else []
    return [each for each in _readable(tree, gone, scratch, []) if each.contract.family in families]


def _successions(olds: Sequence[ContractRevision], news: Sequence[ContractRevision]) -> Iterator[VersionStep]:
    def identity(revision: ContractRevision) -> tuple[str, int]:
        return revision.contract.family, major_of(revision)

    pairs = list(paired(olds, news, lambda each: (identity(each), each.name), identity))
    kept = {old for old, new in pairs if old and new}
    for old, new in pairs:
        if old and new:
            yield VersionStep(old, new, in_place=True)
        elif new:
            family = [each for each in olds if each.contract.family == new.contract.family]
            lower = [each for each in family if major_of(each) < major_of(new)]
            # A file whose version fell is compared with its old self, to be told so.
            fallen = [each for each in family if each.name == new.name and each not in kept]
            if peers := [each for each in family if major_of(each) == major_of(new)]:
                # Another version succeeds the latest. A copy of the same version, as for another cluster,
                # must say what the original does about their topics.
                counterparts = [each for each in peers if each.contract.version == new.contract.version]
                if not counterparts:
                    yield VersionStep(_latest(peers), new, in_place=True)
                elif originals := [each for each in counterparts if each.topics & new.topics]:
                    original = min(originals, key=lambda each: each.text != new.text)
                    yield VersionStep(original, new, in_place=True)
            elif predecessor := max(lower or fallen, key=major_of, default=None):
                overlaps = predecessor.name == new.name or bool(predecessor.topics & new.topics)
                yield VersionStep(predecessor, new, in_place=overlaps and predecessor not in kept)


def _latest(revisions: Sequence[ContractRevision]) -> ContractRevision:
    return reduce(lambda one, other: other if rise(one.contract, other.contract) else one, revisions)
