import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer

from gateway.errors import UsageError
from gateway.kafka.reading import read_topic
from gateway.kafka.settings import KafkaSettings
from tests.support.topics import Record, unique
from tests.support.wire import produce_with_header_name


@pytest.fixture
def settings(kafka):
    return KafkaSettings({"bootstrap.servers": kafka.address})


@pytest.fixture
def topic(kafka):
    kafka.create(name := unique(), partitions=2)
    return name


def values(records):
    return [record.value for record in records]


def test_it_ends_after_a_transaction_marker_and_leaves_out_aborted_records(kafka, settings, topic):
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": unique()})
    producer.init_transactions(60)
    for value, finish in ((b"kept", producer.commit_transaction), (b"aborted", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(topic, value, partition=0)
        producer.flush(60)
        finish(60)
    assert values(read_topic(settings, topic)) == [b"kept"]


def test_times_and_offsets_bound_what_is_read(kafka, settings, topic):
    second = int(time.time()) - 100
    kafka.produce(topic, [Record(b"%d" % n, timestamp=(second + n) * 1000) for n in range(5)])
    since, until = (datetime.fromtimestamp(second + n, UTC) for n in (1, 3))
    assert values(read_topic(settings, topic, since, until)) == [b"1", b"2"]
    assert values(read_topic(settings, topic, offsets={0: 3})) == [b"3", b"4"]


def test_only_a_follower_sees_what_arrives_after_it_began(kafka, settings, topic):
    kafka.produce(topic, [b"before"])
    bounded = read_topic(settings, topic)
    with closing(read_topic(settings, topic, follow=True)) as following:
        assert values([next(bounded), next(following)]) == [b"before"] * 2
        produce_with_header_name(kafka.address, topic, b"after", b"\xff")
        assert next(following)[-3:] == (b"after", None, True)
    assert list(bounded) == []


def test_a_missing_topic_or_partition_is_named(settings, topic):
    with pytest.raises(UsageError, match="does not exist"):
        next(read_topic(settings, unique()))
    with pytest.raises(UsageError, match="has no partition 5"):
        next(read_topic(settings, topic, offsets={5: 0}))
