"""Batches that are huge once unpacked, or slow to judge."""

import json

from benchmarks.processes import mebibytes
from tests.support.pipeline import FIELDS, order, orders
from tests.support.topics import Record

ONE_BATCH = {
    "compression.type": "zstd",
    "linger.ms": 20_000,
    "batch.size": 500_000_000,
    "batch.num.messages": 1_000_000,
    "message.max.bytes": 500_000_000,
}


def test_a_zstd_batch_that_unpacks_to_110_mb_flows(pipeline, kafka):
    kafka.create(pipeline.raw, config={"max.message.bytes": "10000000"})
    pipeline.send(orders(range(44_000), pad="ab" * 1250), **ONE_BATCH)
    gateway = pipeline.start()
    gateway.until(
        lambda: gateway.metric("records_total", outcome="forwarded") == 44_000 or gateway.events("paused")
    )
    assert gateway.events("paused") == []
    assert mebibytes(gateway.process.pid, peak=True) < 640


def test_a_record_that_unpacks_to_120_mb_is_limit(pipeline):
    pipeline.create()
    pipeline.send([order(1, pad="x" * 120_000_000), order(2)], **ONE_BATCH)
    gateway = pipeline.start()
    gateway.until(lambda: gateway.metric("records_total") == 2 or gateway.events("paused"))
    assert (pipeline.forwarded(), pipeline.codes()) == ([order(2)], ["limit"])
    assert pipeline.dead_letters()[0].header("__contract.stub") == "value"
    assert mebibytes(gateway.process.pid, peak=True) < 640


def test_past_the_cap_one_partition_pauses_steadily_and_the_advice_frees_it(pipeline, kafka):
    pipeline.create(partitions=2)
    pipeline.send([order(1)])
    pipeline.send([large := order(2, pad="x" * 6_000_000)], **ONE_BATCH)
    pipeline.send([order(3)])
    gateway = pipeline.start("-X", "receive.message.max.bytes=5000000")
    gateway.await_metric("paused", 1, cause="batch")
    for number in range(10, 20):
        pipeline.send([Record(order(number), partition=1)])
        gateway.await_metric("records_total", number - 8)
        assert gateway.metric("paused", cause="batch") == 1
    gateway.await_metric("consumer_lag_records", 2, partition="0")
    [paused] = gateway.events("paused")
    assert (gateway.stop(), gateway.events("resumed")) == (0, [])

    pipeline.drain(*paused["message"].split()[-2:])
    assert pipeline.forwarded()[:3] == [order(1), large, order(3)]


def test_small_records_and_then_large_ones_that_compress_well_stay_within_the_charts_memory(pipeline):
    pipeline.create()
    pipeline.send(orders(range(40_000)))
    pipeline.send((order(n, pad="large " * 150_000) for n in range(900)), **{"compression.type": "zstd"})
    gateway = pipeline.start()
    gateway.await_metric("records_total", 40_900)
    assert mebibytes(gateway.process.pid, peak=True) < 640


def test_costly_records_after_cheap_ones_never_outlast_the_poll_interval(pipeline):
    numbers = {"name": "numbers", "logicalType": "array", "items": {"logicalType": "integer"}}
    document = json.loads(pipeline.text([*FIELDS, numbers]))
    rule = "numbers.all(a, numbers.all(b, a + b >= 0))"
    document["schema"][0]["quality"] = [
        {"id": "pairs", "type": "custom", "engine": "cel", "implementation": rule}
    ]
    pipeline.contract.write_text(json.dumps(document))
    pipeline.create()
    pipeline.send(order(n, numbers=[] if n < 20_000 else [1] * 500) for n in range(20_400))
    limits = ("max.poll.interval.ms=4000", "session.timeout.ms=4000")
    gateway = pipeline.start(*(flag for limit in limits for flag in ("-X", limit)))
    gateway.until(
        lambda: gateway.metric("records_total", outcome="forwarded") == 20_400 or gateway.events("revoked")
    )
    assert gateway.events("revoked") == []
