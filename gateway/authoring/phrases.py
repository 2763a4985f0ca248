"""Puts the checks of a field into words."""

from __future__ import annotations

from gateway.contract.terms import Check, CheckKind
from gateway.wording import literal

_CHECKS = {
    CheckKind.REQUIRED: "is present and not null",
    CheckKind.PATTERN: "matches {}",
    CheckKind.FORMAT: "has the format {}",
    CheckKind.MINIMUM: "is at least {}",
    CheckKind.MAXIMUM: "is at most {}",
    CheckKind.EXCLUSIVE_MINIMUM: "is more than {}",
    CheckKind.EXCLUSIVE_MAXIMUM: "is less than {}",
    CheckKind.MULTIPLE_OF: "is a multiple of {}",
    CheckKind.DIGITS: "has at most {0[0]} digits, {0[1]} of them after the point",
    CheckKind.NORMALIZED: "is a vector of length 1",
    CheckKind.MIN_LENGTH: "has a length of at least {}",
    CheckKind.MAX_LENGTH: "has a length of at most {}",
    CheckKind.MIN_ITEMS: "has {} or more items",
    CheckKind.MAX_ITEMS: "has {} or fewer items",
    CheckKind.MIN_PROPERTIES: "has {} or more members",
    CheckKind.MAX_PROPERTIES: "has {} or fewer members",
    CheckKind.UNIQUE_ITEMS: "has no item twice",
}


def check_phrase(check: Check) -> str:
    """To follow the field's name."""
    if check.kind in (CheckKind.ALLOWED, CheckKind.MISSING):
        how_many = "one" if check.kind is CheckKind.ALLOWED else "none"
        return f"is {how_many} of {', '.join(map(literal, check.value))}"
    if check.kind is CheckKind.TIME_ZONE:
        return "has a time zone" if check.value else "has no time zone"
    return _CHECKS[check.kind].format(check.value)
