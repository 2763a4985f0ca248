"""Avro IDL and protocols, compared with what Apache's own tool makes of them."""

import json

import pytest

from gateway.errors import SchemaError
from gateway.formats.avro.files import read_avro_file
from tests.breaking.conftest import write
from tests.support.avro_tools import avro_tools

EVERY_TYPE = r"""
/** Rides in the city. */
@namespace("city.rides")
protocol Rides {
  /** How a ride ended. */
  @aliases(["city.old.Ending"])
  enum State { OPEN, DONE, `error` } = OPEN;
  fixed Plate(8);
  @namespace("city.geo") record Point { double lat = -1.5e2; float lon = 0x10; }
  error Refused { string why = "a \"b\"\té"; }

  // A remark with a } in it.
  record Ride {
    /** The key. */ uuid id;
    string? note = null;
    string? city = "Oslo";
    long `record` = 010, @aliases(["old"]) @order("descending") second = 7L;
    union { null, city.geo.Point, array<map<State>> } where = null;
    decimal(9, 2) fare;
    date day; time_ms at; timestamp_ms since; local_timestamp_ms wall;
    @logicalType("timestamp-micros") long precise;
    @java-class("java.util.ArrayList") array<int> stops = [1, 2];
    map<boolean> @field-id(12) flags = {"late": true};
    Plate plate; /* Not documentation. */ bytes photo;
    Ride? previous = null;
    Later later;
  }
  record Later { int größe; }

  Ride find(string id, int limit = 5) throws Refused;
  void ping() oneway;
}
"""
PROJECTS = {
    "every type": {"main.avdl": EVERY_TYPE},
    "imports": {
        "main.avdl": """@namespace("a") protocol P {
            import idl "common/money.avdl"; import schema "common/tag.avsc"; import protocol "geo.avpr";
            record Sale { b.Money price; c.Tag tag; d.Zone zone; b.Currency paid_in; } }""",
        "common/money.avdl": """@namespace("b") protocol M {
            import idl "currency.avdl"; record Money { long cents; Currency currency; } }""",
        "common/currency.avdl": "namespace b; enum Currency { EUR, NOK }",
        "common/tag.avsc": {"type": "fixed", "name": "c.Tag", "size": 2},
        "geo.avpr": {
            "protocol": "Geo",
            "namespace": "d",
            "types": [{"type": "enum", "name": "Zone", "symbols": ["NORTH"]}],
            "messages": {},
        },
    },
    "a main schema": {
        "main.avdl": "namespace a.b;\r\nschema Scan;\r\nrecord Scan { Kind? kind; }\r\nenum Kind { IN, OUT }"
    },
}


def described(held, *, whole=True):
    """All that a type says, whichever way it was written."""
    if held.name and not whole:
        return held.name
    said = {k: v for k, v in held.attributes.items() if k not in ("name", "namespace", "fields", "type")}
    inner = {"parts": [described(each, whole=False) for each in held.parts], "items": None, "values": None}
    fields = [each.attributes | {"type": described(each.type, whole=False)} for each in held.fields.values()]
    return said | inner | {"kind": held.kind, "fields": fields}


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_idl_gives_the_types_that_apaches_tool_does(files, tmp_path):
    source, result = write(tmp_path / "idl", files) / "main.avdl", write(tmp_path / "json", {}) / "main.avpr"
    done = avro_tools("idl", source, result)
    assert done.returncode == 0, done.stderr
    ours, theirs = (read_avro_file(each, each.parent).named for each in (source, result))
    assert len(theirs) > 1
    assert {name: described(each) for name, each in ours.items()} == {
        name: described(each) for name, each in theirs.items()
    }


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("protocol P {\n record A {\n  int a\n }\n}", 4, 'expected ";" or ","'),
        ("protocol P {\n recod A { int a; }\n}", 2, 'found "recod"'),
        ("protocol P {\n record A {\n  strin a; }\n}", 3, 'did you mean "string"'),
        ("protocol P {\n /* record A { int a; }\n}", 2, "never closed"),
        ('protocol P {\n import idl "gone.avdl";\n record A { B b; }\n}', 2, '"gone.avdl" is missing'),
    ],
)
def test_a_fault_that_apaches_tool_refuses_is_shown_at_its_line(text, line, words, tmp_path):
    path = write(tmp_path, {"a.avdl": text}) / "a.avdl"
    assert avro_tools("idl", path).returncode
    with pytest.raises(SchemaError, match=words) as caught:
        read_avro_file(path, tmp_path)
    assert (caught.value.place.path, caught.value.place.line) == (path, line)


@pytest.mark.parametrize("name", ["trips.avdl", "trips.avpr"])
def test_init_and_validate_take_idl_and_protocols(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    idl = '@namespace("a") protocol P { record Stop { int at; } record Trip { long km; array<Stop> stops; } }'
    write(tmp_path, {"trips.avdl": idl, "r.jsonl": '{"km": 3, "stops": []}\n{"km": "far", "stops": []}\n'})
    assert avro_tools("idl", "trips.avdl", "trips.avpr").returncode == 0
    assert cli("init", "--from", name, "-o", "c.yaml").status == 0
    assert "messageType: a.Trip" in (tmp_path / "c.yaml").read_text()
    assert "1 rejected" in cli("validate", "c.yaml", "r.jsonl").out


def test_a_file_with_two_outermost_records_needs_a_choice(cli, tmp_path):
    path = write(tmp_path, {"a.avdl": "record Sale { int a; } record Refund { int b; }"}) / "a.avdl"
    assert "--message-type: Sale, Refund" in cli("init", "--from", path).err
    assert "name: b" in cli("init", "--from", path, "--message-type", "Refund").out


def holding(held, **more):
    return {"type": "record", "name": "R", "fields": [{"name": "a", "type": held, **more}]}


@pytest.mark.parametrize(
    "schema",
    [
        holding(["null", "int", "int"]),
        holding(["long", {"type": "long", "logicalType": "timestamp-millis"}]),
        holding([{"type": "array", "items": "int"}, {"type": "array", "items": "long"}]),
        holding(["null", ["int", "long"]]),
        holding("int", name="a-b"),
        holding("int", default="1"),
        holding({"type": "enum", "name": "E", "symbols": ["1st"]}),
        holding({"type": "enum", "name": "E", "symbols": ["A"], "default": "B"}),
        holding({"type": "fixed", "name": "R", "size": 1}),
    ],
    ids=json.dumps,
)
def test_a_new_schema_that_java_refuses_fails_the_gate(schema, cli, tmp_path):
    old, new = write(tmp_path / "old", {}), write(tmp_path / "new", {"a.avsc": schema})
    assert "Exception" in avro_tools("canonical", new / "a.avsc", "-").stderr
    done = cli("breaking", new, "--against", old)
    assert (done.status, "AVRO_SCHEMA_LEGAL" in done.out) == (100, True)
    assert cli("breaking", new, "--against", new).status == 0
