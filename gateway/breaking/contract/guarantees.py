"""Changes to what is promised about many records."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from gateway.breaking.contract.changes import Change, described, paired, shown
from gateway.breaking.contract.essence import essence
from gateway.breaking.contract.rules import ContractRule
from gateway.contract import strictness
from gateway.contract.strictness import Shift
from gateway.errors import Place
from gateway.guarantees.base import Guarantee
from gateway.guarantees.counts import BandedValues, EqualValues, FailingValues
from gateway.violations import Severity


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
    if old.moves_baseline(new):
        message = f"the baseline of {new.name} was moved, which accepts the drift that it watches for"
        yield Change(ContractRule.BASELINE_MOVED, message, new.place, before, after, _paths(old))
    for change in promise_changes(what, _shift(old, new), before, after, new.place):
        yield replace(change, paths=_paths(old))
    if not (old.is_default or new.is_default):
        yield from described(what, old, new, lambda _: new.place, "name", "description")


def _shift(old: Guarantee, new: Guarantee) -> Shift:
    """Compares two versions of a guarantee. Whatever differs and is not known to be stronger is weaker."""
    bounds = old.bounds()
    rebounded = old.model_copy(update={name: getattr(new, name) for name in bounds})
    shift = Shift.NONE if essence(rebounded) == essence(new) else Shift.EITHER
    for name, compare in bounds.items():
        shift |= compare(getattr(old, name), getattr(new, name))
    return shift | strictness.of_ceiling(
        list(Severity).index(old.severity), list(Severity).index(new.severity)
    )


def _subject(rule: Guarantee) -> Hashable:
    return type(rule), *(getattr(rule, name) for name in rule.subject)


def _paths(rule: Guarantee) -> tuple[str, ...]:
    """Gives the field whose values it counts. Timeliness, volume and keys concern the whole stream."""
    count = rule.counted
    return (count.field,) if isinstance(count, EqualValues | FailingValues | BandedValues) else ()


def _phrase(rule: Guarantee) -> str:
    return rule.phrase() + ("" if rule.blocks else f" ({rule.severity})")
