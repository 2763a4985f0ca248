"""`gateway dlq suggest`, with each file that it writes applied by `replay --fixes`."""

import json
import time
from random import Random

import pytest

from tests.support.dead_letters import Sales
from tests.support.streams import field
from tests.support.topics import Record

NOW = int(time.time())
STATES = ("placed", "paid", "packed", "cancelled", "in_transit", "tier1", "pod")


def one_of(*values):
    return {"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}


def text(pattern):
    return {"logicalTypeOptions": {"pattern": pattern}}


def derived(formula):
    return {"customProperties": [{"property": "derivation", "value": formula}]}


def stamp(seconds):
    return time.strftime("%FT%TZ", time.gmtime(seconds))


FIELDS = [
    field("status", quality=[one_of(*STATES)]),
    field("sku", **text("^[A-Z]+-[0-9]+$")),
    field("order-no", **text("^[0-9]+$")),
    field("price", "number"),
    field("load_ms", "integer"),
    field("grams", "integer"),
    field("gift", "boolean"),
    field(
        "at",
        "timestamp",
        logicalTypeOptions={"minimum": "2001-01-01T00:00:00Z", "maximum": "2100-01-01T00:00:00Z"},
    ),
    field("due", "date"),
    field("net", "number"),
    field("gross", "number", physicalType="DECIMAL(9,2)", **derived("net * 1.19")),
    field("customer_id", required=True),
    field("quantity", "integer", required=True),
    field("tags", "array", items={"logicalType": "string", "quality": [one_of("fragile", "heavy")]}),
    field(
        "address",
        "object",
        properties=[field("zip", required=True), field("country", quality=[one_of("DE", "FR")])],
    ),
    field(
        "lines",
        "array",
        items={"logicalType": "object", "properties": [field("count", "integer", required=True)]},
    ),
]
GOOD = {"customer_id": "c1", "quantity": 1}
GONE = object()
# What a producer wrote, and what it must become. None is a letter that must stay as it is.
CASES = [
    ({"status": "payed"}, {"status": "paid"}),
    ({"status": "PAID"}, {"status": "paid"}),
    ({"status": " packed\t"}, {"status": "packed"}),
    ({"status": "canceled"}, {"status": "cancelled"}),
    ({"status": "In Transit"}, {"status": "in_transit"}),
    ({"status": "pad"}, None),
    ({"status": "paced"}, None),
    ({"status": "unpaid"}, None),
    ({"status": "tier2"}, None),
    ({"status": "refunded"}, None),
    ({"status": "\"'#\n: {\x1b"}, None),
    ({"sku": " MUG-1 "}, {"sku": "MUG-1"}),
    ({"sku": "mug-1 "}, {"sku": "MUG-1"}),
    ({"sku": "MU G-1"}, None),
    ({"order-no": 17}, {"order-no": "17"}),
    ({"price": "12.50"}, {"price": 12.5}),
    ({"price": "12,5"}, {"price": 12.5}),
    ({"price": "1.234,50"}, {"price": 1234.5}),
    ({"price": "1,234.50"}, {"price": 1234.5}),
    ({"price": "1 234"}, {"price": 1234}),
    ({"price": "1,234"}, None),
    ({"price": "12 EUR"}, None),
    ({"price": "n/a"}, None),
    ({"load_ms": "812 ms"}, {"load_ms": 812}),
    ({"load_ms": "1.5s"}, {"load_ms": 1500}),
    ({"grams": "2 kg"}, {"grams": 2000}),
    ({"grams": 2.5}, None),
    ({"gift": "Yes"}, {"gift": True}),
    ({"gift": 0}, {"gift": False}),
    ({"at": NOW}, {"at": NOW * 1000}),
    ({"at": NOW * 10**6}, {"at": NOW * 1000}),
    ({"at": str(NOW)}, {"at": stamp(NOW)}),
    ({"at": 0}, None),
    ({"at": "25.03.2026 14:05"}, {"at": "2026-03-25T14:05:00Z"}),
    ({"at": "2026/03/25 14:05:09.250 +01:00"}, {"at": "2026-03-25T13:05:09.25Z"}),
    ({"at": "Wed, 25 Mar 2026 14:05:09 GMT"}, {"at": "2026-03-25T14:05:09Z"}),
    ({"at": "2026-03-25"}, None),
    ({"due": "25/03/2026"}, {"due": "2026-03-25"}),
    ({"due": "03/25/2026"}, {"due": "2026-03-25"}),
    ({"due": "03/04/2026"}, None),
    ({"net": 10.05, "gross": 10.05}, {"gross": 11.96}),
    ({"net": "10,00", "gross": 3}, {"net": 10, "gross": 11.9}),
    ({"customer_id": GONE, "customerId": "c9"}, {"customer_id": "c9", "customerId": GONE}),
    ({"quantity": GONE, "qty": "3"}, {"quantity": 3, "qty": GONE}),
    ({"customer_id": GONE, "note": "hello"}, None),
    ({"customer_id": GONE}, None),
    ({"tags": ["heavy", "Fragile", "HEAVY"]}, {"tags": ["heavy", "fragile", "heavy"]}),
    ({"address": {"ZIP": "1", "country": "de"}}, {"address": {"zip": "1", "country": "DE"}}),
    ({"lines": [{"count": 1}, {"count": "2"}, {"Count": 3}]}, {"lines": [{"count": n} for n in (1, 2, 3)]}),
]


def merged(*parts):
    return {
        name: value
        for name, value in {k: v for part in parts for k, v in part.items()}.items()
        if value is not GONE
    }


def repaired(cli, kafka, sales, *more):
    """Gives the fixes file, the summary of `suggest`, and what a replay with that file sends, by key."""
    path = sales.folder / "fixes.yaml"
    summary = sales.json(cli, "suggest", "-o", path, *more)[-1]["summary"]
    assert sales.replay(cli, "--fixes", path, "--execute").get("sent", 0) == summary["repaired"]
    return (
        path.read_text(),
        summary,
        {int(each.key): json.loads(each.value) for each in kafka.read(sales.raw)},
    )


def records(rows):
    return [Record(json.dumps(row).encode(), b"%d" % number) for number, row in enumerate(rows)]


def test_plain_faults_are_repaired_and_no_value_is_invented(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.agree(*FIELDS)
    sales.reject(records(merged(GOOD, written) for written, _ in CASES))
    file, summary, sent = repaired(cli, kafka, sales)
    assert sent == {number: merged(GOOD, *case) for number, case in enumerate(CASES) if case[1]}, file
    assert (summary["letters"], sum(summary["unrepaired"].values())) == (len(CASES), len(CASES) - len(sent))
    for rivals in (
        ("status-paid", "status-pod"),
        ("status-placed", "status-packed"),
        ("price-comma-thousands", "price-comma-decimal"),
        ("due-as-day-first", "due-as-month-first"),
    ):
        assert all(f"\n#  - id: {name}" in file for name in rivals), file

    (path := tmp_path / "chosen.yaml").write_text(file.replace("\n#  ", "\n  "))
    assert sales.replay(cli, "--fixes", path)["passing"] == 9


@pytest.mark.parametrize(("factor", "is_on"), [(100, True), (17, False)])
def test_another_unit_is_taken_only_where_the_passing_values_confirm_it(cli, kafka, tmp_path, factor, is_on):
    sales, random = Sales(kafka, tmp_path), Random(0)
    sales.agree(field("total", "number", logicalTypeOptions={"maximum": 500}))
    totals = [random.randrange(40, 90) for _ in range(200)]
    sales.reject(records({"total": total * factor} for total in totals[:50]))
    file, _, sent = repaired(cli, kafka, sales)
    assert (sent, "#  - id: total-by-100\n" in file, "#  - id: total-by-1000\n" in file) == ({}, True, True)
    kafka.produce(sales.topic, records({"total": total} for total in totals[50:]))
    file, _, sent = repaired(cli, kafka, sales)
    assert sent == {number: {"total": total} for number, total in enumerate(totals[:50]) if is_on}
    assert ("total-by" in file) == is_on


def test_each_fix_says_how_many_it_repairs_and_quotes_no_classified_value(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    secret = {"classification": "confidential"}
    sales.agree(
        FIELDS[0],
        field("email", logicalTypeOptions={"format": "email"}, **secret),
        field("illness", quality=[one_of("asthma")], **secret),
    )
    rows = [{"status": "payed"}] * 700 + [{"status": "Paid"}, {"status": "payed", "email": 5}]
    sales.reject(records([*rows, {"email": " ada@example.com"}, {"illness": "astma"}]))
    file = " ".join(sales.dlq_command(cli, "suggest").out.replace("#", "").split())
    assert "This repairs 700 letters, and mends 1 more that have other errors" in file
    assert '0:0 status: "payed" -> "paid"' in file
    assert ("email.trim()" in file, "ada@" in file, "astma" in file) == (True, False, False)
    assert "astma" in sales.dlq_command(cli, "suggest", "--reveal").out
