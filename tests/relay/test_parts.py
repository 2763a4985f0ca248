"""The parts of the loop that need no broker."""

import time
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from gateway.contract.loading import load_contract
from gateway.kafka.batch import Batch
from gateway.kafka.failures import RejectionCause
from gateway.keys.state import KeyStateStore, MemoryBudget
from gateway.relay.bisecting import bisect_batches
from gateway.relay.metrics import StreamMetrics, foreseeable_violations
from gateway.relay.pacing import BatchSize
from gateway.relay.partitions import RecentErrors
from gateway.relay.series import merged, page
from gateway.validation.validator import Validator
from tests.support.pipeline import KEYED_FIELDS, Pipeline, order
from tests.support.streams import contract_of, field


def batch(partition, records):
    offsets = list(range(0, 2 * len(records), 2))
    keys, values, timestamps = ([record[column] for record in records] for column in range(3))
    return Batch(partition, 2 * len(records), offsets, keys, values, timestamps, [None] * len(records))


RECORD = st.tuples(
    st.sampled_from([None, b"k"]),
    st.sampled_from([None, b"v", bytes(500)]),
    st.sampled_from([1, int(time.time() + 86_400) * 1000]),
)


@given(
    st.lists(st.lists(RECORD, max_size=6), min_size=1, max_size=3), st.sampled_from([None, *RejectionCause])
)
def test_narrowing_ends_with_each_record_alone_in_order_and_no_offset_passed_early(runs, cause):
    batches = [batch(partition, records) for partition, records in enumerate(runs)]

    def leaves(part):
        if len(part) == 1 and len(part[0].offsets) <= 1:
            return list(part)
        return [leaf for smaller in bisect_batches(part, cause) for leaf in leaves(smaller)]

    expected = [(each.partition, [offset], offset + 2) for each in batches for offset in each.offsets]
    assert [(leaf.partition, leaf.offsets, leaf.end) for leaf in leaves(batches) if leaf.offsets] == expected


@pytest.mark.parametrize(
    ("batches", "halts"),
    [
        ([(500, range(500))], False),
        ([(501, range(501))], True),
        ([(300, range(300)), (499, []), (201, range(201))], True),
        ([(300, range(300)), (500, []), (201, range(201))], False),
        ([(3000, range(0, 3000, 2))], False),
    ],
)
def test_halt_above_counts_errors_among_the_last_thousand_records(batches, halts):
    recent = RecentErrors()
    assert any([recent.exceed(Decimal("0.5"), count, failing) for count, failing in batches]) == halts  # noqa: C419


def test_batches_grow_to_a_limit_and_shrink_for_large_records_and_slow_rules():
    size, small = BatchSize(), [batch(0, [(None, b"v", 1)] * 1000)]
    for _ in range(10):
        size.learn(small, 0.01)
    assert size.records == 15_000
    size.learn(small, 4)
    assert size.records == 250
    size.learn([batch(0, [(None, bytes(1024 * 1024), 1)] * 2)], 0.01)
    assert size.records == 8


def test_the_page_of_metrics_reads_back_with_any_text_in_a_label_and_workers_add_up():
    contract = contract_of(field("id"), id='a "b" \\ é', version="1\n2")
    workers = [StreamMetrics(contract, contract.streams[0]) for _ in range(2)]
    for count, worker in enumerate(workers, 1):
        worker.count_skipped(10**7 * count)
        worker.show_progress({0: 5}, {0: 5 + count})
        worker.show_state(count, [], 0)
    text = page(merged(family for worker in workers for family in worker.collect())).decode()
    families = list(text_string_to_metric_families(text))
    assert generate_latest(SimpleNamespace(collect=lambda: families)).decode() == text
    samples = {each.name.removeprefix("contract_gateway_"): each for f in families for each in f.samples}
    assert (samples["contract_info"].labels["contract"], samples["contract_info"].labels["version"]) == (
        contract.id,
        "1\n2",
    )
    names = "skipped_records_total", "consumer_lag_records", "assigned_partitions"
    assert [samples[name].value for name in names] == [3 * 10**7, 2, 3]


def test_violations_of_the_contracts_rules_have_series_before_they_happen(tmp_path):
    pipeline = Pipeline(None, tmp_path)
    tags = {"name": "tags", "logicalType": "array", "items": {"logicalTypeOptions": {"maxLength": 1}}}
    tags["items"]["logicalType"] = "string"
    twice = {"name": "twice", "logicalType": "integer"}
    twice["customProperties"] = [{"property": "derivation", "value": "amount * 2"}]
    fields = [*KEYED_FIELDS, tags, twice, {"name": "at", "logicalType": "timestamp"}]
    ordering = {"key": ["id"], "field": "amount"}
    pipeline.write(fields, eventTime="at", maxLateness="1m", tombstones="reject", orderedBy=ordering)
    [stream] = load_contract(pipeline.contract).streams
    validator, key_state = Validator(stream), KeyStateStore(stream, MemoryBudget(10**6))
    values = [order(1), order(1, -1, note="odd", tags=["long"], twice=5, at="2001-01-01T00:00:00Z")]
    seen = {
        (found.code, found.rule, found.declared_field, found.severity)
        for offset, value in enumerate([*values, order("text"), b"{}", b"{", None])
        for found in validator.check(value, None, None, 1_700_000_000_000, offset, key_state)
    }
    assert len({labels[0] for labels in seen}) == 11
    assert seen <= set(foreseeable_violations(stream))
