"""Checks and guarantees in words."""

from __future__ import annotations

import calendar
from decimal import Decimal

from gateway.contract import guarantees
from gateway.contract.guarantees import Guarantee
from gateway.contract.terms import Check, CheckKind, Scalar
from gateway.durations import format_duration
from gateway.wording import quoted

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
        return f"is {how_many} of {', '.join(map(_value, check.value))}"
    if check.kind is CheckKind.TIME_ZONE:
        return "has a time zone" if check.value else "has no time zone"
    return _CHECKS[check.kind].format(check.value)


def guarantee_phrase(rule: Guarantee) -> str:
    if isinstance(rule, guarantees.Silence):
        return f"no silence is longer than {format_duration(rule.limit)}"
    if isinstance(rule, guarantees.LandedBy):
        return f"each day has a record by {rule.deadline:%H:%M} UTC"
    return f"in each {format_duration(rule.window)}, {_in_a_window(rule)}"


def percent(share: Decimal) -> str:
    return f"{(share * 100).normalize():f}%"


def _in_a_window(rule: Guarantee) -> str:
    match rule:
        case guarantees.Freshness():
            origin = rule.field or "their Kafka timestamp"
            return f"99% of records leave within {format_duration(rule.limit)} of {origin}"
        case guarantees.ErrorRate():
            return f"at most {percent(rule.limit)} of records fail" + (
                "" if rule.written else " (the default)"
            )
        case guarantees.FailureCount():
            measure = "percentage" if rule.percent else "count"
            return f"the {measure} of {rule.metric} in {', '.join(rule.fields)} is {rule.threshold}"
        case guarantees.RowCount():
            return f"the number of records is {rule.threshold}"
        case guarantees.Volume():
            return _volume(rule)
        case guarantees.Quantile():
            baselines = (
                f"{baseline:f}" + (f" for {rule.by} {_value(value)}" if rule.by else "")
                for value, baseline in rule.baselines.items()
            )
            band = f"within {percent(rule.band)} of {', '.join(baselines)}"
            return f"quantile {rule.q:f} of {rule.field} is {band}"
        case guarantees.Share():
            share = f"{percent(rule.low)} to {percent(rule.high)}"
            return f"{rule.field} is {_value(rule.value)} in {share} of records"
        case guarantees.EventTimeLag():
            lag = format_duration(rule.min_median_lag)
            return f"the median of Kafka timestamp minus {rule.field} is above {lag}"
    raise AssertionError(rule)


def _volume(rule: guarantees.Volume) -> str:
    bounds = [
        f"at least {rule.minimum:,}" if rule.minimum is not None else "",
        f"at most {rule.maximum:,}" if rule.maximum is not None else "",
        f"within {percent(rule.band)} of the last four weeks' mean" if rule.band is not None else "",
    ]
    days = f" on {', '.join(calendar.day_abbr[day] for day in rule.days)}" if len(rule.days) < 7 else ""
    return f"the number of records is {' and '.join(filter(None, bounds))}{days}"


def _value(value: Scalar) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return quoted(value) if isinstance(value, str) else str(value)
