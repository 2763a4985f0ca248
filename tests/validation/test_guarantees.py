import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest
from prometheus_client import CollectorRegistry

from gateway.guarantees.tally import Tally, cells
from gateway.guarantees.verdicts import judge_contract, judge_file
from gateway.relay.guarantee_metrics import GuaranteeMetrics
from tests.support.prometheus import judged
from tests.support.streams import NOON, Partition, check, contract_of, field, replay_headers, stream_of

MEDIAN = check("median", check="quantile", field="amount", q=0.5, baseline=48.1, band="25%")


def counts(partition):
    pairs = zip(cells(partition.stream), partition.tally.counts, strict=True)
    return {"/".join(filter(None, cell[1:])): count for cell, count in pairs if count}


def outcomes(stream, records, sent=NOON):
    partition, failing = judged(stream, records, sent)
    found = judge_file(stream, partition.tally, len(records), failing)
    return [f"{outcome.name} {outcome.status}: {outcome.message}" for outcome in found]


def test_records_with_errors_and_replays_are_not_tallied():
    partition = Partition(stream_of(field("amount", "number"), field("id", unique=True), quality=[MEDIAN]))
    partition.judge({"id": "a", "amount": 48})
    partition.judge({"id": "a", "amount": 4800})
    partition.judge({"id": "b", "amount": "many"})
    partition.judge({"id": "c", "amount": 1}, NOON, replay_headers(NOON))
    partition.judge({"id": "d", "amount": None})
    assert counts(partition) == {"within": 1}
    assert len(partition.tally.event_times[0]) == 2


