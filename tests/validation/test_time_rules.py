import pytest

from tests.support.streams import DAY, HOUR, MINUTE, NOON, Partition, field, replay_headers, stream_of

LIMITS = {"eventTime": "at", "maxLateness": "1h", "maxClockSkew": "5m"}
AT_NOON = {"at": "2026-03-02T12:00:00Z"}


def partition(logical_type="timestamp", **more):
    return Partition(stream_of(field("at", logical_type, **more), settings=LIMITS))


@pytest.mark.parametrize(
    ("sent", "codes"),
    [
        (NOON + HOUR, []),
        (NOON + HOUR + 1, ["late"]),
        (NOON - 5 * MINUTE, []),
        (NOON - 5 * MINUTE - 1, ["future"]),
        (None, []),
    ],
)
def test_event_time_is_compared_with_the_kafka_timestamp_to_the_millisecond(sent, codes):
    assert partition().codes(AT_NOON, sent) == codes


def test_a_late_record_is_told_both_times_and_the_limit():
    [late] = partition().judge(AT_NOON, NOON + DAY)
    assert (late.rule, late.field) == ("at.late", "at")
    assert late.message == (
        "2026-03-02T12:00:00Z is more than 1h before the record's Kafka timestamp, 2026-03-03T12:00:00Z"
    )


def test_a_classified_event_time_is_not_quoted():
    [late] = partition(classification="restricted").judge(AT_NOON, NOON + DAY)
    assert "2026-03-02" not in late.message


def test_a_null_or_mistyped_event_time_is_not_also_late():
    assert partition().codes({"at": None}) == []
    assert partition().codes({"at": [1]}) == ["type"]


def test_a_replay_is_judged_by_its_original_timestamp():
    assert partition().codes(AT_NOON, NOON + DAY, replay_headers(NOON)) == []
    assert partition().codes(AT_NOON, NOON, replay_headers(NOON + DAY)) == ["late"]


def test_a_date_is_late_only_after_its_day_has_ended():
    assert partition("date").codes({"at": "2026-03-02"}, NOON + 13 * HOUR) == []
    assert partition("date").codes({"at": "2026-03-02"}, NOON + 13 * HOUR + 1) == ["late"]
