import io
import json
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from gateway.authoring.init.yaml_text import Comment, to_yaml
from gateway.contract.loading import load_contract
from gateway.contract.yaml_tree import parse_yaml
from gateway.guarantees.kinds.quantile import Quantile
from gateway.limits import DEFAULT_LIMITS
from tests.contract.writing import STORED, checks_of
from tests.support.environment import corpus, tool

AVRO = {
    "type": "record",
    "name": "Node",
    "fields": [
        {"name": "on", "type": "boolean", "doc": 'Says "no": # never'},
        {"name": "at", "type": ["null", {"type": "long", "logicalType": "local-timestamp-nanos"}]},
        {"name": "cost", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 3}},
        {"name": "ref", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "span", "type": {"type": "fixed", "name": "Span", "size": 12, "logicalType": "duration"}},
        {"name": "land", "type": {"type": "enum", "name": "Land", "symbols": ["NO", "SE"]}},
        {"name": "days", "type": {"type": "map", "values": {"type": "int", "logicalType": "date"}}},
        {"name": "either", "type": ["string", "long"]},
        {"name": "children", "type": {"type": "array", "items": "Node"}},
    ],
}
PROTO = """syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
message Other {}
message StockMove { uint64 count = 1; google.protobuf.Timestamp at = 2; map<int32, string> names = 3; }"""
JSON_SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "required": ["at"],
    "properties": {
        "at": {"$ref": "#/$defs/moment"},
        "mail": {"anyOf": [{"type": "null"}, {"type": "string", "format": "email", "maxLength": 80}]},
        "size": {"enum": ["s", "m"]},
        "rate": {"type": "number", "minimum": 0.1},
    },
    "$defs": {"moment": {"type": "string", "format": "date-time"}},
}


def parcels(count=101):
    chance = random.Random(1)
    for number in range(count):
        yield {
            "parcel_id": f"p{number}",
            "step": chance.choice(["NO", "sorted"]),
            "at": f"2024-05-01T10:{number % 60:02}:00Z",
            "box": {"kilos": number + 0.5},
            "note": None if number % 2 else f"note {number}",
            "mixed": 1 if number % 2 else "a",
        }


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "node.avsc").write_text("// A comment.\n" + json.dumps(AVRO))
    (tmp_path / "stock.proto").write_text(PROTO)
    (tmp_path / "visit.schema.json").write_text(json.dumps(JSON_SCHEMA))
    (tmp_path / "parcels.jsonl").write_text("\n".join(map(json.dumps, parcels())))
    return tmp_path


def types_of(stream):
    return {path: (field.type, field.physical_type) for path, field in stream.walk()}


def test_an_avro_schema_loses_no_type(init, sources):
    [stream] = init(sources / "node.avsc").streams
    assert types_of(stream) == {
        "on": ("boolean", "boolean"),
        "at": ("timestamp", "local-timestamp-nanos"),
        "cost": ("number", "decimal(9,3)"),
        "ref": ("string", "uuid"),
        "span": ("string", "Span (duration)"),
        "land": ("string", "Land"),
        "days": ("map", "map"),
        "either": (None, "string or long"),
        "children": ("array", "array"),
    }
    assert (stream.field("days").items.type, stream.field("children").items.physical_type) == ("date", "Node")
    assert [path for path, field in stream.walk() if not field.required] == ["at"]
    assert checks_of(stream.field("land"))["validValues"] == ("NO", "SE")
    assert stream.field("on").description == 'Says "no": # never'
    assert (stream.mode, stream.schema_file.resolve()) == ("warn", sources / "node.avsc")


def test_the_logical_type_of_an_element_is_kept(init, tmp_path):
    amounts = {"type": "map", "values": ["null", {"type": "bytes", "logicalType": "big-decimal"}]}
    fields = [{"name": "sums", "type": {"type": "array", "items": amounts}}]
    (tmp_path / "a.avsc").write_text(json.dumps({"type": "record", "name": "A", "fields": fields}))
    sums = init(tmp_path / "a.avsc").streams[0].field("sums")
    assert (sums.physical_type, sums.items.items.physical_type) == ("array", "bytes (big-decimal)")


def test_a_protobuf_message_is_chosen_by_name_and_promises_no_presence(init, sources):
    [stream] = init(sources / "stock.proto", "--message-type", "StockMove").streams
    assert (stream.topic, stream.message_type) == ("stock_move", "shop.StockMove")
    assert types_of(stream)["at"] == ("timestamp", "google.protobuf.Timestamp")
    assert (stream.field("names").keys.type, stream.field("count").required) == ("integer", False)


def test_a_json_schema_keeps_its_formats_values_and_bounds(init, sources):
    [stream] = init(sources / "visit.schema.json").streams
    assert (stream.topic, stream.field("at").type, stream.field("at").required) == (
        "visit",
        "timestamp",
        True,
    )
    assert checks_of(stream.field("mail")) == {"format": "email", "maxLength": 80}
    assert checks_of(stream.field("size")) == {"validValues": ("s", "m")}
    assert checks_of(stream.field("rate")) == {"minimum": Decimal("0.1")}


