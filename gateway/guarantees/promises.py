"""Lists a stream's guarantees under the names that their series and verdicts have."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from gateway.contract.model import Stream
from gateway.guarantees.base import Guarantee
from gateway.guarantees.conditions import Condition
from gateway.guarantees.counts import (
    BandedValues,
)


@dataclass(frozen=True)
class Promise:
    """A promise is a guarantee of one stream, with its unique name and its conditions there."""

    name: str
    guarantee: Guarantee
    window: timedelta
    conditions: tuple[Condition, ...]

    @property
    def segmented_by(self) -> str | None:
        """Gives the field for each of whose values it is judged apart, if there is one."""
        count = self.guarantee.counted
        return count.by if isinstance(count, BandedValues) else None


def promises(stream: Stream) -> list[Promise]:
    return [
        Promise(name, guarantee, guarantee.period, tuple(guarantee.conditions(stream)))
        for name, guarantee in named_guarantees(stream).items()
    ]


def named_guarantees(stream: Stream) -> dict[str, Guarantee]:
    """Returns a stream's guarantees by name, numbered where a name comes twice."""
    named, uses = {}, Counter[str]()
    for guarantee in stream.guarantees:
        name = guarantee.name
        while name in named:
            uses[guarantee.name] += 1
            name = f"{guarantee.name}#{uses[guarantee.name] + 1}"
        named[name] = guarantee
    return named
