"""Defines the counts that a guarantee can ask for, by field name.

The validator binds them to each writer's schema, and lint checks the fields that they name. A field's path
may pass through arrays and maps wherever a count is of values and not of records.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

from gateway.contract.checks import Check
from gateway.contract.terms import Scalar

if TYPE_CHECKING:
    from gateway.contract.model import Stream

BELOW, WITHIN, ABOVE = "below", "within", "above"
MATCHING, OTHER = "matching", "other"


@dataclass(frozen=True)
class EqualValues:
    """Counts each value of the field as MATCHING if it equals `value`, and else as OTHER."""

    field: str
    value: Scalar


@dataclass(frozen=True)
class FailingValues:
    """Counts each value of the field as MATCHING if it fails the check, and else as OTHER."""

    field: str
    check: Check
    even_encrypted: bool = False


@dataclass(frozen=True)
class RepeatedKeys:
    """Counts each record as MATCHING if its key was seen before, and else as OTHER."""

    fields: tuple[str, ...]


@dataclass(frozen=True)
class BandedValues:
    """Counts each number of the field as BELOW, WITHIN or ABOVE a band, whose edges are within it."""

    field: str
    bands: Mapping[Scalar, tuple[Decimal, Decimal]]
    """The edges stand under each value of `by`, or under None where there is no `by`."""
    by: str | None = None


@dataclass(frozen=True)
class PromptRecords:
    """Counts each record as BELOW if Kafka got it at most `lag` after the field's time, else as WITHIN."""

    field: str
    lag: timedelta


@dataclass(frozen=True)
class CommitLags:
    """Counts each record as WITHIN if it is committed at most `limit` after the field's time, else ABOVE.

    For the first of `lag_fields`, the lag histogram gets a bucket at `limit` instead.
    """

    field: str | None
    """None stands for the Kafka timestamp."""
    limit: timedelta


@dataclass(frozen=True)
class LastLanding:
    """Notes when a record without errors last came."""


FieldCount = (
    EqualValues | FailingValues | RepeatedKeys | BandedValues | PromptRecords | CommitLags | LastLanding
)


def lag_fields(stream: Stream) -> list[str | None]:
    """Lists the times whose lag is measured. None is the Kafka timestamp. The first fills the histogram."""
    promised = [each.counted.field for each in stream.guarantees if isinstance(each.counted, CommitLags)]
    return list(dict.fromkeys(promised)) or [stream.event_time]