@pytest.mark.parametrize(
    ("avro_type", "number", "amounts"),
    [
        ("long", int, "36 37 60 61"),
        ("double", float, "36.074 36.075 60.125 60.126 nan"),
        ("float", float, "36.074 36.075 60.125 60.126"),
        (
            {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
            Decimal,
            "36.07 36.08 60.12 60.13",
        ),
    ],
)
def test_the_edges_of_a_band_are_exact_for_every_kind_of_number(tmp_path, avro_type, number, amounts):
    schema = {"type": "record", "name": "Sale", "fields": [{"name": "amount", "type": avro_type}]}
    (tmp_path / "sale.avsc").write_text(json.dumps(schema))
    settings = {"schemaFile": "sale.avsc", "framing": "none"}
    partition = Partition(
        stream_of(field("amount", "number"), quality=[MEDIAN], settings=settings, folder=tmp_path)
    )
    for amount in amounts.split():
        fastavro.schemaless_writer(payload := io.BytesIO(), schema, {"amount": number(amount)})
        partition.judge(payload.getvalue())
    assert counts(partition) == {"below": 1, "within": 2, "above": 1}


@pytest.mark.parametrize(
    ("logical_type", "values"), [("integer", [1, 2, 3]), ("boolean", [True, False, None])]
)
def test_segments_need_not_be_text_and_unlisted_ones_make_no_series(logical_type, values):
    first, second = (json.dumps(value) for value in values[:2])
    rule = check(
        "median",
        check="quantile",
        field="amount",
        q=0.5,
        baseline={first: 10, second: -10},
        band="10%",
        by="tier",
    )
    partition = Partition(stream_of(field("amount", "number"), field("tier", logical_type), quality=[rule]))
    for tier in values:
        partition.judge({"tier": tier, "amount": -10})
    assert counts(partition) == {f"{first}/below": 1, f"{second}/within": 1}


def test_a_field_inside_an_array_is_tallied_for_each_element():
    sku = field("sku", quality=[{"metric": "nullValues", "unit": "percent", "mustBeLessThan": 5}])
    partition = Partition(
        stream_of(field("lines", "array", items={"logicalType": "object", "properties": [sku]}))
    )
    assert partition.codes({"lines": [{"sku": "a"}, {}, {"sku": "b"}]}) == partition.codes({}) == []
    assert counts(partition) == {"matching": 1, "other": 2}


def test_invalid_values_under_a_threshold_are_counted_and_not_rejected():
    rule = {"metric": "invalidValues", "arguments": {"validValues": ["EU"]}, "mustBeLessThan": 5}
    partition = Partition(stream_of(field("region", quality=[rule])))
    assert [partition.codes({"region": region}) for region in ("EU", "EU", "eu")] == [[]] * 3
    assert counts(partition) == {"matching": 1, "other": 2}


def test_two_guarantees_with_one_name_keep_their_own_series():
    rules = [{"metric": "nullValues", "mustBeLessThan": bound} for bound in (5, 50)]
    found = cells(stream_of(field("email", quality=rules)))
    assert len(set(found)) == len(found) == 4


def test_a_file_is_told_what_broke_what_held_and_why_the_rest_was_skipped():
    quality = [MEDIAN, check("clock", check="eventTime", field="at", minMedianLag="1s")]
    sla = [{"property": "frequency", "value": 5, "unit": "m"}]
    stream = stream_of(field("amount", "number"), field("at", "timestamp"), quality=quality, sla=sla)
    assert sorted(
        outcomes(stream, [{"amount": 4800, "at": NOON}] * 150 + [{"amount": 48}] * 50, sent=None)
    ) == [
        "clock skipped: it needs records with Kafka timestamps",
        "errorRate held: the share of records with errors is 0% (0 of 200), and must be at most 1%",
        "frequency skipped: it is about when records arrive, which only a running gateway sees",
        "median broken: the share of amount values above 60.125 is 75% (150 of 200), and must be at most 50%",
    ]
    assert "median skipped: it needs 100 records, and has 99" in outcomes(stream, [{"amount": 4800}] * 99)


def test_the_end_of_support_is_compared_with_the_date():
    contract = contract_of(field("id"), sla=[{"property": "endOfSupport", "value": "2030-06-30T00:00:00Z"}])
    statuses = [judge_contract(contract, datetime(2030, month, 1, tzinfo=UTC))[0].status for month in (6, 7)]
    assert statuses == ["held", "broken"]


def samples(registry):
    return {(s.name, *s.labels.values()): s.value for family in registry.collect() for s in family.samples}


def test_series_start_at_zero_and_lag_is_taken_at_the_commit_with_the_limit_as_an_edge():
    sla = [{"property": "latency", "value": 7, "unit": "m", "element": "sales.at"}]
    quality = [MEDIAN, check("morning", check="landedBy", time="05:30")]
    stream = stream_of(field("amount", "number"), field("at", "timestamp"), quality=quality, sla=sla)
    registry, now = CollectorRegistry(), NOON / 1000 + 20
    metrics = GuaranteeMetrics(stream, {"topic": "sales"}, registry)
    metrics.add(Tally(stream), now)
    before = samples(registry)
    assert set(before.values()) == {0}

    partition, _ = judged(stream, [{"amount": 1, "at": NOON - age} for age in (400_000, 400_001, -99_000)])
    metrics.add(partition.tally, now)
    after = samples(registry)
    assert after.keys() == before.keys()
    assert after["contract_gateway_guarantee_values_total", "sales", "median", "", "below"] == 3
    assert [
        after["contract_gateway_event_lag_seconds_bucket", "sales", le] for le in ("300.0", "420.0", "+Inf")
    ] == [1, 2, 3]
    assert after["contract_gateway_event_lag_seconds_sum", "sales"] == pytest.approx(840.001)
    assert after["contract_gateway_last_landed_timestamp_seconds", "sales"] == now


@pytest.mark.parametrize("at", ["-1e400", "-" + "9" * 400, "9" * 400, '"0001-01-01T00:00:00Z"'])
def test_no_event_time_stops_the_metrics(at):
    stream, registry = stream_of(field("at", "timestamp"), settings={"eventTime": "at"}), CollectorRegistry()
    partition, failing = judged(stream, [f'{{"at": {at}}}'.encode()])
    GuaranteeMetrics(stream, {}, registry).add(partition.tally, NOON / 1000)
    assert registry.get_sample_value("contract_gateway_event_lag_seconds_count") == 1 - failing
