"""Whether a contract's version and notices allow its changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gateway.breaking.comparison import Level, Outcome
from gateway.breaking.contract.audience import contacts, touched
from gateway.breaking.contract.changes import Change
from gateway.breaking.contract.differences import differences
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.pairing import Succession, major_of
from gateway.breaking.contract.review import Review, promises_time
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.contract.versions import next_version, rise
from gateway.breaking.settings import Settings
from gateway.contract.model import Consumer
from gateway.findings import Finding
from gateway.violations import Severity

_REASONS_GIVEN = 3


def judge(step: Succession, review: Review, settings: Settings) -> Outcome:
    changes = differences(step.old, step.new, review.now)
    allowed = rise(step.old.contract, step.new.contract) or Level.NONE
    findings = [_finding(change, step, allowed) for change in changes]
    # A change that the team has waived asks for no version and no notice.
    counting = [change for change, each in zip(changes, findings, strict=True) if not settings.allows(each)]
    binding = [change for change in counting if step.old.binds(change.stream)]
    objections = list(_objections(step, binding, review)) if step.old.binds() else []
    if not objections and (len(binding) < len(counting) or not step.old.binds()):
        objections = list(while_tuning(_objections(step, counting, review)))
    return Outcome(
        [replace(finding, contract=step.new.label) for finding in (*objections, *findings)],
        {step.new.name: _largest(changes)},
        affected=[consumer.team for consumer in _to_tell(changes, step.old)],
    )


def while_tuning(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A contract that is not enforced yet can change freely."""
    for finding in findings:
        yield replace(finding, severity=Severity.WARNING) if finding.severity is Severity.ERROR else finding


def _largest(changes: Iterable[Change]) -> Level:
    return max((change.level for change in changes), default=Level.NONE)


def _affected(changes: Iterable[Change], old: Edition) -> list[Consumer]:
    hurt = {
        consumer
        for change in changes
        if change.level is Level.MAJOR
        for consumer in touched(old.contract, change.stream, change.paths)
        if change.team in (None, consumer.team)
    }
    return [consumer for consumer in old.contract.consumers if consumer in hurt]


def _to_tell(changes: Sequence[Change], old: Edition) -> list[Consumer]:
    """Gives those affected. A backfill breaks nobody, but every consumer will get its old events."""
    if any(change.rule is ContractRule.BACKFILL_ANNOUNCED for change in changes):
        return list(old.contract.consumers)
    return _affected(changes, old)


def _finding(change: Change, step: Succession, allowed: Level) -> Finding:
    refused = Severity.ERROR if step.old.binds(change.stream) else Severity.WARNING
    return Finding(
        change.rule.id,
        change.message,
        change.place,
        refused if change.level > allowed else Severity.INFO,
        old=change.old,
        new=change.new,
        breaks=change.breaks if change.level is Level.MAJOR else (),
        affected=contacts(_to_tell([change], step.old)),
        element=", ".join(change.paths) or None,
        level=str(change.level),
    )


def _objections(step: Succession, changes: Sequence[Change], review: Review) -> Iterator[Finding]:
    old, new = step.old.contract, step.new.contract
    allowed, needed, affected = rise(old, new), _largest(changes), _affected(changes, step.old)
    place = new.place_of("version" if new.version else "id")
    if allowed is None:
        message = f"the version fell from {old.version or old.id} to {new.version or new.id}"
        yield Finding(ContractRule.VERSION_RISES.id, message, place, fix="a version only ever rises")
    elif needed > allowed:
        state = f"the version is {'still' if old.version == new.version else 'only'} {new.version}"
        message = (
            f"this is a {needed} change, and {state if new.version else 'the major version is the same'}"
        )
        fix = _how_to_raise(step, needed, affected)
        yield Finding(ContractRule.VERSION_RISES.id, message, place, fix=fix, affected=contacts(affected))
    elif needed is Level.MAJOR:
        yield from review.of_major_version(step, affected, _reason(changes))


def _how_to_raise(step: Succession, needed: Level, affected: Sequence[Consumer]) -> str:
    new, version = step.new.contract, next_version(step.old.contract, needed)
    if not new.version:
        version = f"{new.family}_v{major_of(step.old) + 1}"
    elif not affected and not (needed is Level.MAJOR and promises_time(step.old.contract)):
        return f"set version: {version}"
    return f"add a new field instead, or publish {version} on a new topic, beside this one"


def _reason(changes: Sequence[Change]) -> str:
    messages = [change.message.partition(", which")[0] for change in changes if change.level is Level.MAJOR]
    more = f"; and {len(messages) - _REASONS_GIVEN} more" if len(messages) > _REASONS_GIVEN else ""
    return "; ".join(messages[:_REASONS_GIVEN]) + more
