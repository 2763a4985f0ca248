"""What the console's pages show, read afresh from Kafka for each."""

from __future__ import annotations

import heapq
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gateway.authoring.explain import Term, explain_contract
from gateway.contract.model import Contract, Stream
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.registry.protocol import Registry
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Letter, Selection
from gateway.triage.report import Report, Row
from gateway.triage.scan import Cluster
from gateway.triage.views import View, Viewer

_LATEST = 25


@dataclass(frozen=True)
class Entry:
    """One stream of one contract."""

    contract: Contract
    stream: Stream
    terms: Sequence[Term]


@dataclass(frozen=True)
class Survey:
    report: Report
    rows: list[Row]
    latest: list[View]
    notes: list[str]


@dataclass(frozen=True)
class Site:
    """Safe for several threads: each question gets a decoder of its own."""

    contracts: Sequence[Contract]
    cluster: Cluster
    registry: Registry | None = None
    limits: Limits = DEFAULT_LIMITS
    reveal: bool = False
    program: str = "gateway"
    """How commands that the pages suggest call this installation."""

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By clean topic. Raises ContractError for a contract that could not be run."""
        entries: dict[str, Entry] = {}
        for contract in self.contracts:
            terms = explain_contract(contract, self.limits)
            for stream in contract.streams:
                own = [term for term in terms if term.stream in (None, stream.topic)]
                # Only an observer can share a topic, and the letters there are not its own.
                if stream.topic not in entries or stream.mode != "observe":
                    entries[stream.topic] = Entry(contract, stream, own)
        return entries

    def survey(self, entry: Entry, selection: Selection, latest: int = _LATEST) -> Survey:
        source = self._dead_letters(entry)
        report, viewer = Report(source.decoder), Viewer(source.decoder, reveal=self.reveal)

        def counted(letter: Letter) -> Letter:
            report.add(letter, letter.causes)
            return letter

        newest = heapq.nlargest(max(1, latest), map(counted, source.read(selection)), key=_age)
        report.cover(selection.period.last_moment())
        return Survey(report, report.rows(viewer), list(map(viewer, newest[:latest])), source.notes)

    def letter(self, entry: Entry, partition: int, offset: int) -> tuple[View, list[str]]:
        source = self._dead_letters(entry)
        view = Viewer(source.decoder, reveal=self.reveal)(source.made_whole(source.at(partition, offset)))
        return view, source.notes

    def command(self, entry: Entry, subcommand: str, arguments: str) -> str:
        """With the addresses of broker and registry, and never their credentials."""
        words = ["dlq", subcommand, str(entry.contract.path)]
        words += ["--stream", entry.stream.topic] if len(entry.contract.streams) > 1 else []
        connection = ["-b", self.cluster.settings.bootstrap_servers]
        connection += ["--registry", self.registry.url] if self.registry else []
        return " ".join(filter(None, (self.program, shlex.join(words), arguments, shlex.join(connection))))

    def _dead_letters(self, entry: Entry) -> DeadLetters:
        return DeadLetters(entry.contract, self.cluster, Decoder(entry.stream, self.registry, self.limits))


def _age(letter: Letter) -> tuple[int, int]:
    return letter.record.timestamp or 0, letter.record.offset
