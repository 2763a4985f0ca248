"""Notices that records are gone: a topic was made anew under its old name, or deleted them unread."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import StrEnum

from gateway.contract.model import Mode, Stream
from gateway.errors import GatewayError, OutageError
from gateway.kafka.admin import NO_ID
from gateway.kafka.failures import BrokerError, OffsetsLostError, OutputError
from gateway.keys.definitions import needs_key_state
from gateway.relay.logs import Log
from gateway.relay.options import Options, changelog_of, group_of
from gateway.wording import counted


class Role(StrEnum):
    RAW = "raw"
    CLEAN = "clean"
    DEAD_LETTERS = "dead-letter"
    CHANGELOG = "changelog"


_LOSSES = {
    Role.RAW: "the records that had not been read are gone",
    Role.CLEAN: "the records that had been forwarded are gone",
    Role.DEAD_LETTERS: "the dead letters that it held are gone",
    Role.CHANGELOG: "the remembered keys are gone, and their repeats would pass",
}
_WAYS_ON = {
    Role.RAW: "to read the new topic from its start",
    Role.CLEAN: "to go on without them, or reset the group's offsets to forward the raw topic again",
    Role.CHANGELOG: "to go on without them",
}


class LossError(GatewayError):
    """The error for a lost topic or lost offsets.

    The stream may go on only once someone has accepted the loss.
    """


class RawTopicMissingError(OutageError):
    pass


class LossDetector:
    """Knows one stream's topics by their ids."""

    def __init__(
        self,
        options: Options,
        find_ids: Callable[[list[str]], dict[str, str]],
        log: Log,
        on_replaced: Callable[[Role], None],
    ) -> None:
        self._options = options
        self._find_ids = find_ids
        self._log = log
        self._on_replaced = on_replaced
        self._topics: dict[Role, str] = {}
        self.ids: dict[str, str] = {}
        """By topic, as of the last check. It is replaced whole, so another thread may read it."""
        self._missed: set[str] = set()
        self._accepted: set[tuple[Role, str]] = set()

    @property
    def for_note(self) -> dict[str, str]:
        """Leaves out the dead-letter topic, since a contract may name another one."""
        roles = (role for role in self._topics if role is not Role.DEAD_LETTERS)
        return {role.value: found for role in roles if (found := self.ids.get(self._topics[role]))}

    def check(self, stream: Stream) -> set[Role]:
        """Gives the topics made anew since the last check, if the stream may go on. Else raises LossError.

        Call it after a fetch: then the records in hand are of the topic that was known before.
        """
        self._topics = self._topics_of(stream)
        found = self._find_ids(list(self._topics.values()))
        # A broker that has just started can miss a topic for a moment, so this only pauses the stream.
        for role, topic in self._topics.items():
            if topic not in found:
                self._missed.add(topic)
                restart = "" if role is Role.DEAD_LETTERS else f", and {self._restart(role)}"
                kind = RawTopicMissingError if role is Role.RAW else OutputError
                raise kind(
                    f"the {role} topic {topic} no longer exists, so {_LOSSES[role]}; create it again{restart}"
                )
        replaced = {role for role, topic in self._topics.items() if self._is_new(topic, found[topic])}
        for role in replaced:
            self._accept(role, self.ids[self._topics[role]])
        self.ids, self._missed = found, set()
        return replaced

    def check_note(self, noted: Mapping[str, str]) -> set[Role]:
        """Does what `check` does, for the time since the offset with these ids was committed."""
        current = self.for_note
        replaced = {Role(role) for role in current if noted.get(role, current[role]) != current[role]}
        for role in replaced:
            self._accept(role, noted[role])
        return replaced

    def pass_gap(self, lost: OffsetsLostError, position: int, first: int, end: int) -> str:
        """Describes why a partition from `first` to `end` lacks `position`, if the stream may go on."""
        where = f"partition {lost.partition} of {self._topics[Role.RAW]}"
        if position < first:
            problem = (
                f"{counted(first - position, 'offset')} of {where}, from {position}, were deleted unread"
            )
        elif position > end or lost.truncated:
            problem = f"{where} was truncated or made anew: the group is at {position}, and it ends at {end}"
        else:
            raise BrokerError(f"cannot find offset {position} in {where}")
        if not self._options.skip_lost_offsets:
            raise LossError(f"{problem}; add --skip-lost-offsets to go on from offset {first}")
        return f"{problem}; going on from offset {first}"

    def _is_new(self, topic: str, found: str) -> bool:
        if topic not in self.ids:
            return False
        if NO_ID in (found, self.ids[topic]):
            return topic in self._missed
        return found != self.ids[topic]

    def _accept(self, role: Role, old_id: str) -> None:
        topic = self._topics[role]
        problem = f"the {role} topic {topic} was deleted and made anew, so {_LOSSES[role]}"
        # People empty a dead-letter topic in this way, and no later verdict depends on what it held.
        if role is not Role.DEAD_LETTERS and not self._options.skip_lost_offsets:
            raise LossError(f"{problem}; {self._restart(role)} {_WAYS_ON[role]}")
        if old_id == NO_ID or (role, old_id) not in self._accepted:
            self._accepted.add((role, old_id))
            self._log.error(
                "topic_replaced", f"{problem}; going on with the new topic", name=topic, role=role
            )
            self._on_replaced(role)

    def _restart(self, role: Role) -> str:
        # Kafka drops a group's offsets with their topic, so a --start that was long ignored applies again.
        interferes = role is Role.RAW and self._options.start not in (None, "earliest")
        return "restart with --skip-lost-offsets" + " and without --start" * interferes

    def _topics_of(self, stream: Stream) -> dict[Role, str]:
        topics = {Role.RAW: stream.raw_topic}
        if stream.mode is not Mode.OBSERVE:
            topics |= {Role.CLEAN: stream.topic, Role.DEAD_LETTERS: stream.dead_letter_topic}
            if needs_key_state(stream):
                topics[Role.CHANGELOG] = changelog_of(group_of(stream, self._options.group_prefix))
        return topics
