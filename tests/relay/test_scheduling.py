"""Many streams in one process."""

import time
from threading import Event

import pytest

from benchmarks.processes import threads
from gateway.relay.scheduling import READING_AT_ONCE
from gateway.relay.semaphore import FairSemaphore
from tests.support.pipeline import FIELDS, KEYED_FIELDS, order, orders
from tests.support.registries import prefix

MANY = READING_AT_ONCE + 4


@pytest.fixture
def crowd(new_pipeline, kafka):
    streams = [new_pipeline() for _ in range(MANY)]
    kafka.create(*(topic for each in streams for topic in (each.raw, each.clean, each.dlq)))
    return streams


def start(crowd, *flags, **process):
    return crowd[0].start(*(each.contract for each in crowd[1:]), *flags, **process)


def test_idle_streams_keep_their_groups_give_up_their_producers_and_wake_for_what_matters(crowd, kafka):
    keyed, edited, replaced, *_ = crowd
    keyed.write(KEYED_FIELDS)
    for each in crowd:
        each.send(orders(range(3000), pad="x" * 200))
    gateway = start(crowd)
    gateway.await_metric("records_total", 3000 * MANY)
    gateway.await_metric("idle", MANY)
    gateway.until(lambda: threads(gateway.process.pid) < 5 * MANY + 30, "the producers' threads to end")
    assert len(kafka.admin.describe_consumer_groups([keyed.group])[keyed.group].result(60).members) == 1

    keyed.send(orders([1, 3000]))
    assert (keyed.codes(1), keyed.forwarded(3001)[-1]) == (["duplicate"], order(3000))
    edited.write(top={"version": "2.0.0"})
    assert gateway.await_event("reloaded")["topic"] == edited.clean
    kafka.replace(replaced.clean)
    gateway.await_metric("paused", 1, cause="offsets", topic=replaced.clean)
    assert all(each.forwarded() == orders(range(3000), pad="x" * 200) for each in crowd[3:])


def test_streams_that_hang_on_the_registry_leave_a_turn_for_the_others(crowd, registry):
    *hanging, free = crowd
    for each in hanging:
        each.write(FIELDS[:1], framing="registry")
        schema_id = registry.register(f"{each.raw}-value", {"type": "object"}, "json")
    gateway = start(crowd, "--registry", registry.url, "-X", "registry.timeout=99")
    gateway.await_metric("idle", MANY)
    registry.gate.clear()
    asked = len(registry.requests)
    for each in hanging:
        each.send([prefix(schema_id) + order(1)])
    gateway.until(lambda: len(registry.requests) >= asked + len(hanging), "all to wait for the registry")
    free.send([order(1)])
    assert free.forwarded(1) == [order(1)]
    registry.gate.set()
    gateway.await_metric("records_total", MANY, outcome="forwarded")


def test_an_observer_and_an_enforcer_of_one_raw_topic_are_both_woken(crowd):
    enforcer, observer, *_ = crowd
    observer.write(rawTopic=enforcer.raw, mode="observe")
    gateway = start(crowd)
    for count in (1, 2):
        gateway.await_metric("idle", MANY)
        enforcer.send([order(count)])
        gateway.await_metric("records_total", 2 * count)


@pytest.mark.parametrize("flags", [(), ("--keep-going",)])
def test_more_streams_than_a_process_can_hold_are_shared_out(new_pipeline, tmp_path, flags):
    (tmp_path / "sitecustomize.py").write_text(
        "from gateway.relay import capacity\ncapacity._STREAMS_AT_START = 3"
    )
    streams = [new_pipeline() for _ in range(6)]
    gateway = start(streams, *flags, env={"PYTHONPATH": str(tmp_path)}).ready()
    for each in streams:
        each.send([order(1)])
    gateway.await_metric("records_total", 6)
    assert (len(gateway.events("worker_started")), len(gateway.events("started"))) == (2, 6)
    assert gateway.stop() == 0


def test_turns_go_in_order_and_a_holder_that_hangs_stops_counting():
    turns, (first, second, third) = FairSemaphore(1), (Event() for _ in range(3))
    assert turns.wait(first)
    time.sleep(0.4)
    assert turns.wait(second)
    turns.leave(second)
    assert turns.wait(third)
    assert first.is_set() and not second.is_set() and not turns.contested
