"""`gateway run`: the sidecar."""

from __future__ import annotations

import math
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal

from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.options import ContractsArgument, MaxOption, parse_address, read_limits
from gateway.cli.run_options import (
    DeliveryOption,
    GroupOption,
    ModeOption,
    StartOption,
    check_group,
    option,
    parse_start,
)
from gateway.contract.model import Contract
from gateway.durations import parse_duration
from gateway.errors import UsageError
from gateway.kafka.client_version import require_current_client
from gateway.relay.exposition import listening
from gateway.relay.folder import starting_contracts
from gateway.relay.logs import LogStyle, occupy_standard_streams
from gateway.relay.options import DEFAULT_GROUP_PREFIX, Delivery, Options
from gateway.relay.preflight import prepare
from gateway.relay.service import Service
from gateway.relay.workers import Workers
from gateway.wording import did_you_mean, quoted

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_LEAST_STATE_BYTES = 64 * 1024


def command(
    paths: ContractsArgument,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    server: Annotated[
        str | None, option("--server", "Take the brokers from this server of the contracts.", "NAME")
    ] = None,
    group: GroupOption = DEFAULT_GROUP_PREFIX,
    start: StartOption = None,
    mode: ModeOption = None,
    delivery: DeliveryOption = Delivery.EXACTLY_ONCE,
    listen: Annotated[
        str, option("--listen", "Serve /metrics, /healthz and /readyz here.", "HOST:PORT")
    ] = "127.0.0.1:9464",
    workers: Annotated[int, option("--workers", "Run this many processes.", "N")] = 1,
    state_memory: Annotated[
        str, option("--state-memory", "The cap on remembered keys, for all workers together.", "SIZE")
    ] = "256Mi",
    create_topics: Annotated[bool, option("--create-topics", "Create the topics that are missing.")] = False,
    mirror_subjects: Annotated[
        bool, option("--mirror-subjects", "Register schemas under the clean topic's subjects too.")
    ] = False,
    skip_lost_offsets: Annotated[
        bool, option("--skip-lost-offsets", "Go on where records were deleted, or a topic was made anew.")
    ] = False,
    keep_going: Annotated[
        bool, option("--keep-going", "Report the contracts that cannot start, and run the rest.")
    ] = False,
    registry_grace: Annotated[
        str, option("--registry-grace", "How long a new schema may take to reach the registry.", "DURATION")
    ] = "10s",
    exit_at_end: Annotated[bool, option("--exit-at-end", "Stop at the end offsets seen at start.")] = False,
    wait_at_start: Annotated[
        str, option("--wait-at-start", "How long to wait for the broker and registry.", "DURATION|forever")
    ] = "15s",
    log_format: Annotated[
        Literal["auto", "text", "json"], option("--log-format", "auto is text on a terminal, else JSON.")
    ] = "auto",
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        option("--log-level", "debug adds the Kafka client's log."),
    ] = "info",
    maxima: MaxOption = None,
) -> None:
    """Forward good records and dead-letter bad ones."""
    occupy_standard_streams()
    if workers < 1:
        raise UsageError("--workers must be 1 or more")
    check_group(group)
    if server and bootstrap_servers:
        raise UsageError("give either --server or --bootstrap-servers, not both")
    address, limits = parse_address(listen), read_limits(maxima)
    files, contracts = starting_contracts(paths, limits, mode, keep_going=keep_going)
    if server and keep_going:
        contracts = [
            each for each in contracts if any(server == own.name for own in each.servers)
        ] or contracts
    brokers = _brokers_of(contracts, server) if server else bootstrap_servers
    connection = read_connection(brokers, registry, properties, property_file)
    options = Options(
        kafka=connection.kafka(),
        registry=connection.registry(),
        limits=limits,
        group_prefix=group,
        start=parse_start(start) if start else None,
        mode=mode,
        delivery=delivery,
        state_bytes=_parse_size(state_memory),
        create_topics=create_topics,
        exit_at_end=exit_at_end,
        skip_lost_offsets=skip_lost_offsets,
        mirror_subjects=mirror_subjects,
        keep_going=keep_going,
        server=server,
        registry_grace=_parse_seconds("--registry-grace", registry_grace),
        start_patience=_parse_patience(wait_at_start),
    )
    require_current_client("`gateway run`")
    log_style = LogStyle(log_format == "json" or (log_format == "auto" and not os.isatty(2)), log_level)
    with log_style.installed(), _stop_signals() as told_to_stop, listening(*address) as endpoints:
        plan = prepare(paths, files, contracts, options, told_to_stop)
        if plan and not told_to_stop():
            several = workers * plan.shards > 1
            endpoints.subject = service = Workers(plan, workers, log_style) if several else Service(plan)
            service.run(told_to_stop)


@contextmanager
def _stop_signals() -> Iterator[Callable[[], bool]]:
    """Catches the signals that stop the gateway.

    The first signal asks to finish the batch in hand. A second ends the process, which is safe too.
    """
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _brokers_of(contracts: Sequence[Contract], name: str) -> str:
    found = set()
    for contract in contracts:
        servers = {server.name: server.bootstrap_servers for server in contract.servers}
        if name not in servers:
            hint = did_you_mean(name, servers) or f"; it has {', '.join(servers) or 'none'}"
            raise UsageError(f"--server: {contract.path} has no Kafka server {quoted(name)}{hint}")
        found.add(servers[name])
    if not found:
        raise UsageError("--server: no contract loads; `gateway lint` says why")
    if len(found) > 1:
        raise UsageError(f"--server: the contracts disagree on {quoted(name)}: {' and '.join(sorted(found))}")
    return found.pop()


def _parse_patience(text: str) -> float:
    return math.inf if text == "forever" else _parse_seconds("--wait-at-start", text, ", or write forever")


def _parse_seconds(flag: str, text: str, hint: str = "") -> float:
    try:
        return parse_duration(text).total_seconds()
    except ValueError as error:
        raise UsageError(f"{flag}: {error}{hint}") from None


def _parse_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([kmg]i?|)b?", text.lower())
    size = int(float(match[1]) * _SIZE_UNITS[match[2]]) if match else 0
    if size < _LEAST_STATE_BYTES:
        raise UsageError(
            f"--state-memory is {quoted(text)}, and must be a size of 64Ki or more, such as 512Mi"
        )
    return size
