import json
from pathlib import Path

import pytest

from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.dead_letters import ID, Sales, amount, sale
from tests.support.registries import prefix
from tests.support.topics import Record

SCHEMAS = {
    "avro": (
        "sale.avsc",
        '{"type": "record", "name": "Sale", "fields": '
        '[{"name": "id", "type": "string"}, {"name": "amount", "type": "int"}]}',
    ),
    "protobuf": (
        "sale.proto",
        'syntax = "proto3"; message Other {} message Sale { string id = 1; int32 amount = 2; }',
    ),
}


def exported(cli, sales):
    path = sales.folder / "letters.jsonl"
    assert sales.dlq_command(cli, "export", "-o", path).status == 0
    return path


def edit(path: Path, *changes):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    edited = (line | change for line, change in zip(lines, changes, strict=True))
    path.write_text("".join(json.dumps(line, sort_keys=True) + "\n" for line in edited))


def test_an_export_replays_byte_for_byte_and_shares_the_ledger(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.agree(ID, amount(100), settings={"tombstones": "reject"})
    headers = [("a", b"\xff"), ("a", None), ("é", b"")]
    records = [
        Record(
            b'{ "amount":500,\n"id":"\\u00e9", "rate": 1.10e0, "big": 12345678901234567890123 }',
            b"\xff",
            headers,
        ),
        Record(None, b""),
        Record(b'{"amount": 500, "deep": %b}' % (b"[" * 200 + b"]" * 200), None),
    ]
    sales.reject(records)
    kafka.produce(sales.dlq, [b"foreign"])
    path = exported(cli, sales)
    assert path.stat().st_mode & 0o077 == 0
    assert cli("validate", sales.path, path, "--format", "json").json_lines[-1]["summary"]["rejected"] == 3
    sales.agree(ID, amount(1000))
    assert cli("validate", sales.path, path).status == 0
    assert sales.replay(cli, "--from", path, "--execute") == {"passing": 3, "sent": 3}
    sent = kafka.read(sales.raw)
    assert [(each.value, each.key, each.headers[:-2] or None) for each in sent] == [
        each[:3] for each in records
    ]
    assert sales.replay(cli, "--execute") == {"already_replayed": 3, "foreign": 1}


@pytest.mark.parametrize("format", SCHEMAS)
def test_corrected_values_are_encoded_with_the_writers_schema(cli, kafka, registry, tmp_path, format):
    sales = Sales(kafka, tmp_path, registry)
    name, text = SCHEMAS[format]
    (tmp_path / name).write_text(text)
    message = {"messageType": "Sale"} if format == "protobuf" else {}
    sales.agree(ID, amount(100), settings={"schemaFile": name, **message})
    schema = read_schema_file(tmp_path / name, Format(format), message.get("messageType"))
    newer = text.replace("Other", "Another").replace('"Sale",', '"Sale", "doc": "Newer.",')
    indexes = b"\x02\x02" if message else b""
    old, latest = (
        prefix(registry.register(f"{sales.raw}-value", each, format)) + indexes for each in (text, newer)
    )
    assert old != latest
    bad, good = ({"id": "s", "amount": number} for number in (500, 50))
    whole = old + schema.encode(bad)
    sales.reject(map(Record, [whole, whole[:-1], b"not framed", whole, whole]))
    assert "^^ byte " in sales.dlq_command(cli, "show", "0:1").out
    path = exported(cli, sales)
    edit(path, {"value": good}, {"value": good}, {"value": good}, {"value": bad | {"amount": "x"}}, {})

    checked = cli("validate", sales.path, path, "--format", "json").json_lines[:-1]
    assert [(each["record"], each["violations"][0]["code"]) for each in checked] == [
        (4, "type"),
        (5, "range"),
    ]
    *groups, last = sales.json(cli, "replay", "--from", path, "--execute")
    assert {(each["rule"], each["field"]) for each in groups} == {
        ("amount.range", "amount"),
        ("correction", "amount"),
    }
    assert last["summary"].items() >= {"sent": 3, "corrected": 3, "failing": 2}.items()
    assert kafka.values(sales.raw) == [frame + schema.encode(good) for frame in (old, old, latest)]


def test_edited_bytes_are_sent_and_an_emptied_line_is_never_a_deletion(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject([sale(0), sale(1), sale(2)])
    path = exported(cli, sales)
    edit(path, {"value_base64": "e30=", "key": "new"}, {"value": None}, {"value": None, "value_base64": None})
    assert sales.replay(cli, "--from", path, "--execute") == {
        "passing": 1,
        "sent": 1,
        "corrected": 1,
        "failing": 2,
    }
    assert [record[:2] for record in kafka.read(sales.raw)] == [(b"{}", b"new")]


def test_the_largest_numbers_that_a_producer_can_claim_leave_an_export_readable(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject(
        [sale(0, headers=[(f"__contract.{name}", b"9" * 19) for name in ("attempt", "timestamp")]), sale(1)]
    )
    sales.agree(ID, amount(1000))
    assert sales.replay(cli, "--from", exported(cli, sales)) == {"capped": 1, "passing": 1}


def test_a_damaged_line_is_named_before_anything_is_sent(cli, kafka, tmp_path):
    sales = Sales(kafka, tmp_path)
    sales.reject([sale(0)])
    sales.agree(ID, amount(1000))
    path = exported(cli, sales)
    line = json.loads(path.read_text())
    many = "".join(json.dumps(line | {"source": line["source"] | {"offset": n}}) + "\n" for n in range(2001))
    for damaged, words in [
        ('{"dead_letter_export": 1, ', "not valid JSON"),
        ('{"id": "s1"}', "did not write it"),
        (json.dumps(line | {"dead_letter_export": 2}), "upgrade the gateway"),
        (json.dumps(line | {"value_base64": "not base64"}), "value_base64"),
        (json.dumps(line | {"source": line["source"] | {"offset": "3"}}), "source.offset"),
    ]:
        path.write_text(many + damaged)
        finished = sales.dlq_command(cli, "replay", "--from", path, "--execute")
        assert (finished.status, f"{path}:2002: " in finished.err, words in finished.err) == (2, True, True)
    assert kafka.read(sales.raw) == []
