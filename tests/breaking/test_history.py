"""Git and registry baselines, and the breaks that show only across several versions."""

import base64
import subprocess

import pytest

from gateway.breaking.baselines import open_baseline
from gateway.formats.protobuf.compiler import compile_sources
from gateway.formats.source import Format, SchemaSource
from tests.breaking.conftest import write
from tests.breaking.schemas import field, obj, proto, record
from tests.support.environment import tool

MAIN = ".git#branch=main"
KEPT = "string id = 1;"
FIRST, DELETED, REUSED = (proto(KEPT + each) for each in ("int64 discount = 2;", "", "int64 tax = 2;"))


def test_a_number_reused_in_a_later_commit_passes_buf_and_fails_here(project, breaking):
    had = project.commit({"order.proto": FIRST})
    deleted = project.commit({"order.proto": DELETED})
    project.write({"order.proto": REUSED})
    assert subprocess.run([tool("buf"), "breaking", "--against", MAIN]).returncode == 0
    checked = breaking(".", MAIN)
    finding = checked.only("FIELD_NO_REUSE_NUMBER")
    assert checked.status == 100
    assert f'was "discount" in commit {had}, was deleted in commit {deleted}' in finding["message"]
    assert "and add:\nreserved 2;\n" in finding["fix"]


def test_history_since_leaves_out_what_cannot_be_mended_but_not_that_commit_itself(project, breaking):
    first, second, _ = (project.commit({"order.proto": each}) for each in (FIRST, DELETED, REUSED))
    assert breaking(".", MAIN, "--all-history", "--history-since", first).rules() == {"FIELD_NO_REUSE_NUMBER"}
    assert breaking(".", MAIN, "--all-history", "--history-since", second).findings == []


@pytest.mark.parametrize(
    "versions",
    [[FIRST, DELETED, FIRST], [FIRST, REUSED, REUSED], [FIRST, "not protobuf {", FIRST, FIRST]],
    ids=["restored", "renamed and accepted", "once unparsable"],
)
def test_a_past_without_reuse_does_not_haunt(project, breaking, versions):
    for each in versions[:-1]:
        project.commit({"order.proto": each})
    project.write({"order.proto": versions[-1]})
    assert breaking(".", MAIN).findings == []


def test_an_enum_value_or_name_cannot_return_as_another(project, breaking):
    for values in ("PAID = 1; SENT = 2;", ""):
        project.commit({"a.proto": proto(f"enum State {{ NONE = 0; {values} }}")})
    project.write({"a.proto": proto("enum State { NONE = 0; VOID = 1; SENT = 3; }")})
    assert breaking(".", MAIN).rules("error") == {"ENUM_VALUE_NO_REUSE_NUMBER", "ENUM_VALUE_NO_REUSE_NAME"}


@pytest.mark.parametrize("path", ["schemas", "schemas/sale.proto"])
def test_history_follows_a_file_that_moved(project, breaking, path):
    project.commit({"old/order.proto": FIRST})
    project.commit({"old/order.proto": DELETED})
    project.commit({"old/order.proto": None, "schemas/sale.proto": DELETED})
    project.write({"schemas/sale.proto": REUSED})
    assert breaking(path, MAIN).rules() == {"FIELD_NO_REUSE_NUMBER"}


PROSE = "".join(f"// Line {number} of a long explanation.\n" for number in range(30))
PAST_AND_RETURN = {
    "proto": (FIRST, DELETED, PROSE + DELETED, REUSED, "FIELD_NO_REUSE_NUMBER"),
    "avsc": (
        record(field("tax", "int", default=0)),
        record(),
        record(doc=PROSE),
        record(field("tax", default="")),
        "AVRO_FIELD_NO_REUSE_NAME",
    ),
    "json": (
        obj(tax={"type": "number"}),
        obj(),
        obj() | {"description": PROSE},
        obj(tax={"type": "string"}),
        "JSON_TYPE_COMPATIBLE",
    ),
}


