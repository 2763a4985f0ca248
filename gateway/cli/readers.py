"""`gateway readers`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from gateway.breaking.contract.audience import with_contact
from gateway.breaking.contract.readers import Readership, topics_of
from gateway.cli.app import FINDINGS_STATUS
from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.options import ContractArgument
from gateway.contract.loading import load_contracts
from gateway.contract.model import Mode
from gateway.errors import UsageError
from gateway.kafka.groups import Groups
from gateway.relay.options import DEFAULT_GROUP_PREFIX, group_of
from gateway.tables.printing import aligned
from gateway.wording import printable, quoted


def command(
    contract: ContractArgument,
    *,
    bootstrap: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    group: Annotated[
        str, typer.Option(metavar="PREFIX", help="As for `gateway run`, whose own groups are left out.")
    ] = DEFAULT_GROUP_PREFIX,
    check: Annotated[bool, typer.Option("--check", help="Exit 100 unless it is safe to retire.")] = False,
    form: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
) -> None:
    """Show the consumer groups on a contract's topics, and whether it is safe to retire."""
    contracts = load_contracts([contract])
    settings = read_connection(bootstrap, registry, properties, property_file).kafka()
    cluster = Groups(settings)
    streams = [stream for each in contracts for stream in each.streams]
    for stream in streams:
        # On the wrong cluster nobody reads anything, and that must not pass for safe.
        if not any(map(cluster.admin.partitions, (stream.topic, stream.raw_topic))):
            address = settings.bootstrap_servers
            raise UsageError(
                f"Kafka at {address} has no topic {quoted(stream.topic)}; check --bootstrap-servers"
            )
    positions = cluster.positions({topic for each in contracts for topic in topics_of(each)})
    own = {group_of(stream.model_copy(update={"mode": mode}), group) for stream in streams for mode in Mode}
    found = [Readership.of(each, positions, own) for each in contracts]
    reports = ("\n".join((_json if form == "json" else _text)(each)) for each in found)
    print(*reports, sep="\n" if form == "json" else "\n\n")
    if check and any(each.holding_up for each in found):
        raise typer.Exit(FINDINGS_STATUS)


def _text(readership: Readership) -> Iterator[str]:
    rows = [("TOPIC", "GROUP", "STATE", "MEMBERS", "LAG", "CONSUMER")]
    for reader in readership.readers:
        at, consumer = reader.position, reader.consumer
        team = with_contact(consumer.team, consumer.contact) if consumer else "UNDECLARED"
        rows.append((at.topic, at.group, at.activity, str(at.members), f"{at.lag:,}", team))
    yield from aligned(rows) if readership.readers else ["No consumer group reads these topics."]
    yield ""
    for consumer in readership.unseen:
        why = f"none of its groups is on these topics: {', '.join(consumer.groups)}"
        team = with_contact(consumer.team, consumer.contact)
        yield printable(
            f"Not seen: {team}; {why if consumer.groups else 'it declares no groups, so ask it'}."
        )
    name = f"{readership.contract.id} {readership.contract.version}".rstrip()
    if groups := readership.holding_up:
        yield printable(
            f"{name} is not safe to retire. Reading, or with records to read: {', '.join(groups)}."
        )
    else:
        yield printable(f"{name} is safe to retire: no group is reading it, or waits to.")


def _json(readership: Readership) -> Iterator[str]:
    about = {"contract": readership.contract.id, "version": readership.contract.version}
    for reader in readership.readers:
        at, consumer = reader.position, reader.consumer
        facts = {
            "topic": at.topic,
            "group": at.group,
            "state": at.activity,
            "members": at.members,
            "lag": at.lag,
        }
        team = {"team": consumer and consumer.team, "contact": consumer and consumer.contact}
        yield json.dumps({**about, **facts, "declared": consumer is not None, **team})
    summary = {
        "safe_to_retire": not readership.holding_up,
        "waiting_for": readership.holding_up,
        "undeclared": readership.undeclared,
        "not_seen": [consumer.team for consumer in readership.unseen],
    }
    yield json.dumps({"summary": {**about, **summary}})
