import pytest
from confluent_kafka import Producer

from gateway.errors import OutageError
from gateway.kafka.failures import RebalanceError
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.sinks import TransactionalSink, Write
from gateway.kafka.source import Source
from tests.support.topics import eventually, unique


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
            sink.deliver([write], [], {0: count}, fence if fenced == "before its commit" else lambda: None)
        assert sink.partitions(clean) == 1
        sink.deliver([write], [], {0: count}, lambda: None)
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
            sink.deliver([Write(clean, [b"v"], [None], [0], [0], [None])], [], {0: 1}, lambda: None)
    finally:
        sink.close()
        source.close()
    assert (kafka.values(clean), kafka.committed(raw)) == ([], {})
