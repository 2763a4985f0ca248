"""A Grafana dashboard for any contract: its panels, and the JSON that Grafana imports."""

from __future__ import annotations

import json
from dataclasses import dataclass

from gateway.alerts.promql import Selection

_SERIES = Selection(others=('contract=~"$contract"', 'topic=~"$topic"', 'mode=~"$mode"'))
_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_COLUMNS, _WIDTH, _HEIGHT = 3, 8, 8


@dataclass(frozen=True)
class _Panel:
    title: str
    unit: str
    description: str
    queries: dict[str, str]
    """By legend."""


def dashboard() -> str:
    source = {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}
    document = {
        "uid": "contract-gateway",
        "title": "Kafka contract gateway",
        "tags": ["kafka", "data-contracts"],
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,
        "templating": {"list": [source, *map(_variable, ("contract", "topic", "mode"))]},
        "panels": [
            _panel(index, panel) for index, panel in enumerate((*_records(), *_windows(), *_health()))
        ],
    }
    return json.dumps(document, indent=2) + "\n"


def _rate(metric: str, *by: str) -> str:
    return _SERIES.by("sum", f"rate({_SERIES.metric(metric)}[$__rate_interval])", *by)


def _gauge(operator: str, metric: str, *by: str) -> str:
    return _SERIES.by(operator, _SERIES.metric(metric), *by)


def _records() -> list[_Panel]:
    violations = _rate("violations_total", "rule", "severity")
    lag = _rate("event_lag_seconds_bucket", "le")
    return [
        _Panel(
            "Records",
            "cps",
            "Committed records, by what was done with them.",
            {"{{topic}} {{outcome}}": _rate("records_total", "outcome")},
        ),
        _Panel(
            "Violation rate",
            "percentunit",
            "The share of records with an error, whatever the mode did with them.",
            {"{{topic}}": f"{_rate('failing_records_total')} / {_rate('records_total')}"},
        ),
        _Panel(
            "Violations by rule",
            "cps",
            "The ten rules that are broken most. One record can break several.",
            {"{{topic}} {{rule}} ({{severity}})": f"topk(10, {violations} > 0)"},
        ),
        _Panel(
            "Event lag",
            "s",
            "From event time to commit, estimated from buckets.",
            {f"{{{{topic}}}} p{rank}": f"histogram_quantile({rank / 100}, {lag})" for rank in (50, 99)},
        ),
    ]


def _windows() -> list[_Panel]:
    needs = " Needs the rules from `gateway alerts`."
    broken = _SERIES.by("max", _SERIES.recorded("guarantee_broken"), "guarantee", "segment")
    return [
        _Panel(
            "Guarantees broken",
            "bool_yes_no",
            "A guarantee has no line while its window cannot be judged." + needs,
            {"{{topic}} {{guarantee}} {{segment}}": broken},
        ),
        _Panel(
            "Hours that met every guarantee",
            "percentunit",
            "Over the error budget's window." + needs,
            {"{{topic}}": _SERIES.recorded("hours_met_ratio")},
        ),
    ]


def _health() -> list[_Panel]:
    return [
        _Panel(
            "Consumer lag",
            "short",
            "Records waiting in the raw topic.",
            {"{{topic}}": _gauge("sum", "consumer_lag_records")},
        ),
        _Panel(
            "Paused",
            "bool_yes_no",
            "The gateway's log says more about the cause.",
            {"{{topic}} {{cause}}": _gauge("max", "paused", "cause")},
        ),
        _Panel(
            "Aborted batches",
            "cps",
            "They are read again, so nothing is lost.",
            {"{{topic}}": _rate("aborted_batches_total")},
        ),
        _Panel(
            "Remembered keys",
            "short",
            "For uniqueness and order.",
            {"{{topic}}": _gauge("sum", "state_keys")},
        ),
        _Panel(
            "Key window held",
            "s",
            "Falls below `uniqueWithin` once the memory cap is reached.",
            {"{{topic}}": _gauge("min", "state_window_seconds")},
        ),
        _Panel(
            "Replicas by contract version",
            "short",
            "Two versions for long mean that a rollout or a reload is stuck.",
            {"{{topic}} {{version}}": _gauge("count", "contract_info", "version")},
        ),
    ]


def _variable(label: str) -> dict[str, object]:
    return {
        "name": label,
        "label": label.capitalize(),
        "type": "query",
        "datasource": _SOURCE,
        "query": f"label_values({Selection().metric('contract_info')}, {label})",
        "refresh": 2,
        "multi": True,
        "includeAll": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }


def _panel(index: int, panel: _Panel) -> dict[str, object]:
    row, column = divmod(index, _COLUMNS)
    return {
        "id": index + 1,
        "type": "timeseries",
        "title": panel.title,
        "description": panel.description,
        "datasource": _SOURCE,
        "gridPos": {"x": column * _WIDTH, "y": row * _HEIGHT, "w": _WIDTH, "h": _HEIGHT},
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
        "targets": [
            {"refId": chr(ord("A") + number), "expr": query, "legendFormat": legend}
            for number, (legend, query) in enumerate(panel.queries.items())
        ],
    }
