"""Builds pieces of PromQL. Text from a contract enters a query only through `string`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal

from gateway.contract.model import Contract, Mode, Stream
from gateway.contract.terms import Threshold
from gateway.durations import format_duration

STREAM_LABELS = ("contract", "topic", "mode")
EVENT_TYPE = "event_type"


@dataclass(frozen=True)
class Selection:
    """The series that some rules are about, and the labels that tell one stream from another in them."""

    equal: Mapping[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()
    """Matchers other than equality, written out."""

    def where(self, **labels: str) -> Selection:
        return replace(self, equal={**self.equal, **labels})

    def without(self, label: str, value: str) -> Selection:
        return replace(self, others=(*self.others, f"{label}!={string(value)}"))

    def of_stream(self, contract: Contract, stream: Stream, beside: Iterable[Contract]) -> Selection:
        """Selects a stream's series in any mode, which `run --mode` may set, unless a version on trial runs
        beside it.
        """
        series = self.where(contract=contract.id, topic=stream.topic)
        others = (each for other in beside if other.id == contract.id for each in other.streams)
        if all(each is stream or each.topic != stream.topic for each in others):
            return series
        return (
            series.where(mode="observe") if stream.mode is Mode.OBSERVE else series.without("mode", "observe")
        )

    def of_type(self, event_type: str | None) -> Selection:
        """Narrows it to one type of event or, for None, to what is counted for their whole topic."""
        if event_type:
            return self.where(**{EVENT_TYPE: event_type})
        return replace(self, others=(*self.others, f'{EVENT_TYPE}=""'))

    def among(self, label: str, values: Iterable[str]) -> Selection:
        return replace(self, others=(*self.others, f"{label}=~{string('|'.join(map(_literal, values)))}"))

    def starting(self, label: str, prefix: str) -> Selection:
        return replace(self, others=(*self.others, f"{label}=~{string(_literal(prefix) + '.*')}"))

    def metric(self, name: str, **labels: str) -> str:
        """Returns a series that the gateway exports."""
        if EVENT_TYPE in self.equal and name.endswith("records_total"):
            name = f"event_{name}"
        return self._selector(f"contract_gateway_{name}", labels)

    def recorded(self, name: str, **labels: str) -> str:
        """Returns a series that a recording rule makes."""
        return self._selector(recorded_name(name), labels)

    def by(self, operator: str, expression: str, *more: str) -> str:
        """Aggregates over partitions and replicas."""
        return f"{operator} by ({self.labels(*more)}) ({expression})"

    def labels(self, *more: str) -> str:
        return ", ".join(dict.fromkeys((*STREAM_LABELS, *self.equal, *more)))

    def count(self, selector: str, window: timedelta, *more: str) -> str:
        """Counts over a window, rounded, since `increase` extrapolates and a count right on its threshold
        must not break it.
        """
        return f"round({self.by('sum', f'increase({selector}[{format_duration(window)}])', *more)})"

    def _selector(self, name: str, labels: Mapping[str, str]) -> str:
        matchers = [f"{label}={string(value)}" for label, value in {**self.equal, **labels}.items()]
        inside = ", ".join((*matchers, *self.others))
        return f"{name}{{{inside}}}" if inside else name


def _literal(text: str) -> str:
    """Gives a regular expression that matches just this text."""
    return "".join(f"\\{c}" if c in r"\.+*?()|[]{}^$" else c for c in text)


def recorded_name(name: str) -> str:
    return f"contract_gateway:{name}"


def string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    # Prometheus takes a literal U+FFFD for broken UTF-8.
    return (
        '"' + "".join(c if c.isprintable() and c != "\ufffd" else f"\\U{ord(c):08x}" for c in escaped) + '"'
    )


def number(value: Decimal | float) -> str:
    return f"{Decimal(str(value)).normalize():f}"


def breach(value: str, threshold: Threshold) -> str:
    """Returns a query that gives 1 where `value` does not meet the threshold, and 0 where it does."""
    outside = []
    if threshold.low is not None:
        outside.append(f"({value} {'<' if threshold.includes_low else '<='} bool {number(threshold.low)})")
    if threshold.high is not None:
        outside.append(f"({value} {'>' if threshold.includes_high else '>='} bool {number(threshold.high)})")
    sides = "\n+ ".join(outside) or f"(0 * {value})"
    if len(outside) == 1 and not threshold.negated:
        return sides
    return f"(({sides}) {'==' if threshold.negated else '>'} bool 0)"


def behind(series: Selection, allowance: timedelta, interval: timedelta) -> str:
    """Returns the lag of each stream that has more waiting than it gets through in `allowance`."""
    # A transaction's marker can leave a partition one short of its end for good.
    lag = series.by("sum", f"{series.metric('consumer_lag_records')} > 1")
    speed = series.by("sum", f"rate({series.metric('records_total')}[{format_duration(4 * interval)}])")
    # With `unless`, a gateway that has just started and shows no speed yet counts as behind.
    return f"({lag}\nunless {lag}\n<= {number(allowance.total_seconds())} * {speed})"
