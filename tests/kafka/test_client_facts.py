"""What the client and Apache Kafka do that the loop is built around, so that an upgrade can tell."""

import os
import subprocess
import sys
import time
from textwrap import dedent

import pytest
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)

from tests.support.topics import PATIENCE, Record, eventually, unique
from tests.support.wire import produce_with_header_name

MINUTE_MS = 60_000
_CLIENTS = """
    import os, resource, sys
    from contextlib import suppress
    from confluent_kafka import Consumer, Producer

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    broker, topic = {"bootstrap.servers": sys.argv[1]}, sys.argv[2]
    producer = Producer(broker)
    consumer = Consumer({**broker, "group.id": topic, "auto.offset.reset": "earliest"})
"""


@pytest.fixture
def topic(kafka):
    name = unique("facts")
    kafka.create(name)
    return name


@pytest.fixture
def new_producer(kafka):
    def make(topic, **settings):
        """With a transaction begun."""
        own = {"transactional.id": unique("facts"), "retry.backoff.ms": 10, "log_level": 0}
        producer = Producer({**kafka.settings_for_clients, **own, **settings})
        producer.list_topics(topic, PATIENCE)
        producer.init_transactions(PATIENCE)
        producer.begin_transaction()
        return producer

    return make


@pytest.fixture
def new_consumer(kafka):
    made = []

    def make(**settings):
        own = {"group.id": unique("facts"), "enable.auto.commit": False, "auto.offset.reset": "earliest"}
        quick = {"fetch.wait.max.ms": 20, "heartbeat.interval.ms": 100, "log_level": 0}
        made.append(Consumer({**kafka.settings_for_clients, **own, **quick, **settings}))
        return made[-1]

    yield make
    for consumer in made:
        consumer.close()


def at(topic, offset=OFFSET_BEGINNING):
    return [TopicPartition(topic, 0, offset)]


def next_message(consumer):
    return eventually(lambda: consumer.consume(1, 0.05), "a message")[0]


def error_of(call, *arguments, **keywords):
    with pytest.raises(KafkaException) as raised:
        call(*arguments, **keywords)
    return raised.value.args[0]


def run_apart(script, kafka, topic):
    """In a process of its own, for what crashes the client or leaves it unable to close."""
    whole = "\n".join([dedent(_CLIENTS), dedent(script), "os._exit(0)"])
    command = [sys.executable, "-u", "-c", whole, kafka.address, topic]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def delivery_errors(kafka, topic, records):
    """Of records that travel in one batch."""
    producer, errors = Producer({**kafka.settings_for_clients, "linger.ms": 10_000, "log_level": 0}), []
    producer.list_topics(topic, PATIENCE)
    for value, key, _, timestamp, *_ in records:
        producer.produce(topic, value, key, 0, lambda error, _: errors.append(error), timestamp=timestamp)
    producer.flush(PATIENCE)
    return [error and error.name() for error in errors]


def test_a_transaction_commits_without_the_records_that_produce_raised_for(kafka, topic, new_producer):
    producer = new_producer(topic, **{"queue.buffering.max.messages": 1, "linger.ms": 10_000})
    assert error_of(producer.produce, topic, bytes(2_000_000)).name() == "MSG_SIZE_TOO_LARGE"
    assert error_of(producer.produce, topic, b"nowhere", partition=9).name() == "_UNKNOWN_PARTITION"
    producer.produce(topic, b"fits")
    with pytest.raises(BufferError):
        producer.produce(topic, b"no room")
    producer.commit_transaction(PATIENCE)
    assert kafka.values(topic, 1) == [b"fits"]


def test_an_exception_in_on_assign_loses_what_that_call_had_fetched(kafka, topic):
    kafka.produce(topic, [b"first", b"second"])
    script = """
        def fail(consumer, partitions):
            consumer.assign(partitions)
            raise ZeroDivisionError

        consumer.subscribe([topic], on_assign=fail)
        with suppress(ZeroDivisionError, SystemError):
            consumer.consume(1, 60)
        print(consumer.consume(1, 60)[0].value())
    """
    assert run_apart(script, kafka, topic).stdout == "b'second'\n"


def test_an_abort_does_not_rewind_and_a_seek_leaves_no_position(kafka, topic, new_consumer, new_producer):
    kafka.produce(topic, [b"first", b"second"])
    consumer, producer = new_consumer(), new_producer(topic)
    consumer.assign(at(topic))
    next_message(consumer)
    producer.send_offsets_to_transaction(at(topic, 1), consumer.consumer_group_metadata(), PATIENCE)
    producer.abort_transaction(PATIENCE)
    assert next_message(consumer).value() == b"second"
    consumer.seek(*at(topic, 0))
    assert consumer.position(at(topic))[0].offset == OFFSET_INVALID


