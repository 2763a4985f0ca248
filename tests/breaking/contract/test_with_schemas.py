"""Contracts together with their schema files, and with the contracts that consumers keep."""

import pytest

from tests.breaking.contract.fixtures import (
    FINANCE,
    FLEET,
    MAIN,
    PROTO,
    SMALL,
    avro,
    edit,
    notice,
    second,
    with_schema,
)
from tests.breaking.schemas import enum, field, record

V1, V2, NOTICES = "rides.odcs.yaml", "rides-v2.odcs.yaml", "rides.notices.yaml"
AVRO, PROTOBUF = with_schema("ride.avsc"), with_schema("ride.proto")
OPTIONAL = {"type": ["null", "boolean"], "default": None}


def json_schema(**changed):
    stops = {
        "type": "array",
        "items": {"type": "object", "properties": {"zone": {"type": changed.pop("zone", "string")}}},
    }
    types = {"ride_id": "string", "fare": "integer", "note": "string"} | changed
    properties = {name: {"type": kind} for name, kind in types.items() if kind}
    return {"type": "object", "required": ["ride_id"], "properties": properties | {"stops": stops}}


SCHEMAS = {
    "ride.avsc": (avro(), avro(zone="long"), avro(note=None)),
    "ride.proto": (
        PROTO,
        edit(PROTO, "string zone", "int64 zone"),
        edit(PROTO, "string note = 3;", 'reserved 3; reserved "note";'),
    ),
    "ride.json": (json_schema(), json_schema(zone="integer"), json_schema(note=None)),
}


@pytest.mark.parametrize("file", SCHEMAS)
def test_a_wire_break_names_only_those_who_read_the_field(project, breaking, file):
    contract = with_schema(f"../schemas/{file}")
    project.commit({f"contracts/{V1}": contract, f"schemas/{file}": SCHEMAS[file][0]})
    project.write({f"schemas/{file}": SCHEMAS[file][1]})
    checked = breaking("contracts", MAIN)
    assert {tuple(each["affected"]) for each in checked.findings} == {(FLEET,)}
    assert (checked.status, checked.summary) == (100, {"classification": "major", "affected": ["fleet"]})


@pytest.mark.parametrize("file", SCHEMAS)
def test_a_schema_that_drops_a_field_of_its_contract_fails_however_compatible(compare, file):
    contract = edit(with_schema(file), "4w", "4w, compatibility: none")
    checked = compare({V1: contract, file: SCHEMAS[file][0]}, {V1: contract, file: SCHEMAS[file][2]})
    assert (checked.status, checked.rules("error")) == (100, {"CONTRACT_SCHEMA_AGREES"})


def test_an_old_disagreement_does_not_fail_an_addition_to_the_schema(compare):
    checked = compare(
        {V1: AVRO, "ride.avsc": avro(note=None)}, {V1: AVRO, "ride.avsc": avro(note=None, pool=OPTIONAL)}
    )
    assert (checked.status, checked.findings, checked.summary["classification"]) == (0, [], "minor")


def test_the_policy_sets_the_schemas_mode_and_cannot_excuse_its_own_change(compare):
    backward = edit(AVRO, "4w", "4w, compatibility: backward")
    smaller = avro(stops=None)
    assert compare({V1: backward, "ride.avsc": avro()}, {V1: backward, "ride.avsc": smaller}).status == 0
    checked = compare({V1: AVRO, "ride.avsc": avro()}, {V1: backward, "ride.avsc": smaller})
    assert "AVRO_FIELD_HAS_DEFAULT" in checked.rules("error")


def test_warn_mode_does_not_excuse_a_wire_break(compare):
    tuning = edit(AVRO, "topic:", "mode: warn, topic:")
    checked = compare({V1: tuning, "ride.avsc": avro()}, {V1: tuning, "ride.avsc": avro(fare="string")})
    assert (checked.rules("error"), checked.rules("warning")) == (
        {"AVRO_TYPE_COMPATIBLE"},
        {"CONTRACT_SCHEMA_AGREES"},
    )


