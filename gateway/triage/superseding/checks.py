"""Chooses how one stream's superseded letters are found, and whether a replay leaves them out."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gateway.errors import UsageError
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.ledger import Ledger
from gateway.triage.letters import Letter
from gateway.triage.superseding.changes import NewerChanges
from gateway.triage.superseding.compacted import CompactedTopics
from gateway.triage.superseding.ordering import NewerByOrder
from gateway.wire.envelopes import envelope_named

Check = Callable[[Sequence[Letter]], list[bool]]


class SupersededCheck:
    def __init__(self, source: DeadLetters, ledger: Ledger, leave_out: bool | None) -> None:
        """Chooses the checks. Without `leave_out`, only the superseded changes to a table are left out."""
        stream = source.stream
        self.is_change_stream = envelope_named(stream.envelope).has_updates
        self.leaves_out = self.is_change_stream if leave_out is None else leave_out
        self.notes: list[str] = []
        """This is what could not be looked for."""
        self.where: list[str] = []
        """These are the topics in which a newer value would be overwritten, in words."""
        self._checks: list[Check] = []
        self._changes = NewerChanges(source, ledger) if self.is_change_stream else None
        if self._changes:
            self._checks.append(self._changes.superseded)
            self.where.append(f"of the same row in {stream.topic}")
        else:
            compacted = CompactedTopics(source.cluster, stream)
            self.notes += (
                f"cannot tell whether {topic} is compacted, so overwrites there are not looked for"
                for topic in compacted.unknown
            )
            if compacted.names:
                self._checks.append(compacted.superseded)
                self.where.append(f"on the compacted topic {' and '.join(compacted.names)}")
        if any(each.ordered_by for each in stream.objects):
            self._checks.append(NewerByOrder(source).superseded)
            self.where = self.where or [f"of the same key in {stream.topic}, going by orderedBy"]

    @property
    def reads_topics(self) -> bool:
        return bool(self._checks)

    def superseded(self, letters: Sequence[Letter]) -> list[bool]:
        verdicts = [False] * len(letters)
        for check in list(self._checks):
            try:
                verdicts = [known or found for known, found in zip(verdicts, check(letters), strict=True)]
            except UsageError as error:
                if self.leaves_out:
                    advice = "; --include-superseded replays without looking" * self.is_change_stream
                    raise UsageError(f"cannot tell which letters are superseded: {error}{advice}") from None
                self._checks.remove(check)
                self.notes.append(f"overwrites are not looked for: {error}")
        return verdicts

    def overtaken_meanwhile(self, letters: Sequence[Letter]) -> list[bool]:
        """Looks again, for letters that are being sent."""
        if self._changes and self.leaves_out:
            return self._changes.overtaken_meanwhile(letters)
        return [False] * len(letters)
