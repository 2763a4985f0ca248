from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, TypeAdapter

from gateway.breaking.json_schema.check import RULES
from tests.breaking.schemas import obj

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
CARD, CASH, GIFT = (obj(required=["kind"], kind={"const": each}) for each in ("card", "cash", "gift"))
DRAFT = "http://json-schema.org/draft-0{}/schema#"
# A schema, a change that the rule reports under `backward`, and a nearby one that passes altogether.
CASES = {
    "JSON_TYPE_COMPATIBLE": [WHOLE, TEXT, {"type": ["number", "null"]}],
    "JSON_ENUM_COMPATIBLE": [{"enum": [1, "a"]}, {"enum": [True, "a"]}, {"enum": ["a", 1.0, 2]}],
    "JSON_RANGE_COMPATIBLE": [
        WHOLE | {"exclusiveMinimum": 0},
        WHOLE | {"minimum": 2},
        WHOLE | {"minimum": 1},
    ],
    "JSON_SIZE_COMPATIBLE": [{"enum": ["ab", "abc"]}, {"maxLength": 2}, {"maxLength": 3}],
    "JSON_STRING_COMPATIBLE": [{"enum": ["ab"]}, {"pattern": "^b"}, {"pattern": "^a"}],
    "JSON_UNIQUE_ITEMS_COMPATIBLE": [{"type": "array"}, {"uniqueItems": True}, {"uniqueItems": False}],
    "JSON_REQUIRED_COMPATIBLE": [obj(required=["a"]), obj(required=["a", "b"]), obj()],
    "JSON_PROPERTY_ALLOWED": [obj(True, a=TEXT), obj(True), obj(True, a=TEXT, b=TEXT)],
    "JSON_OPEN_PROPERTY_CHANGED": [obj(a=TEXT), obj(a=TEXT, b=TEXT), obj()],
    "JSON_BRANCH_READABLE": [{"anyOf": [TEXT, WHOLE]}, {"anyOf": [TEXT]}, {"type": ["string", "integer"]}],
    "JSON_ONE_OF_EXCLUSIVE": [
        {"oneOf": [CARD, CASH]},
        {"oneOf": [CARD, CASH, obj()]},
        {"oneOf": [GIFT, CARD, CASH]},
    ],
    "JSON_SAME_UNKNOWN_KEYWORD": [
        obj(a=TEXT | {"nullable": True}),
        obj(a=TEXT),
        obj(a=TEXT | {"nullable": True, "x-owner": "orders", "example": "A-1"}),
    ],
    "JSON_CHANGE_CLASSIFIED": [
        {"$ref": DRAFT.format(4)},
        {"$ref": DRAFT.format(7)},
        {"$ref": DRAFT.format(4), "title": "A"},
    ],
    "JSON_DEFINITION_NO_DELETE": [
        {"$defs": {"a": TEXT, "b": WHOLE}},
        {"$defs": {"a": TEXT}},
        {"definitions": {"c": CARD, "b": WHOLE, "a": TEXT}},
    ],
}


@pytest.fixture
def schemas(compare):
    return lambda old, new, *flags: compare({"a.schema.json": old}, {"a.schema.json": new}, *flags)


@pytest.mark.parametrize("rule", [each.id for each in RULES if each.id != "JSON_REFERENCE_RESOLVES"])
def test_rule_reports_its_change_and_not_a_harmless_one(rule, schemas):
    old, breaking, harmless = CASES[rule]
    finding = schemas(old, breaking, "--compatibility", "backward").only(rule)
    assert finding["old"] != finding["new"] and finding["breaks"] and finding["fix"]
    assert schemas(old, harmless, "--compatibility", "backward").findings == []


def test_an_optional_property_only_warns_in_an_open_object_and_breaks_old_readers_of_a_closed_one(schemas):
    opened = schemas(obj(a=TEXT), obj(a=TEXT, b=TEXT))
    assert (opened.status, opened.rules("warning")) == (0, {"JSON_OPEN_PROPERTY_CHANGED"})
    assert schemas(obj(True, a=TEXT), obj(True, a=TEXT, b=TEXT)).only("JSON_PROPERTY_ALLOWED")["breaks"] == [
        "old readers"
    ]


