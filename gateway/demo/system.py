"""Starts the whole system on one machine: broker, registry, producers and the gateway between them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from gateway.contract.loading import load_contracts
from gateway.demo.examples import contracts_folder
from gateway.demo.producers import Phase, ShopProducer
from gateway.demo.registry import EmbeddedRegistry
from gateway.demo.shop import TEAMS
from gateway.demo.sidecar import Sidecar
from gateway.demo.watch import StreamWatch
from gateway.kafka.mock_cluster import MockCluster
from gateway.kafka.reading import Record, TopicReader
from gateway.kafka.settings import KafkaSettings
from gateway.limits import DEFAULT_LIMITS
from gateway.registry.factory import open_registry
from gateway.registry.settings import RegistrySettings
from gateway.triage.decoding import Decoder, UndecodableError

_PATIENCE_SECONDS = 120
_MOCK_PARTITIONS = range(4)
# Then a tenth of the pace, since the embedded broker drops what is past 5 MiB a partition.
_BUSY_SECONDS = 60


@dataclass(frozen=True)
class Pipeline:
    """Holds one stream of the demo, from its producer to what came of its records."""

    producer: ShopProducer
    watch: StreamWatch
    dead_letters: TopicReader
    decoder: Decoder

    @property
    def settled(self) -> bool:
        outcomes, read = self.watch.outcomes, sum(reason.count for reason in self.watch.reasons.values())
        return outcomes.total() >= self.producer.sent and read >= outcomes["dead_lettered"]

    def decoded(self, record: Record) -> Any:
        """Gives the plain value of one of the producer's records, or None where its bytes have none."""
        try:
            return self.decoder.value(record)[0]
        except UndecodableError:
            return None


class Demo:
    def __init__(
        self, cluster: MockCluster, registry_url: str, sidecar: Sidecar, pipelines: list[Pipeline]
    ) -> None:
        self.kafka: KafkaSettings = cluster.settings
        self.registry = RegistrySettings(registry_url)
        self.metrics_url = ""
        self.pipelines = pipelines
        self.metrics = ""
        """This is the last answer of /metrics."""
        self.drifted = False
        self._cluster = cluster
        self._sidecar = sidecar

    @property
    def variables(self) -> dict[str, str]:
        """Gives the environment variables that point a command at this system."""
        return {
            "GATEWAY_BOOTSTRAP_SERVERS": self.kafka.bootstrap_servers,
            "GATEWAY_REGISTRY": self.registry.url,
        }

    def await_gateway(self) -> None:
        self._wait_until(self._sidecar.is_ready, "did not get ready")
        self.metrics_url = f"{self._sidecar.url}/metrics"

    def advance(self, elapsed: float, seconds: float) -> None:
        """Sends the records that are due `elapsed` into a run of `seconds`, which may be infinite."""
        busy = min(elapsed, _BUSY_SECONDS)
        paced = busy + (elapsed - busy) / 10
        for pipeline in self.pipelines:
            producer, rate = pipeline.producer, pipeline.producer.team.per_second
            numbers = range(producer.sent, int(paced * rate))
            records = [producer.next_record(Phase.at(number / rate, seconds)) for number in numbers]
            self._cluster.produce(pipeline.watch.stream.raw_topic, records)
        self.drifted = Phase.at(elapsed, seconds).drifted
        self._poll()

    def settle(self) -> None:
        """Waits until every record that was sent has its verdict."""

        def settled() -> bool:
            self._poll()
            return all(pipeline.settled for pipeline in self.pipelines)

        self._wait_until(settled, "did not judge every record")

    def _poll(self) -> None:
        self.metrics = self._sidecar.metrics()
        samples = [each for family in text_string_to_metric_families(self.metrics) for each in family.samples]
        for pipeline in self.pipelines:
            pipeline.watch.read_metrics(samples)
            pipeline.watch.add_dead_letters(pipeline.dead_letters.poll(timeout=0))

    def _wait_until(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise self._sidecar.failure(f"{otherwise} in {_PATIENCE_SECONDS} s")
            time.sleep(0.2)


@contextmanager
def start_demo(environment: Mapping[str, str]) -> Iterator[Demo]:
    """Gives a system that is ready for records. `environment` is for the gateway's process."""
    watches = {each.stream.topic: each for each in map(StreamWatch, load_contracts([contracts_folder()]))}
    streams = [watches[team.topic].stream for team in TEAMS]
    topics = [name for each in streams for name in (each.raw_topic, each.topic, each.dead_letter_topic)]
    with ExitStack() as stack:
        cluster = stack.enter_context(MockCluster(topics))
        registry = stack.enter_context(EmbeddedRegistry())
        client = stack.enter_context(open_registry(RegistrySettings(registry.url)))
        pipelines = []
        for team, stream in zip(TEAMS, streams, strict=True):
            reader = stack.enter_context(TopicReader(cluster.settings, stream.dead_letter_topic))
            reader.begin(dict.fromkeys(_MOCK_PARTITIONS, 0), dict.fromkeys(_MOCK_PARTITIONS, math.inf))
            producer, decoder = (
                ShopProducer(team, stream, registry.url),
                Decoder(stream, client, DEFAULT_LIMITS),
            )
            pipelines.append(Pipeline(producer, watches[team.topic], reader, decoder))
        arguments = [
            *(str(pipeline.watch.contract.path) for pipeline in pipelines),
            *("--bootstrap-servers", cluster.settings.bootstrap_servers, "--registry", registry.url),
            *("--delivery", "at-least-once", "-X", "group.protocol=consumer"),
        ]
        demo = Demo(cluster, registry.url, stack.enter_context(Sidecar(arguments, environment)), pipelines)
        demo.await_gateway()
        yield demo
