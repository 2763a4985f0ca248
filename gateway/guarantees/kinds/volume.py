"""Defines the guarantee behind `check: volume`."""

from __future__ import annotations

import calendar
from decimal import Decimal
from typing import Any, Self

from gateway.contract.model import Stream
from gateway.contract.nodes import Node
from gateway.contract.strictness import of_accepted, of_ceiling, of_floor
from gateway.contract.terms import Threshold
from gateway.guarantees.base import EVERY_DAY, Alerting, Bounds, Windowed
from gateway.guarantees.conditions import (
    Condition,
    Total,
    number_of_records,
)
from gateway.guarantees.reading import WIDEST_BAND, CheckSyntax
from gateway.violations import Severity
from gateway.wording import percent

_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    **{spelling: (day,) for day, name in enumerate(_DAY_NAMES) for spelling in (name[:3], name)},
    **dict.fromkeys(("weekday", "weekdays"), (0, 1, 2, 3, 4)),
    **dict.fromkeys(("weekend", "weekends"), (5, 6)),
}


class Volume(Windowed):
    """Promises how many records come in each window, in numbers or against the last four weeks."""

    minimum: int | None = None
    maximum: int | None = None
    days: tuple[int, ...] = EVERY_DAY
    """Monday is 0."""
    band: Decimal | None = None
    """It lies around the mean of the last four windows on the same weekday."""

    syntax = CheckSyntax("volume", optional=("min", "max", "band", "days", "window"))
    needs_arrival_times = True

    @classmethod
    def read(cls, settings: Node, basics: dict[str, Any]) -> Self:
        minimum, maximum = settings["min"].count(), settings["max"].count()
        if not (settings["min"] or settings["max"] or settings["band"]):
            settings.refuse('the volume check needs "min", "max" or "band"')
        if minimum is not None and maximum is not None and minimum > maximum:
            message = f"the least volume, {minimum:,}, is above the most, {maximum:,}"
            settings["min"].remark("EMPTY_RANGE", message, Severity.ERROR)
        names = [node.choice(*_DAYS) for node in settings["days"].one_or_many()]
        days = tuple(sorted({day for name in names if name for day in _DAYS[name]}))
        band = settings["band"].share(WIDEST_BAND)
        return cls(**basics, minimum=minimum, maximum=maximum, band=band, days=days or EVERY_DAY)

    def conditions(self, stream: Stream) -> list[Condition]:
        found = []
        low, high = (None if bound is None else Decimal(bound) for bound in (self.minimum, self.maximum))
        if low is not None or high is not None:
            found.append(number_of_records(Threshold(low=low, high=high)))
        if self.band is not None:
            subject = "the volume, against the same time in the last four weeks,"
            band = Threshold(low=max(1 - self.band, Decimal(0)), high=1 + self.band)
            found.append(
                Condition("usual", subject, Total.SENT, band, Total.USUAL, (Total.SENT, Total.USUAL))
            )
        return found

    def phrase(self) -> str:
        bounds = [
            f"at least {self.minimum:,}" if self.minimum is not None else "",
            f"at most {self.maximum:,}" if self.maximum is not None else "",
            f"within {percent(self.band)} of the last four weeks' mean" if self.band is not None else "",
        ]
        days = f" on {', '.join(calendar.day_abbr[day] for day in self.days)}" if len(self.days) < 7 else ""
        return self.in_each_window(f"the number of records is {' and '.join(filter(None, bounds))}{days}")

    def alerting(self) -> Alerting:
        return Alerting("ContractVolume", judged_on=self.days)

    def bounds(self) -> Bounds:
        return {
            "minimum": of_floor,
            "maximum": of_ceiling,
            "band": of_ceiling,
            "days": lambda old, new: of_accepted(set(new), set(old)),
        }
