"""`gateway dlq replay` previews letters, and sends those that pass back to the raw topic."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from gateway.authoring.lint import require_enforceable
from gateway.cli.dlq_options import AcceptLostLedgerOption, Form, FormOption, Target
from gateway.cli.dlq_screens import note, progress_bar, say, say_groups, say_json, say_warnings
from gateway.cli.record_input import open_or_standard_input
from gateway.contract.model import Stream
from gateway.errors import GatewayError, UsageError
from gateway.triage.exports import checked_export
from gateway.triage.fixes.files import read_fixes
from gateway.triage.replay import MAX_ATTEMPTS, Disposition, Outcome, Replay, ReplayOptions
from gateway.triage.report import Row
from gateway.wording import counted

_DISPOSITIONS = {
    Disposition.FAILING: "still fail",
    Disposition.ALREADY_REPLAYED: "were replayed already",
    Disposition.DISMISSED: "were dismissed; --state dismissed replays them",
    Disposition.LEFT_OUT: "are duplicate or out_of_order; name that code with --code to replay them",
    Disposition.CAPPED: "came back too often; see --max-attempts",
    Disposition.SUPERSEDED: "are superseded by a newer record of their key",
    Disposition.GONE: "are stubs whose record cannot be fetched from the raw topic",
    Disposition.MISPLACED: "came from a topic or partition that is not this stream's",
    Disposition.REFUSED: "were refused by the raw topic",
    Disposition.FOREIGN: "are foreign",
}


def replay(
    target: Target,
    execute: Annotated[bool, typer.Option("--execute", help="Send those that pass.")] = False,
    export: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Replay a corrected export; - is standard input."),
    ] = None,
    fixes_file: Annotated[
        Path | None,
        typer.Option("--fixes", metavar="FILE", help="Repair letters first; `suggest` writes such a file."),
    ] = None,
    max_attempts: Annotated[
        int, typer.Option(min=1, metavar="N", help="Leave out letters that were replayed this often.")
    ] = MAX_ATTEMPTS,
    skip_superseded: Annotated[
        bool, typer.Option("--skip-superseded", help="Leave out those that would overwrite a newer value.")
    ] = False,
    include_superseded: Annotated[
        bool,
        typer.Option("--include-superseded", help="Send old changes of a row although newer ones passed."),
    ] = False,
    accept_lost_ledger: AcceptLostLedgerOption = False,
    form: FormOption = Form.TEXT,
) -> None:
    """Judge letters by today's contract, and with --execute send those that pass back to the raw topic.

    It is safe to run again, or to kill: each record is sent once.
    """
    source = target.dead_letters
    require_enforceable(source.contract, source.decoder.limits)
    if skip_superseded and include_superseded:
        raise UsageError("give either --skip-superseded or --include-superseded")
    fixes = read_fixes(fixes_file, source.decoder) if fixes_file else []
    if fixes_file and not fixes:
        note(f"{fixes_file} has no fix that is switched on")
    leave_out = skip_superseded if skip_superseded or include_superseded else None
    options = ReplayOptions(execute, max_attempts, leave_out, accept_lost_ledger, fixes)
    run = Replay(source, target.selection, options, target.viewer)
    if execute and source.cluster.admin.is_mock:
        note("this broker enforces no transactions, so a replay that is killed can repeat records")
    if export:
        with (
            progress_bar(str(export)) as progress,
            open_or_standard_input(export) as file,
            checked_export(file, export, source.decoder.validator(), progress) as (total, lines),
            run,
        ):
            if not total:
                note(f"{export} holds no letters")
            run.from_export(lines)
    else:
        with progress_bar(source.topic) as progress, run:
            run.from_topic(progress)
    outcome = run.outcome
    for problem in run.superseding.notes:
        note(problem)
    rows = outcome.still_failing.rows(target.viewer)
    warnings = run.warnings()
    if form is Form.JSON:
        _say_as_json(outcome, rows, warnings, execute)
    else:
        _say_as_text(outcome, rows, warnings, execute, source.stream)
    if outcome.refusal:
        refused = counted(outcome.dispositions[Disposition.REFUSED], "record")
        raise GatewayError(f"{source.stream.raw_topic} refused {refused}: {outcome.refusal}")


def _say_as_json(outcome: Outcome, rows: list[Row], warnings: list[str], executed: bool) -> None:
    for effect in outcome.effects:
        say_json(effect.as_json())
    for row in rows:
        say_json(row.as_json())
    counts = {
        "letters": outcome.dispositions.total(),
        **{disposition.value: outcome.dispositions[disposition] for disposition in Disposition},
    }
    effects = {"sent": outcome.sent, "corrected": outcome.corrected, "overwrites": outcome.overwrites}
    say_json({"summary": {"executed": executed, **counts, **effects, "warnings": warnings}})


def _say_as_text(
    outcome: Outcome, rows: list[Row], warnings: list[str], executed: bool, stream: Stream
) -> None:
    passing, raw = outcome.dispositions[Disposition.PASSING], stream.raw_topic
    title = "Replay" if executed else "Preview"
    say(
        f"{title} of {counted(outcome.dispositions.total(), 'letter')} from {stream.dead_letter_topic}",
        bold=True,
    )
    corrected = f" ({outcome.corrected:,} corrected)" if outcome.corrected else ""
    say(f"{passing:>11,}  now pass{corrected}{f', and were sent to {raw}' if executed and passing else ''}")
    for disposition, words in _DISPOSITIONS.items():
        if outcome.dispositions[disposition]:
            plain = disposition in (Disposition.FAILING, Disposition.ALREADY_REPLAYED)
            examples = "" if plain else f" (such as {', '.join(outcome.examples[disposition])})"
            say(f"{outcome.dispositions[disposition]:>11,}  {words}{examples}")
    for effect in outcome.effects:
        say()
        changed = f"changes {counted(effect.changed, 'letter')}, of which {effect.repaired:,} then pass"
        say(f"Fix {effect.fix.id} {changed}", bold=True)
        for example in effect.examples:
            say(f"  {example}")
        if effect.problem:
            say(f"  It cannot be applied to {counted(effect.failed, 'letter')}, such as {effect.problem}")
    if rows:
        say()
        say("Why they still fail:")
        say_groups(outcome.still_failing, rows)
    say_warnings(warnings)
    if outcome.dispositions[Disposition.SUPERSEDED]:
        say()
        say("Superseded letters stay open: `dlq dismiss` closes them, and --include-superseded sends them.")
    if passing and not executed:
        say()
        say(f"Nothing was sent. --execute sends {counted(passing, 'record')} to {raw}, where:")
        say("  - they arrive out of order, after newer records of their keys;")
        say("  - uniqueness is judged on arrival, so one can come back as a duplicate;")
        say(f"  - other readers of {raw} see them again;")
        say("  - the running gateway judges them again, so give it this contract first.")
