"""Validates a file as if it were one partition and one window."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.source import Format
from gateway.guarantees.tally import Tally
from gateway.guarantees.verdicts import Outcome, judge_file
from gateway.keys.definitions import needs_key_state
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.samples.files import Entry
from gateway.validation import Validator
from gateway.violations import Violation, first_error

# Enough for tens of millions of keys.
_KEY_BYTES = 8 * 1024**3
_PACK_EVERY = 5000


class FileCheck:
    def __init__(self, validator: Validator) -> None:
        stream = validator.stream
        self._validator = validator
        self._compiled_for = cache(validator.compiled_for)
        self._key_state = KeyStateStore(stream, MemoryBudget(_KEY_BYTES)) if needs_key_state(stream) else None
        self._tally = Tally(stream)
        self.records = self.rejected = self.warned = 0

    def check(self, entry: Entry) -> Sequence[Violation]:
        self.records += 1
        violations = self._judge(entry)
        if violations:
            rejected = first_error(violations) is not None
            self.rejected += rejected
            self.warned += not rejected
        if self.records % _PACK_EVERY == 0:
            for tally in (self._tally, *self._tally.of_type.values()):
                for times in tally.event_times:  # Only a running gateway has a use for them.
                    times.clear()
            if self._key_state:
                self._key_state.commit()
        return violations

    def guarantees(self) -> list[Outcome]:
        stream = self._validator.stream
        outcomes = judge_file(stream, self._tally, self.records, self.rejected)
        for each in stream.event_types:
            tally = self._tally.of_type[each.event_type]
            own = judge_file(each, tally, tally.records, tally.failing)
            outcomes += (replace(outcome, name=each.qualified(outcome.name)) for outcome in own)
        return outcomes

    def _judge(self, entry: Entry) -> Sequence[Violation]:
        validator, key_state, tally = self._validator, self._key_state, self._tally
        on_the_wire = validator.stream.format is Format.JSON and entry.payload.strip() != b"null"
        if entry.writer or on_the_wire:
            judge = self._compiled_for(entry.writer or validator.schema)
            return validator.check_payload(judge, entry.payload, self.records, key_state, tally)
        try:
            document = parse_json(entry.payload, limits=validator.limits)
        except (MalformedError, LimitError) as fault:
            return [validator.violation_for(fault)]
        return validator.check_plain(document, offset=self.records, key_state=key_state, tally=tally)
