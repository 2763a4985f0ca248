"""Decides from verdicts what is written where, without I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, repeat
from operator import itemgetter

from gateway.contract.model import Contract, Mode, Stream
from gateway.headers import (
    BACKFILL,
    PREFIX,
    WARNINGS,
    DeadLetterHeaders,
    Header,
    Replay,
    own_headers,
    stub_headers,
    violations_json,
)
from gateway.kafka.batch import Batch
from gateway.kafka.refusals import MOST_HEADERS
from gateway.kafka.sinks import BY_KEY, NOW, Write
from gateway.relay.batch_validator import Verdict
from gateway.relay.topics import Layout
from gateway.violations import Code, Violation, first_error

_BRIEF_VIOLATIONS_BYTES = 300


@dataclass(frozen=True)
class Routed:
    """A batch with its fate. Records are named by their index in it."""

    batch: Batch
    verdicts: Sequence[Verdict]
    failing: list[int]
    """Those with an error."""
    rejected: list[int]
    """Those that go to the dead-letter topic, or would in enforce mode if this one only observes."""
    warned: list[int]
    replays: dict[int, Replay]
    own_headers: Sequence[list[Header] | None]
    by_column: int
    """How many passed without the generated validator."""
    writes: list[Write] = field(default_factory=list)
    stubs: dict[int, tuple[str, ...]] = field(default_factory=dict)
    backfills: dict[int, str] = field(default_factory=dict)
    """The id of the backfill that each belongs to, if any."""


class Router:
    def __init__(self, contract: Contract, stream: Stream, layout: Layout) -> None:
        self._stream = stream
        self._layout = layout
        self._describe = DeadLetterHeaders(contract.id, contract.version, contract.owner, stream.raw_topic)

    def route(
        self,
        batch: Batch,
        verdicts: Sequence[Verdict],
        refusals: Mapping[int, str],
        backfills: Mapping[int, str],
        by_column: int = 0,
    ) -> Routed:
        """Gives a batch's writes.

        `refusals` has the records that the clean topic is certain to refuse, and why.

        `backfills` has the ids of the records' backfills, by offset.
        """
        warns = self._stream.mode is Mode.WARN
        refused = [n for n in refusals if n < len(verdicts) and (warns or not first_error(verdicts[n]))]
        if refused:
            verdicts = list(verdicts)
            for index in refused:
                verdicts[index] = [self._refusal(refusals[index]), *verdicts[index]]
        flagged = list(compress(range(len(verdicts)), verdicts))
        failing = rejected = list(compress(flagged, map(first_error, filter(None, verdicts))))
        unreadable = sorted(map(batch.offsets.index, batch.unreadable))
        if warns:
            rejected = sorted({*unreadable, *refused})
        warned = sorted(set(flagged).difference(rejected))
        stubs: dict[int, tuple[str, ...]] = dict.fromkeys(unreadable, ("headers",))
        routed = Routed(
            batch, verdicts, failing, rejected, warned, *_split_headers(batch), by_column, stubs=stubs
        )
        if backfills:
            routed.backfills.update(
                (n, backfills[at]) for n, at in enumerate(batch.offsets) if at in backfills
            )
        if self._stream.mode is Mode.OBSERVE:
            return replace(routed, stubs={})
        writes = [self._forwarded(routed, warned), self._dead_letters(routed)]
        return replace(routed, writes=[write for write in writes if write.values])

    def unmarked(self, routed: Routed) -> Routed:
        """Gives a forwarded record without its warnings header."""
        return replace(routed, writes=[self._forwarded(routed, [])])

    def undeliverable(self, routed: Routed, problem: str) -> Routed:
        """Gives a forwarded record that the clean topic refuses, as a dead letter."""
        refusal = self._refusal(problem)
        routed = replace(
            routed, verdicts=[[refusal, *routed.verdicts[0]]], failing=[0], rejected=[0], warned=[]
        )
        return replace(routed, writes=[self._dead_letters(routed)])

    def smaller(self, routed: Routed) -> Iterator[Routed]:
        """Yields ever smaller forms of a dead letter: with fewer violations, then without large parts."""
        batch = routed.batch
        sizes = {
            "value": len(batch.values[0] or b""),
            "headers": sum(2 + len(name) + len(value or b"") for name, value in routed.own_headers[0] or ()),
            "key": len(batch.keys[0] or b""),
        }
        largest = sorted(filter(sizes.get, sizes), key=lambda part: -sizes[part])
        if len(next(iter(routed.writes[0].headers)) or ()) > MOST_HEADERS:
            largest.sort(key="headers".__ne__)
        for count in range(len(largest) + 1):
            missing = (*routed.stubs.get(0, ()), *largest[:count])
            stub = replace(routed, stubs={0: missing} if missing else {})
            if count:
                yield replace(stub, writes=[self._dead_letters(stub)])
            yield replace(stub, writes=[self._dead_letters(stub, _BRIEF_VIOLATIONS_BYTES)])

    def _refusal(self, problem: str) -> Violation:
        return Violation.of_record(Code.UNDELIVERABLE, f"{self._stream.topic} refuses it: {problem}")

    def sources(self, routed: Routed, write: Write, indexes: Iterable[int]) -> list[int]:
        """Gives the indexes in the batch of these records of one of its writes."""
        origins = routed.rejected
        if write.topic == self._stream.topic:
            origins = sorted(set(range(len(routed.verdicts))).difference(routed.rejected))
        return [origins[index] for index in indexes]

    def _forwarded(self, routed: Routed, marked: list[int]) -> Write:
        batch = routed.batch
        values, keys, timestamps, headers = batch.values, batch.keys, batch.timestamps, routed.own_headers
        if marked or routed.backfills:
            headers = list(headers)
            for index, name in routed.backfills.items():
                headers[index] = [*(headers[index] or ()), (BACKFILL, name.encode())]
            for index in marked:
                headers[index] = [
                    *(headers[index] or ()),
                    (WARNINGS, violations_json(routed.verdicts[index])),
                ]
        if routed.rejected:
            kept = [True] * len(values)
            for index in routed.rejected:
                kept[index] = False
            values, keys = list(compress(values, kept)), list(compress(keys, kept))
            timestamps, headers = list(compress(timestamps, kept)), list(compress(headers, kept))
        if self._layout.keeps_partitions:
            partitions = [batch.partition] * len(values)
        else:
            # Records without a key stay together, and so in order.
            keyless = batch.partition % self._layout.clean
            partitions = [keyless if key is None else BY_KEY for key in keys]
        return Write(self._stream.topic, values, keys, partitions, timestamps, headers)

    def _dead_letters(self, routed: Routed, *max_bytes: int) -> Write:
        batch, rejected, describe = routed.batch, routed.rejected, self._describe
        own, verdicts, replay = routed.own_headers, routed.verdicts, routed.replays.get
        partition, offsets, timestamps = batch.partition, batch.offsets, batch.timestamps
        values = list(map(batch.values.__getitem__, rejected))
        keys = list(map(batch.keys.__getitem__, rejected))
        headers = [
            describe(own[i], verdicts[i], partition, offsets[i], timestamps[i], replay(i), *max_bytes)
            for i in rejected
        ]
        for index, missing in routed.stubs.items():
            at = rejected.index(index)
            if "headers" in missing:
                del headers[at][: len(own[index] or ())]
            headers[at] += stub_headers(missing, values[at])
            # Empty and not null, so that no tool can replay it as a deletion.
            values[at] = b"" if "value" in missing else values[at]
            keys[at] = None if "key" in missing else keys[at]
        # The current time, since the record's own may be why it was refused, or already past retention.
        partitions = repeat(partition % self._layout.dead_letters)
        return Write(self._stream.dead_letter_topic, values, keys, partitions, repeat(NOW), headers)


def _split_headers(batch: Batch) -> tuple[dict[int, Replay], Sequence[list[Header] | None]]:
    """Gives which records are replays, and each record's headers without the gateway's."""
    names = set(map(itemgetter(0), chain.from_iterable(filter(None, batch.headers))))
    if not any(name.startswith(PREFIX) for name in names):
        return {}, batch.headers
    replays = {index: replay for index, headers in enumerate(batch.headers) if (replay := Replay.of(headers))}
    return replays, [own_headers(headers) or None for headers in batch.headers]
