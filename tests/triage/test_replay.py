import json
import random
import subprocess
import sys
import time

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from gateway.contract.loading import load_contract
from gateway.errors import GatewayError
from gateway.kafka.reading import TopicReader
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.transactions import FencedError, Outgoing, SoleWriter
from gateway.limits import DEFAULT_LIMITS
from gateway.triage.dead_letters import DeadLetters
from gateway.triage.decoding import Decoder
from gateway.triage.letters import Selection
from gateway.triage.replay import Replay, ReplayOptions
from gateway.triage.scan import Cluster
from gateway.violations import Code, Violation
from tests.support.dead_letters import ID, Sales, amount, sale
from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.streams import DAY, HOUR, field
from tests.support.topics import Record


@pytest.fixture
def sales(kafka, tmp_path):
    return Sales(kafka, tmp_path, partitions=2)


def ago(milliseconds):
    return round(time.time() * 1000) - milliseconds


def test_a_preview_sends_nothing_and_says_what_would_happen(cli, kafka, sales):
    sales.reject([sale(0), sale(1), sale(2, 5000)])
    sales.agree(ID, amount(1000))
    text = sales.dlq_command(cli, "replay").out
    for words in ("2  now pass", "1  still fail", "5000", "out of order", "on arrival", "other readers"):
        assert words in text
    assert kafka.read(sales.raw) == []


@pytest.mark.parametrize("loss", ["deleted", "made anew"])
def test_a_lost_ledger_stops_a_replay_until_the_loss_is_accepted_once(cli, kafka, sales, loss):
    sales.reject([sale(0, timestamp=ago(DAY))])
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--execute")["sent"] == 1
    kafka.delete(ledger := f"{sales.dlq}.ledger")
    if loss == "made anew":
        kafka.create(ledger, config={"cleanup.policy": "compact"})
    sales.reject([sale(1)], [Violation.of_record(Code.RANGE, "too much")])

    assert "was deleted or made anew" in sales.dlq_command(cli, "replay").out
    refused = sales.dlq_command(cli, "replay", "--execute")
    assert (refused.status, len(kafka.read(sales.raw))) == (1, 1)
    assert "leave those out with --since, and add --accept-lost-ledger" in refused.err
    assert sales.replay(cli, "--execute", "--since", "1h", "--accept-lost-ledger")["sent"] == 1
    assert sales.replay(cli, "--execute", "--since", "1h") == {"already_replayed": 1}


def test_execute_returns_each_record_to_its_partition_once_stamped_now(cli, kafka, sales):
    then, headers = ago(DAY), [("trace", b"\xff"), ("trace", None)]
    returned = sale(0, partition=1, timestamp=then, headers=headers)
    sales.reject([returned, sale(1, 5000)])
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--execute") == {"passing": 1, "sent": 1, "failing": 1}
    assert sales.replay(cli, "--execute") == {"already_replayed": 1, "failing": 1}
    [record] = kafka.read(sales.raw)
    assert (record.value, record.key, record.partition) == (returned.value, b"s0", 1)
    assert record.headers == [*headers, ("__contract.attempt", b"1"), ("__contract.timestamp", b"%d" % then)]
    assert record.timestamp > ago(HOUR)
    assert sales.json(cli, "stats")[0].items() >= {"count": 2, "open": 1, "replayed": 1}.items()
    assert [each["key"] for each in sales.json(cli, "list", "--state", "open")] == ["s1"]
    assert Cluster(KafkaSettings(kafka.settings_for_clients)).admin.config(f"{sales.dlq}.ledger").compacted


def test_time_rules_judge_a_replay_by_its_first_timestamp(cli, sales):
    then = ago(3 * DAY)
    sales.reject([sale(0, timestamp=then, at=time.strftime("%FT%TZ", time.gmtime(then / 1000)))])
    sales.agree(ID, amount(1000), field("at", "timestamp"), settings={"eventTime": "at", "maxLateness": "1h"})
    assert sales.replay(cli) == {"passing": 1}


