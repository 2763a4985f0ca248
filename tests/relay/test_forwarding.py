import json
import time

import pytest
from confluent_kafka import Producer

from gateway.kafka.mock_cluster import MockCluster
from tests.support.pipeline import FIELDS, order, orders
from tests.support.topics import Cluster, Record, unique

LONG_AGO = int(time.time() - 3600) * 1000


@pytest.mark.parametrize(
    "flags", [(), ("--delivery", "at-least-once", "-X", "group.protocol=consumer")], ids=["default", "other"]
)
def test_good_records_arrive_unchanged_and_bad_ones_say_why(pipeline, kafka, flags):
    own = [("trace", b"1"), ("trace", b"2"), ("empty", None)]
    pipeline.create(partitions=3)
    pipeline.send(
        [
            Record(order(1), b"a", own, LONG_AGO, partition=2),
            Record(b'{"amount": -5}', b"b", own, LONG_AGO + 1, partition=2),
            Record(order(3), None, [("__contract.reason", b"forged"), ("kept", b"")], LONG_AGO + 2, 2),
            Record(order(4, note="odd"), b"d", None, LONG_AGO + 3, partition=0),
        ]
    )
    gateway = pipeline.start(*flags).ready()
    gateway.await_metric("records_total", 4)

    warned, first, second = kafka.read(pipeline.clean, 3)
    assert first[:5] == (order(1), b"a", own, LONG_AGO, 2)
    assert second[:5] == (order(3), None, [("kept", b"")], LONG_AGO + 2, 2)
    assert [each["code"] for each in json.loads(warned.header("__contract.warnings"))] == ["enum"]
    [letter] = pipeline.dead_letters(1)
    assert (letter.value, letter.key, letter.headers[:3]) == (b'{"amount": -5}', b"b", own)
    assert letter.timestamp > LONG_AGO + 1
    assert [each["code"] for each in json.loads(letter.header("__contract.violations"))] == [
        "required",
        "range",
    ]
    said = {
        name: letter.header(f"__contract.{name}") for name in ("id", "owner", "topic", "partition", "offset")
    }
    assert list(said.values()) == [pipeline.clean, "payments", pipeline.raw, "2", "1"]
    assert letter.header("__contract.timestamp") == str(LONG_AGO + 1)

    labels = {"contract": pipeline.clean, "topic": pipeline.clean, "mode": "enforce"}
    outcomes = [gateway.metric("records_total", outcome=o, **labels) for o in ("forwarded", "warned")]
    assert outcomes == [2, 1]
    assert gateway.metric("failing_records_total") == 1
    assert gateway.metric("violations_total", code="range", field="amount", severity="error") == 1
    assert gateway.metric("violations_total", code="framing") == 0
    assert gateway.metric("contract_info", version="1.0.0", owner="payments") == 1
    assert gateway.metric("event_lag_seconds_count") == 3
    assert all(labels.items() <= sample.labels.items() for sample in gateway.metrics())
    gateway.await_metric("consumer_lag_records", 0, partition="2")
    assert gateway.get("/healthz")[0] == 200
    assert gateway.stop() == 0
    assert bool(gateway.events("read_committed")) == (not flags)
    assert "odd" not in gateway.log


def test_warn_mode_forwards_errors_marked(pipeline, kafka):
    pipeline.create()
    pipeline.send([order(1, -1), order(2)])
    gateway = pipeline.start("--mode", "warn")
    gateway.await_metric("records_total", 1, outcome="warned", mode="warn")
    marked, plain = kafka.read(pipeline.clean, 2)
    assert json.loads(marked.header("__contract.warnings"))[0]["severity"] == "error"
    assert (plain.headers, pipeline.dead_letters()) == (None, [])
    assert gateway.metric("failing_records_total") == 1


def test_an_observer_counts_in_its_own_group_and_writes_nothing(pipeline, kafka):
    pipeline.create()
    pipeline.send([order(1, -1), order(2)])
    [stopped] = pipeline.drain("--mode", "observe").events("stopped")
    assert (stopped["forwarded"], stopped["dead_lettered"]) == (1, 1)
    assert kafka.committed(f"{pipeline.group}.observe") == {(pipeline.raw, 0): 2}
    assert kafka.committed(pipeline.group) == {}
    assert kafka.partitions(pipeline.clean) == kafka.partitions(pipeline.dlq) == []


