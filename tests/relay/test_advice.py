"""Each message that says what to do is followed here, unless the test of its own subject does that."""

import re

import pytest

from tests.support.pipeline import FIELDS, KEYED_FIELDS, order, orders
from tests.support.registries import prefix
from tests.support.topics import Record


def advised_settings(text):
    return dict(re.findall(r"set ([a-z.]+)=(\w+)", text))


def test_missing_topics_are_made_as_provision_prints_them_and_raw_topic_names_another(pipeline, kafka, cli):
    kafka.create(theirs := f"{pipeline.clean}.theirs")
    kafka.produce(theirs, [order(1)])
    assert "in the contract's `rawTopic`" in pipeline.drain(status=2, create=False).log
    pipeline.write(KEYED_FIELDS, rawTopic=theirs)
    assert "as `gateway provision` prints them" in pipeline.drain(status=2, create=False).log
    for line in cli("provision", pipeline.contract, "-b", kafka.address, "--format", "json").json_lines:
        if line["kind"] == "topic":
            kafka.create(line["name"], partitions=line["partitions"], config=line["config"])
    pipeline.drain(create=False)
    assert pipeline.forwarded() == [order(1)]


def test_each_advised_topic_setting_ends_its_error_or_warning(pipeline, kafka):
    top = {
        "servers": [{"server": "test", "type": "kafka", "host": kafka.address, "format": "json"}],
        "slaProperties": [{"property": "retention", "value": 30, "unit": "d"}],
    }
    pipeline.write(KEYED_FIELDS, top)
    pipeline.create(partitions=2)
    kafka.create(pipeline.clean, config={"message.timestamp.type": "LogAppendTime"})
    kafka.create(pipeline.dlq, config={"cleanup.policy": "compact"})
    kafka.create(pipeline.changelog, config={"max.message.bytes": "1000"})
    kafka.configure(pipeline.dlq, advised_settings(pipeline.drain(status=2).log.splitlines()[-1]))
    assert "add partitions until it has 2" in pipeline.drain(status=2).log
    kafka.grow(pipeline.changelog, 2)

    events = "timestamps_overwritten", "retention_short", "changelog_small"
    gateway = pipeline.drain()
    messages = [event["message"] for name in events for event in gateway.events(name)]
    assert len(messages) == 4
    for message in messages:
        kafka.configure(message.split()[0], advised_settings(message))
    assert "give both the same number" in gateway.events("repartitioning")[0]["message"]
    kafka.grow(pipeline.clean, 2)
    gateway = pipeline.drain()
    assert not any(map(gateway.events, (*events, "repartitioning")))


def test_a_restart_accepts_more_partitions_of_a_clean_topic_that_goes_by_key(pipeline, kafka):
    pipeline.create()
    kafka.create(pipeline.clean, partitions=2)
    gateway = pipeline.start().ready()
    kafka.grow(pipeline.clean, 3)
    pipeline.send([Record(order(1), b"k")])
    assert "restart the gateway to accept that" in gateway.await_event("paused")["message"]
    assert gateway.stop() == 0
    pipeline.drain()
    assert pipeline.forwarded() == [order(1)]


def test_a_restart_goes_on_after_a_halt_and_takes_a_new_id(pipeline):
    pipeline.write(haltAbove="1%")
    pipeline.create()
    pipeline.send(orders(range(20), amount=-1))
    gateway = pipeline.start()
    assert "or restart, to go on" in gateway.await_event("paused")["message"]
    pipeline.write(top={"id": "renamed"}, haltAbove="1%")
    assert "needs a restart" in gateway.await_event("reload_failed")["message"]
    assert gateway.stop() == 0
    pipeline.send([order(1)])
    assert pipeline.drain().events("stopped")[0].items() >= {"contract": "renamed", "forwarded": 1}.items()


