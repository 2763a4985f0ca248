import json
import subprocess
import sys
import tempfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import duckdb
import fastavro
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.audit import staging
from tests.support.streams import field

CONTRACTS = Path(__file__).parents[2] / "contracts"
FILE = ("--file", "records.jsonl")
SALE = (field("id"), field("at", "timestamp"), field("amount", "number"))
SALES = [
    {"id": "a", "at": "2030-03-02T23:30:00-02:00", "amount": Decimal("0.10")},
    {"id": "b", "at": "2030-03-03T10:00:00Z", "amount": Decimal("0.2")},
    {"id": "c", "at": "2030-03-14T10:00:00Z", "amount": 1000},
]
RECONCILE = """
    SELECT count(*) FROM (SELECT "at"::date AS day, sum(amount) AS total FROM {object} GROUP BY 1)
    FULL JOIN billing.ledger USING (day) WHERE total IS DISTINCT FROM billed
"""
LEDGER = "SELECT * FROM (VALUES (DATE '2030-03-03', 0.30), (DATE '2030-03-14', 1000.01)) t(day, billed)"


def sql(name, query, **threshold):
    return {"name": name, "type": "sql", "query": query, **(threshold or {"mustBe": 0})}


def ledger(name):
    texts = {
        "ledger.csv": b"day,billed\n2030-03-03,0.30\n2030-03-14,1000.01\n",
        "excel.csv": "Ledger;\r\n\r\nDay;Billed\r\n03.03.2030;0,30\r\n14.03.2030;1.000,01\r\n".encode(
            "utf-16"
        ),
        "ledger.jsonl": b'\xef\xbb\xbf{"day": "2030-03-03", "billed": 0.3}\r\n\r\n'
        b'{"day": "2030-03-14", "billed": 1000.01}',
    }
    if name in texts:
        Path(name).write_bytes(texts[name])
    elif name.endswith(".parquet"):
        duckdb.sql(LEDGER).write_parquet(name)
    else:
        with duckdb.connect("books.duckdb") as books:
            books.execute("CREATE SCHEMA billing; CREATE TABLE other (x INT)")
            books.execute(f"CREATE TABLE billing.ledger AS {LEDGER}; CREATE VIEW march AS {LEDGER}")
    return name


@pytest.mark.parametrize(
    "source",
    ["ledger.csv", "excel.csv", "ledger.jsonl", "l[1].parquet", "books.duckdb", "books.duckdb#march"],
)
def test_one_cent_off_the_ledger_fails_and_shows_the_day(audit, write, source):
    write(*SALE, records=SALES, quality=[sql("ledger", RECONCILE)])
    done = audit(*FILE, "--table", f"billing.ledger={ledger(source)}")
    assert done.status == 100, done.err
    assert done.rules["ledger"]["columns"] == ["day", "total", "billed"]
    assert done.rules["ledger"]["rows"] == [["2030-03-14", 1000, Decimal("1000.01")]]


def test_the_example_contract_passes_until_a_packed_order_was_never_paid(cli, tmp_path):
    contract, sample = CONTRACTS / "orders.odcs.yaml", CONTRACTS / "orders.sample.jsonl"
    assert cli("audit", contract, "--file", sample).status == 0
    unpaid = tmp_path / "unpaid.jsonl"
    unpaid.write_text("\n".join(line for line in sample.read_text().splitlines() if '"paid"' not in line))
    done = cli("audit", contract, "--file", unpaid)
    assert done.status == 100
    assert "error: packed_orders_were_paid fails: it is 1, and must be 0" in done.out
    assert "SO-1000001  packed" in done.out
    assert "<classified>" in done.out and "@example.com" not in done.out


