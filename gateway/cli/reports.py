"""Prints findings, for people and for CI systems."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from gateway.errors import Place, UsageError
from gateway.findings import Finding
from gateway.textfiles import read_text
from gateway.violations import Severity
from gateway.wording import counted, printable

_EXCERPT_WIDTH = 120
_CHANGELOG = {"major": "Major changes", "minor": "Minor changes", "patch": "Patches"}


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB_ACTIONS = "github-actions"
    JUNIT = "junit"
    GITLAB_CODE_QUALITY = "gitlab-code-quality"
    MARKDOWN = "markdown"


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


def print_report(report: Report, form: ReportFormat) -> None:
    for line in _PRINTERS[form](report):
        print(line)


def _text(report: Report) -> Iterator[str]:
    sources: dict[Path, list[str]] = {}
    for finding in report.findings:
        yield printable(f"{_position(finding)}{finding.severity}: {finding.message} [{finding.rule}]")
        if finding.place:
            if finding.place.path not in sources:
                sources[finding.place.path] = _lines_of(finding.place.path)
            yield from _excerpt(finding.place, finding.end, sources[finding.place.path])
        for label, text in _details(finding):
            for index, line in enumerate(text.split("\n")):
                yield f"  {'' if index else label + ':':<9}{printable(line)}"
        yield ""
    yield from filter(None, [report.remark])
    yield printable(_tally(report))


def _lines_of(path: Path) -> list[str]:
    try:
        return read_text(path).split("\n") if path.is_file() else []
    except UsageError:
        return []


def _excerpt(place: Place, end: tuple[int, int] | None, lines: list[str]) -> Iterator[str]:
    if not 0 < place.line <= len(lines) or not lines[place.line - 1].strip():
        return
    line = lines[place.line - 1].replace("\t", " ").rstrip()
    start = max(min(place.column, len(line)) - 1, 0)
    stop = end[1] - 1 if end and end[0] == place.line else len(line)
    left = start - 20 if start > _EXCERPT_WIDTH - 20 else 0
    right = left + _EXCERPT_WIDTH
    marks = " " * len(printable(line[left:start])) + "^" * max(
        len(printable(line[start : min(stop, right)])), 1
    )
    yield f"{place.line:>6} | {printable(line[left:right])}"
    yield f"{'':>6} | {marks}"


def _json(report: Report) -> Iterator[str]:
    for finding in report.findings:
        line, column, end_line, end_column = _span(finding)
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


def _github_actions(report: Report) -> Iterator[str]:
    levels = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
    for finding in report.findings:
        properties: dict[str, object] = {}
        if finding.place:
            properties["file"] = _shown(finding.place.path)
            properties.update(zip(("line", "col", "endLine", "endColumn"), _span(finding), strict=True))
        properties["title"] = finding.rule
        listed = ",".join(
            f"{key}={_command_text(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
        )
        yield f"::{levels[finding.severity]} {listed}::{_command_text(_in_full(finding))}"


def _command_text(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text.split("\n"))


def _junit(report: Report) -> Iterator[str]:
    failures = sum(finding.severity is Severity.ERROR for finding in report.findings)
    counts = {"tests": str(len(report.findings) or 1), "failures": str(failures), "errors": "0"}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=report.title)
    for finding in report.findings:
        line, column, _, _ = _span(finding)
        file = printable(_shown(finding.place.path)) if finding.place else report.title
        case = ElementTree.SubElement(
            suite, "testcase", name=f"{finding.rule}_{line}_{column}", classname=file
        )
        if finding.severity is Severity.ERROR:
            body = ElementTree.SubElement(
                case, "failure", message=printable(finding.message), type=finding.rule
            )
        else:
            body = ElementTree.SubElement(case, "system-out")
        body.text = f"{printable(_position(finding))}{finding.severity}: {_in_full(finding)}"
    if not report.findings:  # Several CI systems fail a report that has no test.
        ElementTree.SubElement(suite, "testcase", name="no findings", classname=report.title)
    ElementTree.indent(suites)
    yield ElementTree.tostring(suites, encoding="us-ascii").decode()


def _gitlab_code_quality(report: Report) -> Iterator[str]:
    levels = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}
    seen: Counter[str] = Counter()
    issues = []
    for finding in report.findings:
        path = _shown(finding.place.path if finding.place else next(iter(report.roots), Path()))
        # Without the line, so that a finding keeps its identity when text above it moves.
        identity = json.dumps([path, finding.rule, finding.message])
        seen[identity] += 1
        issues.append(
            {
                "description": _in_full(finding),
                "check_name": finding.rule,
                "fingerprint": hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": levels[finding.severity],
                "location": {"path": path, "lines": {"begin": _span(finding)[0]}},
            }
        )
    yield json.dumps(issues, indent=2)


def _markdown(report: Report) -> Iterator[str]:
    yield f"## {report.title}"
    yield ""
    yield markdown_text(" ".join(filter(None, [_tally(report), report.remark])))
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
            f" at {markdown_code(f'{_shown(finding.place.path)}:{finding.place.line}')}"
            if finding.place
            else ""
        )
        yield ""
        rule = markdown_code(finding.rule)
        yield f"- **{finding.severity}** {rule}{where}: {markdown_text(finding.message)}"
        yield from _markdown_details(finding)


def _markdown_details(finding: Finding) -> Iterator[str]:
    for label, text in _details(finding):
        first, *rest = text.split("\n")
        shown = markdown_code(first) if label in ("old", "new") else markdown_text(first)
        yield f"  - {label.capitalize()}: {shown}"
        if rest:
            fence = _backticks(text, 3)
            yield from (f"    {printable(line)}" for line in (fence, *rest, fence))


def markdown_text(text: str) -> str:
    """`text` with nothing in it that Markdown, HTML or a forge's mentions would act on."""
    escaped = re.sub(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"(?<!\w)@", "@&#8203;", escaped)


def markdown_code(text: str) -> str:
    ticks = _backticks(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _details(finding: Finding) -> list[tuple[str, str]]:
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


def _in_full(finding: Finding) -> str:
    details = "".join(f"\n{label}: {text}" for label, text in _details(finding))
    return "\n".join(map(printable, (finding.message + details).split("\n")))


def _tally(report: Report) -> str:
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


def _span(finding: Finding) -> tuple[int, int, int, int]:
    start = (finding.place.line, finding.place.column) if finding.place else (1, 1)
    return *start, *(finding.end or start)


def _position(finding: Finding) -> str:
    place = finding.place
    return f"{_shown(place.path)}:{place.line}:{place.column}: " if place else ""


def _shown(path: Path) -> str:
    """From the working folder, where editors and CI systems look for it."""
    absolute = _absolute(path)
    return (absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path).as_posix()


def _under_roots(path: Path, roots: Sequence[Path]) -> str:
    folders = [_absolute(root if root.is_dir() else root.parent) for root in roots]
    if not folders:
        return _shown(path)
    folder = next((each for each in folders if _absolute(path).is_relative_to(each)), folders[0])
    return Path(os.path.relpath(path, folder)).as_posix()


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


_PRINTERS: dict[ReportFormat, Callable[[Report], Iterable[str]]] = {
    ReportFormat.TEXT: _text,
    ReportFormat.JSON: _json,
    ReportFormat.GITHUB_ACTIONS: _github_actions,
    ReportFormat.JUNIT: _junit,
    ReportFormat.GITLAB_CODE_QUALITY: _gitlab_code_quality,
    ReportFormat.MARKDOWN: _markdown,
}