@pytest.mark.parametrize("suffix", PAST_AND_RETURN)
def test_history_follows_a_file_that_moved_and_was_rewritten_in_one_commit(project, breaking, suffix):
    first, deleted, rewritten, reused, rule = PAST_AND_RETURN[suffix]
    old, new = f"old/order.{suffix}", f"schemas/order.{suffix}"
    had = project.commit({old: first})
    project.commit({old: deleted})
    project.commit({old: None, new: rewritten})
    project.write({new: reused})
    for path in ("schemas", new):
        assert f"commit {had}" in breaking(path, MAIN).only(rule)["message"]


def test_history_follows_a_message_out_of_a_file_that_stays(project, breaking):
    other = "message Refund {}\n"
    project.commit({"all.proto": FIRST + other})
    deleted = project.commit({"all.proto": DELETED + other})
    project.commit({"all.proto": f'syntax = "proto3"; package shop; {other}', "order.proto": DELETED})
    project.write({"order.proto": REUSED})
    assert (
        f"deleted in commit {deleted}"
        in breaking("order.proto", MAIN).only("FIELD_NO_REUSE_NUMBER")["message"]
    )


def test_a_schema_does_not_inherit_the_history_of_one_that_only_looked_like_it(project, breaking):
    fields = [field(f"line_{number}") for number in range(20)]
    project.commit({"order.avsc": record(*fields)})
    project.commit({"order.avsc": None, "refund.avsc": record(*fields, name="Refund")})
    assert breaking(".", MAIN).findings == []


def test_history_follows_a_schema_whose_namespace_moved_with_it(project, breaking):
    fields = [field(f"line_{number}") for number in range(20)]
    project.commit({"shop/a.avsc": record(*fields, field("tax", "int", default=0), namespace="shop")})
    project.commit({"shop/a.avsc": None, "sales/a.avsc": record(*fields, namespace="sales")})
    project.write({"sales/a.avsc": record(*fields, field("tax", default=""), namespace="sales")})
    assert "AVRO_FIELD_NO_REUSE_NAME" in breaking(".", MAIN).rules()


def test_a_message_that_was_deleted_whole_and_came_back_keeps_its_numbers(project, breaking):
    for content in (FIRST, None):
        project.commit({"order.proto": content})
    project.write({"order.proto": REUSED})
    assert breaking(".", MAIN).rules() == {"FIELD_NO_REUSE_NUMBER"}


def test_a_draft_on_a_merged_branch_is_not_history(project, breaking):
    project.commit({"order.proto": DELETED})
    project.git("switch", "-q", "-c", "draft")
    project.commit({"order.proto": FIRST})
    project.commit({"order.proto": DELETED + "// Second thoughts.\n"})
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge", "draft")
    project.write({"order.proto": REUSED})
    assert breaking(".", MAIN).findings == []


def test_a_shallow_clone_warns_with_the_fix_in_every_kind_of_report(project, breaking, cli, tmp_path):
    project.commit({"order.proto": FIRST})
    project.commit({"order.proto": DELETED})
    project.git("clone", "-q", "--depth=1", project.folder.as_uri(), clone := tmp_path / "clone")
    assert "git fetch --unshallow" in breaking(clone, f"{clone}/{MAIN}").err
    annotations = cli("breaking", clone, "--against", f"{clone}/{MAIN}", "--format", "github-actions").out
    assert annotations.startswith("::warning title=CHECK_INCOMPLETE::THIS CLONE IS SHALLOW")
    assert breaking(".", MAIN).err == ""


@pytest.mark.parametrize(
    "spelling",
    [
        ".git#tag=v1",
        ".git#ref=HEAD~1",
        ".git#branch=main,ref=HEAD~1,subdir=proto",
        ".git#branch=remote",
        "{uri}/.git#tag=v1,subdir=proto",
    ],
)
def test_each_spelling_of_a_git_reference_finds_the_commit(project, breaking, spelling):
    project.commit({"proto/order.avsc": record(field("a", "int"))})
    project.git("tag", "v1")
    project.git("update-ref", "refs/remotes/origin/remote", "HEAD")
    project.commit({"proto/order.avsc": record(field("a"))})
    checked = breaking("proto", spelling.format(uri=project.folder.as_uri()), "--compatibility", "full")
    assert checked.rules() == {"AVRO_TYPE_COMPATIBLE"}


