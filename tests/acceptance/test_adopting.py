"""docs/adopting.md, followed with its own contract, settings and commands while a producer keeps sending."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import Consumer

from tests.support.broker import class_path
from tests.support.environment import ROOT
from tests.support.pipeline import order
from tests.support.topics import PATIENCE, Record, eventually, unique

CONSUMER_GROUPS = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"


class Shop:
    """A producer of numbered orders, every tenth of them bad, and their consumer."""

    def __init__(self, kafka, topic, group):
        self.kafka, self.topic, self.group = kafka, topic, group
        self.sent, self.received = 0, []
        kafka.create(topic, partitions=2)

    def send(self):
        numbers = range(self.sent, self.sent + 100)
        self.kafka.produce(self.topic, [Record(order(n, n % 10 - 1), partition=n % 2) for n in numbers])
        self.sent = numbers.stop

    def consume(self, topic, until, settings):
        own = {"group.id": self.group, "auto.offset.reset": "latest", "isolation.level": "read_uncommitted"}
        consumer = Consumer({**self.kafka.settings_for_clients, **own, **settings})
        consumer.subscribe([topic])

        def has_enough():
            while not until() and (message := consumer.poll(0.05)) is not None:
                self.received.append(json.loads(message.value())["id"])
            return until()

        try:
            eventually(has_enough, f"records from {topic}")
        finally:
            consumer.close()


@contextmanager
def running(command, **options):
    with subprocess.Popen(["sh", "-c", f"exec {command}"], **options) as process:
        try:
            yield
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_the_consumer_meets_no_gap_and_no_repeat_on_the_way_in_or_out(kafka, tmp_path):
    shop = Shop(kafka, unique("shop"), unique("invoices"))
    guide = (
        (ROOT / "docs/adopting.md").read_text().replace("orders", shop.topic).replace("billing", shop.group)
    )
    contract, observe, start, settings, back_out = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)
    (tmp_path / "contract.yaml").write_text(contract)
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path(), CONSUMER_GROUPS]
    (tmp_path / "kafka-consumer-groups.sh").write_text(f'#!/bin/sh\nexec {shlex.join(java)} "$@"\n')
    (tmp_path / "kafka-consumer-groups.sh").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {"PATH": path, "GATEWAY_BOOTSTRAP_SERVERS": kafka.address, "GATEWAY_LISTEN": "127.0.0.1:0"}
    shell = {"cwd": tmp_path, "env": os.environ | variables, "text": True}

    shop.send()
    observed = subprocess.run(["sh", "-ec", observe], capture_output=True, check=True, **shell)
    assert json.loads(observed.stderr.splitlines()[-1])["dead_lettered"] == 10
    shop.consume(shop.topic, lambda: len(shop.received) == 70, {"auto.offset.reset": "earliest"})
    unread = set(range(200)) - set(shop.received)
    good, bad = {n for n in unread if n % 10}, {n for n in unread if not n % 10}

    with running(start, **shell):
        shop.send()
        kafka.read(f"{shop.topic}.clean", len(good))
        clean_settings = dict(line.split("=") for line in settings.split())
        shop.consume(f"{shop.topic}.clean", lambda: good <= set(shop.received), clean_settings)
    shop.send()
    subprocess.run(["sh", "-ec", back_out], check=True, **shell)
    shop.consume(shop.topic, lambda: {298, 299} <= set(shop.received), {})

    assert sorted(shop.received) == sorted(set(range(300)) - bad)
    for partition in (0, 1):
        numbers = [number for number in shop.received if number % 2 == partition]
        assert numbers == sorted(numbers)
    assert sorted(json.loads(value)["id"] for value in kafka.values(f"{shop.topic}.clean.dlq")) == sorted(bad)
