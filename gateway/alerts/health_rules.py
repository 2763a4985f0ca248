"""The gateway's own health. These alerts go to the team that runs it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta

from gateway.alerts.promql import Selection, behind
from gateway.alerts.rule_file import PAGE, TICKET, Alert, Group, RuleSettings
from gateway.contract.model import Contract
from gateway.durations import format_duration
from gateway.guarantees.conditions import LEAST_RECORDS

_TOPIC = "The stream is {{ $labels.topic }}."


def health_group(contracts: Sequence[Contract], settings: RuleSettings) -> Group:
    """Builds the health rules for these contracts' streams, or with none for every stream that Prometheus
    sees.
    """
    everything = Selection(settings.match)
    streams = [
        everything.of_stream(contract, stream, contracts)
        for contract in contracts
        for stream in contract.streams
    ]
    series = everything.among("topic", [each.equal["topic"] for each in streams]) if streams else everything
    rules = [_absent(series, streams), _not_started(everything), *_running(series, settings.interval)]
    return Group("gateway/health", rules, {"owner": settings.platform_team}, settings.match)


def _absent(series: Selection, streams: list[Selection]) -> Alert:
    # An observer that is still there must not hide that nothing forwards any more.
    info = series.without("mode", "observe").metric("contract_info")
    by = ", ".join(("contract", "topic", *series.equal))
    gone = (
        f"(group by ({by}) (max_over_time({info}[1d]))\nunless group by ({by}) ({info})\n"
        f"unless group by ({by}) (max_over_time({series.metric('removed')}[1d])))"
    )
    never = [f"or absent({stream.metric('contract_info')})" for stream in streams]
    never = never or [f"or on () absent({series.metric('contract_info')})"]
    reading = "{{ with $labels.topic }}The stream is {{ . }}.{{ else }}It sees none at all.{{ end }}"
    summary = "Prometheus sees no gateway where it expects one."
    return Alert("GatewayAbsent", "\n".join((gone, *never)), PAGE, summary, reading, wait=5)


def _not_started(series: Selection) -> Alert:
    by = ", ".join(("file", *series.equal))
    failed = f"max by ({by}) ({series.metric('start_failed')}) == 1"
    summary = "The gateway cannot start a contract, so nothing of its streams is forwarded."
    return Alert("GatewayStartFailed", failed, PAGE, summary, "The file is {{ $labels.file }}.", wait=5)


def _running(series: Selection, interval: timedelta) -> Iterator[Alert]:
    yield Alert(
        "GatewayPaused",
        f"{series.by('max', series.without('cause', 'halted').metric('paused'), 'cause')} == 1",
        PAGE,
        "The gateway has paused a stream.",
        _TOPIC + " The cause is {{ $labels.cause }}.",
        wait=5,
    )
    yield Alert(
        "GatewayHalted",
        f"{series.by('max', series.metric('paused', cause='halted'))} == 1",
        PAGE,
        "The gateway has halted a stream, because too many of its records had errors.",
        _TOPIC,
    )
    lag = series.metric("consumer_lag_records")
    before = series.by("sum", f"{lag} offset {format_duration(5 * interval)}")
    yield Alert(
        "GatewayLagGrowing",
        f"{behind(series, timedelta(minutes=1), interval)}\n>= {LEAST_RECORDS}\n"
        f"and {series.by('sum', lag)} >= {before}\nunless {series.by('max', series.metric('paused'))} == 1",
        PAGE,
        "The gateway is behind, and is not catching up.",
        _TOPIC + " {{ $value | humanize }} records are waiting.",
        wait=10,
    )
    window = format_duration(5 * interval)
    offset = series.metric("committed_offset")
    earlier = f"{offset} offset {window}"
    # A pause that comes and goes never raises GatewayPaused, so only a steady one excuses this.
    steadily_paused = series.by("max", f"min_over_time({series.metric('paused')}[{window}])")
    yield Alert(
        "GatewayStalled",
        f"{series.by('max', lag, 'partition')} > 0\n"
        f"and {series.by('max', offset, 'partition')}\n== {series.by('max', earlier, 'partition')}\n"
        f"unless on ({series.labels()}) {steadily_paused} == 1",
        PAGE,
        "Records are waiting in a partition, and the gateway does not move on in it.",
        _TOPIC + " {{ $value | humanize }} records are waiting in partition {{ $labels.partition }}.",
        wait=5,
    )
    replaced = f"max_over_time({series.metric('topic_replaced_timestamp_seconds')}[1h])"
    yield Alert(
        "GatewayTopicReplaced",
        f"time() - {series.by('max', replaced, 'role')} < 3600",
        TICKET,
        "A topic was deleted and made anew, and the gateway went on without what it had held.",
        _TOPIC + " It was its {{ $labels.role }} topic.",
    )
    yield Alert(
        "GatewayReloadFailed",
        f"{series.by('max', series.metric('reload_failed'))} == 1",
        TICKET,
        "The gateway refused a changed contract, and still enforces the old one.",
        _TOPIC,
        wait=5,
    )
    yield Alert(
        "GatewayStateCapReached",
        f"{series.by('min', series.metric('state_window_seconds'))}\n"
        f"and {series.count(series.metric('state_evicted_keys_total'), 60 * interval)} > 0",
        TICKET,
        "The gateway is forgetting keys early, to stay under its memory cap.",
        _TOPIC + " It remembers the last {{ $value | humanizeDuration }}.",
    )
