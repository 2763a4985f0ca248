"""A stream's decoded records, from its clean topic or from files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.formats.faults import LimitError, MalformedError
from gateway.kafka.admin import Admin
from gateway.kafka.reading import Record, TopicReader, read_topic
from gateway.kafka.settings import KafkaSettings
from gateway.limits import Limits
from gateway.registry.catalog import Catalog
from gateway.registry.factory import open_registry
from gateway.registry.settings import RegistrySettings
from gateway.samples.files import FileKind
from gateway.samples.rows import Rows
from gateway.samples.sources import entries_at
from gateway.validation import Validator
from gateway.violations import Code, Violation
from gateway.wire.envelopes.base import EnvelopeError
from gateway.wire.event_types import TypeReader
from gateway.wire.resolver import Resolver


class Decoded(NamedTuple):
    part: int
    """A partition, or the position of a file among the others."""
    number: int
    """An offset, or a record's number in its file."""
    timestamp: int | None
    row: Any
    fault: str | None = None
    """Why the record cannot be read."""


@dataclass(frozen=True)
class Files:
    paths: Sequence[Path]
    open: Callable[[Path], AbstractContextManager[IO[bytes]]]
    kind: FileKind | None = None

    def records(self, rows: Rows) -> Iterator[Decoded]:
        validator = Validator(rows.stream, limits=rows.limits)
        for part, path in enumerate(self.paths):
            for number, entry in enumerate(entries_at(path, validator, self.kind, self.open), 1):
                try:
                    yield Decoded(part, number, None, rows.of_entry(entry))
                except (MalformedError, LimitError) as fault:
                    yield Decoded(part, number, None, None, str(fault))

    def position(self, part: int, number: int) -> str:
        return f"{self.paths[part]} record {number}"


@dataclass(frozen=True)
class Topic:
    kafka: KafkaSettings
    registry: RegistrySettings | None
    since: datetime | None = None
    until: datetime | None = None

    def records(self, rows: Rows) -> Iterator[Decoded]:
        stream = rows.stream
        framed = stream.uses_registry
        if framed and not self.registry:
            raise UsageError(f"reading {stream.topic} needs its registry; use --registry URL")
        with (
            open_registry(self.registry if framed else None) as client,
            closing(read_topic(self.kafka, stream.topic, self.since, self.until)) as records,
        ):
            # Every record was written before the audit began, so one reading of the subjects serves all.
            lookup = Catalog(client, stream.subjects, rows.limits).resolve if client else None
            resolver = Resolver(stream.served_by(client), rows.schema, lookup, rows.limits)
            is_ours = _type_filter(stream, resolver, rows.limits)
            for record in filter(is_ours, records):
                yield _decoded(record, resolver, rows)

    def position(self, part: int, number: int) -> str:
        return f"partition {part} offset {number}"

    def missing_history(self, topic: str) -> str | None:
        """Says in words that the topic does not reach back to `since`, where that is so."""
        if self.since is None:
            return None
        partitions = range(Admin(self.kafka).partitions(topic) or 0)
        with TopicReader(self.kafka, topic) as reader:
            firsts, ends = reader.first_offsets(partitions), reader.end_offsets(partitions)
            oldest = {each: _oldest(reader, each, firsts, ends) for each in partitions}
        late = {each: moment for each, moment in oldest.items() if moment is None or moment > self.since}
        # A quiet partition may simply have had no earlier record. One whose offsets start above 0 had.
        cut = {each: moment for each, moment in late.items() if firsts[each]}
        asked = f"{topic} holds less history than was asked for (since {_written(self.since)})"
        if cut:
            partition = max(cut, key=lambda each: cut[each] or datetime.max.replace(tzinfo=UTC))
            moment = cut[partition]
            left = f"its oldest is from {_written(moment)}" if moment else "none is left"
            return f"{asked}: records of partition {partition} have been deleted, and {left}"
        if len(late) < len(oldest):
            return None
        first = min(filter(None, late.values()), default=None)
        return f"{asked}: " + (f"its first record is from {_written(first)}" if first else "it is empty")


def _oldest(
    reader: TopicReader, partition: int, firsts: dict[int, int], ends: dict[int, int]
) -> datetime | None:
    reader.begin({partition: firsts[partition]}, ends)
    record = next(reader.rest(), None)
    return record and datetime.fromtimestamp(min(record.timestamp or 0, 2**47) / 1000, UTC)


def _written(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _type_filter(stream: Stream, resolver: Resolver, limits: Limits) -> Callable[[Record], bool]:
    """Leaves out the records of the topic's other types of event. One whose type cannot be read stays."""
    types = TypeReader(stream.event_type_from, stream.envelope, stream.format, limits)

    def is_ours(record: Record) -> bool:
        if not stream.event_type or record.value is None:
            return True
        try:
            named = types.of_record(partial(resolver.resolve, record.value, record.headers), record.headers)
        except (EnvelopeError, MalformedError, LimitError):
            return True
        if isinstance(named, Violation):
            return named.code is not Code.WRONG_SUBJECT
        return named == stream.event_type

    return is_ours


def _decoded(record: Record, resolver: Resolver, rows: Rows) -> Decoded:
    if record.value is None:
        return Decoded(*record[:3], None)
    payload = resolver.resolve(record.value, record.headers)
    if isinstance(payload, Violation):
        return Decoded(*record[:3], None, payload.message)
    try:
        return Decoded(*record[:3], rows.of_payload(payload, record.headers))
    except (MalformedError, LimitError) as fault:
        return Decoded(*record[:3], None, str(fault))
