import io
import json
from decimal import Decimal

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.keys.canonical import rank, spell
from gateway.keys.definitions import needs_key_state
from gateway.keys.spread import SpreadDetector
from tests.support.streams import DAY, NOON, Partition, field, replay_headers, stream_of

ID = field("id", primaryKey=True)
ORDERED = {"orderedBy": {"key": ["id"], "field": "step"}}


def test_a_duplicate_in_the_same_batch_or_a_later_one_names_the_first_offset():
    partition = Partition(stream_of(ID))
    assert [partition.codes({"id": name}) for name in "ab"] == [[], []]
    [in_batch] = partition.judge({"id": "b"})
    partition.commit()
    assert partition.judge({"id": "b"}) == [in_batch]
    assert str(in_batch) == 'duplicate: id: "b" was already seen at offset 1'


def test_a_composite_key_is_shown_without_its_classified_part():
    partition = Partition(stream_of(ID, field("email", primaryKey=True, classification="restricted")))
    partition.judge({"id": "a", "email": "a@example.com"})
    [duplicate] = partition.judge({"id": "a", "email": "a@example.com"})
    assert duplicate.message == 'email <classified> with id "a" was already seen at offset 0'


def test_a_corrected_resend_passes_but_a_record_with_only_warnings_is_remembered():
    small = {
        "id": "small",
        "type": "custom",
        "engine": "cel",
        "implementation": "n < 9",
        "severity": "warning",
    }
    count = field("n", "integer", required=True, logicalTypeOptions={"minimum": 0})
    partition = Partition(stream_of(ID, count, quality=[small]))
    assert [partition.codes({"id": "a", "n": n}) for n in (-1, 10, 1)] == [
        ["range"],
        ["expression"],
        ["duplicate"],
    ]


def test_a_record_that_one_key_rejects_is_not_remembered_by_another():
    partition = Partition(stream_of(ID, field("email", unique=True)))
    records = [{"id": "a", "email": "x"}, {"id": "b", "email": "x"}, {"id": "b", "email": "y"}]
    assert [partition.codes(record) for record in records] == [[], ["duplicate"], []]


def test_a_retried_batch_is_not_its_own_duplicate():
    partition = Partition(stream_of(ID))
    partition.judge({"id": "a"})
    partition.rollback()
    assert partition.key_state.pending_entries() == []
    assert partition.codes({"id": "a"}) == []


def test_keys_with_a_null_part_are_skipped():
    partition = Partition(stream_of(field("email", unique=True)))
    assert [partition.codes({"email": None}) for _ in range(2)] == [[], []]


def test_a_key_is_free_once_its_window_has_passed_and_a_rejected_repeat_does_not_extend_it():
    partition = Partition(stream_of(ID))
    times = (NOON, NOON + DAY, NOON + DAY + 1, NOON + DAY + 2)
    assert [partition.codes({"id": "a"}, time) for time in times] == [[], ["duplicate"], [], ["duplicate"]]


def test_without_timestamps_keys_never_expire():
    partition = Partition(stream_of(ID, settings={"uniqueWithin": "1s"}))
    for number in range(5000):
        partition.judge({"id": str(number)}, None)
    partition.commit()
    assert partition.judge({"id": "7"}, None)[0].message.endswith("in record 7")


@pytest.mark.parametrize(
    "pairs", [(("ab", "c"), ("a", "bc")), (("1:a", ""), ("", "1:a")), (("a1:", "b"), ("a", "1:b"))]
)
def test_the_parts_of_a_key_cannot_run_together(pairs):
    partition = Partition(stream_of(field("a", primaryKey=True), field("b", primaryKey=True)))
    assert [partition.codes({"a": a, "b": b}) for a, b in pairs] == [[], []]