def test_a_reference_is_followed_into_a_yaml_file_and_reported_there(compare):
    def files(limit):
        money = f"$defs:\n  amount:\n    type: number\n    maximum: {limit}\n"
        return {
            "order.json": obj(total={"$ref": "types/money.yaml#/$defs/amount"}),
            "types/money.yaml": money,
        }

    finding = compare(files(100), files(50)).only("JSON_RANGE_COMPATIBLE")
    assert (finding["path"], finding["start_line"], finding["old"], finding["new"]) == (
        "types/money.yaml",
        4,
        "100",
        "50",
    )


@pytest.mark.parametrize(("draft", "status"), [("draft-07", 0), ("draft/2020-12", 100)])
def test_keywords_beside_a_reference_count_only_in_later_drafts(schemas, draft, status):
    def schema(**beside):
        head = {"$schema": f"https://json-schema.org/{draft}/schema", "definitions": {"text": TEXT}}
        return head | obj(a={"$ref": "#/definitions/text", **beside})

    assert schemas(schema(), schema(maxLength=3)).status == status


def test_draft_4_and_2020_spellings_of_one_schema_are_compatible(schemas):
    old = {
        "items": [{"minimum": 0, "exclusiveMinimum": True}],
        "additionalItems": False,
        "dependencies": {"a": ["b"]},
    }
    new = {"prefixItems": [{"exclusiveMinimum": 0}], "items": False, "dependentRequired": {"a": ["b"]}}
    assert schemas(old, new).findings == []


def test_an_unknown_keyword_counts_through_references_and_not_where_it_only_moves(schemas):
    def schema(*branches):
        return {"components": {"a": {"anyOf": list(branches)}}} | obj(a={"$ref": "#/components/a"})

    small, large = (WHOLE | {"connect.type": each} for each in ("int8", "int64"))
    assert schemas(schema(TEXT, small), schema(small, TEXT)).findings == []
    finding = schemas(schema(TEXT, small), schema(large, TEXT)).only("JSON_SAME_UNKNOWN_KEYWORD")
    assert (finding["old"], finding["new"]) == ('"int8"', '"int64"')


def test_a_fault_deep_in_a_recursive_schema_is_found(schemas):
    old, new = (obj(children={"items": {"$ref": "#"}}, name=each) for each in (TEXT, WHOLE))
    assert "name changed its type" in schemas(old, new).only("JSON_TYPE_COMPATIBLE")["message"]


def test_the_discriminator_that_pydantic_writes_may_gain_a_branch(schemas):
    class Card(BaseModel):
        kind: Literal["card"]

    class Cash(BaseModel):
        kind: Literal["cash"]

    class Gift(BaseModel):
        kind: Literal["gift"]

    old, new = (
        TypeAdapter(Annotated[each, Field(discriminator="kind")]).json_schema()
        for each in (Card | Cash, Card | Cash | Gift)
    )
    assert old["discriminator"] != new["discriminator"]
    assert schemas(old, new, "--compatibility", "backward").findings == []
    assert schemas(new, old, "--compatibility", "backward").rules() == {"JSON_BRANCH_READABLE"}


def test_an_object_that_is_closed_over_its_parts_is_judged_by_their_names(schemas):
    def schema(*parts):
        return {"allOf": list(parts), "unevaluatedProperties": False}

    old = schema(obj(a=TEXT), obj(b=WHOLE))
    assert schemas(old, schema(obj(a=TEXT, b=WHOLE))).findings == []
    wider = schema(obj(a=TEXT, c=TEXT), obj(b={"type": "number"}))
    assert schemas(old, wider, "--compatibility", "backward").status == 0
    assert schemas(old, wider).only("JSON_PROPERTY_ALLOWED")["element"] == "c"
    assert schemas(schema({"patternProperties": {"^a": TEXT}}), old).status == 100


def test_a_fault_is_told_of_the_branch_with_the_same_tag(schemas):
    def union(held):
        bodies = {"start": obj(a=held, b=held), "end": obj(a=WHOLE, b=WHOLE)}
        return {"anyOf": [{"type": "array", "prefixItems": [{"const": k}, v]} for k, v in bodies.items()]}

    findings = schemas(union(WHOLE), union(TEXT)).findings
    assert {each["element"] for each in findings} == {"[1].a", "[1].b"}
