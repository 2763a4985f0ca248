"""Decides whether a changed rule accepts more or less than it did."""

from __future__ import annotations

from gateway.breaking.contract.canonical_forms import canonical_form
from gateway.contract.checks import Check, CheckKind
from gateway.contract.strictness import Shift, of_ceiling, of_floor

_INCLUSIVE = {CheckKind.EXCLUSIVE_MINIMUM: CheckKind.MINIMUM, CheckKind.EXCLUSIVE_MAXIMUM: CheckKind.MAXIMUM}


def family(check: Check) -> CheckKind:
    """Checks of one family can be compared."""
    return _INCLUSIVE.get(check.kind, check.kind)


def of_check(old: Check, new: Check) -> Shift:
    kind = family(old)
    if canonical_form(old) == canonical_form(new):
        return Shift.NONE
    if kind is not family(new):
        return Shift.EITHER
    if kind is CheckKind.MINIMUM:
        return of_floor((old.value, old.kind is not kind), (new.value, new.kind is not kind))
    if kind is CheckKind.MAXIMUM:
        return of_ceiling((old.value, old.kind is kind), (new.value, new.kind is kind))
    return kind.traits.compare(old.value, new.value) if kind.traits.compare else Shift.EITHER
