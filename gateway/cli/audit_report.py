"""An audit's results, for people and for scripts."""

from __future__ import annotations

import sys
from datetime import date, time, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Any

from gateway.audit.results import Report, Result, Sample, Status
from gateway.formats.json.writing import to_json
from gateway.tables.printing import aligned
from gateway.wording import counted, printable

_WIDEST_CELL = 80
_PLAIN = (str, int, float, Decimal, bytes, date, time, timedelta, type(None))


class Form(StrEnum):
    TEXT = "text"
    JSON = "json"


def print_report(report: Report, form: Form) -> None:
    for note in filter(None, (*report.notes, report.missing_history)):
        print(printable(f"note: {note}"), file=sys.stderr)
    for result in report.results:
        (_print_json if form is Form.JSON else _print_text)(result)
    passed, failed, errors = map(report.count, Status)
    if form is Form.JSON:
        counts = {"records": report.records, "passed": passed, "failed": failed, "errors": errors}
        print(to_json({"summary": counts | {"history_complete": not report.missing_history}}))
        return
    stuck = f", {errors:,} could not run" if errors else ""
    short = "; the topic holds less history than was asked for" if report.missing_history else ""
    verdicts = f"{counted(passed, 'rule')} passed, {failed:,} failed{stuck}"
    print(f"{counted(report.records, 'record')}: {verdicts}{short}")


def _print_json(result: Result) -> None:
    rule, sample = result.rule, result.sample
    fields = {
        "rule": rule.name,
        "type": result.type,
        "status": result.status,
        "severity": rule.severity,
        "path": str(rule.place.path),
        "line": rule.place.line,
        "message": result.message,
        "value": result.value,
        "offending": sample.total,
        "columns": sample.columns,
        "rows": _plain(sample.rows),
    }
    print(to_json(fields))


def _print_text(result: Result) -> None:
    rule = result.rule
    if result.status is Status.PASSED:
        print(printable(f"ok: {rule.name}" + (f": {result.message}" if result.message else "")))
        return
    severity, verb = ("error", "cannot run") if result.status is Status.ERROR else (rule.severity, "fails")
    print(printable(f"{rule.place}: {severity}: {rule.name} {verb}: {result.message}"))
    if rule.description and result.status is Status.FAILED:
        print(printable(f"  {' '.join(rule.description.split())}"))
    _print_rows(result.sample)


def _print_rows(sample: Sample) -> None:
    if not sample.rows:
        return
    for line in aligned([sample.columns, *([_cell(value) for value in row] for row in sample.rows)]):
        print(f"  {line}")
    if rest := sample.total - len(sample.rows):
        print(f"  and {rest:,} more; --rows shows them")


def _cell(value: Any) -> str:
    value = _plain(value)
    text = value if isinstance(value, str) else to_json(value).strip('"')
    return text if len(text) <= _WIDEST_CELL else text[:_WIDEST_CELL] + "…"


def _plain(value: Any) -> Any:
    """Converts a SQL value to a plain one. SQL has a few types that records have not, such as UUID."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, _PLAIN) else str(value)
