"""`gateway owners`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from gateway.breaking.contract import owners
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.reports import print_report
from gateway.contract.loading import contract_files, load_contract
from gateway.errors import UsageError
from gateway.reports.formats import ReportFormat
from gateway.reports.report import Report
from gateway.wording import printable


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="CONTRACT... [CODEOWNERS]",
            help="Contracts, or folders of them. With --check, also the file, if it is not in a usual place.",
        ),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Verify the existing CODEOWNERS. Exits 100 if it falls short.")
    ] = False,
    form: Annotated[ReportFormat, typer.Option("--format", help="How --check prints.")] = ReportFormat.TEXT,
) -> None:
    """Print CODEOWNERS lines that give each contract's notices file to its consumers."""
    named = [path for path in paths if check and "CODEOWNERS" in path.name.upper() and not path.is_dir()]
    paths = [path for path in paths if path not in named]
    if not paths or len(named) > 1:
        raise UsageError("give at least one contract, and at most one CODEOWNERS file")
    contracts = [load_contract(file) for file in contract_files(paths)]
    root = owners.repository_root(paths[0], *named)
    if check:
        file = named[0] if named else owners.find_codeowners(root)
        report = Report(list(owners.check_codeowners(file, contracts, root)), "gateway owners", [root])
        print_report(report, form)
        raise typer.Exit(FINDINGS_STATUS if report.failed else 0)
    if lines := [line for contract in contracts if (line := owners.owner_line(contract, root))]:
        print("# Consumers review the notices of major versions. Keep these lines last: the last match wins.")
        print(*lines, sep="\n")
    for finding in (each for contract in contracts for each in owners.without_codeowner(contract)):
        print(printable(f"warning: {finding.place}: {finding.message}"), file=sys.stderr)
    if not any(contract.consumers for contract in contracts):
        print("warning: no consumers are declared, so there is nobody to ask", file=sys.stderr)
