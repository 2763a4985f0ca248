"""Texts that registries serve and protoc refuses. Records are written as protoc reads the original."""

from random import Random

import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from gateway.errors import SchemaError
from gateway.formats.protobuf.compiler import compile_sources
from gateway.formats.schemas import parse_schema
from gateway.formats.shapes import Kind
from tests.support.confluent_text import rendered
from tests.support.samples import fill_protobuf
from tests.validation.harness import Gate, field, source

PROTO3 = 'syntax = "proto3"; package t;'
VALIDATE = f'{PROTO3} import "buf/validate/validate.proto";'
SHORT_ID = "string id = 1 [(buf.validate.field).string.max_len = 3];"
GOOD, LONG, UNKNOWN_FIELD = b"\n\x01a", b"\n\x04abcd", b"\n\x01a\xf8\x07\x01"

ORIGINALS = {
    "maps": f"""{PROTO3} message M {{
        map<string, string> labels = 1; map<int64, Inner> by_id = 2; optional string note = 3;
        message Inner {{ map<bool, Level> flags = 1; }} enum Level {{ LOW = 0; BROKEN = -1; }}
        oneof choice {{ int32 a = 4; Inner b = 5; }} reserved 9, 11 to 13; reserved "old"; }}""",
    "groups and defaults": r"""package t; message M {
        required string id = 1 [default = "a\"b"]; optional bytes magic = 2 [default = "a, b\001"];
        repeated group Line = 3 {
            optional int32 n = 4 [default = -1]; optional group Deep = 5 { optional bool b = 6; } }
        optional double d = 7 [default = -inf]; optional E e = 8 [default = B]; enum E { A = 1; B = 2; }
        repeated sint32 packed = 9 [packed = true]; extensions 100 to max; }
        extend M { optional int32 more = 100; }""",
    "edition": """edition = "2023"; package t; message M {
        int32 n = 1 [features.field_presence = IMPLICIT];
        string s = 2 [features.field_presence = LEGACY_REQUIRED];
        Inner inner = 3 [features.message_encoding = DELIMITED];
        message Inner { repeated int32 ns = 1; } }""",
}


def served(text, **references):
    refs = {name: source("protobuf", each) for name, each in references.items()}
    return source("protobuf", text, references=refs)


def compiled(text):
    [*imports, file] = compile_sources({"m.proto": text}).file
    pool = DescriptorPool()
    for each in (*imports, file):
        pool.Add(each)
    return file, GetMessageClass(pool.FindMessageTypeByName("t.M"))


@pytest.mark.parametrize("original", ORIGINALS.values(), ids=ORIGINALS)
def test_a_rendered_schema_reads_records_as_its_original_does(original):
    file, message = compiled(original)
    gate, random = Gate("protobuf", rendered(file)), Random(1)
    as_written, as_rendered = (parse_schema(served(text)) for text in (original, rendered(file)))
    for _ in range(50):
        payload = fill_protobuf(message(), random).SerializeToString()
        assert gate.raw(payload) == []
        assert as_rendered.decode(payload) == as_written.decode(payload)
        assert gate.raw(payload + b"\x80\x05\x01") == ["malformed"]


ENTRY = "repeated .t.M.LabelsEntry labels = 2; message LabelsEntry {{ {} string key = 1; int32 value = 2; }}"


@pytest.mark.parametrize("option", ["option map_entry = true;", ""], ids=["confluent", "karapace"])
def test_an_explicit_entry_is_a_map_in_a_reference_too(option):
    text = f"{PROTO3} message M {{ {ENTRY.format(option)} }}"
    outer = served(f'{PROTO3} import "m.proto"; message Outer {{ M m = 1; }}', **{"m.proto": text})
    assert parse_schema(served(text)).decode(b"\x12\x05\n\x01k\x10\x07") == {"labels": {"k": 7}}
    assert parse_schema(outer).shape.members["m"].shape.members["labels"].shape.kind is Kind.MAP


def test_a_list_of_pairs_that_a_person_wrote_stays_a_list():
    text = f"{PROTO3} message M {{ {ENTRY.format('').replace('.t.M.', '')} }}"
    assert parse_schema(served(text)).shape.members["labels"].shape.kind is Kind.ARRAY


@pytest.mark.parametrize(
    "slip",
    [
        'reserved 2, "old";',
        "reserved 1; reserved 5 to 7, 6;",
        "string user_id = 2; string userId = 3;",
        'string a = 2 [json_name = "b"]; string b = 3;',
        "enum A { NONE = 0; } enum B { NONE = 0; } A a = 2; B b = 3;",
        "enum E { BROKEN = -1; UNSET = 0; } E e = 2;",
        "enum E { A = 0; B = 0; } E e = 2;",
        "enum E { option allow_alias = true; A = 0; } E e = 2;",
        "string s = 2 [packed = true, jstype = JS_STRING];",
        "string s = 2 [(nobody.defines) = {it: [1, 2]}, deprecated = 7];",
        "optional string s = 2; string S = 3; option (gogoproto.equal) = true;",
        ENTRY.format(""),
    ],
)
def test_what_only_protoc_refuses_leaves_the_rules_beside_it_at_work(slip):
    gate = Gate("protobuf", f"{VALIDATE} option java_package = 12; message M {{ {SHORT_ID} {slip} }}")
    assert [gate.raw(each) for each in (GOOD, LONG, UNKNOWN_FIELD)] == [[], ["expression id"], ["malformed"]]
    assert gate.writers[0].unenforced == ()


