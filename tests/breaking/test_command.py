"""Which files are compared, under which configuration, and what the command says of them."""

import shlex
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.breaking.conftest import write
from tests.breaking.schemas import field, obj, proto, record
from tests.support.environment import ROOT, tool

OLD, RENAMED, NARROWED = (proto(each) for each in ("int64 a = 1;", "int64 b = 1;", "int32 a = 1;"))
MONEY = 'syntax = "proto3"; package shop; message Money { %s units = 1; }'
PRICED = proto("Money price = 1;", 'package shop; import "shop/money.proto";')


def test_a_folder_of_mixed_schemas_is_checked_and_other_files_are_left_alone(compare):
    others = {
        "package.json": '{"type": "module"}',
        "tsconfig.json": "{// Not JSON\n}",
        "chart.yaml": "type: {{ x }",
        ".cache/a.proto": "?",
    }
    old = {
        "a.proto": OLD,
        "b.avsc": record(field("a")),
        "c.json": obj(a={"type": "string"}),
        "d.yml": "type: string",
    }
    new = {
        "a.proto": NARROWED,
        "b.avsc": record(),
        "c.json": obj(a={"type": "null"}),
        "d.yml": "type: number",
    }
    checked = compare(old | others, new | others)
    assert {each["path"] for each in checked.findings} == set(old)
    assert (checked.status, checked.summary) == (100, {"classification": "major", "affected": []})


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [(".proto", OLD, RENAMED), (".avsc", record(field("a")), record()), (".json", {}, {"minimum": 1})],
)
def test_two_single_files_are_compared_whatever_their_names(breaking, tmp_path, suffix, old, new):
    write(tmp_path, {f"v1{suffix}": old, f"v2{suffix}": new})
    checked = breaking(tmp_path / f"v2{suffix}", tmp_path / f"v1{suffix}")
    assert (checked.status, {each["path"] for each in checked.findings}) == (100, {f"v2{suffix}"})


def test_another_format_is_a_finding(breaking, tmp_path):
    write(tmp_path, {"a.proto": OLD, "a.avsc": record()})
    assert breaking(tmp_path / "a.proto", tmp_path / "a.avsc").rules() == {"SCHEMA_SAME_FORMAT"}


def test_one_format_under_another_suffix_is_not_a_finding(breaking, tmp_path):
    write(tmp_path, {"a.json": record(), "a.avsc": record()})
    checked = breaking(tmp_path / "a.avsc", tmp_path / "a.json")
    assert (checked.status, checked.findings) == (0, [])


@pytest.mark.parametrize(("name", "schema"), [("a.proto", OLD), ("a.avsc", record()), ("a.json", obj())])
def test_a_deleted_schema_is_a_finding_and_a_moved_one_is_not(compare, name, schema):
    assert compare({name: schema}, {}).only("SCHEMA_NO_DELETE")["path"] is None
    assert compare({name: schema}, {f"moved/{name}": schema}).findings == []


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.proto", OLD, 'syntax = "proto3";\n\nmessage {'),
        (
            "a.avsc",
            record(),
            '{"type": "record", "name": "A",\n"fields": [\n{"name": "a", "type": "strng"}]}',
        ),
        ("a.json", obj(), '{\n"type": "object",\n}'),
        ("a.json", obj(), '{"properties":\n{"a":\n{"$ref": "#/gone"}}}'),
        ("a.yaml", "type: string", "type: string\n\nmaxLength: long"),
    ],
)
def test_a_change_that_does_not_parse_is_bad_usage_with_its_line_except_under_warn(compare, name, good, bad):
    checked = compare({name: good}, {name: bad})
    assert checked.status == 2
    assert f"new/{name}:3: " in checked.err
    warned = compare({name: good}, {name: bad}, "--warn")
    assert (warned.status, warned.only("FILE_NOT_PARSED")["start_line"]) == (0, 3)


def test_checking_nothing_is_not_a_pass(compare):
    assert compare({"notes.txt": ""}, {"notes.txt": ""}).status == 2


def test_warn_reports_and_exits_0(compare):
    checked = compare({"a.avsc": '"int"'}, {"a.avsc": '"string"'}, "--warn")
    assert (checked.status, checked.rules()) == (0, {"AVRO_TYPE_COMPATIBLE"})


@pytest.mark.parametrize(
    ("name", "old", "new", "classification"),
    [
        ("a.proto", OLD, OLD.replace("\n", " // Note.\n"), "none"),
        ("a.proto", OLD, proto("int64 a = 1; int64 b = 2;"), "minor"),
        ("a.avsc", record(), record(doc="A sale."), "patch"),
        ("a.json", obj(), obj() | {"title": "Order"}, "patch"),
        ("a.json", obj(), obj(title={"type": "string"}), "minor"),
    ],
)
def test_a_change_that_passes_is_classified(compare, name, old, new, classification):
    assert compare({name: old}, {name: new}).summary["classification"] == classification


def test_with_categories_exactly_those_run(compare):
    files = {"a.proto": OLD}, {"a.proto": NARROWED, "buf.yaml": "version: v2"}
    assert compare(*files, "--category", "WIRE").findings == []
    assert compare(*files, "--category", "FILE", "--category", "STREAM").rules() == {
        "FIELD_SAME_TYPE",
        "FIELD_NO_NARROW_TYPE",
    }


