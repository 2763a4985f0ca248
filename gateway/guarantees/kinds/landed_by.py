"""Defines the guarantee behind `check: landedBy`."""

from __future__ import annotations

import re
from datetime import time, timedelta
from typing import Any, Self

from gateway.contract.model import Stream
from gateway.contract.nodes import Node
from gateway.contract.strictness import of_ceiling
from gateway.guarantees.base import Alerting, Bounds, Guarantee
from gateway.guarantees.conditions import (
    AT_LEAST_ONE,
    Condition,
    Total,
)
from gateway.guarantees.counts import (
    LastLanding,
)
from gateway.guarantees.reading import CheckSyntax, UnenforceableError
from gateway.wording import quoted

_DEADLINE = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)? ?(?:UTC|GMT|Z)?", re.IGNORECASE)


class LandedBy(Guarantee):
    """Promises that each day has a record by this time, in UTC."""

    deadline: time

    syntax = CheckSyntax("landedBy", required=("time",))
    needs_arrival_times = True

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self:
        node = settings["time"]
        if clock := _DEADLINE.fullmatch(node.text() or ""):
            return cls(**basics, deadline=time(int(clock[1]), int(clock[2])))
        reason = f'{quoted(node.written)} is not a time of day in UTC, such as "05:30 UTC"'
        raise UnenforceableError(node, reason)

    @property
    def period(self) -> timedelta:
        return timedelta(days=1)

    @property
    def counted(self) -> LastLanding:
        return LastLanding()

    def conditions(self, stream: Stream) -> list[Condition]:
        subject = f"the number of the day's deliveries by {self.deadline:%H:%M} UTC"
        return [Condition("landed", subject, Total.TODAY, AT_LEAST_ONE)]

    def phrase(self) -> str:
        return f"each day has a record by {self.deadline:%H:%M} UTC"

    def alerting(self) -> Alerting:
        overdue = f"today's records were due by {self.deadline:%H:%M} UTC"
        return Alerting("ContractNotLanded", overdue=overdue, judged_from=self.deadline)

    def bounds(self) -> Bounds:
        return {"deadline": of_ceiling}