def test_after_a_fatal_error_abort_and_poll_fail_too(topic, new_producer):
    same = {"transactional.id": unique("facts")}
    old = new_producer(topic, **same)
    old.produce(topic, b"old")
    old.flush(PATIENCE)
    new_producer(topic, **same)
    assert error_of(old.commit_transaction, PATIENCE).fatal()
    assert error_of(old.abort_transaction, 1).fatal()
    assert error_of(old.poll, 1).fatal()


def test_a_commit_that_timed_out_can_be_retried_and_not_aborted(kafka, topic, new_producer):
    # The client's threads can finish a commit before its caller looks, so try until one is too slow.
    for count in range(1, 50):
        producer = new_producer(topic)
        producer.produce(topic, b"%d" % count)
        producer.flush(PATIENCE)
        try:
            producer.commit_transaction(0)
        except KafkaException as error:
            assert error.args[0].retriable()
            break
    else:
        pytest.fail("no commit timed out")
    assert error_of(producer.abort_transaction, 1).name() in ("_CONFLICT", "_STATE")
    producer.commit_transaction(PATIENCE)
    assert kafka.values(topic, count) == [b"%d" % (number + 1) for number in range(count)]


def test_after_a_failed_delivery_produce_raises_with_no_flag_set(topic, new_producer):
    producer = new_producer(topic, **{"message.max.bytes": 5_000_000})
    producer.produce(topic, os.urandom(2_000_000))
    producer.flush(PATIENCE)
    error = error_of(producer.produce, topic, b"next")
    assert (error.name(), error.fatal(), error.retriable(), error.txn_requires_abort()) == (
        "_STATE",
        *[False] * 3,
    )


def test_one_refused_record_fails_its_whole_batch_and_fails_again_alone(kafka):
    topic, now = unique("facts"), int(time.time() * 1000)
    kafka.create(topic, config={"cleanup.policy": "compact", "max.message.bytes": "1000"})
    good = Record(b"good", b"key", timestamp=now + 59 * MINUTE_MS)
    assert delivery_errors(kafka, topic, [good]) == [None]
    for bad, errors in [
        (Record(bytes(2000), b"key"), ["MSG_SIZE_TOO_LARGE"] * 2),
        (good._replace(timestamp=now + 70 * MINUTE_MS), ["INVALID_TIMESTAMP"] * 2),
        (Record(b"no key"), ["INVALID_RECORD"] * 2),
    ]:
        assert delivery_errors(kafka, topic, [good, bad]) == errors
        assert delivery_errors(kafka, topic, [bad]) == errors[1:]


def test_the_client_limits_size_before_compression_and_the_broker_after(kafka, topic):
    producer = Producer({**kafka.settings_for_clients, "compression.type": "lz4"})
    producer.produce(topic, bytes(999_900))
    too_large = error_of(producer.produce, topic, bytes(999_900), headers=[("name", bytes(200))])
    assert too_large.name() == "MSG_SIZE_TOO_LARGE"
    producer.flush(PATIENCE)
    kafka.produce(topic, [bytes(3_000_000)], **{"compression.type": "lz4", "message.max.bytes": 5_000_000})
    assert list(map(len, kafka.values(topic, 2))) == [999_900, 3_000_000]


def test_consume_waits_out_its_time_unless_enough_arrive(kafka, topic, new_consumer):
    kafka.produce(topic, [b"first", b"second"])
    consumer = new_consumer()
    consumer.assign(at(topic))
    next_message(consumer)
    began = time.monotonic()
    assert len(consumer.consume(2, 0.5)) == 1
    assert time.monotonic() - began > 0.45


def test_a_pause_survives_reassignment_and_one_before_assign_does_nothing(kafka, topic, new_consumer):
    kafka.produce(topic, [b"first"])
    consumer = new_consumer()
    consumer.pause(at(topic))
    consumer.assign(at(topic))
    assert next_message(consumer).value() == b"first"
    consumer.pause(at(topic))
    consumer.unassign()
    consumer.assign(at(topic))
    assert consumer.consume(1, 1) == []
    consumer.resume(at(topic))
    assert next_message(consumer).value() == b"first"


def test_earliest_hides_lost_offsets_and_error_also_fires_for_a_new_group(kafka, topic, new_consumer):
    kafka.produce(topic, [b"lost", b"kept"])
    for deletion in kafka.admin.delete_records(at(topic, 1)).values():
        deletion.result(PATIENCE)
    lenient = new_consumer()
    lenient.assign(at(topic, 0))
    assert next_message(lenient).value() == b"kept"
    for offset in (0, OFFSET_INVALID):
        strict = new_consumer(**{"auto.offset.reset": "error"})
        strict.assign(at(topic, offset))
        assert next_message(strict).error().code() == KafkaError._AUTO_OFFSET_RESET