def test_samples_give_proposals_that_only_warn_and_that_the_samples_pass(cli, init, sources):
    contract = init(sources / "parcels.jsonl")
    [stream] = contract.streams
    [key], [drift] = stream.unique_keys, [rule for rule in stream.guarantees if isinstance(rule, Quantile)]
    assert {path: field.type for path, field in stream.walk()} == {
        "parcel_id": "string",
        "step": "string",
        "at": "timestamp",
        "box": "object",
        "box.kilos": "number",
        "note": "string",
        "mixed": None,
    }
    assert key.fields == ("parcel_id",)
    assert (drift.field, drift.baselines) == ("box.kilos", {None: Decimal("50.5")})
    assert checks_of(stream.field("step")) == {"required": None, "validValues": ("NO", "sorted")}
    assert checks_of(stream.field("note")) == {}
    rules = [key, drift, *(check for _, field in stream.walk() for check in field.checks)]
    assert {rule.severity for rule in rules} == {"warning"}
    assert contract.path.read_text().count("tags: [proposal]") == len(rules)
    summary = cli("validate", contract.path, sources / "parcels.jsonl", "--format", "json").json_lines[-1][
        "summary"
    ]
    assert (summary["records"], summary["rejected"], summary["warned"]) == (101, 0, 0)


def test_a_few_samples_give_types_and_no_proposals(init, tmp_path):
    (tmp_path / "few.json").write_text(json.dumps(list(parcels(3))))
    [stream] = init(tmp_path / "few.json").streams
    assert stream.field("at").type == "timestamp"
    assert not stream.unique_keys and not any(field.checks for field in stream.fields)


@pytest.mark.parametrize(
    ("document", "names"),
    [
        ({"event": "click", "properties": {"page": {"depth": 2}}}, ["event", "properties"]),
        ({"title": "Click", "properties": {"page": {"type": "string"}}}, ["page"]),
    ],
)
def test_one_record_with_properties_is_told_from_a_json_schema(init, tmp_path, document, names):
    (tmp_path / "click.json").write_text(json.dumps(document))
    assert [field.name for field in init(tmp_path / "click.json").streams[0].fields] == names


def test_samples_saved_on_windows_or_piped_give_the_same_contract(cli, sources, monkeypatch):
    path = sources / "parcels.jsonl"
    clean, text = cli("init", "--from", path).out, path.read_text()
    path.write_text(text.replace("\n", "\n\n"), encoding="utf-16", newline="\r\n")
    assert cli("init", "--from", path).out == clean
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    piped = cli("init", "--from", "-", "--name", "parcels").out
    assert piped.partition("apiVersion")[2] == clean.partition("apiVersion")[2]


def test_a_spreadsheets_export_gives_the_same_contract_as_plain_csv(cli, init, tmp_path):
    path, days = tmp_path / "sales.csv", range(13, 28)
    path.write_text(
        "sale_id,day,net,zip\n" + "".join(f"{day},2024-05-{day},{day}.50,0{day}1\n" for day in days)
    )
    clean = cli("init", "--from", path).out
    assert [field.type for field in init(path).streams[0].fields] == ["integer", "date", "number", "string"]
    rows = "".join(f"{day};{day}.05.2024;{day},50;0{day}1\n" for day in days)
    path.write_text("Sales in May\n\nsale_id;day;net;zip\n" + rows, encoding="utf-8-sig", newline="\r\n")
    assert cli("init", "--from", path).out == clean


@pytest.mark.parametrize("wrap", [lambda change: change, lambda change: {"schema": {}, "payload": change}])
def test_debezium_samples_describe_the_row_and_propose_no_key(init, tmp_path, wrap):
    changes = [wrap({"before": None, "after": {"id": number}, "op": "c"}) for number in range(12)]
    (tmp_path / "rows.json").write_text(json.dumps(changes))
    [stream] = init(tmp_path / "rows.json").streams
    assert (stream.envelope, list(types_of(stream)), stream.unique_keys) == ("debezium", ["id"], ())


def test_an_avro_container_gives_its_schemas_types_and_proposals(init, tmp_path):
    fields = [{"name": "id", "type": "long"}, {"name": "at", "type": {"type": "int", "logicalType": "date"}}]
    with (tmp_path / "days.avro").open("wb") as file:
        fastavro.writer(
            file, {"type": "record", "name": "Day", "fields": fields}, ({"id": n, "at": 3} for n in range(20))
        )
    [stream] = init(tmp_path / "days.avro").streams
    assert (stream.format, stream.field("at").type, stream.unique_keys[0].fields) == ("avro", "date", ("id",))


def meaning_of(data):
    """Without what depends on where a file is and how it is laid out."""
    if isinstance(data, dict):
        return {
            key: meaning_of(value) for key, value in data.items() if "place" not in str(key) and key != "mode"
        }
    return [meaning_of(item) for item in data] if isinstance(data, tuple) else data


