import pytest

from gateway.formats.schemas import parse_schema
from tests.validation.harness import source

WITH_MAP = """
syntax = "proto3";
package t;
message First {}
message Outer { map<string, string> labels = 1; message Created {} message Renamed {} }
"""


def test_a_message_knows_the_indexes_that_java_writes_for_it():
    schema = parse_schema(source("protobuf", WITH_MAP))
    assert [schema.named(name).indexes for name in ("First", "Outer", "Outer.Renamed")] == [
        (0,),
        (1,),
        (1, 1),
    ]


EXPLICIT = WITH_MAP.replace(
    "map<string, string> labels = 1;",
    "repeated .t.Outer.LabelsEntry labels = 1;"
    "message LabelsEntry { option map_entry = true; string key = 1; string value = 2; }",
)


@pytest.mark.parametrize(
    ("text", "index", "message_type", "name"),
    [
        (WITH_MAP, 0, None, "Created"),
        (WITH_MAP, 1, None, "Renamed"),
        (WITH_MAP, 1, "Outer.Renamed", "Renamed"),
        (WITH_MAP, 1, "t.Outer.Created", "Created"),
        (WITH_MAP, 2, None, "Renamed"),
        (WITH_MAP, 3, None, None),
        (EXPLICIT, 1, None, "Created"),
        (EXPLICIT, 1, "Outer.Renamed", "Created"),
        (EXPLICIT, 2, None, "Renamed"),
    ],
    ids=lambda value: {WITH_MAP: "map", EXPLICIT: "entry"}.get(value),
)
def test_javas_count_holds_unless_only_pythons_fits(text, index, message_type, name):
    found = parse_schema(source("protobuf", text)).at((1, index), message_type)
    assert (found and found.message.name) == name
