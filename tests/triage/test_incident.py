"""From a rule that is too strict to a whole clean topic, with real processes on Apache Kafka."""

import json
import subprocess
import sys
import time

from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.dead_letters import ID, Sales, amount
from tests.support.gateway import Gateway
from tests.support.topics import Record, eventually

REJECTED, ACCEPTED, PARTITIONS = 100_000, 1000, 3
SCHEMA = json.dumps(
    {
        "type": "record",
        "name": "Sale",
        "fields": [{"name": "id", "type": "string"}, {"name": "amount", "type": "int"}],
    }
)


def test_a_killed_replay_of_100_000_letters_leaves_each_record_once(
    kafka, registry, tmp_path, record_property
):
    sales = Sales(kafka, tmp_path, registry, partitions=PARTITIONS)
    # No key is declared, or the gateway would hide a record sent twice by rejecting it as a duplicate.
    settings = {"schemaFile": "sale.avsc"}
    (tmp_path / "sale.avsc").write_text(SCHEMA)
    sales.agree(ID, amount(100), settings=settings)
    records = _records(sales, registry)
    kafka.produce(sales.raw, records)
    _run_gateway(sales)

    began = time.monotonic()
    group, last = _finish(_start(sales, "stats"))
    record_property("stats_seconds", round(time.monotonic() - began, 2))
    assert (group["rule"], group["open"], last["summary"]["letters"]) == ("amount.range", REJECTED, REJECTED)

    sales.agree(ID, amount(1000), settings=settings)
    with _start(sales, "replay", "--execute") as doomed:
        half_way = len(records) + REJECTED // 2
        eventually(lambda: _written(kafka, sales.raw) > half_way or doomed.poll() is not None)
        doomed.kill()
    summary = _finish(_start(sales, "replay", "--execute"))[-1]["summary"]
    assert summary["already_replayed"] > REJECTED // 3
    assert summary["sent"] == REJECTED - summary["already_replayed"] > 0
    _run_gateway(sales)

    clean = [(record.partition, record.key, record.value) for record in kafka.read(sales.topic, len(records))]
    assert sorted(clean) == sorted((record.partition, record.key, record.value) for record in records)


def _records(sales, registry):
    serialize = AvroSerializer(registry.confluent_client(), SCHEMA)
    prefix = serialize({"id": "", "amount": 0}, SerializationContext(sales.raw, MessageField.VALUE))[:5]
    schema = read_schema_file(sales.folder / "sale.avsc", Format.AVRO)
    values = (
        {"id": f"s{number}", "amount": 500 if number % 101 else 5} for number in range(REJECTED + ACCEPTED)
    )
    return [
        Record(prefix + schema.encode(value), value["id"].encode(), partition=number % PARTITIONS)
        for number, value in enumerate(values)
    ]


def _run_gateway(sales):
    with Gateway(sales.folder, *sales.arguments, "--exit-at-end") as gateway:
        assert gateway.wait() == 0


def _start(sales, *words):
    command = [sys.executable, "-m", "gateway", "dlq", *words, *sales.arguments, "--format", "json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def _finish(process):
    out, _ = process.communicate(timeout=200)
    assert process.returncode == 0
    return [json.loads(line) for line in out.splitlines()]


def _written(kafka, topic):
    ends = {TopicPartition(topic, partition): OffsetSpec.latest() for partition in range(PARTITIONS)}
    return sum(answer.result(60).offset for answer in kafka.admin.list_offsets(ends).values())