def test_a_record_that_was_dead_lettered_twice_is_sent_once_and_a_reused_offset_is_not_it(cli, kafka, sales):
    twice = sale(0, timestamp=ago(HOUR))._replace(offset=7)
    sales.reject([twice, twice, sale(1)._replace(offset=7)])
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--execute") == {"passing": 2, "sent": 2, "already_replayed": 1}
    assert [record.key for record in kafka.read(sales.raw)] == [b"s0", b"s1"]


def test_the_same_limit_again_takes_the_next_letters(cli, kafka, sales):
    sales.reject([sale(9, 5000), *map(sale, range(5))])
    sales.agree(ID, amount(1000))
    assert [sales.replay(cli, "--execute", "--limit", 3)["sent"] for _ in range(2)] == [3, 2]
    assert [record.key for record in kafka.read(sales.raw)] == [b"s0", b"s1", b"s2", b"s3", b"s4"]


def test_duplicates_and_disorder_are_left_out_unless_named(cli, sales):
    for code in (Code.DUPLICATE, Code.OUT_OF_ORDER):
        sales.reject([sale(0, 5)], [Violation.of_record(code, "seen before")])
    assert sales.replay(cli) == {"left_out": 2}
    assert sales.replay(cli, "--code", "duplicate") == {"passing": 1}


def test_attempts_are_capped(cli, kafka, sales):
    sales.reject([sale(number, headers=[("__contract.attempt", b"%d" % number)]) for number in (2, 3)])
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--execute") == {"passing": 1, "sent": 1, "capped": 1}
    assert sales.replay(cli, "--execute", "--max-attempts", 4)["sent"] == 1
    assert [record.header("__contract.attempt") for record in kafka.read(sales.raw)] == ["3", "4"]


def test_a_letter_is_never_sent_to_a_topic_that_only_its_headers_name(cli, kafka, sales):
    sales.reject([sale(0)])
    [letter] = kafka.read(sales.dlq)
    changes = [
        {"topic": sales.topic},
        {"partition": "9"},
        {"topic": sales.topic, "id": "other"},
        {"format": "2"},
    ]
    marks = [{f"__contract.{name}": text for name, text in change.items()} for change in changes]
    kafka.produce(sales.dlq, [letter._replace(headers=[*letter.headers, *mark.items()]) for mark in marks])
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--execute") == {"passing": 1, "sent": 1, "misplaced": 2, "foreign": 2}
    assert kafka.read(sales.topic) == []


@pytest.mark.parametrize("compacted", ["clean", "raw"])
def test_overwriting_a_newer_value_on_a_compacted_topic_is_warned_of(cli, kafka, tmp_path, compacted):
    sales = Sales(kafka, tmp_path, **{compacted: {"cleanup.policy": "compact"}})
    older, newer = sale(1, 5, timestamp=ago(3 * HOUR)), sale(0, 5, timestamp=ago(HOUR))
    bad = [sale(number, timestamp=ago(2 * HOUR))._replace(offset=number + 1) for number in (0, 1)]
    kafka.produce(sales.raw, [older, *bad, newer])
    kafka.produce(sales.topic, [older, newer])
    sales.reject(bad)
    sales.agree(ID, amount(1000))
    assert "warning: 1 record (such as 0:0) would overwrite" in sales.dlq_command(cli, "replay").out
    assert sales.replay(cli, "--execute", "--skip-superseded") == {"passing": 1, "sent": 1, "superseded": 1}
    assert [record.key for record in kafka.read(sales.raw)[4:]] == [b"s1"]


