"""Keeps the console's connection to Kafka, and tells within seconds that Kafka does not answer."""

from __future__ import annotations

import time
from contextlib import suppress

from gateway.console.background import Task, ends_by
from gateway.errors import OutageError, UsageError
from gateway.kafka.failures import BrokerError
from gateway.triage.scan import Cluster


class Connection:
    """A connection probes Kafka for each page, and is made anew after an outage. Threads can share it."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        """This is connected once `require` has returned."""
        self.probe = Task("console-probe", self._probe)
        self._must_reconnect = False

    def require(self, seconds: float) -> None:
        """Waits for Kafka to answer.

        Raises OutageError if it is late, and UsageError if it refuses the login.
        """
        run = self.probe.run()
        if ends_by(run, time.monotonic() + seconds):
            return run.result()
        # The client tries for much longer, and only then says why it failed.
        if self.probe.latest and (earlier := self.probe.latest.exception()):
            raise BrokerError(str(earlier))
        address = self.cluster.settings.bootstrap_servers
        raise BrokerError(f"cannot reach Kafka at {address}: no answer in {seconds:g} s")

    def reconnect(self) -> None:
        """Has the next probe connect afresh. A client from before a restart may never find a coordinator."""
        self._must_reconnect = True

    def _probe(self) -> None:
        cluster = Cluster(self.cluster.settings) if self._must_reconnect else self.cluster
        admin = cluster.admin
        self.cluster, self._must_reconnect = cluster, False
        admin.client.poll(0)  # Its log and errors pile up otherwise.
        try:
            with suppress(UsageError):  # A denial is an answer too.
                admin.partitions("__consumer_offsets")
        except OutageError:
            self.reconnect()
            raise
