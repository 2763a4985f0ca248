"""Three Apache Kafka nodes that hold three copies of everything, so that any one may go."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from confluent_kafka import KafkaException

from tests.support.broker import QUICK_GROUPS, Broker
from tests.support.topics import PATIENCE, Cluster, eventually

ENDS = (signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP)
"""A stopped node keeps its connections and answers nothing, like one behind a split network."""

_SETTINGS = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    "broker.session.timeout.ms": 6000,
    "broker.heartbeat.interval.ms": 500,
    **QUICK_GROUPS,
}


class ReplicatedCluster(Cluster):
    def __init__(self, folder):
        self.nodes = {n: Broker(folder / str(n), {**_SETTINGS, "node.id": n}) for n in (1, 2, 3)}
        voters = ",".join(f"{n}@127.0.0.1:{node.ports['CONTROLLER']}" for n, node in self.nodes.items())
        for node in self.nodes.values():
            node.settings["controller.quorum.voters"] = voters
        super().__init__(",".join(node.address for node in self.nodes.values()))

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Broker.start, self.nodes.values()))
            self._await_copies()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self.nodes.values():
            if node.process:
                node.kill()

    def new_trusted_user(self):
        """Client properties. Nobody is asked for a name here."""
        return self.settings_for_clients

    @contextmanager
    def without(self, node, end):
        """Sends it one of `ENDS`, and afterwards brings it back and waits until it has caught up."""
        self._await_copies()
        node.process.send_signal(end)
        if end != signal.SIGSTOP:
            node.process.wait(PATIENCE)
        try:
            yield
        finally:
            if end == signal.SIGSTOP:
                node.process.send_signal(signal.SIGCONT)
            else:
                node.start()
        self._await_copies()

    def _await_copies(self):
        def in_sync():
            try:
                topics = self.admin.list_topics(timeout=5).topics.values()
            except KafkaException:
                return False
            return all(len(each.isrs) == len(self.nodes) for t in topics for each in t.partitions.values())

        self._admin = None
        eventually(in_sync, "every partition to have three copies")
