"""A topic that is deleted and made again under its name. Each piece of advice is followed to its end."""

import signal

import pytest
from confluent_kafka import TopicPartition

from gateway.kafka.admin import NO_ID
from gateway.kafka.failures import OutputError
from gateway.relay.logs import Log
from gateway.relay.losses import LossDetector, LossError
from gateway.relay.notes import Note
from gateway.relay.options import Options
from tests.support.pipeline import KEYED_FIELDS, order, orders
from tests.support.streams import field, stream_of

OLD, NEW = orders(range(200)), orders(range(1000, 1500))


def stop_message(gateway):
    assert gateway.wait() == 1, gateway.log
    last = gateway.events("paused")[-1]
    assert last["cause"] == "offsets"
    return last["message"]


def replace_unseen(gateway, pipelines):
    """The new topics pass the old offsets before the gateway's next fetch."""
    for each in pipelines:
        each.await_committed({0: len(OLD)})
    gateway.process.send_signal(signal.SIGSTOP)
    for each in pipelines:
        each.kafka.replace(each.raw)
        each.send(NEW)
    gateway.process.send_signal(signal.SIGCONT)


@pytest.fixture
def streams(new_pipeline):
    made = [new_pipeline() for _ in range(4)]
    for each in made:
        each.write(KEYED_FIELDS)
        each.create()
        each.send(OLD)
    return made


def test_a_replaced_raw_topic_stops_its_stream_and_the_advice_reads_all_of_the_new_one(streams):
    first, others = streams[0], [each.contract for each in streams[1:]]
    gateway = first.start(*others)
    replace_unseen(gateway, streams)
    assert "made anew" in stop_message(gateway)
    assert [each.forwarded() for each in streams] == [OLD] * 4

    assert "was made anew, add --skip-lost-offsets" in first.drain(*others, status=2).log
    first.drain(*others, "--skip-lost-offsets")
    assert [each.forwarded() for each in streams] == [OLD + NEW] * 4
    # The old topic's keys do not come back once the new one has passed their offsets.
    first.send([OLD[0], NEW[0]])
    first.drain()
    assert (first.forwarded(), first.codes()) == ([*OLD, *NEW, OLD[0]], ["duplicate"])


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_when_told_to_skip_it_says_so_and_forwards_each_record_of_the_new_topic(streams, protocol):
    flags = "--skip-lost-offsets", "-X", f"group.protocol={protocol}"
    gateway = streams[0].start(*(each.contract for each in streams[1:]), *flags)
    replace_unseen(gateway, streams)
    assert [each.forwarded(700) for each in streams] == [OLD + NEW] * 4
    assert len(gateway.events("topic_replaced")) == 4
    assert gateway.metric("topic_replaced_timestamp_seconds", role="raw")


def test_skipping_does_not_make_a_group_that_lost_its_offsets_forward_the_same_topic_again(pipeline):
    pipeline.create()
    pipeline.send(OLD)
    pipeline.drain()
    assert "--start earliest" in pipeline.drain("--group", "second", "--skip-lost-offsets", status=2).log


@pytest.mark.parametrize("when", ["running", "stopped"])
@pytest.mark.parametrize("topic", ["clean", "changelog"])
def test_a_replaced_output_stops_the_stream_until_the_loss_is_accepted_once(pipeline, kafka, topic, when):
    pipeline.write(KEYED_FIELDS)
    gateway = pipeline.start().ready()
    pipeline.send([order(1)])
    gateway.await_metric("records_total", 1)
    if when == "stopped":
        assert gateway.stop() == 0
    kafka.replace(name := getattr(pipeline, topic))
    pipeline.send([order(2)])
    for stopped in [gateway] * (when == "running") + [None]:
        assert f"{name} was deleted and made anew" in stop_message(stopped or pipeline.start())
    assert order(2) not in pipeline.forwarded()

    assert pipeline.drain("--skip-lost-offsets").events("topic_replaced")
    pipeline.send([order(3)])
    assert not pipeline.drain().events("topic_replaced")
    assert pipeline.forwarded() == orders([2, 3] if topic == "clean" else [1, 2, 3])


def test_resetting_the_group_fills_a_replaced_clean_topic_again(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    pipeline.send(OLD)
    pipeline.drain()
    kafka.delete(pipeline.clean)
    assert "reset the group's offsets" in stop_message(pipeline.start())
    kafka.commit(pipeline.group, pipeline.raw, {0: 0})
    pipeline.drain()
    assert pipeline.forwarded() == OLD


def test_a_deleted_dead_letter_topic_pauses_and_its_loss_is_told_when_it_is_back(pipeline, kafka):
    gateway = pipeline.start().ready()
    pipeline.send([order(1, -1)])
    gateway.await_metric("records_total", 1)
    kafka.delete(pipeline.dlq)
    pipeline.send([order(2, -1)])
    gateway.await_metric("paused", 1, cause="output")
    assert "create it again" in gateway.events("paused")[-1]["message"]
    kafka.create(pipeline.dlq)
    assert [letter.value for letter in pipeline.dead_letters(1)] == [order(2, -1)]
    assert gateway.await_event("topic_replaced")["name"] == pipeline.dlq


@pytest.mark.parametrize("way", ["delete its records", "delete the topic"])
def test_a_stray_record_in_the_changelog_stops_one_stream_and_either_advice_works(pipeline, kafka, way):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    pipeline.send([order(1)])
    pipeline.drain()
    kafka.produce(pipeline.changelog, [b"stray"])
    pipeline.send([order(2)])
    message = stop_message(pipeline.start())
    assert way in message
    if way == "delete the topic":
        kafka.delete(pipeline.changelog)
        pipeline.drain("--skip-lost-offsets")
    else:
        after = int(message.partition("offset ")[2].split()[0]) + 1
        for deletion in kafka.admin.delete_records([TopicPartition(pipeline.changelog, 0, after)]).values():
            deletion.result(60)
        pipeline.drain()
    assert pipeline.forwarded() == orders([1, 2])


def test_without_topic_ids_a_topic_that_was_seen_missing_counts_as_made_anew():
    stream, missing = stream_of(field("id")), set()
    loss_detector = LossDetector(
        Options(None), lambda topics: dict.fromkeys(set(topics) - missing, NO_ID), Log(), lambda _: None
    )
    assert loss_detector.check(stream) == loss_detector.check(stream) == set()
    missing.add(stream.topic)
    with pytest.raises(OutputError):
        loss_detector.check(stream)
    missing.clear()
    with pytest.raises(LossError):
        loss_detector.check(stream)


@pytest.mark.parametrize(
    "text", ["", "AQAAAYx", "[]", '{"gateway": 2, "topics": {"raw": "a"}}', '{"gateway": 1}']
)
def test_another_programs_offset_metadata_says_nothing(text):
    assert Note.parse(text) == Note()
