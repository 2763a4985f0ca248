"""Defines what `lint` and `breaking` can find wrong with a file."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from gateway.errors import Place
from gateway.violations import Severity


class Party(StrEnum):
    """A party that a change can break."""

    OLD_READERS = "old readers"
    NEW_READERS = "new readers"
    STORED_DATA = "stored data"
    PRODUCERS = "producers"
    CONSUMERS = "consumers"
    GENERATED_CODE = "generated code"


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    message: str
    place: Place | None
    """None where the file was deleted."""
    severity: Severity = Severity.ERROR
    end: tuple[int, int] | None = None
    """The last line and column, where they are known."""
    old: str | None = None
    """For a change, what there was. `new` is what there is."""
    new: str | None = None
    breaks: tuple[Party, ...] = ()
    fix: str | None = None
    """What to do. It can have several lines, such as text to paste."""
    affected: tuple[str, ...] = ()
    """The consumers who are hurt, each as it is shown: the team and its contact."""
    element: str | None = None
    """What changed in a schema, such as `shop.Order.total`. It tells whose reads a change touches."""
    contract: str | None = None
    """The id and version of the contract whose change it is about."""
    level: str | None = None
    """For one change to a contract: `major`, `minor` or `patch`."""
    against: str | None = None
    """The earlier version that the change breaks, where that is not the baseline."""
    deleted_file: str | None = None
    """Where there is no place, the name of the file that is gone."""
    in_definition: bool = False
    """It was found in a JSON Schema's definition itself, and not by way of a schema that uses it."""
    inherited: bool = False
    """The baseline has this break too, so it is counted and not shown."""
    waived: str | None = None
    """The reason of the waiver that lets this break through."""
