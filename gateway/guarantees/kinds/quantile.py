"""Defines the guarantee behind `check: quantile`."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, Self

from gateway.contract.checks import CheckKind
from gateway.contract.model import Stream
from gateway.contract.nodes import Node
from gateway.contract.strictness import of_accepted, of_ceiling
from gateway.contract.terms import Scalar
from gateway.guarantees.base import Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Tallied,
    share_of,
)
from gateway.guarantees.counts import (
    ABOVE,
    BELOW,
    BandedValues,
)
from gateway.guarantees.reading import WIDEST_BAND, CheckSyntax, StreamContext
from gateway.wording import literal, percent, quoted


class Quantile(Windowed):
    """Promises that a quantile of a number stays within a band around its baseline."""

    field: str
    q: Decimal
    band: Decimal
    baselines: dict[Scalar, Decimal]
    """There is one for each listed value of `by`, or one under None where there is no `by`."""
    by: str | None = None

    syntax = CheckSyntax("quantile", required=("field", "q", "baseline", "band"), optional=("by", "window"))
    subject = ("field", "q", "by")

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self | None:
        q, band, baseline = settings["q"].share(), settings["band"].share(WIDEST_BAND), settings["baseline"]
        if q in (0, 1):
            settings["q"].refuse("q must lie between 0 and 1, such as 0.5 for the median")
        if baseline.is_mapping and not settings["by"]:
            baseline.refuse('a baseline for each value needs "by", the field that has those values')
        nodes: dict[Any, Node] = dict(baseline.entries()) if baseline.is_mapping else {None: baseline}
        baselines = {value: number for value, node in nodes.items() if (number := node.number()) is not None}
        if q is None or band is None:
            return None
        field, by = settings["field"].text() or "", settings["by"].text()
        return cls(**basics, field=field, q=q, band=band, baselines=baselines, by=by)

    def completed(self, context: StreamContext) -> Self:
        """Types the values of `by`, or spreads a single baseline over those that the field lists."""
        if not self.by:
            return self
        if None in self.baselines:
            baselines = dict.fromkeys(_listed_values(context.stream, self.by), self.baselines[None])
        else:
            baselines = {context.typed(value, self.by): each for value, each in self.baselines.items()}
        if not baselines:
            message = f"{quoted(self.by)} lists no values to group by; list them, or a baseline for each"
            context.refuse(self.place, message)
        return self.model_copy(update={"baselines": baselines})

    @property
    def counted(self) -> BandedValues:
        bands = {
            segment: (baseline - abs(baseline) * self.band, baseline + abs(baseline) * self.band)
            for segment, baseline in self.baselines.items()
        }
        return BandedValues(self.field, bands, self.by)

    def conditions(self, stream: Stream) -> list[Condition]:
        """Bounds the share of values beyond each edge, since too many there put the quantile outside."""
        edges = set(self.counted.bands.values())
        if len(edges) == 1:
            low, high = (f"{edge.normalize():f}" for edge in edges.pop())
        else:
            low, high = (f"their baseline {side} {percent(self.band)}" for side in ("less", "plus"))
        return [
            share_of(BELOW, f"{self.field} values below {low}", Tallied(BELOW), Tallied(), high=self.q),
            share_of(ABOVE, f"{self.field} values above {high}", Tallied(ABOVE), Tallied(), high=1 - self.q),
        ]

    def phrase(self) -> str:
        baselines = (
            f"{baseline:f}" + (f" for {self.by} {literal(value)}" if self.by else "")
            for value, baseline in self.baselines.items()
        )
        band = f"within {percent(self.band)} of {', '.join(baselines)}"
        return self.in_each_window(f"quantile {self.q:f} of {self.field} is {band}")

    def alerting(self) -> Alerting:
        return Alerting("ContractQuantileDrift")

    def bounds(self) -> Bounds:
        return {
            "band": of_ceiling,
            "baselines": lambda old, new: of_accepted(new.keys(), old.keys()),
            "window": of_ceiling,
        }

    def moves_baseline(self, new: Self) -> bool:
        return any(new.baselines.get(group, each) != each for group, each in self.baselines.items())


def _listed_values(stream: Stream, path: str) -> list[Scalar]:
    field = stream.field(path)
    if field and field.type == "boolean":
        return [False, True]
    checks = [check for check in field.checks if check.kind is CheckKind.ALLOWED] if field else []
    return [value for check in checks for value in check.value if value is not None]