def test_the_advice_about_the_registry_leads_to_a_stream_that_flows(pipeline, registry):
    pipeline.create()
    good = prefix(registry.register(f"{pipeline.raw}-value", {"type": "object"}, "json")) + order(1)
    broken = prefix(registry.register(f"{pipeline.raw}-value", {"$ref": "#/nothing"}, "json")) + order(2)
    pipeline.send([good, broken])
    pipeline.write(FIELDS[:1], format="avro", framing="registry")
    assert "use --registry URL" in pipeline.drain(status=2).log
    flags = "--registry", registry.url
    assert "correct its server's `format`" in pipeline.drain(*flags, status=2).log
    pipeline.write(FIELDS[:1], format="json", framing="registry")
    gateway = pipeline.start(*flags)
    assert "add --mirror-subjects" in gateway.await_event("clean_subject_missing")["message"]
    assert "set `unreadableSchema: reject`" in gateway.await_event("paused")["message"]
    pipeline.write(FIELDS[:1], format="json", framing="registry", unreadableSchema="reject")
    assert (pipeline.codes(1), pipeline.forwarded(), gateway.stop()) == (["schema"], [good], 0)
    pipeline.drain(*flags, "--mirror-subjects")
    assert not pipeline.drain(*flags).events("clean_subject_missing")


def test_skipping_goes_on_from_the_start_of_a_partition_that_ends_before_the_group(pipeline, kafka):
    pipeline.write(KEYED_FIELDS)
    pipeline.create()
    pipeline.send(orders(range(3)))
    kafka.commit(pipeline.group, pipeline.raw, {0: 50})
    stopped = pipeline.start()
    assert (stopped.wait(), "add --skip-lost-offsets to go on from offset 0" in stopped.log) == (1, True)
    pipeline.start("--skip-lost-offsets")
    assert pipeline.forwarded(3) == orders(range(3))


@pytest.mark.parametrize("start", [(), ("--start", "latest")])
def test_a_deleted_raw_topic_is_created_again_and_read_from_its_start(pipeline, kafka, start):
    gateway = pipeline.start(*start).ready()
    pipeline.send([order(1)])
    gateway.await_metric("records_total", 1)
    kafka.delete(pipeline.raw)
    gateway.await_metric("paused", 1, cause="offsets")
    advice = gateway.events("paused")[-1]["message"]
    assert advice.endswith(
        "create it again, and restart with --skip-lost-offsets" + " and without --start" * bool(start)
    )
    pipeline.create()
    pipeline.send([order(2)])
    assert gateway.wait() == 1
    # Whatever restarts it with the same flags must not make it pass over the new topic's records.
    assert "--skip-lost-offsets" in pipeline.drain(*start, status=2).log
    pipeline.drain("--skip-lost-offsets")
    assert pipeline.forwarded() == orders([1, 2])


def test_skipping_with_start_leaves_out_the_records_of_a_new_raw_topic(pipeline, kafka):
    pipeline.create()
    pipeline.send([order(1)])
    pipeline.drain()
    kafka.replace(pipeline.raw)
    pipeline.send([order(2)])
    assert "or with it to leave them out" in pipeline.drain("--start", "latest", status=2).log
    pipeline.drain("--start", "latest", "--skip-lost-offsets")
    pipeline.send([order(3)])
    pipeline.drain()
    assert pipeline.forwarded() == orders([1, 3])


def test_the_earlier_group_goes_on_where_it_stopped(pipeline):
    pipeline.create()
    pipeline.send([order(1)])
    pipeline.drain("--group", "earlier")
    pipeline.send([order(2)])
    assert "use the earlier --group" in pipeline.drain(status=2).log
    pipeline.drain("--group", "earlier")
    assert pipeline.forwarded() == orders([1, 2])


def test_once_the_producer_partitions_by_the_key_its_repeats_are_found(pipeline):
    pipeline.write(KEYED_FIELDS)
    pipeline.create(partitions=2)
    pipeline.send([Record(order(1), partition=partition) for partition in (0, 1)])
    assert "have the producer partition by" in pipeline.drain().events("key_spread")[0]["message"]
    pipeline.send([Record(order(number), b"%d" % number, partition=-1) for number in (2, 3, 4, 2, 3, 4)])
    assert (pipeline.drain().events("key_spread"), pipeline.codes()) == ([], ["duplicate"] * 3)
