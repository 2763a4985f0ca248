"""`gateway readers`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from gateway.breaking.contract.affected_consumers import with_contact
from gateway.breaking.contract.readers import TopicReaders, find_readers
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
from gateway.relay.options import DEFAULT_GROUP_PREFIX, group_of
from gateway.tables.printing import aligned
from gateway.wording import printable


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
    streams = [stream for each in contracts for stream in each.streams]
    own = {group_of(stream.model_copy(update={"mode": mode}), group) for stream in streams for mode in Mode}
    found = find_readers(contracts, settings, own)
    reports = ("\n".join((_json if form == "json" else _text)(each)) for each in found)
    print(*reports, sep="\n" if form == "json" else "\n\n")
    if check and any(each.blocking_groups for each in found):
        raise typer.Exit(FINDINGS_STATUS)


def _text(readers: TopicReaders) -> Iterator[str]:
    rows = [("TOPIC", "GROUP", "STATE", "MEMBERS", "LAG", "CONSUMER")]
    for reader in readers.readers:
        at, consumer = reader.position, reader.consumer
        team = with_contact(consumer.team, consumer.contact) if consumer else "UNDECLARED"
        rows.append((at.topic, at.group, at.activity, str(at.members), f"{at.lag:,}", team))
    yield from aligned(rows) if readers.readers else ["No consumer group reads these topics."]
    yield ""
    for consumer in readers.unseen:
        why = f"none of its groups is on these topics: {', '.join(consumer.groups)}"
        team = with_contact(consumer.team, consumer.contact)
        yield printable(
            f"Not seen: {team}; {why if consumer.groups else 'it declares no groups, so ask it'}."
        )
    name = f"{readers.contract.id} {readers.contract.version}".rstrip()
    if groups := readers.blocking_groups:
        yield printable(
            f"{name} is not safe to retire. Reading, or with records to read: {', '.join(groups)}."
        )
    else:
        yield printable(f"{name} is safe to retire: no group is reading it, or waits to.")


def _json(readers: TopicReaders) -> Iterator[str]:
    about = {"contract": readers.contract.id, "version": readers.contract.version}
    for reader in readers.readers:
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
        "safe_to_retire": not readers.blocking_groups,
        "waiting_for": readers.blocking_groups,
        "undeclared": readers.undeclared,
        "not_seen": [consumer.team for consumer in readers.unseen],
    }
    yield json.dumps({"summary": {**about, **summary}})
