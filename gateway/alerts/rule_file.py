"""Defines rules, and the two files that hold them: Prometheus's own and the Prometheus Operator's."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from gateway.alerts.console_links import console_link
from gateway.alerts.promql import Selection, recorded_name
from gateway.durations import format_duration

PAGE, TICKET = "page", "ticket"


@dataclass(frozen=True)
class RuleSettings:
    interval: timedelta = timedelta(minutes=1)
    """Between evaluations, and at least the time between scrapes. Alerts wait for multiples of it."""
    match: Mapping[str, str] = field(default_factory=dict)
    runbook_url: str = "docs/alerts.md"
    platform_team: str = "platform"
    console_url: str | None = None


@dataclass(frozen=True)
class Recording:
    name: str
    expression: str
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Alert:
    """An alerting rule. Prometheus runs an alert's texts as templates. Only `reading` is meant as one."""

    name: str
    expression: str
    severity: str
    summary: str
    reading: str = ""
    """A sentence that follows the summary in the description, with the alert's value."""
    wait: int = 0
    """In intervals."""
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Group:
    """A group of rules that are evaluated in order, and whose alerts go to one team."""

    name: str
    rules: Sequence[Recording | Alert]
    routing: Mapping[str, str]
    """Labels of its alerts."""
    identity: Mapping[str, str]
    """Labels of all its rules, without which promtool takes those of two groups for duplicates."""
    series: Selection | None = None
    """Those of its stream, where it is about just one."""


def rule_file(groups: Sequence[Group], settings: RuleSettings) -> str:
    return _yaml(_groups(groups, settings))


def prometheus_rule(groups: Sequence[Group], settings: RuleSettings, name: str) -> str:
    kind = {"apiVersion": "monitoring.coreos.com/v1", "kind": "PrometheusRule"}
    return _yaml({**kind, "metadata": _quoted({"name": name}), "spec": _groups(groups, settings)})


def _groups(groups: Sequence[Group], settings: RuleSettings) -> dict[str, object]:
    return {
        "groups": [
            {
                "name": DoubleQuotedScalarString(group.name),
                "interval": format_duration(settings.interval),
                "rules": [_rule(rule, group, settings) for rule in group.rules],
            }
            for group in groups
        ]
    }


def _rule(rule: Recording | Alert, group: Group, settings: RuleSettings) -> dict[str, object]:
    expression = LiteralScalarString(rule.expression)
    if isinstance(rule, Recording):
        labels = _quoted({**group.identity, **rule.labels})
        return {"record": recorded_name(rule.name), "expr": expression, "labels": labels}
    routing = {**group.identity, **group.routing, **rule.labels, "severity": rule.severity}
    annotations = {
        "summary": _literal_template(rule.summary),
        "description": f"{_literal_template(rule.summary)} {rule.reading}".strip(),
        "runbook_url": _literal_template(f"{settings.runbook_url}#{rule.name.lower()}"),
    }
    if settings.console_url:
        link = console_link(_literal_template(settings.console_url), rule.name, rule.labels, group.series)
        annotations["console_url"] = link
    return {
        "alert": rule.name,
        "expr": expression,
        **({"for": format_duration(rule.wait * settings.interval)} if rule.wait else {}),
        "labels": _quoted({name: _literal_template(value) for name, value in routing.items()}),
        "annotations": _quoted(annotations),
    }


def _literal_template(text: str) -> str:
    """Returns a template that gives exactly this text."""
    return text.replace("{{", '{{ "{{" }}')


def _quoted(texts: Mapping[str, str]) -> dict[str, str]:
    """Marks each text to be written in quotes.

    Kubernetes reads YAML 1.1, where a team called `no` would be a boolean.
    """
    return {name: DoubleQuotedScalarString(text) for name, text in texts.items()}


def _yaml(document: object) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width = 1_000_000
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(document, text)
    return text.getvalue()
