import io
import json
import sys
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest
from google.protobuf import proto

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.validation.harness import contract_text, field, record

AVRO = record(
    id="string",
    total={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    at={"type": "long", "logicalType": "timestamp-micros"},
    state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
)
PROTO = """syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Event { string id = 1; int64 total = 2; google.protobuf.Timestamp at = 3; string long_note = 4; }
"""
FIELDS = [
    field("id", "string", required=True, primaryKey=True),
    field("total", "number", {"minimum": 0}),
    field("at", "timestamp", {"minimum": "2020-01-01T00:00:00Z"}),
]
GOOD = {"id": "a", "total": "1.50", "at": "2024-01-01T00:00:00Z", "state": "NEW"}


@pytest.fixture
def validate(cli, tmp_path):
    (tmp_path / "e.avsc").write_text(json.dumps(AVRO))
    (tmp_path / "e.proto").write_text(PROTO)

    def run(data, format="avro", name="records", form="json"):
        settings = {"avro": {"schemaFile": "e.avsc"}, "protobuf": {"schemaFile": "e.proto"}}.get(format, {})
        (tmp_path / "c.yaml").write_text(contract_text(FIELDS, format, **settings))
        if name != "-":
            name = tmp_path / name
            name.write_bytes(data if isinstance(data, bytes) else data.encode())
        return cli("validate", tmp_path / "c.yaml", name, "--format", form)

    return run


def verdicts(finished):
    *records, last = finished.json_lines
    found = {each["record"]: [f"{v['code']} {v['field']}" for v in each["violations"]] for each in records}
    assert finished.status == (100 if found else 0)
    assert last["summary"]["rejected"] == len(found)
    return last["summary"]["records"], found


ROWS = [GOOD, GOOD | {"id": "é],{", "total": -1}, GOOD]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.mark.parametrize(
    "data",
    [
        LINES,
        "\n\n" + LINES.replace("\n", "\r\n \r\n") + "\r\n",
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-le"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
    ids=["lines", "crlf", "bom", "utf-16", "utf-16-no-bom", "array", "indented array", "indented objects"],
)
def test_every_layout_of_json_gives_the_same_verdicts(validate, data):
    assert verdicts(validate(data)) == (3, {2: ["range total"], 3: ["duplicate id"]})


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"total": 1.5, "at": 1704067200_000_000}, []),
        ({"at": 1704067200_000}, ["range at"]),
        ({"total": "1.505"}, ["type total"]),
        ({"total": 10_000}, ["type total"]),
        ({"total": "many"}, ["type total"]),
        ({"total": None}, ["required total"]),
        ({"id": None}, ["required id"]),
        ({"id": 7}, ["type id"]),
        ({"state": "SENT"}, ["enum state"]),
    ],
)
def test_plain_json_is_held_to_the_avro_schema(validate, change, verdict):
    assert verdicts(validate(json.dumps(GOOD | change))) == (1, {1: verdict} if verdict else {})


def test_plain_json_takes_protobufs_own_spellings(validate):
    rows = [
        {"id": "a", "total": "5", "longNote": "x"},
        {"id": "b"},
        {"id": "c", "longNote": 1, "total": 2**63},
    ]
    assert verdicts(validate(json.dumps(rows), "protobuf")) == (3, {3: ["type total", "type long_note"]})


def test_a_json_stream_is_judged_as_on_the_topic(validate):
    assert verdicts(validate(json.dumps(GOOD) + "\nnull", "json")) == (2, {1: ["type total"]})


def test_a_bad_line_spoils_only_itself(validate):
    data = b'{"id": \n{"id": "\xe9"}\n' + json.dumps(GOOD).encode()
    assert verdicts(validate(data)) == (3, {1: ["malformed None"], 2: ["malformed None"]})


def container(codec="null"):
    at = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [GOOD | {"id": str(n), "total": Decimal(-1 if n == 250 else 1), "at": at} for n in range(1, 301)]
    buffer = io.BytesIO()
    fastavro.writer(buffer, AVRO, rows, codec=codec, sync_interval=1000)
    return buffer.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"])
def test_an_avro_container_is_read_across_blocks(validate, codec):
    assert verdicts(validate(container(codec))) == (300, {250: ["range total"]})


def test_a_container_may_hold_metadata_that_is_no_text(validate):
    buffer = io.BytesIO()
    fastavro.writer(buffer, AVRO, fastavro.reader(io.BytesIO(container())), metadata={"signature": "~~~~"})
    assert verdicts(validate(buffer.getvalue().replace(b"~~~~", b"\xff\xfe\0\x80", 1)))[0] == 300


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def test_standard_input_is_read(validate, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(container())))
    assert verdicts(validate(None, name="-")) == (300, {250: ["range total"]})


def test_delimited_protobuf_is_told_from_json_though_it_starts_with_a_brace(validate, tmp_path):
    event, buffer = read_schema_file(tmp_path / "e.proto", Format.PROTOBUF).message_class, io.BytesIO()
    for message in (event(id="a", long_note="x" * 118), event(), event(id="b", total=-1)):
        proto.serialize_length_prefixed(message, buffer)
    assert buffer.getvalue().startswith(b"{")
    assert verdicts(validate(buffer.getvalue(), "protobuf")) == (3, {3: ["range total"]})
    assert "record 3 is cut short" in validate(buffer.getvalue()[:-1], "protobuf").err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('[\n{"id": "a"},\n', "records:1: not valid JSON: the bracket on this line is never closed"),
        ("[]\nthe end", "records:2: not valid JSON: there is text after"),
        (container()[:-40], "not a readable Avro container file"),
        (flipped(container("snappy"), -17), "does not match its checksum"),
        (flipped(container("xz"), -40), "its xz data is damaged"),
        (flipped(container(), -1), "does not end with the file's sync marker"),
        (container("bzip2").replace(b"bzip2", b"lzo-1", 1), 'its codec "lzo-1" is none of null, deflate'),
        (b"\x1f\x8b\x08\0", "the file is compressed"),
        ("id,total\na,1\n", "not JSON Lines, a JSON array or an Avro container"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(validate, data, cause):
    finished = validate(data)
    assert finished.status == 2
    assert cause in finished.err


def test_text_output_gives_the_line_and_keeps_escapes_off_the_terminal(validate, tmp_path):
    finished = validate("\n" + json.dumps(GOOD | {"at": "\x1b[2J"}), form="text")
    assert finished.out.splitlines()[:2] == [
        f"{tmp_path}/records:2: record 1 is rejected",
        '  error: type: at: "\\x1b[2J" is not a timestamp like 2030-01-31T09:30:00Z',
    ]
    assert finished.out.endswith("1 record: 1 rejected, 0 warned\n")


def test_a_broken_guarantee_fails_a_file_of_valid_records(cli, tmp_path):
    rule = {"id": "few_nulls", "metric": "nullValues", "unit": "percent", "mustBeLessThan": 10}
    (tmp_path / "c.yaml").write_text(contract_text([field("x", "integer", quality=[rule])]))
    for nulls, status, verdict in ((9, 0, "held"), (10, 100, "broken")):
        (tmp_path / "r.jsonl").write_text("{}\n" * nulls + '{"x": 1}\n' * (100 - nulls))
        finished = cli("validate", tmp_path / "c.yaml", tmp_path / "r.jsonl", "--format", "json")
        outcomes = {each["name"]: each["status"] for each in finished.json_lines[0]["summary"]["guarantees"]}
        assert (finished.status, outcomes["few_nulls"]) == (status, verdict)