def decimal_type(scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": scale}


@pytest.mark.parametrize(
    ("logical_type", "as_json", "avro_type", "as_avro"),
    [
        ("integer", "4800", "int", 4800),
        ("integer", "4800", "long", 4800),
        ("number", "4.8e3", "long", 4800),
        ("number", "4800", decimal_type(2), Decimal("4800.00")),
        ("number", "48.50", decimal_type(4), Decimal("48.5000")),
        ("number", "-0.0", decimal_type(2), Decimal("0.00")),
        ("number", "0.1", "double", 0.1),
        ("number", "0.1", "float", 0.1),
        ("string", '"EU"', {"type": "enum", "name": "Region", "symbols": ["US", "EU"]}, "EU"),
        ("string", '"né"', "bytes", "né".encode()),
        (
            "timestamp",
            '"2026-03-02T13:00:00+01:00"',
            {"type": "long", "logicalType": "timestamp-micros"},
            NOON * 1000,
        ),
    ],
)
def test_a_key_is_the_same_whichever_format_wrote_it(tmp_path, logical_type, as_json, avro_type, as_avro):
    schema = {"type": "record", "name": "Sale", "fields": [{"name": "id", "type": avro_type}]}
    (tmp_path / "sale.avsc").write_text(json.dumps(schema))
    key = field("id", logical_type, primaryKey=True)
    before = Partition(stream_of(key))
    assert before.codes(f'{{"id": {as_json}}}'.encode()) == []
    before.commit()

    after = Partition(
        stream_of(key, folder=tmp_path, settings={"schemaFile": "sale.avsc", "framing": "none"})
    )
    after.changelog = before.changelog
    after.restart(at=1)
    fastavro.schemaless_writer(payload := io.BytesIO(), schema, {"id": as_avro})
    assert after.codes(payload.getvalue()) == ["duplicate"]


def test_values_that_only_look_alike_are_spelt_apart():
    values = [1, "1", True, "True", [1], [[1]], [1, 1], [11], {"1": 1}, Decimal("1.1"), "", [], {}, -1]
    assert len({spell(value) for value in values}) == len(values)
    assert spell({"a": 1, "b": Decimal("2.0"), "c": None}) == spell({"b": 2, "a": 1})


NUMBERS = (
    st.integers() | st.decimals(allow_nan=False, allow_infinity=False) | st.sampled_from([10**90, -(10**90)])
)


@given(st.lists(NUMBERS, min_size=2) | st.lists(st.text(), min_size=2))
def test_ranks_never_put_values_in_the_wrong_order(values):
    ranks = [rank(value) for value in sorted(values)]
    assert ranks == sorted(ranks)


@pytest.mark.parametrize(
    ("logical_type", "low", "high"),
    [
        ("integer", -(2**63), -(2**63) + 1),
        ("number", 9.99, 10),
        ("string", "01J0000000000000000000000A", "01J0000000000000000000000B"),
        ("timestamp", "2026-03-02T12:00:00Z", "2026-03-02T12:00:00.000000001Z"),
    ],
)
def test_an_ordered_field_may_repeat_but_not_fall(logical_type, low, high):
    partition = Partition(stream_of(field("id"), field("step", logical_type), settings=ORDERED))
    steps = [("a", low), ("a", high), ("a", high), ("b", low), ("a", None), ("a", low), ("a", low)]
    verdicts = [partition.codes({"id": key, "step": step}) for key, step in steps]
    assert verdicts == [[]] * 5 + [["out_of_order"]] * 2


def test_a_replay_passes_order_by_and_is_still_checked_for_duplicates():
    partition = Partition(stream_of(ID, field("step", "integer", primaryKey=True), settings=ORDERED))
    partition.judge({"id": "a", "step": 5})
    assert partition.codes({"id": "a", "step": 2}, NOON, replay_headers(NOON)) == []
    assert partition.codes({"id": "a", "step": 2}, NOON, replay_headers(NOON)) == ["duplicate"]
    [fallen] = partition.judge({"id": "a", "step": 3})
    assert str(fallen) == "out_of_order: step: 3 is less than the value seen for the same id at offset 0"


def test_a_debezium_row_is_updated_deleted_and_created_again():
    partition = Partition(
        stream_of(ID, field("step", "integer"), settings={"envelope": "debezium", **ORDERED})
    )
    first, second, third = ({"id": "a", "step": step} for step in (1, 2, 3))
    changes = [
        {"op": "c", "before": None, "after": first},
        {"op": "u", "before": first, "after": second},
        {"op": "d", "before": second, "after": None},
        None,
        {"op": "c", "before": None, "after": third},
    ]
    assert [partition.codes(change) for change in changes] == [[]] * 5
    assert partition.codes({"op": "u", "before": third, "after": first}) == ["out_of_order"]


def test_debeziums_placeholder_is_not_a_key():
    rule = {"metric": "duplicateValues", "mustBe": 0}
    partition = Partition(stream_of(field("id", quality=[rule]), settings={"envelope": "debezium"}))
    names = ["__debezium_unavailable_value"] * 2 + ["a"] * 2
    assert [partition.codes({"op": "u", "after": {"id": name}}) for name in names] == [
        [],
        [],
        [],
        ["duplicate"],
    ]


def test_only_streams_with_keyed_rules_need_memory():
    assert needs_key_state(stream_of(ID))
    assert needs_key_state(
        stream_of(field("id", quality=[{"metric": "duplicateValues", "mustBeLessThan": 5}]))
    )
    assert not needs_key_state(stream_of(ID, settings={"history": "rewritable"}))


def test_one_key_in_two_partitions_is_reported_once_even_after_many_keys():
    stream, detector = stream_of(ID), SpreadDetector()
    partitions = [Partition(stream), Partition(stream)]

    def batch(number, keys):
        for key in keys:
            partitions[number].judge({"id": str(key)})
        warning = detector.observe(number, partitions[number].key_state)
        partitions[number].commit()
        return warning

    assert [batch(n % 2, range(n * 1000, n * 1000 + 1000)) for n in range(12)] == [None] * 12
    assert "the same id arrived in partitions 0 and 1" in batch(1, range(10_000, 11_000))
    assert batch(1, range(1000)) is None


@pytest.mark.parametrize("stamp", [2**63 - 1, 2**63, 10**30, -(10**30), -1, 0])
def test_no_timestamp_in_a_replays_header_stops_the_partition(stamp):
    partition = Partition(stream_of(ID))
    partition.judge({"id": "a"}, NOON, replay_headers(stamp))
    partition.offset += 5000
    assert partition.codes({"id": "b"}) == []
    partition.commit()
    partition.restart()
    assert partition.codes({"id": "b"}) == ["duplicate"]
