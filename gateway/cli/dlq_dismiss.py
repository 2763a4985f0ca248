"""`gateway dlq dismiss` closes letters that will never pass."""

from __future__ import annotations

from typing import Annotated

import typer

from gateway.cli.dlq_options import AcceptLostLedgerOption, Form, FormOption, Target
from gateway.cli.dlq_screens import progress_bar, say, say_groups, say_json, say_warnings
from gateway.triage import dismissal
from gateway.wording import counted


def dismiss(
    target: Target,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why they are closed. It is kept with them.")],
    execute: Annotated[bool, typer.Option("--execute", help="Dismiss them.")] = False,
    accept_lost_ledger: AcceptLostLedgerOption = False,
    form: FormOption = Form.TEXT,
) -> None:
    """Show the open letters that the filters choose, and with --execute close them without a replay.

    They stay in the topic: `list` and `replay` take --state dismissed.
    """
    source = target.dead_letters
    with progress_bar(source.topic) as progress:
        done = dismissal.dismiss(
            source, target.selection, reason, progress, execute=execute, accept_lost_ledger=accept_lost_ledger
        )
    report, rows = done.report, done.report.rows(target.viewer)
    warnings = [done.lost_ledger] if done.lost_ledger else []
    if form is Form.JSON:
        for row in rows:
            say_json(row.as_json())
        counts = {"letters": report.letters, "dismissed": report.letters * execute}
        say_json({"summary": {"executed": execute, **counts, "reason": reason.strip(), "warnings": warnings}})
        return
    letters = counted(report.letters, "open letter")
    say(
        f"{'Dismissed' if execute else 'Would dismiss'} {letters} of {source.topic}: {reason.strip()}",
        bold=True,
    )
    say_groups(report, rows)
    say_warnings(warnings)
    if report.letters and not execute:
        say()
        say("Nothing was changed. --execute dismisses them.")
