"""Series as the text that names them and a number, which makes a page of them cheap to merge and print.

The Prometheus client builds and sorts each sample's labels at every scrape. For 300 busy streams that held
the interpreter for seconds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import add
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.utils import floatToGoString

PREFIX = "contract_gateway_"
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})
# Counters and histograms add up over workers, and of any other gauge the largest stands.
_GAUGES: dict[str, Callable[[float, float], float]] = {
    f"{PREFIX}assigned_partitions": add,
    f"{PREFIX}state_keys": add,
    f"{PREFIX}state_window_seconds": min,
}


class Family(NamedTuple):
    name: str
    type: str
    help: str
    series: dict[str, float]

    @classmethod
    def of(cls, metric: Metric) -> Family:
        name = f"{metric.name}_total" if metric.type == "counter" else metric.name
        series = {series_name(each.name, each.labels): each.value for each in metric.samples}
        return cls(name, metric.type, metric.documentation, series)


def series_name(name: str, labels: Mapping[str, str]) -> str:
    pairs = (f'{label}="{value.translate(_ESCAPES)}"' for label, value in sorted(labels.items()))
    return f"{name}{{{','.join(pairs)}}}"


def merged(families: Iterable[Family]) -> list[Family]:
    """Gives the families of several streams or workers, as if one process held them all."""
    by_name: dict[str, Family] = {}
    for family in families:
        if family.name not in by_name:
            by_name[family.name] = family._replace(series={})
        series = by_name[family.name].series
        combine = _GAUGES.get(family.name, max) if family.type == "gauge" else add
        both = {name: combine(series[name], family.series[name]) for name in family.series if name in series}
        series |= family.series
        series |= both
    return list(by_name.values())


def page(families: Iterable[Family]) -> bytes:
    """Writes families in Prometheus's text format, version 0.0.4."""
    lines = []
    for family in families:
        lines += [f"# HELP {family.name} {family.help}\n", f"# TYPE {family.name} {family.type}\n"]
        lines += map("{} {}\n".format, family.series, map(floatToGoString, family.series.values()))
    return "".join(lines).encode(errors="replace")
