import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from uuid import UUID

import pytest

from tests.support.dead_letters import EMAIL, ID, Sales, amount, sale
from tests.support.registries import prefix
from tests.support.streams import HOUR, field
from tests.support.topics import Record

HOSTILE = "\x1b[2J\x9b31m\u202e[bold red]<b>"
AVRO = {
    "type": "record",
    "name": "Sale",
    "fields": [{"name": "id", "type": "string"}, {"name": "amount", "type": "int"}],
}
S1_500 = b"\x04s1\xe8\x07"


@pytest.fixture(scope="module")
def sales(kafka, tmp_path_factory):
    sales = Sales(kafka, tmp_path_factory.mktemp("sales"), partitions=2)
    line = {"logicalType": "object", "properties": [field("sku", logicalTypeOptions={"maxLength": 3})]}
    sales.agree(ID, amount(100), field("lines", "array", items=line))
    now = round(time.time() * 1000)
    sales.reject(
        [
            sale(0, timestamp=now - 5 * HOUR),
            sale(1, timestamp=now - 3 * HOUR, partition=1),
            sale(2, 700, lines=[{"sku": "ok"}, {"sku": "long"}, {"sku": "longer"}]),
            Record(b'{"id": "s3", "amount": ]', b"\xff\x00", partition=1),
            sale(4, HOSTILE, headers=[("trace", HOSTILE.encode())])._replace(key=b"=cmd|' /C calc'!A0"),
        ]
    )
    kafka.produce(sales.dlq, [Record(b"\x00junk", headers=[("__connect.errors.topic", b"x")], partition=1)])
    return sales


@pytest.fixture
def avro_sales(kafka, tmp_path, registry):
    sales = Sales(kafka, tmp_path, registry)
    sales.agree(ID, amount(100), servers=[{"server": "k", "type": "kafka", "host": "k:1", "format": "avro"}])
    return sales


def test_stats_counts_each_letter_once_in_each_of_its_groups(cli, sales):
    *groups, last = sales.json(cli, "stats")
    assert {(each["rule"], each["field"], each["code"]): each["count"] for each in groups} == {
        ("amount.range", "amount", "range"): 3,
        ("lines.sku.length", "lines.sku", "length"): 1,
        ("malformed", None, "malformed"): 1,
        ("amount.type", "amount", "type"): 1,
    }
    worst = groups[0]
    assert (worst["owner"], worst["example"]["offset"], sum(worst["timeline"])) == ("checkout", 1, 3)
    assert "700" in worst["example"]["message"]
    assert worst["first_seen"] == sales.json(cli, "show", "0:0")[0]["time"] < worst["last_seen"]
    assert last["summary"].items() >= {"letters": 5, "open": 5, "replayed": 0, "foreign": 1}.items()


def test_stats_in_text_names_the_owner_the_rule_and_foreign_records(cli, sales):
    text = sales.dlq_command(cli, "stats").out
    for words in ("5 dead letters", "checkout (#checkout)", "3  amount.range", "█", "1 foreign record"):
        assert words in text


@pytest.mark.parametrize(
    ("filters", "positions"),
    [
        ("--since 4h --until 1h", ["1:0"]),
        ("--code malformed --code length", ["0:1", "1:1"]),
        ("--rule amount.range --since 4h", ["0:1", "1:0"]),
        ("--field lines", ["0:1"]),
        ("--field lines[2].sku", ["0:1"]),
        ("--field line", []),
        ("--code range --field lines", []),
        ("--key s1", ["1:0"]),
        ("--state foreign", ["1:2"]),
    ],
)
def test_filters_choose_letters(cli, sales, filters, positions):
    listed = sales.json(cli, "list", *filters.split())
    assert sorted(f"{each['partition']}:{each['offset']}" for each in listed) == positions


def test_list_gives_a_value_decoded_or_as_base64(cli, sales):
    listed = {(each["partition"], each["offset"]): each for each in sales.json(cli, "list")}
    assert listed[0, 0]["source"] == {"topic": sales.raw, "partition": 0, "offset": 0}
    assert (listed[0, 0]["key"], listed[0, 0]["value"]) == ("s0", {"id": "s0", "amount": 500})
    assert (listed[1, 1]["value"], listed[1, 1]["key_base64"]) == (None, "/wA=")
    assert (listed[1, 2]["source"], listed[1, 2]["value_base64"]) == (None, "AGp1bms=")
    assert listed[1, 2]["reason"].startswith("foreign: ")
    assert len(sales.json(cli, "list", "--limit", 2)) == 2


