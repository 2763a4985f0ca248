"""`gateway breaking`: the check that turns a producer's build red."""

from __future__ import annotations

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from gateway.breaking.baselines import open_baseline
from gateway.breaking.blame import CheckRule
from gateway.breaking.check import check_path, check_path_or_report, check_registered
from gateway.breaking.comparison import Compatibility, Options
from gateway.breaking.reporting import report_of
from gateway.breaking.rules import Category
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.reports import print_report
from gateway.errors import UsageError
from gateway.reports.formats import ReportFormat
from gateway.violations import Severity
from gateway.wording import printable


def command(
    path: Annotated[
        Path, typer.Argument(metavar="[PATH]", help="A schema or contract, or a folder of them.")
    ] = Path(),
    *,
    against: Annotated[
        str,
        typer.Option(
            metavar="BASELINE",
            help="A file, folder, descriptor set, .git#branch=main (or tag=, ref=, subdir=) or registry:URL.",
        ),
    ],
    category: Annotated[
        list[Category] | None,
        typer.Option(
            case_sensitive=False, help="Run exactly these rules, whatever buf.yaml uses. Repeatable."
        ),
    ] = None,
    compatibility: Annotated[
        Compatibility | None,
        typer.Option(
            case_sensitive=False,
            help="For Avro and JSON Schema. Default: the contract's, else full-transitive.",
        ),
    ] = None,
    history_since: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Leave out what came before this commit or registry version."),
    ] = None,
    all_history: Annotated[
        bool, typer.Option("--all-history", help="Also report the breaks that the baseline already has.")
    ] = False,
    include: Annotated[
        list[Path] | None,
        typer.Option(
            "-I", "--include", metavar="DIR", exists=True, file_okay=False, help="An import path. Repeatable."
        ),
    ] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The registry's subject, in place of the contract's."),
    ] = None,
    consumers: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, help="Contracts that consumers keep, which must still be met."
        ),
    ] = None,
    approved_by: Annotated[
        list[str] | None,
        typer.Option(metavar="TEAM,...", help="Consumers that accept a major version on the same topic now."),
    ] = None,
    properties: Annotated[
        list[str] | None,
        typer.Option("-X", metavar="KEY=VALUE", help="A registry.* setting, as for `gateway run`."),
    ] = None,
    property_file: Annotated[
        Path | None, typer.Option("-F", metavar="FILE", help="Such settings, one a line.")
    ] = None,
    form: Annotated[ReportFormat, typer.Option("--format", "--error-format")] = ReportFormat.TEXT,
    warn: Annotated[bool, typer.Option("--warn", help="Report, and exit 0 whatever is found.")] = False,
) -> None:
    """Find the changes since BASELINE that break readers or stored data. Exits 100 if there are any."""
    teams = tuple(team.strip() for listed in approved_by or () for team in listed.split(",") if team.strip())
    categories = frozenset(category) if category else None
    options = Options(categories, compatibility, tuple(include or ()), consumers, teams, all_history)
    if against.startswith("registry:"):
        if consumers or teams:
            raise UsageError(
                "--consumers and --approved-by need contracts to compare, and a registry has none"
            )
        from gateway.cli.connection import read_connection
        from gateway.registry.factory import connect

        settings = read_connection(
            None, against.removeprefix("registry:"), properties, property_file
        ).registry()
        if settings is None:
            raise UsageError("--against: write registry:URL, or set GATEWAY_REGISTRY")
        with closing(connect(settings)) as client:
            outcome = check_registered(path, client, subject or (), history_since, options)
    elif subject:
        raise UsageError("--subject needs --against registry:URL")
    else:
        with open_baseline(against, path, history_since) as baseline:
            outcome = (check_path_or_report if warn else check_path)(path, baseline, options)
    errors = [each for each in outcome.findings if each.severity is Severity.ERROR]
    print_report(report_of(outcome, form, path), form)
    sys.stdout.flush()
    for warning in outcome.warnings:
        print("warning:", printable(warning), file=sys.stderr)
    if errors and not warn:
        for each in errors:
            if each.rule == CheckRule.FILE_NOT_PARSED:
                raise UsageError(each.message, each.place)
        raise typer.Exit(FINDINGS_STATUS)
