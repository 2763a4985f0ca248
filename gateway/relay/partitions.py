"""The partitions that a stream owns in this process: where each stands, and what it remembers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from gateway.contract.model import Mode, Stream
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.source import Source
from gateway.relay.logs import Log
from gateway.relay.options import changelog_of
from gateway.validation.keyed.memory import KeyMemory, MemoryBudget
from gateway.validation.keyed.rules import needs_memory
from gateway.wording import counted

HALT_WINDOW = 1000
_ENTRIES_AT_ONCE = 50


class RecentErrors:
    """Which of a partition's last `HALT_WINDOW` records had errors."""

    def __init__(self) -> None:
        self._seen = 0
        self._errors: deque[int] = deque()

    def exceed(self, share: Decimal, count: int, failing: Sequence[int]) -> bool:
        """Take in `count` records, and tell whether the errors were above `share` after any of them."""
        allowed, exceeded = int(share * HALT_WINDOW), False
        for index in failing:
            self._errors.append(self._seen + index)
            while self._errors[0] <= self._errors[-1] - HALT_WINDOW:
                self._errors.popleft()
            exceeded |= len(self._errors) > allowed
        self._seen += count
        return exceeded


@dataclass
class Partition:
    position: int
    """The committed offset."""
    memory: KeyMemory | None
    recent: RecentErrors = field(default_factory=RecentErrors)


class Partitions:
    def __init__(
        self, source: Source, settings: KafkaSettings, group: str, budget: MemoryBudget, log: Log
    ) -> None:
        self.ready: dict[int, Partition] = {}
        self._source = source
        self._settings = settings
        self._group = group
        self._budget = budget
        self._log = log
        self._restoring: dict[int, Partition] = {}
        self._changelog: TopicReader | None = None
        self._evicted_before = 0

    @property
    def positions(self) -> dict[int, int]:
        return {number: partition.position for number, partition in self.ready.items()}

    @property
    def memories(self) -> list[KeyMemory]:
        return [partition.memory for partition in self.ready.values() if partition.memory is not None]

    @property
    def evicted(self) -> int:
        return self._evicted_before + sum(memory.evicted for memory in self.memories)

    def forget(self, numbers: Iterable[int] | None = None) -> None:
        """Those that are still ours will be taken up again from what Kafka holds."""
        numbers = {*self.ready, *self._restoring} if numbers is None else set(numbers)
        dropped = [self.ready.pop(number) for number in numbers & self.ready.keys()]
        if numbers & self._restoring.keys():
            dropped += self._end_restore().values()
        for partition in dropped:
            if partition.memory is not None:
                self._evicted_before += partition.memory.evicted
                partition.memory.close()

    def take_up(self, stream: Stream) -> bool:
        """Do a little of the work for partitions that are new, and tell whether all are ready."""
        if self._changelog is None and (new := sorted(self._source.owned - self.ready.keys())):
            self._begin(stream, new)
        if self._changelog is not None:
            self._restore_some(self._changelog)
        return self._source.owned == self.ready.keys()

    def _begin(self, stream: Stream, numbers: list[int]) -> None:
        committed = self._source.committed(numbers)
        # The group got its offsets all at once, so a partition without one is newer than the group.
        positions = {n: committed[n] if n in committed else self._source.watermarks(n)[0] for n in numbers}
        remembers = needs_memory(stream)
        if remembers and stream.mode is not Mode.OBSERVE:
            self._changelog = self._open_changelog(numbers)
        partitions = {
            number: Partition(position, KeyMemory(stream, self._budget) if remembers else None)
            for number, position in positions.items()
        }
        (self.ready if self._changelog is None else self._restoring).update(partitions)
        self._log.info("assigned", f"took partitions at offsets {positions}", offsets=positions)

    def _open_changelog(self, numbers: list[int]) -> TopicReader:
        topic = changelog_of(self._group)
        # A dead process's open transaction hides later, committed entries from a `read_committed` end.
        with TopicReader(self._settings, topic, self._group, committed=False) as everything:
            starts, ends = everything.first_offsets(numbers), everything.end_offsets(numbers)
        reader = TopicReader(self._settings, topic, self._group)
        reader.begin(starts, ends)
        return reader

    def _restore_some(self, changelog: TopicReader) -> None:
        try:
            for entry in () if changelog.finished else changelog.poll(_ENTRIES_AT_ONCE):
                partition = self._restoring[entry.partition]
                if partition.memory is not None:
                    partition.memory.restore(entry.value or b"", partition.position)
        except BaseException:
            self.forget(self._restoring)
            raise
        if changelog.finished:
            restored = self._end_restore()
            self.ready |= restored
            keys = sum(len(partition.memory or ()) for partition in restored.values())
            self._log.info("restored", f"restored {counted(keys, 'remembered key')}", keys=keys)

    def _end_restore(self) -> dict[int, Partition]:
        if self._changelog is not None:
            self._changelog.close()
        partitions, self._restoring, self._changelog = self._restoring, {}, None
        return partitions