def test_show_marks_the_offending_fields_and_no_others(cli, sales):
    marked = [line for line in sales.dlq_command(cli, "show", "0:1").out.splitlines() if line.startswith(">")]
    assert [line[1:].split() for line in marked] == [
        ['"amount":', "700,", "<-", "amount.range"],
        ['"sku":', '"long"', "<-", "lines.sku.length"],
        ['"sku":', '"longer"', "<-", "lines.sku.length"],
    ]


def test_show_points_at_the_failing_byte(cli, sales):
    *_, row, pointer, size = sales.dlq_command(cli, "show", "1:1").out.splitlines()
    assert (row[pointer.index("^") :][:2], size) == (b"]".hex(), "24 bytes")


@pytest.mark.parametrize("command", ["stats", "list", "show 0:2", "replay", "export", "export --format csv"])
def test_payload_text_never_reaches_the_terminal_as_controls(cli, sales, command):
    out = sales.dlq_command(cli, *command.split()).out
    assert "[bold red]<b>" in out
    assert all(line.isprintable() for line in out.split("\n"))


def test_a_dash_exports_to_standard_output(cli, sales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(sales.json(cli, "export", "-o", "-")) == 5
    assert list(tmp_path.iterdir()) == []


def test_csv_holds_no_formula(cli, sales):
    rows = list(csv.DictReader(io.StringIO(sales.dlq_command(cli, "export", "--format", "csv").out)))
    assert len(rows) == 6
    assert next(row for row in rows if row["code"] == "type")["key"] == "'=cmd|' /C calc'!A0"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("show 0:99", "no record at 0:99"),
        ("show 7:0", "no partition 7"),
        ("show 12", "PARTITION:OFFSET"),
        ("list --code rang", 'did you mean "range"'),
        ("list --since lately", "such as 2h"),
        ("replay --since=", "such as 2h"),
        ("replay --until=", "such as 2h"),
        ("list --since 1h --until 2h", "earlier than --until"),
        ("export -o /no/such/folder/file", "cannot write"),
    ],
)
def test_a_mistake_is_named_and_exits_2(cli, sales, command, words):
    finished = sales.dlq_command(cli, *command.split())
    assert (finished.status, finished.out) == (2, "")
    assert words in finished.err


def test_looking_commits_no_offsets_and_makes_no_ledger(cli, kafka, sales):
    sales.json(cli, "stats")
    sales.json(cli, "replay")
    assert kafka.committed("gateway.reader") == {}
    assert f"{sales.dlq}.ledger" not in kafka.admin.list_topics(timeout=60).topics


