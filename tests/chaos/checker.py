"""What a `read_committed` reader must find. It shares no code with the gateway."""

import io
import time
from collections import Counter
from dataclasses import dataclass, field

import fastavro
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from tests.chaos.traffic import NUMBER
from tests.support.topics import PATIENCE, Record

FORWARDED = ("clean", "warned")


def verdicts(records, schemas):
    """Each of one partition's records with its verdict: one of FORWARDED, or its first error's code."""
    seen = set()
    for record in records:
        yield record, _verdict(record.value, schemas, seen)


def _verdict(value, schemas, seen):
    if value is None:
        return "clean"
    if value[0] != 0:
        return "framing"
    try:
        order = fastavro.schemaless_reader(io.BytesIO(value[5:]), schemas[int.from_bytes(value[1:5])])
    except EOFError:
        return "malformed"
    if order["amount"] < 0:
        return "range"
    if order["id"] in seen:
        return "duplicate"
    seen.add(order["id"])
    return "clean" if order["note"] == "ok" else "warned"


@dataclass
class Report:
    verdicts: Counter = field(default_factory=Counter)
    problems: dict = field(default_factory=dict)
    """The numbers of the records that were lost, repeated, misjudged, altered, out of order or invented."""

    def note(self, problem, number):
        self.problems.setdefault(problem, []).append(number)

    def __str__(self):
        found = [
            f"{len(numbers):,} {kind} (such as {numbers[:5]})" for kind, numbers in self.problems.items()
        ]
        return ", ".join(found) or "each once, in order, with its verdict"


def check(inputs, schemas, forwarded, dead_letters):
    """`inputs` has each partition's records. The outputs come in offset order within each partition."""
    expected = {
        int(record.header(NUMBER)): (record, verdict)
        for records in inputs.values()
        for record, verdict in verdicts(records, schemas)
    }
    report = Report(Counter(verdict for _, verdict in expected.values()))
    found = set()
    for records, read in ((forwarded, _read_forwarded), (dead_letters, _read_dead_letter)):
        latest = {}
        for record in records:
            number = int(record.header(NUMBER) or -1)
            if number in found or number not in expected:
                report.note("repeated" if number in found else "invented", number)
                continue
            found.add(number)
            source, verdict = expected[number]
            given, faithful = read(record, source)
            if given != verdict:
                report.note("misjudged", number)
            if not faithful or (record.value, record.key) != (source.value, source.key):
                report.note("altered", number)
            if number < latest.get(source.partition, 0):
                report.note("out of order", number)
            latest[source.partition] = number
    for number in sorted(expected.keys() - found):
        report.note("lost", number)
    return report


def _read_forwarded(record, source):
    verdict = "warned" if record.header("__contract.warnings") else "clean"
    return verdict, (record.partition, record.timestamp) == (source.partition, source.timestamp)


def _read_dead_letter(record, source):
    origin = [int(record.header(f"__contract.{name}")) for name in ("partition", "offset", "timestamp")]
    verdict = record.header("__contract.reason").partition(":")[0]
    return verdict, origin == [source.partition, source.offset, source.timestamp]


def scan(cluster, topic, isolation="read_committed"):
    """A topic that is no longer written to, without holding it in memory."""
    settings = {"group.id": "checker", "enable.auto.commit": False, "enable.partition.eof": True}
    tuning = {"isolation.level": isolation, "fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({**cluster.settings_for_clients, **settings, **tuning})
    unfinished, heard = set(cluster.partitions(topic)), time.monotonic()
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
    try:
        while unfinished:
            assert time.monotonic() - heard < PATIENCE, f"{topic} cannot be read"
            for message in consumer.consume(1000, 0.02):
                heard = time.monotonic()
                if message.error() is None:
                    place = message.timestamp()[1], message.partition(), message.offset()
                    yield Record(message.value(), message.key(), message.headers(), *place)
                else:
                    assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                    unfinished.discard(message.partition())
    finally:
        consumer.close()
