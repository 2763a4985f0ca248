"""One stream under traffic, its gateway processes, and ways to see from outside what they are doing."""

import random
import signal
import time
from contextlib import ExitStack

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests.chaos import checker
from tests.chaos.traffic import Traffic
from tests.support.gateway import Gateway
from tests.support.pipeline import KEYED_FIELDS, Pipeline
from tests.support.registries import FaultyRegistry
from tests.support.secured import as_flags
from tests.support.topics import PATIENCE, Cluster, eventually, unique

PARTITIONS = 4
_TIMEOUTS = {"transaction.timeout.ms": 4000, "topic.metadata.refresh.interval.ms": 1000}
_CLASSIC_TIMEOUTS = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}
_IN_FLIGHT_SECONDS = 0.4
_ASK_SECONDS = 10


class Rig(ExitStack):
    def __init__(self, broker, folder, seed, rate):
        super().__init__()
        self.broker = broker
        self.random = random.Random(seed)
        self.registry = self.enter_context(FaultyRegistry())
        self.stream = Pipeline(broker, folder)
        self.stream.write(KEYED_FIELDS, format="avro", framing="registry")
        self.stream.create(PARTITIONS)
        self.traffic = Traffic(broker, self.registry, self.stream.raw, PARTITIONS, seed, rate)
        self.callback(self.traffic.stop)
        self.running = []
        self.unread = {}
        """For a partition, the offsets that were deleted before any gateway read them."""
        self._onlooker = Cluster(broker.address)
        self._flags = []
        self._client_ids = {}
        self.login = broker.new_trusted_user()

    def begin(self, *flags, protocol="classic", **properties):
        """Returns once two gateways share the traffic."""
        timeouts = _TIMEOUTS | (_CLASSIC_TIMEOUTS if protocol == "classic" else {})
        self._flags = [
            *flags,
            *as_flags({**self.login, **timeouts, "group.protocol": protocol, **properties}),
        ]
        self.start()
        self.start()
        self.traffic.start()
        self.await_flow()

    def start(self, *flags):
        client_id = unique("gateway")
        own = ["--registry", self.registry.url, "--create-topics", "-X", f"client.id={client_id}"]
        gateway = Gateway(self.stream.folder, self.stream.contract, *own, *self._flags, *flags)
        self.callback(gateway.kill)
        self._client_ids[gateway] = client_id
        self.running.append(gateway)
        return gateway

    def kill(self, gateway):
        assert gateway.process.poll() is None, f"a gateway ended by itself:\n{gateway.log}"
        self.running.remove(gateway)
        gateway.kill()

    def stop(self, gateway):
        self.running.remove(gateway)
        gateway.process.send_signal(signal.SIGTERM)
        gateway.process.send_signal(signal.SIGCONT)
        assert gateway.wait() == 0, gateway.log

    def pick(self):
        return self.random.choice(self.running)

    def until(self, condition, what):
        """Fails at once if a gateway ends, and bears with a broker that is not answering."""

        def met():
            for gateway in self.running:
                assert gateway.process.poll() is None, f"a gateway ended before {what}:\n{gateway.log}"
            try:
                return condition()
            except KafkaException:
                self.look_afresh()
                return False

        return eventually(met, what, 2 * PATIENCE)

    def group(self):
        name = self.stream.group
        described = self._onlooker.admin.describe_consumer_groups([name], request_timeout=_ASK_SECONDS)
        return described[name].result(PATIENCE)

    def partitions_of(self, gateway):
        """As the group's coordinator has it."""
        own = (member for member in self.group().members if member.client_id == self._client_ids[gateway])
        return {at.partition for member in own for at in member.assignment.topic_partitions}

    def look_afresh(self):
        """A client that has lived through a broker's end may never find the group's coordinator again."""
        self._onlooker = Cluster(self.broker.address)

    def await_flow(self, gateways=None):
        """Until these own all partitions between them, and readers get new records from every one."""
        gateways, everything = gateways or self.running, set(self.traffic.sent)

        def shared():
            shares = [self.partitions_of(gateway) for gateway in gateways]
            return all(shares) and set().union(*shares) == everything

        self.until(shared, "the partitions to be shared")
        before = self.until(lambda: self.ends(everything), "the clean topic's offsets")
        self.until(
            lambda: all(end > before[n] for n, end in self.ends(everything, committed=True).items()),
            "records to flow",
        )

    def await_pause(self, cause):
        """The message of a gateway whose metric and log both give this cause. It must still be live."""
        paused = self.until(lambda: [g for g in self.running if g.metric("paused", cause=cause)], "a pause")
        assert [gateway.get("/healthz")[0] for gateway in self.running] == [200] * len(self.running)
        return [event for event in paused[0].events("paused") if event["cause"] == cause][-1]["message"]

    def await_resumption(self):
        self.until(lambda: not any(gateway.metric("paused") for gateway in self.running), "the pause to end")
        self.await_flow()

    def ends(self, partitions, *, committed=False, topic=None):
        """Where the clean topic ends. For a `committed` reader that is at the first open transaction."""
        asked = {TopicPartition(topic or self.stream.clean, n): OffsetSpec.latest() for n in partitions}
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        answers = self._onlooker.admin.list_offsets(
            asked, isolation_level=level, request_timeout=_ASK_SECONDS
        )
        ends = {at.partition: answer.result().offset for at, answer in answers.items()}
        if min(ends.values()) < 0:
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
        return ends

    def positions(self):
        return {n: offset for (_, n), offset in self._onlooker.committed(self.stream.group).items()}

    def has_open_transaction(self, partitions):
        return bool(partitions) and self.ends(partitions, committed=True) != self.ends(partitions)

    def stays(self, condition):
        """Whether it holds now, and again once a stopped process's last requests have landed."""
        return condition() and (time.sleep(_IN_FLIGHT_SECONDS) or condition())

    def freeze_when(self, gateway, unfinished):
        """Stop it again and again, and leave it stopped once `unfinished(its partitions)` holds."""

        def caught():
            partitions = self.partitions_of(gateway)
            self.traffic.send(200)
            time.sleep(self.random.uniform(0, 0.08))
            gateway.process.send_signal(signal.SIGSTOP)
            if self.stays(lambda: unfinished(partitions)):
                return True
            gateway.process.send_signal(signal.SIGCONT)
            return False

        self.until(caught, "a gateway to be caught in mid-batch")

    def catch_up(self):
        self.traffic.flush()
        ends = {n: len(records) for n, records in self.traffic.sent.items() if records}
        self.until(lambda: ends.items() <= self.positions().items(), "the gateways to catch up")

    def finish(self):
        """The checker's report, and how many records the outputs hold that it was right not to see."""
        self.traffic.stop()
        self.catch_up()
        for gateway in list(self.running):
            self.stop(gateway)
        outputs = self.stream.clean, self.stream.dlq
        for topic in outputs:
            self._await_transactions(topic)
        inputs = {
            n: [record for record in records if record.offset not in self.unread.get(n, ())]
            for n, records in self.traffic.sent.items()
        }
        report = checker.check(inputs, self.traffic.schemas, *(checker.scan(self.broker, t) for t in outputs))
        written = sum(1 for topic in outputs for _ in checker.scan(self.broker, topic, "read_uncommitted"))
        return report, written - report.verdicts.total() - len(report.problems.get("repeated", ()))

    def _await_transactions(self, topic):
        partitions = self.broker.partitions(topic)
        self.until(
            lambda: self.ends(partitions, topic=topic) == self.ends(partitions, topic=topic, committed=True),
            "open transactions to end",
        )
