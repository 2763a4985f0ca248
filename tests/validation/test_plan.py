"""The plan is frozen, and the code that is written from it can be followed."""

import traceback
from dataclasses import FrozenInstanceError

import pytest

from gateway.formats.faults import MalformedError
from gateway.validation.plan import fields_read
from gateway.validation.python.compiler import compile_payloads
from gateway.validation.python.function import for_payloads
from tests.validation.columns.cases import validator_of
from tests.validation.harness import field, record

SCHEMA = record(paid="boolean", total="int", notes=record("Notes", text="string"))


def compiled():
    rule = {"type": "custom", "engine": "cel", "implementation": "paid || total == 0"}
    validator = validator_of("avro", SCHEMA, [field("total", "integer", {"minimum": 0})], [rule])
    return compile_payloads(
        validator.stream, validator.resolver.own_writer, validator.limits
    ), validator.schema


def test_the_plan_says_what_each_step_reads_and_writing_it_again_gives_the_same_code():
    first, schema = compiled()
    assert list(map(fields_read, first.plan.steps.rules)) == [{"total"}, {"paid", "total"}]
    assert for_payloads(first.plan, schema).__doc__ == first.validate.__doc__


def test_nothing_more_can_be_bound_once_the_plan_is_made():
    root = compiled()[0].plan.record.root
    with pytest.raises(FrozenInstanceError):
        root.member("notes")
    with pytest.raises(FrozenInstanceError):
        root.members["total"].read_whole()


def test_a_traceback_shows_the_generated_line():
    with pytest.raises(MalformedError) as caught:
        compiled()[0].validate(b"\2", 0, [], None, None, None, 0, False, None, None)
    assert traceback.extract_tb(caught.tb)[-1].line.startswith("raise MALFORMED_ERROR_1(A_BOOLEAN_IS_NEITHER")
