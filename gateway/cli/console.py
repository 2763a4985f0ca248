"""`gateway console`: a read-only web page of contracts and dead letters."""

from __future__ import annotations

import signal
import time
from contextlib import suppress
from typing import Annotated

import typer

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
from gateway.console.server import serving
from gateway.console.site import Site
from gateway.contract.loading import load_contracts
from gateway.errors import UsageError
from gateway.registry.factory import open_registry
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
    reveal: RevealOption = False,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Serve a read-only web page of contracts and dead letters, until Ctrl-C."""
    host, port = parse_address(listen, _PORT)
    if port == _METRICS_PORT:
        raise UsageError(f"--listen: {port} is the metrics port, which scrapers can reach; use another")
    limits = read_limits(maxima)
    contracts = load_contracts(contract_paths, limits)
    connection = read_connection(bootstrap_servers, registry, properties, property_file)
    cluster, settings = Cluster(connection.kafka()), connection.registry()
    if host not in ("localhost", "::1") and not host.startswith("127."):
        note("the console has no login, so whoever can reach this address can read dead letters")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        open_registry(settings) as client,
        serving(Site(contracts, cluster, client, limits, reveal), host, port, allowed_hosts or ()) as url,
        suppress(KeyboardInterrupt),
    ):
        print(f"The console is at {url}", flush=True)
        while True:
            time.sleep(3600)
