"""A week of real events, with faults at known places, through the gateway on Apache Kafka."""

import json
from collections import Counter
from pathlib import Path
from string import Template
from typing import NamedTuple
from zlib import crc32

import pytest
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.environment import corpus
from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.topics import Record, unique

HERE = Path(__file__).parent
PARTITIONS = 3
FAULT_EVERY = 13


class Sent(NamedTuple):
    record: Record
    error: tuple[str, str | None] | None
    """The code and field of the one error that it has."""
    warns: bool


def changed(**properties):
    return lambda event, write: write(event | {"properties": event["properties"] | properties})


FAULTS = {
    ("range", "properties.mag"): changed(mag=10.01),
    ("required", "properties.place"): changed(place=None),
    ("length", "properties.place"): changed(place="x" * 121),
    ("format", "properties.url"): changed(url="not a uri"),
    ("type", "properties.felt"): changed(felt="many"),
    ("pattern", "properties.net"): changed(net="ci\n"),
    ("enum", "properties.status"): changed(status="Reviewed"),
    ("expression", None): changed(updated=0),
    ("length", "geometry.coordinates"): lambda event, write: write(
        event | {"geometry": {"coordinates": [1]}}
    ),
    ("malformed", None): lambda event, write: write(event)[:-1],
}


def traffic(original, write, faults):
    """Each event once. Some earthquakes are spoiled, and some are followed by a copy."""
    lines = (corpus("realworld") / "data/usgs_earthquakes.jsonl").read_bytes().splitlines()
    assert len(lines) == 1707
    for number, line in enumerate(lines):
        event = json.loads(line)
        key = event["id"].encode()
        headers = [("line", b"%d" % number), ("trace", None), ("trace", b"\xff")]
        record = Record(original(line), key, headers, partition=crc32(key) % PARTITIONS)
        turn, rest = divmod(number, FAULT_EVERY)
        warns = event["properties"]["type"] != "earthquake"
        if rest or warns:
            yield Sent(record, None, warns)
        elif turn % (len(faults) + 1) == len(faults):
            yield Sent(record, None, False)
            yield Sent(record, ("duplicate", "id"), False)
        else:
            error, spoil = list(faults.items())[turn % (len(faults) + 1)]
            yield Sent(record._replace(value=spoil(event, write)), error, False)


def as_sent(record):
    headers = [header for header in record.headers if not header[0].startswith("__contract.")]
    return record.partition, record.key, record.value, headers


def check_run(kafka, folder, topic, format, sent, *options):
    contract = folder / "earthquakes.odcs.yaml"
    contract.write_text(
        Template((HERE / f"{contract.name}.in").read_text()).substitute(topic=topic, format=format)
    )
    kafka.create(f"{topic}.raw", partitions=PARTITIONS)
    kafka.produce(f"{topic}.raw", [each.record for each in sent])
    sent = sorted(sent, key=lambda each: each.record.partition)
    pairs = list(zip(sent, kafka.read(f"{topic}.raw", len(sent)), strict=True))
    good = [(each, raw) for each, raw in pairs if not each.error]
    bad = [(each, raw) for each, raw in pairs if each.error]

    with Gateway(folder, contract, "-b", kafka.address, "--create-topics", *options) as gateway:
        gateway.await_metric("records_total", len(sent))
        metrics = gateway.metrics()
        assert gateway.stop() == 0

    clean, dead = kafka.read(topic, len(good)), kafka.read(f"{topic}.dlq", len(bad))
    assert [as_sent(record) for record in clean] == [as_sent(each.record) for each, _ in good]
    assert [record.timestamp for record in clean] == [raw.timestamp for _, raw in good]
    assert [bool(record.header("__contract.warnings")) for record in clean] == [
        each.warns for each, _ in good
    ]
    assert [as_sent(record) for record in dead] == [as_sent(each.record) for each, _ in bad]
    for letter, (each, raw) in zip(dead, bad, strict=True):
        violations = json.loads(letter.header("__contract.violations"))
        assert [(violation["code"], violation["field"]) for violation in violations] == [each.error]
        assert letter.header("__contract.offset") == str(raw.offset)
    check_metrics(metrics, sent)


def check_metrics(metrics, sent):
    def counted(name, *labels):
        found = Counter()
        for sample in metrics:
            if sample.name == f"contract_gateway_{name}":
                found[tuple(sample.labels[label] or None for label in labels)] += sample.value
        return +found

    errors = Counter(each.error for each in sent if each.error)
    warned = sum(each.warns for each in sent)
    assert len(errors) > len(FAULTS)
    assert counted("records_total", "outcome") == {
        ("forwarded",): len(sent) - errors.total() - warned,
        ("warned",): warned,
        ("dead_lettered",): errors.total(),
    }
    assert counted("failing_records_total") == {(): errors.total()}
    assert counted("violations_total", "code", "field") == {**errors, ("enum", "properties.type"): warned}


def test_plain_json_events_each_land_in_the_right_topic(kafka, tmp_path):
    sent = list(traffic(bytes, lambda event: json.dumps(event).encode(), FAULTS))
    check_run(kafka, tmp_path, unique("quakes"), "json", sent)


@pytest.mark.parametrize("kind", ["registry", "apicurio"])
def test_avro_events_each_land_in_the_right_topic(kafka, tmp_path, request, kind):
    registry, topic = request.getfixturevalue(kind), unique("quakes")
    serializer = AvroSerializer(registry.confluent_client(), (HERE / "earthquakes.avsc").read_text())
    foreign = registry.register(unique("other"), {"type": "record", "name": "Other", "fields": []})

    def write(event):
        return serializer(event, SerializationContext(f"{topic}.raw", MessageField.VALUE))

    faults = FAULTS | {
        ("framing", None): lambda event, _: json.dumps(event).encode(),
        ("unknown_schema", None): lambda event, _: prefix(1_900_000_000) + write(event)[5:],
        ("wrong_subject", None): lambda event, _: prefix(foreign) + write(event)[5:],
    }
    sent = list(traffic(lambda line: write(json.loads(line)), write, faults))
    check_run(kafka, tmp_path, topic, "avro", sent, "--registry", registry.url)