def test_a_terminal_gets_a_progress_bar_on_standard_error(sales):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gateway", "dlq", "stats", *sales.arguments, "--format", "json"]
    drawn, environment = b"", {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        # While it runs: a slow run draws more than a terminal holds unread.
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                drawn += chunk
        out, _ = process.communicate(timeout=120)
    assert b"Reading" in drawn
    assert json.loads(out.splitlines()[-1])["summary"]["letters"] == 5


def test_follow_prints_letters_as_they_come_and_ends_on_ctrl_c(kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject([sale(0)])
    command = [sys.executable, "-m", "gateway", "dlq", "list", *sales.arguments, "--follow"]

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        try:
            assert " s0 " in process.stdout.readline()
            sales.reject([sale(1)])
            assert " s1 " in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_stats_tells_schema_versions_apart_and_garbage_ids_make_one_group(cli, avro_sales, registry):
    subject = f"{avro_sales.raw}-value"
    first, second = (
        registry.register(subject, AVRO | {"fields": AVRO["fields"] + more})
        for more in ([], [{"name": "n", "type": "null"}])
    )
    avro_sales.reject([Record(prefix(number) + S1_500) for number in (first, second, second, 900, 901, 902)])
    assert [(each["schema"], each["count"]) for each in avro_sales.json(cli, "stats")[:-1]] == [
        (None, 3),
        (f"{subject} version 2", 2),
        (f"{subject} version 1", 1),
    ]


def test_a_schema_version_is_one_group_whether_named_by_id_or_by_guid(cli, avro_sales, registry):
    number = registry.register(f"{avro_sales.raw}-value", AVRO)
    by_guid = [("__value_schema_id", b"\x01" + UUID(str(registry.guid(number))).bytes)]
    avro_sales.reject([Record(prefix(number) + S1_500), Record(S1_500, headers=by_guid)])
    assert [each["count"] for each in avro_sales.json(cli, "stats")[:-1]] == [2]


def test_with_the_registry_down_reasons_still_show_and_replay_stops(cli, avro_sales, registry):
    avro_sales.reject([Record(prefix(registry.register(f"{avro_sales.raw}-value", AVRO)) + S1_500)] * 50)
    assert avro_sales.json(cli, "show", "0:0")[0]["value"] == {"id": "s1", "amount": 500}
    with registry.failing("503"):
        for command in ("stats", "show", "list"):
            registry.requests.clear()
            finished = avro_sales.dlq_command(cli, command)
            assert (finished.status, len(registry.requests)) == (0, 1)
            assert "500" in finished.out
            assert "Values are not decoded" in finished.err
        assert avro_sales.dlq_command(cli, "replay", "--execute").status == 1


def test_classified_values_show_nowhere_until_revealed(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.agree(ID, amount(100), EMAIL)
    secret = "ada-at-example.com"
    sales.reject(
        [sale(0, email=secret)._replace(key=secret.encode()), Record(f'{{"email": "{secret}'.encode())]
    )
    for command in ("stats", "list", "list --format json", "show --limit 2", "replay", "export --format csv"):
        finished = sales.dlq_command(cli, *command.split())
        assert finished.status == 0
        assert not any(spelling in finished.out for spelling in ("ada-", "61 64 61", "eyJlbWFpbCI6"))
    refused = sales.dlq_command(cli, "export")
    assert (refused.status, refused.out, "--reveal" in refused.err) == (2, "", True)
    whole, cut = sales.json(cli, "list", "--reveal")
    assert (whole["key"], whole["value"]["email"], cut["value_base64"][:12]) == (
        secret,
        secret,
        "eyJlbWFpbCI6",
    )


def test_validate_reports_on_a_topic_and_writes_nothing(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path, partitions=2)
    sales.agree(field("id", primaryKey=True), amount(100))
    old = sale(9, timestamp=round(time.time() * 1000) - 2 * HOUR)
    kafka.produce(sales.raw, [old, sale(0, 5), sale(0, 5), sale(0, 5, partition=1), sale(1), sale(2)])
    finished = cli("validate", *sales.arguments, "--topic", sales.raw, "--since", "1h", "--format", "json")
    *groups, last = finished.json_lines
    assert finished.status == 100
    assert [(each["rule"], each["count"]) for each in groups] == [("amount.range", 2), ("id.duplicate", 1)]
    assert last["summary"].items() >= {"records": 5, "rejected": 3, "warned": 0}.items()
    assert kafka.read(sales.dlq) == kafka.read(sales.topic) == []
    sales.agree(ID, amount(1000))
    finished = cli("validate", *sales.arguments, "--topic", sales.raw)
    assert (finished.status, "6 records, 0 would be rejected" in finished.out) == (0, True)
    finished = cli("validate", *sales.arguments, "--topic", sales.raw, "--min-records", "7")
    assert (finished.status, "6 records read, and --min-records is 7" in finished.out) == (100, True)


def test_validate_finds_a_topics_schemas_under_that_topics_name(cli, kafka, avro_sales, registry):
    topic = avro_sales.topic
    kafka.produce(topic, [prefix(registry.register(f"{topic}-value", AVRO)) + S1_500])
    group, _ = cli("validate", *avro_sales.arguments, "--topic", topic, "--format", "json").json_lines
    assert (group["rule"], group["schema"]) == ("amount.range", f"{topic}-value version 1")


@pytest.mark.parametrize("more", ["", "a.jsonl --topic t", "a.jsonl --since 1h", "--topic t --golden"])
def test_validate_refuses_flags_that_it_would_ignore(cli, more):
    finished = cli("validate", "contract.yaml", *more.split())
    assert (finished.status, "--topic" in finished.err) == (2, True)
