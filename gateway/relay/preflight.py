"""Runs all the checks that come before a record is read."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from gateway.authoring.lint import require_enforceable
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import GatewayError, OutageError, UsageError
from gateway.kafka.admin import Admin, ClusterFacts
from gateway.kafka.services import likely_refusals
from gateway.registry.factory import open_registry
from gateway.registry.protocol import Registry
from gateway.relay.capacity import require_room, shards_for
from gateway.relay.logs import Log
from gateway.relay.options import Delivery, Options
from gateway.relay.positions import settle_positions
from gateway.relay.revisions import Revision, digest_of
from gateway.relay.subjects import Subjects
from gateway.relay.topics import Layout, check_topics
from gateway.textfiles import noting_reads

STARTING_AT_ONCE = 8
_RETRY_SECONDS = 1
_TOPICS_NAMED = 3


@dataclass(frozen=True)
class StreamPlan:
    contract: Contract
    stream: Stream
    layout: Layout
    ends: dict[int, int] | None
    """Under `--exit-at-end`: where each partition that has anything to read is finished."""


@dataclass(frozen=True)
class ContractPlan:
    contract: Contract
    revision: Revision
    streams: tuple[StreamPlan, ...]


@dataclass(frozen=True)
class Plan:
    options: Options
    cluster: ClusterFacts
    paths: Sequence[Path]
    """The files and folders that the user named."""
    files: Sequence[Path]
    checked: dict[Path, ContractPlan]
    """None under `--keep-going`, where each contract is checked by itself while the others run."""
    streams: int
    shard: int = 0

    @property
    def shards(self) -> int:
        return shards_for(self.streams)


def prepare(
    paths: Sequence[Path],
    files: Sequence[Path],
    contracts: Sequence[Contract],
    options: Options,
    told_to_stop: Callable[[], bool],
) -> Plan | None:
    """Checks all streams and gives their plan, or None if told to stop meanwhile.

    One error names what is wrong with every stream.
    """
    options.kafka.refuse_unsafe()
    for refusal in likely_refusals(
        options.kafka.properties, transactions=options.delivery is Delivery.EXACTLY_ONCE
    ):
        Log().warning("service_limit", refusal)
    streams = [stream for contract in contracts for stream in contract.streams]
    strict = [] if options.keep_going else contracts
    revisions = {contract.path: {contract.path: digest_of(contract.path)} for contract in strict}
    for contract in strict:
        check_contract(contract, revisions[contract.path], options)
    if strict and not streams:
        raise UsageError("the contracts have no stream; add an object under `schema`")

    deadline, said = time.monotonic() + options.start_patience, ""
    while not told_to_stop():
        try:
            with open_registry(options.registry) as registry:
                subjects = [subjects_of(of, each, registry, options) for of in strict for each in of.streams]
                admin = Admin(options.kafka)
                require_room(math.ceil(len(streams) / shards_for(len(streams))), admin.cluster.brokers)
                usable = _deliverable(options, admin, streams)
                planned = plan_streams(strict, subjects, admin, usable)
        except OutageError as outage:
            if time.monotonic() >= deadline:
                raise
            if said != (said := str(outage)):
                Log().error("waiting", f"waiting to start: {outage}")
            time.sleep(_RETRY_SECONDS)
        else:
            checked = {of.path: ContractPlan(of, revisions[of.path], planned[of.path]) for of in strict}
            return Plan(usable, admin.cluster, paths, files, checked, len(streams))
    return None


def subjects_of(contract: Contract, stream: Stream, registry: Registry | None, options: Options) -> Subjects:
    return Subjects(stream, registry, options.limits, Log.of(contract, stream))


def plan_streams(
    contracts: Sequence[Contract], subjects: Sequence[Subjects], admin: Admin, options: Options
) -> dict[Path, tuple[StreamPlan, ...]]:
    """Checks each stream with its `subjects` and its topics, and gives a new group its offsets."""
    pairs = [(contract, stream) for contract in contracts for stream in contract.streams]

    def plan(pair: tuple[Contract, Stream], its_subjects: Subjects) -> StreamPlan | GatewayError:
        try:
            its_subjects.check(mirror=options.mirror_subjects)
            layout = check_topics(admin, *pair, options)
            ends = settle_positions(admin, pair[1], layout, options, Log.of(*pair))
        except GatewayError as error:
            return error
        return StreamPlan(*pair, layout, ends if options.exit_at_end else None)

    if len(contracts) > 1:
        with ThreadPoolExecutor(STARTING_AT_ONCE) as pool:
            results = list(pool.map(plan, pairs, subjects))
    else:  # A pool's thread that waits for a broker would keep the process from exiting.
        results = list(map(plan, pairs, subjects))
    if errors := [result for result in results if isinstance(result, GatewayError)]:
        kind: type[GatewayError] = GatewayError
        if any(isinstance(error, UsageError) for error in errors):
            kind = UsageError
        elif all(isinstance(error, OutageError) for error in errors):
            kind = OutageError
        raise kind("\n".join(dict.fromkeys(map(str, errors))))
    plans = (result for result in results if isinstance(result, StreamPlan))
    return {contract.path: tuple(next(plans) for _ in contract.streams) for contract in contracts}


def check_contract(contract: Contract, revision: Revision, options: Options) -> None:
    """Checks a contract, and adds its files to `revision`.

    Raises ContractError, and logs each term that nothing will enforce.
    """
    log = Log({"contract": contract.id})
    with noting_reads(revision):
        findings = require_enforceable(contract, options.limits)
    for finding in findings:
        log.warning("unenforced", f"{finding.place}: {finding.message}")
    if contract.end_of_support and contract.end_of_support < datetime.now(UTC):
        log.warning("support_ended", f"support for {contract.id} ended on {contract.end_of_support:%Y-%m-%d}")


def _deliverable(options: Options, admin: Admin, streams: Sequence[Stream]) -> Options:
    if options.delivery is Delivery.AT_LEAST_ONCE or options.mode is Mode.OBSERVE:
        return options
    written = [stream.topic for stream in streams if stream.mode is not Mode.OBSERVE]
    if admin.is_mock:
        Log().warning(
            "mock_cluster", "the mock cluster enforces no transaction, so delivery is at-least-once"
        )
        return replace(options, delivery=Delivery.AT_LEAST_ONCE)
    if written:
        topics = ", ".join(written) if len(written) <= _TOPICS_NAMED else "the clean topics"
        Log().warning(
            "read_committed",
            f"readers of {topics} need isolation.level=read_committed, which is not Java's default; without "
            "it they see a batch twice after a crash, an outage or a refusal that could not be foreseen",
        )
    return options
