"""Adds up the checks of several files, and says whether they pass."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from gateway.guarantees.verdicts import Outcome, Status
from gateway.samples.file_checks import FileCheck
from gateway.violations import Severity


@dataclass
class Summary:
    """The counts and the guarantees' outcomes over all files."""

    records: int = 0
    rejected: int = 0
    warned: int = 0
    guarantees: list[tuple[str | None, Outcome]] = field(default_factory=list)
    """Each with its file, or None where it is about the contract."""
    too_few: str | None = None

    def add(self, path: Path, check: FileCheck) -> None:
        self.records += check.records
        self.rejected += check.rejected
        self.warned += check.warned
        self.guarantees += ((str(path), each) for each in check.guarantees())

    @property
    def failed(self) -> bool:
        broken = (each for _, each in self.guarantees if each.status is Status.BROKEN)
        return bool(self.too_few or self.rejected) or any(each.severity is Severity.ERROR for each in broken)
