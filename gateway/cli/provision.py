"""`gateway provision`: what to ask of the team that runs the cluster. It changes nothing."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from gateway.authoring.lint import require_enforceable
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.options import ContractsArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.cli.run_options import (
    DeliveryOption,
    GroupOption,
    ModeOption,
    StartOption,
    check_group,
    parse_start,
)
from gateway.contract.loading import load_contracts
from gateway.errors import UsageError
from gateway.kafka.admin import Admin
from gateway.provisioning.needs import ROLES, needs_of
from gateway.provisioning.writing import as_iam_policy, as_json, as_script
from gateway.relay.options import DEFAULT_GROUP_PREFIX, Delivery
from gateway.wording import quoted


def _principal_option(name: str, role: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar="User:NAME", help=f"Who runs {ROLES[role]}.")
    return option


def command(
    paths: ContractsArgument,
    stream_name: StreamOption = None,
    principal: Annotated[str, _principal_option("--principal", "run")] = "User:gateway",
    dlq_principal: Annotated[str, _principal_option("--dlq-principal", "dlq")] = "User:gateway-dlq",
    replay_principal: Annotated[
        str, _principal_option("--replay-principal", "replay")
    ] = "User:gateway-replay",
    partitions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The raw topic's, where no broker can tell.")
    ] = None,
    group: GroupOption = DEFAULT_GROUP_PREFIX,
    start: StartOption = None,
    mode: ModeOption = None,
    delivery: DeliveryOption = Delivery.EXACTLY_ONCE,
    form: Annotated[
        Literal["text", "json", "iam"],
        typer.Option("--format", help="text is a shell script; iam is an AWS policy."),
    ] = "text",
    cluster_arn: Annotated[
        str, typer.Option("--cluster-arn", metavar="ARN", help="The MSK cluster, for --format iam.")
    ] = "",
    role: Annotated[
        Literal["run", "dlq", "replay"], typer.Option("--role", help="Whose policy, for --format iam.")
    ] = "run",
    registry: RegistryOption = None,
    bootstrap_servers: BootstrapOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> None:
    """Print the topics and ACLs that `gateway run` with these flags needs, and those for dead letters.

    With brokers, topics take after the raw topic, as --create-topics would make them.
    """
    check_group(group)
    principals = dict(zip(ROLES, map(_checked, (principal, dlq_principal, replay_principal)), strict=True))
    limits = read_limits(maxima)
    contracts = load_contracts(paths, limits, mode)
    for contract in contracts:
        # Among much else this refuses a topic named *, which in an ACL would mean every topic.
        require_enforceable(contract, limits)
    streams = [(contract, stream) for contract in contracts for stream in contract.streams]
    if stream_name or not streams:
        streams = [pick_stream(contracts, stream_name)]
    beginning = parse_start(start) if start else None
    connection = read_connection(bootstrap_servers, registry, properties, property_file)
    admin = (
        Admin(connection.kafka()) if "bootstrap.servers" in connection.properties and form != "iam" else None
    )
    needs = [needs_of(*pair, admin, partitions, group, delivery, beginning) for pair in streams]
    if form == "iam":
        print(as_iam_policy(needs, role, cluster_arn, connection.properties.get("registry.url", "")))
    else:
        print(*(as_json if form == "json" else as_script)(needs, principals), sep="\n")


def _checked(principal: str) -> str:
    kind, _, name = principal.partition(":")
    if not (kind.isalpha() and name and principal.isprintable()):
        raise UsageError(f"the principal {quoted(principal)} must be TYPE:NAME, such as User:gateway")
    return principal
