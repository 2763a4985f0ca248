"""`gateway alerts`: Prometheus rules for contracts, and a dashboard."""

from __future__ import annotations

import re
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from gateway.alerts.contract_rules import contract_group
from gateway.alerts.dashboard import dashboard as dashboard_json
from gateway.alerts.health_rules import health_group
from gateway.alerts.rule_file import RuleSettings, prometheus_rule, rule_file
from gateway.cli.options import MaxOption, read_limits
from gateway.contract.loading import load_contracts
from gateway.durations import parse_duration
from gateway.errors import UsageError
from gateway.registry.http import split_url
from gateway.wording import quoted

_LABEL = re.compile(r"(?!__)[A-Za-z_][A-Za-z0-9_]*")
_OUR_LABELS = frozenset(
    {"alertname", "cause", "contact", "contract", "guarantee", "le", "measure", "mode"}
    | {"owner", "result", "segment", "severity", "topic", "window"}
)
_KUBERNETES_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_DEFAULTS = RuleSettings()


def command(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="CONTRACT...", help="Contracts, or folders of them.")
    ] = None,
    only_contracts: Annotated[
        bool,
        typer.Option("--only-contracts", help="Only the rules whose alerts go to the contracts' owners."),
    ] = False,
    only_health: Annotated[
        bool,
        typer.Option("--only-health", help="Only the gateway's health; without CONTRACT, for every stream."),
    ] = False,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Print a Grafana dashboard instead.")
    ] = False,
    kubernetes: Annotated[bool, typer.Option("--kubernetes", help="Wrap them as a PrometheusRule.")] = False,
    name: Annotated[str, typer.Option(help="The PrometheusRule's name.")] = "contract-gateway",
    match: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=VALUE", help="Read only series with this label, such as namespace=prod."),
    ] = None,
    interval: Annotated[
        str, typer.Option(metavar="DURATION", help="Between evaluations; at least your scrape interval.")
    ] = "1m",
    platform_team: Annotated[
        str, typer.Option(metavar="TEAM", envvar="GATEWAY_PLATFORM_TEAM", help="The owner of health alerts.")
    ] = _DEFAULTS.platform_team,
    runbook_url: Annotated[
        str,
        typer.Option(metavar="URL", envvar="GATEWAY_RUNBOOK_URL", help="Where you publish docs/alerts.md."),
    ] = _DEFAULTS.runbook_url,
    console_url: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="GATEWAY_CONSOLE_URL", help="Link each alert to this console."),
    ] = None,
    maximums: MaxOption = None,
) -> None:
    """Print Prometheus recording and alerting rules for contracts and for the gateway's own health."""
    if only_contracts + only_health + dashboard > 1:
        raise UsageError("choose one of --only-contracts, --only-health and --dashboard")
    if dashboard and kubernetes:
        raise UsageError("--kubernetes wraps rules, and --dashboard prints none; leave one out")
    if dashboard:
        sys.stdout.write(dashboard_json())
        return
    if not paths and not only_health:
        raise UsageError("name a contract, or ask for --only-health or --dashboard")
    if not _KUBERNETES_NAME.fullmatch(name):
        raise UsageError(f"--name is {quoted(name)}, and must be lower-case letters, digits, - and .")
    settings = RuleSettings(
        _interval(interval), matchers(match or []), runbook_url, platform_team, _console_url(console_url)
    )
    contracts = load_contracts(paths, read_limits(maximums)) if paths else []
    streams = [(contract, stream) for contract in contracts for stream in contract.streams]
    if paths and not streams:
        raise UsageError("the contract has no stream; add an object under `schema`")
    groups = (
        []
        if only_health
        else [contract_group(contract, stream, settings, contracts) for contract, stream in streams]
    )
    if not only_contracts:
        groups.append(health_group(contracts, settings))
    sys.stdout.write(prometheus_rule(groups, settings, name) if kubernetes else rule_file(groups, settings))


def _interval(text: str) -> timedelta:
    try:
        interval = parse_duration(text)
    except ValueError as error:
        raise UsageError(f"--interval: {error}") from None
    # Rules read each other's results, which Prometheus forgets after five minutes.
    if not timedelta(seconds=1) <= interval <= timedelta(minutes=2):
        raise UsageError(f"--interval is {quoted(text)}, and must be from 1s to 2m")
    return interval


def _console_url(text: str | None) -> str | None:
    if not text:
        return None
    url, credentials = split_url(text.strip(), "--console-url", "https://console.example.com")
    if credentials:
        raise UsageError("--console-url goes to everyone who gets an alert, so leave out its password")
    return url


def matchers(settings: list[str]) -> dict[str, str]:
    found = {}
    for setting in settings:
        label, _, value = setting.partition("=")
        if not value or not _LABEL.fullmatch(label):
            raise UsageError(f"--match is {quoted(setting)}; write it like namespace=prod")
        if label in _OUR_LABELS:
            raise UsageError(
                f"--match: the rules use {quoted(label)} themselves; match a label of the target"
            )
        found[label] = value
    return found
