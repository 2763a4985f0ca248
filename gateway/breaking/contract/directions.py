"""Whether a changed rule accepts more or less than it did."""

from __future__ import annotations

from collections.abc import Hashable, Set
from decimal import Decimal
from enum import Flag, auto
from typing import Any

from gateway.breaking.contract.essence import essence, value_set
from gateway.contract.terms import Check, CheckKind, Threshold

_LOWER = (CheckKind.MIN_LENGTH, CheckKind.MIN_ITEMS, CheckKind.MIN_PROPERTIES, CheckKind.MINIMUM)
_UPPER = (CheckKind.MAX_LENGTH, CheckKind.MAX_ITEMS, CheckKind.MAX_PROPERTIES, CheckKind.MAXIMUM)
_INCLUSIVE = {CheckKind.EXCLUSIVE_MINIMUM: CheckKind.MINIMUM, CheckKind.EXCLUSIVE_MAXIMUM: CheckKind.MAXIMUM}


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
    """For a limit that nothing may exceed. None is no limit."""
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


def family(check: Check) -> CheckKind:
    """Checks of one family can be compared."""
    return _INCLUSIVE.get(check.kind, check.kind)


def of_check(old: Check, new: Check) -> Shift:
    kind = family(old)
    if essence(old) == essence(new):
        return Shift.NONE
    if kind is not family(new):
        return Shift.EITHER
    if kind in _LOWER:
        return of_floor((old.value, old.kind is not kind), (new.value, new.kind is not kind))
    if kind in _UPPER:
        return of_ceiling((old.value, old.kind is kind), (new.value, new.kind is kind))
    if kind in (CheckKind.ALLOWED, CheckKind.MISSING):
        shift = of_accepted(value_set(old.value).keys(), value_set(new.value).keys())
        return shift if kind is CheckKind.ALLOWED else shift.reversed
    if kind is CheckKind.DIGITS:
        (old_digits, old_scale), (new_digits, new_scale) = old.value, new.value
        return of_ceiling(old_scale, new_scale) | of_ceiling(old_digits - old_scale, new_digits - new_scale)
    if kind is CheckKind.MULTIPLE_OF and _divides(old.value, new.value):
        return Shift.TIGHTER
    if kind is CheckKind.MULTIPLE_OF and _divides(new.value, old.value):
        return Shift.LOOSER
    return Shift.EITHER


def _divides(step: Decimal, multiple: Decimal) -> bool:
    ratio = multiple / step
    return ratio == ratio.to_integral_value()
