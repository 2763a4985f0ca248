"""Repositories as teams keep them: workspaces, moves, merges, build output and broken commits."""

import re
import subprocess
import uuid

import pytest

from tests.breaking.conftest import write
from tests.breaking.schemas import field, obj, proto, record
from tests.support.environment import ROOT, tool

MAIN = ".git#branch=main"
KEPT = "string id = 1;"
FIRST, DELETED, REUSED, NARROWED = (
    proto(KEPT + each) for each in ("int64 discount = 2;", "", "int64 tax = 2;", "int32 discount = 2;")
)
TEXT = {"type": "string"}
ORDER = record(field("to", "Address"))


def address(*fields):
    return record(*fields, name="Address")


def test_a_module_that_moves_or_goes_takes_its_old_files_with_it(compare):
    def module(path, text):
        return {"buf.yaml": f"version: v2\nmodules: [{{path: {path}}}]\nbreaking: {{use: [WIRE]}}"} | {
            f"{path}/order.proto": text
        }

    assert compare(module("a", FIRST), module("b", FIRST)).findings == []
    assert compare(module("a", FIRST), module("b", NARROWED)).rules() == {"FIELD_NO_NARROW_TYPE"}
    assert compare(module("a", FIRST), module("b", 'syntax = "proto3";')).rules() == {"SCHEMA_NO_DELETE"}


def test_a_file_can_move_within_one_of_two_folders_that_define_the_same_message(compare):
    old = {"a/order.proto": FIRST, "b/order.proto": REUSED}
    assert compare(old, {"a/sale.proto": FIRST, "b/order.proto": REUSED}).findings == []


def test_a_workspace_of_directories_without_buf_yaml_resolves_imports(compare):
    files = {
        "buf.work.yaml": "version: v1\ndirectories: [a, b]",
        "a/money.proto": 'syntax = "proto3"; message Money {}',
        "b/order.proto": proto("Money total = 1;", 'import "money.proto";'),
    }
    assert compare(files, files).status == 0


def test_a_plugins_rule_and_an_outdated_buf_yaml_in_the_baseline_do_not_stop_the_check(compare):
    config = "version: v2\nplugins: [{plugin: buf-plugin-shop}]\nbreaking: {use: [WIRE, SHOP_SAME_OWNER]}"
    checked = compare(
        {"buf.yaml": "version: v1beta1", "a.proto": FIRST}, {"buf.yaml": config, "a.proto": NARROWED}
    )
    assert checked.rules() == {"FIELD_NO_NARROW_TYPE"}


def test_the_manuals_way_to_except_stream_rules_is_valid_for_buf_and_the_plain_way_is_not(breaking, tmp_path):
    [config] = re.findall(
        r"```yaml\n(version: v2\n.*?)```", (ROOT / "docs/breaking.md").read_text(), re.DOTALL
    )
    old = write(tmp_path / "old", {"a.proto": FIRST})
    for text, buf_status in ((config, 0), (config.replace("# gateway-breaking: ", ""), 1)):
        new = write(tmp_path / "new", {"a.proto": NARROWED, "buf.yaml": text})
        assert breaking(new, old).status == 0
        assert subprocess.run([tool("buf"), "breaking", new, "--against", old]).returncode == buf_status


