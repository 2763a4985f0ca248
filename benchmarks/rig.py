"""Filling raw topics, and starting a process that drains one."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from confluent_kafka import Producer

from benchmarks import orders, public_schemas
from benchmarks.debezium import change_events
from benchmarks.rivals import CEL_RULES
from gateway.demo.registry import EmbeddedRegistry
from gateway.formats.source import Format
from tests.support.broker import Broker, class_path, free_port
from tests.support.topics import Cluster, unique

PARTITIONS = 4


@dataclass(frozen=True)
class Feed:
    """A raw topic."""

    topic: str
    format: Format
    schema_file: Path | None
    extra_fields: int
    records: int
    mean_bytes: float
    more: Iterator[tuple[bytes, bytes]]
    debezium: str | None = None
    """`wrapped` or `bare`, where its orders are change events."""
    bad_records: int = 0
    is_public: bool = False
    """Its schema is one of `public_schemas`, and not the order's."""


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    groups: list[str]
    clean: str
    log: Path


@dataclass
class Rig:
    kafka: Cluster
    registry: EmbeddedRegistry
    folder: Path
    launcher: list[str] = field(default_factory=lambda: [sys.executable, "-m"])

    def feed(
        self,
        format: Format,
        records: int,
        *,
        bare: bool = False,
        cel: bool = False,
        extra_fields: int = 0,
        debezium: str | None = None,
        bad_percent: int = 0,
        public_schema: Path | None = None,
    ) -> Feed:
        topic = unique("bench") + ".raw"
        self.kafka.create(topic, partitions=PARTITIONS)
        schema_file = public_schema or orders.write_schema(self.folder, format, extra_fields)
        prefix = b"" if bare else self._register(topic, format, schema_file, cel)
        if public_schema:
            payloads = public_schemas.payloads(schema_file, format, prefix)
        else:
            payloads = orders.payloads(schema_file, format, prefix, extra_fields, bad_percent)
        if debezium:
            payloads = change_events(payloads, wrapped=debezium == "wrapped")
        sample = [len(value) for _, value in islice(payloads, 5000)]
        producer = Producer(
            {"bootstrap.servers": self.kafka.address, "compression.type": "lz4", "linger.ms": 20}
        )
        for number, (key, value) in enumerate(islice(payloads, records)):
            producer.produce(topic, value, key)
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()
        return Feed(
            topic,
            format,
            None if bare else schema_file,
            extra_fields,
            records,
            sum(sample) / len(sample),
            payloads,
            debezium,
            records * bad_percent // 100,
            public_schema is not None,
        )

    def _register(self, topic: str, format: Format, schema_file: Path, cel: bool) -> bytes:
        request: dict[str, Any] = {"schemaType": format.upper(), "schema": schema_file.read_text()}
        if cel:
            rule = {"kind": "CONDITION", "mode": "WRITEREAD", "type": "CEL"}
            rules = [rule | {"name": f"rule{n}", "expr": text} for n, text in enumerate(CEL_RULES)]
            request["ruleSet"] = {"domainRules": rules}
        answer: Any = self.registry.answer(
            "POST", f"/subjects/{topic}-value/versions", json.dumps(request).encode()
        )
        return b"\0" + answer[1]["id"].to_bytes(4) + (b"\0" if format is Format.PROTOBUF else b"")

    @contextmanager
    def running(self, kind: str, feeds: list[Feed], **terms: bool) -> Iterator[Running]:
        """`kind` is `gateway`, with a contract for each feed, `streams`, or one of `benchmarks.rivals`."""
        names = [unique("bench") for _ in feeds]
        outputs = [name + suffix for name in names for suffix in ("", ".dlq")]
        self.kafka.create(*outputs, partitions=PARTITIONS)
        groups = [f"gateway.{name}" for name in names]
        if kind == "gateway":
            contracts = [self._contract(name, feed, terms) for name, feed in zip(names, feeds, strict=True)]
            command = [
                *self.launcher,
                "gateway",
                "run",
                *contracts,
                "-b",
                self.kafka.address,
                "--registry",
                self.registry.url,
            ]
            command += ["--create-topics", "--listen", f"127.0.0.1:{free_port()}"]
        elif kind == "streams":
            command = [*self._streams_job(), self.kafka.address, str(feeds[0].schema_file)]
            command += [feeds[0].topic, names[0], groups[0]]
        else:
            command = [*self.launcher, "benchmarks.rivals", kind, self.kafka.address, self.registry.url]
            command += [feeds[0].topic, names[0], groups[0]]
        log = self.folder / f"{names[0]}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stderr=output)
        try:
            yield Running(process, groups, names[0], log)
        finally:
            process.terminate()
            process.wait()
            self.delete(*outputs, *(f"{group}.changelog" for group in groups))

    def delete(self, *topics: str) -> None:
        for deletion in self.kafka.admin.delete_topics(list(topics)).values():
            deletion.exception()

    def _streams_job(self) -> list[str]:
        """Compiles it apart, so that the compiler's time and memory are not the job's."""
        here = Path(__file__).parent
        jars = class_path(here / "streams-pom.xml")
        subprocess.run(["javac", "-cp", jars, "-d", self.folder, here / "OrderValidator.java"], check=True)
        return [
            "java",
            "-Xmx256m",
            f"-Djava.io.tmpdir={self.folder}",
            "-cp",
            f"{jars}:{self.folder}",
            "OrderValidator",
        ]

    def _contract(self, name: str, feed: Feed, terms: dict[str, bool]) -> str:
        path = self.folder / f"{name}.odcs.yaml"
        if feed.is_public and feed.schema_file:
            public_schemas.write_contract(path, name, feed.topic, feed.schema_file)
            return str(path)
        options = {"extra_fields": feed.extra_fields, "debezium": feed.debezium, **terms}
        path.write_text(orders.contract(name, feed.topic, feed.format, feed.schema_file, **options))
        return str(path)


@contextmanager
def kafka_for_benchmarks(folder: Path) -> Iterator[Cluster]:
    """The broker at GATEWAY_TEST_KAFKA, else one that lasts for the block."""
    if address := os.environ.get("GATEWAY_TEST_KAFKA"):
        yield Cluster(address)
    else:
        with Broker(folder / "kafka", java_options=["-Xmx2g"]) as broker:
            yield broker


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(cells), "|", flush=True)
    print(flush=True)
