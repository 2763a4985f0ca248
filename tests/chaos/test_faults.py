"""The short form of `make chaos`."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.chaos.faults import CONTROL, FAULTS, NEEDS_THE_BROKER_ALONE
from tests.chaos.suite import SHORT, run

pytestmark = pytest.mark.kafka

SEED = 1
AT_ONCE = 4


@pytest.fixture(scope="module")
def result_of(broker, request, tmp_path_factory):
    """Faults mostly wait for time-outs, so those that were selected run side by side."""
    own = [item for item in request.session.items if item.path == request.path]
    selected = {item.callspec.params["fault"] for item in own} - {NEEDS_THE_BROKER_ALONE}
    arguments = broker, tmp_path_factory.mktemp("chaos"), SHORT, SEED
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {fault: pool.submit(run, fault, *arguments) for fault in FAULTS if fault in selected}

        def result(fault):
            if fault in runs:
                return runs[fault].result()
            wait(runs.values())
            return run(fault, *arguments)

        yield result


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != CONTROL])
def test_each_record_arrives_once_in_order_with_its_verdict(result_of, fault):
    report = result_of(fault).report
    assert not report.problems, str(report)
    assert {"clean", "warned", "duplicate", "range"} <= report.verdicts.keys()


@pytest.mark.parametrize("fault", [CONTROL])
def test_the_checker_reports_the_repeats_of_an_at_least_once_crash(result_of, fault):
    assert result_of(fault).report.problems.keys() == {"repeated"}