@pytest.mark.parametrize("name", ["docks.list.yaml", "payouts.map.yaml", "repairs.dcs.yaml"])
def test_a_converted_contract_says_what_the_original_said(init, name):
    original, converted = load_contract(STORED / name), init(STORED / name)
    same = {
        "id",
        "owner",
        "contact",
        "streams",
        "consumers",
        "change_policy",
        "retention",
        "unenforced",
        "servers",
    }
    assert meaning_of(converted.model_dump(include=same)) == meaning_of(original.model_dump(include=same))
    assert (converted.dialect, converted.major, converted.streams[0].mode) == ("odcs", original.major, "warn")


def test_places_are_left_for_owner_grain_and_meaning(cli, sources):
    todo = [
        line for line in cli("init", "--from", sources / "node.avsc").out.splitlines() if "# TODO" in line
    ]
    assert [any(words in line for line in todo) for words in ("team", "one record", "means")] == [True] * 3


def test_an_existing_file_is_never_overwritten(cli, sources):
    (sources / "mine.yaml").write_text("mine")
    result = cli("init", "--from", sources / "node.avsc", "-o", sources / "mine.yaml")
    assert (result.status, (sources / "mine.yaml").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", "", "holds no records"),
        ("a.jsonl", '{"a": 1}\n{"a": NaN}', "a.jsonl:2"),
        ("a.csv", "id,day\n1,01/02/2024\n2,03/04/2024", "day first or month first"),
        ("a.avsc", '{"type": "recrod"}', "recrod"),
        ("a.bin", "\x03\n\x01a", "give init their .proto file"),
        ("a.bin", "\x06\n\x04{ab}", "give init their .proto file"),
        ("a.yaml", "colour: red", "neither a contract nor a JSON Schema"),
        ("a.yaml", (STORED / "rides.odcs.yaml").read_text(), "ODCS already"),
    ],
    ids=range(8),
)
def test_a_source_that_cannot_be_used_is_explained_and_nothing_is_written(
    cli, tmp_path, name, content, cause
):
    (tmp_path / name).write_text(content)
    result = cli("init", "--from", tmp_path / name, "-o", tmp_path / "new.yaml")
    assert (result.status, (tmp_path / "new.yaml").exists()) == (2, False)
    assert cause in result.err


TEXTS = st.text(max_size=8) | st.sampled_from(
    ["NO", "~", "1.10", "2024-01-01", "a\nb\n", " a\nb", "a\n\n", "a: #b", "<<"]
)
VALUES = st.recursive(
    TEXTS | st.integers() | st.booleans(),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3) | st.dictionaries(TEXTS, inner, min_size=1, max_size=3)
    ),
    max_leaves=6,
)


@given(VALUES, TEXTS)
def test_any_text_stays_text_for_yaml_1_1_and_1_2_readers(value, comment):
    text = to_yaml({"a": [{Comment(comment): None, "b": value}]})
    older = YAML(typ="safe", pure=True)
    older.version = (1, 1)
    assert parse_yaml(text, Path(), DEFAULT_LIMITS).plain() == older.load(text) == {"a": [{"b": value}]}


# Its command takes seconds to start, so one process runs it for every file. It is given a local schema, so
# that it fetches nothing: its own, less the keyword that it also drops, for being exponential in depth.
DATACONTRACT_LINT = """
import re, sys
from importlib.resources import files
from pathlib import Path
from typer.testing import CliRunner
from datacontract.cli import app

for path in map(Path, sys.argv[1:]):
    version = re.search("apiVersion: v(.*)", path.read_text())[1]
    bundled = files("datacontract").joinpath(f"schemas/odcs-{version}.schema.json").read_text()
    local = path.with_suffix(".schema")
    local.write_text(bundled.replace('"unevaluatedProperties"', '"dropped"'))
    result = CliRunner().invoke(app, ["lint", str(path), "--json-schema", str(local)])
    if result.exit_code:
        print(path, " ".join(result.output.split()))
"""


def refused_by_datacontract(paths):
    python = Path(tool("datacontract")).resolve().with_name("python")
    command = [python, "-c", DATACONTRACT_LINT, *paths]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=120
    ).stdout.splitlines()


def test_datacontract_accepts_what_init_writes_and_not_just_anything(init, sources):
    written = [
        init(source).path
        for source in [
            *sources.iterdir(),
            STORED / "docks.list.yaml",
            STORED / "payouts.map.yaml",
            STORED / "repairs.dcs.yaml",
        ]
    ]
    broken = sources / "broken.yaml"
    broken.write_text(written[0].read_text() + "colour: red\n")
    assert [line.split()[0] for line in refused_by_datacontract([*written, broken])] == [str(broken)]


def test_real_schemas_samples_and_contracts_give_contracts_that_both_linters_accept(init):
    real, others = corpus("realworld"), corpus("odcs")
    older = [
        entry["file"] for entry in json.loads((others / "index.json").read_text()) if entry["format"] == "dcs"
    ]
    found = [
        *real.glob("avro/*"),
        *real.rglob("*.proto"),
        *real.glob("data/*"),
        *others.glob("*/avro/data/*"),
    ]
    found += [others / file for file in older if file.startswith("datacontract-cli/")]
    assert len(found) > 25
    assert refused_by_datacontract([init(source).path for source in found]) == []
