"""Writes the links from alerts to the console.

Prometheus fills in the time and the rule when it sends an alert.
"""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import quote

from gateway.alerts.promql import Selection, string

# An hour is the usual window of an alert. The page says so if the trouble began earlier.
_SINCE = '{{ with query "vector(time() - 3600)" }}since={{ . | first | value | printf "%.0f" }}{{ end }}'
_ABOUT_LETTERS = ("ContractViolationRate", "ContractHalted")


def console_link(console_url: str, alert: str, labels: Mapping[str, str], series: Selection | None) -> str:
    """Gives a template of the stream's page. Without `series`, the alert's labels name the stream."""
    if series is None:
        return console_url + "/{{ with $labels.topic }}streams/{{ . | urlquery }}?" + _SINCE + "{{ end }}"
    link = f"{console_url}/streams/{quote(series.equal['topic'], safe='')}?{_SINCE}"
    if alert in _ABOUT_LETTERS:
        return link + _most_broken_rule(series, labels.get("event_type"))
    if guarantee := labels.get("guarantee"):
        qualified = "/".join(filter(None, (labels.get("event_type"), guarantee)))
        return f"{link}&guarantee={quote(qualified, safe='')}"
    return link


def _most_broken_rule(series: Selection, event_type: str | None) -> str:
    if event_type:
        series = series.starting("rule", f"{event_type}/")
    violations = series.metric("violations_total", severity="error")
    # A halted stream breaks no more rules, so the last five minutes can be empty.
    recent, earlier = (
        f"topk(1, sum by (rule) (increase({violations}[{each}])) > 0)" for each in ("5m", "1h")
    )
    query = string(f"{recent} or on () {earlier}")
    return "{{ with query " + query + ' }}&rule={{ . | first | label "rule" | urlquery }}{{ end }}'
