"""`gateway dlq suggest` writes a fixes file for the letters that have a plain repair."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.lint import require_enforceable
from gateway.cli.dlq_options import Form, FormOption, Target
from gateway.cli.dlq_screens import note, progress_bar, say, say_json
from gateway.cli.output_files import output_file
from gateway.triage.fixes import suggesting
from gateway.triage.fixes.writing import fixes_text, what_it_repairs
from gateway.wording import counted


def suggest(
    target: Target,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write it here, in place of standard output."),
    ] = None,
    form: FormOption = Form.TEXT,
) -> None:
    """Write a fixes file for open letters with a plain repair, for `replay --fixes`.

    Each fix has been tried on the letters. Where two repairs are plausible, both are switched off.
    """
    source, output = target.dead_letters, None if str(output) == "-" else output
    require_enforceable(source.contract, source.decoder.limits)
    with progress_bar(source.topic) as progress:
        found = suggesting.suggest(source, target.selection, target.viewer, progress)
    if output or form is Form.TEXT:
        with output_file(output) as file:
            file.write(fixes_text(found, source.topic))
    if form is Form.JSON:
        _say_as_json(found)
    elif output:
        _say_as_text(found, source.topic, output)
    if found.passing:
        note(
            f"today's contract passes {counted(found.passing, 'letter')} without a fix; `replay` sends those"
        )


def _say_as_json(found: suggesting.Suggestions) -> None:
    for each in found.fixes:
        draft = each.draft
        text = {"rule": draft.rule, "when": draft.when, "set": draft.assignments, "remove": draft.removals}
        say_json({**each.effect.as_json(), **text, "on": each.doubt is None, "doubt": each.doubt})
    counts = {"letters": found.letters, "passing": found.passing, "repaired": found.repaired}
    say_json({"summary": {**counts, "unrepaired": dict(found.unrepaired)}})


def _say_as_text(found: suggesting.Suggestions, topic: str, output: Path) -> None:
    fixes = counted(len(found.fixes), "fix", "fixes")
    say(
        f"{topic}: {fixes} in {output}, for {found.repaired:,} of {counted(found.letters, 'letter')}",
        bold=True,
    )
    for each in found.fixes:
        say(f"  {'off' if each.doubt else 'on':<3}  {each.id} {what_it_repairs(each)}: {each.draft.meaning}")
    for rule, count in found.unrepaired.most_common():
        say(f"  left: {counted(count, 'letter')} of {rule}")
    if found.fixes:
        say(f"Read the file, then preview it with `dlq replay --fixes {shlex.quote(str(output))}`.")
