import gc
import weakref
from contextlib import suppress
from itertools import repeat
from threading import Event

import pytest
from confluent_kafka import KafkaException, Producer

from gateway.errors import OutageError
from gateway.kafka.failures import BrokerError, RebalanceError, RefusedError, plain_errors
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.sinks import TransactionalSink, Write
from gateway.kafka.source import Commit, Source
from tests.support.topics import PATIENCE, eventually, unique


@pytest.mark.filterwarnings("ignore:Producer abort_transaction failed during close")
@pytest.mark.parametrize("count", [1, 50], ids=["with callbacks", "without"])
@pytest.mark.parametrize("fenced", ["before the batch", "before its commit"])
def test_a_fenced_producer_is_an_outage_and_its_successor_delivers(kafka, count, fenced):
    kafka.create(raw := unique(), clean := unique())
    settings = KafkaSettings({"bootstrap.servers": kafka.address})
    source = Source(settings, raw, raw)
    sink = TransactionalSink(settings, source, 10**6, raw, lambda _: True)
    write = Write(clean, [b"v"] * count, *([column] * count for column in (None, 0, 0, None)))

    def fence():
        Producer({**kafka.settings_for_clients, "transactional.id": sink.transactional_id}).init_transactions(
            60
        )

    try:
        source.join()
        eventually(lambda: source.fetch(1, 0.05) or source.owned, "the source to join")
        sink.open()
        if fenced == "before the batch":
            fence()
        with pytest.raises(OutageError):
            sink.deliver(
                [write], [], {0: Commit(count)}, fence if fenced == "before its commit" else lambda: None
            )
        assert sink.partitions(clean) == 1
        sink.deliver([write], [], {0: Commit(count)}, lambda: None)
    finally:
        sink.close()
        source.close()
    assert len(kafka.values(clean, count)) == count


def test_a_source_without_a_member_id_commits_nothing_since_the_broker_would_not_fence_it(kafka):
    kafka.create(raw := unique(), clean := unique())
    settings = KafkaSettings({"bootstrap.servers": kafka.address})
    source = Source(settings, raw, raw)
    sink = TransactionalSink(settings, source, 10**6, raw, lambda _: True)
    try:
        with pytest.raises(RebalanceError):
            sink.deliver([Write(clean, [b"v"], [None], [0], [0], [None])], [], {0: Commit(1)}, lambda: None)
    finally:
        sink.close()
        source.close()
    assert (kafka.values(clean), kafka.committed(raw)) == ([], {})


def test_a_call_that_outlasts_its_time_out_is_given_up_and_cannot_commit_later(kafka, monkeypatch):
    kafka.create(raw := unique(), clean := unique())
    stuck, woken, late = Event(), Event(), []

    class Stalling(Producer):
        def send_offsets_to_transaction(self, *arguments):
            if stuck.is_set():
                return super().send_offsets_to_transaction(*arguments)
            stuck.set()
            woken.wait()
            try:
                super().send_offsets_to_transaction(*arguments)
            except (KafkaException, RuntimeError) as error:
                late.append(error)

    monkeypatch.setattr("gateway.kafka.sinks._Traceable", Stalling)
    settings = KafkaSettings({"bootstrap.servers": kafka.address})
    source = Source(settings, raw, raw)
    sink = TransactionalSink(settings, source, 10**6, raw, lambda _: True)
    try:
        source.join()
        eventually(lambda: source.fetch(1, 0.05) or source.owned, "the source to join")
        with pytest.raises(BrokerError, match="the group's coordinator does not answer"):
            sink.deliver(
                [Write(clean, [b"given up"], [None], [0], [0], [None])], [], {0: Commit(9)}, lambda: None
            )
        sink.deliver([Write(clean, [b"sent"], [None], [0], [0], [None])], [], {0: Commit(1)}, lambda: None)
        woken.set()
        eventually(lambda: late, "the old call to fail")
    finally:
        woken.set()
        sink.close()
        source.close()
    assert (kafka.values(clean, 1), kafka.committed(raw)) == ([b"sent"], {(raw, 0): 1})


def test_a_fatal_error_that_the_client_loses_among_callbacks_is_still_told(kafka):
    def report(*_):
        """The client calls it with the error already raised, which even a look-up of a name can clear."""
        try:
            list(map(str, [0]))
        except SystemError:
            return

    kafka.create(topic := unique())
    settings = {**kafka.settings_for_clients, "transactional.id": unique(), "log_level": 0}
    old = Producer(settings)
    old.init_transactions(PATIENCE)
    Producer(settings).init_transactions(PATIENCE)
    old.begin_transaction()
    old.produce(topic, b"fenced", on_delivery=report)
    with pytest.raises(KafkaException, match="fenced") as raised, plain_errors(old):
        old.flush(PATIENCE)
        old.poll(PATIENCE)
    assert raised.value.args[0].fatal()


@pytest.mark.parametrize("count", [1, 3], ids=["with callbacks", "without"])
def test_producers_that_a_refusal_ended_are_freed(kafka, monkeypatch, count):
    """Each holds one of the process's 1,024 thread-local keys until it is."""
    kafka.create(raw := unique(), clean := unique(), config={"cleanup.policy": "compact"})
    alive = weakref.WeakSet()

    class Counted(Producer):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            alive.add(self)

    monkeypatch.setattr("gateway.kafka.sinks._Traceable", Counted)
    settings = KafkaSettings({"bootstrap.servers": kafka.address})
    source = Source(settings, raw, raw)
    sink = TransactionalSink(settings, source, 10**6, raw, lambda _: True)
    keyless = Write(clean, [b"v"] * count, *([column] * count for column in (None, 0, 0, None)))
    gc.disable()
    try:
        source.join()
        eventually(lambda: source.fetch(1, 0.05) or source.owned, "the source to join")
        for _ in range(50):
            with suppress(RefusedError):
                sink.deliver([keyless], [], {0: Commit(count)}, lambda: None)
                pytest.fail("the topic took a record without a key")
        assert len(alive) < 25
    finally:
        gc.enable()
        sink.close()
        source.close()


@pytest.mark.parametrize("counts", [(1, 700), (333, 64), (2000, 3)])
def test_writes_that_take_several_requests_arrive_whole_and_in_order(kafka, counts):
    kafka.create(raw := unique(), *(topics := [unique(), unique()]))
    settings = KafkaSettings({"bootstrap.servers": kafka.address})
    source = Source(settings, raw, raw)
    sink = TransactionalSink(settings, source, 10_000, raw, lambda _: True)
    writes = [
        Write(topic, [b"%0200d" % n for n in range(count)], *(repeat(each) for each in (None, 0, 0, None)))
        for topic, count in zip(topics, counts, strict=True)
    ]
    try:
        source.join()
        eventually(lambda: source.fetch(1, 0.05) or source.owned, "the source to join")
        sink.deliver(writes, [], {0: Commit(1)}, lambda: None)
    finally:
        sink.close()
        source.close()
    for write in writes:
        assert [record.value for record in kafka.read(write.topic, len(write.values))] == write.values
