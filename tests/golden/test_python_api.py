import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import gateway
from gateway.formats.schemas import read_schema_file
from gateway.formats.source import Format
from tests.support.streams import contract_text, field

ROOT = Path(__file__).parents[2]
NOON = datetime(2030, 3, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def orders():
    return gateway.load(ROOT / "contracts/orders.odcs.yaml")


def order(number=1, total="54.00", **changes):
    return {
        "order_id": f"SO-100000{number}",
        "status": "paid",
        "changed_at": NOON,
        "channel": "WEB",
        "lines": [{"sku": "TEA-1", "quantity": 1}],
        "subtotal": Decimal(total),
        "discount": Decimal(0),
        "total": Decimal(total),
    } | changes


def test_the_public_names_are_these_and_cost_nothing_until_used():
    names = "Code Contract ContractError Difference GatewayError GoldenResult Result Severity Violation"
    assert gateway.__all__ == [*names.split(), "ViolationError", "load"]
    assert all(getattr(gateway, name).__name__ == name for name in gateway.__all__)
    program = "import gateway, sys; print([name for name in sys.modules if name.startswith('gateway.')])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_a_good_record_passes_each_time_and_a_warning_does_not_stop_one(orders):
    assert orders.validate(order()) == orders.validate(order()) == gateway.Result()
    bulk = orders.validate(order(lines=[{"sku": "TEA-1", "quantity": 99}]))
    bulk.raise_for_errors()
    assert (bulk.ok, bulk.errors, [each.rule for each in bulk.warnings]) == (True, (), ["retail_quantities"])


def test_a_bad_record_raises_on_request_and_quotes_nothing_classified(orders):
    result = orders.validate(order(status="payed", customer_email="secret"))
    assert [(each.code, each.field) for each in result.errors] == [
        ("enum", "status"),
        ("format", "customer_email"),
    ]
    with pytest.raises(gateway.ViolationError, match='"payed"') as raised:
        result.raise_for_errors()
    assert pickle.loads(pickle.dumps(raised.value)).result == result
    assert "secret" not in f"{raised.value} {result!r}"


def test_a_result_is_neither_true_nor_false(orders):
    for result in (orders.validate(order()), orders.check_golden([])):
        with pytest.raises(TypeError, match=r"\.ok"):
            bool(result)


def test_time_rules_apply_where_a_timestamp_is_given(orders):
    assert orders.validate(order(), timestamp=NOON).ok
    assert orders.validate(order(), timestamp=NOON + timedelta(days=9)).errors[0].code is gateway.Code.LATE
    with pytest.raises(ValueError, match="time zone"):
        orders.validate(order(), timestamp=datetime(2030, 1, 1))


def test_rules_see_the_key_and_headers(tmp_path):
    cel = "kafka.key == bytes(id) && 'trace' in kafka.headers"
    rule = {"type": "custom", "engine": "cel", "implementation": cel}
    (path := tmp_path / "c.yaml").write_text(contract_text(field("id", required=True), quality=[rule]))
    contract = gateway.load(str(path))
    for record in ({"id": "a"}, b'{"id": "a"}'):
        assert contract.validate(record, key="a", headers={"trace": "1"}).ok
        assert not contract.validate(record, key=b"b", headers=[("trace", b"1")]).ok
        assert not contract.validate(record, key="a").ok


def test_payloads_and_protobuf_messages_are_judged_as_on_the_wire(orders):
    payload = read_schema_file(ROOT / "avro/orders.avsc", Format.AVRO).encode(order())
    assert orders.validate(payload).ok
    assert orders.validate(payload[:-3]).errors[0].code is gateway.Code.MALFORMED
    scans = gateway.load(ROOT / "contracts", stream="parcel-scans")
    schema = read_schema_file(ROOT / "proto/parcel_scans.proto", Format.PROTOBUF)
    sample = json.loads((ROOT / "contracts/parcel-scans.sample.jsonl").read_text().splitlines()[0])
    message = schema.message_class.FromString(schema.encode(sample))
    assert scans.validate(message).ok
    message.tracking_number = "?"
    assert scans.validate(message).errors[0].field == "tracking_number"
    with pytest.raises(TypeError, match=r"not shop\.delivery\.v1\.Position"):
        scans.validate(message.position)
    with pytest.raises(TypeError, match="not str"):
        orders.validate("{}")


def test_golden_examples_catch_a_fee_that_every_rule_lets_through(orders):
    orders.check_golden(iter([order(1), order(2, "71.91")])).raise_for_errors()
    result = orders.check_golden([order(1), order(2, "70.41")])
    assert all(each.ok for each in result.results)
    assert [(each.field, each.expected, each.actual) for each in result.differences] == [
        ("total", "71.91", "70.41")
    ]
    with pytest.raises(gateway.ViolationError, match=r"expected  actual\n.* 71\.91     70\.41"):
        result.raise_for_errors()


def test_the_golden_check_also_fails_on_a_rejected_record(orders):
    result = orders.check_golden([order(1), order(2, "71.91"), order(1)])
    assert (result.ok, result.differences) == (False, ())
    assert "record 3 is rejected: duplicate" in str(result)


def test_threads_share_a_contract(orders):
    records = [order(status="paid" if number % 2 else f"s{number}") for number in range(400)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(orders.validate, records)) == [orders.validate(record) for record in records]


def test_whatever_stops_loading_is_a_contract_error(tmp_path):
    (path := tmp_path / "c.yaml").write_text(contract_text(settings={"schemaFile": "gone.avsc"}))
    for where, words in (
        (tmp_path / "no.yaml", "no.yaml"),
        (path, "gone.avsc"),
        (ROOT / "contracts", "stream="),
    ):
        with pytest.raises(gateway.ContractError, match=words):
            gateway.load(where)
