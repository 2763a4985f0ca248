"""Every difference between two versions of a contract."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.breaking.comparison import Compatibility
from gateway.breaking.contract.audience import covers, reads_of
from gateway.breaking.contract.changes import Change, altered, described, paired, shown
from gateway.breaking.contract.editions import Edition
from gateway.breaking.contract.guarantees import promise_changes
from gateway.breaking.contract.remainder import other_edits, unclassified
from gateway.breaking.contract.rules import ContractRule
from gateway.breaking.contract.streams import paired_streams, stream_changes
from gateway.breaking.contract.unenforced import unenforced_changes
from gateway.contract import strictness
from gateway.contract.model import Consumer, Contract
from gateway.contract.strictness import Shift
from gateway.errors import Place
from gateway.wording import percent


def differences(old: Edition, new: Edition, now: datetime) -> list[Change]:
    before, after = old.contract, new.contract
    labels = ("name", "status", "description", "tags", "owner", "contact")
    changes = [
        *_streams(before, after),
        *_consumers(before, after),
        *_policy(before, after),
        *_support(before, after, now),
        *unenforced_changes(old, new),
        *described(after.id, before, after, after.place_of, *labels),
        *unclassified(before, after, after.id, Place(after.path)),
    ]
    if set(before.servers) != set(after.servers):
        was, now_at = (
            tuple(f"{s.name} at {s.bootstrap_servers}" for s in c.servers) for c in (before, after)
        )
        changes.append(
            altered(ContractRule.DESCRIPTION_CHANGED, "servers", was, now_at, after.place_of("servers"))
        )
    # Any other change would show among these as well, and asks for at least as much.
    return changes or list(other_edits(before, after))


def deprecation_window(contract: Contract) -> timedelta:
    return contract.change_policy.deprecation_window or timedelta()


def compatibility_of(contract: Contract) -> Compatibility:
    return Compatibility(contract.change_policy.compatibility or Compatibility.FULL_TRANSITIVE)


def strictest(first: Compatibility, second: Compatibility) -> Compatibility:
    """The mode that checks whatever either does."""
    modes = [mode for mode in (first, second) if mode is not Compatibility.NONE]
    ways = {way for mode in modes for way in mode.directions}
    stem = "full" if len(ways) == 2 else next(iter(ways), "none")
    return Compatibility(stem + ("-transitive" if any(mode.is_transitive for mode in modes) else ""))


def _streams(old: Contract, new: Contract) -> Iterator[Change]:
    for before, after in paired_streams(old, new):
        if before and after:
            yield from (replace(change, stream=before) for change in stream_changes(before, after))
        elif before and before.event_type and any(each.topic == before.topic for each in new.streams):
            message = f"the event type {before.event_type} was removed from {before.topic}"
            rule, place = ContractRule.EVENT_TYPE_REMOVED, new.place_of("streams")
            yield Change(rule, message, place, before.event_type, "removed", stream=before)
        elif after and after.event_type and any(each.topic == after.topic for each in old.streams):
            message = f"the event type {after.event_type} was added to {after.topic}"
            yield Change(ContractRule.EVENT_TYPE_ADDED, message, after.place)
        elif before:
            message = f"the stream {before.name} was removed"
            place = new.place_of("streams")
            yield Change(ContractRule.STREAM_REMOVED, message, place, before.topic, "removed", stream=before)
        elif after:
            yield Change(ContractRule.ADDED, f"the stream {after.name} was added", after.place)


def _consumers(old: Contract, new: Contract) -> Iterator[Change]:
    for before, after in paired(
        old.consumers,
        new.consumers,
        lambda consumer: (consumer.team, frozenset(consumer.reads or ())),
        lambda consumer: consumer.team,
    ):
        if before and after:
            subject = f"the consumer {after.team}"
            yield from _reads(old, before, new, after)
            yield from described(subject, before, after, _at(after.place), "contact", "codeowner", "groups")
            yield from unclassified(before, after, subject, after.place)
        elif before:
            message = f"the consumer {before.team} was removed"
            yield Change(ContractRule.CONSUMER_REMOVED, message, new.place_of("consumers"), team=before.team)
        elif after:
            yield Change(ContractRule.CONSUMER_ADDED, f"the consumer {after.team} was added", after.place)


def _at(place: Place) -> Callable[[str], Place]:
    return lambda _: place


def _reads(old: Contract, before: Consumer, new: Contract, after: Consumer) -> Iterator[Change]:
    """Narrowed reads would let a later change to those fields pass without that team."""
    shift = Shift.NONE
    for old_stream, new_stream in paired_streams(old, new):
        if old_stream and new_stream:
            was, now = reads_of(before, old_stream), reads_of(after, new_stream)
            shift |= Shift.NONE if covers(now, was) else Shift.LOOSER
            shift |= Shift.NONE if covers(was, now) else Shift.TIGHTER
    old_list, new_list = (
        "everything" if each.reads is None else shown(each.reads) for each in (before, after)
    )
    if Shift.LOOSER in shift:
        message = f"the consumer {after.team} is said to read less"
        yield Change(
            ContractRule.CONSUMER_REMOVED, message, after.place, old_list, new_list, team=before.team
        )
    elif shift:
        yield Change(
            ContractRule.CONSUMER_ADDED,
            f"the consumer {after.team} reads more",
            after.place,
            old_list,
            new_list,
        )


def _policy(old: Contract, new: Contract) -> Iterator[Change]:
    place, before, after = new.place_of("change_policy"), old.change_policy, new.change_policy

    def changed(what: str, was: object, now: object, *, weaker: bool) -> Iterator[Change]:
        if was != now:
            rule = ContractRule.POLICY_WEAKENED if weaker else ContractRule.GUARANTEE_STRENGTHENED
            message = f"{what} was {'weakened' if weaker else 'strengthened'}"
            yield Change(rule, message, place, shown(was), shown(now))

    windows, modes = (
        (deprecation_window(old), deprecation_window(new)),
        (compatibility_of(old), compatibility_of(new)),
    )
    yield from changed("the deprecation window", *windows, weaker=windows[1] < windows[0])
    yield from changed("the schema's compatibility", *modes, weaker=strictest(*modes) is not modes[1])
    shift = strictness.of_floor(before.budget_objective, after.budget_objective)
    shift |= strictness.of_ceiling(before.budget_window, after.budget_window)
    budgets = [
        f"{percent(each.budget_objective)} over {shown(each.budget_window)}" for each in (before, after)
    ]
    yield from promise_changes("the error budget", shift, budgets[0], budgets[1], place)
    yield from unclassified(before, after, "the change policy", place)


def _support(old: Contract, new: Contract, now: datetime) -> Iterator[Change]:
    shift = strictness.of_floor(old.retention, new.retention)
    yield from promise_changes(
        "the retention", shift, old.retention, new.retention, new.place_of("retention")
    )
    before, after, place = old.end_of_support, new.end_of_support, new.place_of("end_of_support")
    # Where no end was named, consumers could count on the deprecation window.
    if after and (after < before if before else after.date() < (now + deprecation_window(old)).date()):
        message = "the end of support was " + (
            "brought forward" if before else "set inside the deprecation window"
        )
        yield Change(ContractRule.SUPPORT_SHORTENED, message, place, shown(before), shown(after))
    elif before != after:
        yield altered(ContractRule.GUARANTEE_STRENGTHENED, "the end of support", before, after, place)
