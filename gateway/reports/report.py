"""A report of findings, and the phrases that its formats share."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gateway.findings import Finding
from gateway.violations import Severity
from gateway.wording import counted


@dataclass(frozen=True, slots=True)
class Report:
    findings: Sequence[Finding]
    title: str
    """The command that made it, such as `gateway lint`."""
    roots: Sequence[Path] = ()
    """The files and folders that were checked. JSON's paths are relative to them, as buf's are."""
    summary: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    """For JSON's summary. `checked` and `skipped` count files, and end the other reports too."""
    remark: str | None = None
    """A sentence for people, before the tally."""

    @property
    def failed(self) -> bool:
        return any(finding.severity is Severity.ERROR for finding in self.findings)


def details_of(finding: Finding) -> list[tuple[str, str]]:
    details = {
        "change": finding.level,
        "old": finding.old,
        "new": finding.new,
        "breaks": ", ".join(finding.breaks) or None,
        "hurts": ", ".join(finding.affected) or None,
        "fix": finding.fix,
        "waived": finding.waived,
    }
    return [(label, text) for label, text in details.items() if text is not None]


def tally_of(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    nouns = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
    parts = [
        ", ".join(counted(counts[level], nouns[level]) for level in nouns if counts[level]) or "No findings"
    ]
    for key, value in report.summary.items():
        if value:
            parts.append(f"{key.capitalize()}: {value if isinstance(value, str) else ', '.join(value)}")
    if report.counts:
        parts.append(
            f"{counted(report.counts['checked'], 'file')} checked, {report.counts['skipped']:,} skipped"
        )
    return ". ".join(parts) + "."


def span_of(finding: Finding) -> tuple[int, int, int, int]:
    start = (finding.place.line, finding.place.column) if finding.place else (1, 1)
    return *start, *(finding.end or start)


def position_of(finding: Finding) -> str:
    place = finding.place
    return f"{shown_path(place.path)}:{place.line}:{place.column}: " if place else ""


def shown_path(path: Path) -> str:
    """Returns a path from the working folder, where editors and CI systems look for it."""
    absolute = absolute_path(path)
    return (absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path).as_posix()


def absolute_path(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
