"""A platform team's folder: contracts come and go, and some cannot start."""

import pytest

from gateway.relay.folder import ContractFolders
from tests.support.gateway import Gateway
from tests.support.pipeline import FIELDS, order, orders


@pytest.fixture
def run_folder(kafka, tmp_path, tmp_path_factory):
    started = []

    def run(*flags, **process):
        started.append(
            Gateway(tmp_path_factory.mktemp("log"), tmp_path, "-b", kafka.address, *flags, **process)
        )
        return started[-1]

    yield run
    for gateway in started:
        gateway.kill()
        print(gateway.log)


def about(gateway, pipeline, *names):
    return [event for name in names for event in gateway.events(name) if event.get("topic") == pipeline.clean]


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_new_file_starts_and_a_removed_one_stops_without_touching_the_others(
    new_pipeline, run_folder, workers
):
    staying = new_pipeline()
    gateway = run_folder("--create-topics", "--workers", workers).ready()
    staying.send([order(1)])
    gateway.await_metric("records_total", 1)

    coming = new_pipeline()
    gateway.until(lambda: len(about(gateway, coming, "started")) == int(workers))
    coming.send([order(1)])
    assert coming.forwarded(1) == [order(1)]
    coming.contract.unlink()
    gateway.await_metric("contract_info", None, topic=coming.clean)
    assert gateway.metric("removed", topic=coming.clean) == 1
    for each in (coming, staying):
        each.send([order(2)])
    assert (staying.forwarded(2), coming.forwarded()) == (orders([1, 2]), [order(1)])

    coming.write()
    assert coming.forwarded(2) == orders([1, 2])
    assert about(gateway, staying, "stopped", "reloaded", "paused") == []
    assert len(about(gateway, staying, "started")) == int(workers)
    assert gateway.stop() == 0


def test_a_renamed_file_goes_on_and_a_copy_is_refused_without_harm(pipeline, run_folder, tmp_path):
    gateway = run_folder("--create-topics").ready()
    renamed = pipeline.contract.rename(tmp_path / "a.yaml")
    gateway.await_event("started", 2)
    (tmp_path / "0-copy.yaml").write_text(renamed.read_text())
    assert "is already the clean topic" in gateway.await_event("start_failed")["message"]
    pipeline.send([order(1)])
    assert pipeline.forwarded(1) == [order(1)]
    assert (len(gateway.events("start_failed")), gateway.get("/readyz")[0]) == (1, 200)


def test_an_emptied_file_is_a_failed_reload_and_an_emptied_folder_waits_for_the_next_file(
    pipeline, run_folder
):
    gateway = run_folder("--create-topics").ready()
    pipeline.contract.write_text("")
    gateway.await_metric("reload_failed", 1)
    pipeline.contract.unlink()
    gateway.await_event("stopped")
    pipeline.write()
    pipeline.send([order(1)])
    assert pipeline.forwarded(1) == [order(1)]


def test_keep_going_runs_the_rest_and_tries_the_others_again(new_pipeline, run_folder, kafka, registry):
    fine, garbled, topicless, waiting = streams = [new_pipeline() for _ in range(4)]
    garbled.contract.write_text("kind: DataContract\nschema: [")
    waiting.write(FIELDS[:1], framing="registry")
    for each in (fine, garbled, waiting):
        kafka.create(each.raw, each.clean, each.dlq)
    assert run_folder("--registry", registry.url).wait() == 2
    with registry.failing("503"):
        gateway = run_folder("--keep-going", "--registry", registry.url, "--wait-at-start=forever").ready()
        fine.send([order(1)])
        assert fine.forwarded(1) == [order(1)]
        assert {event["file"] for event in gateway.events("start_failed")} == {
            str(e.contract) for e in streams[1:]
        }
        assert gateway.metric("start_failed") == 3 <= gateway.metric("start_failures_total")
    garbled.write()
    kafka.create(topicless.raw, topicless.clean, topicless.dlq)
    gateway.await_metric("contract_info", 4)
    gateway.await_metric("start_failed", 0)


def test_keep_going_to_the_end_forwards_the_rest_and_then_fails(new_pipeline, run_folder, kafka):
    fine, topicless = new_pipeline(), new_pipeline()
    kafka.create(fine.raw, fine.clean, fine.dlq)
    fine.send([order(1)])
    gateway = run_folder("--keep-going", "--exit-at-end")
    assert (gateway.wait(), fine.forwarded()) == (2, [order(1)])
    assert topicless.raw in gateway.log.splitlines()[-1]


def test_with_no_contract_that_can_start_it_is_alive_and_not_ready(pipeline, run_folder):
    gateway = run_folder("--keep-going")
    gateway.await_event("start_failed")
    assert (gateway.get("/healthz")[0], gateway.get("/readyz")) == (200, (503, "no contract could start\n"))


def test_only_changes_that_last_count_and_a_vanished_folder_removes_nothing(tmp_path):
    (folder := tmp_path / "contracts").mkdir()
    old, new = folder / "old.yaml", folder / "new.yml"
    old.write_text("kind: DataContract")
    folders = ContractFolders([folder], [old])
    new.write_text("kind: DataCon")
    (folder / "values.yaml").write_text("replicas: 2")
    (folder / "link.yaml").symlink_to(old)
    old.rename(aside := tmp_path / "aside")
    assert folders.look() == ([], [])
    aside.rename(old)
    assert [folders.look() for _ in "ab"] == [([], [])] * 2
    new.write_text("kind: DataContract")
    assert [folders.look() for _ in "abc"] == [([], []), ([new], []), ([], [])]
    folder.rename(aside)
    assert [folders.look() for _ in "ab"] == [([], [])] * 2
    folder.mkdir()
    assert [folders.look() for _ in "ab"] == [([], []), ([], [new, old])]
