import pytest

from gateway.breaking.avro.check import RULES
from gateway.formats.source import Format
from tests.breaking.schemas import enum, field, record


def holding(*types):
    return [record(field("a", each)) for each in types]


def fixed(size, **more):
    return {"type": "fixed", "name": "Hash", "size": size, **more}


def decimal(precision, scale, **more):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale, **more}


def instant(unit):
    return {"type": "long", "logicalType": f"timestamp-{unit}"}


A, B = field("a", id=1, default=""), field("b", id=2, default="")
# A schema, a change that the rule reports, and a nearby one that passes altogether.
CASES = {
    "AVRO_TYPE_COMPATIBLE": holding("string", "int", "bytes"),
    "AVRO_UNION_BRANCH_READABLE": holding(["null", "int"], "int", ["int", "null"]),
    "AVRO_SAME_NAME": [record(), record(name="Sale"), record(doc="Sold")],
    "AVRO_SAME_NAMESPACE": [record(namespace="a"), record(namespace="b"), record(name="a.Order")],
    "AVRO_TYPE_NO_DELETE": [[record(), enum("A")], [record()], [fixed(4), enum("A"), record()]],
    "AVRO_SCHEMA_LEGAL": holding(["null", "int"], ["null", "int", "int"], ["int", "null"]),
    "AVRO_FIXED_SAME_SIZE": holding(fixed(16), fixed(32), fixed(16, doc="MD5")),
    "AVRO_ENUM_SYMBOL_READABLE": holding(
        enum("A", "B", default="A"), enum("A"), enum("A", "B", "C", default="A")
    ),
    "AVRO_FIELD_HAS_DEFAULT": [record(), record(field("a")), record(field("a", default=""))],
    "AVRO_SAME_LOGICAL_TYPE": holding(
        ["null", instant("millis")], ["null", instant("micros")], [instant("millis"), "null"]
    ),
    "AVRO_SAME_DECIMAL": holding(decimal(9, 2), decimal(9, 3), decimal(9, 2, doc="Net")),
    "AVRO_SAME_UNIT": [
        record(field("a", unit="g")),
        record(field("a", unit="kg")),
        record(field("a", {"type": "string", "unit": "g"})),
    ],
    "AVRO_FIELD_SAME_DEFAULT": [record(field("a", "double", default=each)) for each in (1, 2, 1.0)],
    "AVRO_ENUM_SAME_DEFAULT": holding(
        enum("A", "B", default="A"), enum("A", "B", default="B"), enum("B", "A", default="A")
    ),
    "AVRO_FIELD_NO_REUSE_NAME": [
        record(reserved=["a"]),
        record(A, reserved=["a"]),
        record(B, reserved=["a"]),
    ],
    "AVRO_FIELD_SAME_ID": [record(A), record(field("a", default="")), record(B, A)],
    "AVRO_FIELD_NO_DELETE_UNLESS_RESERVED": [record(A, B), record(A), record(A, reserved=[2, "b"])],
    "AVRO_RESERVED_NO_DELETE": [record(reserved=[1, 2]), record(reserved=[1]), record(reserved=[3, 2, 1])],
    "FIELD_NO_REUSE_NUMBER": [
        record(A),
        record(B | {"field-id": 1}),
        record(A | {"name": "b", "aliases": ["a"]}),
    ],
    "FIELD_NO_REUSE_NAME": [record(A), record(A | {"field-id": 2}), record(A, B)],
    "FIELD_NO_SWAP_NUMBERS": [record(A, B), record(A | {"field-id": 2}, B | {"field-id": 1}), record(B, A)],
}


@pytest.fixture
def avro(compare):
    return lambda old, new, *flags: compare({"a.avsc": old}, {"a.avsc": new}, *flags)


@pytest.mark.parametrize("rule", [each.id for each in RULES if Format.AVRO in each.pair.formats])
def test_rule_reports_its_change_and_not_a_harmless_one(rule, avro):
    old, breaking, harmless = CASES[rule]
    found = [each for each in avro(old, breaking).findings if each["type"] == rule]
    assert found
    assert all(each["old"] != each["new"] and each["breaks"] and each["fix"] for each in found)
    assert avro(old, harmless).findings == []


