"""The partitions that a stream owns in this process: where each stands, and what it remembers."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from gateway.contract.model import Mode, Stream
from gateway.errors import OutageError, UsageError
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.source import Source
from gateway.keys.definitions import needs_key_state
from gateway.keys.restoring import Restore
from gateway.keys.spread import SpreadDetector
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.relay.arrivals import ArrivalTimes
from gateway.relay.logs import Log
from gateway.relay.losses import LossDetector, Role
from gateway.relay.notes import Note
from gateway.relay.restoring import Restoration
from gateway.wording import counted

HALT_WINDOW = 1000
_ASK_SECONDS, _ASK_SECONDS_IN_FLOW = 5.0, 0.4
_RETRY_SECONDS = 1.5


class RecentErrors:
    """A record of which of a partition's last `HALT_WINDOW` records had errors."""

    def __init__(self) -> None:
        self._seen = 0
        self._errors: deque[int] = deque()

    def exceed(self, share: Decimal, count: int, failing: Sequence[int]) -> bool:
        """Takes in `count` records, and tells whether the errors were above `share` after any of them."""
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
    key_state: KeyStateStore | None
    outdated_note: bool = False
    """Its offset was committed with the id of a topic that has since been made anew."""
    recent: RecentErrors = field(default_factory=RecentErrors)
    arrivals: ArrivalTimes = field(default_factory=ArrivalTimes)
    held_until: float = 0
    """It is not read before then, while the others are."""
    blocked_by: str | None = None
    """Why it cannot get past its position."""


class Partitions:
    def __init__(
        self,
        source: Source,
        settings: KafkaSettings,
        group: str,
        loss_detector: LossDetector,
        budget: MemoryBudget,
        log: Log,
        on_spread: Callable[[], None],
    ) -> None:
        self.ready: dict[int, Partition] = {}
        self._source = source
        self._settings = settings
        self._group = group
        self._loss_detector = loss_detector
        self._budget = budget
        self._log = log
        self._on_spread = on_spread
        self._spread = SpreadDetector()
        self._restoring: dict[int, Partition] = {}
        self._restoration: Restoration | None = None
        self._retry_at = 0.0
        self._problem = ""
        self._evicted_before = 0

    @property
    def positions(self) -> dict[int, int]:
        return {number: partition.position for number, partition in self.ready.items()}

    @property
    def readable(self) -> dict[int, int]:
        """Gives the positions of those that are not held."""
        now = time.monotonic()
        return {number: each.position for number, each in self.ready.items() if each.held_until <= now}

    @property
    def all_ready(self) -> bool:
        return self._source.owned == self.ready.keys()

    @property
    def is_restoring(self) -> bool:
        return self._restoration is not None

    @property
    def has_new(self) -> bool:
        """Tells whether `take_up` would begin on new partitions now."""
        return not (self.all_ready or self.is_restoring) and time.monotonic() >= self._retry_at

    @property
    def key_states(self) -> list[KeyStateStore]:
        return [partition.key_state for partition in self.ready.values() if partition.key_state is not None]

    @property
    def evicted(self) -> int:
        return self._evicted_before + sum(key_state.evicted for key_state in self.key_states)

    def check_key_spread(self, number: int, key_state: KeyStateStore) -> None:
        """Warns if keys that `key_state` has staged were also seen in another partition."""
        if warning := self._spread.observe(number, key_state):
            self._log.warning("key_spread", warning)
            self._on_spread()

    def forget(self, numbers: Iterable[int] | None = None) -> None:
        """Drops these partitions' state.

        Those that are still ours will be taken up again from what Kafka holds.
        """
        numbers = {*self.ready, *self._restoring} if numbers is None else set(numbers)
        self._source.hold(numbers)
        if numbers & self._restoring.keys():
            self._end_restore()
        for number in numbers & self.ready.keys():
            if (key_state := self.ready.pop(number).key_state) is not None:
                self._evicted_before += key_state.evicted
                key_state.close()

    def take_up(self, stream: Stream, *, begin: bool) -> None:
        """Does a little of the work for partitions that are new. Their trouble stops none that flow."""
        try:
            if begin and self.has_new:
                self._begin(stream, sorted(self._source.owned - self.ready.keys()))
            if self._restoration is not None and self._restoration.advance():
                self._adopt(self._restoration)
        except (OutageError, UsageError) as error:
            self._end_restore()
            if not self.ready:
                raise
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            if self._problem != str(error):
                self._problem = str(error)
                self._log.warning("take_up_delayed", f"new partitions must wait: {error}")

    def _begin(self, stream: Stream, numbers: list[int]) -> None:
        committed = self._source.committed(numbers, _ASK_SECONDS_IN_FLOW if self.ready else _ASK_SECONDS)
        partitions, bookmarks = {}, {}
        for number in numbers:
            note = Note.parse(committed[number].note) if number in committed else Note()
            replaced = self._loss_detector.check_note(note.topic_ids)
            bookmarks[number] = None if replaced & {Role.RAW, Role.CHANGELOG} else note.bookmark
            # The group got its offsets all at once, so a partition without one is newer than the group.
            fresh = number not in committed or Role.RAW in replaced
            position = self._source.watermarks(number)[0] if fresh else committed[number].offset
            partitions[number] = Partition(position, None, outdated_note=bool(replaced))
        if needs_key_state(stream) and stream.mode is not Mode.OBSERVE:
            fair = self._budget.max_bytes * len(numbers) // len(self._source.owned)
            budget = MemoryBudget(max(fair, self._budget.max_bytes - self._budget.used_bytes))
            restores = {n: Restore(stream, budget, partitions[n].position, bookmarks[n]) for n in numbers}
            self._restoration, self._restoring = (
                Restoration(self._settings, self._group, restores),
                partitions,
            )
        else:
            for partition in partitions.values():
                partition.key_state = KeyStateStore(stream, self._budget) if needs_key_state(stream) else None
            self.ready |= partitions
        self._problem = ""
        positions = {number: partition.position for number, partition in partitions.items()}
        self._log.info("assigned", f"took partitions at offsets {positions}", offsets=positions)

    def _adopt(self, restoration: Restoration) -> None:
        for number, restore in restoration.restores.items():
            self.ready[number] = self._restoring[number]
            self.ready[number].key_state = restore.key_state
            restore.key_state.move_to(self._budget)
        self._end_restore()
        keys = sum(len(restore.key_state) for restore in restoration.restores.values())
        self._log.info("restored", f"restored {counted(keys, 'remembered key')}", keys=keys)

    def _end_restore(self) -> None:
        if self._restoration is not None:
            self._restoration.close()
        self._restoring, self._restoration = {}, None