@pytest.mark.parametrize("path", ["schemas", "schemas/new{}"])
@pytest.mark.parametrize(
    ("suffix", "old", "new", "rule"),
    [
        (".proto", FIRST, NARROWED, "FIELD_NO_NARROW_TYPE"),
        (".avsc", record(field("a")), record(field("a", "int")), "AVRO_TYPE_COMPATIBLE"),
        (".json", obj(a=TEXT) | {"$id": "urn:a"}, obj(a={}) | {"$id": "urn:a"}, "JSON_TYPE_COMPATIBLE"),
    ],
    ids=["protobuf", "avro", "json"],
)
def test_renaming_the_checked_path_does_not_hide_a_break(project, breaking, path, suffix, old, new, rule):
    project.commit({f"events/old{suffix}": old})
    project.write({f"events/old{suffix}": None, f"schemas/new{suffix}": new})
    assert rule in breaking(path.format(suffix), MAIN).rules()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a.avsc": record()}, {"b.avsc": record(name="Sale", aliases=["Order"])}),
        ({"a.json": obj(a=TEXT)}, {"b.json": obj(a=TEXT)}),
        ({"a.json": obj(a=TEXT)}, {"a.yaml": "type: object\nproperties: {a: {type: string}}"}),
        ({"a.json": obj(a={"$ref": "b.json"}), "b.json": obj(b=TEXT)}, {"a.json": obj(a=obj(b=TEXT))}),
        ({"a.avsc": ORDER, "b.avsc": address()}, {"a.avsc": record(field("to", address()))}),
    ],
)
def test_a_schema_that_is_renamed_or_written_inline_is_not_deleted(compare, old, new):
    checked = compare(old, new, "--compatibility", "backward")
    assert (checked.status, checked.findings) == (0, [])


def test_an_avro_type_that_changes_as_it_moves_inline_is_compared_with_its_old_file(compare):
    new = record(field("to", ["null", address(field("zip", "int"))], default=None))
    checked = compare({"a.avsc": record(), "b.avsc": address(field("zip"))}, {"a.avsc": new})
    assert checked.rules() == {"AVRO_TYPE_COMPATIBLE"}


@pytest.mark.parametrize(
    ("suffix", "part", "whole"),
    [(".avsc", address(), record(field("to", address()))), (".json", TEXT, obj(a=TEXT))],
)
def test_a_copy_that_was_always_inline_does_not_excuse_a_deletion(compare, suffix, part, whole):
    kept = {f"a{suffix}": whole}
    assert compare(kept | {f"b{suffix}": part}, kept).rules() == {"SCHEMA_NO_DELETE"}


def test_a_break_in_an_import_folder_of_the_same_repository_is_found(project, breaking):
    money = 'syntax = "proto3"; message Money { %s units = 1; }'
    order = proto("Money total = 1;", 'import "money.proto";')
    project.commit({"orders/a.proto": order, "common/money.proto": money % "int64"})
    project.write({"common/money.proto": money % "int32"})
    assert "FIELD_NO_NARROW_TYPE" in breaking("orders", MAIN, "-I", "common").rules()


def test_an_avro_default_cannot_change_by_way_of_a_commit_without_one(project, breaking):
    project.commit({"a.avsc": record(field("a", default="EUR"))})
    project.commit({"a.avsc": record(field("a"))})
    project.write({"a.avsc": record(field("a", default="USD"))})
    assert breaking(".", MAIN).only("AVRO_FIELD_SAME_DEFAULT")["old"] == '"EUR"'


def test_a_json_schema_is_recognised_beside_its_x_keys(compare):
    old, new = ({"a.json": {"type": each, "x-owner": "orders"}} for each in ("string", "integer"))
    assert compare(old, new).rules() == {"JSON_TYPE_COMPATIBLE"}


def test_an_avro_type_from_an_import_folder_is_compared_with_its_own_past(project, breaking):
    project.commit({"orders/a.avsc": ORDER, "common/b.avsc": address()})
    project.commit({"common/b.avsc": address(field("zip", "int", default=0))})
    project.commit({"common/b.avsc": address()})
    project.write({"common/b.avsc": address(field("zip", default=""))})
    assert "AVRO_FIELD_NO_REUSE_NAME" in breaking("orders", MAIN, "-I", "common").rules()


def test_a_logical_type_written_beside_a_fields_type_keeps_its_unit(compare):
    old, new = (
        {"a.avsc": record(field("at", "long", logicalType=f"timestamp-{each}"))}
        for each in ("millis", "micros")
    )
    assert compare(old, new).only("AVRO_SAME_UNIT")["new"] == '"timestamp-micros"'


