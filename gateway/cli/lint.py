"""`gateway lint`."""

from __future__ import annotations

from typing import Annotated

import typer

from gateway.authoring.lint import lint_files
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.connection import PropertyFileOption, PropertyOption, read_connection
from gateway.cli.options import ContractsArgument, MaxOption, read_limits
from gateway.cli.reports import print_report
from gateway.contract.loading import contract_files
from gateway.registry.factory import open_registry
from gateway.reports.formats import ReportFormat
from gateway.reports.report import Report


def command(
    contracts: ContractsArgument,
    form: Annotated[
        ReportFormat, typer.Option("--format", help="How to print findings.")
    ] = ReportFormat.TEXT,
    registry: Annotated[
        str | None, typer.Option(metavar="URL", help="Also read each version of the streams' subjects there.")
    ] = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Check that contracts are valid, enforceable and agree with their schemas.

    Exits with 100 if there is an error. Warnings do not change the status.
    """
    # Only the flag counts, so that GATEWAY_REGISTRY in a shell does not make lint need the network.
    settings = read_connection(None, registry, properties, property_file).registry() if registry else None
    with open_registry(settings) as client:
        findings = lint_files(contract_files(contracts), read_limits(maxima), client)
    report = Report(findings, "gateway lint", contracts)
    print_report(report, form)
    if report.failed:
        raise typer.Exit(FINDINGS_STATUS)