def test_avro_types_become_real_sql_types(audit, write):
    def logical(type, name, **more):
        return {"type": type, "logicalType": name, **more}

    def record(name, **fields):
        return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}

    money = logical("bytes", "decimal", precision=30, scale=2)
    exact, moment = Decimal("1234567890123456789012345678.91"), datetime(2030, 1, 2, 3, 4, 5, 6, UTC)
    lines = {"type": "array", "items": record("Line", price=money)}
    node = record("Node", next=["null", "Node"])
    columns = {
        "price": (money, exact, "DECIMAL(30,2)", exact),
        "seen": (
            logical("long", "timestamp-micros"),
            moment,
            "TIMESTAMP WITH TIME ZONE",
            "2030-01-02T03:04:05.000006Z",
        ),
        "day": (logical("int", "date"), date(2030, 1, 2), "DATE", "2030-01-02"),
        "clock": (logical("int", "time-millis"), time(9, 30), "TIME", "09:30:00"),
        "raw": ("bytes", b"\x00\xff'", "BLOB", "AP8n"),
        "ratio": ("double", float("inf"), "DOUBLE", "Infinity"),
        "flag": ("boolean", True, "BOOLEAN", True),
        "big": ("long", 2**62, "HUGEINT", 2**62),
        "lines": (lines, [{"price": exact}], "STRUCT(price DECIMAL(30,2))[]", [{"price": exact}]),
        "tags": ({"type": "map", "values": "int"}, {"k'": 1}, "MAP(VARCHAR, BIGINT)", {"k'": 1}),
        "either": (["int", "string"], "x", "JSON", '"x"'),
        "chain": (node, {"next": {"next": None}}, 'STRUCT("next" JSON)', {"next": '{"next": null}'}),
    }
    schema = record("Row", **{name: column[0] for name, column in columns.items()})
    Path("row.avsc").write_text(json.dumps(schema))
    with Path("rows.avro").open("wb") as file:
        fastavro.writer(file, schema, [{name: column[1] for name, column in columns.items()}])
    queries = {"values": "FROM {object}", "types": "SELECT typeof(COLUMNS(*)) FROM {object}"}
    write(settings={"schemaFile": "row.avsc"}, queries=queries)
    done = audit("--file", "rows.avro")
    assert done.rules["types"]["rows"] == [[column[2] for column in columns.values()]]
    assert done.rules["values"]["rows"] == [[column[3] for column in columns.values()]]


def test_a_longer_fraction_in_the_last_record_is_not_rounded(audit, write, monkeypatch):
    monkeypatch.setattr(staging, "_FILE_BYTES", 200)
    records = [{"amount": 1}] * 9 + [{"amount": Decimal("1e-12")}]
    write(field("amount", "number"), records=records, queries={"sum": "SELECT sum(amount) FROM sales"})
    assert audit(*FILE).rules["sum"]["rows"] == [[Decimal("9.000000000001")]]


def test_the_stream_answers_to_all_its_names_and_strings_are_left_alone(audit, write):
    names = ["{object}", "${object}", "{model}", "shop.eu.sales", '"shop.eu.sales"', '"{object}"']
    counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in names)
    own = field(
        "n",
        "integer",
        physicalName="N°",
        quality=[sql("top", "SELECT max({property}) FROM {object};", mustBe=7)],
    )
    write(
        own,
        records=[{"N°": 7}],
        topic="shop.eu.sales",
        queries={"names": f"SELECT {counts}, '{{object}}' -- it's"},
    )
    done = audit(*FILE)
    assert done.rules["names"]["rows"] == [[1] * len(names) + ["{object}"]]
    assert (done.rules["top"]["status"], done.rules["top"]["value"]) == ("passed", 7)


def test_one_page_invariants_get_their_tolerance_band_and_schedule(audit):
    Path("close.sql").write_text("SELECT id FROM shop.sales WHERE abs(amount - 100) > $tolerance;\n")
    Path("records.jsonl").write_text('{"id": "a", "amount": "100.01"}\n{"id": "b", "amount": "80.00"}')
    Path("contract.yaml").write_text("""
dataset: shop.sales
schema: {id: STRING, amount: "DECIMAL(10,2)"}
invariants:
  - {name: close, sql: close.sql, tolerance: 0.01, run: [daily]}
  - {name: banded, sql: "FROM {object} WHERE amount < 100 * (1 - {band})", band: 25%, run: [hourly]}
  - {name: forgetful, sql: "FROM {object} WHERE false", band: 5%}
""")
    done = audit(*FILE)
    assert (done.status, done.rules["close"]["rows"], done.rules["banded"]["status"]) == (
        100,
        [["b"]],
        "passed",
    )
    assert "the band of forgetful does nothing" in done.err
    hourly = audit(*FILE, "--schedule", "hourly")
    assert (hourly.status, list(hourly.rules)) == (0, ["readable", "banded", "forgetful"])


