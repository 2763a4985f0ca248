"""`gateway lint`."""

from __future__ import annotations

from typing import Annotated

import typer

from gateway.authoring.lint import lint_files
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.options import ContractsArgument, MaxOption, read_limits
from gateway.cli.reports import Report, ReportFormat, print_report
from gateway.contract.loading import contract_files


def command(
    contracts: ContractsArgument,
    form: Annotated[
        ReportFormat, typer.Option("--format", help="How to print findings.")
    ] = ReportFormat.TEXT,
    maxima: MaxOption = None,
) -> None:
    """Check that contracts are valid, enforceable and agree with their schemas.

    Exits with 100 if there is an error. Warnings do not change the status.
    """
    report = Report(lint_files(contract_files(contracts), read_limits(maxima)), "gateway lint", contracts)
    print_report(report, form)
    if report.failed:
        raise typer.Exit(FINDINGS_STATUS)
