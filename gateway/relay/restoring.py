"""Reads the changelog for partitions that a stream has gained, a little at a time."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings
from gateway.keys.changelog import ChangelogError
from gateway.keys.restoring import Restore
from gateway.relay.losses import LossError
from gateway.relay.options import changelog_of

_ENTRIES_AT_ONCE = 50
_STEP_SECONDS = 0.1


class Restoration:
    def __init__(self, settings: KafkaSettings, group: str, restores: Mapping[int, Restore]) -> None:
        self.restores = restores
        self._topic = changelog_of(group)
        # A dead process's open transaction hides later, committed entries from a `read_committed` end.
        with TopicReader(settings, self._topic, group, committed=False) as everything:
            self._firsts, self._ends = everything.first_offsets(restores), everything.end_offsets(restores)
        self._reader = TopicReader(settings, self._topic, group)
        self._steps = self._work()

    def advance(self) -> bool:
        """Works for a moment, so that other partitions can flow in between. Tells whether it is finished."""
        deadline = time.monotonic() + _STEP_SECONDS
        return all(time.monotonic() < deadline for _ in self._steps)

    def close(self) -> None:
        self._reader.close()

    def _work(self) -> Iterator[None]:
        unread = dict(self.restores)
        while unread:
            starts = {n: max(self._firsts[n], restore.first_entry) for n, restore in unread.items()}
            self._reader.begin(starts, self._ends)
            while not self._reader.finished:
                for entry in self._reader.poll(_ENTRIES_AT_ONCE, 0.01):
                    try:
                        unread[entry.partition].take(entry.offset, entry.value or b"")
                    except ChangelogError as error:
                        place = f"offset {entry.offset} of partition {entry.partition} of {self._topic}"
                        raise LossError(f"{place}: {error}") from None
                yield from next(iter(unread.values())).make_room()
                yield
            unread = {n: restore for n, restore in unread.items() if restore.again()}
        for restore in self.restores.values():
            yield from restore.finish()
