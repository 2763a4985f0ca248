"""The rules of one stream. Their alerts go to the contract's owner."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from gateway.alerts.promql import EVENT_TYPE, Selection, number
from gateway.alerts.rule_file import PAGE, TICKET, Alert, Group, Recording, RuleSettings
from gateway.alerts.windows import WindowRules
from gateway.contract.model import Contract, Stream
from gateway.durations import format_duration
from gateway.guarantees.conditions import LEAST_RECORDS, Condition
from gateway.guarantees.promises import Promise, promises
from gateway.keys.definitions import needs_key_state
from gateway.wording import percent

_HOUR = timedelta(hours=1)
# Times the allowed rate, over a long window that shows it matters and a short one that shows it lasts.
_BURN_RATES = ((Decimal("14.4"), _HOUR, timedelta(minutes=5)), (Decimal(6), 6 * _HOUR, timedelta(minutes=30)))
_HIGHEST_THRESHOLD = Decimal("0.5")
_NOTICE = timedelta(days=30)


def contract_group(
    contract: Contract, stream: Stream, settings: RuleSettings, beside: Sequence[Contract] = ()
) -> Group:
    """Builds the rules for one stream's guarantees.

    `beside` holds the contracts whose rules go in the same file.
    """
    series = Selection(settings.match).of_stream(contract, stream, beside)
    rules: list[Recording | Alert] = []
    for each in stream.event_types:
        own = WindowRules(series.of_type(each.event_type), promises(each), settings.interval, series)
        named = {EVENT_TYPE: each.event_type or ""}
        rules += (replace(r, labels={**r.labels, **named}) for r in _guarantee_rules(own, contract, each))
    whole = series.of_type(None) if stream.event_types else series
    rules += _guarantee_rules(WindowRules(whole, promises(stream), settings.interval), contract, stream)
    rules += _stream_alerts(series, stream)
    rules += _lifetime_alerts(series, contract, stream)
    routing = {"owner": contract.owner or "unowned"} | (
        {"contact": contract.contact} if contract.contact else {}
    )
    name = ("contract", contract.id, stream.topic, series.equal.get("mode"))
    return Group("/".join(filter(None, name)), rules, routing, series.equal, series)


def _guarantee_rules(windows: WindowRules, contract: Contract, stream: Stream) -> Iterator[Recording | Alert]:
    yield from windows.recordings()
    for promise in windows.promises:
        if (limit := promise.guarantee.alerting().burn_rate_of) is not None:
            yield from _violation_rate(windows, stream, promise, limit)
        else:
            yield from (_broken(windows, stream, promise, condition) for condition in promise.conditions)
    yield from _error_budget(windows, contract, stream)


def _broken(windows: WindowRules, stream: Stream, promise: Promise, condition: Condition) -> Alert:
    guarantee, labels = promise.guarantee, {"guarantee": promise.name, "measure": condition.measure}
    value, broken = (
        windows.series.recorded(name, **labels) for name in ("guarantee_value", "guarantee_broken")
    )
    window = format_duration(promise.window)
    summary = f"{stream.title}: over {window}, {condition.subject} must be {condition.requirement}."
    reading = "It is {{ $value | " + ("humanizePercentage" if condition.out_of else "humanize") + " }}"
    reading += " for {{ $labels.segment }}." if promise.segmented_by else "."
    alerting, wait = guarantee.alerting(), 5
    if alerting.overdue:  # It has done its waiting by the time that it is broken.
        summary, reading, wait = f"{stream.title}: {alerting.overdue}.", "", 0
    name, severity = alerting.name, PAGE if guarantee.blocks else TICKET
    return Alert(name, f"{value}\nand {broken} == 1", severity, summary, reading, wait, labels)


def _violation_rate(
    windows: WindowRules, stream: Stream, promise: Promise, limit: Decimal
) -> Iterator[Recording | Alert]:
    series, name, burning = windows.series, promise.guarantee.alerting().name, []
    records, failing = series.metric("records_total"), series.metric("failing_records_total")
    for factor, long, short in _BURN_RATES:
        threshold = number(max(limit, min(limit * factor, _HIGHEST_THRESHOLD)))
        terms = []
        for window in (long, short):
            span, labels = windows.measurable(window), {"window": format_duration(window)}
            ratio = f"{series.count(failing, span)}\n/ ({series.count(records, span)} > 0)"
            yield Recording("violation_ratio", ratio, labels)
            terms.append(f"{series.by('max', series.recorded('violation_ratio', **labels))} > {threshold}")
        terms.append(f"{series.count(records, windows.measurable(long))} >= {LEAST_RECORDS}")
        if long > _HOUR:  # Or a gateway's first minutes would pass for six hours.
            terms.append(series.by("group", f"{records} offset {format_duration(long)}"))
        burning.append("(" + "\nand ".join(terms) + ")")
    expression = "\nor ".join(burning)
    if stream.event_types:  # The alert of a type says the same, and which type it is.
        of_a_type = f'ALERTS{{alertname="{name}", {EVENT_TYPE}!=""}}'
        expression = f"({expression})\nunless on ({series.labels()}) {of_a_type}"
    yield Alert(
        name,
        expression,
        PAGE if promise.guarantee.blocks else TICKET,
        f"{stream.title}: far more records break the contract than the {percent(limit)} it allows.",
        "The share is {{ $value | humanizePercentage }}.",
        wait=2,
        labels={"guarantee": promise.name},
    )


def _error_budget(windows: WindowRules, contract: Contract, stream: Stream) -> Iterator[Recording | Alert]:
    """Yields the rules that track the error budget.

    An hour is missed if a guarantee is broken as it ends, or one with a shorter window was during it.
    """
    series, policy = windows.series, contract.change_policy
    counted = [promise for promise in windows.promises if promise.guarantee.blocks]
    if not counted:
        return
    broken = series.among("guarantee", [each.name for each in counted]).recorded("guarantee_broken")
    if brief := [each.name for each in counted if each.window < _HOUR]:
        broken = (
            f"max_over_time({series.among('guarantee', brief).recorded('guarantee_broken')}[1h])\nor {broken}"
        )
    yield Recording("hour_missed", series.by("max", broken))

    period = format_duration(max(policy.budget_window, _HOUR))
    missed = series.recorded("hour_missed")
    yield Recording("missed_hours", f"sum_over_time({missed}[{period}:1h])\nor 0 * {missed}")
    # Hours that were not judged count as met, so that a young history cannot exhaust the budget.
    total, objective = max(policy.budget_window // _HOUR, 1), percent(policy.budget_objective)
    yield Recording("hours_met_ratio", f"clamp_min(1 - {series.recorded('missed_hours')} / {total}, 0)")
    yield Alert(
        "ContractErrorBudgetSpent",
        f"{series.recorded('missed_hours')} > {number((1 - policy.budget_objective) * total)}",
        TICKET,
        f"{stream.title}: under {objective} of the hours in {period} met every guarantee.",
        "{{ $value | humanize }} were missed.",
    )


def _stream_alerts(series: Selection, stream: Stream) -> Iterator[Alert]:
    if stream.halt_above is not None:
        halted = series.by("max", series.metric("paused", cause="halted"))
        summary = f"{stream.topic}: halted, as over {percent(stream.halt_above)} of its records had errors."
        yield Alert("ContractHalted", f"{halted} == 1", PAGE, summary)
    if needs_key_state(stream):
        summary = f"{stream.topic}: one key arrives in several partitions, so duplicates can pass."
        yield Alert(
            "ContractKeySpread", f"{series.by('max', series.metric('key_spread'))} == 1", TICKET, summary
        )


def _lifetime_alerts(series: Selection, contract: Contract, stream: Stream) -> Iterator[Alert]:
    if contract.retention is not None and contract.servers:
        actual = series.by("min", series.metric("topic_retention_seconds"))
        yield Alert(
            "ContractRetentionShort",
            f"{actual} < {number(contract.retention.total_seconds())}",
            TICKET,
            f"{stream.topic}: the promised retention is {format_duration(contract.retention)}.",
            "The topic keeps them for {{ $value | humanizeDuration }}.",
        )
    if end := contract.end_of_support:
        notice = max(contract.change_policy.deprecation_window or _NOTICE, _NOTICE)
        yield Alert(
            "ContractEndOfSupport",
            f"vector({int(end.timestamp())} - time()) < {int(notice.total_seconds())}",
            TICKET,
            f"{stream.topic}: support for this version of the contract ends on {end:%Y-%m-%d}.",
        )
