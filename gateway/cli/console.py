"""`gateway console` serves a read-only web page of streams and their dead letters."""

from __future__ import annotations

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

from gateway.cli.alerts import matchers
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.dlq_options import RevealOption
from gateway.cli.dlq_screens import note
from gateway.cli.options import ContractsArgument, MaxOption, parse_address, read_limits
from gateway.cli.run_options import GroupOption, check_group
from gateway.console.health.prometheus import Prometheus
from gateway.console.health.readings import MetricsSource
from gateway.console.health.scraping import Scraper
from gateway.console.server import serving
from gateway.console.site import Site
from gateway.contract.loading import load_contracts
from gateway.errors import UsageError
from gateway.registry.factory import open_registry
from gateway.relay.options import DEFAULT_GROUP_PREFIX
from gateway.triage.scan import Cluster

_PORT, _METRICS_PORT = 9480, 9464


def command(
    contract_paths: ContractsArgument,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve the page.")
    ] = f"127.0.0.1:{_PORT}",
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="Another name by which browsers may reach it."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", help="A gateway's metrics, for rates and guarantees; one for each replica."
        ),
    ] = None,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Read the gateways' metrics from Prometheus instead.")
    ] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=VALUE", help="Read only Prometheus's series with this label."),
    ] = None,
    group: GroupOption = DEFAULT_GROUP_PREFIX,
    reveal: RevealOption = False,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Serve a read-only web page of the streams' health, contracts and dead letters, until Ctrl-C."""
    host, port = parse_address(listen, _PORT)
    if port == _METRICS_PORT:
        raise UsageError(f"--listen: {port} is the metrics port, which scrapers can reach; use another")
    check_group(group)
    source = _metrics_source(metrics, prometheus, match)
    limits = read_limits(maxima)
    contracts = load_contracts(contract_paths, limits)
    connection = read_connection(bootstrap_servers, registry, properties, property_file)
    cluster, settings = Cluster(connection.kafka()), connection.registry()
    if host not in ("localhost", "::1") and not host.startswith("127."):
        note("the console has no login, so whoever can reach this address can read dead letters")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        open_registry(settings) as client,
        serving(
            Site(contracts, cluster, client, limits, reveal, metrics=source, group_prefix=group),
            host,
            port,
            allowed_hosts or (),
        ) as url,
        suppress(KeyboardInterrupt),
    ):
        print(f"The console is at {url}", flush=True)
        while True:
            time.sleep(3600)


def _metrics_source(
    metrics: list[str] | None, prometheus: str | None, match: list[str] | None
) -> MetricsSource | None:
    if metrics and prometheus:
        raise UsageError("--metrics and --prometheus tell the same things; choose one")
    if match and not prometheus:
        raise UsageError("--match chooses among Prometheus's series, so it needs --prometheus")
    if prometheus:
        return Prometheus(prometheus.strip(), matchers(match or []))
    return Scraper([url.strip() for url in metrics]) if metrics else None
