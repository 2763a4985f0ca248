"""Putting changed contract files into force without a restart."""

from __future__ import annotations

import time
from collections.abc import Sequence

from gateway.contract.loading import load_contracts
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import ContractError, GatewayError
from gateway.kafka.admin import Admin
from gateway.registry.protocol import Registry
from gateway.relay.judge import Judge
from gateway.relay.logs import Log
from gateway.relay.options import Options
from gateway.relay.preflight import check_contract
from gateway.relay.revisions import Revision, revision_of
from gateway.relay.stream import StreamRelay
from gateway.relay.topics import check_topics
from gateway.validation.keyed.rules import needs_memory

_RETRY_SECONDS = 15


class ContractWatch:
    """One contract file, and the relays of its streams."""

    def __init__(
        self,
        contract: Contract,
        revision: Revision,
        relays: Sequence[StreamRelay],
        registry: Registry | None,
        options: Options,
    ) -> None:
        self._contract = contract
        self._in_force = self._seen = revision
        self._relays = {relay.plan.stream.topic: relay for relay in relays}
        self._registry = registry
        self._options = options
        self._problem: str | None = None
        self._retry_at = 0.0

    def look(self) -> None:
        """Call about once a second. May block on the broker and the registry."""
        revision = revision_of(self._contract)
        if revision != self._seen:
            # Half a file can be a valid contract, so wait until it has stopped changing.
            self._seen, self._retry_at = revision, 0.0
        elif revision == self._in_force:
            self._report(None)
        elif time.monotonic() >= self._retry_at:
            try:
                self._reload(revision)
                self._report(None)
            except Exception as error:
                # Even a bug of ours in reading the new contract is no reason to stop enforcing the old one.
                self._report(str(error) if isinstance(error, GatewayError) else repr(error))
                self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _reload(self, revision: Revision) -> None:
        [contract] = load_contracts([self._contract.path], self._options.limits, self._options.mode)
        _refuse_new_identity(self._contract, contract)
        check_contract(contract, self._options)
        judges = [self._prepare(contract, stream) for stream in contract.streams]
        for judge in judges:
            self._relays[judge.stream.topic].reloads.put(judge)
        self._contract = contract
        # What was read before loading, so that a change made meanwhile is still noticed.
        self._in_force = self._seen = {
            file: revision.get(file, digest) for file, digest in revision_of(contract).items()
        }

    def _prepare(self, contract: Contract, stream: Stream) -> Judge:
        before = next(old for old in self._contract.streams if old.topic == stream.topic)
        judge = Judge(contract, stream, self._registry, self._options)
        if _schemas(stream) != _schemas(before):
            judge.subjects.check(mirror=self._options.mirror_subjects)
        if needs_memory(stream) and not needs_memory(before):
            check_topics(Admin(self._options.kafka), contract, stream, self._options)
        return judge

    def _report(self, problem: str | None) -> None:
        if problem == self._problem:
            return
        self._problem = problem
        if problem:
            message = f"{problem} (version {self._contract.version} stays in force)"
            Log({"contract": self._contract.id}).error("reload_failed", message)
        for relay in self._relays.values():
            relay.metrics.show_reload_failed(problem is not None)


def _schemas(stream: Stream) -> object:
    return stream.format, stream.framing, stream.subjects, stream.key_subjects


def _refuse_new_identity(old: Contract, new: Contract) -> None:
    """These name the group, its offsets and its metrics, none of which can follow a change."""

    def topics(contract: Contract) -> object:
        return {(stream.raw_topic, stream.topic, stream.dead_letter_topic) for stream in contract.streams}

    def observers(contract: Contract) -> object:
        return {stream.topic for stream in contract.streams if stream.mode is Mode.OBSERVE}

    for change, differs in (
        ("a change of id", new.id != old.id),
        ("a change of topics", topics(new) != topics(old)),
        ("entering or leaving observe mode", observers(new) != observers(old)),
    ):
        if differs:
            raise ContractError(f"{change} needs a restart", new.place_of("id"))
