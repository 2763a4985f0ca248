"""Defines what each kind of guarantee must say about itself. Shares and bands run from 0 to 1."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Self

from gateway.contract import strictness
from gateway.contract.terms import Rule
from gateway.durations import format_duration
from gateway.guarantees.conditions import Condition
from gateway.guarantees.counts import FieldCount
from gateway.guarantees.reading import CheckSyntax, StreamContext

if TYPE_CHECKING:
    from gateway.contract.model import Stream
    from gateway.contract.nodes import Node

EVERY_DAY = (0, 1, 2, 3, 4, 5, 6)
Bounds = dict[str, Callable[[Any, Any], strictness.Shift]]


@dataclass(frozen=True)
class Alerting:
    """Describes a guarantee's alert. `gateway.alerts` writes it as Prometheus rules."""

    name: str
    overdue: str | None = None
    """The summary of an alert about something that has not come. It fires at once, and shows no value."""
    longest_outage: timedelta | None = None
    """A window in which the gateway fell behind for longer than this is not judged."""
    judged_from: time | None = None
    """Each day is judged from this time on, in UTC."""
    judged_on: tuple[int, ...] = EVERY_DAY
    """These are the days that are judged. Monday is 0."""
    burn_rate_of: Decimal | None = None
    """Where it is set, the alert fires once this allowed share of failing records is far exceeded."""


class Guarantee(Rule):
    """A guarantee is a promise about many records, judged from counts that add up across replicas."""

    syntax: ClassVar[CheckSyntax | None] = None
    """This is how a rule with `engine: gateway` names the kind. It is None where ODCS has words for it."""
    subject: ClassVar[tuple[str, ...]] = ()
    """These attributes say what is measured, and so tell `breaking` which two guarantees to compare."""
    needs_arrival_times: ClassVar[bool] = False
    """Such a guarantee is about when records arrive, so a file cannot be judged by it."""

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self | None:
        """Makes the guarantee from the keys that `syntax` allows, or gives None once it has refused one.

        `basics` holds the attributes of every rule, and the window if one is written.
        """
        raise NotImplementedError

    def completed(self, context: StreamContext) -> Self:
        """Fills in what the guarantee takes from its stream, whose fields are read after it."""
        return self

    @property
    @abstractmethod
    def period(self) -> timedelta:
        """Gives the length of time over which it is judged."""

    @property
    def counted(self) -> FieldCount | None:
        """Gives what the validator must count for it, beyond the totals that every stream has."""
        return None

    @abstractmethod
    def conditions(self, stream: Stream) -> list[Condition]:
        """Gives the bounds that the counts must keep."""

    @abstractmethod
    def phrase(self) -> str:
        """Words the promise, for `explain` and `breaking`."""

    @abstractmethod
    def alerting(self) -> Alerting:
        """Describes its alert."""

    def bounds(self) -> Bounds:
        """Gives the attributes that can be tightened, each with a comparison. Any other change weakens it."""
        return {}

    def moves_baseline(self, new: Self) -> bool:
        """Tells whether the new version accepts the very drift that this one watches for."""
        return False

    @property
    def is_default(self) -> bool:
        """Tells whether the gateway supplied it because the contract wrote none."""
        return False


class Windowed(Guarantee):
    """A guarantee that is judged over a sliding window, whose length the contract may set."""

    window: timedelta = timedelta(hours=1)

    @property
    def period(self) -> timedelta:
        return self.window

    def in_each_window(self, promise: str) -> str:
        return f"in each {format_duration(self.window)}, {promise}"