@pytest.mark.parametrize("file", ["ride.avsc", "renamed.avsc"])
def test_a_major_version_does_not_excuse_a_wire_break_on_the_same_topic(compare, today, file):
    new = {"v2.yaml": second(with_schema(file)), file: avro(zone="long"), NOTICES: notice()}
    checked = compare({V1: AVRO, "ride.avsc": avro()}, new, "--approved-by", "finance,fleet")
    assert checked.rules("error") == {"AVRO_TYPE_COMPATIBLE"}
    assert checked.only("AVRO_TYPE_COMPATIBLE")["message"].endswith("publish on a new topic")


@pytest.mark.parametrize("package", ["taxi.v1", "taxi.v2"])
@pytest.mark.parametrize(
    ("stops", "errors"),
    [("string stops = 5;", set()), ("double surge = 4;", {"FIELD_NO_REUSE_NUMBER"})],
)
def test_on_a_new_topic_only_number_reuse_still_applies(project, breaking, today, package, stops, errors):
    project.commit({V1: PROTOBUF, "ride.proto": PROTO})
    schema = edit(PROTO, "taxi.v1", package, "repeated Stop stops = 4;", stops)
    project.write({V2: second(with_schema("v2.proto"), "rides.v2"), "v2.proto": schema, NOTICES: notice()})
    assert breaking(".", MAIN).rules("error") == errors


@pytest.mark.parametrize("package", ["taxi.v1", "taxi.v2"])
def test_a_number_from_the_old_topics_history_is_not_free_on_the_new_one(project, breaking, today, package):
    project.commit({V1: PROTOBUF, "ride.proto": edit(PROTO, "= 4;", "= 4; bool pool = 5;")})
    project.commit({"ride.proto": PROTO})
    schema = edit(PROTO, "taxi.v1", package, "= 4;", "= 4; double surge = 5;")
    project.write({V2: second(with_schema("v2.proto"), "rides.v2"), "v2.proto": schema, NOTICES: notice()})
    assert breaking(".", MAIN).rules("error") == {"FIELD_NO_REUSE_NUMBER"}


def test_a_file_that_moved_to_a_new_topic_is_not_held_to_the_old_topics_history(project, breaking, today):
    project.commit({V1: AVRO, "ride.avsc": avro()})
    kept = {"v1/rides.yaml": AVRO, "v1/ride.avsc": avro(), NOTICES: notice()}
    project.write({**kept, V1: second(AVRO, "rides.v2"), "ride.avsc": avro(zone="long")})
    assert breaking(".", MAIN).status == 0
    project.commit({})
    project.commit({"ride.avsc": avro(zone="long", pool=OPTIONAL)})
    assert breaking(".", MAIN).findings == []
    project.commit({"ride.avsc": avro(zone="long")})
    project.write({"ride.avsc": avro(zone="long", pool={"type": "string", "default": ""})})
    assert "AVRO_UNION_BRANCH_READABLE" in breaking(".", MAIN).rules("error"), (
        "its own topic's history still counts"
    )


@pytest.mark.parametrize("file", ["ride.avsc", "ride.proto"])
def test_a_retired_contract_takes_its_schema_with_it(project, breaking, today, file):
    newer = {V2: second(with_schema(f"v2/{file}"), "rides.v2"), f"v2/{file}": SCHEMAS[file][1]}
    project.commit({V1: with_schema(file), file: SCHEMAS[file][0], NOTICES: notice(), **newer})
    project.write({V1: None, file: None})
    assert breaking(".", MAIN).rules() == {"CONTRACT_NO_DELETE"}
    today("2031-04-01")
    assert [each["message"] for each in breaking(".", MAIN).findings] == [
        "the contract rides 1.2.3 was retired"
    ]


