"""Prints dead letters on a terminal. Whatever came from a record goes through `printable`."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from gateway.contract.model import Contract, Stream
from gateway.formats.json.writing import to_json
from gateway.triage.letters import State, rfc3339
from gateway.triage.outline import hex_rows, outline
from gateway.triage.report import MOST_GROUPS, Report, Row
from gateway.triage.scan import Progress
from gateway.triage.views import Content, View, readable
from gateway.violations import Severity
from gateway.wording import counted, printable

_BARS = "·▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 32
_ALARM: dict[str, Any] = {"fg": "red", "bold": True}


def say(text: str = "", **style: Any) -> None:
    """Prints one line, in a style only where that is a terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    line = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(typer.style(line, **style) if style and sys.stdout.isatty() else line)


def say_json(document: dict[str, Any]) -> None:
    print(to_json(document))


def note(text: str) -> None:
    print(printable(f"note: {text}"), file=sys.stderr)


@contextmanager
def progress_bar(topic: str, *, wanted: bool = True) -> Iterator[Progress | None]:
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    title = progress.TextColumn("{task.description}", markup=False)
    columns = title, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(printable(f"Reading {topic}"), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def say_owner(contract: Contract) -> None:
    contact = f" ({contract.contact})" if contract.contact else ""
    owner = f"owned by {contract.owner}{contact}" if contract.owner else f"with no owner{contact}"
    say(f"Contract {' '.join(filter(None, (contract.id, contract.version)))}, {owner}")


def say_groups(report: Report, rows: Sequence[Row]) -> None:
    for row in rows:
        cause, indent = row.cause, " " * 13
        facts = [cause.code, cause.field and f"field {cause.field}", row.schema]
        warns = "" if cause.severity is Severity.ERROR else f"  {cause.severity} only"
        say()
        say(f"{row.count:>11,}  {cause.rule}  ({', '.join(filter(None, facts))}){warns}", bold=True)
        say(f"{indent}{sparkline(row.timeline)}  first {_when(row.first)}, last {_when(row.last)}")
        if row.open < row.count:
            say(indent + state_counts(row.open, row.replayed, row.dismissed))
        say(f"{indent}{row.example.position}  {row.message}")
    if report.ungrouped:
        say()
        say(
            f"{counted(report.ungrouped, 'more violation')} past the first {MOST_GROUPS} groups; add a filter"
        )


def say_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say()
        say(f"warning: {warning}", fg="yellow", bold=True)


def state_counts(still_open: int, replayed: int, dismissed: int) -> str:
    return f"{still_open:,} open, {replayed:,} replayed" + (f", {dismissed:,} dismissed" if dismissed else "")


def sparkline(counts: Sequence[int]) -> str:
    step = math.ceil(len(counts) / _SPARK_WIDTH) or 1
    merged = [sum(counts[start : start + step]) for start in range(0, len(counts), step)]
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else "_.:-=+*%#"
    return "".join(bars[math.ceil(count * (len(bars) - 1) / (max(merged) or 1))] for count in merged)


def say_listed(view: View) -> None:
    letter = view.letter
    key = "-" if view.key is None else readable(view.key, 40)
    say(f"{letter.position:<10} {_when(letter.record.timestamp)}  {letter.state:<9}  {key}  {view.reason}")


def say_whole(view: View, stream: Stream) -> None:
    letter, about = view.letter, view.letter.about
    say(
        f"{stream.dead_letter_topic} {letter.position}  {letter.state}  {_when(letter.record.timestamp)}",
        bold=True,
    )
    facts: list[tuple[str, str | None]] = []
    if about:
        facts += [
            ("Source", f"{about.topic} {about.partition}:{about.offset}, stamped {_when(about.timestamp)}"),
            ("Contract", f"{about.contract_id} {about.version}".strip()),
            ("Owner", about.owner),
            ("Replayed", counted(about.attempt, "time") + " before" if about.attempt else None),
            ("Not kept", ", ".join(about.stub)),
        ]
    if letter.dismissal:
        facts.append(("Dismissed", f"{_when(letter.dismissal.time)}: {letter.dismissal.reason}"))
    facts += [("Foreign", letter.why_foreign), ("Schema", view.content.schema), ("Key", readable(view.key))]
    facts += [("Header", f"{name}: {readable(data)}") for name, data in view.headers]
    for label, text in facts:
        if text:
            say(f"{label:<9} {text}")
    say()
    for violation in view.violations:
        style = _ALARM if violation.severity is Severity.ERROR else {"fg": "yellow"}
        say(f"{violation.severity}: {violation} [{violation.rule}]", **style)
    if letter.state is not State.FOREIGN:
        say()
    if view.content.root is None:
        _say_bytes(view.content)
        return
    for line in outline(view.content.value, view.content.root, view.violations, stream):
        if line.marks:
            say(f"> {line.text}  <- {', '.join(dict.fromkeys(each.rule for each in line.marks))}", **_ALARM)
        else:
            say(f"  {line.text}")


def _say_bytes(content: Content) -> None:
    if content.problem is None:
        say("The value is null: a tombstone.")
        return
    say(f"The value is not decoded: {content.problem}")
    if content.masked:
        say("Its bytes could hold classified values; --reveal shows them.")
    if content.data is None:
        return
    rows = hex_rows(content.data, content.failing_byte)
    for row in rows:
        say(f"{row.offset:08x}  {' '.join(row.cells):<47}  {row.text}")
        if row.failing is not None:
            say(f"{' ' * (10 + 3 * row.failing)}^^ byte {row.offset + row.failing}", **_ALARM)
    shown = sum(len(row.cells) for row in rows)
    say(f"{shown:,} of " * (shown < len(content.data)) + counted(len(content.data), "byte"))


def _when(timestamp: int | None) -> str:
    return rfc3339(timestamp, "seconds") or "no time"
