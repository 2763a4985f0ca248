"""Other projects' own test cases, with the verdicts that they give."""

import json
from collections import Counter

import jsonschema_rs
import pytest

from gateway.breaking.catalog import all_rules
from gateway.breaking.protobuf.catalog import RULES
from gateway.breaking.protobuf.lineages import slots_of
from gateway.breaking.protobuf.outline import outline
from tests.breaking.schemas import compiled, findings_between
from tests.support.environment import corpus

BUF_CATEGORIES = {"FILE", "PACKAGE", "WIRE_JSON", "WIRE", "CSR"}


def cases(name):
    return [json.loads(line) for line in (corpus(name) / "cases.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def buf_cases():
    found = cases("buf")
    return list(
        zip(found, compiled([c["old"] for c in found]), compiled([c["new"] for c in found]), strict=True)
    )


def test_rules_have_bufs_ids_and_categories():
    theirs = json.loads((corpus("buf") / "rules.json").read_text())
    ours = {each.id: set(each.categories) for each in all_rules() if BUF_CATEGORIES & set(each.categories)}
    assert ours == {each["id"]: set(each["categories"]) for each in theirs if not each["deprecated"]}


@pytest.mark.parametrize("category", sorted(BUF_CATEGORIES))
def test_bufs_cases_give_bufs_rule_path_and_line(buf_cases, category):
    rules = [each for each in RULES if category in each.categories]
    for case, old, new in buf_cases:
        expected = case["expected_csr"] if category == "CSR" else case["expected"][category]
        found = [
            (each.rule, str(each.place.path), each.place.line) if each.place else (each.rule, None, 1)
            for each in findings_between(old, new, rules)
        ]
        assert Counter(found) == Counter(map(tuple, expected)), case["name"]


def test_bufs_cases_give_the_same_through_the_command(compare):
    for case in cases("buf"):
        found = compare(case["old"], case["new"], "--category", "PACKAGE").findings
        assert Counter((each["type"], each["path"], each["start_line"]) for each in found) == Counter(
            map(tuple, case["expected"]["PACKAGE"])
        ), case["name"]


def test_scanning_a_text_gives_the_numbers_that_compiling_it_does(buf_cases):
    for case, _, schema in buf_cases:
        scanned = {name: slots for text in case["new"].values() for name, slots in outline(text).items()}
        types = [
            *(each for each in schema.messages.values() if not each.is_map_entry),
            *schema.enums.values(),
        ]
        assert scanned == {each.full_name: slots_of(each) for each in types}, case["name"]


def test_avros_pairs_get_avros_verdicts(compare):
    flags = ("--category", "RESOLUTION", "--compatibility", "backward")
    differing = [
        case["name"]
        for case in cases("avro")
        if compare(
            {"a.avsc": json.dumps(case["writer"])}, {"a.avsc": json.dumps(case["reader"])}, *flags
        ).status
        != (0 if case["compatible"] else 100)
    ]
    assert differing == []


def test_apicurios_pairs_get_its_verdicts_except_where_it_is_wrong(compare):
    differing = [
        case
        for case in cases("jsonschema")
        if compare(
            {"a.schema.json": case["old"]}, {"a.schema.json": case["new"]}, "--compatibility", "backward"
        ).status
        != (0 if case["compatible"] else 100)
    ]
    # It takes a new oneOf branch for harmless, but a short string now matches both, and is rejected.
    assert [case["name"] for case in differing] == ["apicurio#119: Complex: oneOf 3"]
    assert [jsonschema_rs.is_valid(differing[0][side], "abc") for side in ("old", "new")] == [True, False]
