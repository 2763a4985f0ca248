"""The arguments and options that several commands share."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.errors import UsageError
from gateway.limits import MOST_DECIMAL_DIGITS, Limits
from gateway.wording import did_you_mean, quoted

if TYPE_CHECKING:
    from gateway.contract.model import Contract, Stream

_LIMIT_NAMES = tuple(limit.name for limit in fields(Limits))

ContractArgument = Annotated[
    Path, typer.Argument(metavar="CONTRACT", help="A contract, or a folder of them.")
]
ContractsArgument = Annotated[
    list[Path], typer.Argument(metavar="CONTRACT...", help="Contracts, or folders of them.")
]
StreamOption = Annotated[
    str | None,
    typer.Option("--stream", metavar="NAME", help="The stream's name or topic, where there are several."),
]
MaxOption = Annotated[
    list[str] | None,
    typer.Option(
        "--max",
        metavar="NAME=VALUE",
        help=f"Change a limit; also GATEWAY_MAX_<NAME>. Names: {', '.join(_LIMIT_NAMES)}.",
    ),
]


def read_limits(settings: Sequence[str] | None) -> Limits:
    """Returns the defaults, overridden by GATEWAY_MAX_<NAME>, overridden by `--max NAME=VALUE`."""
    values = {}
    for name in _LIMIT_NAMES:
        variable = f"GATEWAY_MAX_{name.upper()}"
        if text := os.environ.get(variable):
            values[name] = _limit(variable, text)
    for setting in settings or ():
        written, _, text = setting.partition("=")
        name = written.lower().replace("-", "_")
        if name not in _LIMIT_NAMES:
            hint = did_you_mean(name, _LIMIT_NAMES) or f"; the limits are {', '.join(_LIMIT_NAMES)}"
            raise UsageError(f"--max: there is no limit {quoted(written)}{hint}")
        values[name] = _limit(f"--max {written}", text)
    if values.get("decimal_digits", 0) > MOST_DECIMAL_DIGITS:
        raise UsageError(f"the limit decimal_digits can be at most {MOST_DECIMAL_DIGITS}")
    return Limits(**values)


def pick_stream(
    contracts: Sequence[Contract], name: str | None, *, or_type: bool = False
) -> tuple[Contract, Stream]:
    """Gives the only stream, or the one with this clean topic, else with this name.

    The name of a type of event, or of its object, gives its whole stream, or with `or_type` that type alone.
    """
    streams = [(contract, stream) for contract in contracts for stream in contract.streams]
    if not streams:
        raise UsageError("the contract has no stream; add an object under `schema`")
    found = streams
    if name is not None:
        found = [pair for pair in streams if pair[1].topic == name]
        found = found or [pair for pair in streams if pair[1].name == name]
        found = found or [
            (contract, each if or_type else stream)
            for contract, stream in streams
            for each in stream.event_types
            if name in (each.name, each.event_type)
        ]
    if len(found) == 1:
        return found[0]
    topics = [stream.topic for _, stream in found or streams]
    if found:
        raise UsageError(f"there are several streams; choose one with --stream: {', '.join(topics)}")
    hint = did_you_mean(name or "", topics) or f"; the streams are {', '.join(topics)}"
    raise UsageError(f"--stream: there is no stream {quoted(name or '')}{hint}")


def parse_address(text: str, example_port: int = 9464) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not re.fullmatch(r"[0-9]{1,5}", port) or int(port) > 65535:
        raise UsageError(
            f"--listen is {quoted(text)}, and must be HOST:PORT, such as 127.0.0.1:{example_port}"
        )
    return host.strip("[]"), int(port)


def _limit(source: str, text: str) -> int:
    try:
        value = int(text)
    except ValueError:
        value = 0
    if value < 1:
        raise UsageError(f"{source} is {quoted(text)}, and must be a whole number above 0")
    return value
