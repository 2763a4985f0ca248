"""The check is never green about what it did not look at."""

import pytest

from tests.breaking.conftest import write
from tests.breaking.schemas import enum, field, obj, proto, record

MAIN = ".git#branch=main"
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
SITE = "https://schemas.example.com"
# The user's $id, its reference, and the target's file and $id.
LAYOUTS = {
    "by $id": (f"{SITE}/events/fare/v1", f"{SITE}/common/v1", "shared/types.json", f"{SITE}/common/v1"),
    "by a relative $id": (f"{SITE}/events/fare", "money", "shared/types.json", f"{SITE}/events/money"),
    "by a URN": (None, "urn:shop:money", "shared/types.yaml", "urn:shop:money"),
    "by a mirrored URL": (None, f"{SITE}/shop/main/shared/money.json", "shared/money.json", None),
    "by Iglu's URI": (None, "iglu:shared/money/jsonschema/1-0-0", "shared/money/jsonschema/1-0-0", None),
    "from the root": ("/events/fare/1.0.0", "/shared/money/1.0.0", "shared/money/1.0.0.yaml", None),
    "by file://NAME": (None, "file://money.json", "events/money.json", None),
}


def referring(layout, cents):
    own, reference, name, other = LAYOUTS[layout]
    user = obj(fare={"$ref": f"{reference}#/$defs/money"}) | ({"$id": own} if own else {})
    target = {"$defs": {"money": obj(required=["cents"], cents=cents)}} | ({"$id": other} if other else {})
    return {"events/fare.schema.json": user, name: target}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("path", [".", "events/fare.schema.json"])
def test_a_retyping_behind_a_reference_is_found_once(project, breaking, layout, path):
    project.commit(referring(layout, WHOLE))
    assert breaking(path, MAIN).findings == []
    project.write(referring(layout, TEXT))
    [finding] = breaking(path, MAIN).findings
    assert (finding["type"], finding["element"]) == ("JSON_TYPE_COMPATIBLE", "fare.cents")


@pytest.mark.parametrize(
    "reference", [f"{SITE}/other/a.json", "https://example.org/b.json", "gone.json", "#/gone", "http://[bad"]
)
def test_a_reference_that_cannot_be_resolved_warns_and_the_rest_is_checked(compare, reference):
    stranger = {"b.json": obj() | {"$id": f"{SITE}/b.json"}}
    old, new = (stranger | {"a.json": obj(a={"$ref": reference}, b=each)} for each in (WHOLE, TEXT))
    same = compare(old, old)
    assert (same.status, same.rules("warning")) == (0, {"JSON_REFERENCE_RESOLVES"})
    assert compare(old, new).rules("error") == {"JSON_TYPE_COMPATIBLE"}


def test_a_missing_target_may_be_added_and_a_needed_one_may_not_go(compare):
    user = {"a.json": obj(a={"$ref": "urn:shop:b"})}
    named, other = ({"b.json": obj() | {"$id": each}} for each in ("urn:shop:b", "urn:shop:c"))
    assert compare(user, user | named).findings == []
    assert "leads nowhere" in compare(user | named, user | other).err


@pytest.mark.parametrize(("reference", "status"), [("gone.json", 0), ("#/gone", 0), (f"{SITE}/b", 100)])
def test_a_dangling_reference_may_be_corrected_and_one_to_another_site_not_swapped(
    compare, reference, status
):
    old, new = ({"a.json": obj(a={"$ref": each}), "b.json": TEXT} for each in (reference, "b.json"))
    checked = compare(old, new)
    assert (checked.status, "was not compared" in checked.err) == (status, not status)


def test_a_file_of_definitions_is_checked_and_a_fault_is_told_once(compare):
    def files(km, part="Leg"):
        return {
            "a.json": {"definitions": {"Trip": obj(leg={"$ref": f"#/definitions/{part}"}), part: obj(km=km)}}
        }

    assert compare(files(WHOLE), files(TEXT)).only("JSON_TYPE_COMPATIBLE")["element"] == "Leg.km"
    assert compare(files(WHOLE), files(WHOLE, "Stage")).status == 0
    assert compare(files(WHOLE), files(TEXT, "Stage")).status == 100


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (obj(a=WHOLE), obj(a=TEXT)),
        ("type: integer", "type: string"),
        (record(field("a", "int")), record(field("a"))),
        (proto("int64 a = 1;"), proto("string a = 1;")),
    ],
)
def test_named_files_need_no_extension(breaking, tmp_path, old, new):
    write(tmp_path, {"before": old, "after": new})
    assert breaking(tmp_path / "after", tmp_path / "before").status == 100


VERSIONS = {
    "json": (obj(a=WHOLE), obj(a=TEXT)),
    "avsc": (record(field("a", "int")), record(field("a"))),
    "proto": (proto("int64 a = 1;"), proto("string a = 1;")),
}


