import json
from pathlib import Path

import pytest

from gateway.breaking.contract import evaluation
from gateway.breaking.contract.rules import RULES
from gateway.breaking.rules import Selection
from tests.breaking.conftest import write
from tests.breaking.contract.fixtures import FINANCE, PROTO, SMALL, avro, edit, with_schema

EXAMPLES = Path(__file__).parents[3] / "contracts"
PROTOBUF = {"contracts/rides.yaml": with_schema("../proto/ride.proto"), "proto/ride.proto": PROTO}


@pytest.fixture
def drill(tmp_path, cli):
    def run(files):
        write(tmp_path, files)
        done = cli("drill", tmp_path / next(iter(files)), "--format", "json")
        results = {each["fault"]: each for each in done.json_lines[:-1]}
        missed = [fault for fault, each in results.items() if each["verdict"] == "missed"]
        assert done.status == (100 if missed else 0), done.err
        return results, missed

    return run


def test_each_fault_is_caught_by_its_check_and_no_file_changes(drill, tmp_path):
    results, missed = drill(PROTOBUF)
    assert not missed
    assert {fault: (each["check"], each["rules"][0], each["told"]) for fault, each in results.items()} == {
        "delete": ("gateway breaking", "CONTRACT_FIELD_REMOVED", [FINANCE]),
        "reuse": ("gateway breaking", "FIELD_NO_REUSE_NUMBER", [FINANCE]),
        "redefine": ("gateway breaking", "CONTRACT_MEANING_CHANGED", [FINANCE]),
        "record": ("gateway validate", "fare.type", ["dispatch"]),
    }
    on_disk = {file.relative_to(tmp_path).as_posix(): file.read_text() for file in tmp_path.rglob("*.*")}
    assert on_disk == PROTOBUF


def test_avro_field_ids_are_numbers(drill):
    schema = json.loads(avro())
    for number, field in enumerate(schema["fields"], 1):
        field["field-id"] = number
    results, _ = drill({"rides.yaml": with_schema("ride.avsc"), "ride.avsc": schema})
    assert results["reuse"]["rules"][0] == "FIELD_NO_REUSE_NUMBER"


@pytest.mark.parametrize(
    "schema", ["\n  - {name: id, type: string}", " {id: STRING}", "\n  id:\n    type: int"]
)
def test_one_page_contracts_are_drilled_and_have_no_number_to_reuse(drill, schema):
    results, _ = drill({"scans.yaml": f"dataset: scans\nschema:{schema}\n"})
    assert [each["verdict"] for each in results.values()] == ["caught", "skipped", "caught", "caught"]


def test_warn_mode_stops_nothing_and_so_fails_the_drill(drill):
    results, missed = drill({"rides.yaml": edit(SMALL, "{topic", "{mode: warn, topic")})
    assert missed == ["delete", "redefine", "record"]
    assert results["delete"]["detail"] == "it is only a warning while the mode is warn"


def test_a_buf_yaml_that_turns_the_guard_off_fails_the_drill(drill):
    config = "version: v1\nbreaking: {use: [WIRE], except: [STREAM]}"
    assert drill(PROTOBUF | {"proto/buf.yaml": config})[1] == ["reuse"]


def test_a_check_that_has_stopped_working_fails_the_drill(drill, monkeypatch):
    others = Selection(rule for rule in RULES if rule.id != "CONTRACT_MEANING_CHANGED")
    monkeypatch.setattr(evaluation, "_SELECTION", others)
    assert drill({"rides.yaml": SMALL})[1] == ["redefine"]


def test_a_contract_without_rules_misses_the_bad_record(drill):
    assert drill({"scans.yaml": "dataset: scans\nschema: [{name: id}]"})[1] == ["record"]


def test_the_example_contracts_pass(cli):
    done = cli("drill", EXAMPLES)
    assert (done.status, done.out.count("\nCAUGHT")) == (0, 4 * len(list(EXAMPLES.glob("*.odcs.yaml"))))
    assert "  told: accounting (accounting@example.com)" in done.out
