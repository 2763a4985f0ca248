"""A change is blamed for its own faults only."""

import pytest

from tests.breaking.conftest import write
from tests.breaking.schemas import field, obj, proto, record

MAIN = ".git#branch=main"
KEPT = "string id = 1;"
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
# A schema, a break of it, a harmless change after that, and a second break.
STORIES = {
    "a.proto": [
        proto(each) for each in ("int64 a = 1;", "string b = 1;", "string b = 1; bool c = 2;", "bool d = 1;")
    ],
    "a.avsc": [
        record(field("a", "int")),
        record(field("a")),
        record(field("a"), field("c", default="")),
        record(field("a", "boolean")),
    ],
    "a.json": [obj(a=WHOLE), obj(a=TEXT), obj(a=TEXT) | {"title": "A"}, obj(a={"type": "boolean"})],
}
BROKEN = {
    "bad.proto": "message {",
    "bad.avsc": record(field("a", "strng")),
    "bad.avdl": "protocol {",
    "bad.schema.json": '{"type": ',
    "bad.yaml": "kind: DataContract\nschema: [",
    "lost.yaml": "dataset: a\nowner: b\nstream: {schemaFile: gone.avsc}",
}


@pytest.mark.parametrize("name", STORIES)
def test_a_break_that_the_baseline_has_is_counted_and_no_error(project, breaking, cli, name):
    first, broken, harmless, again = STORIES[name]
    project.commit({name: first})
    project.commit({name: broken})
    for content in (broken, harmless):
        project.write({name: content})
        checked = breaking(".", MAIN)
        assert (checked.status, checked.findings, checked.counts["inherited"]) == (0, [], 1)
        assert breaking(".", MAIN, "--all-history").status == 100
    assert "The baseline already has 1 break, which --all-history" in cli("breaking", "--against", MAIN).out
    project.write({name: again})
    assert breaking(".", MAIN).status == 100


def test_a_number_deleted_long_ago_is_the_only_error_beside_older_breaks(project, breaking):
    for fields in ("int64 a = 2; int64 b = 3;", "", "string c = 2;"):
        project.commit({"a.proto": proto(KEPT + fields)})
    project.write({"a.proto": proto(KEPT + "string c = 2; string d = 3;")})
    [finding] = breaking(".", MAIN).findings
    assert (finding["type"], finding["element"]) == ("FIELD_NO_REUSE_NUMBER", "shop.Order.d")


@pytest.fixture
def behind(project):
    """The branch `work`, since whose start main has gained fields and a file."""
    project.commit({"a.proto": proto(KEPT), "b.avsc": record(field("id", id=1))})
    project.git("branch", "work")
    gained = {"a.proto": proto(KEPT + "int64 tax = 2;"), "c.json": obj(a=TEXT)}
    project.commit(gained | {"b.avsc": record(field("id", id=1), field("tax", id=2, default=""))})
    project.git("switch", "-q", "work")
    project.commit({"notes.txt": "Work."})
    return project


@pytest.mark.parametrize("spelling", [MAIN, ".git#ref=main", "{uri}/.git#branch=main"])
def test_a_branch_is_not_blamed_for_what_main_gained(behind, breaking, spelling):
    behind.write({"a.proto": proto(KEPT + "string note = 3;")})
    assert breaking(".", spelling.format(uri=behind.folder.as_uri())).findings == []


def test_a_tag_or_a_commit_is_compared_exactly(behind, breaking):
    behind.git("tag", "v2", "main")
    for spelling in (".git#tag=v2", f".git#ref={behind.git('rev-parse', 'main')}"):
        assert "SCHEMA_NO_DELETE" in breaking(".", spelling).rules()


@pytest.mark.parametrize(
    "files",
    [
        {"a.proto": proto(KEPT + "string note = 2;")},
        {"b.avsc": record(field("id", id=1), field("note", id=2, default=""))},
    ],
)
def test_a_number_that_main_has_taken_meanwhile_is_an_error(behind, breaking, files):
    behind.write(files)
    [finding] = breaking(".", MAIN).findings
    assert 'has meanwhile given it to "tax"' in finding["message"]
    assert "an unused number such as 3" in finding["fix"]


