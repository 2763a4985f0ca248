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


def test_a_sample_of_bufs_cases_gives_the_same_through_the_command(compare):
    for case in cases("buf")[::5]:
        found = compare(case["old"], case["new"], "--category", "PACKAGE").findings
        assert Counter((each["type"], each["path"], each["start_line"]) for each in found) == Counter(
            map(tuple, case["expected"]["PACKAGE"])
        ), case["name"]


def test_scanning_a_text_gives_the_numbers_that_compiling_it_does(buf_cases):
    for case, _, schema in buf_cases:
        scanned = {name: members for text in case["new"].values() for name, members in outline(text).items()}
        types = [
            *(each for each in schema.messages.values() if not each.is_map_entry),
            *schema.enums.values(),
        ]
        assert scanned == {each.full_name: slots_of(each) for each in types}, case["name"]


def broken(compare, pairs, suffix, *flags):
    """The indexes of the (old, new) pairs with errors."""
    old, new = (
        {f"{index}{suffix}": json.dumps(pair[side]) for index, pair in enumerate(pairs)} for side in (0, 1)
    )
    checked = compare(old, new, "--compatibility", "backward", *flags)
    return {
        int(each["path"].removesuffix(suffix)) for each in checked.findings if each["severity"] == "error"
    }


def test_avros_pairs_get_avros_verdicts(compare):
    found = cases("avro")
    errors = broken(compare, [(c["writer"], c["reader"]) for c in found], ".avsc", "--category", "RESOLUTION")
    assert [case["name"] for index, case in enumerate(found) if case["compatible"] == (index in errors)] == []


def test_apicurios_pairs_get_its_verdicts_except_where_it_is_wrong(compare):
    found = cases("jsonschema")
    errors = broken(compare, [(case["old"], case["new"]) for case in found], ".schema.json")
    differing = {
        case["name"]: case for index, case in enumerate(found) if case["compatible"] == (index in errors)
    }
    # It reads oneOf as anyOf. In each, this string matched one branch, now matches two, and so is rejected.
    witnesses = {"apicurio#117: Complex: oneOf 1": "seventh", "apicurio#119: Complex: oneOf 3": "abc"}
    assert differing.keys() == witnesses.keys()
    for name, text in witnesses.items():
        assert [jsonschema_rs.is_valid(differing[name][side], text) for side in ("old", "new")] == [
            True,
            False,
        ]
