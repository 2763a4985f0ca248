"""An audit's results in Prometheus's text format, for node_exporter's collector or a Pushgateway."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

from gateway.audit.results import Report, Status
from gateway.errors import UsageError


def write_metrics(path: Path, report: Report, contract: str, topic: str, now: datetime) -> None:
    """Writes the results as Prometheus text.

    The file is written beside its place and then renamed, so a reader never sees a part of it.
    """
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(
            f"contract_gateway_audit_{name}", meaning, ("contract", "topic", *labels), registry=registry
        )

    for name, meaning, number in (
        ("records", "Records that the audit read.", report.records),
        ("history_complete", "0 if the topic did not reach back to --since.", not report.missing_history),
        ("last_run_timestamp_seconds", "When the audit ended.", now.timestamp()),
    ):
        gauge(name, meaning).labels(contract, topic).set(number)
    per_rule = ("rule", "type", "severity")
    passed = gauge("rule_passed", "1 if the rule holds, 0 if it fails or could not run.", *per_rule)
    error = gauge("rule_error", "1 if the rule could not run.", *per_rule)
    value = gauge("rule_value", "The value held against a threshold, else the offending rows.", *per_rule)
    for result in report.results:
        labels = contract, topic, result.rule.name, result.type, result.rule.severity
        passed.labels(*labels).set(result.status is Status.PASSED)
        error.labels(*labels).set(result.status is Status.ERROR)
        if result.value is not None:
            value.labels(*labels).set(float(result.value))
    try:
        write_to_textfile(str(path), registry)
    except OSError as failure:
        raise UsageError(f"cannot write {path}: {failure.strerror}") from None
