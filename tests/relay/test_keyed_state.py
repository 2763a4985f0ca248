import time

from confluent_kafka import Producer

from tests.support.pipeline import KEYED_FIELDS, order, orders
from tests.support.topics import Record, unique


def test_keys_survive_a_restart_and_a_rewind_makes_no_duplicates(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    pipeline.send([order(1), order(2, -1), order(3)])
    pipeline.drain()
    kafka.commit(pipeline.group, pipeline.raw, {0: 2})
    pipeline.send([order(1), order(2)])
    pipeline.drain()
    assert pipeline.forwarded() == orders([1, 3, 3, 2])
    assert pipeline.codes() == ["range", "duplicate"]


def test_after_a_looser_contract_and_a_rewind_a_restart_knows_the_second_readings_keys(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    pipeline.send([order(number, number % 2 - 1) for number in range(1000)])
    pipeline.drain()
    pipeline.write(KEYED_FIELDS[:1])
    kafka.commit(pipeline.group, pipeline.raw, {0: 0})
    pipeline.drain()
    pipeline.send(orders(range(1000)))
    pipeline.drain()
    assert pipeline.codes() == ["range"] * 500 + ["duplicate"] * 1000


def test_a_restore_never_reads_the_entries_from_before_the_window(pipeline, kafka):
    pipeline.write(KEYED_FIELDS, uniqueWithin="1h")
    start = int(time.time() - 30_000) * 1000
    records = [Record(order(number), timestamp=start + number * 1000) for number in range(30_000)]
    gateway = pipeline.start().ready()
    pipeline.send(records[:10])
    gateway.await_metric("records_total", 10)
    kafka.produce(pipeline.changelog, [b"a restore that read this would stop the stream"])
    pipeline.send(records[10:])
    gateway.await_metric("records_total", 30_000)
    assert gateway.stop() == 0
    pipeline.send(orders([26_500, 0]))
    assert 3600 <= pipeline.drain().events("restored")[0]["keys"] < 3600 + 4096
    assert pipeline.codes() == ["duplicate"]


def test_a_partition_flows_while_one_that_was_gained_cannot_be_restored_yet(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create(partitions=2)
    first, second = pipeline.start(), pipeline.start()
    first.until(lambda: [each.metric("assigned_partitions") for each in (first, second)] == [1, 1])
    taken = set(map(int, second.events("assigned")[-1]["offsets"]))
    # Either process can join first, take both partitions and give one up.
    [moving] = taken if len(taken) == 1 else taken - set(second.events("revoked")[-1]["partitions"])
    dead = Producer(
        {"bootstrap.servers": kafka.address, "transactional.id": unique(), "transaction.timeout.ms": 600_000}
    )
    dead.init_transactions(60)
    dead.begin_transaction()
    dead.produce(pipeline.changelog, b"never committed", partition=moving)
    dead.flush(60)
    assert second.stop() == 0
    first.await_metric("paused", 1, cause="restoring")
    pipeline.send([Record(order(1), partition=moving), Record(order(2), partition=1 - moving)])
    assert pipeline.forwarded(1) == [order(2)]
    assert first.metric("paused", cause="restoring") == 1
    dead.abort_transaction(60)
    assert len(pipeline.forwarded(2)) == 2


def test_a_restore_waits_for_entries_behind_an_open_transaction(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    first = pipeline.start().ready()
    first.await_event("restored")
    dead = Producer({"bootstrap.servers": kafka.address, "transactional.id": unique()})
    dead.init_transactions(60)
    dead.begin_transaction()
    dead.produce(pipeline.changelog, b"never committed", partition=0)
    dead.flush(60)
    pipeline.send([order(1)])
    first.await_metric("records_total", 1)
    assert first.stop() == 0

    pipeline.send([order(1)])
    pipeline.start().await_metric("paused", 1, cause="restoring")
    dead.abort_transaction(60)
    assert pipeline.codes(1) == ["duplicate"]


def test_keys_move_with_their_partition(pipeline):
    pipeline.write(KEYED_FIELDS)
    pipeline.create(partitions=2)
    records = [Record(order(number), partition=number % 2) for number in range(20)]
    pipeline.send(records)
    first = pipeline.start()
    first.await_metric("state_keys", 20)
    second = pipeline.start()
    second.await_metric("state_keys", 10)
    first.await_metric("state_keys", 10)
    pipeline.send(records)
    assert pipeline.codes(20) == ["duplicate"] * 20
    second.await_metric("records_total", 10, outcome="dead_lettered")


def test_the_memory_cap_rejects_nothing_and_a_spread_key_is_named(pipeline):
    pipeline.write(KEYED_FIELDS)
    pipeline.create(partitions=2)
    pipeline.send([order(0), Record(order(0), partition=1)])
    gateway = pipeline.start("--state-memory", "256Ki")
    assert "partitions" in gateway.await_event("key_spread")["message"]
    pipeline.send(orders(range(1, 20_000)))
    gateway.await_metric("records_total", 20_001, outcome="forwarded")
    gateway.until(lambda: gateway.metric("state_evicted_keys_total") > 10_000)
    assert gateway.metric("state_window_seconds") < 3600
    assert gateway.metric("key_spread") == 1
