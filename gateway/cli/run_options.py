"""The flags of `run` that decide what it needs from the cluster, so that `provision` takes them too."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Annotated

import typer

from gateway.contract.model import Mode
from gateway.durations import parse_moment
from gateway.errors import UsageError
from gateway.relay.options import AfterGroup, Delivery, Start
from gateway.wording import quoted


def option(name: str, help: str, metavar: str | None = None) -> typer.models.OptionInfo:
    """Makes an option that a variable can set too: GATEWAY_LOG_LEVEL for --log-level."""
    variable = "GATEWAY_" + name.removeprefix("--").replace("-", "_").upper()
    made: typer.models.OptionInfo = typer.Option(name, help=help, metavar=metavar, envvar=variable)
    return made


GroupOption = Annotated[str, option("--group", "Each stream's group is PREFIX.<clean topic>.", "PREFIX")]
StartOption = Annotated[
    str | None, option("--start", "Where a group without offsets starts.", "earliest|latest|TIME|group:NAME")
]
ModeOption = Annotated[Mode | None, option("--mode", "Override the contracts' mode.")]
DeliveryOption = Annotated[Delivery, option("--delivery", "The guarantee.")]


def check_group(prefix: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._-]+", prefix):
        raise UsageError("--group names topics too, so it may hold only letters, digits, '.', '_' and '-'")


def parse_start(text: str) -> Start:
    if text == "earliest":
        return "earliest"
    if text == "latest":
        return "latest"
    if text.startswith("group:") and text != "group:":
        return AfterGroup(text.removeprefix("group:"))
    try:
        return parse_moment("--start", text, datetime.now(UTC))
    except UsageError:
        raise UsageError(
            f"--start is {quoted(text)}, and must be earliest, latest, group:NAME, "
            "a time such as 2025-03-01T12:00:00Z, or how long ago, such as 2h"
        ) from None