@pytest.mark.parametrize(
    ("name", "warns"),
    [
        ("deleted_at", True),
        ("is_deleted", True),
        ("isDeleted", True),
        ("deleted_items", False),
        ("delay", False),
    ],
)
def test_a_new_field_that_looks_like_a_soft_delete_is_a_warning(compare, name, warns):
    listed = edit(SMALL, "1.2.3", "1.3.0") + f"      - {{name: {name}}}\n"
    in_contract = compare({V1: SMALL}, {V1: listed})
    in_schema = compare({V1: AVRO, "ride.avsc": avro()}, {V1: AVRO, "ride.avsc": avro(**{name: OPTIONAL})})
    for checked in (in_contract, in_schema):
        assert (checked.status, checked.rules("warning")) == (0, {"CONTRACT_SOFT_DELETE"} if warns else set())


def test_a_soft_delete_that_is_declared_or_old_is_no_warning(compare):
    declared = edit(AVRO, "topic:", "deletes: 'soft:is_deleted', topic:")
    flagged = avro(is_deleted=OPTIONAL)
    assert compare({V1: declared, "ride.avsc": avro()}, {V1: declared, "ride.avsc": flagged}).findings == []
    larger = avro(is_deleted=OPTIONAL, pool=OPTIONAL)
    assert compare({V1: AVRO, "ride.avsc": flagged}, {V1: AVRO, "ride.avsc": larger}).findings == []


def test_reads_may_use_either_name_of_a_field(compare):
    contract = edit(SMALL, "name: fare,", "name: price, physicalName: fare,")
    checked = compare({V1: contract}, {V1: edit(contract, "euros", "cents")})
    assert checked.only("CONTRACT_MEANING_CHANGED")["affected"] == [FINANCE]


OFFERED = """\
dataset: rides
owner: dispatch
schema:
  id: {type: string, nullable: false}
  fare: {type: integer}
  state: {type: string, allowed: [done, lost]}
  code: {type: "varchar(8)"}
"""


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("id: {type: string, nullable: false}", None),
        ("fare: {type: number}", None),
        ("state: {allowed: [done, lost, late]}", None),
        ("state: {type: 'varchar(4)', allowed_pattern: '^[a-z]+$'}", None),
        ("code: {type: 'varchar(9)'}", None),
        ("tip: {type: integer}", "the field tip, which the contract does not give"),
        ("fare: {type: string}", "fare being of type string, and it is integer"),
        ("fare: {nullable: false}", "fare is present and not null"),
        ("state: {allowed: [done]}", 'state is one of "done"'),
        ("id: {allowed: [a]}", 'id is one of "a"'),
        ("code: {type: 'varchar(7)'}", "code has a length of at most 7"),
    ],
)
def test_a_consumers_own_contract_must_be_met(project, breaking, field, complaint):
    theirs = f"dataset: rides\nowner: tax\ncontact: tax@example.com\nschema:\n  {field}\n"
    project.commit({"rides.yaml": OFFERED, "consumers/tax.yaml": theirs, "consumers/else.yaml": "dataset: x"})
    checked = breaking(".", MAIN, "--consumers", "consumers")
    assert (checked.status, checked.summary["affected"]) == ((100, ["tax"]) if complaint else (0, []))
    assert [each["message"].endswith(complaint) for each in checked.findings] == [True] * bool(complaint)
    assert all(each["affected"] == ["tax (tax@example.com)"] for each in checked.findings)


def test_a_consumers_contract_binds_the_version_on_its_topic(project, breaking, today):
    project.commit({"c/rides.yaml": OFFERED, "theirs/tax.yaml": "dataset: rides\nschema: {fare: integer}"})
    project.write({"c/rides_v2.yaml": edit(OFFERED, "rides", "rides_v2", "  fare: {type: integer}\n", "")})
    assert breaking("c", MAIN, "--consumers", "theirs").status == 0
    project.write({"theirs/tax.yaml": "dataset: rides_v2\nschema: {fare: integer}"})
    assert breaking("c", MAIN, "--consumers", "theirs").rules("error") == {"CONTRACT_CONSUMER_SERVED"}


def test_a_consumers_folder_that_matches_nothing_is_said(project, breaking):
    project.commit({"c/rides.yaml": OFFERED, "theirs/tax.yaml": "dataset: ridez"})
    assert "no contract in theirs has the id" in breaking("c", MAIN, "--consumers", "theirs").err