@pytest.mark.parametrize("newer_first", [["--limit", 1], []], ids=["an earlier replay", "the same replay"])
def test_a_newer_letter_that_is_replayed_first_is_not_overwritten(cli, kafka, tmp_path, newer_first):
    sales = Sales(kafka, tmp_path, raw={"cleanup.policy": "compact"})
    came_back = [("__contract.attempt", b"1"), ("__contract.timestamp", b"%d" % ago(2 * HOUR))]
    newer, older = sale(0, 501, timestamp=ago(HOUR)), sale(0, 502, headers=came_back)
    sales.reject([newer, older])
    sales.agree(ID, amount(1000))
    if newer_first:
        sales.replay(cli, "--execute", *newer_first)
    assert sales.replay(cli, "--execute", "--skip-superseded")["superseded"] == 1
    assert kafka.values(sales.raw) == [newer.value]


def test_a_key_filter_stops_a_replay_while_keys_cannot_be_decoded(cli, kafka, registry, tmp_path):
    sales = Sales(kafka, tmp_path, registry)
    subject = f"{sales.raw}-key"
    sales.agree(ID, amount(100), settings={"keySubjects": [subject]})
    sales.reject([sale(0)._replace(key=prefix(registry.register(subject, {"type": "string"})) + b"\x04s0")])
    assert sales.replay(cli, "--key", "s0") == {"failing": 1}
    with registry.failing("503"):
        finished = sales.dlq_command(cli, "replay", "--key", "s0", "--execute")
    assert (finished.status, "--key may have missed letters" in finished.err) == (1, True)


def test_a_record_that_the_raw_topic_refuses_stays_open_and_stops_no_other(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path, raw={"max.message.bytes": "2000"})
    sales.reject([sale(0), sale(1, note=noise(4000)), sale(2)])
    sales.agree(ID, amount(1000))
    finished = sales.dlq_command(cli, "replay", "--execute")
    assert (finished.status, "refused 1 record" in finished.err) == (1, True), finished.err
    assert [record.key for record in kafka.read(sales.raw)] == [b"s0", b"s2"]
    assert [each["key"] for each in sales.json(cli, "list", "--state", "open")] == ["s1"]


def test_a_stub_is_fetched_from_the_raw_topic_while_it_is_there(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path, letters={"max.message.bytes": "3000"})
    expired, kept = (sale(number, note=noise(8000), headers=[("trace", b"1")]) for number in range(2))
    kafka.produce(sales.raw, [expired, kept])
    with Gateway(tmp_path, *sales.arguments, "--exit-at-end") as gateway:
        assert gateway.wait() == 0
    assert [letter.header("__contract.stub") for letter in kafka.read(sales.dlq, 2)] == ["value", "value"]
    for deletion in kafka.admin.delete_records([TopicPartition(sales.raw, 0, 1)]).values():
        deletion.result(60)
    sales.agree(ID, amount(1000))
    assert sales.json(cli, "show", "--key", "s1")[0]["value"] == json.loads(kept.value)
    assert sales.replay(cli, "--execute") == {"passing": 1, "sent": 1, "gone": 1}
    assert kafka.values(sales.raw) == [kept.value, kept.value]


def test_a_replay_that_was_overtaken_commits_nothing(cli, kafka, sales):
    sales.reject(map(sale, range(10)))
    sales.agree(ID, amount(1000))
    contract = load_contract(sales.path)
    cluster = Cluster(KafkaSettings(kafka.settings_for_clients))
    source = DeadLetters(contract, cluster, Decoder(contract.streams[0], None, DEFAULT_LIMITS))
    with Replay(source, Selection(), ReplayOptions(execute=True)) as slow:
        assert sales.replay(cli, "--execute")["sent"] == 10
        with pytest.raises(GatewayError, match=r"another replay .* took over"):
            slow.from_topic()
    assert len(kafka.read(sales.raw)) == 10


class Overtaken:
    """A producer whose commit and first abort reach the broker just as a newer writer starts."""

    def __init__(self, producer, start_newer):
        self._producer, self._start_newer, self._aborts = producer, start_newer, 0

    def __getattr__(self, name):
        return getattr(self._producer, name)

    def commit_transaction(self, _):
        self._start_newer()
        raise KafkaException(KafkaError(KafkaError.UNKNOWN, txn_requires_abort=True))

    def abort_transaction(self, timeout):
        self._aborts += 1
        if self._aborts == 1:
            raise KafkaException(KafkaError(KafkaError.UNKNOWN, retriable=True))
        self._producer.abort_transaction(timeout)


