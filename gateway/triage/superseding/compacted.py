"""Finds where a replay would put an old value over a newer one, on a topic that keeps only the last."""

from __future__ import annotations

from collections.abc import Sequence

from gateway.contract.model import Stream
from gateway.errors import UsageError
from gateway.headers import Replay
from gateway.triage.letters import Letter, moment_of
from gateway.triage.scan import Cluster, Period, Scan


class CompactedTopics:
    """Reads those of the stream's clean and raw topics that are compacted, as they were before."""

    def __init__(self, cluster: Cluster, stream: Stream) -> None:
        topics = [topic for topic in (stream.topic, stream.raw_topic) if _may_exist(cluster, topic)]
        configs = {topic: cluster.admin.config(topic) for topic in topics}
        self.names = [topic for topic, config in configs.items() if config and config.compacted]
        self.unknown = [] if cluster.admin.is_mock else [topic for topic in topics if not configs[topic]]
        """These are the topics whose settings the cluster will not tell."""
        self._scans = [Scan(cluster, topic) for topic in self.names]
        self._raw_topic = stream.raw_topic

    def superseded(self, letters: Sequence[Letter]) -> list[bool]:
        """Tells for each letter whether its key has had another value since. Each call reads the topics."""
        keyed = [letter.about for letter in letters if letter.about and letter.record.key is not None]
        if not keyed or not self._scans:
            return [False] * len(letters)
        # On the clean topic only time tells the order. On the raw one, offsets do.
        times: dict[bytes | None, int] = dict.fromkeys((letter.record.key for letter in letters), -1)
        offsets: dict[tuple[int, bytes | None], int] = {}
        # An earlier replay's record counts from when it was first sent.
        replayed: dict[bytes | None, int] = {}
        since = Period(moment_of(min(about.timestamp or 0 for about in keyed)))
        for scan in self._scans:
            for record in scan.records(since):
                if record.key is None or record.key not in times:
                    continue
                if scan.topic != self._raw_topic:
                    times[record.key] = record.timestamp or 0
                elif replay := Replay.of(record.headers):
                    replayed[record.key] = max(replayed.get(record.key, -1), replay.timestamp or 0)
                else:
                    offsets[record.partition, record.key] = record.offset
        verdicts = []
        for record, about, *_ in letters:
            assert about is not None
            key, time = record.key, about.timestamp or 0
            verdicts.append(
                times[key] >= time
                or offsets.get((about.partition, key), -1) > about.offset
                or replayed.get(key, -1) > time
            )
            # Letters are not always oldest first: one that came back from a replay lies behind newer ones.
            if key is not None:
                replayed[key] = max(replayed.get(key, -1), time)
        return verdicts


def _may_exist(cluster: Cluster, topic: str) -> bool:
    try:
        return cluster.admin.partitions(topic) is not None
    except UsageError:  # A replay needs no ACL on the clean topic.
        return True