@pytest.mark.parametrize(
    "slip",
    [
        "repeated Pair p = 2; message Pair { option map_entry = true; string key = 1; string value = 2; }",
        "enum Level { LEVEL_LOW = 0; low = 1; } Level level = 2;",
    ],
)
def test_rules_are_named_where_protovalidate_cannot_take_the_file_at_all(slip):
    gate = Gate("protobuf", f"{VALIDATE} message M {{ {SHORT_ID} {slip} }}")
    assert gate.raw(LONG) == []
    [sentence] = gate.writers[0].unenforced
    assert sentence.startswith("the buf.validate rules of t.M.id are not enforced: protovalidate refuses")


@pytest.mark.parametrize(
    "rules",
    [
        "(buf.validate.field) = {string: [{min_len: 1}, {max_len: 3}]}",
        "(buf.validate.field).string.max_len = 3, (buf.validate.field).ignore = IGNORE_IF_UNPOPULATED",
        "(buf.validate.field) = {string: {max_len: 3, min_len: 1}, ignore_empty: true}",
        '(buf.validate.field).string.max_len = "3"',
    ],
)
@pytest.mark.parametrize("header", [VALIDATE, PROTO3], ids=["imported", "not imported"])
def test_rules_hold_in_every_spelling(header, rules):
    gate = Gate("protobuf", f"{header} message M {{ string id = 1 [{rules}]; }}")
    assert [gate.raw(GOOD), gate.raw(LONG)] == [[], ["expression id"]]
    assert gate.raw(b"") == (["expression id"] if "[{" in rules else [])


def test_rules_on_a_map_hold():
    rules = "(buf.validate.field).map.max_pairs = 1"
    file, message = compiled(f"{VALIDATE} message M {{ map<string, string> labels = 1 [{rules}]; }}")
    gate = Gate("protobuf", rendered(file))
    payloads = (message(labels=dict.fromkeys(keys, "")).SerializeToString() for keys in ("a", "ab"))
    assert list(map(gate.raw, payloads)) == [[], ["expression labels"]]


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ("(buf.validate.field).string.no_such = 1", "string.no_such of t.M.other is not enforced"),
        ("(buf.validate.field).int32.gt = 1", "rules of t.M.other are not enforced"),
        ('(buf.validate.field).cel = {id: "x", expression: "this +"}', "rules of t.M.other are not enforced"),
        (
            "(buf.validate.field).string.min_len = 1, (buf.validate.field).ignore = IGNORE_SOMETIMES",
            "rules of t.M.other are not enforced",
        ),
    ],
)
def test_a_rule_that_cannot_run_is_named_and_rejects_nothing(rules, named):
    gate = Gate("protobuf", f"{VALIDATE} message M {{ {SHORT_ID} string other = 2 [{rules}]; }}")
    assert [gate.raw(GOOD), gate.raw(LONG)] == [[], ["expression id"]]
    [sentence] = gate.writers[0].unenforced
    assert named in sentence


def test_a_decimal_keeps_its_scale_and_tags_though_their_option_is_not_imported():
    meta = '(confluent.field_meta) = {params: [{value: "2", key: "scale"}], tags: ["PII"]}'
    body = f"message M {{ confluent.type.Decimal d = 1 [{meta}]; }}"
    text = f'{PROTO3} import "confluent/type/decimal.proto"; {body}'
    gate = Gate("protobuf", text, properties=[field("d", "number", {"maximum": 1.25})])
    assert [gate.raw(b"\n\x05\n\x01%c\x18\x02" % cents) for cents in (125, 126)] == [[], ["range d"]]
    assert parse_schema(served(text)).shape.members["d"].tags == {"PII"}


@pytest.mark.parametrize("path", ["../shared/place.proto", "./place.proto", "/place.proto", "a b:c"])
def test_an_import_is_whatever_the_reference_is_called(path):
    text = f'{PROTO3} import "{path}"; message M {{ shared.Place place = 1; }}'
    schema = parse_schema(served(text, **{path: "package shared; message Place { optional int32 x = 1; }"}))
    assert schema.decode(b"\n\x02\x08\x01") == {"place": {"x": 1}}


def test_a_subject_may_be_only_a_public_import():
    shared = {"e.proto": f"{PROTO3} message Event {{ string id = 1; }}"}
    gate = Gate(
        "protobuf",
        served('import public "e.proto";', **shared),
        properties=[field("id", "string", {"maxLength": 3})],
    )
    assert [gate.raw(GOOD), gate.raw(LONG)] == [[], ["length id"]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("message M {\n  string id = 1\n}", ':4: expected ";", and found "}"'),
        ("message M {\n  strin id = 1; }", ':3: "strin" is not defined; did you mean'),
        ('import "gone.proto";\nmessage M { Gone g = 1; }', 'the import "gone.proto" was not found'),
        ("message M { string a = 1;\n string b = 1; }", ":3: t.M.b has the number 1, as a does"),
        ("message M { /* open", "a comment that is never closed"),
        ("enum E { A = 0; }", "defines no message"),
        ("message M {" * 100, "nested more than 64 deep"),
    ],
)
def test_a_text_that_does_not_say_what_is_on_the_wire_is_refused_at_its_place(body, cause):
    with pytest.raises(SchemaError) as refusal:
        parse_schema(served(f"{PROTO3}\n{body}"))
    assert cause in str(refusal.value)
