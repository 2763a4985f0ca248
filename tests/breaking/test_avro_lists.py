"""Files that list several Avro types: IDL, protocols and shared types."""

from tests.breaking.schemas import enum, field, record


def idl(*lines):
    return '@namespace("city")\nprotocol Trips {\n' + "\n".join(lines) + "\n}\n"


TRIP, STOP = "record Trip { int km; }", "record Stop { string name; }"


def test_a_retyped_field_is_shown_at_its_line_in_the_idl(compare):
    checked = compare({"t.avdl": idl(STOP, TRIP)}, {"t.avdl": idl(STOP, TRIP.replace("int", "string"))})
    finding = checked.only("AVRO_TYPE_COMPATIBLE")
    assert (finding["path"], finding["start_line"], checked.status) == ("t.avdl", 4, 100)
    assert "city.Trip.km" in finding["message"]


def test_a_type_can_be_added_reordered_or_moved_to_an_import(compare):
    old = {"t.avdl": idl(STOP, TRIP)}
    assert compare(old, {"t.avdl": idl(TRIP, "enum Kind { BUS }", STOP)}).findings == []
    moved = {"t.avdl": idl('import idl "stop.avdl";', TRIP), "stop.avdl": idl(STOP)}
    assert compare(old, moved).findings == []
    retyped = moved | {"stop.avdl": idl(STOP.replace("string", "int"))}
    assert compare(old, retyped).rules() == {"AVRO_TYPE_COMPATIBLE"}


def test_a_type_added_to_a_list_of_shared_types_is_safe(compare):
    assert compare({"t.avsc": [enum("A")]}, {"t.avsc": [record(), enum("A")]}).findings == []


def test_a_change_in_an_import_outside_the_path_is_found(project, breaking):
    user = idl('import idl "../common/stop.avdl";', "record Trip { Stop to; }")
    project.commit({"events/t.avdl": user, "common/stop.avdl": idl(STOP)})
    project.write({"common/stop.avdl": idl(STOP.replace("string", "int"))})
    assert breaking("events", ".git#branch=main").rules() == {"AVRO_TYPE_COMPATIBLE"}


def test_a_schema_that_is_rewritten_in_idl_is_compared_with_its_old_self(compare):
    old = {"trip.avsc": record(field("km", "int"), name="city.Trip")}
    assert compare(old, {"t.avdl": idl(TRIP, STOP)}).findings == []
    assert compare(old, {"t.avdl": idl(TRIP.replace("int", "string"))}).rules() == {"AVRO_TYPE_COMPATIBLE"}


def test_a_protocol_is_checked_and_its_changed_messages_are_said_to_be_not(compare):
    def protocol(held, **messages):
        return {"t.avpr": {"protocol": "T", "types": [record(field("km", held))], "messages": messages}}

    assert compare(protocol("int"), protocol("string")).rules() == {"AVRO_TYPE_COMPATIBLE"}
    assert "RPC messages" in compare(protocol("int", ping={}), protocol("int", pong={})).err


def test_the_history_of_idl_counts(project, breaking):
    project.commit({"t.avdl": idl("record Trip { int km = 0; }")})
    project.commit({"t.avdl": idl("record Trip { }")})
    project.write({"t.avdl": idl('record Trip { string km = ""; }')})
    assert "AVRO_FIELD_NO_REUSE_NAME" in breaking(".", ".git#branch=main").rules("error")
