"""Writes a report in the formats that GitHub Actions, JUnit readers and GitLab take."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from gateway.findings import Finding
from gateway.reports.report import (
    Report,
    details_of,
    position_of,
    shown_path,
    span_of,
)
from gateway.violations import Severity
from gateway.wording import printable


def as_github_actions(report: Report) -> Iterator[str]:
    levels = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
    for finding in report.findings:
        properties: dict[str, object] = {}
        if finding.place:
            properties["file"] = shown_path(finding.place.path)
            properties.update(zip(("line", "col", "endLine", "endColumn"), span_of(finding), strict=True))
        properties["title"] = finding.rule
        listed = ",".join(
            f"{key}={_command_text(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
        )
        yield f"::{levels[finding.severity]} {listed}::{_command_text(_in_full(finding))}"


def _command_text(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text.split("\n"))


def as_junit(report: Report) -> Iterator[str]:
    failures = sum(finding.severity is Severity.ERROR for finding in report.findings)
    counts = {"tests": str(len(report.findings) or 1), "failures": str(failures), "errors": "0"}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=report.title)
    for finding in report.findings:
        line, column, _, _ = span_of(finding)
        file = printable(shown_path(finding.place.path)) if finding.place else report.title
        case = ElementTree.SubElement(
            suite, "testcase", name=f"{finding.rule}_{line}_{column}", classname=file
        )
        if finding.severity is Severity.ERROR:
            body = ElementTree.SubElement(
                case, "failure", message=printable(finding.message), type=finding.rule
            )
        else:
            body = ElementTree.SubElement(case, "system-out")
        body.text = f"{printable(position_of(finding))}{finding.severity}: {_in_full(finding)}"
    if not report.findings:  # Several CI systems fail a report that has no test.
        ElementTree.SubElement(suite, "testcase", name="no findings", classname=report.title)
    ElementTree.indent(suites)
    yield ElementTree.tostring(suites, encoding="us-ascii").decode()


def as_gitlab_code_quality(report: Report) -> Iterator[str]:
    levels = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}
    seen: Counter[str] = Counter()
    issues = []
    for finding in report.findings:
        path = shown_path(finding.place.path if finding.place else next(iter(report.roots), Path()))
        # Without the line, so that a finding keeps its identity when text above it moves.
        identity = json.dumps([path, finding.rule, finding.message])
        seen[identity] += 1
        issues.append(
            {
                "description": _in_full(finding),
                "check_name": finding.rule,
                "fingerprint": hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": levels[finding.severity],
                "location": {"path": path, "lines": {"begin": span_of(finding)[0]}},
            }
        )
    yield json.dumps(issues, indent=2)


def _in_full(finding: Finding) -> str:
    details = "".join(f"\n{label}: {text}" for label, text in details_of(finding))
    return "\n".join(map(printable, (finding.message + details).split("\n")))
