"""Writes a report as Markdown, for a comment on a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gateway.findings import Finding
from gateway.reports.report import (
    Report,
    details_of,
    shown_path,
    tally_of,
)
from gateway.violations import Severity
from gateway.wording import printable

_CHANGELOG = {"major": "Major changes", "minor": "Minor changes", "patch": "Patches"}


def as_markdown(report: Report) -> Iterator[str]:
    yield f"## {report.title}"
    yield ""
    yield markdown_text(" ".join(filter(None, [tally_of(report), report.remark])))
    yield from _markdown_items(finding for finding in report.findings if not finding.level)
    changes = [finding for finding in report.findings if finding.level]
    for contract in dict.fromkeys(finding.contract for finding in changes):
        yield f"\n### {markdown_text(contract or '')}"
        for level, heading in _CHANGELOG.items():
            if entries := [each for each in changes if (each.contract, each.level) == (contract, level)]:
                yield f"\n#### {heading}\n"
                yield from (line for entry in entries for line in _changelog_entry(entry))


def _changelog_entry(finding: Finding) -> Iterator[str]:
    mark = "" if finding.severity is Severity.INFO else f"**{finding.severity}** "
    yield f"- {mark}{markdown_text(finding.message)} ({markdown_code(finding.rule)})"
    yield from _markdown_details(replace(finding, level=None))


def _markdown_items(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        where = (
            f" at {markdown_code(f'{shown_path(finding.place.path)}:{finding.place.line}')}"
            if finding.place
            else ""
        )
        yield ""
        rule = markdown_code(finding.rule)
        yield f"- **{finding.severity}** {rule}{where}: {markdown_text(finding.message)}"
        yield from _markdown_details(finding)


def _markdown_details(finding: Finding) -> Iterator[str]:
    for label, text in details_of(finding):
        first, *rest = text.split("\n")
        shown = markdown_code(first) if label in ("old", "new") else markdown_text(first)
        yield f"  - {label.capitalize()}: {shown}"
        if rest:
            fence = _backticks(text, 3)
            yield from (f"    {printable(line)}" for line in (fence, *rest, fence))


def markdown_text(text: str) -> str:
    """Returns `text` with nothing in it that Markdown, HTML or a forge's mentions would act on."""
    escaped = re.sub(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"(?<!\w)@", "@&#8203;", escaped)


def markdown_code(text: str) -> str:
    ticks = _backticks(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
