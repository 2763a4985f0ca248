import socket
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from tests.support.pipeline import KEYED_FIELDS, order, orders
from tests.support.topics import Record


def test_missing_topics_of_every_stream_are_named_with_the_fix(pipeline, new_pipeline):
    other = new_pipeline()
    pipeline.create()
    log = pipeline.drain(other.contract, status=2, create=False).log
    assert f"2 topics are missing: {pipeline.clean}, {pipeline.dlq}; add --create-topics" in log
    assert f"the raw topic {other.raw} does not exist" in log


def test_a_compacted_dead_letter_topic_is_refused(pipeline, kafka):
    kafka.create(pipeline.dlq, config={"cleanup.policy": "compact,delete"})
    assert f"{pipeline.dlq} is compacted" in pipeline.drain(status=2).log


def test_short_retention_and_unenforced_terms_are_named(pipeline, kafka):
    top = {
        "servers": [{"server": "test", "type": "kafka", "host": "unused.example.com:9092", "format": "json"}],
        "slaProperties": [{"property": "retention", "value": 7, "unit": "d"}],
    }
    soda = {"type": "custom", "engine": "soda", "implementation": "checks"}
    pipeline.write([{**KEYED_FIELDS[0], "quality": [soda]}], top)
    kafka.create(pipeline.raw, pipeline.clean, partitions=2, config={"retention.ms": "3600000"})
    gateway = pipeline.start()
    assert "set retention.ms=604800000" in gateway.await_event("retention_short")["message"]
    assert "soda" in gateway.await_event("unenforced")["message"]
    gateway.await_metric("topic_retention_seconds", 3600)

    changelog = ConfigResource("topic", pipeline.changelog)
    config = kafka.admin.describe_configs([changelog])[changelog].result(60)
    assert (config["retention.ms"].value, config["cleanup.policy"].value) == (str(25 * 3_600_000), "delete")
    assert kafka.partitions(pipeline.changelog) == [0, 1]


def test_a_new_group_will_not_forward_everything_again_unless_told(pipeline):
    pipeline.create()
    pipeline.send([order(1)])
    pipeline.drain()
    assert "--start earliest" in pipeline.drain("--group", "second", status=2).log
    pipeline.drain("--group", "second", "--start", "earliest")
    assert pipeline.forwarded() == orders([1, 1])


def test_latest_is_fixed_at_the_first_start_even_for_idle_partitions(pipeline):
    pipeline.create(partitions=2)
    pipeline.send([order(1)])
    pipeline.drain("--start", "latest")
    pipeline.send([Record(order(2), partition=1)])
    pipeline.drain("--start", "latest")
    assert pipeline.forwarded() == [order(2)]


def test_start_at_a_time(pipeline):
    pipeline.create(partitions=2)
    moment = int(time.time()) - 600
    pipeline.send([Record(order(n), timestamp=moment * 1000 + n) for n in (-1, 0, 1)])
    pipeline.send([Record(order(9), timestamp=moment * 1000 - 9, partition=1)])
    pipeline.drain("--start", datetime.fromtimestamp(moment, UTC).isoformat())
    assert pipeline.forwarded() == orders([0, 1])


def test_start_where_another_group_stopped(pipeline, kafka):
    pipeline.create(partitions=2)
    pipeline.send([*orders(range(3)), Record(order(3), partition=1)])
    loader = f"{pipeline.clean}-loader"
    assert "has no offsets" in pipeline.drain("--start", f"group:{loader}", status=2).log
    kafka.commit(loader, pipeline.raw, {0: 2})
    pipeline.drain("--start", f"group:{loader}")
    assert pipeline.forwarded() == orders([2, 3])


def test_offsets_lost_to_retention_stop_the_stream_unless_told_to_skip(pipeline, kafka):
    pipeline.create()
    pipeline.send(orders(range(10)))
    kafka.commit(pipeline.group, pipeline.raw, {0: 2})
    for deletion in kafka.admin.delete_records([TopicPartition(pipeline.raw, 0, 7)]).values():
        deletion.result(60)
    stopped = pipeline.start()
    assert stopped.wait() == 1
    assert "5 offsets of partition 0" in stopped.log
    assert pipeline.forwarded() == []
    pipeline.start("--skip-lost-offsets").await_metric("skipped_records_total", 5)
    assert pipeline.forwarded(3) == orders([7, 8, 9])


def test_the_contracts_server_gives_the_brokers_only_when_it_is_picked(pipeline, kafka, cli, monkeypatch):
    monkeypatch.delenv("GATEWAY_BOOTSTRAP_SERVERS", raising=False)
    pipeline.write(top={"servers": [{"server": "test", "type": "kafka", "host": kafka.address}]})
    run = ["run", pipeline.contract, "--listen", "127.0.0.1:0"]
    assert "no brokers are given" in cli(*run).err
    assert 'did you mean "test"' in cli(*run, "--server", "tst").err
    assert f"the raw topic {pipeline.raw} does not exist" in cli(*run, "--server", "test").err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-X", "acks=1"], "remove the Kafka setting acks=1"),
        (["-X", "no.such.thing=1"], "no.such.thing"),
        (["--start", "soon"], "must be earliest, latest"),
        (["--start", "1700000000"], "must be earliest, latest"),
        (["--listen", "9464"], "must be HOST:PORT"),
        (["--workers", "0"], "1 or more"),
        (["--group", "a b"], "only letters"),
        (["--state-memory", "512"], "such as 512Mi"),
    ],
)
def test_a_bad_flag_exits_2_and_says_what_to_do(pipeline, kafka, cli, flags, words):
    finished = cli("run", pipeline.contract, "-b", kafka.address, "--listen", "127.0.0.1:0", *flags)
    assert finished.status == 2
    assert words in finished.err


def test_a_taken_port_and_a_needed_registry_are_told(pipeline, kafka, cli):
    pipeline.write(framing="registry")
    run = ["run", pipeline.contract, "-b", kafka.address, "--listen"]
    assert "use --registry URL" in cli(*run, "127.0.0.1:0").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --listen" in cli(*run, f"127.0.0.1:{taken.getsockname()[1]}").err


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_member_that_gets_no_partition_is_ready(pipeline, protocol):
    pipeline.create()
    both = [pipeline.start("-X", f"group.protocol={protocol}") for _ in range(2)]
    for gateway in both:
        gateway.ready()
    both[0].until(lambda: sum(gateway.metric("assigned_partitions") for gateway in both) == 1)
