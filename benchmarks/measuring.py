"""The cost and latency of a process that drains a topic, seen from outside."""

import statistics
import threading
import time
from dataclasses import dataclass

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.processes import cpu_seconds, mebibytes
from benchmarks.rig import PARTITIONS, Feed, Rig, Running


@dataclass(frozen=True)
class Drained:
    cpu_microseconds: float
    """For each record, in all of the process's threads, once it is warm."""
    records_per_second: float
    peak_megabytes: float
    megabytes_by_tenth: list[float]


def drain(rig: Rig, kind: str, feeds: list[Feed], warm_up: float = 0.1, **terms: bool) -> Drained:
    """`warm_up` is the share of the records that go by before the measuring starts."""
    total = sum(feed.records for feed in feeds)
    with rig.running(kind, feeds, **terms) as running:
        start, done, tenths, began = None, 0, [], time.monotonic()
        while done < total:
            time.sleep(0.05)
            _require_alive(running)
            before, done = done, sum(sum(rig.kafka.committed(group).values()) for group in running.groups)
            now = (done, cpu_seconds(running.process.pid), time.monotonic())
            if start is None and before < done < total and done >= warm_up * total:
                start = now
            tenths += [_megabytes(running)] * (done * 10 // total - len(tenths))
        start = start or (0, 0.0, began)  # Too short a run to leave its start-up out.
        records, cpu, wall = (end - begin for end, begin in zip(now, start, strict=True))
        bad = feeds[0].records if terms.get("reject_all") else feeds[0].bad_records
        _require_destination(rig, running, feeds[0].records - bad, bad)
        return Drained(cpu / records * 1e6, records / wall, _megabytes(running, peak=True), tenths)


def latency(rig: Rig, kind: str, feed: Feed, seconds: int, rate: int = 1000) -> tuple[float, float]:
    """The median and 99th percentile, in milliseconds, from `produce` to a `read_committed` reader."""
    sent: dict[bytes, float] = {}
    warm_up = 3 * rate
    count = warm_up + seconds * rate

    def send() -> None:
        producer, start = Producer({"bootstrap.servers": rig.kafka.address}), time.monotonic()
        for number in range(count):
            time.sleep(max(0, start + number / rate - time.monotonic()))
            key, value = next(feed.more)
            sent[key] = time.monotonic()
            producer.produce(feed.topic, value, key)
        producer.flush()

    with rig.running(kind, [feed]) as running:
        reader = Consumer({"bootstrap.servers": rig.kafka.address, "group.id": "latency"})
        reader.assign([TopicPartition(running.clean, partition, 0) for partition in range(PARTITIONS)])
        sender, delays = threading.Thread(target=send), []
        while len(delays) < count:
            _require_alive(running)
            if message := reader.poll(0.5):
                # The feed's own records come first, and show that the process is ready.
                if at := sent.get(message.key() or b""):
                    delays.append((time.monotonic() - at) * 1000)
                elif sender.ident is None:
                    sender.start()
        sender.join()
        reader.close()
    percentiles = statistics.quantiles(delays[warm_up:], n=100)
    return percentiles[49], percentiles[98]


def _megabytes(running: Running, *, peak: bool = False) -> float:
    return mebibytes(running.process.pid, peak=peak) * 2**20 / 1e6


def _require_alive(running: Running) -> None:
    if running.process.poll() is not None:
        raise RuntimeError(f"the process ended early:\n{running.log.read_text()[-3000:]}")


def _require_destination(rig: Rig, running: Running, good: int, bad: int) -> None:
    """A figure means nothing if the records went the other way."""
    reader = Consumer({"bootstrap.servers": rig.kafka.address, "group.id": "count"})
    clean, letters = (
        sum(reader.get_watermark_offsets(TopicPartition(topic, n), 10)[1] for n in range(PARTITIONS))
        for topic in (running.clean, f"{running.clean}.dlq")
    )
    reader.close()
    # Offsets count the markers of transactions too.
    if clean < good or letters < bad or (clean and not good) or (letters and not bad):
        raise RuntimeError(
            f"{clean} forwarded and {letters} dead-lettered:\n{running.log.read_text()[-3000:]}"
        )
