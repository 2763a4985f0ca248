"""Closes open letters without replaying them, by an entry in the ledger that says why."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from itertools import islice

from gateway.errors import UsageError
from gateway.headers import DeadLetter
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.ledger import entries_dismissing
from gateway.triage.ledger_writer import TRANSACTION_RECORDS, LedgerWriter
from gateway.triage.letters import Dismissal, Letter, Selection, State
from gateway.triage.report import Report
from gateway.triage.scan import Progress

LONGEST_REASON = 500


@dataclass(frozen=True)
class Dismissed:
    report: Report
    """This counts the open letters that were chosen."""
    lost_ledger: str | None


def dismiss(
    source: DeadLetters,
    selection: Selection,
    reason: str,
    progress: Progress | None = None,
    *,
    execute: bool = False,
    accept_lost_ledger: bool = False,
) -> Dismissed:
    """Dismisses the open letters among those selected or, without `execute`, only counts them."""
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise UsageError(f"--reason must say why, in up to {LONGEST_REASON} characters")
    if selection.state not in (None, State.OPEN):
        raise UsageError("only open letters can be dismissed; leave out --state")
    report, dismissal = Report(source.decoder), Dismissal(reason, round(time.time() * 1000))
    with LedgerWriter(source, execute=execute, accept_loss=accept_lost_ledger) as writer:

        def counted(letter: Letter) -> DeadLetter:
            assert letter.about is not None
            report.add(letter, letter.causes)
            return letter.about

        chosen = map(
            counted, source.read(replace(selection, state=State.OPEN), progress, ledger=writer.ledger)
        )
        while batch := list(islice(chosen, TRANSACTION_RECORDS)):
            if execute:
                writer.commit(list(entries_dismissing(batch, dismissal, source.stream)), len(batch))
        writer.await_visible()
    source.require_decoded_keys(selection)
    return Dismissed(report, writer.loss)
