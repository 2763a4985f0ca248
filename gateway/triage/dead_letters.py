"""Reads one stream's dead-letter topic."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace

from gateway.contract.model import Contract
from gateway.errors import GatewayError, OutageError, UsageError
from gateway.headers import DeadLetterError, own_headers, read_dead_letter
from gateway.kafka.reading import Record
from gateway.triage.decoding import Decoder
from gateway.triage.ledger import Ledger
from gateway.triage.letters import Letter, Selection, State
from gateway.triage.scan import Cluster, Progress, Scan
from gateway.wording import quoted


class NoSuchLetterError(UsageError):
    pass


class DeadLetters:
    """Reads a stream's letters, each with its state from the ledger. It is for one thread."""

    def __init__(self, contract: Contract, cluster: Cluster, decoder: Decoder) -> None:
        self.contract = contract
        self.stream = decoder.stream
        self.topic = self.stream.dead_letter_topic
        self.cluster = cluster
        self.decoder = decoder
        self._ledger_problem: str | None = None

    @property
    def notes(self) -> list[str]:
        """Lists what kept the answers so far from being whole."""
        problems = {
            "Values are not decoded": self.decoder.outage,
            "Replayed and dismissed letters are shown as open": self._ledger_problem,
        }
        return [f"{effect}: {problem}" for effect, problem in problems.items() if problem]

    def read(
        self,
        selection: Selection,
        progress: Progress | None = None,
        *,
        follow: bool = False,
        ledger: Ledger | None = None,
    ) -> Iterator[Letter]:
        """Yields the selected letters, in order within each partition."""
        scan = Scan(self.cluster, self.topic)
        known = ledger or self.ledger()

        def letters() -> Iterator[Letter]:
            for record in scan.records(selection.period, progress, follow=follow):
                if follow:
                    self.decoder.begin_batch()
                yield self.letter(record, known)

        return selection.pick(letters(), self.decoder.key_text)

    def require_decoded_keys(self, selection: Selection) -> None:
        """Checks that no letter missed a key filter for want of the registry. Raises OutageError."""
        if selection.keys and self.decoder.outage:
            raise OutageError(f"--key may have missed letters: {self.decoder.outage}")

    def at(self, partition: int, offset: int) -> Letter:
        partitions = self.cluster.partitions(self.topic)
        if partition not in partitions:
            raise NoSuchLetterError(
                f"{self.topic} has no partition {partition}; it has 0 to {partitions[-1]}"
            )
        if (record := self.cluster.record_at(self.topic, partition, offset)) is None:
            raise NoSuchLetterError(
                f"{self.topic} has no record at {partition}:{offset}; it may have expired, "
                "and `gateway dlq list` shows what is there"
            )
        return self.letter(record, self.ledger())

    def with_full_record(self, letter: Letter) -> Letter:
        """Gives a stub its missing parts, if the raw topic still has its record. Others stay as they are."""
        about = letter.about
        if not about or not about.stub or about.topic != self.stream.raw_topic:
            return letter
        source = self.cluster.record_at(about.topic, about.partition, about.offset)
        if (
            not source
            or source.headers_unreadable
            or hashlib.sha256(source.value or b"").hexdigest() != about.sha256
        ):
            return letter
        headers = own_headers(source.headers)
        return letter._replace(
            record=letter.record._replace(key=source.key, value=source.value, headers=headers),
            about=replace(about, stub=(), own_headers=tuple(headers)),
        )

    def ledger(self) -> Ledger:
        """Gives the ledger, or an empty one if it cannot be read. A replay reads its own, and stops then."""
        try:
            return Ledger.read(self.cluster, self.stream)
        except GatewayError as error:
            self._ledger_problem = str(error)
            return Ledger()

    def letter(self, record: Record, ledger: Ledger) -> Letter:
        try:
            about = read_dead_letter(record.headers)
        except DeadLetterError as error:
            return Letter(record, None, State.FOREIGN, str(error))
        if about.topic != self.stream.raw_topic and about.contract_id != self.contract.id:
            return Letter(record, None, State.FOREIGN, f"it is of the contract {quoted(about.contract_id)}")
        return ledger.with_state(Letter(record, about))
