"""`validate` and `audit` take what producers have, and do not pass in silence over nothing."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest

from tests.breaking.conftest import write
from tests.breaking.schemas import enum, field, record
from tests.support.avro_tools import avro_tools

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2}
STOP = record(field("zone", ["null", "string"]), name="Stop")
TRIP = record(
    field("id"),
    field("fare", MONEY),
    field("tip", ["null", MONEY], default=None),
    field("at", ["null", {"type": "long", "logicalType": "timestamp-millis"}], default=None),
    field("state", ["null", enum("DONE")], default=None),
    field("stops", {"type": "array", "items": ["null", STOP]}, default=[]),
    field("tags", ["null", {"type": "map", "values": ["int", "string"]}], default=None),
    name="Trip",
    namespace="city",
)
FIELDS = """schema:
  id: {type: string, nullable: false, unique: true}
  fare: {type: "DECIMAL(8,2)"}
"""
HEAD = "dataset: trips\nowner: fleet\n"
GOLDEN = "golden: signed.csv\n"


@pytest.fixture
def validate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated = "  day: {type: date}\n  paid: {type: boolean}\n  stops: {type: ARRAY<INT>}\n"
    avro = HEAD + GOLDEN + "stream: {schemaFile: trip.avsc}\n" + FIELDS
    write(tmp_path, {"trip.avsc": TRIP, "avro.yaml": avro, "json.yaml": HEAD + GOLDEN + FIELDS + dated})

    def run(contract, files, *arguments):
        """Gives each rejected record's file, line and first code, and the summary."""
        write(tmp_path, files)
        run.done = cli("validate", contract, *arguments, "--format", "json")
        *lines, last = run.done.json_lines or [{"summary": None}]
        faults = [(e["file"], e["line"], e["violations"][0]["code"]) for e in lines if "violations" in e]
        return faults, last["summary"]

    return run


def test_what_javas_json_encoder_writes_has_the_values_of_the_container(validate, tmp_path):
    full = {"tip": Decimal("-1.50"), "at": datetime(2031, 3, 3, tzinfo=UTC), "state": "DONE"}
    full |= {"stops": [{"zone": "N"}, None], "tags": {"int": 1, "b": "x"}}
    # The first fare's bytes are the digits 12, and nothing else in its record shows the encoding.
    trips = [{"id": "a", "fare": Decimal("125.94")}, {"id": "b", "fare": Decimal("54.00"), **full}]
    with (tmp_path / "r.avro").open("wb") as file:
        fastavro.writer(file, TRIP, trips)
    signed = "id,fare,tip,at,state\na,125.94,,,\nb,54,-1.5,2031-03-03T00:00:00Z,DONE\n"
    for flags in ((), ("--pretty",)):
        text = avro_tools("tojson", *flags, "r.avro").stdout
        assert '"city.Stop"' in text
        faults, summary = validate("avro.yaml", {"r.json": text, "signed.csv": signed}, "r.json", "--golden")
        assert (faults, summary["records"], summary["golden"]) == ([], 2, {"examples": 2, "unmet": 0})


@pytest.mark.parametrize(
    ("fare", "flags", "value"),
    [("12", (), "12"), ("12", ("--input", "avro-json"), "125.94"), ("\u0004Ò", (), "12.34")],
)
def test_a_decimal_is_bytes_only_where_the_file_shows_that_or_the_user_says_so(validate, fare, flags, value):
    files = {"r.jsonl": json.dumps({"id": "a", "fare": fare}), "signed.csv": f"id,fare\na,{value}\n"}
    assert validate("avro.yaml", files, "r.jsonl", "--golden", *flags)[1]["golden"]["unmet"] == 0


@pytest.mark.parametrize(
    "wrong",
    [
        {"state": {"city.State": "LOST"}},
        {"state": {"string": "DONE"}},
        {"tags": {"map": {"a": {"int": "x"}}}},
    ],
)
def test_a_wrapped_value_must_be_of_its_branch_even_far_down_the_file(validate, wrong):
    trips = [{"id": str(number), "fare": 1} for number in range(150)]
    trips += [{"id": "a", "fare": 1, "state": {"city.State": "DONE"}}, {"id": "b", "fare": 1, **wrong}]
    faults, _ = validate("avro.yaml", {"r.jsonl": "\n".join(map(json.dumps, trips))}, "r.jsonl")
    assert [line for _, line, _ in faults] == [152]


