"""Checks each Avro or JSON schema against its own earlier versions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gateway.breaking.blame import mark_inherited, unparsable
from gateway.breaking.comparison import Comparison, Compatibility, Level, Outcome, SchemaFile
from gateway.breaking.trees import Tree
from gateway.errors import UsageError
from gateway.findings import Finding
from gateway.formats.documents import Document

T = TypeVar("T")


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


@dataclass(frozen=True)
class Checker(Generic[T]):
    """What a format supplies to have its files checked."""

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
        checked = {file.old for file in files}
        return Outcome.combine(self._check_one(comparison, file, checked) for file in files)

    def _check_one(self, comparison: Comparison, file: SchemaFile, checked: set[str | None]) -> Outcome:
        baseline, is_unchanged = comparison.baseline, comparison.is_unchanged(file)
        faults: list[UsageError] = []
        earlier = list(self._loaded(file, [(baseline.tree, file.old)], faults))
        try:
            new = self.load(file, comparison.tree, file.element)
            self.refuse(earlier[0][1] if earlier else new, new)
        except UsageError as error:
            inherited = bool(faults) and is_unchanged
            return unparsable(file.element, comparison.tree.path(file.element), error, inherited=inherited)
        referred = {name for _, old in earlier if old for name in self.sources(old) if name not in checked}
        # Where the baseline's version does not parse, the last one that did takes its place.
        earlier += self._loaded(file, comparison.earlier(file, referred), faults)
        ahead = list(self._loaded(file, comparison.ahead(file), []))
        versions = Versions(new, earlier or [(baseline.tree.label, None)], ahead)
        old = versions.old
        findings = mark_inherited(
            self.findings(file, versions),
            lambda: self.findings(file, Versions(old, earlier)) if old else (),
            comparison.options,
        )
        warnings = list(self.unchecked(old, new))
        if not is_unchanged or comparison.options.all_history:
            warnings += [f"left out a version that does not parse: {each}" for each in faults]
        return Outcome(findings, {file.element: self.level(old, new)}, warnings)

    def _loaded(
        self, file: SchemaFile, versions: Iterable[tuple[Tree, str | None]], faults: list[UsageError]
    ) -> Iterator[tuple[str, T | None]]:
        """Nothing was ever written with a version that does not parse, so it only goes to `faults`."""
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
