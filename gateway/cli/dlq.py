"""`gateway dlq` inspects, explains, repairs, replays and dismisses dead letters."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.dlq_dismiss import dismiss
from gateway.cli.dlq_options import Form, FormOption, Target, with_target
from gateway.cli.dlq_replay import replay
from gateway.cli.dlq_screens import (
    note,
    progress_bar,
    say,
    say_groups,
    say_json,
    say_listed,
    say_owner,
    say_whole,
    state_counts,
)
from gateway.cli.dlq_suggest import suggest
from gateway.cli.dlq_why import why
from gateway.cli.output_files import output_file
from gateway.errors import UsageError
from gateway.triage.exports import write_export
from gateway.triage.letters import Letter, Selection, State
from gateway.triage.report import Report
from gateway.wording import counted, quoted

command = typer.Typer(help="Inspect and replay dead letters.", no_args_is_help=True, rich_markup_mode=None)

FollowOption = Annotated[bool, typer.Option("--follow", "-f", help="Keep waiting for new letters.")]


class ExportForm(StrEnum):
    JSON = "json"
    CSV = "csv"


@command.command("stats")
@with_target
def stats(target: Target, form: FormOption = Form.TEXT) -> None:
    """Show what broke, since when, and whose it is."""
    source = target.dead_letters
    report = Report(source.decoder)
    with progress_bar(source.topic) as progress:
        for letter in source.read(target.selection, progress):
            report.add(letter, letter.causes)
    report.cover(target.selection.period.last_moment())
    rows = report.rows(target.viewer)
    if form is Form.JSON:
        for row in rows:
            say_json(row.as_json())
        whose = {"contract": source.contract.id, "owner": source.contract.owner, "topic": source.topic}
        counts = {"letters": report.letters, **{state.value: report.states[state] for state in State}}
        say_json({"summary": {**whose, **counts, "ungrouped": report.ungrouped, **report.timeline_json()}})
        return
    states = state_counts(*(report.states[each] for each in (State.OPEN, State.REPLAYED, State.DISMISSED)))
    matching = "" if target.selection == Selection() else " with these filters"
    say(f"{source.topic}: {counted(report.letters, 'dead letter')}{matching}, {states}", bold=True)
    say_owner(source.contract)
    if foreign := report.states[State.FOREIGN]:
        say(f"Also {counted(foreign, 'foreign record')}: see `list --state foreign`")
    say_groups(report, rows)


@command.command("list")
@with_target
def list_letters(target: Target, follow: FollowOption = False, form: FormOption = Form.TEXT) -> None:
    """Print one line for each letter: position, time, state, key and reason."""
    with _letters(target, target.selection, follow) as letters:
        for view in map(target.viewer, letters):
            if form is Form.JSON:
                say_json(view.as_json())
            else:
                say_listed(view)


@command.command("show")
@with_target
def show(
    target: Target,
    position: Annotated[
        str | None, typer.Argument(metavar="[PARTITION:OFFSET]", help="Without it, the filters choose.")
    ] = None,
    follow: FollowOption = False,
    form: FormOption = Form.TEXT,
) -> None:
    """Print a letter in full, with the offending fields marked.

    Without a position: the first letter that matches, or as many as --limit says.
    """
    source, selection = target.dead_letters, target.selection
    if position is None:
        limit = selection.limit or (None if follow else 1)
        with _letters(target, replace(selection, limit=limit), follow) as letters:
            _show(target, letters, form)
        return
    if follow:
        raise UsageError("--follow waits for new letters, so it takes no position")
    if not (numbers := re.fullmatch(r"([0-9]{1,9}):([0-9]{1,18})", position)):
        raise UsageError(f"{quoted(position)} is not a position; write PARTITION:OFFSET, such as 0:42")
    letter = source.at(int(numbers[1]), int(numbers[2]))
    _show(target, _noting_none(selection.pick([letter], source.decoder.key_text), source.topic), form)


@command.command("export")
@with_target
def export(
    target: Target,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write it here; - is standard output."),
    ] = None,
    form: Annotated[
        ExportForm, typer.Option("--format", help="json is lossless JSON Lines; csv is for spreadsheets.")
    ] = ExportForm.JSON,
) -> None:
    """Write letters to a file that `validate` and `replay --from` read, or to CSV."""
    source = target.dead_letters
    output = None if str(output) == "-" else output
    if form is ExportForm.JSON and target.viewer.masks:
        raise UsageError(
            f"{source.stream.topic} has classified fields, and a lossless export would hold their values; "
            "add --reveal, or use --format csv, which masks them"
        )
    quiet = output is None and sys.stdout.isatty()
    with output_file(output) as file, progress_bar(source.topic, wanted=not quiet) as progress:
        letters = map(source.with_full_record, source.read(target.selection, progress))
        written, foreign = write_export(map(target.viewer, letters), file, as_csv=form is ExportForm.CSV)
    left_out = f", and left out {counted(foreign, 'foreign record')}" if foreign else ""
    note(f"exported {counted(written, 'letter')}{left_out}")


for each in (why, suggest, replay, dismiss):
    command.command(each.__name__)(with_target(each))


def _show(target: Target, letters: Iterable[Letter], form: Form) -> None:
    for number, letter in enumerate(letters):
        view = target.viewer(target.dead_letters.with_full_record(letter))
        if form is Form.JSON:
            say_json(view.as_json())
            continue
        if number:
            say()
        say_whole(view, target.dead_letters.stream)


@contextmanager
def _letters(target: Target, selection: Selection, follow: bool) -> Iterator[Iterator[Letter]]:
    source = target.dead_letters
    if follow:
        with suppress(KeyboardInterrupt):
            yield _flushing(source.read(selection, follow=True))
        return
    # A bar would be drawn over the lines.
    with progress_bar(source.topic, wanted=not sys.stdout.isatty()) as progress:
        yield _noting_none(source.read(selection, progress), source.topic)


def _flushing(letters: Iterable[Letter]) -> Iterator[Letter]:
    for letter in letters:
        yield letter
        sys.stdout.flush()


def _noting_none(letters: Iterable[Letter], topic: str) -> Iterator[Letter]:
    letter = None
    for letter in letters:
        yield letter
    if letter is None:
        note(f"no letter in {topic} matches")
