import os
import signal
from pathlib import Path

from tests.support.pipeline import order, orders
from tests.support.topics import Record, eventually


def worker_ids(gateway):
    return [event["pid"] for event in gateway.events("worker_started")]


def test_workers_share_one_metrics_page_and_a_dead_one_ends_the_gateway(pipeline):
    pipeline.create(partitions=2)
    gateway = pipeline.start("--workers", "2")
    gateway.until(lambda: len({event["worker"] for event in gateway.events("assigned")}) == 2)
    gateway.ready()
    pipeline.send([Record(order(number), partition=number % 2) for number in range(100)])
    gateway.await_metric("records_total", 100)
    gateway.await_metric("assigned_partitions", 2)
    assert gateway.metric("contract_info") == 1

    os.kill(worker_ids(gateway)[0], signal.SIGKILL)
    assert gateway.wait() == 1
    assert "worker 0 was killed by signal 9" in gateway.log
    assert not Path(f"/proc/{worker_ids(gateway)[1]}").exists()


def test_sigterm_to_one_worker_ends_the_gateway_with_status_1(pipeline):
    gateway = pipeline.start("--workers", "2").ready()
    os.kill(worker_ids(gateway)[1], signal.SIGTERM)
    assert gateway.wait() == 1
    assert "worker 1 was told to stop" in gateway.log


def test_sigterm_to_the_whole_process_group_is_an_orderly_stop(pipeline):
    gateway = pipeline.start("--workers", "2", start_new_session=True).ready()
    os.killpg(gateway.process.pid, signal.SIGTERM)
    assert gateway.wait() == 0


def test_workers_exit_at_the_end_with_everything_forwarded_once(pipeline):
    pipeline.create(partitions=4)
    pipeline.send([Record(order(number), partition=number // 2500) for number in range(10_000)])
    pipeline.drain("--workers", "2")
    assert pipeline.forwarded() == orders(range(10_000))


def test_workers_stop_when_their_parent_is_killed(pipeline):
    gateway = pipeline.start("--workers", "2")
    gateway.await_event("started", 2)
    gateway.kill()
    eventually(lambda: len(gateway.events("stopped")) == 2)
