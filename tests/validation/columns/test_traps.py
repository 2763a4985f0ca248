"""Records that are made to fool the columns, each beside one that they must pass."""

from decimal import Decimal

import pytest

from gateway.formats.avro.binary import sized, written_long
from gateway.limits import Limits
from gateway.validation.columns.patterns import shapes_of
from tests.validation.columns.cases import validator_of
from tests.validation.columns.comparing import Comparison
from tests.validation.harness import avro_bytes, field, record, summary

LONGS = {"type": "array", "items": "long"}
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 2}
MOST = 2**63 - 1


def cel(text):
    return [{"type": "custom", "engine": "cel", "implementation": text}]


def outcomes(validator, *records):
    """Gives, for each record, `columns` if it passed there, and else the validator's codes."""
    comparison = Comparison(validator)
    verdicts = comparison(list(records))
    return [
        "columns" if passed else summary(found)
        for passed, found in zip(comparison.by_column, verdicts, strict=True)
    ]


def judged(schema, rule, *values, properties=()):
    validator = validator_of("avro", schema, properties, cel(rule) if rule else ())
    return outcomes(validator, *(avro_bytes(schema, each) for each in values))


@pytest.mark.parametrize(
    ("rule", "good", "wraps"),
    [
        ("a + b < 0", (-2, 1), (MOST, 1)),
        ("a - b > 0", (2, 1), (-MOST, 2)),
        ("a * b == 0", (0, 5), (2**32, 2**32)),
        ("-a < b", (1, 0), (-MOST - 1, 0)),
        ("a / b < 0", (-4, 2), (-MOST - 1, -1)),
        ("a % b == 0", (4, 2), (4, 0)),
        ("a + b < 0 || false", (-2, 1), (MOST, 1)),
        ("!(a + b > 0)", (-2, 1), (MOST, 1)),
        ("(a + b < 0 ? 1 : 2) == 1", (-2, 1), (MOST, 1)),
    ],
)
def test_an_integer_that_wraps_is_no_pass(rule, good, wraps):
    values = [dict(zip("ab", each, strict=True)) for each in (good, wraps)]
    assert judged(record(a="long", b="long"), rule, *values) == ["columns", ["expression"]]


def test_a_sum_that_wraps_is_no_pass():
    values = {"a": [-1, -2]}, {"a": [MOST, 1]}, {"a": [MOST, 1, -5]}
    assert judged(record(a=LONGS), "a.sum() != 0", *values) == ["columns", ["expression"], ["expression"]]


def test_a_decimal_that_wraps_when_it_is_scaled_is_no_pass():
    values = {"a": Decimal("-0.01")}, {"a": Decimal("9999999999999999.99")}
    assert judged(record(a=MONEY), "a + 0.001 < 0", *values) == ["columns", ["expression"]]


