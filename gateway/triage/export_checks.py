"""Checks an export of dead letters for `gateway validate`, with no registry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from gateway.errors import Place
from gateway.guarantees.verdicts import Outcome
from gateway.samples.file_checks import FileCheck
from gateway.samples.files import Entry
from gateway.triage.exports import is_export, parse_line
from gateway.validation import Validator
from gateway.violations import Code, Violation

_OF_THE_BYTES = (Code.FRAMING, Code.UNKNOWN_SCHEMA, Code.WRONG_SUBJECT, Code.MALFORMED)
_STUB = Violation.of_record(Code.LIMIT, "its value was too large to keep, and is not in the export")


def check_for(
    entries: Iterator[Entry], validator: Validator, path: Path
) -> tuple[FileCheck, Iterator[Entry]]:
    """Gives the check that suits a file, which may be an export, and all the file's entries again."""
    first = list(islice(entries, 1))
    if first and not first[0].writer:
        first += islice(entries, 2)  # Someone may have put a remark above an export.
    exported = any(not entry.writer and is_export(entry.payload) for entry in first)
    return ExportCheck(validator, path) if exported else FileCheck(validator), chain(first, entries)


class ExportCheck(FileCheck):
    """Judges each line's value as a replay would bring it: with its key, headers and first timestamp."""

    def __init__(self, validator: Validator, path: Path) -> None:
        super().__init__(validator)
        self._path = path

    def guarantees(self) -> list[Outcome]:
        """Gives no verdicts, since rejected records are no sample of their stream."""
        return []

    def _judge(self, entry: Entry) -> Sequence[Violation]:
        line = parse_line(entry.payload, Place(self._path, entry.line or 1))
        record, about = line.letter.record, line.letter.about
        assert about is not None
        key, headers, number = record.key, about.replay_headers(), self.records
        if line.value is not None and not line.bytes_edited:
            return self._validator.check_plain(
                line.value,
                key=key,
                headers=headers,
                timestamp=about.timestamp,
                offset=number,
                key_state=self._key_state,
            )
        if "value" in about.stub and not line.bytes_edited:
            return [_STUB]
        # Without the registry, the gateway's own words about these bytes are the best there are.
        recorded = [each for each in about.violations if each.code in _OF_THE_BYTES]
        if recorded and self._validator.stream.uses_registry and not line.bytes_edited:
            return recorded
        return self._validator.check(record.value, key, headers, about.timestamp, number, self._key_state)
