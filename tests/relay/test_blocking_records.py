"""No record blocks a partition for ever, and none vanishes."""

import hashlib
import random
import time

import pytest

from tests.support.pipeline import KEYED_FIELDS, order, orders
from tests.support.topics import Record, eventually
from tests.support.wire import produce_with_header_name


def noise(size):
    """Text that compression cannot shrink."""
    return random.Random(size).randbytes(size // 2).hex()


def test_records_that_the_clean_topic_refuses_are_undeliverable_and_the_rest_pass(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    limits = {
        "max.message.bytes": "5000",
        "cleanup.policy": "compact",
        "message.timestamp.after.max.ms": "1000",
    }
    kafka.create(pipeline.clean, config=limits)
    good = [Record(order(number), b"%d" % number) for number in range(40)]
    refused = [
        Record(order(20, pad=noise(20_000)), b"large"),
        Record(order(21)),
        Record(order(22), b"ahead", timestamp=int(time.time() + 1800) * 1000),
    ]
    pipeline.send([*good[:5], refused[0], *good[5:15], *refused[1:], *good[15:]])
    gateway = pipeline.start()
    gateway.await_metric("records_total", 43)
    # The refused ones shared their keys with later records, which are no duplicates.
    assert pipeline.forwarded(40) == [record.value for record in good]
    assert pipeline.codes(3) == ["undeliverable"] * 3
    assert [letter.value for letter in pipeline.dead_letters()] == [record.value for record in refused]
    assert gateway.metric("records_total", outcome="forwarded") == 40
    assert gateway.metric("failing_records_total") == 3


def test_at_least_once_also_gets_past_a_refused_record(pipeline, kafka):
    pipeline.create()
    kafka.create(pipeline.clean, config={"max.message.bytes": "5000"})
    pipeline.send([order(1), order(2, pad=noise(20_000)), order(3)])
    pipeline.drain("--delivery", "at-least-once")
    assert set(pipeline.forwarded()) == set(orders([1, 3]))
    assert pipeline.codes() == ["undeliverable"]


def test_warnings_are_dropped_where_that_makes_a_record_fit(pipeline, kafka):
    pipeline.create()
    kafka.create(pipeline.clean, config={"max.message.bytes": "150"})
    pipeline.send([order(1, note="odd")])
    pipeline.drain()
    assert [(record.value, record.headers) for record in kafka.read(pipeline.clean)] == [
        (order(1, note="odd"), None)
    ]


def test_a_dead_letter_too_large_for_its_topic_becomes_a_stub(pipeline, kafka):
    pipeline.create()
    kafka.create(pipeline.dlq, config={"max.message.bytes": "3000"})
    large, heavy = order(1, -1, pad=noise(20_000)), [("trace", noise(20_000).encode())]
    pipeline.send([Record(large, b"k", [("h", b"1")]), Record(order(2, -1), headers=heavy), order(3)])
    gateway = pipeline.start()
    assert pipeline.forwarded(1) == [order(3)]
    value_stub, headers_stub = pipeline.dead_letters(2)
    assert (value_stub.value, value_stub.key, value_stub.header("h")) == (b"", b"k", "1")
    said = [value_stub.header(f"__contract.{name}") for name in ("stub", "offset", "size", "sha256")]
    assert said == ["value", "0", str(len(large)), hashlib.sha256(large).hexdigest()]
    assert (headers_stub.value, headers_stub.header("trace")) == (order(2, -1), None)
    assert headers_stub.header("__contract.stub") == "headers"
    gateway.await_metric("stubs_total", 2)


def test_created_topics_have_room_for_the_largest_raw_record_and_its_headers(pipeline):
    pipeline.create()
    largest, squeezed = random.Random(1).randbytes(1_048_400), order(2, pad="x" * 3_000_000)
    pipeline.send([largest], **{"message.max.bytes": 5_000_000})
    pipeline.send([squeezed], **{"message.max.bytes": 5_000_000, "compression.type": "lz4"})
    pipeline.drain()
    assert [letter.value for letter in pipeline.dead_letters()] == [largest]
    assert pipeline.forwarded() == [squeezed]


def test_a_header_name_that_is_not_utf8_is_malformed_with_a_headers_stub(pipeline, kafka):
    pipeline.create()
    pipeline.send([Record(order(1), headers=[("fine", b"1")])])
    produce_with_header_name(kafka.address, pipeline.raw, order(2), b"\xff\xfe")
    pipeline.send([Record(order(3), headers=[("fine", b"3")])])
    pipeline.drain()
    assert [record.header("fine") for record in kafka.read(pipeline.clean)] == ["1", "3"]
    [letter] = pipeline.dead_letters()
    assert (letter.value, letter.header("__contract.stub"), pipeline.codes()) == (
        order(2),
        "headers",
        ["malformed"],
    )


@pytest.mark.parametrize("delivery", ["exactly-once", "at-least-once"])
def test_an_unwritable_dead_letter_topic_pauses_until_it_is_mended(pipeline, kafka, delivery):
    pipeline.create()
    kafka.create(pipeline.dlq, config={"max.message.bytes": "100"})
    pipeline.send([order(1), order(2, -1), order(3)])
    gateway = pipeline.start("--delivery", delivery)
    gateway.await_metric("paused", 1, cause="output")
    assert pipeline.dlq in gateway.await_event("paused")["message"]
    assert kafka.committed(pipeline.group) == {(pipeline.raw, 0): 1}

    kafka.configure(pipeline.dlq, {"max.message.bytes": "100000"})
    gateway.await_metric("records_total", 3)
    gateway.await_metric("paused", 0)
    assert pipeline.codes(1) == ["range"]
    eventually(lambda: pipeline.forwarded()[-1:] == [order(3)])
    assert delivery == "at-least-once" or pipeline.forwarded() == orders([1, 3])


def test_an_added_partition_pauses_until_the_clean_topic_has_it_too(pipeline, kafka):
    pipeline.create()
    gateway = pipeline.start("--start", "latest", "-X", "topic.metadata.refresh.interval.ms=300").ready()
    kafka.grow(pipeline.raw, 2)
    pipeline.send([Record(order(1), partition=1), Record(order(2, -1), partition=1)])
    gateway.await_metric("paused", 1, cause="partitions")
    kafka.grow(pipeline.clean, 2)
    assert [(record.value, record.partition) for record in kafka.read(pipeline.clean, 1)] == [(order(1), 1)]
    assert pipeline.codes(1) == ["range"]


def test_refused_records_in_a_backlog_of_many_requests_never_pause_the_stream(pipeline, kafka):
    pipeline.create(partitions=2)
    kafka.create(pipeline.clean, partitions=2, config={"max.message.bytes": "5000"})
    large = {500, 1501, 2500}
    pipeline.send(
        Record(order(n, pad=noise(20_000 if n in large else 100)), partition=n % 2) for n in range(4000)
    )
    gateway = pipeline.drain()
    assert (len(pipeline.forwarded()), pipeline.codes()) == (3997, ["undeliverable"] * 3)
    assert gateway.events("paused") == []