@pytest.mark.parametrize("contract", ["json.yaml", "avro.yaml"])
@pytest.mark.parametrize(
    "table",
    [
        "id,fare,day,paid,stops\n007,1234.50,2031-03-14,true,[]\n8,2.5,,,\n",
        "\ufeffTrips\r\n\r\nID;Fare;Day;Paid;Stops\r\n007;1.234,50;14.03.2031;TRUE;[]\r\n8;2,5;NULL;;\r\n",
    ],
)
def test_a_csv_files_cells_have_the_types_of_their_fields(validate, contract, table):
    files = {"r.csv": table, "signed.csv": "id,fare\n007,1234.5\n8,2.50\n"}
    faults, summary = validate(contract, files, "r.csv", "--golden")
    assert (faults, summary["records"], summary["golden"]["unmet"]) == ([], 2, 0)


def test_a_bad_cell_rejects_its_own_row_and_an_ambiguous_column_is_refused(validate):
    table = "id,fare,day\na,free,\n,1,\nb,1.005,\nc,1,2031-02-30\nd,1,2031-02-03\ne,1,47921\n"
    faults, _ = validate("json.yaml", {"r.csv": table}, "r.csv")
    assert [line for _, line, _ in faults] == [2, 3, 4, 5, 7]
    validate("json.yaml", {"r.csv": "id,day\na,01/02/2031\n"}, "r.csv")
    assert (validate.done.status, "r.csv:2: day" in validate.done.err) == (2, True)


def test_the_csv_file_that_init_was_given_is_valid(validate, cli, tmp_path):
    write(tmp_path, {"r.tsv": "Trip ID\tZip\tFare\tAt\n1\t0150\t2,50\t14.03.2031 09:30\n2\t9000\t\t\n"})
    assert cli("init", "--from", "r.tsv", "-o", "c.yaml").status == 0
    faults, summary = validate("c.yaml", {}, "r.tsv")
    assert (faults, summary["records"]) == ([], 2)


def test_a_folder_with_a_record_in_each_file_is_one_partition(validate, cli):
    files = {
        "in/a.json": {"id": "a", "fare": 1},
        "in/b.json": '{"id": "b",\n "fare": 2}',
        "in/c.json": '{\n"id": "c", ',
        "in/more/d.json": '{"id": "a"}',
        "in/README.md": "Fixtures.",
        "in/trip.schema.json": {"type": "object"},
    }
    faults, summary = validate("json.yaml", files, "in")
    assert faults == [("in/c.json", 1, "malformed"), ("in/more/d.json", 1, "duplicate")]
    assert summary["records"] == 4
    assert cli("audit", "json.yaml", "--file", "in").out.splitlines()[-1].startswith("3 records")
    assert "name: id" in cli("init", "--from", "in/more").out


def test_a_folders_binary_files_are_each_one_payload(validate, tmp_path):
    with (write(tmp_path / "in", {"b.bin": "\x7f"}) / "a.bin").open("wb") as file:
        fastavro.schemaless_writer(file, TRIP, {"id": "a", "fare": Decimal("1.00")})
    faults, summary = validate("avro.yaml", {}, "in")
    assert (faults, summary["records"]) == ([("in/b.bin", None, "malformed")], 2)


@pytest.mark.parametrize("command", [("validate", "json.yaml"), ("audit", "json.yaml", "--file")])
@pytest.mark.parametrize("empty", ["none.jsonl", "none.csv", "none"])
def test_no_records_warn_and_too_few_fail(validate, cli, tmp_path, command, empty):
    write(tmp_path, {"none.jsonl": "", "none.csv": "id,fare\n", "none/.keep": "", "one.jsonl": '{"id": "a"}'})
    done = cli(*command, empty)
    assert (done.status, "warning: there are no records" in done.err) == (0, True)
    assert cli(*command, empty, "--min-records", "1").status == 100
    assert cli(*command, "one.jsonl", "--min-records", "1").status == 0
    done = cli(*command, "one.jsonl", "--min-records", "2")
    assert (done.status, "1 record read, and --min-records is 2" in done.out) == (100, True)