def test_keys_and_relationships_name_the_records(audit, write):
    sku = field("sku", relationships=[{"to": "products.sku"}])
    fields = (
        field("id", primaryKey=True),
        field("parent", relationships=[{"to": "sales.id"}]),
        field("lines", "array", items={"logicalType": "object", "properties": [sku]}),
    )
    lines = [{"sku": "tea"}, {"sku": "mug"}, {}]
    records = [{"id": "a", "lines": lines}, {"id": "b", "parent": "a"}, {"id": "a", "parent": "z"}, {}, {}]
    write(*fields, records=records)
    Path("products.csv").write_text("Products\nSKU\ntea\n")
    done = audit(*FILE, "--table", "products=products.csv")
    assert done.status == 100, done.out + done.err
    assert done.rules["id.duplicate"]["rows"] == [["a", "records.jsonl record 3", "records.jsonl record 1"]]
    assert done.rules["parent.relationship"]["rows"] == [["z", "records.jsonl record 3"]]
    assert done.rules["lines.sku.relationship"]["rows"] == [["mug", "records.jsonl record 1"]]
    without = audit(*FILE)
    assert without.status == 2
    assert "--table products=SOURCE" in without.rules["lines.sku.relationship"]["message"]


@pytest.mark.parametrize(
    ("described", "values", "listed", "unmatched"),
    [
        (field("ref"), ["7", "007", "guest"], "7 8", ["007", "guest"]),
        (field("ref"), ["2030-01-31", "soon"], "2030-01-31", ["soon"]),
        (field("ref", "integer"), [1, 2, 7], "1 X2 1.5 007", [2]),
        (field("ref", "array", items={"logicalType": "string"}), [["a", "z", None], []], "a b", ["z"]),
    ],
)
def test_a_relationship_is_judged_whatever_the_types_of_its_sides(
    audit, write, described, values, listed, unmatched
):
    write(described | {"relationships": [{"to": "known.id"}]}, records=[{"ref": value} for value in values])
    Path("known.csv").write_text("\n".join(["id", *listed.split()]))
    rule = audit(*FILE, "--table", "known=known.csv").rules["ref.relationship"]
    assert (rule["status"], [row[0] for row in rule["rows"]]) == ("failed", unmatched)


def test_a_debezium_stream_is_its_rows_after_each_change(audit, write):
    records = [{"op": "c", "after": {"id": "a"}}, {"op": "u", "after": {"id": "a"}}, {"op": "d"}, "null"]
    settings, queries = {"envelope": "debezium"}, {"all": "FROM sales"}
    write(field("id", primaryKey=True), records=records, settings=settings, queries=queries)
    done = audit(*FILE)
    assert (list(done.rules), done.rules["all"]["rows"]) == (["readable", "all"], [["a"], ["a"]])


def test_unreadable_records_fail_the_audit_and_the_rest_are_kept(audit, write):
    write(*SALE, records=[SALES[0], "{oops", {"id": "x", "amount": "ten"}, "7", {"at": 10**30}])
    done = audit(*FILE, "--rows", "3")
    readable = done.rules["readable"]
    assert (done.status, done.summary["records"], readable["offending"], len(readable["rows"])) == (
        100,
        3,
        4,
        3,
    )
    assert readable["rows"][1] == [
        "records.jsonl record 3",
        "amount is not a valid decimal, and reads as NULL",
    ]


def test_a_file_of_something_else_does_not_pass_as_nulls(audit, write):
    write(*SALE, records=[{"parcel": 1}])
    assert audit(*FILE).rules["readable"]["rows"][0][1] == "it has none of the stream's fields"