def test_a_time_that_wraps_in_nanoseconds_is_no_pass():
    schema = record(at={"type": "long", "logicalType": "timestamp-millis"})
    values = {"at": 5}, {"at": 2**64 // 10**6 + 1}
    assert judged(schema, "at < timestamp('1971-01-01T00:00:00Z')", *values) == ["columns", ["expression"]]


def test_a_length_that_points_into_the_next_record_is_no_pass():
    validator, good = validator_of("avro", record(a="string", b="int")), sized(b"ab") + b"\2"
    reaching = written_long(3 + len(good) - 1) + b"ab\2"
    assert outcomes(validator, good, reaching, good, good[:-1], good) == [
        *("columns", ["malformed"], "columns", ["malformed"], "columns")
    ]


def test_a_protobuf_length_that_leaves_its_message_is_no_pass():
    validator = validator_of(
        "protobuf", 'syntax = "proto3"; message A { B b = 1; int32 n = 2; } message B { string s = 1; }'
    )
    good, into_parent, into_neighbour = b"\n\3\n\1a\x10\1", b"\n\3\n\3a\x10\1", b"\n\5\n\3a"
    assert outcomes(validator, good, into_parent, into_neighbour, b"\x10\1") == [
        *("columns", ["malformed"], ["malformed"], "columns")
    ]


@pytest.mark.parametrize("size", [1, 30, 55, 56, 57, 64, 112, 113, 200])
def test_a_byte_that_is_not_utf8_is_seen_wherever_it_is_in_a_string(size):
    validator = validator_of("avro", record(a="string", b="string"))
    damaged = [b"a" * at + b"\xff" + b"a" * (size - at - 1) for at in range(size)]
    texts = ["é".encode() * size, *damaged, b"a" * size]
    assert outcomes(validator, *(sized(b"x") + sized(each) for each in texts)) == [
        *("columns", *[["malformed"]] * size, "columns")
    ]


def test_two_halves_of_a_character_in_two_strings_are_no_pass():
    validator = validator_of("avro", record(a="string", b="string"))
    assert outcomes(validator, sized(b"\xc3") + sized(b"\xa9")) == [["malformed"]]


def test_an_entry_that_a_later_one_replaces_does_not_count():
    validator = validator_of("avro", record(a={"type": "map", "values": "int"}), quality=cel("size(a) == 2"))
    entries = [b"\4" + sized(b"k") + b"\0" + sized(key) + b"\0\0" for key in (b"l", b"k")]
    assert outcomes(validator, *entries) == ["columns", ["expression"]]


def test_of_two_members_of_a_oneof_only_the_last_counts():
    schema = 'syntax = "proto3"; message A { oneof one { int32 a = 1; int32 b = 2; } }'
    validator = validator_of("protobuf", schema, quality=cel("has(this.a)"))
    assert outcomes(validator, b"\x08\1", b"\x08\1\x10\1") == ["columns", ["expression"]]


def test_of_a_field_that_comes_twice_only_the_last_counts():
    validator = validator_of(
        "protobuf", 'syntax = "proto3"; message A { int32 a = 1; }', quality=cel("a == 1")
    )
    assert outcomes(validator, b"\x08\1", b"\x08\1\x08\2", b"\x08\2\x08\1") == ["columns", ["expression"], []]


@pytest.mark.parametrize("limit", ["items", "cel_steps", "record_bytes"])
def test_the_limits_hold(limit):
    schema = record(a=LONGS)
    validator = validator_of("avro", schema, quality=cel("a.all(n, n == 0)"), limits=Limits(**{limit: 20}))
    assert outcomes(validator, avro_bytes(schema, {"a": [0] * 21})) == [["limit"]]


def test_the_limit_on_nesting_holds():
    schema = record("Link", next=["null", "Link"])
    validator = validator_of("avro", schema, limits=Limits(nesting=6))
    assert outcomes(validator, b"\2\0", b"\2" * 7 + b"\0") == ["columns", ["limit"]]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("^ord-[0-9]{3}$", "ord-123", ["ord-12a", "ord-123\n", "ord-12٣", "orD-123", "ord-1234"]),
        (r"^[\w.-]+@\S+$", "a.b@c", ["a b@c", "a@", "a@\t"]),
        ("^(ab|cd)+$", "abcd", ["abdc", "ac", "ab" * 32 + "a"]),
        ("^[^,]*$", "é", ["a" * 64 + ",", "é,"]),
    ],
)
def test_strings_of_one_shape_get_one_verdict_and_others_their_own(pattern, good, bad):
    assert shapes_of(pattern) is not None
    properties = [field("a", "string", {"pattern": pattern})]
    values = ({"a": each} for each in (good, *bad))
    assert judged(record(a="string"), None, *values, properties=properties) == [
        "columns",
        *[["pattern a"]] * len(bad),
    ]


@pytest.mark.parametrize(
    "pattern", ["(?i)a", r"\bword", r"\x41", r"\p{L}", "[a&&b]", "[[:alpha:]]", "é", r"(a)\1"]
)
def test_a_pattern_with_anything_unusual_is_matched_in_full(pattern):
    assert shapes_of(pattern) is None