@pytest.mark.parametrize(
    ("form", "earlier", "added", "status"),
    [
        ("json", "trip/1.0.0.json", "trip/1.1.0.json", 100),
        ("json", "trip/1.9.0.json", "trip/1.10.0.json", 100),
        ("json", "trip/1.0.0.json", "trip/2.0.0.json", 0),
        ("json", "trip/1.0.0.json", "fare/1.1.0.json", 0),
        ("json", "trip/jsonschema/1-0-0", "trip/jsonschema/1-0-1", 100),
        ("json", "trip/jsonschema/1-0-0", "trip/jsonschema/2-0-0", 0),
        ("json", "v1.1/trip.json", "v1.2/trip.json", 100),
        ("json", "2031-1-1.json", "2031-1-2.json", 0),
        ("avsc", "trip.v1.avsc", "trip.v2.avsc", 0),
        ("avsc", "trip.v2.avsc", "trip.v2.1.avsc", 100),
        ("avsc", "7/0/trip.v7_0.avsc", "7/1/trip.v7_1.avsc", 100),
        ("avsc", "sensor_1_1.avsc", "sensor_1_2.avsc", 0),
        ("proto", "trip-1.0.proto", "trip-1.1.proto", 100),
    ],
)
def test_a_new_minor_or_patch_file_is_compared_with_the_one_before(compare, form, earlier, added, status):
    old, new = VERSIONS[form]
    checked = compare({earlier: old}, {earlier: old, added: new})
    assert (checked.status, {each["path"] for each in checked.findings}) == (
        status,
        {added} if status else set(),
    )
    assert compare({earlier: old}, {earlier: old, added: old}).findings == []
    both = {earlier: old, added: new}
    assert (compare(both, both).findings, compare(both, both, "--all-history").status) == ([], status)


def test_earlier_version_files_count_as_history_does(compare):
    old = {"1.0.0.json": obj(a=WHOLE, b=WHOLE), "1.1.0.json": obj(b=TEXT)}
    checked = compare(old, old | {"1.2.0.json": obj(a=TEXT, b=TEXT)})
    assert "(against 1.0.0.json)" in checked.only("JSON_TYPE_COMPATIBLE")["message"]


def test_a_namespace_with_the_version_in_it_may_change_and_a_shared_fault_is_told_once(compare):
    def files(minor, held):
        user = record(field("stop", "Stop"), namespace=f"city.v7_{minor}")
        stop = record(field("at", held), name="Stop", namespace=f"city.v7_{minor}")
        return {f"7/{minor}/order.v7_{minor}.avsc": user, f"7/{minor}/stop.v7_{minor}.avsc": stop}

    [finding] = compare(files(0, "int"), files(0, "int") | files(1, "string")).findings
    assert (finding["type"], finding["path"]) == ("AVRO_TYPE_COMPATIBLE", "7/1/stop.v7_1.avsc")


def test_a_working_copy_and_a_link_may_go_on_to_a_new_major_while_the_old_one_stays(project, breaking):
    first, second = (obj(a=held) | {"$id": f"/trip/{n}.0.0"} for n, held in ((1, WHOLE), (2, TEXT)))
    project.commit({"trip/current.json": obj(a={"type": "null"})})
    link = project.folder / "latest.json"
    link.symlink_to("trip/1.0.0.json")
    project.commit({"trip/1.0.0.json": first, "trip/current.json": first})
    link.unlink()
    link.symlink_to("trip/2.0.0.json")
    project.write({"trip/2.0.0.json": second, "trip/current.json": second})
    assert breaking(".", MAIN).findings == []
    project.write({"trip/1.0.0.json": None})
    assert breaking("trip/current.json", MAIN).rules() == {"JSON_TYPE_COMPATIBLE"}


def test_an_iglu_addition_need_only_keep_old_data_valid(compare):
    old = {"1-0-0": obj(True, a=TEXT)}
    new = old | {"1-0-1": obj(True, a=TEXT, b=TEXT)}
    assert [compare(old, new, *flags).status for flags in ((), ("--compatibility", "full"))] == [0, 100]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("api.yaml", "asyncapi: 3.0.0\ninfo: {title: A}\n"),
        ("api.json", '{"info": {"title": "A"}, "openapi": "3.1.0"}'),
        ("a.thrift", "struct A {}"),
        ("a.avsc.j2", "{{ A }}"),
        ("other/a.proto", proto("int64 A = 1;")),
    ],
)
def test_a_changed_file_that_is_not_read_gets_a_warning_by_name(compare, name, text):
    rest = {"buf.yaml": "version: v2\nmodules: [{path: proto}]", "proto/a.proto": proto("")}
    old = rest | {name: text}
    same = compare(old, old)
    assert (same.findings, same.counts["checked"], same.counts["skipped"]) == ([], 1, 1)
    for new in (rest | {name: text.replace("A", "B")}, rest):
        checked = compare(old, new)
        assert (checked.status, name in checked.only("FILE_NOT_READ")["message"]) == (0, True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_init_and_validate_follow_the_references_that_the_gate_does(project, cli, layout):
    project.write(referring(layout, WHOLE) | {"r.jsonl": '{"fare": {"cents": 1}}\n{"fare": {"cents": "1"}}'})
    assert cli("init", "--from", "events/fare.schema.json", "-o", "contracts/c.yaml").status == 0
    assert "name: cents" in (project.folder / "contracts/c.yaml").read_text()
    assert "2 records: 1 rejected" in cli("validate", "contracts/c.yaml", "r.jsonl").out
    project.commit({})
    project.write(referring(layout, TEXT))
    done = cli("breaking", "contracts", "--against", MAIN)
    assert (done.status, "JSON_TYPE_COMPATIBLE" in done.out) == (100, True)


def test_init_takes_a_sibling_folders_type_and_a_vendors_meta_schema(project, cli):
    meta = {"$schema": "http://meta.example.com/self-describing/1-0-0#", "self": {"name": "scan"}}
    files = {"a/trip.avsc": record(field("code", "State")), "b/state.avsc": enum("DONE")}
    project.write(files | {"scan/1-0-0": meta | obj(code=TEXT)})
    assert "DONE" in cli("init", "--from", "a/trip.avsc").out
    done = cli("init", "--from", "scan/1-0-0")
    assert "name: code" in done.out, done.err
