"""What a topic's settings rule out is never sent, so even a `read_uncommitted` reader sees nothing extra."""

import random
import time

import pytest
from confluent_kafka import Producer

from gateway.kafka.refusals import MOST_HEADERS, TopicLimits
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.sinks import Write
from gateway.kafka.topics import TopicConfig
from tests.support.pipeline import FIELDS, KEYED_FIELDS, order, orders
from tests.support.topics import Record, unique

NOISE = random.Random(1).randbytes(200_000).hex()


def assert_nothing_aborted(pipeline):
    for topic in (pipeline.clean, pipeline.dlq):
        assert pipeline.kafka.read(topic, isolation="read_uncommitted") == pipeline.kafka.read(topic)


@pytest.mark.parametrize("mode", ["enforce", "warn"])
def test_size_timestamp_and_key_refusals_abort_nothing(pipeline, kafka, mode):
    pipeline.write(KEYED_FIELDS, mode=mode)
    pipeline.create(partitions=2)
    limits = {"max.message.bytes": "5000", "cleanup.policy": "compact"}
    limits |= {"message.timestamp.after.max.ms": "60000", "message.timestamp.before.max.ms": "3600000"}
    kafka.create(pipeline.clean, partitions=2, config=limits)
    kafka.create(pipeline.dlq, partitions=2, config={"max.message.bytes": "30000"})
    records, now = (
        [Record(order(n), b"%d" % n, partition=n % 2) for n in range(3000)],
        int(time.time() * 1000),
    )
    changes = {
        500: {"value": order(500, pad=NOISE[:20_000])},
        901: {"value": order(901, pad=NOISE)},
        1300: {"key": None},
        1701: {"timestamp": now + 1_800_000},
        2100: {"timestamp": now - 7_200_000},
    }
    pipeline.send(record._replace(**changes.get(n, {})) for n, record in enumerate(records))
    gateway = pipeline.start()
    gateway.await_metric("records_total", 3000)
    assert (len(pipeline.forwarded()), pipeline.codes()) == (2995, ["undeliverable"] * 5)
    assert (gateway.metric("stubs_total"), gateway.metric("aborted_batches_total")) == (1, 0)
    assert_nothing_aborted(pipeline)


def test_a_record_near_a_limit_goes_alone_and_kafka_decides(pipeline, kafka):
    pipeline.create()
    limits = {"max.message.bytes": "5000", "message.timestamp.after.max.ms": "1000"}
    kafka.create(pipeline.clean, config=limits)
    fits, too_large = order(1, pad=NOISE[:4880]), order(2, pad=NOISE[:4990])
    ahead = Record(order(3), timestamp=int(time.time() + 200) * 1000)
    pipeline.send([order(0), fits, too_large, order(4), ahead, order(5)])
    pipeline.drain()
    assert (pipeline.forwarded(), pipeline.codes()) == (
        [order(0), fits, *orders([4, 5])],
        ["undeliverable"] * 2,
    )
    assert_nothing_aborted(pipeline)


@pytest.mark.parametrize("keyed", [False, True])
def test_a_refusal_that_could_not_be_foreseen_is_narrowed_down_without_a_pause(
    pipeline, kafka, tmp_path, keyed
):
    """As without the ACL to read a topic's settings."""
    (tmp_path / "sitecustomize.py").write_text(
        "from gateway.kafka import admin\nadmin.Admin.config = lambda *_: None"
    )
    pipeline.write(KEYED_FIELDS if keyed else FIELDS)
    pipeline.create()
    kafka.create(pipeline.clean, config={"max.message.bytes": "5000", "cleanup.policy": "compact"})
    records = [
        Record(order(n, pad=NOISE[: 20_000 if n == 150 else 0]), b"k" if n % 100 else None)
        for n in range(400)
    ]
    pipeline.send(records)
    gateway = pipeline.start("--exit-at-end", env={"PYTHONPATH": str(tmp_path)})
    assert (gateway.wait(), gateway.events("paused")) == (0, [])
    assert (len(pipeline.forwarded()), pipeline.codes()) == (395, ["undeliverable"] * 5)


def test_a_limit_that_was_just_raised_rejects_nothing(pipeline, kafka):
    kafka.create(pipeline.clean, config={"max.message.bytes": "5000"})
    gateway = pipeline.start().ready()
    kafka.configure(pipeline.clean, {"max.message.bytes": "500000"})
    time.sleep(1)
    pipeline.send([large := order(1, pad=NOISE)])
    gateway.await_metric("records_total", 1)
    assert pipeline.forwarded() == [large]


def test_thousands_of_keyless_records_for_a_compacted_topic_cost_no_transaction_each(pipeline, kafka):
    pipeline.create()
    kafka.create(pipeline.clean, config={"cleanup.policy": "compact"})
    pipeline.send(orders(range(5000)))
    pipeline.drain()
    letters = pipeline.dead_letters()
    assert pipeline.codes() == ["undeliverable"] * 5000
    assert letters[-1].offset < 5100, "each transaction's marker takes an offset"


@pytest.mark.parametrize("codec", ["lz4", "none", "zstd"])
def test_foresight_never_contradicts_the_broker(kafka, codec):
    kafka.create(topic := unique(), config=(config := {"max.message.bytes": "100000"}))
    settings, chance = {"compression.type": codec, "message.max.bytes": "9000000"}, random.Random(1)
    limits = TopicLimits(KafkaSettings(settings), {topic: TopicConfig(config)}, lambda _: TopicConfig(config))
    producer, seen, errors = Producer(kafka.settings_for_clients | settings | {"linger.ms": 0}), set(), []
    for _ in range(150):
        noise, text = NOISE[: chance.randrange(60_000, 130_000)], "ab" * chance.choice([0, 0, 3000, 400_000])
        value = "".join(chance.sample([noise, text], 2)).encode()
        headers = [("name", b"v")] * chance.choice([0, 2000])
        rejection = limits.rejections(Write(topic, [value], [b"k"], (), [0], [headers])).get(0)
        producer.produce(
            topic, value, b"k", headers=headers, on_delivery=lambda error, _: errors.append(error)
        )
        producer.flush(60)
        seen.add((rejection and rejection.certain, errors[-1] is not None))
    assert (None, False) in seen
    assert not seen & {(None, True), (True, False)}
    assert (True, True) in seen or codec == "zstd"


def test_our_headers_never_push_a_record_past_what_clients_can_read(pipeline, kafka):
    pipeline.create()
    many = [("h", b"")] * MOST_HEADERS
    pipeline.send([Record(order(1, -1), headers=many[5:]), Record(order(2, note="odd"), headers=many)])
    pipeline.drain()
    [letter], [warned] = pipeline.dead_letters(), kafka.read(pipeline.clean)
    assert (letter.value, letter.header("__contract.stub")) == (order(1, -1), "headers")
    assert warned.headers == many