@pytest.mark.parametrize(
    ("spelling", "words"),
    [
        (".git#branch=mian", "fetch it"),
        (".git#brnch=main", 'mean "branch"'),
        (".git#subdir=gone", "no folder"),
        ("main", ".git#branch=main"),
        ("", "--against is empty"),
        (".git#ref=--help", "fetch it"),
    ],
)
def test_a_baseline_that_is_not_there_is_bad_usage_and_not_a_pass(project, breaking, spelling, words):
    project.commit({"order.proto": FIRST})
    checked = breaking(".", spelling)
    assert checked.status == 2
    assert words in checked.err


def test_only_transitive_modes_reach_past_the_baseline(project, breaking):
    first = project.commit({"a.avsc": record()})
    project.commit({"a.avsc": record(field("note", default=""))})
    project.write({"a.avsc": record(field("note"))})
    assert f"against commit {first}" in breaking(".", MAIN).only("AVRO_FIELD_HAS_DEFAULT")["message"]
    assert breaking(".", MAIN, "--compatibility", "full").findings == []
    assert breaking(".", MAIN, "--compatibility", "forward-transitive").findings == []


def test_a_retired_avro_name_or_id_cannot_return_as_another(project, breaking):
    project.commit({"a.avsc": record(field("tax", "int", default=0), field("note", id=2, default=""))})
    project.commit({"a.avsc": record()})
    project.write({"a.avsc": record(field("tax", "long", default=0), field("code", id=2, default=""))})
    checked = breaking(".", MAIN, "--compatibility", "backward")
    assert checked.rules() == {"AVRO_FIELD_NO_REUSE_NAME", "FIELD_NO_REUSE_NUMBER"}


@pytest.mark.parametrize(
    ("returned", "rules"),
    [
        (field("tax", "long", default=0, unit="cents"), set()),
        (field("tax", "long", default=0, unit="euros"), {"AVRO_FIELD_NO_REUSE_NAME"}),
        (field("duty", default="", aliases=["tax"]), {"AVRO_FIELD_NO_REUSE_NAME"}),
    ],
)
def test_a_retired_avro_name_returns_in_no_other_unit_and_as_no_alias(project, breaking, returned, rules):
    project.commit({"a.avsc": record(field("tax", "long", default=0, unit="cents"))})
    project.commit({"a.avsc": record()})
    project.write({"a.avsc": record(returned)})
    assert breaking(".", MAIN, "--compatibility", "full").rules() == rules


def test_a_json_property_cannot_return_with_another_type(project, breaking):
    project.commit({"a.json": obj(tax={"type": "number"})})
    project.commit({"a.json": obj()})
    project.write({"a.json": obj(tax={"type": "string"})})
    assert breaking(".", MAIN).rules("error") == {"JSON_TYPE_COMPATIBLE"}


def test_a_baseline_can_be_copied_to_disk_as_its_files_lay(project, tmp_path):
    project.commit({"contracts/a.yaml": "first", "avro/a.avsc": '"int"'})
    project.write({"avro/a.avsc": '"long"'})
    with open_baseline(MAIN, project.folder / "contracts") as baseline:
        copies = baseline.tree.materialise(["a.yaml", "../avro/a.avsc"], tmp_path / "copy")
        assert baseline.committed_at.timestamp() == int(project.git("log", "--format=%ct"))
    assert (copies["a.yaml"].parent / "../avro/a.avsc").read_text() == '"int"'


def contract(schema_file, compatibility="full-transitive"):
    return f"""\
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
customProperties:
  - {{property: changePolicy, value: {{compatibility: {compatibility}}}}}
schema:
  - name: orders
    customProperties:
      - {{property: stream, value: {{schemaFile: {schema_file}}}}}
"""


def test_a_contract_brings_in_its_schema_file_and_sets_its_mode(project, breaking):
    project.commit(
        {"contracts/a.yaml": contract("../avro/a.avsc", "backward"), "avro/a.avsc": record(field("a", "int"))}
    )
    project.write({"avro/a.avsc": record(field("a", "long"))})
    assert breaking("contracts", MAIN).rules("error") == set()
    assert (
        breaking("contracts", MAIN, "--compatibility", "full").only("AVRO_TYPE_COMPATIBLE")["path"]
        == "../avro/a.avsc"
    )


