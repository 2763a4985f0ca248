"""Writes a report as one JSON object a line, with buf's keys."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gateway.reports.report import (
    Report,
    absolute_path,
    shown_path,
    span_of,
)


def as_json(report: Report) -> Iterator[str]:
    for finding in report.findings:
        line, column, end_line, end_column = span_of(finding)
        extras = {"old": finding.old, "new": finding.new, "fix": finding.fix}
        extras |= {"contract": finding.contract, "level": finding.level}
        extras |= {"element": finding.element or None, "waived": finding.waived}
        lists = {"breaks": finding.breaks, "affected": finding.affected}
        yield json.dumps(
            {
                "path": _under_roots(finding.place.path, report.roots) if finding.place else None,
                "start_line": line,
                "start_column": column,
                "end_line": end_line,
                "end_column": end_column,
                "type": finding.rule,
                "message": finding.message,
                "severity": finding.severity,
                **{key: value for key, value in extras.items() if value is not None},
                **{key: value for key, value in lists.items() if value},
            }
        )
    if report.summary:
        yield json.dumps({"summary": {**report.summary, **report.counts}})


def _under_roots(path: Path, roots: Sequence[Path]) -> str:
    folders = [absolute_path(root if root.is_dir() else root.parent) for root in roots]
    if not folders:
        return shown_path(path)
    folder = next((each for each in folders if absolute_path(path).is_relative_to(each)), folders[0])
    return Path(os.path.relpath(path, folder)).as_posix()