@pytest.mark.parametrize(
    ("config", "rules"),
    [
        ({"proto/buf.yaml": "version: v1"}, {"FIELD_SAME_TYPE", "FIELD_NO_NARROW_TYPE"}),
        ({"proto/buf.yaml": "version: v1\nbreaking: {use: [WIRE]}"}, {"FIELD_NO_NARROW_TYPE"}),
        (
            {"proto/buf.yaml": "version: v1\nbreaking: {except: [STREAM, FIELD_SAME_LABEL]}"},
            {"FIELD_SAME_TYPE"},
        ),
        ({"proto/buf.yaml": "version: v1\nbreaking: {ignore: [shop/money.proto]}"}, set()),
        (
            {
                "buf.yaml": "version: v2\nmodules: [{path: proto}]\n"
                "breaking: {ignore_only: {FILE: [proto/shop]}}"
            },
            {"FIELD_NO_NARROW_TYPE"},
        ),
        (
            {
                "buf.yaml": "version: v2\n"
                "modules: [{path: proto, breaking: {use: [WIRE_JSON], except: [STREAM]}}]"
            },
            {"FIELD_WIRE_JSON_COMPATIBLE_TYPE"},
        ),
        ({"buf.yaml": "version: v2\nmodules: [{path: proto, excludes: [proto/shop]}]"}, set()),
    ],
)
def test_buf_yaml_is_honoured_with_stream_beside_it(compare, config, rules):
    old, new = (
        config | {"proto/shop/a.proto": PRICED, "proto/shop/money.proto": MONEY % each}
        for each in ("int64", "int32")
    )
    checked = compare(old, new)
    assert (checked.rules(), checked.status) == (rules, 100 if rules else 0)


def test_a_misspelt_rule_in_buf_yaml_names_its_line(compare):
    checked = compare(
        {"a.proto": OLD}, {"a.proto": OLD, "buf.yaml": "version: v2\nbreaking:\n  use:\n  - WIRE_JSN"}
    )
    assert 'buf.yaml:4: "WIRE_JSN" is not a rule or a category; did you mean "WIRE_JSON"?' in checked.err


def test_a_change_in_an_import_breaks_the_file_that_imports_it(breaking, tmp_path):
    for side, units in (("old", "int64"), ("new", "string")):
        write(tmp_path / side, {"shop/a.proto": PRICED, "shop/money.proto": MONEY % units})
    checked = breaking(tmp_path / "new/shop/a.proto", tmp_path / "old/shop/a.proto")
    assert checked.only("FIELD_WIRE_JSON_COMPATIBLE_TYPE")["path"] == "money.proto"


def test_an_import_from_elsewhere_needs_its_root(compare, tmp_path):
    write(tmp_path, {"shop/money.proto": MONEY % "int64"})
    assert "pass its import root with -I" in compare({"a.proto": OLD}, {"a.proto": PRICED}).err
    assert compare({"a.proto": PRICED}, {"a.proto": PRICED}, "-I", tmp_path).status == 0


def test_two_versions_of_one_message_in_a_folder_are_each_compared_with_themselves(compare):
    checked = compare({"v1.proto": OLD, "v2.proto": RENAMED}, {"v1.proto": NARROWED, "v2.proto": RENAMED})
    assert {each["path"] for each in checked.findings} == {"v1.proto"}


@pytest.mark.parametrize("path", ["new", "new/shop/money.proto"])
def test_a_descriptor_set_from_buf_is_a_baseline(breaking, tmp_path, path):
    timed = proto("google.protobuf.Duration a = 1;", 'import "google/protobuf/duration.proto";')
    files = {"shop/a.proto": PRICED, "shop/money.proto": MONEY % "int64", "t.proto": timed}
    subprocess.run(
        [tool("buf"), "build", "-o", "../old.binpb"], cwd=write(tmp_path / "new", files), check=True
    )
    unchanged = breaking(tmp_path / path, tmp_path / "old.binpb", "--category", "FILE")
    assert (unchanged.findings, unchanged.summary["classification"]) == ([], "none")
    write(tmp_path / "new", {"shop/money.proto": MONEY % "string"})
    assert breaking(tmp_path / path, tmp_path / "old.binpb").rules() == {"FIELD_WIRE_JSON_COMPATIBLE_TYPE"}


def test_the_rules_page_is_current(cli):
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    assert cli("rules", "--format", "markdown").out == page, (
        "run: gateway rules --format markdown > docs/rules.md"
    )


def test_rules_lists_one_category(cli):
    listed = cli("rules", "--category", "wire", "--format", "json").json_lines
    assert len(listed) == 15
    assert all("WIRE" in each["categories"] for each in listed)


def test_the_pre_commit_hook_and_the_workflow_stop_a_break(project, cli):
    project.commit({"a.avsc": '"int"'})
    project.write({"a.avsc": '"string"'})
    [hook] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    steps = YAML(typ="safe").load(ROOT / "docs/examples/github-actions.yml")["jobs"]["breaking"]["steps"]
    for command in (
        shlex.split(hook["entry"]) + hook["args"],
        shlex.split(steps[-2]["run"].replace("$BASE", "main")),
    ):
        assert cli(*command[1:]).status == 100


def test_the_manuals_example_is_what_the_command_prints(project, cli):
    page = (ROOT / "docs/breaking.md").read_text("utf-8")
    head = 'syntax = "proto3";\npackage shop;\n\nmessage Order {\n  string id = 1;\n'
    commits = [
        project.commit({"proto/order.proto": head + each + "}\n"}) for each in ("  int64 discount = 2;\n", "")
    ]
    project.write({"proto/order.proto": head + "  int64 tax = 2;\n}\n"})
    printed = cli("breaking", "proto", "--against", ".git#branch=main", "--error-format", "text").out
    assert printed.replace(commits[0], "3f2a9c1").replace(commits[1], "b7e04d8") in page
