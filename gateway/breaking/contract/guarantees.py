"""Changes to what is promised about many records."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from gateway.authoring.phrases import guarantee_phrase
from gateway.breaking.contract import directions
from gateway.breaking.contract.changes import Change, described, paired, shown
from gateway.breaking.contract.directions import Shift
from gateway.breaking.contract.essence import essence
from gateway.breaking.contract.rules import ContractRule
from gateway.contract.guarantees import ErrorRate, FailureCount, Guarantee, Quantile, RowCount, Share, Volume
from gateway.errors import Place
from gateway.violations import Severity

_BOUNDS: dict[str, Callable[[Any, Any], Shift]] = {
    **dict.fromkeys(("limit", "deadline", "maximum", "band", "high", "window"), directions.of_ceiling),
    **dict.fromkeys(("minimum", "low", "min_median_lag"), directions.of_floor),
    "threshold": directions.of_threshold,
    "days": lambda old, new: directions.of_accepted(set(new), set(old)),
    "baselines": lambda old, new: directions.of_accepted(new.keys(), old.keys()),
    "severity": lambda old, new: directions.of_ceiling(list(Severity).index(old), list(Severity).index(new)),
}
_SUBJECT = ("field", "fields", "metric", "q", "by", "value")


def guarantee_changes(
    olds: Iterable[Guarantee], news: Iterable[Guarantee], holder: Place
) -> Iterator[Change]:
    for old, new in paired(
        olds,
        news,
        lambda rule: (essence(rule), rule.name),
        essence,
        lambda rule: (_subject(rule), rule.name),
        _subject,
    ):
        if old and new:
            yield from _kept(old, new)
        elif old:
            message = f"the guarantee {old.name} was removed"
            yield Change(
                ContractRule.GUARANTEE_WEAKENED, message, holder, _phrase(old), "removed", _paths(old)
            )
        elif new:
            message = f"the guarantee {new.name} was added"
            yield Change(ContractRule.GUARANTEE_STRENGTHENED, message, new.place, None, _phrase(new))


def promise_changes(what: str, shift: Shift, old: object, new: object, place: Place) -> Iterator[Change]:
    if Shift.LOOSER in shift:
        yield Change(ContractRule.GUARANTEE_WEAKENED, f"{what} was weakened", place, shown(old), shown(new))
    elif shift:
        message = f"{what} was strengthened"
        yield Change(ContractRule.GUARANTEE_STRENGTHENED, message, place, shown(old), shown(new))


def _kept(old: Guarantee, new: Guarantee) -> Iterator[Change]:
    what, before, after = f"the guarantee {new.name}", _phrase(old), _phrase(new)
    if _baseline_moved(old, new):
        message = f"the baseline of {new.name} was moved, which accepts the drift that it watches for"
        yield Change(ContractRule.BASELINE_MOVED, message, new.place, before, after, _paths(old))
    for change in promise_changes(what, _shift(old, new), before, after, new.place):
        yield replace(change, paths=_paths(old))
    unwritten = any(isinstance(rule, ErrorRate) and not rule.written for rule in (old, new))
    if not unwritten:
        yield from described(what, old, new, lambda _: new.place, "name", "description")


def _baseline_moved(old: Guarantee, new: Guarantee) -> bool:
    return (
        isinstance(old, Quantile)
        and isinstance(new, Quantile)
        and any(new.baselines.get(group, baseline) != baseline for group, baseline in old.baselines.items())
    )


def _shift(old: Guarantee, new: Guarantee) -> Shift:
    """Whatever differs and is not known to be stronger counts as weaker."""
    bounds = {name: getattr(new, name) for name in _BOUNDS if hasattr(new, name)}
    shift = Shift.NONE if essence(old.model_copy(update=bounds)) == essence(new) else Shift.EITHER
    for name, bound in bounds.items():
        shift |= _BOUNDS[name](getattr(old, name), bound)
    # Counts over windows of two lengths do not compare, as shares do.
    counts = isinstance(old, RowCount | Volume) or (isinstance(old, FailureCount) and not old.percent)
    return Shift.EITHER if counts and bounds["window"] != getattr(old, "window", None) else shift


def _subject(rule: Guarantee) -> Hashable:
    return type(rule), *(getattr(rule, name, None) for name in _SUBJECT)


def _paths(rule: Guarantee) -> tuple[str, ...]:
    """Timeliness and volume concern the whole stream, whichever field measures them."""
    if isinstance(rule, FailureCount):
        return rule.fields if rule.check else ()
    return (rule.field,) if isinstance(rule, Quantile | Share) else ()


def _phrase(rule: Guarantee) -> str:
    return guarantee_phrase(rule) + ("" if rule.blocks else f" ({rule.severity})")