def test_a_writer_that_is_overtaken_in_its_commit_learns_why(kafka, sales):
    settings = KafkaSettings(kafka.settings_for_clients)
    with SoleWriter(settings, sales.topic) as writer:
        writer._producer = Overtaken(writer._producer, lambda: SoleWriter(settings, sales.topic))
        with pytest.raises(FencedError):
            writer.commit([Outgoing(sales.raw, 0, None, b"{}")])
    assert kafka.read(sales.raw) == []


def test_a_replay_ends_only_once_readers_can_see_it(cli, sales, monkeypatch):
    sales.reject([sale(0)])
    sales.agree(ID, amount(1000))
    end_offsets, stale = TopicReader.end_offsets, {sales.raw: 2, f"{sales.dlq}.ledger": 2}

    def lagging(reader, partitions):
        ends = end_offsets(reader, partitions)
        if stale.get(reader._topic) and any(ends.values()):
            stale[reader._topic] -= 1
            return dict.fromkeys(ends, 0)
        return ends

    monkeypatch.setattr(TopicReader, "end_offsets", lagging)
    monkeypatch.setattr("gateway.kafka.transactions._VISIBLE_SECONDS", 90)
    assert sales.replay(cli, "--execute")["sent"] == 1
    assert set(stale.values()) == {0}


def test_a_transaction_that_was_left_open_counts_for_nothing(cli, kafka, sales, monkeypatch):
    sales.reject(map(sale, range(10)))
    sales.agree(ID, amount(1000))

    def die_before_the_commit(writer, records, _):
        writer._send(records)
        raise GatewayError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(SoleWriter, "commit", die_before_the_commit)
        assert sales.dlq_command(cli, "replay", "--execute").status == 1
    assert len(kafka.read(sales.raw, isolation="read_uncommitted")) == 10
    assert sales.replay(cli, "--execute")["sent"] == 10
    assert len(kafka.read(sales.raw)) == 10


def test_two_replays_at_once_send_each_record_once(kafka, sales):
    sales.reject([sale(number, partition=number % 2) for number in range(6000)])
    sales.agree(ID, amount(1000))
    command = [sys.executable, "-m", "gateway", "dlq", "replay", *sales.arguments, "--execute"]
    both = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)
    ]
    errors = [process.communicate(timeout=120)[1] for process in both]
    assert min(process.returncode for process in both) == 0
    assert all("took over" in error for error in errors if error), errors
    assert sorted(record.key for record in kafka.read(sales.raw)) == sorted(b"s%d" % n for n in range(6000))


def test_a_ledger_that_cannot_be_read_stops_a_replay_and_not_a_look(cli, kafka, sales):
    sales.reject([sale(0)])
    sales.agree(ID, amount(1000))
    kafka.create(f"{sales.dlq}.ledger", config={"cleanup.policy": "compact"})
    kafka.produce(f"{sales.dlq}.ledger", [Record(b'{"format": 2}', b"a:0:0")])
    finished = sales.dlq_command(cli, "replay", "--execute")
    assert (finished.status, "upgrade the gateway" in finished.err, kafka.read(sales.raw)) == (1, True, [])
    finished = sales.dlq_command(cli, "stats")
    assert (finished.status, "shown as open" in finished.err) == (0, True)


def test_a_ledger_that_would_forget_is_refused(cli, kafka, sales):
    kafka.create(f"{sales.dlq}.ledger")
    finished = sales.dlq_command(cli, "replay", "--execute")
    assert (finished.status, "cleanup.policy=compact" in finished.err) == (2, True)


def noise(size):
    """Text that does not compress."""
    return random.Random(size).randbytes(size // 2).hex()
