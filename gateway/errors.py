"""Defines the failures that a user can act on. A fault in a record is not one: that is a `Violation`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Place:
    """A position in a file. Lines and columns count from 1."""

    path: Path
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a file. `end` is a line and a column, where they are known."""

    start: Place
    end: tuple[int, int] | None = None


class GatewayError(Exception):
    """A failure whose message says what went wrong and how to mend it."""

    exit_status = 1

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.message = message
        self.place = place


class UsageError(GatewayError):
    """A flag, setting or input file cannot be used."""

    exit_status = 2


class ContractError(UsageError):
    """A contract cannot be read or enforced."""


class SchemaError(UsageError):
    """An Avro, Protobuf or JSON schema cannot be read."""


class OutageError(GatewayError):
    """The broker or registry cannot answer now. Trying again later may work."""
