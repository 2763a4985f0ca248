import subprocess
import sys

import pytest
from google.protobuf import descriptor_pool, message_factory

from gateway.formats.protobuf.compiler import compile_sources
from gateway.validation.protovalidate_rules import protovalidate_check, uncompilable_rules
from tests.support.messages import new_message

SCHEMA = """
syntax = "proto3";
import "buf/validate/validate.proto";
message Item { string sku = 1 [(buf.validate.field).string.min_len = 3]; }
message Order {
  option (buf.validate.message).cel = {id: "not_test", expression: "this.n == 5 ? 'no ' + this.email : ''"};
  string email = 1 [(buf.validate.field).string.email = true];
  repeated Item items = 2;
  map<string, Item> by_name = 3;
  int32 n = 4 [(buf.validate.field).cel = {id: "ratio", expression: "10 / (this - 1) > -100"}];
  string note = 5 [(buf.validate.field).cel = {id: "short", expression: "size(this) > 3 ? this : ''"}];
}
message Parent { Parent parent = 1; map<string, Item> items = 2; }
message Choice { oneof kind { option (buf.validate.oneof).required = true; int32 a = 1; } }
message Plain { Plain next = 1; string name = 2 [deprecated = true]; }
message Wrong { int32 x = 1 [(buf.validate.field).string.min_len = 3]; }
message HoldsWrong { Wrong wrong = 1; }
message Slow {
  repeated int32 x = 1 [(buf.validate.field).cel_expression = "this.all(a, this.all(b, a + b >= 0))"];
}
"""


@pytest.fixture(scope="module")
def pool():
    pool = descriptor_pool.DescriptorPool()
    for file in compile_sources({"shop.proto": SCHEMA}).file:
        pool.Add(file)
    return pool


def check(pool, name, classified=(), **values):
    descriptor = pool.FindMessageTypeByName(name)
    message = new_message(message_factory.GetMessageClass(descriptor), values)
    return protovalidate_check(descriptor, frozenset(classified))(message)


def test_a_message_that_keeps_its_rules_passes(pool):
    assert check(pool, "Order", email="a@example.com", items=[{"sku": "abc"}]) == []


def test_each_broken_rule_is_named_with_its_place_and_value(pool):
    found = check(pool, "Order", email="x", items=[{"sku": "abc"}, {"sku": "a"}], by_name={"k": {}})
    assert [(v.code, v.rule, v.field, v.declared_field, v.message) for v in found] == [
        ("expression", "email.string.email", "email", "email", '"x" must be a valid email address'),
        (
            "expression",
            "items.sku.string.min_len",
            "items[1].sku",
            "items.sku",
            '"a" must be at least 3 characters',
        ),
        (
            "expression",
            "by_name.sku.string.min_len",
            'by_name["k"].sku',
            "by_name.sku",
            '"" must be at least 3 characters',
        ),
    ]


def test_classified_values_stay_out_of_messages_places_and_rules_own_texts(pool):
    values = {"email": "secret", "n": 5, "note": "secret", "by_name": {"secret": {"sku": "§"}}}
    assert sum("secret" in str(found) for found in check(pool, "Order", **values)) == 4
    hidden = check(pool, "Order", {"email", "note", "by_name"}, **values)
    assert len(hidden) == 4
    assert "secret" not in repr(hidden)
    assert "§" not in repr(hidden)


def test_rules_are_found_in_nested_messages_and_on_oneofs(pool):
    assert [v.field for v in check(pool, "Parent", parent={"items": {"a": {}}})] == ['parent.items["a"].sku']
    assert [v.rule for v in check(pool, "Choice")] == ["kind.required"]


def test_a_rule_that_cannot_be_evaluated_fails(pool):
    (violation,) = check(pool, "Order", email="a@example.com", n=1)
    assert violation.code == "expression"
    assert "divide by zero" in violation.message


def test_too_much_work_is_a_limit(pool):
    assert [violation.code for violation in check(pool, "Slow", x=range(3000))] == ["limit"]


def test_a_rule_that_does_not_compile_is_found_without_a_record(pool):
    (problem,) = uncompilable_rules(pool.FindMessageTypeByName("HoldsWrong"))
    assert '"Wrong.x"' in problem
    assert uncompilable_rules(pool.FindMessageTypeByName("Order")) == []


def test_a_message_without_rules_has_no_check_though_its_file_has_some(pool):
    assert protovalidate_check(pool.FindMessageTypeByName("Plain"), frozenset()) is None


def test_protovalidate_is_not_imported_for_a_schema_without_rules():
    script = """
import sys
from google.protobuf.struct_pb2 import Struct
from gateway.validation.protovalidate_rules import protovalidate_check
assert protovalidate_check(Struct.DESCRIPTOR, frozenset()) is None
assert "protovalidate" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
