"""The decorator that makes a function a rule on contracts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gateway.breaking.contract.changes import altered
from gateway.breaking.rules import Breach, Category, Level, P, Rule, rule
from gateway.contract.model import Stream
from gateway.findings import Party
from gateway.violations import Severity

MAJOR, MINOR, PATCH = Level.MAJOR, Level.MINOR, Level.PATCH
PRODUCERS, CONSUMERS = (Party.PRODUCERS,), (Party.CONSUMERS,)
BOTH = PRODUCERS + CONSUMERS


def contract_rule(
    pair: type[P],
    purpose: str,
    level: Level | None = None,
    *,
    breaks: tuple[Party, ...] | None = None,
    severity: Severity = Severity.ERROR,
) -> Callable[[Callable[[P], Iterable[Breach]]], Rule]:
    """Makes a function a rule, whose id is `CONTRACT_` and the function's name in capitals.

    With a level it is a kind of change, which fails unless `version` rises as far. Without one it is a
    condition, which no version excuses. A major change breaks consumers unless `breaks` says otherwise.
    """
    if breaks is None:
        breaks = CONSUMERS if level is MAJOR else ()
    return rule(
        pair,
        [Category.CONTRACT],
        purpose,
        breaks=breaks,
        fix=None,
        severity=severity,
        prefix="CONTRACT_",
        level=level,
    )


def setting_change(setting: str, old: object, new: object, stream: Stream) -> Iterator[Breach]:
    """Yields a breach if a stream's setting differs. The last word of `setting` is its key in the file."""
    if old != new:
        yield altered(f"{setting} of {stream.name}", old, new, stream.place_of(setting.split()[-1]))
