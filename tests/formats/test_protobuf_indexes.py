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
