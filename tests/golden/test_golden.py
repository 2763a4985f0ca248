import json
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest

from gateway.formats.json.writing import to_json
from tests.support.streams import check, contract_text, field

FIELDS = (field("id"), field("amount", "number"))
SIGNED_OFF = "id,gross,refunds,expected_amount\n007,100.00,24.50,75.50\n008,1300.00,0,1300.00\n"
FIXTURES = [("007", Decimal("100.00"), Decimal("24.50")), ("008", Decimal("1300.00"), Decimal(0))]


def emitted(fee=0):
    return [{"id": id, "amount": gross - refunds - fee} for id, gross, refunds in FIXTURES]


@pytest.fixture
def validate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def validate(records, *flags, golden=SIGNED_OFF, fields=FIELDS, rule=None, **more):
        rules = [check("signed_off", check="golden", file="golden.csv", key=["id"]) | (rule or {})]
        Path("c.yaml").write_text(contract_text(*fields, quality=rules, **more))
        Path("golden.csv").write_bytes(golden if isinstance(golden, bytes) else golden.encode())
        if not isinstance(records, Path):
            Path("out.jsonl").write_text("\n".join(map(to_json, records)))
        return cli("validate", "c.yaml", records if isinstance(records, Path) else "out.jsonl", *flags)

    return validate


def test_code_that_starts_subtracting_a_fee_turns_the_build_red(validate):
    assert validate(emitted(), "--golden").status == 0
    with_fee = emitted(fee=Decimal("1.50"))
    assert validate(with_fee).status == 0, "every type is right"
    done = validate(with_fee, "--golden")
    assert done.status == 100
    assert (
        "golden.csv: error: 2 golden examples are not met [signed_off]\n"
        "  line  id   field   expected  actual\n"
        "  2     007  amount  75.50     74.00\n"
        "  3     008  amount  1300.00   1298.50\n"
    ) in done.out
    assert "not compared: gross, refunds" in done.err


def test_a_missing_record_fails_and_an_extra_one_does_not(validate):
    done = validate([emitted()[0], {"id": "8", "amount": 1300}], "--golden", "--format", "json")
    difference, summary = done.json_lines
    assert done.status == 100
    assert difference["golden"] | {"line": 3, "key": {"id": "008"}, "field": None} == difference["golden"]
    assert summary["summary"]["golden"] == {"examples": 2, "unmet": 1}
    assert validate([*emitted(), {"id": "9"}], "--golden").status == 0
    assert validate([], "--golden").status == 100


@pytest.mark.parametrize(
    ("amount", "status"), [(Decimal("75.5"), 0), (Decimal("75.5000000000000000001"), 100), (None, 100)]
)
def test_every_record_with_the_key_must_match_exactly(validate, amount, status):
    assert validate([{"id": "007", "amount": amount}, *emitted()], "--golden").status == status


def test_a_spreadsheet_s_golden_file_gives_the_same_verdicts(validate):
    saved = "Signed off;\r\n\r\nID;Expected Amount\r\n007;75,50\r\n008;1.300,00\r\n".encode("utf-16")
    assert validate(emitted(), "--golden", golden=saved).status == 0
    assert validate(emitted(fee=1), "--golden", golden=saved).status == 100


def test_beside_expected_x_the_column_x_is_an_input(validate):
    assert validate(emitted(), "--golden", golden="id,expected_amount,amount\n007,75.5,100\n").status == 0


@pytest.mark.parametrize(
    ("declared", "cell", "right", "wrong"),
    [
        (field("x", "timestamp"), "2030-01-02 10:00", "2030-01-02T11:00:00+01:00", "2030-01-02T10:00:01Z"),
        (
            field("x", "timestamp"),
            "2030-01-02T10:00:00.000000001Z",
            "2030-01-02T10:00:00.000000001Z",
            "2030-01-02T10:00:00Z",
        ),
        (field("x", "date"), "02.01.2030", "2030-01-02", "2030-02-01"),
        (field("x", "boolean"), "TRUE", True, False),
        (field("x", "integer"), "0", 0, False),
        (field("x", "integer"), "", None, 0),
        (field("x"), "NO", "NO", "no"),
        (field("x", "array", items={"logicalType": "number"}), '"[1.0, 2]"', [1, 2], [2, 1]),
    ],
)
def test_a_cell_is_read_as_its_field_s_type(validate, declared, cell, right, wrong):
    files = {"golden": f"id,x\na,{cell}\n", "fields": (field("id"), declared)}
    assert validate([{"id": "a", "x": right}], "--golden", **files).status == 0
    assert "1 not met" in validate([{"id": "a", "x": wrong}], "--golden", **files).out


def test_an_avro_container_is_compared_by_nested_path(validate):
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    price = {
        "type": "record",
        "name": "P",
        "fields": [{"name": "net", "type": money}, {"name": "rate", "type": "float"}],
    }
    schema = {
        "type": "record",
        "name": "S",
        "fields": [{"name": "id", "type": "long"}, {"name": "price", "type": price}],
    }
    Path("s.avsc").write_text(json.dumps(schema))
    with Path("out.avro").open("wb") as file:
        fastavro.writer(file, schema, [{"id": 7, "price": {"net": Decimal("1.25"), "rate": 0.1}}])
    contract = {"fields": [field("id", "integer")], "settings": {"schemaFile": "s.avsc"}}
    done = validate(Path("out.avro"), "--golden", golden="id,price.net,price.rate\n7,1.26,0.1\n", **contract)
    assert "  2     7   price.net  1.26      1.25\n1 golden example: 1 not met" in done.out


@pytest.mark.parametrize("form", ["text", "json"])
def test_classified_keys_and_values_are_never_shown(validate, form):
    fields = [each | {"classification": "restricted"} for each in FIELDS]
    done = validate(emitted(fee=1), "--golden", "--format", form, fields=fields)
    unreadable = validate([], "--golden", fields=fields, golden="id,amount\n007,75.5x\n")
    assert (done.status, unreadable.status) == (100, 2)
    assert not any(value in done.out + unreadable.err for value in ("007", "75.5", "74.5"))


def test_text_that_only_looks_the_same_is_told_apart(validate):
    files = {"golden": "id,x\na,\u00e9\n", "fields": (field("id"), field("x"))}
    assert '"\u00e9"       "e\\u0301"' in validate([{"id": "a", "x": "e\u0301"}], "--golden", **files).out


def test_a_warning_rule_reports_and_passes(validate):
    done = validate(emitted(fee=1), "--golden", rule={"severity": "warning"})
    assert done.status == 0 and "warning: 2 golden examples are not met" in done.out


@pytest.mark.parametrize(
    ("golden", "message"),
    [
        ("id,amount\n", "golden.csv:1: there is no example"),
        ("id,amout\n007,1\n", "golden.csv:1: no column is compared"),
        ("id,expected_amout\n007,1\n", 'names no field; did you mean "amount"?'),
        ("idd,amount\n007,1\n", 'no column for the key "id"; did you mean "idd"?'),
        ("id,amount\n007,1\n007,2\n", "golden.csv:3: line 2 has the same id"),
        ("id;amount\n007;1.300\n", 'golden.csv:2: amount: "1.300" can be read with a decimal mark or'),
    ],
)
def test_a_golden_file_that_could_pass_by_accident_is_refused(validate, golden, message):
    done = validate(emitted(), "--golden", golden=golden)
    assert done.status == 2 and message in done.err


def test_a_contract_without_examples_is_refused(validate):
    done = validate(emitted(), "--golden", rule={"engine": "cel", "implementation": "true"})
    assert done.status == 2 and "sales has no golden examples" in done.err