def test_a_rule_that_cannot_give_a_verdict_never_passes(audit, write):
    queries = {
        "no_table": ("SELECT count(*) FROM ledger", "error", "add it with --table"),
        "no_column": ("SELECT max(amont) FROM {object}", "error", "amont"),
        "syntax": ("SELEC 1", "error", "syntax error"),
        "many": ("SELECT amount FROM {object}", "error", "one row with one column"),
        "text": ("SELECT '0'", "error", "must return a number"),
        "null": ("SELECT sum(amount) FROM {object} WHERE false", "failed", "it returns NULL"),
        "nan": ("SELECT 'nan'::DOUBLE", "failed", "it is NaN"),
        "fine": ("SELECT 0.1 + 0.2 - 0.3", "passed", ""),
    }
    write(*SALE, records=SALES, quality=[sql(name, each[0]) for name, each in queries.items()])
    done = audit(*FILE)
    assert done.status == 2
    for name, (_, status, words) in queries.items():
        assert done.rules[name]["status"] == status and words in done.rules[name]["message"], done.rules[name]


def test_a_warning_is_reported_and_exits_0(audit, write):
    write(*SALE, records=SALES, quality=[sql("few", "SELECT count(*) FROM sales") | {"severity": "warning"}])
    done = audit(*FILE, "--rows", "1")
    few = done.rules["few"]
    assert (done.status, few["status"], few["offending"], len(few["rows"])) == (0, "failed", 3, 1)


def test_an_ambiguous_reference_column_stops_only_the_rules_that_read_it(audit, write):
    Path("l.csv").write_text("id;billed\na;1.234\n")
    write(*SALE, records=SALES, queries={"ids": "SELECT id FROM l", "sums": "SELECT sum(billed) FROM l"})
    assert audit(*FILE, "--table", "l=l.csv", "--rule", "ids").rules["ids"]["rows"] == [["a"]]
    done = audit(*FILE, "--table", "l=l.csv")
    assert done.status == 2 and 'l.csv:2: billed: "1.234" can be read with a decimal mark or' in done.err


def test_metrics_replace_the_old_file_whole_and_no_records_stay_on_disk(audit, write, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    write(*SALE, records=SALES, quality=[sql('a "b"', "SELECT count(*) FROM sales"), sql("lost", "FROM x")])
    (path := tmp_path / "audit.prom").write_text("old")
    with path.open() as scraping:
        audit(*FILE, "--metrics-file", path)
        assert scraping.read() == "old"
    samples = {
        (sample.name.removeprefix("contract_gateway_audit_"), sample.labels.get("rule")): sample.value
        for family in text_string_to_metric_families(path.read_text())
        for sample in family.samples
    }
    assert (samples["records", None], samples["rule_passed", "readable"]) == (3, 1)
    assert (samples["rule_passed", 'a "b"'], samples["rule_value", 'a "b"']) == (0, 3)
    assert (samples["rule_passed", "lost"], samples["rule_error", "lost"]) == (0, 1)
    assert [*tmp_path.glob("audit.prom*"), *scratch.iterdir()] == [path]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((*FILE, "--table", "ledger"), "must be NAME=SOURCE"),
        ((*FILE, "--table", "SALES=records.jsonl"), 'there is a table "SALES" already'),
        ((*FILE, "--table", "l=nowhere.csv"), "cannot read nowhere.csv"),
        ((*FILE, "--rule", "al"), 'did you mean "all"?'),
        ((*FILE, "--since", "1d"), "which a --file does not have"),
        ((*FILE, "--memory-limit", "lots"), "write it like 1GB"),
        ((*FILE, "--metrics-file", "no/where.prom"), "there is no folder no"),
        (("--since", "soon"), '--since is "soon", and must be'),
        (("--since", "today", "--until", "yesterday"), "--since must be before --until"),
        ((), "no brokers are given"),
    ],
)
def test_a_bad_flag_is_named(audit, write, flags, message):
    write(*SALE, records=SALES, queries={"all": "FROM sales"})
    done = audit(*flags)
    assert done.status == 2 and message in done.err


def test_without_duckdb_the_extra_is_named():
    program = "import sys; sys.modules['duckdb'] = None; from gateway.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "audit", "c.yaml"], capture_output=True, text=True)
    assert done.returncode == 2 and f"{sys.executable} -m pip install 'duckdb" in done.stderr
