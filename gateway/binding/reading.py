"""Decides how a value of a writer's type becomes the one that its bound field promises."""

from __future__ import annotations

from enum import Enum, auto

from gateway.binding.declared_types import satisfies
from gateway.binding.fields import BoundField
from gateway.formats.shapes import CONTAINERS, DYNAMIC, TEMPORAL, TEXTUAL, Kind, Shape


class Reading(Enum):
    SKIPPED = auto()
    """Any well-formed value will do."""
    AS_WRITTEN = auto()
    IN_ZONE = auto()
    """It is a time without a zone, and the contract gives it one."""
    WHOLE = auto()
    """All of it is built, under the writer's names."""
    ENCRYPTED = auto()
    CONVERTED = auto()
    """It is built, and then read as a value in a document is. That can fail."""
    MISMATCHED = auto()
    """Its type is a violation."""


def reading_of(bound: BoundField, written: Shape) -> Reading:
    """Says how to read `written`, which is the writer's type for the bound field or one branch of it."""
    if bound.encrypted:
        return Reading.ENCRYPTED if bound.needed else Reading.SKIPPED
    if not satisfies(bound.declared, written):
        return Reading.MISMATCHED
    if bound.whole and written.kind is bound.shape.kind is Kind.RECORD and not bound.members:
        return Reading.WHOLE
    if _same_values(written, bound.shape) and not bound.shape.stated:
        zoned = written.local and bound.needed and bound.declared and bound.declared.time_zone
        return Reading.IN_ZONE if zoned else Reading.AS_WRITTEN
    return Reading.SKIPPED if bound.shape.kind in DYNAMIC and not bound.needed else Reading.CONVERTED


def unit_of_counts(bound: BoundField) -> int | None:
    """Gives the nanoseconds in one tick, where a whole number in this field is a time just as it stands."""
    zoned = bound.shape.local and bound.declared and bound.declared.time_zone
    return bound.shape.unit if bound.shape.kind in TEMPORAL and not zoned else None


def _same_values(written: Shape, wanted: Shape) -> bool:
    if written.kind in CONTAINERS or written.kind in DYNAMIC:
        return written.kind is wanted.kind and written.kind not in DYNAMIC
    kinds = {written.kind, wanted.kind}
    return len(kinds) == 1 or kinds == TEXTUAL or (written.kind, wanted.kind) == (Kind.INTEGER, Kind.DECIMAL)
