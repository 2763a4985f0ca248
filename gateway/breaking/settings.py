"""Holds what a team has decided: the rules and paths to leave out, and the breaks to let through."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

from gateway.breaking.trees import FolderTree, is_within
from gateway.errors import Place
from gateway.findings import Finding

FILE_NAME = "gateway.yaml"


@dataclass(frozen=True, slots=True)
class Exemption:
    """One entry of `except`, `ignore` or `ignore_only`."""

    folder: str
    """The folder of the file that has it, as the tree names it."""
    pattern: str | None
    """A path from that folder, perhaps with `*`. None stands for all that is checked."""
    rules: frozenset[str] | None
    """None stands for every rule."""


@dataclass(frozen=True, slots=True)
class Waiver:
    rule: str
    file: str
    """As the tree names it."""
    element: str | None
    reason: str
    until: date | None
    """The last day on which it counts, in UTC."""
    place: Place

    def has_expired(self, today: date) -> bool:
        return self.until is not None and self.until < today


@dataclass(frozen=True)
class Settings:
    tree: FolderTree
    today: date
    exemptions: Sequence[Exemption] = ()
    waivers: Sequence[Waiver] = ()
    folders: Sequence[str] = ()
    """Those that have a `gateway.yaml`, outermost first."""

    def ignores(self, name: str) -> bool:
        return any(each.rules is None and self._covers(each, name) for each in self.exemptions)

    def exempts(self, finding: Finding) -> bool:
        applying = [each for each in self.exemptions if each.rules is None or finding.rule in each.rules]
        return any(self._covers(each, self.file_of(finding) or ".") for each in applying)

    def waivers_for(self, finding: Finding) -> list[Waiver]:
        """Gives the waivers that name this finding, expired ones too."""
        named = [each for each in self.waivers if each.rule == finding.rule]
        file = self.file_of(finding) if named else None
        return [
            each
            for each in named
            if each.file == file and (each.element or file) == (finding.element or file)
        ]

    def allows(self, finding: Finding) -> bool:
        waivers = self.waivers_for(finding)
        return self.exempts(finding) or not all(each.has_expired(self.today) for each in waivers)

    def file_of(self, finding: Finding) -> str | None:
        return self.tree.name_of(finding.place.path) if finding.place else finding.deleted_file

    def _covers(self, exemption: Exemption, name: str) -> bool:
        if exemption.pattern is None:
            return True
        path, pattern = self.tree.relative(name, exemption.folder), posixpath.normpath(exemption.pattern)
        globs = (each + end for each in {pattern, pattern.replace("**/", "")} for end in ("", "/*"))
        return is_within(path, pattern) or ("*" in pattern and any(fnmatchcase(path, each) for each in globs))
