"""Checks each Avro or JSON schema against its own earlier versions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gateway.breaking.blame import mark_inherited, unparsable
from gateway.breaking.comparison import Comparison, Compatibility, Outcome, SchemaFile
from gateway.breaking.recognition import text_or_none
from gateway.breaking.rules import Level
from gateway.breaking.trees import Tree, same_file
from gateway.errors import UsageError
from gateway.findings import Finding
from gateway.formats.documents import YAML_SUFFIXES, Document

T = TypeVar("T")
_YAML_COST = 10
"""How many times longer YAML takes to parse than JSON."""


@dataclass(frozen=True)
class Versions(Generic[T]):
    """One schema, as it is and as it has been."""

    new: T
    earlier: Sequence[tuple[str, T | None]]
    """Labelled, newest first. The first is the baseline's; None where the file was not there."""
    ahead: Sequence[tuple[str, T | None]] = ()
    """What the target branch has made of it since the merge base."""

    @property
    def old(self) -> T | None:
        return self.earlier[0][1]

    def under(self, mode: Compatibility) -> Sequence[tuple[str, T | None]]:
        return self.earlier if mode.is_transitive else self.earlier[:1]


@dataclass
class _Budget:
    """The history of an unchanged schema gives only a count of old breaks, which is worth a second or two."""

    characters: int = 2_000_000

    def affordable(self, past: Sequence[tuple[Tree, str]], referred: int) -> Sequence[tuple[Tree, str]]:
        """Gives the latest versions that it can pay for. Each also reads `referred` characters elsewhere."""
        # The first is the baseline's own version, which is read in any case.
        for count, (tree, name) in enumerate(past[1:], 1):
            self.characters -= referred + _cost(tree, name) if self.characters > 0 else 0
            if self.characters <= 0:
                return past[:count]
        return past


def _cost(tree: Tree, name: str) -> int:
    return len(text_or_none(tree, name) or "") * (_YAML_COST if name.endswith(YAML_SUFFIXES) else 1)


@dataclass(frozen=True)
class Checker(Generic[T]):
    """The base of a format's checker, which says what the format must supply."""

    load: Callable[[SchemaFile, Tree, str], T]
    """Reads one version of a file, from a tree and its name there."""
    sources: Callable[[T], Iterable[str]]
    """The files that a schema was read from. A change to any of them makes a new version of it."""
    findings: Callable[[SchemaFile, Versions[T]], Iterable[Finding]]
    level: Callable[[T | None, T], Level]
    unchecked: Callable[[T | None, T], Iterable[str]] = lambda *_: ()
    """In words, the parts of a change that no rule looks at."""
    refuse: Callable[[T | None, T], None] = lambda *_: None
    """Raises UsageError where the change leaves a schema that loads and cannot be used."""

    def check(self, comparison: Comparison, files: Sequence[SchemaFile]) -> Outcome:
        checked, budget = {file.old for file in files}, _Budget()
        return Outcome.combine(self._check_one(comparison, file, checked, budget) for file in files)

    def _check_one(
        self, comparison: Comparison, file: SchemaFile, checked: set[str | None], budget: _Budget
    ) -> Outcome:
        tree, baseline, options = comparison.tree, comparison.baseline, comparison.options
        faults: list[UsageError] = []
        earlier = list(self._loaded(file, [(baseline.tree, file.old)], faults))
        before, is_unchanged = earlier[0][1] if earlier else None, comparison.is_unchanged(file)
        try:
            new = self.load(file, tree, file.element)
            self.refuse(before if earlier else new, new)
        except UsageError as error:
            return unparsable(
                file.element, tree.path(file.element), error, inherited=bool(faults) and is_unchanged
            )
        referred = set(self.sources(before)) if before else set()
        others = referred.union(self.sources(new)) - {file.new, file.old}
        is_same = bool(before) and is_unchanged and all(same_file(tree, e, baseline.tree, e) for e in others)
        past = read = comparison.earlier(file, referred - checked)
        if is_same and not options.all_history:
            read = [*budget.affordable(past, sum(_cost(tree, each) for each in others))]
        # Where the baseline's version does not parse, the last one that did takes its place.
        earlier += self._loaded(file, read, faults)
        ahead = list(self._loaded(file, comparison.ahead(file), []))
        versions = Versions(new, earlier or [(baseline.tree.label, None)], ahead)
        old, found = versions.old, list(self.findings(file, versions))

        def of_baseline() -> Iterable[Finding]:
            return found if is_same else self.findings(file, Versions(old, earlier)) if old else ()

        warnings = list(self.unchecked(old, new))
        if not is_unchanged or options.all_history:
            warnings += [f"left out a version that does not parse: {each}" for each in faults]
        levels = {file.element: self.level(old, new)}
        return Outcome(
            mark_inherited(found, of_baseline, options), levels, warnings, uncounted=len(read) < len(past)
        )

    def _loaded(
        self, file: SchemaFile, versions: Iterable[tuple[Tree, str | None]], faults: list[UsageError]
    ) -> Iterator[tuple[str, T | None]]:
        """Loads each earlier version.

        Nothing was ever written with a version that does not parse, so it only goes to `faults`.
        """
        for tree, name in versions:
            try:
                is_there = name is not None and tree.read(name) is not None
                yield tree.label, self.load(file, tree, name) if name and is_there else None
            except UsageError as error:
                faults.append(error)


def level_of(old: Document | None, new: Document, without_prose: Callable[[Any], Any]) -> Level:
    if old is None or without_prose(old.data) != without_prose(new.data):
        return Level.MINOR
    return Level.NONE if old.data == new.data else Level.PATCH
