"""Finds the Debezium changes that a newer change of their row has overtaken.

The raw topic tells exactly: a later offset is a later change, and it has passed unless it is a dead letter.
Where that topic no longer has a letter's record, the clean topic's changes are compared with it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gateway.formats.faults import LimitError, MalformedError
from gateway.formats.json.parsing import parse_json
from gateway.formats.json.writing import to_json
from gateway.headers import DeadLetter, Replay
from gateway.kafka.reading import Record, TopicReader
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.ledger import Ledger
from gateway.triage.letters import Letter, State, moment_of
from gateway.triage.rows import RowReader, values_at
from gateway.triage.scan import MissingTopicError, Period, Scan
from gateway.wire.envelopes.base import is_wrapped

_TRUNCATE, _ANY_ROW = object(), object()
_CLOCK_SKEW = 60_000
# What places a change in its database's log, and else in time: PostgreSQL, MySQL, Oracle, MongoDB, and any.
_LOG_POSITIONS = (
    ("lsn",),
    ("server_id", "file", "pos", "row"),
    ("scn",),
    ("ts_ns",),
    ("ts_us",),
    ("ts_ms", "ord"),
    ("ts_ms",),
)


class _Place(NamedTuple):
    """Says where a change stands in the raw topic. A replayed one has only its first timestamp."""

    partition: int
    offset: int | None
    time: int

    @classmethod
    def of(cls, about: DeadLetter) -> _Place:
        return cls(about.partition, None if about.attempt else about.offset, about.timestamp or 0)

    def follows(self, other: _Place) -> bool:
        """Tells whether this is later.

        A tie counts, since what is left out can still be sent, but not undone.
        """
        if self.partition == other.partition and self.offset is not None and other.offset is not None:
            return self.offset > other.offset
        return self.time >= other.time


class NewerChanges:
    """Finds overtaken changes. Each call of `superseded` reads the topics from its oldest letter on."""

    def __init__(self, source: DeadLetters, ledger: Ledger) -> None:
        self._source, self._stream, self._ledger = source, source.stream, ledger
        self._rows = RowReader(source.decoder)
        self._key_fields = [path for path, field in source.stream.walk() if field.primary_key]
        self._let_through = Ledger()
        """These are the changes that an earlier call did not hold back, which a preview's ledger lacks."""
        self._wanted: set[Hashable] = set()
        self._arrived: set[Hashable] = set()
        self._ends: dict[int, int] = {}

    def superseded(self, letters: Sequence[Letter]) -> list[bool]:
        """Takes letters in the order in which they would be sent. Raises UsageError without the ACLs."""
        rows, abouts = (
            [self._row(each.record) for each in letters],
            [each.about for each in letters if each.about],
        )
        self._wanted = {rival for row in rows for rival in _conflicting_keys(row)}
        self._arrived, self._ends = set(), {}
        since = min(
            min(about.timestamp or 0, each.record.timestamp or 0)
            for each, about in zip(letters, abouts, strict=True)
        )
        period = Period(moment_of(since - _CLOCK_SKEW))
        passed, replayed, found = self._in_raw_topic(abouts, period)
        exact = [not about.attempt and _Place.of(about) in found for about in abouts]
        in_clean = {} if all(exact) else self._in_clean_topic(period)
        verdicts, sent = [], defaultdict[Hashable, dict[int, _Place]](dict)
        for letter, about, row, is_exact in zip(letters, abouts, rows, exact, strict=True):
            place, rivals = _Place.of(about), _conflicting_keys(row)
            others = [other for rival in rivals for other in passed[rival].values()]
            if about.attempt:  # Its own first record is among them, with the same time.
                others = [other for other in others if other.time != place.time]
            others += [other for rival in rivals for other in sent[rival].values()]
            verdict = any(other.follows(place) for other in others)
            if not (verdict or is_exact):
                own = letter.record._replace(timestamp=place.time)
                verdict = any(
                    replayed.get(rival, -1) > place.time
                    or (rival in in_clean and self._is_newer(in_clean[rival], own))
                    for rival in rivals
                )
            verdicts.append(verdict)
            if not verdict:
                self._let_through.add(about)
                for name in self._names(row):
                    if not (known := sent[name].get(place.partition)) or place.follows(known):
                        sent[name][place.partition] = place
        return verdicts

    def overtaken_meanwhile(self, letters: Sequence[Letter]) -> list[bool]:
        """Tells whose rows have changed since `superseded` looked.

        Called within the replay's transaction, it sees every record that lies before the replayed ones.
        """
        if self._ends:
            with TopicReader(
                self._source.cluster.settings, self._stream.raw_topic, committed=False
            ) as reader:
                starts, self._ends = self._ends, reader.end_offsets(self._ends)
                reader.begin(starts, self._ends)
                live = (record for record in reader.rest() if not Replay.of(record.headers))
                self._arrived.update(name for record in live for name in self._names(self._row(record)))
        return [not self._arrived.isdisjoint(_conflicting_keys(self._row(each.record))) for each in letters]

    def _in_raw_topic(
        self, abouts: Sequence[DeadLetter], period: Period
    ) -> tuple[dict[Hashable, dict[int, _Place]], dict[Hashable, int], set[_Place]]:
        """Gives each row's last change that is no dead letter, its last replay, and the letters' records."""
        passed: dict[Hashable, dict[int, _Place]] = defaultdict(dict)
        replayed: dict[Hashable, int] = {}
        own, found, cluster = set(map(_Place.of, abouts)), set(), self._source.cluster
        rejected = set(self._rejected(period))
        with suppress(MissingTopicError):
            scan = Scan(cluster, self._stream.raw_topic)
            for record in scan.records_from(period, [(about.partition, about.offset) for about in abouts]):
                place = _Place(record.partition, record.offset, record.timestamp or 0)
                if place in own:
                    found.add(place)
                for name in self._names(self._row(record)):
                    if replay := Replay.of(record.headers):
                        replayed[name] = max(replayed.get(name, -1), replay.timestamp or 0)
                    elif place not in rejected and place not in own:
                        passed[name][record.partition] = place
            self._ends = {} if cluster.admin.is_mock else scan.ends
        config = cluster.admin.config(self._stream.raw_topic)
        # Compaction can leave a rejected change in the place of one that passed.
        return passed, replayed, set() if config and config.compacted else found

    def _rejected(self, period: Period) -> Iterator[_Place]:
        """Yields the places of those changes to the wanted rows that are dead letters still."""
        source = self._source
        for record in Scan(source.cluster, source.topic).records(period):
            if self._names(self._row(record)):
                letter = source.letter(record, self._ledger)
                if (
                    letter.about
                    and letter.state is not State.REPLAYED
                    and letter.about not in self._let_through
                ):
                    yield _Place.of(letter.about)

    def _in_clean_topic(self, period: Period) -> dict[Hashable, Record]:
        newest: dict[Hashable, Record] = {}
        with suppress(MissingTopicError):
            for record in Scan(self._source.cluster, self._stream.topic).records(period):
                for name in self._names(self._row(record)):
                    if name not in newest or self._is_newer(record, newest[name]):
                        newest[name] = record
        return newest

    def _is_newer(self, record: Record, other: Record) -> bool:
        ours, theirs = self._source_of(record), self._source_of(other)
        for names in _LOG_POSITIONS:
            one, another = ([each.get(name) for name in names] for each in (ours, theirs))
            is_one_log = names[0] != "server_id" or one[0] == another[0]
            if is_one_log and one != another and all(map(_are_ordered, one, another)):
                return one > another
        return (record.timestamp or 0) >= (other.timestamp or 0)

    def _source_of(self, record: Record) -> dict[str, Any]:
        decoded = self._rows(record)
        source = decoded and decoded.attributes.get("source")
        return source if isinstance(source, dict) else {}

    def _names(self, row: Hashable) -> list[Hashable]:
        """Gives the names under which a change can overtake one of the letters."""
        return [] if row is None else [name for name in (row, _ANY_ROW) if name in self._wanted]

    def _row(self, record: Record) -> Hashable:
        """Identifies the row that a record changes. None where nothing does."""
        if record.key is not None:
            return self._key(record.key)
        if (decoded := self._rows(record)) is None:
            return None
        if decoded.attributes.get("op") == "t":
            return _TRUNCATE
        values = decoded.values or decoded.root.read(decoded.attributes.get("before"))
        parts = [value for path in self._key_fields for value in values_at(values, path)]
        return to_json(parts) if parts and None not in parts else None

    def _key(self, key: bytes) -> Hashable:
        """Leaves out the key's schema, which can change while the row stays the same."""
        if key.startswith(b"{"):
            with suppress(MalformedError, LimitError):
                document = parse_json(key)
                return to_json(document["payload"] if is_wrapped(document) else document)
        elif self._stream.uses_registry or self._stream.key_subjects:
            return self._source.decoder.unframed_key(key)
        return key


def _conflicting_keys(row: Hashable) -> tuple[Hashable, ...]:
    """Gives the keys whose changes can overtake this one. A truncate is a rival of every change."""
    return (_ANY_ROW,) if row is _TRUNCATE else (_TRUNCATE,) if row is None else (row, _TRUNCATE)


def _are_ordered(one: object, other: object) -> bool:
    """Tells whether two log positions can be compared. Oracle's numbers and a binlog's name are text."""
    if isinstance(one, str) and isinstance(other, str):
        return len(one) == len(other)
    return type(one) is int and type(other) is int
