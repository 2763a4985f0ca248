"""Rules with `engine: gateway`: what ODCS has no words for."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import time
from decimal import Decimal
from typing import Any

from gateway.contract.guarantees import EventTimeLag, LandedBy, Quantile, Share, Volume
from gateway.contract.model import Golden, SqlRule
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import Draft, custom_properties, given, rule_basics
from gateway.contract.terms import Scalar
from gateway.errors import UsageError
from gateway.limits import DEFAULT_LIMITS
from gateway.textfiles import read_text
from gateway.violations import Severity
from gateway.wording import quoted

_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    **{spelling: (day,) for day, name in enumerate(_DAY_NAMES) for spelling in (name[:3], name)},
    **dict.fromkeys(("weekday", "weekdays"), (0, 1, 2, 3, 4)),
    **dict.fromkeys(("weekend", "weekends"), (5, 6)),
}
_DEADLINE = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)? ?(?:UTC|GMT|Z)?", re.IGNORECASE)
_WIDEST_BAND = 100

Basics = dict[str, Any]


def read_gateway_check(rule: Node, path: str, draft: Draft) -> None:
    """`path` is the property that the rule stands on, which is then its default `field`."""
    settings = rule["implementation"]
    check = settings["check"].choice(*_CHECKS) if settings.require("check") else None
    if check is None:
        return
    read, required, optional = _CHECKS[check]
    settings.allow_only(("check", *required, *optional))
    defaults = {"field": path or None, "window": custom_properties(rule, "window")["window"]}
    settings = settings.holding(defaults | settings.entries()).named(f"the {check} check")
    if settings.require(*required):
        field = settings["field"].text()
        basics = rule_basics(rule, f"{field}.{check}" if field else check)
        window = settings["window"].duration() if "window" in optional else None
        read(settings, basics | given(window=window), draft)


def _volume(settings: Node, basics: Basics, draft: Draft) -> None:
    minimum, maximum = settings["min"].count(), settings["max"].count()
    if not (settings["min"] or settings["max"] or settings["band"]):
        settings.refuse('the volume check needs "min", "max" or "band"')
    if minimum is not None and maximum is not None and minimum > maximum:
        message = f"the least volume, {minimum:,}, is above the most, {maximum:,}"
        settings["min"].remark("EMPTY_RANGE", message, Severity.ERROR)
    names = [node.choice(*_DAYS) for node in settings["days"].one_or_many()]
    days = tuple(sorted({day for name in names if name for day in _DAYS[name]}))
    band = settings["band"].share(_WIDEST_BAND)
    draft.guarantees.append(
        Volume(**basics, minimum=minimum, maximum=maximum, band=band, **given(days=days or None))
    )


def _quantile(settings: Node, basics: Basics, draft: Draft) -> None:
    q, band, baseline = settings["q"].share(), settings["band"].share(_WIDEST_BAND), settings["baseline"]
    if q in (0, 1):
        settings["q"].refuse("q must lie between 0 and 1, such as 0.5 for the median")
    if baseline.is_mapping and not settings["by"]:
        baseline.refuse('a baseline for each value needs "by", the field that has those values')
    # The stream's reader spreads a single baseline over the values of `by`, once it knows them.
    nodes: dict[Any, Node] = dict(baseline.entries()) if baseline.is_mapping else {None: baseline}
    baselines = {value: number for value, node in nodes.items() if (number := node.number()) is not None}
    if q is not None and band is not None:
        field, by = settings["field"].text() or "", settings["by"].text()
        draft.guarantees.append(Quantile(**basics, field=field, q=q, band=band, baselines=baselines, by=by))


def _share(settings: Node, basics: Basics, draft: Draft) -> None:
    ends = [end.share() for end in settings["between"]]
    shares: list[Decimal] = [end for end in ends if end is not None]
    if len(shares) < len(ends):
        return
    if len(shares) != 2 or shares[0] > shares[1]:
        settings["between"].refuse("between takes two shares, the lower first, such as [1%, 8%]")
        return
    field, value = settings["field"].text() or "", settings["value"].scalar()
    draft.guarantees.append(Share(**basics, field=field, value=value, low=shares[0], high=shares[1]))


def _event_time(settings: Node, basics: Basics, draft: Draft) -> None:
    lag = settings["minMedianLag"].duration(zero=True)
    if lag is not None:
        field = settings["field"].text() or ""
        draft.guarantees.append(EventTimeLag(**basics, field=field, min_median_lag=lag))


def _landed_by(settings: Node, basics: Basics, draft: Draft) -> None:
    node = settings["time"]
    if clock := _DEADLINE.fullmatch(node.text() or ""):
        draft.guarantees.append(LandedBy(**basics, deadline=time(int(clock[1]), int(clock[2]))))
    else:
        reason = f'{quoted(node.written)} is not a time of day in UTC, such as "05:30 UTC"'
        draft.cannot_enforce(node, basics["name"], reason)


def _golden(settings: Node, basics: Basics, draft: Draft) -> None:
    if file := settings["file"].path():
        draft.goldens.append(Golden(**basics, file=file, key=settings["key"].texts()))


def _no_rows(settings: Node, basics: Basics, draft: Draft) -> None:
    query, file = settings["query"].text(), settings["file"].path()
    if bool(query) == bool(file):
        settings.refuse('the noRows check needs either "query" or "file"')
    if file:
        try:
            query = read_text(file, DEFAULT_LIMITS.contract_bytes)
        except UsageError as error:
            draft.cannot_enforce(settings["file"], basics["name"], str(error))
    if query:
        parameters: dict[str, Scalar] = {
            name: _parameter(settings[name]) for name in ("tolerance", "band") if settings[name]
        }
        schedule = settings["run"].texts()
        draft.sql_rules.append(SqlRule(**basics, query=query, parameters=parameters, schedule=schedule))


def _parameter(node: Node) -> Scalar:
    """A percentage becomes a share, so that SQL can multiply by it."""
    node = node.holding(node.written.lstrip("±+/- ")) if node.written.startswith(("±", "+/-")) else node
    return node.share(_WIDEST_BAND) if node.written.endswith("%") else node.scalar()


# Each check's reader, the keys that it needs, and those that it may have.
_CHECKS: dict[str, tuple[Callable[[Node, Basics, Draft], None], tuple[str, ...], tuple[str, ...]]] = {
    "volume": (_volume, (), ("min", "max", "band", "days", "window")),
    "quantile": (_quantile, ("field", "q", "baseline", "band"), ("by", "window")),
    "share": (_share, ("field", "value", "between"), ("window",)),
    "eventTime": (_event_time, ("minMedianLag",), ("field", "window")),
    "landedBy": (_landed_by, ("time",), ()),
    "golden": (_golden, ("file", "key"), ()),
    "noRows": (_no_rows, (), ("query", "file", "tolerance", "band", "run")),
}