@pytest.mark.parametrize(
    "data",
    [
        {"type": "Feature", "properties": {}},
        {"id": "a", "properties": {"mag": 2}},
        {"type": "record", "name": "Abbey Road"},
    ],
)
def test_data_that_has_a_schemas_keys_is_left_alone(compare, data):
    assert compare({"a.avsc": record(), "b.json": data}, {"a.avsc": record(), "b.json": data}).status == 0


def test_a_folder_that_git_ignores_is_left_alone_unless_it_is_named(project, breaking):
    project.commit({".gitignore": "build/", "a.avsc": record()})
    project.write({"build/a.avsc": "{"})
    assert [breaking(path, MAIN).status for path in (".", "build")] == [0, 2]


def test_a_plain_dot_git_is_the_checked_folders_repository(project, breaking, tmp_path, monkeypatch):
    project.commit({"a.avsc": '"int"'})
    project.write({"a.avsc": '"string"'})
    monkeypatch.chdir(tmp_path)
    assert breaking(project.folder, MAIN).rules() == {"AVRO_TYPE_COMPATIBLE"}


def test_the_hook_lets_a_repositorys_first_commit_through(project, breaking):
    project.write({"a.avsc": record()})
    assert [breaking(".", each).status for each in (".git#ref=HEAD", MAIN)] == [0, 2]


@pytest.mark.parametrize(("trunk", "other"), [("main", "work"), ("develop", "main")])
def test_history_stays_on_the_trunk_whichever_way_it_was_merged(project, breaking, trunk, other):
    project.commit({"a.proto": DELETED})
    project.git("branch", "-M", trunk)
    project.git("switch", "-qc", other)
    project.commit({"notes.txt": ""})
    project.git("switch", "-q", trunk)
    project.commit({"a.proto": FIRST})
    project.commit({"a.proto": DELETED})
    for into, merged in [(other, trunk), (trunk, other)][trunk != "main" :]:
        project.git("switch", "-q", into)
        project.git("merge", "-q", "--no-edit", merged)
    project.write({"a.proto": REUSED})
    assert breaking(".", f".git#branch={trunk}").rules() == {"FIELD_NO_REUSE_NUMBER"}


@pytest.mark.parametrize(
    "broken",
    [
        proto("string id = 1; int64 tax = 2; string note = 2;"),
        proto("string id = 1 string note = 2;"),
        proto("string note = 2;").rstrip("}\n"),
        proto("<<<<<<< HEAD\nstring id = 1; string note = 2;"),
    ],
    ids=["number twice", "no semicolon", "no brace", "conflict"],
)
def test_a_commit_that_did_not_compile_retires_no_number(project, breaking, broken):
    commit = project.commit({"a.proto": broken})
    project.commit({"a.proto": proto("string id = 1; int64 tax = 2; string note = 3;")})
    assert breaking(".", MAIN).status == 0
    assert "the baseline itself does not parse" in breaking(".", f".git#ref={commit}").err


@pytest.mark.parametrize(
    ("form", "name", "versions", "rule"),
    [
        ("protobuf", "a.proto", (FIRST, DELETED, REUSED), "FIELD_NO_REUSE_NUMBER"),
        (
            "avro",
            "a.avsc",
            (record(field("a", default="")), record(), record(field("a", "int", default=0))),
            "AVRO_FIELD_NO_REUSE_NAME",
        ),
        ("json", "a.json", (obj(a=TEXT), obj(), obj(a={"type": "integer"})), "JSON_TYPE_COMPATIBLE"),
    ],
    ids=["protobuf", "avro", "json"],
)
def test_a_real_registrys_first_version_still_counts(
    apicurio, breaking, tmp_path, form, name, versions, rule
):
    subject = f"orders-{uuid.uuid4().hex}"
    path, arguments = tmp_path / name, (f"registry:{apicurio.url}", "--subject", subject)
    for version in versions[:2]:
        apicurio.register(subject, (write(tmp_path, {name: version}) / name).read_text(), form)
    assert breaking(path, *arguments).status == 0
    write(tmp_path, {name: versions[2]})
    assert f"{subject} version 1" in breaking(path, *arguments).only(rule)["message"]
