"""Finds the letters whose key has passed with a greater `orderedBy` value."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gateway.formats.json.writing import to_json
from gateway.kafka.reading import Record
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.letters import Letter, moment_of
from gateway.triage.rows import RowReader, values_at
from gateway.triage.scan import MissingTopicError, Period, Scan
from gateway.violations import Code


class NewerByOrder:
    """Finds overtaken letters. Each call of `superseded` reads the clean topic from its oldest on."""

    def __init__(self, source: DeadLetters) -> None:
        self._source, self._rows = source, RowReader(source.decoder)

    def superseded(self, letters: Sequence[Letter]) -> list[bool]:
        """Takes letters in the order in which they would be sent. Raises UsageError without the ACL."""
        own = [self._ordered(letter.record) for letter in letters]
        greatest: dict[tuple[Any, ...], Any] = dict.fromkeys(each[0] for each in own if each)
        # Where the Kafka key holds the declared one, the records of other keys need no decoding.
        by_key = all(
            _holds(letter.record.key, each[0][1:]) for letter, each in zip(letters, own, strict=True) if each
        )
        keys = {letter.record.key for letter in letters}
        since = min(letter.about.timestamp or 0 for letter in letters if letter.about)
        with suppress(MissingTopicError):
            records = Scan(self._source.cluster, self._source.stream.topic).records(Period(moment_of(since)))
            for record in records if greatest else ():
                found = (not by_key or record.key in keys) and self._ordered(record)
                if found and found[0] in greatest and not _is_greater(greatest[found[0]], found[1]):
                    greatest[found[0]] = found[1]
        verdicts = []
        for letter, each in zip(letters, own, strict=True):
            overtaken = bool(each and _is_greater(greatest[each[0]], each[1]))
            verdicts.append(overtaken or any(cause.code is Code.OUT_OF_ORDER for cause in letter.causes))
            if each and not overtaken:
                greatest[each[0]] = each[1]
        return verdicts

    def _ordered(self, record: Record) -> tuple[tuple[Any, ...], Any] | None:
        """Gives a record's type of event with its key, and the value that orders it."""
        if not (decoded := self._rows(record)) or not (order := decoded.stream.ordered_by):
            return None
        *key, value = (next(iter(values_at(decoded.names, path)), None) for path in (*order.key, order.field))
        if value is None or None in key:
            return None
        return (
            decoded.stream.event_type,
            *(to_json(part) if isinstance(part, dict | list) else part for part in key),
        ), value


def _holds(kafka_key: bytes | None, parts: Sequence[Any]) -> bool:
    return kafka_key is not None and any(
        kafka_key.endswith(str(part).encode(errors="replace")) for part in parts
    )


def _is_greater(one: Any, other: Any) -> bool:
    with suppress(TypeError, ArithmeticError):
        return bool(one > other)
    return False
