"""Prints a report of findings."""

from __future__ import annotations

from gateway.reports.formats import ReportFormat, render
from gateway.reports.report import Report


def print_report(report: Report, form: ReportFormat) -> None:
    for line in render(report, form):
        print(line)
