"""One Avro or JSON schema, as it is and as it has been."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gateway.breaking.comparison import Comparison, Compatibility, Level, SchemaFile
from gateway.breaking.trees import Tree
from gateway.errors import UsageError
from gateway.formats.documents import Document

T = TypeVar("T")


@dataclass(frozen=True)
class Versions(Generic[T]):
    new: T
    earlier: Sequence[tuple[str, T | None]]
    """Labelled, newest first. The first is the baseline's; None where the file was not there."""
    warnings: Sequence[str]

    @property
    def old(self) -> T | None:
        return self.earlier[0][1]

    def under(self, mode: Compatibility) -> Sequence[tuple[str, T | None]]:
        return self.earlier if mode.is_transitive else self.earlier[:1]


def read_versions(
    comparison: Comparison,
    file: SchemaFile,
    load: Callable[[Tree, str], T],
    referred: Callable[[T], set[str]],
) -> Versions[T]:
    """`referred` gives the other files whose changes make a new version of a schema."""
    baseline = comparison.baseline.tree
    new = load(comparison.tree, file.element)
    old = load(baseline, file.old) if file.old else None
    earlier = [(baseline.label, old)]
    warnings = []
    for tree, name in comparison.earlier(file, referred(old) if old else set()):
        try:
            earlier.append((tree.label, None if tree.read(name) is None else load(tree, name)))
        except UsageError as error:  # Nothing was ever written with it, and it cannot be mended now.
            warnings.append(f"left out a version that does not parse: {error}")
    return Versions(new, earlier, warnings)


def level_of(old: Document | None, new: Document, without_prose: Callable[[Any], Any]) -> Level:
    if old is None or without_prose(old.data) != without_prose(new.data):
        return Level.MINOR
    return Level.NONE if old.data == new.data else Level.PATCH
