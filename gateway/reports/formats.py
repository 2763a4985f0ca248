"""Lists the formats of a report."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import StrEnum

from gateway.reports.ci import as_github_actions, as_gitlab_code_quality, as_junit
from gateway.reports.json_lines import as_json
from gateway.reports.markdown import as_markdown
from gateway.reports.report import (
    Report,
)
from gateway.reports.text import as_text


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB_ACTIONS = "github-actions"
    JUNIT = "junit"
    GITLAB_CODE_QUALITY = "gitlab-code-quality"
    MARKDOWN = "markdown"


_RENDERERS: dict[ReportFormat, Callable[[Report], Iterable[str]]] = {
    ReportFormat.TEXT: as_text,
    ReportFormat.JSON: as_json,
    ReportFormat.GITHUB_ACTIONS: as_github_actions,
    ReportFormat.JUNIT: as_junit,
    ReportFormat.GITLAB_CODE_QUALITY: as_gitlab_code_quality,
    ReportFormat.MARKDOWN: as_markdown,
}


def render(report: Report, form: ReportFormat) -> Iterable[str]:
    return _RENDERERS[form](report)
