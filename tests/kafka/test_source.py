import pytest
from confluent_kafka import TopicPartition

from gateway.kafka.batch import Batch
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.source import Source
from tests.support.topics import eventually, unique


@pytest.mark.parametrize(
    ("offsets", "kept", "end"),
    [([5, 6, 9], [5, 6, 9], 10), ([3, 4, 5], [5], 6), ([5, 6, 2, 6, 7, 3], [5, 6, 7], 8), ([1, 2], [], 5)],
)
def test_a_batch_gives_each_offset_once_and_none_from_before_the_position(offsets, kept, end):
    batch = Batch(0, offsets[-1] + 1, *[offsets] * 5).onward(5)
    assert batch == Batch(0, end, *[kept] * 5)


def test_records_that_the_client_hands_over_again_are_dropped(kafka):
    kafka.create(topic := unique())
    kafka.produce(topic, [b"v"] * 6)
    source, given = Source(KafkaSettings({"bootstrap.servers": kafka.address}), topic, topic), []

    def reaches(offset):
        source.release(dict.fromkeys(source.owned, 3 + len(given)))
        given.extend(each for batch in source.fetch(2, 0.05) for each in batch.offsets)
        return offset in given

    try:
        source.join()
        eventually(lambda: reaches(5), "the first records")
        # The client does this by itself too rarely for a test to wait for it.
        source._consumer.seek(TopicPartition(topic, 0, 0))
        kafka.produce(topic, [b"v"])
        eventually(lambda: reaches(6), "the last record")
    finally:
        source.close()
    assert given == [3, 4, 5, 6]
