"""Notices that the ledger was deleted or made anew, after which every letter would look unreplayed.

Its topic id must be kept somewhere else. A replay leaves it with an offset on the dead-letter topic, under
a group that has the ledger's name and never has a member.
"""

from __future__ import annotations

from contextlib import suppress

from gateway.contract.model import Stream
from gateway.errors import GatewayError, UsageError
from gateway.kafka.admin import Admin
from gateway.triage.ledger import LedgerError, ledger_topic

_MARK = "ledger "


class LedgerIdentity:
    def __init__(self, admin: Admin, stream: Stream) -> None:
        """Notes which ledger there is, and so must be made before the ledger is read."""
        self._admin = admin
        self._letters = stream.dead_letter_topic
        self._name = ledger_topic(stream).name
        self._id = self._current()
        self._noted = False

    def loss(self) -> str | None:
        """Says what happened, if an earlier replay knew another ledger."""
        # The ACL for the group is optional, and without it there is nothing to compare.
        with suppress(UsageError):
            note = self._admin.group_note(self._name, self._letters)
            if note.startswith(_MARK) and note.removeprefix(_MARK) != self._id:
                return (
                    f"the ledger {self._name} was deleted or made anew since the last replay, so letters "
                    "that were replayed would be sent again; leave those out with --since, and add "
                    "--accept-lost-ledger"
                )
        return None

    def verify(self) -> None:
        """Checks before each transaction that the ledger is the one that was read. Raises LedgerError."""
        current = self._current()
        if self._id is not None and current != self._id:
            raise LedgerError(f"the ledger {self._name} was deleted or made anew during this replay")
        self._id = current
        if not self._noted and current is not None:
            with suppress(GatewayError):
                self._admin.set_group_note(self._name, self._letters, _MARK + current)
            self._noted = True

    def _current(self) -> str | None:
        return self._admin.topic_ids([self._name]).get(self._name)
