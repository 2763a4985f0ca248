"""A replay never puts an old change of a row over a newer one. The table is rebuilt from the clean topic."""

import json
import time
from random import Random

import pytest
from confluent_kafka import TopicPartition

from gateway.triage.superseding.changes import NewerChanges
from tests.producers.recipes import relay
from tests.support.dead_letters import ID, Sales, amount, sale
from tests.support.streams import field
from tests.support.topics import Record


class Table:
    """A table, and its changes as Debezium sends them: many within one millisecond."""

    def __init__(self, kafka, folder, envelope="debezium", keyed=True):
        self.sales, self.envelope, self.keyed = Sales(kafka, folder), envelope, keyed
        self.rows, self.changes, self.now = {}, [], round(time.time() * 1000)
        self.allow(100)

    def allow(self, most):
        self.sales.agree(
            field("id", "integer", primaryKey=True), amount(most), settings={"envelope": self.envelope}
        )

    def change(self, number, value):
        """None deletes the row, and for no row truncates the table."""
        op = "t" if number is None else "d" if value is None else "u" if number in self.rows else "c"
        row, lsn = {"id": number, "amount": value or 0}, len(self.changes)
        before, after = (None, row) if op in "cu" else (row if op == "d" else None, None)
        document = {"op": op, "before": before, "after": after, "source": {"lsn": lsn, "ts_ms": self.now}}
        if self.envelope == "debezium-flat":
            document = row | {"__deleted": str(op == "d").lower()}
        # The key's schema changes on the way, as it does when a column is widened.
        key = {"schema": {"type": "struct", "version": lsn // 50}, "payload": {"id": number}}
        key = json.dumps(key).encode() if self.keyed and number is not None else None
        self.changes.append(Record(json.dumps(document).encode(), key, timestamp=self.now + lsn // 40))
        self.rows = (
            {} if op == "t" else {n: v for n, v in (self.rows | {number: value}).items() if v is not None}
        )
        return self.changes[-1]

    def send(self, *changes):
        self.sales.kafka.produce(self.sales.raw, [self.change(*each) for each in changes])

    def relay(self):
        relay(self.sales.kafka, self.sales.folder, self.sales.path)

    def rebuilt(self):
        table = {}
        for document in map(json.loads, self.sales.kafka.values(self.sales.topic)):
            row = document.get("after") or document.get("before") or document
            if document.get("op") == "t":
                table.clear()
            elif document.get("op") == "d" or document.get("__deleted") == "true":
                table.pop(row["id"], None)
            else:
                table[row["id"]] = row["amount"]
        return table


@pytest.mark.parametrize(
    ("envelope", "keyed", "raw_expires"),
    [
        ("debezium", True, False),
        ("debezium", True, True),
        ("debezium", False, False),
        ("debezium-flat", True, False),
    ],
)
def test_after_replays_the_clean_topic_rebuilds_the_table(cli, kafka, tmp_path, envelope, keyed, raw_expires):
    table, random = Table(kafka, tmp_path, envelope, keyed), Random(1)
    history = [
        (random.randrange(40), random.choice([None, 1, 2, 3, 500, 501, 5000, 5001])) for _ in range(200)
    ]
    table.send(*[(99, 500), (None, None)] * (envelope == "debezium"), *history)
    table.relay()
    assert table.rebuilt() != table.rows
    if raw_expires:
        end = TopicPartition(table.sales.raw, 0, len(table.changes))
        kafka.admin.delete_records([end])[end].result(60)
    # The rule is loosened in two steps, so some newer changes are replayed before older ones can be.
    for most in (1000, 10_000):
        table.allow(most)
        preview, done = (table.sales.replay(cli, *more) for more in ([], ["--execute"]))
        assert done == preview | {"sent": preview["passing"]}
        assert done["superseded"] > 0
        if raw_expires or most > 1000:
            table.relay()
    assert table.rebuilt() == table.rows


def test_include_superseded_sends_them_all_with_a_warning(cli, kafka, tmp_path):
    table = Table(kafka, tmp_path)
    table.send((1, 500), (1, None), (2, 500))
    table.sales.reject([table.changes[n]._replace(offset=n) for n in (0, 2)])
    table.allow(1000)
    assert table.sales.replay(cli) == {"passing": 1, "superseded": 1}
    assert (
        "1 record (such as 0:0) would overwrite"
        in table.sales.dlq_command(cli, "replay", "--include-superseded").out
    )
    assert table.sales.replay(cli, "--include-superseded", "--execute") == {
        "passing": 2,
        "sent": 2,
        "overwrites": 1,
    }


def test_a_change_that_arrives_during_the_replay_is_not_undone(cli, kafka, tmp_path, monkeypatch):
    table, look = Table(kafka, tmp_path), NewerChanges.superseded
    table.send((1, 500), (2, 500))
    table.sales.reject(table.changes)
    table.allow(1000)

    def look_and_be_overtaken(*arguments):
        verdicts = look(*arguments)
        table.send((1, 7))
        return verdicts

    monkeypatch.setattr(NewerChanges, "superseded", look_and_be_overtaken)
    assert table.sales.replay(cli, "--execute") == {"passing": 1, "sent": 1, "superseded": 1}
    assert kafka.values(table.sales.raw)[2:] == [table.changes[n].value for n in (2, 1)]


def test_a_letter_that_came_back_is_not_superseded_by_its_own_first_record(cli, kafka, tmp_path):
    table = Table(kafka, tmp_path)
    table.send((1, 500))
    table.sales.reject(table.changes)
    table.allow(1000)
    table.sales.replay(cli, "--execute")
    table.allow(100)  # The gateway still has the old contract.
    table.sales.reject(kafka.read(table.sales.raw)[1:])
    table.allow(1000)
    assert table.sales.replay(cli) == {"passing": 1, "already_replayed": 1}


def test_under_ordered_by_a_replay_warns_and_can_skip(cli, kafka, tmp_path):
    sales, settings = Sales(kafka, tmp_path), {"orderedBy": {"key": ["id"], "field": "version"}}
    sales.reject([sale(0, version=2), sale(1, version=2)])
    kafka.produce(sales.topic, [sale(0, 5, version=3), sale(1, 5, version=1)])
    sales.agree(ID, amount(1000), field("version", "integer"), settings=settings)
    assert (
        "1 record (such as 0:0) would overwrite a newer value of the same key"
        in sales.dlq_command(cli, "replay").out
    )
    assert sales.replay(cli) == {"passing": 2, "overwrites": 1}
    assert sales.replay(cli, "--skip-superseded") == {"passing": 1, "superseded": 1}