@pytest.mark.parametrize(
    ("mode", "widened", "narrowed"),
    [("backward", 0, 100), ("forward", 100, 0), ("full", 100, 100), ("none", 0, 0)],
)
def test_the_mode_chooses_who_must_be_able_to_read(avro, mode, widened, narrowed):
    assert avro(*holding("int", "long"), "--compatibility", mode).status == widened
    assert avro(*holding("long", "int"), "--compatibility", mode).status == narrowed


def test_a_change_that_breaks_both_ways_is_one_finding_at_its_line(avro):
    text = '{"type": "record", "name": "Order", // Sold.\n "fields": [\n  {"name": "a",\n   "type": "%s"}]}'
    [finding] = avro(text % "int", text % "string").findings
    assert (finding["start_line"], finding["start_column"]) == (4, 4)
    assert finding["breaks"] == ["old readers", "new readers", "stored data"]


def test_resolution_alone_passes_milliseconds_to_microseconds_as_apache_does(avro):
    assert avro(*holding(instant("millis"), instant("micros")), "--category", "RESOLUTION").status == 0


def test_a_default_of_the_wrong_type_is_no_default(avro):
    assert (
        "not of its type"
        in avro(record(), record(field("a", default=None))).only("AVRO_FIELD_HAS_DEFAULT")["message"]
    )


@pytest.mark.parametrize("taken", [record(A, reserved=[7]), record(A, field("c", id=7, default=""))])
def test_a_reserved_or_taken_id_cannot_be_given_out(avro, taken):
    new = taken | {"fields": [*taken["fields"], B | {"field-id": 7}]}
    assert avro(taken, new).rules() == {"FIELD_NO_REUSE_NUMBER"}


def test_a_fault_in_a_type_from_another_file_is_told_once_in_that_file(compare):
    def files(zip_type):
        address = record(field("zip", zip_type), name="Address", namespace="shop")
        return {"order.avsc": record(field("to", "Address"), namespace="shop"), "types/common.avsc": address}

    [finding] = compare(files("string"), files("int")).findings
    assert (finding["type"], finding["path"]) == ("AVRO_TYPE_COMPATIBLE", "types/common.avsc")


def test_a_record_that_holds_itself_is_compared(avro):
    old, new = (record(field("next", ["null", "Order"]), field("a", each)) for each in ("int", "string"))
    assert len(avro(old, new).findings) == 1


NUMBERS = {"type": "array", "items": "int"}


@pytest.mark.parametrize(
    ("held", "fitting", "unfitting"),
    [
        (enum("A", "B"), "B", "C"),
        ("int", 1, True),
        ("double", "NaN", ""),
        (NUMBERS, [1], ["1"]),
        ({"type": "map", "values": ["null", NUMBERS]}, {"a": None, "b": []}, {"a": 1}),
        (record(field("x"), field("y", default=""), name="Point"), {"x": ""}, {}),
    ],
)
def test_a_default_must_fit_all_the_way_down(avro, held, fitting, unfitting):
    assert avro(record(), record(field("a", held, default=fitting))).findings == []
    assert avro(record(), record(field("a", held, default=unfitting))).rules() == {
        "AVRO_FIELD_HAS_DEFAULT",
        "AVRO_SCHEMA_LEGAL",
    }


def test_the_unit_of_an_arrays_items_is_the_fields(avro):
    weights = ({"type": "array", "items": {"type": "long", "unit": each}} for each in ("g", "kg"))
    assert avro(*holding(*weights)).only("AVRO_SAME_UNIT")["new"] == '"kg"'


def test_a_decimal_of_kafka_connect_keeps_its_scale(avro):
    named = {"type": "bytes", "connect.name": "org.apache.kafka.connect.data.Decimal"}
    amounts = (named | {"connect.parameters": {"scale": each}} for each in "24")
    assert avro(*holding(*amounts)).rules() == {"AVRO_SAME_DECIMAL"}


def test_an_enum_with_a_symbol_twice_does_not_parse(avro):
    checked = avro(*holding(enum("A"), enum("A", "A")))
    assert checked.status == 2
    assert "distinct" in checked.err


def test_categories_that_leave_a_schema_unchecked_are_pointed_out(avro):
    assert (
        "no rule of the given --category applies to a.avsc"
        in avro(*holding("int", "string"), "--category", "WIRE").err
    )
    assert avro(*holding("int", "string"), "--category", "RESOLUTION").err == ""