def test_the_same_field_on_both_branches_is_no_clash(behind, breaking):
    behind.write({"a.proto": proto(KEPT + "int64 tax = 2;")})
    assert breaking(".", MAIN).findings == []


def test_a_merge_that_is_being_committed_cannot_drop_what_main_gained(behind, breaking):
    behind.git("merge", "-q", "--no-commit", "main")
    assert breaking(".", MAIN).findings == []
    behind.write({"c.json": None})
    assert breaking(".", MAIN).rules() == {"SCHEMA_NO_DELETE"}


def test_a_shallow_clone_without_a_merge_base_is_told_what_to_fetch(behind, breaking, tmp_path):
    clone = tmp_path / "clone"
    behind.git("clone", "-q", "--depth=1", "--no-single-branch", behind.folder.as_uri(), clone)
    advice = breaking(clone, MAIN).err.partition("where its branch left main")[2]
    behind.git("-C", clone, *advice.split("`")[1].split()[1:], "-q")
    checked = breaking(clone, MAIN)
    assert (checked.findings, checked.err) == ([], "")


@pytest.mark.parametrize("name", BROKEN)
def test_an_unchanged_file_that_does_not_parse_warns_and_the_rest_is_checked(compare, name):
    old, new = ({key: story[step] for key, story in STORIES.items()} for step in (0, 1))
    fixture = {name: BROKEN[name]}
    same = compare(old | fixture, old | fixture)
    assert (same.status, same.only("FILE_NOT_PARSED")["severity"]) == (0, "warning")
    assert (same.counts["checked"], same.counts["skipped"]) == (3, 1)
    changed = compare(old | fixture, new | fixture)
    assert {each["path"] for each in changed.findings if each["severity"] == "error"} == set(STORIES)
    assert [compare(old, old | fixture, *flags).status for flags in ((), ("--warn",))] == [2, 0]


def test_deleting_what_an_unchanged_file_needs_is_the_changes_fault(compare):
    contract = {"a.yaml": "dataset: a\nowner: b\nstream: {schemaFile: a.avsc}"}
    assert compare(contract | {"a.avsc": record()}, contract).status == 2
    user = {"a.proto": proto("Money m = 1;", 'import "m.proto";')}
    money = 'syntax = "proto3"; message Money {}'
    assert compare(user | {"m.proto": money}, user | {"m.proto": money.replace("Money", "Sum")}).status == 2


@pytest.mark.parametrize("name", STORIES)
def test_a_repair_passes_and_is_held_to_the_last_version_that_parsed(project, breaking, name):
    first, broken, *_ = STORIES[name]
    project.commit({name: first})
    project.commit({name: '{"$schema": "http://json-schema.org/schema", '})
    for content, status in ((first, 0), (broken, 100)):
        project.write({name: content})
        assert breaking(".", MAIN).status == status


