"""`gateway impact`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.breaking.conftest import project  # noqa: F401
from tests.support.dead_letters import ID, Sales, amount, sale
from tests.support.environment import ROOT
from tests.support.streams import contract_text, field


def between(low, high):
    return field("amount", "integer", logicalTypeOptions={"minimum": low, "maximum": high})


def note(**more):
    return field("note", logicalTypeOptions={"maxLength": 3}, **more)


def summary(finished):
    return finished.status, *finished.json_lines[-1]["summary"].values()


@pytest.fixture
def impact(cli, tmp_path):
    def run(old, new, rows, *more):
        for name, fields in (("old.yaml", old), ("new.yaml", new)):
            (tmp_path / name).write_text(contract_text(*fields))
        (file := tmp_path / ("r.csv" if isinstance(rows, str) else "r.jsonl")).write_text(
            rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows))
        )
        return cli("impact", tmp_path / "new.yaml", "--against", tmp_path / "old.yaml", file, *more)

    return run


def test_it_counts_both_turns_by_rule_and_fails_only_for_new_rejections(impact):
    rows = [{"amount": n} for n in (1, 2, 50, 150, 999)] + [{"amount": 1, "note": "long"}]
    finished = impact([between(0, 100)], [between(10, 200), note()], rows, "--format", "json")
    assert summary(finished) == (100, 6, 3, 1, 1)
    assert [(each["change"], each["rule"], each["count"]) for each in finished.json_lines[:-1]] == [
        ("newly_rejected", "amount.range", 3),
        ("newly_rejected", "note.length", 1),
        ("newly_accepted", "amount.range", 1),
    ]
    looser = impact([between(0, 100)], [between(0, 200)], rows)
    assert (looser.status, "r.jsonl:4  amount: 150 is above the maximum 100" in looser.out) == (0, True)
    assert impact([ID], [ID], rows, "--min-records", 7).status == 100


def test_each_contract_types_a_csv_file_for_itself(impact):
    finished = impact([field("zip", "integer")], [field("zip")], "zip\n1234\nN1\n", "--format", "json")
    assert summary(finished) == (0, 2, 0, 1, 0)


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_what_either_contract_classifies_is_masked(impact, form):
    secret = field("note", classification="confidential")
    for old, new in ((secret, note()), (note(), secret)):
        out = impact([old], [new], [{"note": "hunter2"}], "--format", form).out
        assert ("hunter2" in out, "<classified>" in out) == (False, True)


def test_a_records_text_cannot_leave_its_markdown_cell(impact):
    out = impact([ID], [note()], [{"note": "`|@ada <b>\n# x"}], "--format", "markdown").out
    [row] = [line for line in out.splitlines() if "ada" in line]
    assert row.startswith("| 1 | `note.length` | `` ")
    assert row.endswith(" `` |")
    assert row.replace("\\|", "").count("|") == 4


def test_a_git_reference_brings_its_own_schema_file(cli, project):  # noqa: F811
    contract = contract_text(ID, settings={"schemaFile": "../s.schema.json"})
    project.commit({"c/old.yaml": contract, "s.schema.json": '{"type": "object"}'})
    (project.folder / "c/old.yaml").unlink()
    fresh = contract_text(note(), id="other", topic="other")
    files = {"c/new.yaml": contract, "c/fresh.yaml": fresh, "r.jsonl": '{"id": "a"}\n{"note": "long"}'}
    project.write(files | {"s.schema.json": '{"type": "object", "required": ["id"]}'})
    for old in ("main", "HEAD", ".git#branch=main"):
        assert summary(cli("impact", "c/new.yaml", "--against", old, "r.jsonl", "--format", "json")) == (
            100,
            2,
            1,
            0,
            0,
        )
    first = cli("impact", "c/fresh.yaml", "--against", "main", "r.jsonl")
    assert (first.status, "main has no contract for other" in first.err) == (100, True)
    unknown = cli("impact", "c/new.yaml", "--against", "mian", "r.jsonl")
    assert (unknown.status, "neither a file nor a git reference" in unknown.err) == (2, True)


def test_the_example_workflow_reads_the_raw_topic_and_writes_nothing(kafka, project, tmp_path):  # noqa: F811
    sales = Sales(kafka, tmp_path)
    step = YAML(typ="safe").load(ROOT / "docs/examples/github-actions.yml")["jobs"]["breaking"]["steps"][-1]
    name = step["env"]["CONTRACT"]
    project.commit({name: contract_text(ID, amount(100), topic=sales.topic)})
    project.write({name: contract_text(ID | {"primaryKey": True}, amount(1000), topic=sales.topic)})
    kafka.produce(sales.raw, [sale(0, 5), sale(1), sale(0, 6)])
    variables = {
        "BASE": "main",
        "CONTRACT": name,
        "GATEWAY_BOOTSTRAP_SERVERS": kafka.address,
        "GATEWAY_REGISTRY": "",
    }
    variables |= {
        "GITHUB_STEP_SUMMARY": "summary.md",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], env=os.environ | variables, capture_output=True
    )
    page = Path("summary.md").read_text()
    assert done.returncode == 100, done.stderr
    assert "| 1 | `id.duplicate` | `0:2 " in page
    assert "#### Newly accepted" in page
    assert (len(kafka.read(sales.raw)), kafka.read(sales.topic), kafka.read(sales.dlq)) == (3, [], [])
