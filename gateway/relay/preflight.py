"""Everything that is checked before a record is read."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from gateway.authoring.lint import require_enforceable
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import GatewayError, OutageError, UsageError
from gateway.kafka.admin import Admin
from gateway.registry.factory import open_registry
from gateway.relay.logs import Log
from gateway.relay.options import Delivery, Options
from gateway.relay.positions import settle_positions
from gateway.relay.revisions import Revision, revision_of
from gateway.relay.subjects import Subjects
from gateway.relay.topics import Layout, check_topics

_STREAMS_AT_ONCE = 4
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class StreamPlan:
    contract: Contract
    stream: Stream
    layout: Layout
    ends: dict[int, int] | None
    """Under `--exit-at-end`: where each partition that has anything to read is finished."""


@dataclass(frozen=True)
class Plan:
    options: Options
    streams: tuple[StreamPlan, ...]
    revisions: tuple[tuple[Contract, Revision], ...]


def prepare(contracts: Sequence[Contract], options: Options, told_to_stop: Callable[[], bool]) -> Plan | None:
    """None if told to stop meanwhile. Raises one error that names what is wrong with every stream."""
    revisions = tuple((contract, revision_of(contract)) for contract in contracts)
    options.kafka.refuse_unsafe()
    for contract in contracts:
        check_contract(contract, options)
    pairs = [(contract, stream) for contract in contracts for stream in contract.streams]
    if not pairs:
        raise UsageError("the contracts have no stream; add an object under `schema`")

    deadline, said = time.monotonic() + options.start_patience, ""
    while not told_to_stop():
        try:
            return Plan(*_plan_streams(pairs, options), revisions)
        except OutageError as outage:
            if time.monotonic() >= deadline:
                raise
            if said != (said := str(outage)):
                Log().error("waiting", f"waiting to start: {outage}")
            time.sleep(_RETRY_SECONDS)
    return None


def _plan_streams(
    pairs: Sequence[tuple[Contract, Stream]], options: Options
) -> tuple[Options, tuple[StreamPlan, ...]]:
    with open_registry(options.registry) as registry:
        subjects = [Subjects(stream, registry, options.limits, Log.of(of, stream)) for of, stream in pairs]
        admin = Admin(options.kafka)
        options = _deliverable(options, admin, [stream for _, stream in pairs])

        def plan(pair: tuple[Contract, Stream], its_subjects: Subjects) -> StreamPlan | GatewayError:
            try:
                its_subjects.check(mirror=options.mirror_subjects)
                layout = check_topics(admin, *pair, options)
                ends = settle_positions(admin, pair[1], layout, options, Log.of(*pair))
            except GatewayError as error:
                return error
            return StreamPlan(*pair, layout, ends if options.exit_at_end else None)

        with ThreadPoolExecutor(_STREAMS_AT_ONCE) as pool:
            results = list(pool.map(plan, pairs, subjects))
    if errors := [result for result in results if isinstance(result, GatewayError)]:
        kind: type[GatewayError] = GatewayError
        if any(isinstance(error, UsageError) for error in errors):
            kind = UsageError
        elif all(isinstance(error, OutageError) for error in errors):
            kind = OutageError
        raise kind("\n".join(dict.fromkeys(map(str, errors))))
    return options, tuple(result for result in results if isinstance(result, StreamPlan))


def check_contract(contract: Contract, options: Options) -> None:
    """Raises ContractError, and names each term that nothing will enforce."""
    log = Log({"contract": contract.id})
    for finding in require_enforceable(contract, options.limits):
        log.warning("unenforced", f"{finding.place}: {finding.message}")
    if contract.end_of_support and contract.end_of_support < datetime.now(UTC):
        log.warning("support_ended", f"support for {contract.id} ended on {contract.end_of_support:%Y-%m-%d}")


def _deliverable(options: Options, admin: Admin, streams: Sequence[Stream]) -> Options:
    written = [stream.topic for stream in streams if stream.mode is not Mode.OBSERVE]
    if options.delivery is Delivery.AT_LEAST_ONCE or not written:
        return options
    if admin.is_mock:
        Log().warning(
            "mock_cluster", "the mock cluster enforces no transaction, so delivery is at-least-once"
        )
        return replace(options, delivery=Delivery.AT_LEAST_ONCE)
    Log().info(
        "read_committed",
        f"readers of {', '.join(written)} need isolation.level=read_committed, or they will see the "
        "records of aborted batches twice",
    )
    return options