def test_a_topic_that_gets_another_schema_file_is_compared_with_its_old_one(project, breaking):
    project.commit({"a.yaml": contract("v1.avsc"), "v1.avsc": record(field("a", "int"))})
    project.write({"a.yaml": contract("v2.avsc"), "v2.avsc": record(field("a"))})
    assert breaking("a.yaml", MAIN).only("AVRO_TYPE_COMPATIBLE")["path"] == "v2.avsc"


@pytest.mark.parametrize("suffix", PAST_AND_RETURN)
@pytest.mark.parametrize("topic", ["orders", "sales"])
def test_a_topic_keeps_the_history_of_its_earlier_schema_files(project, breaking, suffix, topic):
    first, deleted, _, reused, rule = PAST_AND_RETURN[suffix]
    had = project.commit({"a.yaml": contract(f"v1.{suffix}").replace("orders", topic), f"v1.{suffix}": first})
    for name in (f"v2.{suffix}", f"v3.{suffix}"):
        project.commit({name: deleted})
        project.commit({"a.yaml": contract(name)})
    project.write({f"v3.{suffix}": reused})
    found = [each["message"] for each in breaking("a.yaml", MAIN).findings if each["type"] == rule]
    assert [f"commit {had}" in each for each in found] == ([True] if topic == "orders" else [])


def as_descriptor(text):
    """As Confluent's Python serializer registers it."""
    return base64.b64encode(compile_sources({"a.proto": text}).file[0].SerializeToString()).decode()


@pytest.mark.parametrize("spell", [str, as_descriptor])
def test_a_number_reused_since_an_old_registry_version_names_that_version(
    registry, breaking, tmp_path, spell
):
    for text in (FIRST, DELETED):
        registry.register("orders.raw-value", spell(text), "protobuf")
    write(tmp_path, {"order.proto": REUSED, "orders.yaml": contract("order.proto")})
    against = f"registry:{registry.url}"
    assert (
        "in orders.raw-value version 1"
        in breaking(tmp_path, against).only("FIELD_NO_REUSE_NUMBER")["message"]
    )
    assert breaking(tmp_path, against, "--history-since", "2").findings == []


@pytest.mark.parametrize(
    ("form", "name", "root", "reference", "file", "old", "new"),
    [
        (
            "protobuf",
            "a.proto",
            proto("Part part = 1;", 'import "x/part.proto";'),
            "x/part.proto",
            "x/part.proto",
            *(f'syntax = "proto3"; message Part {{ {each} a = 1; }}' for each in ("int32", "string")),
        ),
        (
            "avro",
            "a.avsc",
            '["shop.Part"]',
            "shop.Part",
            "part.avsc",
            *(f'{{"type": "fixed", "name": "shop.Part", "size": {each}}}' for each in (1, 2)),
        ),
        (
            "json",
            "a.json",
            '{"$ref": "part.json"}',
            "part.json",
            "part.json",
            '{"type": "string"}',
            '{"type": "null"}',
        ),
    ],
    ids=["protobuf", "avro", "json"],
)
def test_a_registered_schemas_references_are_compared(
    registry, breaking, tmp_path, form, name, root, reference, file, old, new
):
    registry.register("orders", root, form, {reference: SchemaSource(Format(form), old, reference)})
    for text, paths in ((old, set()), (new, {file})):
        write(tmp_path, {name: root, file: text})
        checked = breaking(tmp_path / name, f"registry:{registry.url}", "--subject", "orders")
        assert ({each["path"] for each in checked.findings}, checked.status) == (paths, 100 if paths else 0)


def test_a_registry_that_fails_or_lacks_the_subject_does_not_pass(registry, breaking, tmp_path):
    path = write(tmp_path, {"a.avsc": record()}) / "a.avsc"
    assert breaking(path, f"registry:{registry.url}", "--subject", "typo").status == 2
    with registry.failing("503"):
        assert breaking(path, f"registry:{registry.url}", "--subject", "orders").status == 1