def test_a_bad_record_last_in_its_partition_is_dead_lettered_once_over_a_restart(pipeline):
    pipeline.create()
    pipeline.send([order(1), order(2, -1)])
    pipeline.drain()
    pipeline.send([order(3)])
    pipeline.drain()
    assert (pipeline.forwarded(), pipeline.codes()) == (orders([1, 3]), ["range"])


def test_aborted_input_is_left_out_and_the_offset_passes_the_last_marker(pipeline, kafka):
    pipeline.create()
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": unique()})
    producer.init_transactions(60)
    for number, finish in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        producer.produce(pipeline.raw, order(number))
        producer.flush(60)
        finish(60)
    gateway = pipeline.start()
    pipeline.await_committed({0: 8})
    assert pipeline.forwarded(2) == orders([0, 2])
    gateway.await_metric("consumer_lag_records", 0)


def test_sigterm_in_a_backlog_loses_and_repeats_nothing(pipeline):
    pipeline.create()
    sent = orders(range(60_000))
    pipeline.send(sent)
    gateway = pipeline.start()
    gateway.until(lambda: gateway.metric("records_total"))
    assert gateway.stop() == 0
    pipeline.drain()
    assert pipeline.forwarded() == sent


def test_a_replay_keeps_its_attempt_and_first_timestamp_only_if_it_fails_again(pipeline, kafka):
    pipeline.create()
    replay = [("__contract.attempt", b"2"), ("__contract.timestamp", b"12345")]
    pipeline.send([Record(order(1), headers=replay), Record(order(2, -1), headers=replay)])
    pipeline.start().await_metric("replayed_records_total", 2)
    assert kafka.read(pipeline.clean, 1)[0].headers is None
    [letter] = pipeline.dead_letters(1)
    assert [header for header in letter.headers if header in replay] == replay[::-1]


def test_only_a_replay_keeps_the_mark_of_its_fixes(pipeline, kafka):
    pipeline.create()
    fixed = ("__contract.fixed", b"amount-sign")
    replay = [fixed, ("__contract.attempt", b"1")]
    pipeline.send([Record(order(1), headers=replay), Record(order(2), headers=[fixed])])
    pipeline.drain()
    assert [record.headers for record in kafka.read(pipeline.clean, 2)] == [[fixed], None]


def test_a_backfill_is_marked_and_counted_while_other_late_records_are_rejected(pipeline, kafka):
    backfills = [{"id": "may", "from": "2020-05-01", "to": "2020-05-31", "until": "2999-01-01"}]
    fields = [*FIELDS, {"name": "at", "logicalType": "timestamp"}]
    pipeline.write(fields, eventTime="at", maxLateness="1d", backfills=backfills)
    pipeline.create(partitions=2)
    may, june = (order(1, at=f"2020-{month}-02T00:00:00Z") for month in ("05", "06"))
    forged = [("__contract.backfill", b"may")]
    pipeline.send([Record(may), Record(june, headers=forged), Record(order(2), headers=forged, partition=1)])
    pipeline.start().await_metric("backfill_records_total", 1)
    marks = {record.value: record.header("__contract.backfill") for record in kafka.read(pipeline.clean, 2)}
    assert (marks, pipeline.codes(1)) == ({may: "may", order(2): None}, ["late"])


def test_with_other_partition_counts_keys_go_where_java_puts_them(pipeline, kafka):
    pipeline.create(partitions=2)
    reference = unique()
    kafka.create(pipeline.clean, reference, partitions=3)
    records = [Record(order(number), b"key-%d" % number) for number in range(30)]
    pipeline.send([*records, Record(order(30), partition=1)])
    kafka.produce(reference, [record._replace(partition=-1) for record in records], partitioner="murmur2")
    gateway = pipeline.start()
    placed = {record.key: record.partition for record in kafka.read(pipeline.clean, 31)}
    assert placed == {None: 1} | {record.key: record.partition for record in kafka.read(reference)}

    kafka.grow(pipeline.clean, 4)
    pipeline.send(records)
    gateway.await_metric("paused", 1, cause="partitions")
    assert len(pipeline.forwarded()) == 31


def test_it_runs_on_the_mock_cluster_as_at_least_once(new_pipeline):
    with MockCluster([]) as mock:
        pipeline = new_pipeline(Cluster(mock.settings.bootstrap_servers))
        mock.produce(pipeline.raw, [(b"k", order(1)), (b"k", order(2, -1))])
        gateway = pipeline.drain("-X", "group.protocol=consumer", create=False)
        assert gateway.events("mock_cluster")
        assert (pipeline.forwarded(), pipeline.codes()) == ([order(1)], ["range"])
