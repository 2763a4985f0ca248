"""The short form of `make chaos`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.chaos.faults import CONTROL, FAILOVERS, FAULTS, LONE_RESTART, ORDERLY
from tests.chaos.suite import SHORT, run

pytestmark = pytest.mark.kafka

SEED = 1
AT_ONCE = 4


@pytest.fixture(scope="module")
def result_of(broker, request, tmp_path_factory):
    """Faults mostly wait for time-outs, so those that were selected run side by side."""
    selected = {item.callspec.params["fault"] for item in request.session.items if item.path == request.path}
    arguments = broker, tmp_path_factory.mktemp("chaos"), SHORT, SEED
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {fault: pool.submit(run, fault, *arguments) for fault in FAULTS if fault in selected}
        yield lambda fault: runs[fault].result()


# A lone broker's restart can meet a fault in Kafka, so test_failover.py restarts those of a cluster.
@pytest.mark.parametrize("fault", [f for f in FAULTS if f not in (CONTROL, LONE_RESTART, *FAILOVERS)])
def test_each_record_arrives_once_in_order_with_its_verdict(result_of, fault):
    report = result_of(fault).report
    assert not report.problems, str(report)
    assert {"clean", "warned", "duplicate", "range"} <= report.verdicts.keys()


@pytest.mark.parametrize("fault", ORDERLY)
def test_rolling_restarts_show_a_read_uncommitted_reader_nothing_extra(result_of, fault):
    assert result_of(fault).aborted == 0


@pytest.mark.parametrize("fault", [CONTROL])
def test_the_checker_reports_the_repeats_of_an_at_least_once_crash(result_of, fault):
    assert result_of(fault).report.problems.keys() == {"repeated"}
