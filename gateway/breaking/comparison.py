"""Defines what the checker of each format is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from gateway.breaking.baselines import Baseline
from gateway.breaking.rules import READERS_OF_OLD_DATA, Breach, Category, Level, rule
from gateway.breaking.settings import Settings
from gateway.breaking.trees import FolderTree, Tree, same_file
from gateway.findings import Finding, Party
from gateway.formats.source import Format
from gateway.violations import Severity


class Direction(StrEnum):
    BACKWARD = "backward"
    """The new schema reads old data."""
    FORWARD = "forward"

    @property
    def breaks(self) -> tuple[Party, ...]:
        return READERS_OF_OLD_DATA if self is Direction.BACKWARD else (Party.OLD_READERS,)


class Compatibility(StrEnum):
    BACKWARD = "backward"
    BACKWARD_TRANSITIVE = "backward-transitive"
    FORWARD = "forward"
    FORWARD_TRANSITIVE = "forward-transitive"
    FULL = "full"
    FULL_TRANSITIVE = "full-transitive"
    NONE = "none"

    @property
    def directions(self) -> list[Direction]:
        return [each for each in Direction if self.startswith((each, "full"))]

    @property
    def is_transitive(self) -> bool:
        return self.endswith("transitive")


@dataclass(frozen=True, slots=True)
class Options:
    categories: frozenset[Category] | None = None
    """Exactly these run. None leaves it to `buf.yaml`, else to the defaults."""
    compatibility: Compatibility | None = None
    """For every Avro and JSON schema. None leaves it to each one's contract, else to full-transitive."""
    include: tuple[Path, ...] = ()
    consumers: Path | None = None
    """A folder of the contracts that consumers keep."""
    approved_by: tuple[str, ...] = ()
    all_history: bool = False
    """Breaks that the baseline already has are errors too."""


@dataclass(frozen=True, slots=True)
class SchemaFile:
    """A schema's name in the checked tree and in the baseline's. None where it is not there."""

    formats: ClassVar[tuple[Format, ...]] = tuple(Format)
    format: Format
    new: str | None
    old: str | None
    old_format: Format | None = None
    compatibility: Compatibility | None = None
    subjects: tuple[str, ...] = ()
    named: bool = False
    """The user or a contract named it, so it is checked even outside `buf.yaml`'s modules."""
    inner: str | None = None
    """The full name of the old file's Avro type, where the new file now defines it inline."""

    @property
    def element(self) -> str:
        return self.new or self.old or ""

    @property
    def changed_format(self) -> bool:
        return bool(self.new and self.old) and self.old_format not in (None, self.format)


@dataclass(frozen=True, slots=True)
class Comparison:
    tree: FolderTree
    baseline: Baseline
    options: Options
    settings: Settings

    def mode(self, file: SchemaFile) -> Compatibility:
        return self.options.compatibility or file.compatibility or Compatibility.FULL_TRANSITIVE

    def earlier(self, file: SchemaFile, referred: set[str]) -> list[tuple[Tree, str]]:
        """Returns the versions in which the file or one of `referred` changed, newest first, as tree and
        name.
        """
        name, then = file.old or file.element, None
        versions = []
        for each in reversed(self.baseline.history):
            then = each.changed.get(name, then)
            if then and (name in each.changed or not referred.isdisjoint(each.changed)):
                versions.append((each.tree, then))
        return versions[::-1]

    def ahead(self, file: SchemaFile) -> list[tuple[Tree, str]]:
        """Returns the versions that the target branch has gained since the merge base."""
        name = file.old or file.element
        return [(each.tree, name) for each in self.baseline.ahead if name in each.changed]

    def is_unchanged(self, file: SchemaFile) -> bool:
        return bool(file.new and file.old) and same_file(
            self.tree, file.element, self.baseline.tree, file.old or ""
        )


@dataclass(frozen=True, slots=True)
class Outcome:
    findings: Sequence[Finding] = ()
    levels: Mapping[str, Level] = field(default_factory=dict)
    """For each schema and contract by name, how far it changed, leaving findings aside."""
    warnings: Sequence[str] = ()
    """What limited the check itself."""
    affected: Sequence[str] = ()
    """The consumer teams that are hurt."""
    skipped: frozenset[str] = frozenset()
    """The files that look like schemas or contracts, and were not checked."""
    uncounted: bool = False
    """The baseline may have more breaks than the findings show, since some history was left unread."""

    @property
    def classification(self) -> Level:
        """Returns the level of the whole change.

        A schema's error is major. A contract's can be a smaller change whose version did not rise.
        """
        breaks = (each for each in self.findings if each.severity is Severity.ERROR)
        if any(not each.contract for each in breaks):
            return Level.MAJOR
        return max(self.levels.values(), default=Level.NONE)

    @property
    def summary(self) -> dict[str, str | Sequence[str]]:
        return {"classification": str(self.classification), "affected": list(self.affected)}

    @property
    def counts(self) -> dict[str, int]:
        return {
            "checked": len(self.levels.keys() - self.skipped),
            "skipped": len(self.skipped),
            "inherited": sum(each.inherited for each in self.findings),
            "waived": sum(each.waived is not None for each in self.findings),
        }

    @classmethod
    def combine(cls, outcomes: Iterable[Outcome]) -> Outcome:
        """Merges outcomes, with each finding once, in the order of files and lines."""
        parts = list(outcomes)
        levels: dict[str, Level] = {}
        for name, level in (item for part in parts for item in part.levels.items()):
            levels[name] = max(level, levels.get(name, Level.NONE))
        return cls(
            sorted(dict.fromkeys(each for part in parts for each in part.findings), key=_position),
            levels,
            list(dict.fromkeys(each for part in parts for each in part.warnings)),
            sorted({each for part in parts for each in part.affected}),
            frozenset().union(*(part.skipped for part in parts)),
            any(part.uncounted for part in parts),
        )


def _position(finding: Finding) -> tuple[str, int, int, str]:
    place = finding.place
    return (str(place.path), place.line, place.column, finding.rule) if place else ("", 0, 0, finding.rule)


def across_versions(versions: Iterable[tuple[str, Iterable[Finding]]]) -> list[Finding]:
    """Merges the findings against the baseline and each labelled earlier version: a fault is told once."""
    merged: dict[object, Finding] = {}
    for index, (label, findings) in enumerate(versions):
        for finding in findings:
            key = (finding.rule, finding.place, finding.element, finding.severity, finding.new)
            if first := merged.get(key):
                if first.old == finding.old:
                    merged[key] = replace(
                        first, breaks=tuple(p for p in Party if p in first.breaks + finding.breaks)
                    )
            elif index == 0:
                merged[key] = finding
            elif finding.severity is Severity.ERROR:  # A warning was given when its change was made.
                merged[key] = replace(finding, message=f"{finding.message} (against {label})", against=label)
    return list(merged.values())


_ALWAYS = (Category.RESOLUTION, Category.STREAM)


@rule(SchemaFile, _ALWAYS, "No schema is deleted.", fix="keep the schema for as long as its data is kept")
def schema_no_delete(file: SchemaFile) -> Iterator[Breach]:
    if file.new is None:
        yield Breach(None, f"schema {file.old} was deleted", file.element, "deleted")


@rule(SchemaFile, _ALWAYS, "A schema keeps its format.", fix="publish the new format on a new topic")
def schema_same_format(file: SchemaFile) -> Iterator[Breach]:
    if file.changed_format:
        message = f"schema {file.new} changed its format from {file.old_format} to {file.format}"
        yield Breach(None, message, str(file.old_format), file.format)
