"""Walks two versions of a contract, from the top."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from gateway.breaking.contract.changes import shown
from gateway.breaking.contract.matching import paired, paired_streams
from gateway.breaking.contract.pairs import (
    AddedStream,
    ConsumerPair,
    ContractPair,
    ContractPart,
    ModelPair,
    PolicyPair,
    PromisePair,
    RemovedStream,
)
from gateway.breaking.contract.revisions import ContractRevision
from gateway.breaking.contract.walk.promises import unenforced_pairs
from gateway.breaking.contract.walk.streams import stream_pairs
from gateway.contract import strictness
from gateway.contract.model import ChangePolicy, Contract, Stream
from gateway.errors import Place
from gateway.wording import percent


def contract_pairs(
    old: ContractRevision, new: ContractRevision, now: datetime
) -> Iterator[tuple[ContractPart, Stream | None]]:
    """Yields every pair, with the baseline's stream that it belongs to."""
    before, after = old.contract, new.contract
    yield from _streams(before, after)
    for pair in (
        *_consumers(before, after),
        *_policy(before, after),
        ContractPair(before, after, now),
        *unenforced_pairs(old, new),
        ModelPair(after.id, before, after, Place(after.path)),
    ):
        yield pair, None


def _streams(old: Contract, new: Contract) -> Iterator[tuple[ContractPart, Stream | None]]:
    for before, after in paired_streams(old, new):
        if before and after:
            yield from ((pair, before) for pair in stream_pairs(before, after, old.consumers))
        elif before:
            yield RemovedStream(before, new.place_of("streams"), _shares_topic(before, new)), before
        elif after:
            yield AddedStream(after, _shares_topic(after, old)), None


def _shares_topic(stream: Stream, other: Contract) -> bool:
    return bool(stream.event_type) and any(each.topic == stream.topic for each in other.streams)


def _consumers(old: Contract, new: Contract) -> Iterator[ContractPart]:
    for before, after in paired(
        old.consumers,
        new.consumers,
        lambda consumer: (consumer.team, frozenset(consumer.reads or ())),
        lambda consumer: consumer.team,
    ):
        yield ConsumerPair(before, after, old, new)
        if before and after:
            yield ModelPair(f"the consumer {after.team}", before, after, after.place)


def _policy(old: Contract, new: Contract) -> Iterator[ContractPart]:
    place, before, after = new.place_of("change_policy"), old.change_policy, new.change_policy
    yield PolicyPair(old, new)
    shift = strictness.of_floor(before.budget_objective, after.budget_objective)
    shift |= strictness.of_ceiling(before.budget_window, after.budget_window)
    yield PromisePair("the error budget", place, shift, _budget(before), _budget(after))
    yield ModelPair("the change policy", before, after, place)
    shift = strictness.of_floor(old.retention, new.retention)
    yield PromisePair.of("the retention", new.place_of("retention"), shift, old.retention, new.retention)


def _budget(policy: ChangePolicy) -> str:
    return f"{percent(policy.budget_objective)} over {shown(policy.budget_window)}"
