"""For each rule: a schema, a change to it that the rule reports, and a nearby one that it does not."""

import pytest

from gateway.breaking.protobuf.catalog import RULES
from tests.breaking.schemas import compiled, findings_between

P2, P3, ED = 'syntax = "proto2"; package s;', 'syntax = "proto3"; package s;', 'edition = "2023"; package s;'
MESSAGE, ENUM = P3 + "message M { %s }", P3 + "enum E { ZERO = 0; %s }"
RPC = P3 + "message A {} message B {} service S { %s }"
CALL = "rpc R(A) returns (A);"
EXTENSION = P2 + "message M { extensions 1 to 9; } %s"
EXTEND = "extend M { optional int32 x = 1; }"
VALIDATED = P3 + 'import "buf/validate/validate.proto"; message M { %s }'
STRING_RULES = VALIDATED % "string a = 1 [(buf.validate.field).string = {%s}];"
MESSAGE_RULES = VALIDATED % "int32 a = 1; int32 b = 2; %s"
CEL = 'option (buf.validate.message).cel = {id: "%s", expression: "this.a > 0"};'
ONE_OF = 'option (buf.validate.message).oneof = {fields: ["a", "b"], required: %s};'
LEGACY_JSON = "option features.json_format = LEGACY_BEST_EFFORT;"
A, B = "int32 a = 1;", "int32 b = 2;"


def fill(template, *parts):
    return [{"a.proto": template % part} for part in parts]


def moved_or_deleted(declaration, beside=""):
    both = {"a.proto": P2 + beside, "b.proto": f'{P2} import "a.proto"; {declaration}'}
    return [{"a.proto": P2 + beside + declaration}, {"a.proto": P2 + beside}, both]


def file_option(name, old, new):
    return fill(
        P2 + "%s",
        f"option {name} = {old};",
        f"option {name} = {new};",
        f"option {name}={old}; message M {{}}",
    )


