"""Asks Kafka and the metrics for the streams' health, and never waits long for either."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from gateway.console.background import Task
from gateway.console.connection import Connection
from gateway.console.health.guarantees import windows_of
from gateway.console.health.readings import MetricsSource, Readings
from gateway.console.health.summary import Health, health_of
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import GatewayError, OutageError
from gateway.kafka.lag import GroupLag, group_lag
from gateway.relay.options import group_of

# An older answer could show a gateway as running long after it has stopped.
_MAX_AGE_SECONDS = 30


class Monitor:
    """A monitor asks for the streams' groups and metrics in the background. Threads can share it."""

    def __init__(
        self,
        streams: Sequence[Stream],
        connection: Connection,
        group_prefix: str,
        source: MetricsSource | None,
    ) -> None:
        self._connection, self._group_prefix = connection, group_prefix
        self._groups = {each.topic: Task("console-group", partial(self._group, each)) for each in streams}
        windows = {window for stream in streams for window in windows_of(stream)}
        self.metrics = Task("console-metrics", partial(source.read, windows) if source else Readings)
        self._has_source = source is not None

    @property
    def tasks(self) -> list[Task[GroupLag] | Task[Readings]]:
        return [*self._groups.values(), self.metrics]

    def ask_metrics(self) -> Callable[[float], Readings]:
        """Starts to read the metrics. The function that it gives waits for them until a deadline."""
        run = self.metrics.run()

        def wait(deadline: float) -> Readings:
            ended = self.metrics.newest(run, deadline, _MAX_AGE_SECONDS)
            return ended.result() if ended else Readings(problems=["they have not answered yet"])

        return wait

    def ask_group(self, stream: Stream) -> Callable[[float], GroupLag | str | None]:
        """Starts to ask for a stream's group. What it gives waits for that, or for the reason why not."""
        task = self._groups[stream.topic]
        run = task.run()

        def wait(deadline: float) -> GroupLag | str | None:
            ended = task.newest(run, deadline, _MAX_AGE_SECONDS)
            try:
                return ended.result() if ended else None
            except GatewayError as error:
                return str(error)

        return wait

    def health(
        self, contract: Contract, stream: Stream, group: GroupLag | str | None, readings: Readings
    ) -> Health:
        known = None if isinstance(group, str) else group
        health = health_of(contract, stream, known, readings.streams.get((contract.id, stream.topic)))
        if isinstance(group, str):
            health.notes.append(f"The lag is not known: {group}")
        elif group and not health.mode and group.name != group_of(stream, self._group_prefix):
            health.notes.append(f"The gateway runs in the group {group.name}, so not in {stream.mode} mode.")
        health.problems = [f"The metrics cannot be read: {problem}" for problem in readings.problems]
        if self._has_source and not (health.mode or readings.problems):
            health.notes.append("The metrics show no gateway for this stream.")
        return health

    def _group(self, stream: Stream) -> GroupLag:
        """Gives the stream's own group, unless only the one that `run --mode` would choose has members."""
        cluster = self._connection.cluster
        opposite = stream.model_copy(
            update={"mode": Mode.ENFORCE if stream.mode is Mode.OBSERVE else Mode.OBSERVE}
        )
        name, other = (group_of(each, self._group_prefix) for each in (stream, opposite))
        try:
            own = group_lag(cluster.admin, cluster.settings, name, stream.raw_topic)
            # An observer must not hide that the gateway which used to forward is gone.
            if own.members == 0 and not own.has_started and cluster.admin.members(other):
                return group_lag(cluster.admin, cluster.settings, other, stream.raw_topic)
        except OutageError:
            self._connection.reconnect()
            raise
        return own