@pytest.mark.parametrize(("held", "invalid", "mended"), [(["null", "int"], "null", None), ("int", "0", 0)])
def test_an_invalid_default_can_be_mended(compare, held, invalid, mended):
    old, new = ({"a.avsc": record(field("a", held, default=each))} for each in (invalid, mended))
    assert compare(old, new).findings == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (".ignore = IGNORE_IF_UNPOPULATED", ".ignore = IGNORE_IF_ZERO_VALUE"),
        (".ignore_empty = true", ".ignore = IGNORE_IF_ZERO_VALUE"),
        (" = {skipped: true}", " = {ignore: IGNORE_ALWAYS}"),
    ],
)
def test_following_protovalidates_renames_passes_and_its_rules_still_count(compare, before, after):
    def files(option, length=3):
        options = f"(buf.validate.field){option}, (buf.validate.field).string.min_len = {length}"
        return {"a.proto": proto(f"string a = 1 [{options}];", 'import "buf/validate/validate.proto";')}

    checked = compare(files(before), files(after))
    assert (checked.findings, checked.err) == ([], "")
    assert compare(files(before), files(after, 9)).rules() == {"FIELD_NO_TIGHTEN_VALIDATION"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.yaml", "dataset: trips\nepochs: 3\n"),
        ("train.yaml", "dataset:\n  name: trips\nschema:\n  a: int\nlr: 0.1\n"),
        ("load.yml", "dataset: trips\nschema: public\n"),
        ("codegen.yml", "schema: ./api.graphql\n"),
        ("values.yaml", "dataset: {{ .Values.name }}\nowner: me\nreplicas: 2\n"),
        ("chart/values.schema.json", '{"type": "object", "properties": {}, "required": ["trips"]}'),
    ],
)
def test_configuration_is_neither_a_contract_nor_a_schema(compare, name, text):
    checked = compare(
        {"a.avsc": record(), name: text}, {"a.avsc": record(), name: text.replace("trips", "x")}
    )
    assert (checked.findings, checked.counts["checked"]) == ([], 1)


@pytest.mark.parametrize("rest", ["", "owner: a\nsla: b\ntier: c\nteam: d\n"])
def test_a_bare_one_page_contract_is_still_one(compare, rest):
    old, new = ({"a.yaml": f"dataset: a\n{rest}schema:\n  id: {each}\n"} for each in ("int", "string"))
    assert "CONTRACT_FIELD_RETYPED" in compare(old, new).rules("error")


WITH_OPTIONS = """syntax = "proto3";
import "google/api/annotations.proto";
import "google/api/field_behavior.proto";
import "google/api/httpbody.proto";
import "validate/validate.proto";
import "gogoproto/gogo.proto";
option (gogoproto.marshaler_all) = true;
service Shop { rpc Get(Order) returns (google.api.HttpBody) {
  option (google.api.http) = { get: "/v1/{a};]" }; } }
message Order {
  %s a = 1 [(google.api.field_behavior) = REQUIRED, json_name = "A", (validate.rules).any = {in: ["x"]}];
}
"""


def test_imports_that_give_only_options_need_not_be_there(compare):
    old, new = ({"a.proto": WITH_OPTIONS % each} for each in ("int64", "string"))
    assert compare(old, old).findings == []
    assert compare(old, new).only("FIELD_WIRE_JSON_COMPATIBLE_TYPE")["start_line"] == 11
    renamed = {"a.proto": old["a.proto"].replace('"A"', '"B"')}
    assert compare(old, renamed).rules() == {"FIELD_SAME_JSON_NAME"}


def test_a_missing_import_that_gives_a_type_names_its_dependency(compare, tmp_path):
    files = {
        "buf.yaml": "version: v2\ndeps: [buf.build/bufbuild/protovalidate, buf.build/googleapis/googleapis]",
        "a.proto": proto("google.rpc.Status status = 1;", 'import "google/rpc/status.proto";'),
    }
    message = compare(files, files).only("FILE_NOT_PARSED")["message"]
    assert "run `buf export buf.build/googleapis/googleapis -o .deps`, and pass -I .deps" in message
    write(tmp_path, {"google/rpc/status.proto": 'syntax = "proto3"; package google.rpc; message Status {}'})
    assert compare(files, files, "-I", tmp_path).findings == []


def test_a_long_history_bounds_the_count_and_never_the_check(project, breaking, cli):
    long = {"description": "x" * 300_000}
    for number in range(9):
        project.commit({"a.json": obj(**{f"f{number}": WHOLE, "last": TEXT if number > 7 else WHOLE}) | long})
    assert "already has at least 1 break" in cli("breaking", "--against", MAIN).out
    project.write({"a.json": obj(f0=TEXT, last=TEXT) | long})
    assert breaking(".", MAIN).only("JSON_TYPE_COMPATIBLE")["element"] == "f0"