CASES = {
    "FILE_NO_DELETE": [{"a.proto": P3}, {"b.proto": P3}, {"a.proto": P3, "b.proto": P3}],
    "PACKAGE_NO_DELETE": [{"a.proto": P3}, {"a.proto": 'syntax = "proto3";'}, {"b.proto": P3}],
    "SCHEMA_NO_DELETE": [
        {"a.proto": MESSAGE % ""},
        {"a.proto": P3 + "message N {}"},
        {"b.proto": MESSAGE % ""},
    ],
    "MESSAGE_NO_DELETE": fill(MESSAGE, "message N {}", "", "message N {} message O {}"),
    "ENUM_NO_DELETE": fill(MESSAGE, "enum E { Z = 0; }", "", "enum E { Z = 0; Y = 1; }"),
    "SERVICE_NO_DELETE": fill(P3 + "%s", "service S {}", "", "service S {} service T {}"),
    "EXTENSION_NO_DELETE": fill(EXTENSION, EXTEND, "", EXTEND + "message N {}"),
    "PACKAGE_MESSAGE_NO_DELETE": moved_or_deleted("message M {}"),
    "PACKAGE_ENUM_NO_DELETE": moved_or_deleted("enum E { Z = 0; }"),
    "PACKAGE_SERVICE_NO_DELETE": moved_or_deleted("service S {}"),
    "PACKAGE_EXTENSION_NO_DELETE": moved_or_deleted(EXTEND, "message M { extensions 1 to 9; }"),
    "FIELD_NO_DELETE": fill(MESSAGE, A, "reserved 1;", A + B),
    "FIELD_NO_DELETE_UNLESS_NUMBER_RESERVED": fill(MESSAGE, A, 'reserved "a";', "reserved 1 to 3;"),
    "FIELD_NO_DELETE_UNLESS_NAME_RESERVED": fill(MESSAGE, A, "reserved 1;", 'reserved "a";'),
    "ENUM_VALUE_NO_DELETE": fill(ENUM, "A = 1;", "reserved 1;", "A = 1; B = 2;"),
    "ENUM_VALUE_NO_DELETE_UNLESS_NUMBER_RESERVED": fill(ENUM, "A = 2;", "reserved 1;", "reserved 1 to 2;"),
    "ENUM_VALUE_NO_DELETE_UNLESS_NAME_RESERVED": fill(ENUM, "A = 1;", "reserved 1;", 'reserved "A";'),
    "RESERVED_MESSAGE_NO_DELETE": fill(MESSAGE, "reserved 1 to 3;", "reserved 1, 3;", "reserved 1, 2 to 4;"),
    "RESERVED_ENUM_NO_DELETE": fill(ENUM, 'reserved "A";', "", 'reserved "A", "B";'),
    "EXTENSION_MESSAGE_NO_DELETE": fill(P2 + "message M { extensions %s; }", "1 to 5", "1 to 4", "1 to max"),
    "ONEOF_NO_DELETE": fill(MESSAGE, f"oneof o {{ {A} }} optional {B}", A + B, f"oneof o {{ {A} }} {B}"),
    "RPC_NO_DELETE": fill(RPC, CALL, "", CALL + "rpc Q(A) returns (A);"),
    "RPC_SAME_REQUEST_TYPE": fill(RPC, CALL, "rpc R(B) returns (A);", "rpc R(A) returns (B);"),
    "RPC_SAME_RESPONSE_TYPE": fill(RPC, CALL, "rpc R(A) returns (B);", "rpc R(B) returns (A);"),
    "RPC_SAME_CLIENT_STREAMING": fill(
        RPC, CALL, "rpc R(stream A) returns (A);", "rpc R(A) returns (stream A);"
    ),
    "RPC_SAME_SERVER_STREAMING": fill(
        RPC, CALL, "rpc R(A) returns (stream A);", "rpc R(stream A) returns (A);"
    ),
    "RPC_SAME_IDEMPOTENCY_LEVEL": fill(
        RPC % "rpc R(A) returns (A) { %s }",
        "",
        "option idempotency_level = IDEMPOTENT;",
        "option deprecated = true;",
    ),
    "FILE_SAME_PACKAGE": fill('syntax = "proto3"; package %s;', "s", "t", " s "),
    "FILE_SAME_SYNTAX": fill("%s package s;", 'syntax = "proto2";', 'syntax = "proto3";', ""),
    "FILE_SAME_OPTIMIZE_FOR": file_option("optimize_for", "SPEED", "CODE_SIZE"),
    **{
        f"FILE_SAME_{name.upper()}": file_option(name, "true", "false")
        for name in (
            "cc_enable_arenas",
            "java_multiple_files",
            *(f"{x}_generic_services" for x in ("cc", "java", "py")),
        )
    },
    **{
        f"FILE_SAME_{name.upper()}": file_option(name, '"a"', '"b"')
        for name in (
            *("csharp_namespace", "go_package", "java_outer_classname", "java_package", "objc_class_prefix"),
            *("php_class_prefix", "php_metadata_namespace", "php_namespace", "ruby_package", "swift_prefix"),
        )
    },
    "MESSAGE_NO_REMOVE_STANDARD_DESCRIPTOR_ACCESSOR": fill(
        MESSAGE % "option no_standard_descriptor_accessor = %s;", "false", "true", " false"
    ),
    "MESSAGE_SAME_JSON_FORMAT": fill(
        ED + "message M { %s }", "", LEGACY_JSON, "option features.json_format = ALLOW;"
    ),
    "ENUM_SAME_JSON_FORMAT": fill(
        ED + "enum E { %s Z = 0; }", "", LEGACY_JSON, "option features.json_format = ALLOW;"
    ),
    "ENUM_SAME_TYPE": fill("%s enum E { Z = 0; }", P3, P2, ED),
    "MESSAGE_SAME_REQUIRED_FIELDS": fill(P2 + "message M { %s }", "", f"required {A}", f"optional {A}"),
    "ENUM_VALUE_SAME_NAME": fill(ENUM, "A = 1;", "B = 1;", "option allow_alias = true; A = 1; B = 1;"),
    "FIELD_SAME_NAME": fill(MESSAGE, A, "int32 b = 1;", "int64 a = 1;"),
    "FIELD_SAME_JSON_NAME": fill(
        MESSAGE, A, 'int32 a = 1 [json_name = "b"];', 'int32 b = 1 [json_name = "a"];'
    ),
    "FIELD_SAME_ONEOF": fill(MESSAGE, A, f"oneof o {{ {A} }}", f"optional {A}"),
    "FIELD_SAME_CARDINALITY": fill(MESSAGE, A, f"optional {A}", "int64 a = 1;"),
    "FIELD_WIRE_JSON_COMPATIBLE_CARDINALITY": fill(MESSAGE, A, f"repeated {A}", f"optional {A}"),
    "FIELD_WIRE_COMPATIBLE_CARDINALITY": fill(MESSAGE % "%s a = 1;", "repeated M", "M", "map<int32, int32>"),
    "FIELD_SAME_TYPE": fill(MESSAGE % "%s a = 1;", "int32", "uint32", "optional int32"),
    "FIELD_WIRE_JSON_COMPATIBLE_TYPE": fill(MESSAGE % "%s a = 1;", "int32", "int64", "uint32"),
    "FIELD_WIRE_COMPATIBLE_TYPE": fill(MESSAGE % "%s a = 1;", "string", "int64", "bytes"),
    "FIELD_SAME_DEFAULT": fill(P2 + "message M { optional int32 a = 1 [default = %s]; }", "16", "17", "0x10"),
    "FIELD_SAME_JSTYPE": fill(
        MESSAGE % "int64 a = 1 %s;", "", "[jstype = JS_STRING]", "[jstype = JS_NORMAL]"
    ),
    "FIELD_SAME_CPP_STRING_TYPE": fill(MESSAGE % "bytes a = 1 %s;", "", "[ctype = CORD]", "[ctype = STRING]"),
    "FIELD_SAME_UTF8_VALIDATION": fill("%s message M { repeated string a = 1; }", P3, P2, ED),
    "FIELD_SAME_JAVA_UTF8_VALIDATION": fill(
        "%s message M { repeated string a = 1; }", P3, P2, P2 + "option java_string_check_utf8 = true;"
    ),
    "FIELD_NO_REUSE_NUMBER": fill(MESSAGE, A, "string b = 1;", "reserved 1; string b = 2;"),
    "FIELD_NO_REUSE_NAME": fill(MESSAGE, A, "reserved 1; int32 a = 2;", "reserved 1;" + B),
    "FIELD_NO_SWAP_NUMBERS": fill(MESSAGE, A + B, "int32 a = 2; int32 b = 1;", B + A),
    "ENUM_VALUE_NO_REUSE_NUMBER": fill(ENUM, "A = 1;", "B = 1;", "reserved 1; B = 2;"),
    "ENUM_VALUE_NO_REUSE_NAME": fill(ENUM, "A = 1;", "reserved 1; A = 2;", "reserved 1; B = 2;"),
    "ENUM_VALUE_NO_SWAP_NUMBERS": fill(ENUM, "A = 1; B = 2;", "A = 2; B = 1;", "B = 2; A = 1;"),
    "ENUM_VALUE_ADDED": fill(ENUM, "A = 1;", "A = 1; B = 2;", "reserved 1;"),
    "FIELD_NO_NARROW_TYPE": fill(MESSAGE % "%s a = 1;", "uint32", "int32", "int64"),
    "MESSAGE_SAME_INDEX": fill(
        P3 + "%s", "message M {}", "message N {} message M {}", "message M {} message N {}"
    ),
    "FIELD_NO_TIGHTEN_VALIDATION": fill(STRING_RULES, "min_len: 2", "min_len: 3", "min_len: 1"),
    "FIELD_NO_LOOSEN_VALIDATION": fill(STRING_RULES, "max_len: 2", "max_len: 3", "max_len: 1"),
    "FIELD_NO_DELETE_VALIDATION": fill(STRING_RULES, "uuid: true", "", 'uuid: true, example: "x"'),
    "MESSAGE_NO_TIGHTEN_VALIDATION": fill(MESSAGE_RULES, "", CEL % "x", "int32 c = 3;"),
    "MESSAGE_NO_DELETE_VALIDATION": fill(MESSAGE_RULES, CEL % "x", "", CEL % "reworded"),
    "MESSAGE_NO_LOOSEN_VALIDATION": fill(MESSAGE_RULES, ONE_OF % "true", ONE_OF % "false", ONE_OF % " true"),
}


