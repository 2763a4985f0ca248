"""Turns a check's outcome into a report."""

from __future__ import annotations

from pathlib import Path

from gateway.breaking.comparison import Outcome
from gateway.findings import Finding
from gateway.reports.formats import ReportFormat
from gateway.reports.report import Report
from gateway.violations import Severity
from gateway.wording import counted


def report_of(outcome: Outcome, form: ReportFormat, path: Path) -> Report:
    findings, remark = [each for each in outcome.findings if not each.inherited], None
    if count := outcome.counts["inherited"]:
        breaks = ("at least " if outcome.uncounted else "") + counted(count, "break")
        remark = f"The baseline already has {breaks}, which --all-history shows."
    if form not in (ReportFormat.TEXT, ReportFormat.JSON):
        # Whoever reads a CI system's report does not see standard error, so the check's limits go in it too.
        findings[:0] = (
            Finding("CHECK_INCOMPLETE", each, None, Severity.WARNING) for each in outcome.warnings
        )
        if remark and form is not ReportFormat.MARKDOWN:
            findings.append(Finding("BASELINE_BREAKS", remark, None, Severity.INFO))
    return Report(findings, "gateway breaking", [path], outcome.summary, outcome.counts, remark)
