"""Tells whether a changed bound accepts more or less than it did."""

from __future__ import annotations

from collections.abc import Hashable, Set
from enum import Flag, auto
from typing import Any

from gateway.contract.terms import Threshold


class Shift(Flag):
    NONE = 0
    TIGHTER = auto()
    LOOSER = auto()
    EITHER = TIGHTER | LOOSER
    """Both at once, or there is no telling."""

    @property
    def reversed(self) -> Shift:
        return ~self if self in (Shift.TIGHTER, Shift.LOOSER) else self


def of_ceiling(old: Any, new: Any) -> Shift:
    """Compares two limits that nothing may exceed. None is no limit."""
    if old == new:
        return Shift.NONE
    if old is None or new is None:
        return Shift.TIGHTER if old is None else Shift.LOOSER
    try:
        return Shift.TIGHTER if new < old else Shift.LOOSER
    except TypeError:  # The field was retyped.
        return Shift.EITHER


def of_floor(old: Any, new: Any) -> Shift:
    shift = of_ceiling(old, new)
    return shift if old is None or new is None else shift.reversed


def of_accepted(old: Set[Hashable], new: Set[Hashable]) -> Shift:
    return (Shift.TIGHTER if old - new else Shift.NONE) | (Shift.LOOSER if new - old else Shift.NONE)


def of_threshold(old: Threshold | None, new: Threshold | None) -> Shift:
    if old is None or new is None or old.negated != new.negated:
        return Shift.NONE if old == new else Shift.EITHER

    def low(each: Threshold) -> object:
        return None if each.low is None else (each.low, not each.includes_low)

    def high(each: Threshold) -> object:
        return None if each.high is None else (each.high, each.includes_high)

    shift = of_floor(low(old), low(new)) | of_ceiling(high(old), high(new))
    return shift.reversed if old.negated else shift