@pytest.fixture(scope="module")
def schemas():
    flat = iter(compiled([files for case in CASES.values() for files in case]))
    return {name: (next(flat), next(flat), next(flat)) for name in CASES}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_rule_reports_its_change_and_not_a_harmless_one(rule, schemas):
    old, breaking, harmless = schemas[rule.id]
    findings = findings_between(old, breaking, [rule])
    assert findings
    assert all(
        each.old and each.new and each.old != each.new and each.breaks and each.fix for each in findings
    )
    assert findings_between(old, harmless, [rule]) == []


def test_validation_terms_are_compared_by_what_they_accept():
    changes = {
        ("int32.gt = 0", "int32.gte = 1"): set(),
        ("required = false", "repeated.min_items = 0"): set(),
        ("int32.gte = 0", "int32.gt = 0"): {"TIGHTEN"},
        ("int32.lt = 10", "int32.lte = 10"): {"LOOSEN"},
        ("int32 = {in: [1, 2]}", "int32 = {in: [2, 1]}"): set(),
        ("int32 = {in: [1, 2]}", "int32 = {in: [1, 3]}"): {"TIGHTEN"},
        ("int32 = {in: [1, 2]}", "int32 = {in: [1, 2, 3]}"): {"LOOSEN"},
        ("int32 = {not_in: [1]}", "int32 = {not_in: [1, 2]}"): {"TIGHTEN"},
        ("required = false", "required = true"): {"TIGHTEN"},
        ("ignore = IGNORE_UNSPECIFIED", "ignore = IGNORE_ALWAYS"): {"DELETE"},
    }
    template = VALIDATED % "int32 a = 1 [(buf.validate.field).%s];"
    flat = iter(compiled([files for pair in changes for files in fill(template, *pair)]))
    found = {
        pair: {each.rule.split("_")[2] for each in findings_between(next(flat), next(flat))}
        for pair in changes
    }
    assert found == changes