def test_only_the_end_of_partition_event_passes_a_transaction_marker(
    kafka, topic, new_producer, new_consumer
):
    producer = new_producer(topic)
    producer.produce(topic, b"only")
    producer.commit_transaction(PATIENCE)
    kafka.read(topic, 1)
    consumer = new_consumer(**{"enable.partition.eof": True})
    consumer.assign(at(topic))
    record, end = next_message(consumer), next_message(consumer)
    assert (record.offset(), end.offset(), consumer.get_watermark_offsets(*at(topic))[1]) == (0, 2, 2)


def test_what_the_client_keeps_and_changes_of_a_record(kafka, topic, new_consumer):
    headers, began = [("same", b"1"), ("same", None)], time.time() * 1000
    producer = Producer(kafka.settings_for_clients)
    producer.produce(topic, None, timestamp=0, headers=headers)
    producer.produce(topic, b"", timestamp=-1)
    producer.flush(PATIENCE)
    producer.produce_batch(topic, [{"value": b"batched", "headers": headers}])
    producer.flush(PATIENCE)
    consumer = new_consumer()
    consumer.assign(at(topic))
    tombstone, empty, batched = (next_message(consumer) for _ in range(3))
    assert (bool(tombstone), bool(empty)) == (False, False)
    assert (tombstone.headers(), batched.headers()) == (headers, None)
    assert tombstone.timestamp()[1] >= began - 1
    assert empty.timestamp()[1] == -1


def test_a_lone_surrogate_in_a_header_name_crashes_produce(kafka, topic):
    assert run_apart("producer.produce(topic, headers=[(chr(0xD800), b'')])", kafka, topic).returncode < 0


def test_a_header_name_that_is_not_utf8_raises_and_asking_again_crashes(kafka, topic):
    produce_with_header_name(kafka.address, topic, b"value", b"\xff\xfe")
    script = """
        consumer.subscribe([topic])
        [message] = consumer.consume(1, 60)
        try:
            message.headers()
        except (UnicodeDecodeError, SystemError):
            print("raised")
        print(message.headers()[0][0].upper())
    """
    finished = run_apart(script, kafka, topic)
    assert finished.stdout == "raised\n" and finished.returncode < 0


def test_the_default_partitioner_is_not_javas(kafka):
    topic, keys = unique("facts"), [b"key-%d" % number for number in range(600)]
    kafka.create(topic, partitions=6)
    kafka.produce(topic, [Record(b"default", key, partition=-1) for key in keys])
    kafka.produce(topic, [Record(b"java", key, partition=-1) for key in keys], partitioner="murmur2_random")
    placed = {(record.key, record.partition) for record in kafka.read(topic, 1200)}
    assert len(placed) - len(keys) > 450


def test_a_dead_writer_holds_up_readers_and_offsets_until_its_time_out(
    kafka, topic, new_producer, new_consumer
):
    consumer, dead = new_consumer(), new_producer(topic, **{"transaction.timeout.ms": 2000})
    began = time.monotonic()
    dead.produce(topic, b"never committed")
    dead.send_offsets_to_transaction(at(topic, 7), consumer.consumer_group_metadata(), PATIENCE)
    dead.flush(PATIENCE)
    kafka.produce(topic, [b"behind it"])
    assert consumer.committed(at(topic), PATIENCE)[0].offset == OFFSET_INVALID
    assert time.monotonic() - began > 1.9
    assert kafka.values(topic, 1) == [b"behind it"]


def test_past_100_000_headers_a_record_looks_like_one_with_none(kafka, topic, new_consumer):
    """Should this ever fail, the gateway can at last refuse such a record instead of forwarding it bare."""
    kafka.produce(topic, [Record(b"v", headers=[("h", b"")] * count) for count in (100_000, 100_001, 0)])
    consumer = new_consumer()
    consumer.assign(at(topic, 0))
    most, more, none = ((each.headers(), each.error(), len(each)) for each in consumer.consume(3, PATIENCE))
    assert len(most[0]) == 100_000
    assert more == none == (None, None, 1)


def test_the_group_fences_only_a_transaction_that_names_a_member(topic, new_producer, new_consumer):
    group = {"group.id": unique("facts")}
    former, owner = new_consumer(**group), new_consumer(**group)
    former.subscribe([topic])
    eventually(lambda: former.consume(1, 0.05) or former.assignment(), "the first to join")
    stale = former.consumer_group_metadata()
    former.close()
    owner.subscribe([topic])
    eventually(lambda: owner.consume(1, 0.05) or owner.assignment(), "the second to join")

    refusal = error_of(new_producer(topic).send_offsets_to_transaction, at(topic, 1), stale, PATIENCE)
    assert refusal.name() in ("UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION")
    producer, nameless = new_producer(topic), new_consumer(**group).consumer_group_metadata()
    producer.send_offsets_to_transaction(at(topic, 2), nameless, PATIENCE)
    producer.commit_transaction(PATIENCE)
    assert owner.committed(at(topic), PATIENCE)[0].offset == 2
