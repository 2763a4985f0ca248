"""`gateway readers` on Apache Kafka."""

from concurrent.futures import Future
from contextlib import closing, contextmanager

import pytest
from confluent_kafka import OFFSET_INVALID, Consumer, Producer
from confluent_kafka.admin import AdminClient, ListOffsetsResultInfo

from tests.breaking.contract.fixtures import SMALL, edit
from tests.support.topics import Record, eventually, unique


@pytest.fixture
def topic(kafka):
    name = unique("rides")
    kafka.create(name, f"{name}.raw", partitions=2)
    return name


@pytest.fixture
def readers(cli, kafka, topic, tmp_path):
    contract = tmp_path / "rides.yaml"
    groups = (
        "[fare]",
        f"[fare], groups: [{topic}-ledger]",
        "[stops.zone]",
        f"[stops.zone], groups: [{topic}-map]",
    )
    contract.write_text(edit(SMALL, "topic: rides", f"topic: {topic}", *groups))

    def run(*flags):
        return cli("readers", contract, "-b", kafka.address, *flags)

    return run


def report(readers, topic):
    *rows, last = readers("--format", "json").json_lines
    shown = {row["group"].removeprefix(f"{topic}-"): (row["state"], row["lag"], row["team"]) for row in rows}
    return shown, last["summary"]


@contextmanager
def member(kafka, group, topic):
    settings = {"bootstrap.servers": kafka.address, "group.id": group, "enable.auto.commit": False}
    with closing(Consumer(settings)) as consumer:
        consumer.subscribe([topic])
        eventually(lambda: (consumer.poll(0.1), consumer.assignment())[1], "an assignment")
        yield


def fill(kafka, topic):
    kafka.produce(topic, [Record(b"{}", partition=partition) for partition in (0, 0, 0, 1, 1)])


def test_groups_are_shown_with_lag_and_matched_to_consumers(kafka, topic, readers):
    fill(kafka, topic)
    kafka.commit(f"{topic}-ledger", topic, {0: 1, 1: 2})
    kafka.commit(f"{topic}-bypass", f"{topic}.raw", {0: 0})
    kafka.commit(f"gateway.{topic}", f"{topic}.raw", {0: 0})
    with member(kafka, f"{topic}-notebook", topic):
        groups, summary = report(readers, topic)
        text = readers("--check")
    assert groups == {
        "ledger": ("idle", 2, "finance"),
        "notebook": ("active", 5, None),
        "bypass": ("idle", 0, None),
    }
    assert (summary["safe_to_retire"], summary["not_seen"]) == (False, ["fleet"])
    assert summary["waiting_for"] == [f"{topic}-ledger", f"{topic}-notebook"]
    assert text.status == 100
    for words in ("finance (#finance)", "UNDECLARED", "Not seen: fleet", "rides 1.2.3 is not safe to retire"):
        assert words in text.out


def test_the_marker_that_ends_a_transaction_is_no_lag(kafka, topic, readers):
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    for _ in range(2):
        producer.produce(topic, b"{}", partition=0)
    producer.commit_transaction(60)
    kafka.read(topic, at_least=2)
    kafka.commit(f"{topic}-ledger", topic, {0: 2})
    kafka.commit(f"{topic}-map", topic, {0: 1})
    assert report(readers, topic)[0] == {"ledger": ("idle", 0, "finance"), "map": ("idle", 2, "fleet")}


def test_it_is_safe_to_retire_once_every_group_has_finished_or_moved(kafka, topic, readers):
    fill(kafka, topic)
    kafka.create(f"{topic}.v2")
    kafka.commit(f"{topic}-ledger", topic, {0: 3, 1: 2})
    kafka.commit(f"{topic}-map", topic, {0: 1})
    with member(kafka, f"{topic}-ledger", topic):
        assert f"{topic}-ledger" in report(readers, topic)[1]["waiting_for"]
    with member(kafka, f"{topic}-map", f"{topic}.v2"):
        groups, summary = report(readers, topic)
        assert readers("--check").status == 0
    assert groups == {"ledger": ("idle", 0, "finance"), "map": ("moved", 4, "fleet")}
    assert summary["safe_to_retire"]


def test_a_cluster_without_the_topic_is_not_called_safe(cli, kafka, tmp_path):
    (tmp_path / "c.yaml").write_text(f"dataset: {unique()}")
    done = cli("readers", tmp_path / "c.yaml", "-b", kafka.address)
    assert (done.status, done.out) == (2, "")
    assert "has no topic" in done.err


def test_a_partition_whose_leader_is_gone_is_an_outage_and_not_a_lag_of_zero(
    kafka, topic, readers, monkeypatch
):
    """The client answers so, with no error, for a dead leader."""
    fill(kafka, topic)
    kafka.commit(f"{topic}-ledger", topic, {0: 0})
    (unknown := Future()).set_result(ListOffsetsResultInfo(OFFSET_INVALID, -1, -1))
    monkeypatch.setattr(AdminClient, "list_offsets", lambda _, asked, **__: dict.fromkeys(asked, unknown))
    finished = readers()
    assert finished.status == 1 and "does not answer" in finished.err