def test_a_new_field_must_accept_the_records_that_lack_it():
    refuses = {
        ("string", "string.min_len = 1"): True,
        ("string", "string.uuid = true"): True,
        ("string", 'string.pattern = "^[A-Z]{3}$"'): True,
        ("int32", "int32.gt = 0"): True,
        ("int32", "int32 = {in: [1, 2]}"): True,
        ("int32", "int32 = {not_in: [0]}"): True,
        ("repeated string", "repeated.min_items = 1"): True,
        ("map<string, string>", "map.min_pairs = 1"): True,
        ("optional string", "required = true"): True,
        ("optional string", "string.min_len = 1"): False,
        ("string", "string = {min_len: 0, max_len: 5}"): False,
        ("string", 'string.pattern = "^[A-Z]*$"'): False,
        ("string", "string.uuid = true, (buf.validate.field).ignore = IGNORE_IF_ZERO_VALUE"): False,
        ("string", "required = true, (buf.validate.field).ignore = IGNORE_ALWAYS"): False,
        ("int32", "int32.gte = 0"): False,
        ("int32", "int32 = {gt: 9, lt: 5}"): False,
        ("repeated string", "repeated.items.string.min_len = 1"): False,
    }
    declarations = (f"{kind} a = 1 [(buf.validate.field).{term}];" for kind, term in refuses)
    old, *news = compiled(fill(VALIDATED, "", *declarations))
    assert {
        case: bool(findings_between(old, new)) for case, new in zip(refuses, news, strict=True)
    } == refuses
