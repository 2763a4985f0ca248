"""Whether a changed rule accepts more or less than it did."""

from __future__ import annotations

from decimal import Decimal

from gateway.breaking.contract.essence import essence, value_set
from gateway.contract.strictness import Shift, of_accepted, of_ceiling, of_floor
from gateway.contract.terms import Check, CheckKind

_LOWER = (CheckKind.MIN_LENGTH, CheckKind.MIN_ITEMS, CheckKind.MIN_PROPERTIES, CheckKind.MINIMUM)
_UPPER = (CheckKind.MAX_LENGTH, CheckKind.MAX_ITEMS, CheckKind.MAX_PROPERTIES, CheckKind.MAXIMUM)
_INCLUSIVE = {CheckKind.EXCLUSIVE_MINIMUM: CheckKind.MINIMUM, CheckKind.EXCLUSIVE_MAXIMUM: CheckKind.MAXIMUM}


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
