"""Announced backfills: which records belong to one, and what they are spared."""

import pytest

from gateway.errors import ContractError
from tests.support.streams import DAY, NOON, Partition, contract_text, field, replay_headers, stream_of
from tests.validation.test_event_types import typed

JANUARY = {"id": "january", "from": "2026-01-01", "to": "2026-01-31", "until": "2026-03-02T12:00:00Z"}
SETTINGS = {"eventTime": "at", "maxLateness": "1h", "backfills": [JANUARY]}
AT, OLD = field("at", "timestamp"), "2026-01-15T00:00:00Z"


def partition(*fields, **settings):
    return Partition(stream_of(*fields or [AT], settings=SETTINGS | settings))


@pytest.mark.parametrize(
    ("at", "sent", "belongs"),
    [
        ("2026-01-01T00:00:00Z", NOON, True),
        ("2025-12-31T23:59:59.999999999Z", NOON, False),
        ("2026-01-31T23:59:59.999999999Z", NOON, True),
        ("2026-02-01T00:00:00Z", NOON, False),
        (OLD, NOON + 1, False),
    ],
)
def test_a_record_within_all_three_times_is_marked_and_not_late(at, sent, belongs):
    judged = partition()
    assert judged.codes({"at": at}, sent) == ([] if belongs else ["late"])
    assert judged.tally.take_backfills() == ({0: "january"} if belongs else {})
    assert (judged.tally.backfilled, len(judged.tally.event_times[0])) == (belongs, 0)


def test_a_letter_from_before_the_end_passes_when_it_is_replayed_after_it():
    judged = partition()
    assert judged.codes({"at": OLD}, NOON + DAY, replay_headers(NOON)) == []
    assert (judged.tally.take_backfills(), judged.tally.backfilled) == ({0: "january"}, 0)


def test_order_neither_checks_nor_remembers_it_and_other_rules_hold():
    order = {"key": ["id"], "field": "version"}
    judged = partition(AT, field("id", required=True), field("version", "integer"), orderedBy=order)
    now = {"at": "2026-03-02T12:00:00Z", "id": "a"}
    sent = [(now, 5), (now | {"at": OLD}, 1), (now | {"at": OLD}, 9), (now, 6), (now, 4), ({"at": OLD}, 7)]
    codes = [judged.codes(record | {"version": version}) for record, version in sent]
    assert codes == [[], [], [], [], ["out_of_order"], ["required"]]


def test_a_delete_belongs_to_it_by_the_time_of_its_envelope():
    judged = partition(field("id"), envelope="debezium", eventTime="envelope.source.ts_ms")
    delete = {"op": "d", "before": {"id": "a"}, "after": None}
    assert judged.codes(delete | {"source": {"ts_ms": NOON - 40 * DAY}}) == []
    assert judged.codes(delete | {"source": {"ts_ms": NOON - 4 * DAY}}) == ["late"]


def test_each_type_of_event_has_its_own():
    told = {"eventTypeFrom": "field:type", "eventTime": "at", "maxLateness": "1h"}
    types = [typed("Placed", AT, backfills=[JANUARY], **told), typed("Refunded", AT, **told)]
    judged = Partition(stream_of(schema=types))
    assert [judged.codes({"type": f"shop.{name}", "at": OLD}) for name in ("Refunded", "Placed")] == [
        ["late"],
        [],
    ]
    assert judged.tally.take_backfills() == {1: "january"}


@pytest.mark.parametrize(
    ("backfills", "complaint"),
    [
        ([JANUARY, JANUARY], 'has the id "january" already'),
        ([JANUARY | {"to": "2025-01-01"}], "has its `to` before its `from`"),
        ([JANUARY | {"until": "soon"}], 'until is "soon", and must be a date'),
        ([JANUARY | {"until": None}], 'needs "until"'),
        ([JANUARY | {"id": "a b"}], "must have up to 100 letters"),
        ([JANUARY | {"untill": 1}], 'did you mean "until"'),
        (["january"], "must be a mapping"),
    ],
)
def test_an_unclear_one_is_refused(backfills, complaint):
    with pytest.raises(ContractError, match=complaint):
        partition(backfills=backfills)


@pytest.mark.parametrize(
    ("settings", "rule", "found"),
    [
        (SETTINGS, "BACKFILL_ENDED", True),
        (SETTINGS | {"backfills": [JANUARY | {"until": "2999-01-01"}]}, "BACKFILL_ENDED", False),
        ({"backfills": [JANUARY]}, "MISSING_EVENT_TIME", True),
    ],
)
def test_lint_names_one_that_has_ended_or_cannot_work(cli, tmp_path, settings, rule, found):
    (tmp_path / "c.yaml").write_text(contract_text(AT, settings=settings))
    assert (rule in cli("lint", tmp_path / "c.yaml").out) == found
