"""Defines what every `dlq` command takes: a stream, how to reach it, and which of its letters."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

from gateway.cli.connection import (
    BootstrapOption,
    PropertyFileOption,
    PropertyOption,
    RegistryOption,
    read_connection,
)
from gateway.cli.dlq_screens import note
from gateway.cli.options import ContractArgument, MaxOption, StreamOption, pick_stream, read_limits
from gateway.contract.loading import load_contracts
from gateway.registry.factory import open_registry
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Selection, State
from gateway.triage.scan import Cluster, Period
from gateway.triage.views import Viewer


class Form(StrEnum):
    TEXT = "text"
    JSON = "json"


FormOption = Annotated[Form, typer.Option("--format", help="json writes one object a line.")]
SinceOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this long ago, such as 2h, or from this time (UTC).")
]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Before this long ago, or this time.")]
AcceptLostLedgerOption = Annotated[
    bool, typer.Option("--accept-lost-ledger", help="Go on although the ledger was deleted or made anew.")
]
RevealOption = Annotated[bool, typer.Option("--reveal", help="Show the values of classified fields.")]


def _any_of(name: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=name.upper(), help=f"{help} Repeat it for any of several.")


@dataclass(frozen=True)
class Target:
    dead_letters: DeadLetters
    selection: Selection
    viewer: Viewer


@contextmanager
def _open(
    contract_path: ContractArgument,
    *,
    since: SinceOption = None,
    until: UntilOption = None,
    codes: Annotated[list[str] | None, _any_of("code", "With an error of this code.")] = None,
    rules: Annotated[list[str] | None, _any_of("rule", "That break this rule.")] = None,
    fields: Annotated[list[str] | None, _any_of("field", "With an error in or under this field.")] = None,
    keys: Annotated[list[str] | None, _any_of("key", "With this Kafka key.")] = None,
    state: Annotated[State | None, typer.Option(help="Only letters in this state.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many.")] = None,
    reveal: RevealOption = False,
    stream_name: StreamOption = None,
    bootstrap_servers: BootstrapOption = None,
    registry: RegistryOption = None,
    properties: PropertyOption = None,
    property_file: PropertyFileOption = None,
    maxima: MaxOption = None,
) -> Iterator[Target]:
    selection = Selection(
        period=Period.parse(since, until),
        codes=tuple(codes or ()),
        rules=tuple(rules or ()),
        fields=tuple(fields or ()),
        keys=tuple(keys or ()),
        state=state,
        limit=limit,
    )
    limits = read_limits(maxima)
    contract, stream = pick_stream(load_contracts([contract_path], limits), stream_name)
    connection = read_connection(bootstrap_servers, registry, properties, property_file)
    cluster, settings = Cluster(connection.kafka()), connection.registry()
    with open_registry(settings) as client:
        decoder = Decoder(stream, client, limits)
        dead_letters = DeadLetters(contract, cluster, decoder)
        yield Target(dead_letters, selection, Viewer(decoder, reveal=reveal))
    for problem in dead_letters.notes:
        note(problem)


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the parameters of `_open`, in place of its first, which gets what `_open` makes."""
    shared = inspect.signature(_open, eval_str=True).parameters
    _, *own = inspect.signature(command, eval_str=True).parameters.values()
    contract, *options = shared.values()

    @wraps(command)
    def opened(**arguments: Any) -> None:
        with _open(**{name: arguments.pop(name) for name in shared}) as target:
            command(target, **arguments)

    parameters = [contract, *own, *options]
    opened.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    opened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return opened
