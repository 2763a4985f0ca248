"""What a contract's SQL cannot do, and what the output never shows."""

from pathlib import Path

from tests.support.streams import field

FILE = ("--file", "records.jsonl")
PEOPLE = (
    field("id"),
    field("email", classification="restricted"),
    field("pay", "integer", classification="restricted"),
    field("home", "object", properties=[field("street", classification="restricted")]),
)
RECORDS = [{"id": "a", "email": "secret@example.com", "pay": 987654, "home": {"street": "Secret Lane"}}]


def test_sql_reads_no_file_and_writes_nothing(audit, write, tmp_path):
    Path("other.csv").write_text("word\nunseen\n")
    Path("ledger.csv").write_text("word\nunseen\n")
    queries = [
        "FROM 'other.csv'",
        "FROM read_text('other.csv')",
        "FROM read_csv('ledger.csv')",
        "FROM glob('*')",
        "FROM query('FROM read_csv(''other.csv'')')",
        "COPY sales TO 'out.csv'",
        "SELECT 1; COPY sales TO 'out.csv'",
        "EXPORT DATABASE 'out'",
        "ATTACH 'out.duckdb'",
        "CREATE TABLE t AS SELECT 1",
        "DROP VIEW sales",
        "SET enable_external_access = true",
        "FROM enable_logging(storage = 'file', storage_path = 'out')",
    ]
    write(field("id"), records=[{"id": "a"}], queries={sql: sql for sql in (*queries, "FROM sales")})
    before = set(tmp_path.iterdir())
    done = audit(*FILE, "--table", "ledger=ledger.csv")
    assert {sql: done.rules[sql]["status"] for sql in queries} == dict.fromkeys(queries, "error")
    assert done.rules["FROM sales"]["rows"] == [["a"]]
    assert "unseen" not in done.out and set(tmp_path.iterdir()) == before


def test_no_extension_can_be_fetched_or_loaded(audit, write):
    off = ["autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"]
    settings = ", ".join(f"current_setting('{name}')" for name in (*off, "lock_configuration"))
    write(field("id"), queries={"settings": f"SELECT {settings}"})
    assert audit(*FILE).rules["settings"]["rows"] == [[False, False, False, True]]


def test_a_classified_value_is_masked_however_the_query_names_it(audit, write):
    queries = [
        "FROM sales",
        "SELECT upper(email) AS id FROM sales",
        "SELECT * FROM (SELECT lower(x) AS y FROM (SELECT email AS x FROM sales))",
        "SELECT * FROM (SELECT upper(email) FROM sales)",
        "SELECT s FROM sales s",
        "SELECT * FROM (SELECT to_json(sales) AS j FROM sales)",
        "SELECT #2 FROM sales",
        "SELECT id FROM sales t(x, id)",
        "WITH t(id) AS (SELECT email FROM sales) SELECT id FROM t",
        "SELECT id FROM sales UNION SELECT email FROM sales",
        "SELECT * REPLACE (email AS id) FROM sales",
        "SELECT * RENAME (id AS x, email AS id) FROM sales",
        "SELECT COLUMNS('e.*') AS id FROM sales",
        "SELECT * FROM sales a, sales b",
        "SELECT home.street, home.* FROM sales",
        "SELECT id FROM (SELECT unnest({'id': email}) FROM sales)",
        "SELECT (SELECT max(pay) FROM sales) AS id",
        "FROM (UNPIVOT sales ON email INTO NAME x VALUE y)",
        "FROM query('SELECT email AS id FROM sales')",
        "FROM histogram(sales, email)",
        "SUMMARIZE sales",
    ]
    write(*PEOPLE, records=RECORDS, queries={sql: sql for sql in queries})
    done = audit(*FILE)
    for sql in queries:
        shown = str(done.rules[sql]["rows"]).lower()
        assert done.rules[sql]["rows"] and "secret" not in shown and "987654" not in shown, done.rules[sql]


def test_other_columns_stay_readable(audit, write):
    queries = {
        "FROM sales": ["a", *["<classified>"] * 3],
        "SELECT upper(s.id), count(email) FROM sales s WHERE email LIKE '%@%' GROUP BY 1": ["A", 1],
        "SELECT email, count(*) AS n FROM sales GROUP BY 1": ["<classified>", 1],
        "SELECT id FROM sales UNION SELECT id FROM sales": ["a"],
    }
    write(*PEOPLE, records=RECORDS, queries={sql: sql for sql in queries})
    done = audit(*FILE)
    assert {sql: done.rules[sql]["rows"][0] for sql in queries} == queries


def test_errors_values_keys_and_metrics_quote_nothing_classified(audit, write):
    top = {"id": "top", "type": "sql", "query": "SELECT max(pay) FROM sales", "mustBe": 0}
    key = {"metric": "duplicateValues", "arguments": {"properties": ["email"]}, "mustBe": 0}
    write(*PEOPLE, records=RECORDS * 2, quality=[top, key], queries={"cast": "SELECT email::INT FROM sales"})
    done = audit(*FILE, "--metrics-file", "audit.prom")
    assert done.summary | {"failed": 2, "errors": 1} == done.summary
    said = done.out + done.err + Path("audit.prom").read_text()
    assert "secret" not in said and "987654" not in said
