"""Gives one replay or dismissal at a time the right to write a stream's ledger."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Self

from gateway.errors import GatewayError
from gateway.kafka.transactions import FencedError, Outgoing, SoleWriter
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.ledger import Ledger, LedgerError, ledger_topic, require_no_expiry
from gateway.triage.ledger_identity import LedgerIdentity
from gateway.wording import counted

TRANSACTION_RECORDS = 2000


class LedgerWriter:
    """A writer reads the ledger when it is entered. With `execute` it first stops any other writer."""

    def __init__(self, source: DeadLetters, *, execute: bool, accept_loss: bool) -> None:
        self._source, self._execute, self._accept_loss = source, execute, accept_loss
        self._topic = ledger_topic(source.stream)
        self._writer: SoleWriter | None = None
        self._stack = ExitStack()
        self.ledger = Ledger()
        self.loss: str | None = None
        """This is what happened, if the ledger is not the one that the last writer knew."""
        self.written = 0
        """This counts the records that it has entered."""

    def __enter__(self) -> Self:
        cluster, stream = self._source.cluster, self._source.stream
        self._identity = LedgerIdentity(cluster.admin, stream)
        self.loss = None if self._accept_loss else self._identity.loss()
        if self._execute:
            if self.loss:
                raise LedgerError(self.loss)
            require_no_expiry(cluster, stream)
            try:
                self._writer = self._stack.enter_context(SoleWriter(cluster.settings, self._topic.name))
            except FencedError:
                raise self._taken_over() from None
        # Only now: the writer before this one could commit until it was stopped.
        self.ledger = Ledger.read(cluster, stream)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def commit(
        self, records: Sequence[Outgoing], letters: int, approve: Callable[[], bool] | None = None
    ) -> bool:
        """Writes the records for so many letters as one, unless `approve` objects. Raises RefusedError."""
        assert self._writer is not None
        admin = self._source.cluster.admin
        if not self.written and not admin.partitions(self._topic.name):
            admin.create([self._topic])
        self._identity.verify()
        try:
            committed = self._writer.commit(records, approve)
        except FencedError:
            raise self._taken_over() from None
        self.written += letters * committed
        return committed

    def await_visible(self) -> None:
        if self._writer:
            self._writer.await_visible()

    def _taken_over(self) -> GatewayError:
        return GatewayError(
            f"another replay or dismissal of {self._source.topic} took over, or this one stalled, after "
            f"{counted(self.written, 'record')}; running it again does only what is left"
        )
