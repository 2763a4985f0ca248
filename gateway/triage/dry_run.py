"""Finds what the gateway would do with a topic's records. Nothing is written, and no group is joined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from gateway.contract.model import Contract, Stream
from gateway.headers import UNREADABLE_HEADERS, DeadLetter, own_headers
from gateway.kafka.reading import Record
from gateway.keys.definitions import needs_key_state
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Letter
from gateway.triage.report import Report
from gateway.violations import Violation, first_error
from gateway.wire.framing import FRAMINGS

_KEY_BYTES = 1024**3
_PACK_EVERY = 5000


def reading_from(stream: Stream, topic: str) -> Stream:
    """Gives the stream with another topic's subject too, under which producers register for now."""
    subject_of = FRAMINGS[stream.framing].default_subject.format
    if topic != stream.raw_topic and stream.subjects == (subject_of(topic=stream.raw_topic),):
        return stream.model_copy(update={"subjects": (*stream.subjects, subject_of(topic=topic))})
    return stream


class DryRun:
    def __init__(self, contract: Contract, decoder: Decoder, topic: str) -> None:
        self._contract = contract
        self._topic = topic
        self.decoder = decoder
        self._validator = decoder.validator()
        self._keyed = needs_key_state(decoder.stream)
        self._budget = MemoryBudget(_KEY_BYTES)
        self._key_states: dict[int, KeyStateStore] = {}
        self.report = Report(decoder)
        self.records = self.rejected = self.warned = 0

    def check(self, records: Iterable[Record]) -> None:
        for record in records:
            self.report.cover(record.timestamp or 0)
            if found := self.judge(record):
                rejected = first_error(found) is not None
                self.rejected += rejected
                self.warned += not rejected
                self.report.add(self.as_letter(record, found), found)

    def judge(self, record: Record) -> Sequence[Violation]:
        self.records += 1
        if self.records % _PACK_EVERY == 0:
            for each in self._key_states.values():
                each.commit()
        if record.headers_unreadable:
            return UNREADABLE_HEADERS
        if self._keyed and record.partition not in self._key_states:
            self._key_states[record.partition] = KeyStateStore(self._validator.stream, self._budget)
        key_state = self._key_states.get(record.partition)
        return self._validator.check(
            record.value, record.key, record.headers, record.timestamp, record.offset, key_state
        )

    def as_letter(self, record: Record, found: Sequence[Violation]) -> Letter:
        about = DeadLetter(
            reason=str(first_error(found) or found[0]),
            violations=tuple(found),
            contract_id=self._contract.id,
            version=self._contract.version,
            owner=self._contract.owner,
            topic=self._topic,
            partition=record.partition,
            offset=record.offset,
            timestamp=record.timestamp,
            attempt=0,
            stub=(),
            size=None,
            sha256=None,
            own_headers=tuple(own_headers(record.headers)),
        )
        return Letter(record, about)
