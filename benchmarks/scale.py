"""Many contracts, large records and long changelogs, on Apache Kafka.

    python -m benchmarks.scale idle backlog --contracts 300

Without a row's name it runs them all. Each row checks that its records arrived, or that its keys came back.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.processes import connections, cpu_seconds, mebibytes, threads
from benchmarks.rig import kafka_for_benchmarks, print_table
from tests.support.gateway import Gateway
from tests.support.pipeline import FIELDS, KEYED_FIELDS, Pipeline, order
from tests.support.topics import Cluster, eventually

_PATIENCE = 1800
_IDLE_SECONDS = 30
_HOUR = 3_600_000
_TEXT = {"name": "text", "logicalType": "string"}


@dataclass(frozen=True)
class Scale:
    """Each public method is a row. It returns what was done, and what was measured."""

    kafka: Cluster
    folder: Path
    contracts: int = 300
    keys: int = 500_000

    def idle(self) -> tuple[str, str]:
        with self._pipelines(self.contracts) as pipelines, self._running(pipelines) as gateway:
            _wait(gateway, lambda: gateway.get("/readyz")[0] == 200)
            time.sleep(_IDLE_SECONDS / 2)
            before, began = _total(cpu_seconds, gateway), time.monotonic()
            time.sleep(_IDLE_SECONDS)
            cores = (_total(cpu_seconds, gateway) - before) / (time.monotonic() - began)
            held = (
                f"{_total(threads, gateway):,} threads, {_total(connections, gateway):,} connections, "
                f"{_total(mebibytes, gateway):.0f} MiB"
            )
            waits = []
            for pipeline in pipelines[:: max(1, len(pipelines) // 30)]:
                with _probe(pipeline, 0) as passage:
                    waits.append(passage(0))
        return (
            f"{self.contracts:,} contracts, idle",
            f"{cores:.2f} cores, {held}; a record passes within {max(waits):.2f} s",
        )

    def backlog(self) -> tuple[str, str]:
        chance = random.Random(1)
        values = [order(number, text=chance.randbytes(480).hex()) for number in range(1000)]
        with self._pipelines(self.contracts) as pipelines:
            self._send((pipeline.raw, value, 0, 0) for pipeline in pipelines for value in values)
            with self._running(pipelines) as gateway:
                scrape = _drain(gateway, len(values) * len(pipelines))
                peak = _total(partial(mebibytes, peak=True), gateway)
                return (
                    f"{self.contracts:,} contracts, each with a backlog of 1,000 records of 1 kB",
                    f"{peak:.0f} MiB at the peak, {_total(cpu_seconds, gateway):.0f} s of CPU; "
                    f"the slowest scrape takes {scrape:.2f} s",
                )

    def large(self) -> tuple[str, str]:
        with self._pipelines(1) as [pipeline]:
            texts = ["small"] * 40_000 + ["large " * 150_000] * 1500
            self._send((pipeline.raw, order(number, text=text), 0, 0) for number, text in enumerate(texts))
            with self._running([pipeline]) as gateway:
                _drain(gateway, len(texts))
                return (
                    "40,000 small records, then 1,500 of 900 kB that compress well",
                    f"{mebibytes(gateway.process.pid, peak=True):.0f} MiB at the peak",
                )

    def window(self) -> tuple[str, str]:
        (short, _), (long, keys) = (self._restore(windows) for windows in (1, 10))
        return (
            f"Restoring {keys:,} keys from a changelog that holds ten times the window",
            f"{long / short:.2f} times the CPU of one that holds the window",
        )

    def key(self) -> tuple[str, str]:
        seconds, keys = self._restore(1)
        return f"Restoring a key, of {keys:,}", f"{seconds / keys * 1e6:.2f} µs"

    def kept(self) -> tuple[str, str]:
        with (
            self._remembering(4 * self.keys, 1, partitions=2) as pipeline,
            self._running([pipeline]) as first,
        ):
            _wait(first, lambda: first.metric("state_keys") == 4 * self.keys)
            with self._running([pipeline]) as second:
                _wait(second, lambda: second.metric("state_keys") == 2 * self.keys)
                [given] = map(int, second.events("assigned")[-1]["offsets"])
                restores, waits = len(first.events("restored")), []
                with _probe(pipeline, 1 - given) as passage:
                    second.process.terminate()
                    while len(first.events("restored")) == restores:
                        waits.append(passage(-1 - len(waits)))
            began, ended = (_moment(first.events(name)[-1]) for name in ("assigned", "restored"))
        return (
            "A partition that a process keeps, while it restores one that it gained",
            f"a record passes within {max(waits):.2f} s, during a restore of {ended - began:.2f} s",
        )

    def _restore(self, windows: int) -> tuple[float, int]:
        """The least CPU seconds of three restores, and the keys that came back."""
        runs = []
        with self._remembering(self.keys * windows, windows) as pipeline:
            for _ in range(3):
                with self._running([pipeline]) as gateway:
                    _wait(gateway, lambda: gateway.events("started"), 0.002)
                    before = cpu_seconds(gateway.process.pid)
                    [restored] = _wait(gateway, lambda: gateway.events("restored"), 0.002)
                    runs.append(cpu_seconds(gateway.process.pid) - before)
        if not self.keys <= restored["keys"] < 1.1 * self.keys + 4096:
            raise RuntimeError(f"{restored['keys']} keys came back, and the window holds {self.keys}")
        return min(runs), restored["keys"]

    @contextmanager
    def _remembering(self, keys: int, windows: int, partitions: int = 1) -> Iterator[Pipeline]:
        """A stream that has forwarded so many keys, whose timestamps are spread over so many windows."""
        with self._pipelines(1, partitions) as [pipeline]:
            pipeline.write(KEYED_FIELDS, uniqueWithin="1h")
            span = windows * _HOUR
            start = int(time.time() * 1000) - span
            self._send(
                (pipeline.raw, b'{"id": %d}' % number, number % partitions, start + number * span // keys)
                for number in range(keys)
            )
            with self._running([pipeline]) as gateway:
                _drain(gateway, keys)
            yield pipeline

    @contextmanager
    def _pipelines(self, count: int, partitions: int = 1) -> Iterator[list[Pipeline]]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        pipelines = [Pipeline(self.kafka, folder) for _ in range(count)]
        for pipeline in pipelines:
            pipeline.write((*FIELDS, _TEXT))
        for start in range(0, count, 100):
            names = (
                name for each in pipelines[start : start + 100] for name in (each.raw, each.clean, each.dlq)
            )
            self.kafka.create(*names, partitions=partitions)
        try:
            yield pipelines
        finally:
            topics = [
                topic for each in pipelines for topic in (each.raw, each.clean, each.dlq, each.changelog)
            ]
            for deletion in self.kafka.admin.delete_topics(topics).values():
                deletion.exception()

    @contextmanager
    def _running(self, pipelines: Sequence[Pipeline]) -> Iterator[Gateway]:
        flags = "--create-topics", "--keep-going", "--state-memory", "1Gi"
        gateway = Gateway(self.folder, pipelines[0].folder, "-b", self.kafka.address, *flags)
        try:
            yield gateway
            gateway.stop()
        finally:
            gateway.kill()

    def _send(self, records: Iterable[tuple[str, bytes, int, int]]) -> None:
        """Each is a topic, a value, a partition and a timestamp."""
        settings = {"compression.type": "zstd", "linger.ms": 20, "enable.idempotence": True}
        producer, queued = Producer(self.kafka.settings_for_clients | settings), 0
        for topic, value, partition, timestamp in records:
            producer.produce(topic, value, partition=partition, timestamp=timestamp)
            if (queued := queued + 1000 + len(value)) > 50_000_000:
                queued = producer.flush()
        producer.flush()


@contextmanager
def _probe(pipeline: Pipeline, partition: int) -> Iterator[Callable[[int], float]]:
    """Gives a function that sends an order, and returns the seconds until the clean topic shows it."""
    settings = pipeline.kafka.settings_for_clients
    producer = Producer(settings | {"linger.ms": 0})
    reader = Consumer(settings | {"group.id": "probe", "enable.auto.commit": False, "fetch.wait.max.ms": 20})
    end = reader.get_watermark_offsets(TopicPartition(pipeline.clean, partition), 60)[1]
    reader.assign([TopicPartition(pipeline.clean, partition, end)])
    producer.list_topics(pipeline.raw, 60)

    def passage(number: int) -> float:
        began = time.monotonic()
        producer.produce(pipeline.raw, order(number), partition=partition)
        message = reader.poll(120)
        if message is None or json.loads(message.value() or b"")["id"] != number:
            raise RuntimeError(f"order {number} did not reach {pipeline.clean}")
        return time.monotonic() - began

    try:
        yield passage
    finally:
        producer.flush()
        reader.close()


def _drain(gateway: Gateway, records: int) -> float:
    """Wait until so many records are forwarded, and return the seconds that the slowest scrape took."""
    scrapes = []

    def forwarded() -> bool:
        began = time.monotonic()
        lines = gateway.get("/metrics")[1].splitlines()
        scrapes.append(time.monotonic() - began)
        counts = (line for line in lines if line.startswith("contract_gateway_records_total"))
        return sum(float(line.split()[-1]) for line in counts if '"forwarded"' in line) == records

    _wait(gateway, forwarded, 2)
    return max(scrapes)


def _wait(gateway: Gateway, condition: Callable[[], Any], pause: float = 1) -> Any:
    eventually(lambda: gateway.process.poll() is not None or gateway.events("listening"), timeout=_PATIENCE)
    deadline = time.monotonic() + _PATIENCE
    while gateway.process.poll() is None and time.monotonic() < deadline:
        if result := condition():
            return result
        time.sleep(pause)
    raise RuntimeError(f"the gateway ended, or did not get there:\n{gateway.log[-3000:]}")


def _total(measure: Callable[[int], float], gateway: Gateway) -> float:
    """Over the gateway and its workers, if it has so many streams that it needs some."""
    return sum(
        map(measure, [gateway.process.pid, *(each["pid"] for each in gateway.events("worker_started"))])
    )


def _moment(event: dict[str, Any]) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()


ROWS = ("idle", "backlog", "large", "window", "key", "kept")
_BY_CONTRACTS = ("idle", "backlog")


def measure(
    kafka: Cluster,
    folder: Path,
    rows: Sequence[str] = ROWS,
    contracts: Sequence[int] = (300, 1000),
    keys: int = Scale.keys,
) -> None:
    cases = [(row, count) for row in rows for count in (contracts if row in _BY_CONTRACTS else [1])]
    print_table(["Work", "Measured"], (getattr(Scale(kafka, folder, n, keys), row)() for row, n in cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="|".join(ROWS))
    parser.add_argument("--contracts", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--keys", type=int, default=Scale.keys, help="in one window")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder, kafka_for_benchmarks(Path(folder)) as kafka:
        measure(kafka, Path(folder), options.rows or ROWS, options.contracts, options.keys)


if __name__ == "__main__":
    main()