@pytest.mark.parametrize(
    ("values", "errors"),
    [("CAR = 1; VAN = 2; BIKE = 3;", set()), ("CAR = 2; VAN = 1;", {"ENUM_VALUE_NO_SWAP_NUMBERS"})],
)
def test_an_enum_keeps_its_numbers_in_the_next_versions_package(compare, today, values, errors):
    first = edit(PROTO, "= 4;", "= 4; Vehicle vehicle = 5;") + "enum Vehicle { NONE = 0; CAR = 1; VAN = 2; }"
    old = {V1: PROTOBUF, "ride.proto": first}
    schema = edit(first, "taxi.v1", "taxi.v2", "CAR = 1; VAN = 2;", values)
    added = {V2: second(with_schema("v2.proto"), "rides.v2"), "v2.proto": schema, NOTICES: notice()}
    assert compare(old, old | added).rules("error") == errors


def ride(*fields):
    return record(field("ride_id"), field("fare", "long"), field("note"), *fields)


TIP, TOLL = field("tip", "int", default=0), field("toll", "int", default=0)


@pytest.mark.parametrize(
    ("old", "new", "is_misread"),
    [
        ([], [TIP], True),
        ([TIP], [], True),
        ([TIP, TOLL], [TOLL, TIP], True),
        ([TIP], [TIP | {"type": "double"}], True),
        ([field("a", ["int", "long"])], [field("a", ["long", "int"])], True),
        ([field("a", enum("A", "B"))], [field("a", enum("B", "A"))], True),
        ([field("a", enum("A"))], [field("a", enum("A", "B"))], False),
        ([TIP], [TIP | {"type": "long"}], False),
        ([TIP], [TIP | {"name": "bonus", "aliases": ["tip"], "doc": "In cents."}], False),
    ],
)
def test_avro_without_framing_keeps_its_layout(compare, old, new, is_misread):
    for framing, fails in (("none", is_misread), ("registry", False)):
        contract = edit(AVRO, "topic:", f"framing: {framing}, topic:", "4w", "4w, compatibility: backward")
        checked = compare({V1: contract, "ride.avsc": ride(*old)}, {V1: contract, "ride.avsc": ride(*new)})
        assert checked.rules("error") == ({"CONTRACT_SAME_ENCODING"} if fails else set())


def test_protobuf_without_framing_keeps_its_message(compare):
    contract = edit(PROTOBUF, "topic:", "framing: none, topic:")
    draft = "message Draft { int64 fare = 1; string note = 2; string ride_id = 3; }\nmessage Ride"
    new = {V1: contract, "ride.proto": edit(PROTO, "message Ride", draft)}
    checked = compare({V1: contract, "ride.proto": PROTO}, new)
    assert "was taxi.v1.Ride and is now taxi.v1.Draft" in checked.only("CONTRACT_SAME_ENCODING")["message"]


@pytest.mark.parametrize("path", ["contracts", f"contracts/{V1}"])
@pytest.mark.parametrize(
    ("unit", "rules"), [("euros", set()), ("cents", {"CONTRACT_MEANING_CHANGED", "CONTRACT_VERSION_RISES"})]
)
def test_a_contract_that_came_from_another_folder_is_not_new(project, breaking, path, unit, rules):
    project.commit({f"old/{V1}": AVRO, "old/ride.avsc": avro()})
    project.write({f"old/{V1}": None, "old/ride.avsc": None})
    project.write({f"contracts/{V1}": edit(AVRO, "euros", unit), "contracts/ride.avsc": avro()})
    assert breaking(path, MAIN).rules() == rules


def test_a_minor_version_in_a_file_of_its_own_is_compared_with_the_latest(compare):
    grown = edit(SMALL, "1.2.3", "1.10.0") + "      - {name: pool, logicalType: boolean}\n"
    old = {"1.10.0.yaml": grown, "1.2.3.yaml": SMALL}
    checked = compare(old, old | {"1.11.0.yaml": edit(SMALL, "1.2.3", "1.11.0")})
    assert checked.rules("error") == {"CONTRACT_FIELD_REMOVED", "CONTRACT_VERSION_RISES"}
