import pytest
from confluent_kafka import Producer

from gateway.errors import OutageError
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.sinks import TransactionalSink, Write
from gateway.kafka.source import Source
from tests.support.topics import unique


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
